//! Turns a URL into requests: where they go, through which client, and with what credentials.
//!
//! An address has no `Debug`, since it holds secrets.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use object_store::HeaderValue;
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::authorization::{bearer_token, take_password};
use super::client::{Connector, default_options};
use super::failure::{Failure, malformed};
use super::s3::Store;
use crate::error::{Error, ErrorKind, Result};

/// An object, as the user named it.
pub(super) struct Address {
    pub client: &'static HttpClient,
    pub home: Link,
    pub store: Option<&'static Store>,
    /// The query and the user, either of which may select the object.
    selector: String,
}

/// Where one request goes: to an object's own URL, or to where a redirect leads.
#[derive(Clone)]
pub(super) struct Link {
    /// Without user, password and fragment.
    pub url: Url,
    /// It came in a URL of the same origin.
    password: Option<HeaderValue>,
}

impl Link {
    fn new(mut url: Url) -> Self {
        url.set_fragment(None);
        Self { password: take_password(&mut url), url }
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> &str {
        &self.url[..url::Position::BeforePath]
    }
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        static CLIENT: LazyLock<Result<HttpClient>> =
            LazyLock::new(|| Connector::default().client(&default_options().with_allow_http(true)));

        if let Some(path) = text.strip_prefix("s3://") {
            let store = Store::from_env()?;
            let home = Link::new(store.url_of(path)?);
            return Ok(Self { client: &store.client, selector: home.origin().to_owned(), home, store: Some(store) });
        }
        let url = Url::parse(text).map_err(malformed)?;
        let selector = [url.username(), url.query().unwrap_or_default()].join("?");
        Ok(Self { client: CLIENT.as_ref().map_err(Error::clone)?, home: Link::new(url), store: None, selector })
    }

    /// Where a `Location` leads from a link.
    pub fn redirected(&self, from: &Link, location: &str) -> Result<Link> {
        let refused = |what: &str| Error::new(ErrorKind::Io, format!("the server redirects {what}"));
        let url = from.url.join(location).map_err(|_| refused("to a malformed URL"))?;
        match (self.home.url.scheme(), url.scheme()) {
            (_, "https") | ("http", "http") => {}
            (_, "http") => return Err(refused("from HTTPS to plain HTTP")),
            _ => return Err(refused("to a URL that is neither HTTP nor HTTPS")),
        }
        let mut link = Link::new(url);
        if link.password.is_none() {
            let same_origin = [from, &self.home].into_iter().find(|known| known.origin() == link.origin());
            link.password = same_origin.and_then(|known| known.password.clone());
        }
        Ok(link)
    }

    pub async fn request(&self, link: &Link, bytes: &Range<u64>) -> Result<HttpRequest, Failure> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = link.url.as_str().parse().map_err(malformed)?;
        self.authorize(link, &mut request).await?;
        let range = HeaderValue::try_from(format!("bytes={}-{}", bytes.start, bytes.end - 1)).map_err(malformed)?;
        request.headers_mut().insert("range", range);
        request.headers_mut().insert("accept-encoding", HeaderValue::from_static("identity"));
        Ok(request)
    }

    /// Adds only those credentials that were given for the link's own origin.
    async fn authorize(&self, link: &Link, request: &mut HttpRequest) -> Result<(), Failure> {
        if let Some(password) = &link.password {
            request.headers_mut().insert("authorization", password.clone());
            return Ok(());
        }
        // S3 refuses a request that has a signature in its query and another in a header.
        if link.url.query_pairs().any(|(name, _)| name == "X-Amz-Signature") {
            return Ok(());
        }
        if let Some(store) = self.store.filter(|_| link.origin() == self.home.origin()) {
            return store.sign(request).await;
        }
        if let Some(token) = bearer_token(&link.url.origin())? {
            request.headers_mut().insert("authorization", token);
        }
        Ok(())
    }

    /// A stamp's `identity` for what the server says of the object's version.
    ///
    /// Only a strong entity tag says that URLs with different signatures give the same bytes. With neither a tag nor
    /// a date nothing would show a change, so then the identity lasts only as long as this process.
    pub fn identity(&self, entity_tag: Option<&str>, has_date: bool) -> u64 {
        static THIS_PROCESS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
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
