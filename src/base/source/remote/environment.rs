//! Settings from environment variables. An empty one is unset, and no error quotes a value.

use std::time::Duration;

use url::Url;

use crate::base::error::{Error, Result};

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn url_variable(name: &str) -> Result<Option<Url>> {
    let parse = |text: String| Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let malformed = || Error::argument(format!("{name} must be an http:// or https:// URL"));
    variable(name).map(|text| parse(text).ok_or_else(malformed)).transpose()
}

pub(super) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "on", "yes", "requester"].contains(&&*value.to_lowercase()))
}

pub(super) fn duration(name: &str) -> Result<Option<Duration>> {
    let duration = variable(name).map(|text| humantime::parse_duration(&text)).transpose();
    duration.map_err(|_| Error::argument(format!("{name} must be a time with its unit, such as 10s")))
}
