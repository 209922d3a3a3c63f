//! Turns a URL into requests: where they go, through which client, and with what credentials.
//!
//! An address has no `Debug`, since it holds secrets.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use reqwest::{Client, RequestBuilder};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::client::ClientSettings;
use super::failure::{Failure, malformed};
use super::s3::Store;
use super::tokens::bearer_token;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::process::PerProcess;

/// An object, as the user named it.
pub(super) struct Address {
    client: &'static Client,
    pub home: Url,
    pub store: Option<&'static Store>,
    /// The query and the user, either of which may select the object.
    selector: String,
}

fn has_password(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        static CLIENT: PerProcess<Result<Client>> = PerProcess::new(|| ClientSettings::default().build());

        if let Some(path) = text.strip_prefix("s3://") {
            let store = Store::from_env()?;
            let home = store.url_of(path)?;
            let selector = home.origin().ascii_serialization();
            return Ok(Self { client: &store.client, home, store: Some(store), selector });
        }
        let home = Url::parse(text).map_err(malformed)?;
        let selector = [home.username(), home.query().unwrap_or_default()].join("?");
        Ok(Self { client: CLIENT.as_ref().map_err(Error::clone)?, home, store: None, selector })
    }

    /// Where a `Location` leads from a link. A password goes along only within its own origin.
    pub fn redirected(&self, from: &Url, location: &str) -> Result<Url> {
        let refused = |what: &str| Error::new(ErrorKind::Io, format!("the server redirects {what}"));
        let mut link = from.join(location).map_err(|_| refused("to a malformed URL"))?;
        match (self.home.scheme(), link.scheme()) {
            (_, "https") | ("http", "http") => {}
            (_, "http") => return Err(refused("from HTTPS to plain HTTP")),
            _ => return Err(refused("to a URL that is neither HTTP nor HTTPS")),
        }
        if !has_password(&link)
            && let Some(known) = [from, &self.home].into_iter().find(|known| known.origin() == link.origin())
        {
            let _ = link.set_username(known.username()).and(link.set_password(known.password()));
        }
        Ok(link)
    }

    /// Has only those credentials that were given for the link's own origin.
    pub async fn request(&self, link: &Url, bytes: &Range<u64>) -> Result<RequestBuilder, Failure> {
        // This moves a password from the URL into a header.
        let request = self
            .client
            .get(link.clone())
            .header("range", format!("bytes={}-{}", bytes.start, bytes.end - 1))
            .header("accept-encoding", "identity");
        // S3 refuses a request that has a signature in its query and another in a header.
        if has_password(link) || link.query_pairs().any(|(name, _)| name == "X-Amz-Signature") {
            return Ok(request);
        }
        if let Some(store) = self.store.filter(|_| link.origin() == self.home.origin()) {
            return Ok(request.headers(store.signature(link).await?));
        }
        Ok(match bearer_token(&link.origin())? {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }

    /// A stamp's `identity` for what the server says of the object's version.
    ///
    /// Only a strong entity tag says that URLs with different signatures give the same bytes. With neither a tag nor
    /// a date nothing would show a change, so then the identity lasts only as long as this process.
    pub fn identity(&self, entity_tag: Option<&str>, has_date: bool) -> u64 {
        static THIS_PROCESS: PerProcess<RandomState> = PerProcess::new(RandomState::new);
        match entity_tag.map(|tag| (tag, tag.strip_prefix("W/"))) {
            Some((strong, None)) => xxh3_64(strong.as_bytes()),
            // Apache calls a tag weak for the first second of a file's life.
            Some((_, Some(weak))) if self.selector == "?" => xxh3_64(weak.as_bytes()),
            Some((_, Some(weak))) => xxh3_64([weak, &self.selector].concat().as_bytes()),
            None if has_date => xxh3_64(self.selector.as_bytes()),
            None => THIS_PROCESS.hash_one(&self.selector),
        }
    }
}
