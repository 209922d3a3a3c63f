//! Why one attempt at a request failed.
//!
//! No failure has a cause attached, quotes a URL or a setting, or repeats what a server sent: all can hold secrets.

use std::time::Duration;

use crate::base::error::{Error, ErrorKind};

pub(super) enum Failure {
    /// Another attempt may succeed.
    Passing(Trouble),
    Lasting(Error),
}

pub(super) struct Trouble {
    pub reason: String,
    /// The server is there, and says to come back later.
    pub is_busy: bool,
    pub pause: Pause,
}

/// How long a server wants to be left alone.
#[derive(Clone, Copy, Default)]
pub(super) struct Pause {
    pub length: Duration,
    /// Its quota of requests is renewed by then, so this is no outage.
    pub ends_with_new_quota: bool,
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Self {
        Self::Passing(Trouble { reason: reason.into(), is_busy: false, pause: Pause::default() })
    }

    pub fn lasting(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::Lasting(Error::new(kind, message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() {
            return malformed("no request can be made of it").into();
        }
        if error.is_timeout() {
            return Self::passing("the server did not answer in time");
        }
        let what = if error.is_connect() { "cannot connect to the server" } else { "the request broke off" };
        // The innermost cause is the system's or TLS's. The outer ones may quote a URL.
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        match causes.last().map(ToString::to_string).filter(|text| !text.contains(['/', '?', '@'])) {
            Some(cause) if cause.starts_with("invalid peer certificate") => {
                Self::lasting(ErrorKind::Io, format!("{what}: {cause}"))
            }
            Some(cause) => Self::passing(format!("{what}: {cause}")),
            None => Self::passing(what),
        }
    }
}

/// Bad data and not a bad argument, so that one line of a list costs one video.
pub(super) fn malformed(why: impl std::fmt::Display) -> Error {
    Error::data(format!("the URL is malformed: {why}"))
}
