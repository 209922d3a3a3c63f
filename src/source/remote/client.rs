//! HTTP clients that follow no redirect.
//!
//! Those of `object_store` cannot be told so. They pass the first URL on as `Referer`, and every header but
//! `Authorization` as it is, to wherever a redirect leads. These also serve the requests that fetch S3 credentials.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::time::Duration;

use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientConfigKey, ClientOptions, HeaderValue};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy, redirect};

use crate::error::{Error, Result};

/// Requests in flight in the whole process. Each takes a file descriptor, of which there are often only 1,024.
pub(super) const MOST_REQUESTS: usize = 256;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

pub(super) fn default_options() -> ClientOptions {
    ClientOptions::new()
        .with_user_agent(HeaderValue::from_static(concat!("tch-video/", env!("CARGO_PKG_VERSION"))))
        .with_connect_timeout(Duration::from_secs(5))
        .with_read_timeout(Duration::from_secs(20))
        .with_timeout(Duration::from_secs(120))
        .with_pool_max_idle_per_host(MOST_REQUESTS)
}

#[derive(Debug, Default)]
pub(super) struct Connector {
    /// Trusted besides the system's.
    pub root_certificates: Vec<Certificate>,
}

impl Connector {
    pub fn client(&self, options: &ClientOptions) -> Result<HttpClient> {
        self.connect(options)
            .map_err(|_| Error::argument("cannot set up an HTTP client: check the proxy and time-out settings"))
    }

    fn build(&self, options: &ClientOptions) -> Result<reqwest::Client, AnyError> {
        let roots = || self.root_certificates.iter().cloned();
        if !is_on(options, ClientConfigKey::NoSystemCertificates)
            && let Ok(client) = builder(options)?.tls_certs_merge(roots()).build()
        {
            return Ok(client);
        }
        // A bare container has no root certificates, and plain HTTP needs none.
        Ok(builder(options)?.tls_certs_only(roots()).build()?)
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = self.build(options).map_err(|source| object_store::Error::Generic { store: "HTTP", source })?;
        Ok(HttpClient::new(client))
    }
}

fn is_on(options: &ClientOptions, key: ClientConfigKey) -> bool {
    options
        .get_config_value(&key)
        .is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&&*value.to_lowercase()))
}

fn builder(options: &ClientOptions) -> Result<ClientBuilder, AnyError> {
    use ClientConfigKey as Key;
    let value = |key| options.get_config_value(&key);
    let mut builder = ClientBuilder::new()
        .redirect(redirect::Policy::none())
        .https_only(!is_on(options, Key::AllowHttp))
        .danger_accept_invalid_certs(is_on(options, Key::AllowInvalidCertificates))
        // The application may turn these on for its own use of `reqwest`, and ranges count undecoded bytes.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    let durations: [(Key, fn(_, _) -> _); 6] = [
        (Key::ConnectTimeout, ClientBuilder::connect_timeout),
        (Key::ReadTimeout, ClientBuilder::read_timeout),
        (Key::Timeout, ClientBuilder::timeout),
        (Key::PoolIdleTimeout, ClientBuilder::pool_idle_timeout),
        (Key::Http2KeepAliveInterval, ClientBuilder::http2_keep_alive_interval),
        (Key::Http2KeepAliveTimeout, ClientBuilder::http2_keep_alive_timeout),
    ];
    for (key, set) in durations {
        if let Some(text) = value(key) {
            builder = set(builder, humantime::parse_duration(&text)?);
        }
    }
    if let Some(agent) = value(Key::UserAgent) {
        builder = builder.user_agent(agent);
    }
    if let Some(count) = value(Key::PoolMaxIdlePerHost) {
        builder = builder.pool_max_idle_per_host(count.parse()?);
    }
    if let Some(url) = value(Key::ProxyUrl) {
        let exceptions = value(Key::ProxyExcludes).and_then(|hosts| NoProxy::from_string(&hosts));
        builder = builder.proxy(Proxy::all(url)?.no_proxy(exceptions));
    }
    if let Some(pem) = value(Key::ProxyCaCertificate) {
        builder = builder.tls_certs_merge([Certificate::from_pem(pem.as_bytes())?]);
    }
    if is_on(options, Key::Http2Only) {
        builder = builder.http2_prior_knowledge();
    } else if is_on(options, Key::Http1Only) {
        builder = builder.http1_only();
    }
    if is_on(options, Key::RandomizeAddresses) {
        builder = builder.dns_resolver(ShuffledAddresses);
    }
    Ok(builder)
}

/// Spreads connections over all the machines behind a store's name.
struct ShuffledAddresses;

impl Resolve for ShuffledAddresses {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let mut addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let order = RandomState::new();
            addresses.sort_by_key(|address| order.hash_one(address));
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
