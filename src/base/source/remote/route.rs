//! One attempt at a range of an object: through its redirects, or straight to where they led before.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use url::Url;

use super::address::Address;
use super::failure::{Failure, Trouble};
use super::response::{self, Piece};
use super::server::Server;
use crate::base::error::{ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::process::PerProcess;

const MOST_REDIRECTS: usize = 10;
const MOST_REMEMBERED: usize = 4096;

pub(super) struct Route {
    pub address: Address,
    /// Where the redirects led, for as long as that link works.
    shortcut: Mutex<Option<Url>>,
}

/// The routes with redirects, by the URL that the user gave.
fn remembered() -> MutexGuard<'static, BTreeMap<String, Arc<Route>>> {
    static ROUTES: PerProcess<Mutex<BTreeMap<String, Arc<Route>>>> = PerProcess::new(Mutex::default);
    lock(&ROUTES)
}

impl Route {
    pub fn new(url: &str) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { address: Address::parse(url)?, shortcut: Mutex::default() }))
    }

    /// The route that was last remembered for this URL, or a new one.
    pub fn recall(url: &str) -> Result<Arc<Self>> {
        let known = remembered().get(url).cloned();
        known.map_or_else(|| Self::new(url), Ok)
    }

    pub fn remember(self: &Arc<Self>, url: &str) {
        let mut routes = remembered();
        if self.shortcut().is_none() {
            routes.remove(url);
            return;
        }
        if routes.insert(url.to_owned(), self.clone()).is_none() && routes.len() > MOST_REMEMBERED {
            routes.retain(|known, _| known == url);
        }
    }

    fn shortcut(&self) -> MutexGuard<'_, Option<Url>> {
        lock(&self.shortcut)
    }

    pub async fn get(&self, bytes: &Range<u64>) -> Result<Piece, Failure> {
        let shortcut = self.shortcut().clone();
        if let Some(link) = shortcut {
            let failure = match self.follow(link.clone(), bytes).await {
                Ok(piece) => return Ok(piece),
                Err(failure) => failure,
            };
            // Another request may have found a newer link already.
            self.shortcut().take_if(|current| *current == link);
            // Stores refuse a link that has expired with 400, 401, 403, 404 or 410.
            if matches!(failure, Failure::Passing(_)) {
                return Err(failure);
            }
        }
        self.follow(self.address.home.clone(), bytes).await
    }

    async fn follow(&self, mut link: Url, bytes: &Range<u64>) -> Result<Piece, Failure> {
        for redirects in 0..=MOST_REDIRECTS {
            let pause = Server::with(&link, |server| server.pause_left());
            if !pause.length.is_zero() {
                let reason = "the server is busy".into();
                return Err(Failure::Passing(Trouble { reason, is_busy: true, pause }));
            }
            let answer = self.address.request(&link, bytes).await?.send().await?;
            if let Some(location) = response::location(&answer) {
                link = self.address.redirected(&link, location)?;
                response::short_body(answer).await;
                continue;
            }
            let piece = response::read(&self.address, &link, bytes, answer).await?;
            if redirects > 0 {
                *self.shortcut() = Some(link);
            }
            return Ok(piece);
        }
        Err(Failure::lasting(ErrorKind::Io, format!("the server redirects more than {MOST_REDIRECTS} times in a row")))
    }
}
