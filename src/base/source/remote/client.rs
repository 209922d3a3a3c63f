//! HTTP clients that follow no redirect.
//!
//! `reqwest` would pass every header but `Authorization` to wherever one leads, S3's session token among them.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, redirect};

use crate::base::error::{Error, Result};

/// Requests in flight in the whole process. Each takes a file descriptor, of which there are often only 1,024.
pub(super) const MOST_REQUESTS: usize = 256;

#[derive(Default)]
pub(super) struct ClientSettings {
    pub connect_timeout: Option<Duration>,
    pub read_timeout: Option<Duration>,
    pub timeout: Option<Duration>,
    /// Trusted besides the system's.
    pub root_certificates: Vec<Certificate>,
}

impl ClientSettings {
    pub fn build(self) -> Result<Client> {
        let builder = || {
            Client::builder()
                .redirect(redirect::Policy::none())
                .user_agent(concat!("tch-video/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(self.connect_timeout.unwrap_or(Duration::from_secs(5)))
                .read_timeout(self.read_timeout.unwrap_or(Duration::from_secs(20)))
                .timeout(self.timeout.unwrap_or(Duration::from_secs(120)))
                // Stores limit the speed of each connection, and HTTP/2 would share one.
                .http1_only()
                .pool_max_idle_per_host(MOST_REQUESTS)
                .dns_resolver(ShuffledAddresses)
                // The application may turn these on for its own use of `reqwest`, and ranges count undecoded bytes.
                .no_gzip()
                .no_brotli()
                .no_zstd()
                .no_deflate()
        };
        let roots = || self.root_certificates.clone();
        // A bare container has no root certificates, and plain HTTP needs none.
        let client = builder().tls_certs_merge(roots()).build().or_else(|_| builder().tls_certs_only(roots()).build());
        client.map_err(|_| Error::argument("cannot set up an HTTP client: check the proxy and certificate settings"))
    }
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
