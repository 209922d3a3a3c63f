//! Turns a URL into requests: where they go, through which client, and with what credentials.
//!
//! An address has no `Debug`, and no message quotes a URL or a setting, since those hold secrets.

use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::{ClientOptions, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use super::s3::Store;
use crate::error::{Error, Result};

/// Requests in flight in the whole process. Each takes a file descriptor, of which there are often only 1,024.
pub(super) const MOST_REQUESTS: usize = 256;

pub(super) struct Address {
    pub client: &'static HttpClient,
    /// Without user and password.
    url: Url,
    access: Access,
}

enum Access {
    Open,
    Password(HeaderValue),
    S3(&'static Store),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        // Apart, so that an `https` URL is never redirected to plain HTTP.
        static PLAIN: LazyLock<Result<HttpClient>> = LazyLock::new(|| connect(client_options().with_allow_http(true)));
        static SECURE: LazyLock<Result<HttpClient>> = LazyLock::new(|| connect(client_options()));

        if let Some(path) = text.strip_prefix("s3://") {
            let store = Store::from_env()?;
            return Ok(Self { client: &store.client, url: store.url_of(path)?, access: Access::S3(store) });
        }
        let mut url = Url::parse(text).map_err(malformed)?;
        let mut access = Access::Open;
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let encoded = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
            let mut header = HeaderValue::try_from(format!("Basic {encoded}")).map_err(malformed)?;
            header.set_sensitive(true);
            access = Access::Password(header);
            let _ = (url.set_username(""), url.set_password(None));
        }
        url.set_fragment(None);
        let client = if url.scheme() == "http" { &PLAIN } else { &SECURE };
        Ok(Self { client: client.as_ref().map_err(Error::clone)?, url, access })
    }

    /// The scheme, host and port.
    pub fn server(&self) -> &str {
        &self.url[..url::Position::BeforePath]
    }

    pub fn store(&self) -> Option<&Store> {
        if let Access::S3(store) = self.access { Some(store) } else { None }
    }

    pub async fn request(&self, bytes: &std::ops::Range<u64>) -> Result<HttpRequest> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = self.url.as_str().parse().map_err(malformed)?;
        match &self.access {
            Access::Open => {}
            Access::Password(header) => drop(request.headers_mut().insert("authorization", header.clone())),
            Access::S3(store) => store.sign(&mut request).await?,
        }
        let range = HeaderValue::try_from(format!("bytes={}-{}", bytes.start, bytes.end - 1)).map_err(malformed)?;
        request.headers_mut().insert("range", range);
        request.headers_mut().insert("accept-encoding", HeaderValue::from_static("identity"));
        Ok(request)
    }
}

/// Bad data and not a bad argument, so that one line of a list costs one video.
pub(super) fn malformed(why: impl std::fmt::Display) -> Error {
    Error::data(format!("the URL is malformed: {why}"))
}

pub(super) fn client_options() -> ClientOptions {
    ClientOptions::new()
        .with_user_agent(HeaderValue::from_static(concat!("tch-video/", env!("CARGO_PKG_VERSION"))))
        .with_connect_timeout(Duration::from_secs(5))
        .with_read_timeout(Duration::from_secs(20))
        .with_timeout(Duration::from_secs(120))
        .with_pool_max_idle_per_host(MOST_REQUESTS)
}

pub(super) fn connect(options: ClientOptions) -> Result<HttpClient> {
    Connector
        .connect(&options)
        .map_err(|_| Error::argument("cannot set up an HTTP client: check the proxy and time-out settings"))
}

/// Also works in a bare container, which has no root certificates: plain HTTP needs none.
#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let connect = |options: &ClientOptions| ReqwestConnector::default().connect(options);
        connect(options).or_else(|_| connect(&options.clone().with_no_system_certificates(true)))
    }
}
