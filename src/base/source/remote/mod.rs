//! Objects on S3-compatible stores and HTTP(S) servers, read by range.

mod address;
mod cache;
mod client;
mod download;
mod environment;
mod failure;
mod response;
mod retry;
mod route;
mod s3;
mod s3_credentials;
mod server;
mod tokens;
mod transfer;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;

use self::cache::{Cache, FIRST_BLOCK};
use self::retry::Patience;
use self::route::Route;
use self::transfer::Transfer;
use super::storage::{Stamp, Storage};
use crate::base::error::Result;
use crate::base::parallel::lock;

struct Object {
    route: Arc<Route>,
    stamp: Stamp,
    scope: Range<u64>,
    cache: Mutex<Cache<Contents>>,
}

#[derive(Clone)]
enum Contents {
    Here(Bytes),
    Requested(Arc<Transfer<Bytes>>),
}

/// Opens with one request. Only the bytes in `scope` can be read, so a shard's member costs what a file does.
pub(super) fn open(url: &str, scope: Range<u64>) -> Result<Arc<dyn Storage>> {
    // A member belongs to the shard as it was listed. A whole file is whatever its URL leads to now.
    let is_member = scope.end != u64::MAX;
    let route = if is_member { Route::recall(url)? } else { Route::new(url)? };
    let first_block = scope.start..scope.end.clamp(scope.start + 1, scope.start + FIRST_BLOCK);
    let patience = Patience::of_this_thread();
    let transfer = Transfer::start({
        let route = route.clone();
        async move { download::first(&route, first_block, patience).await }
    })?;
    let (piece, stamp) = transfer.wait().map_err(|error| retry::explained(error, &route))?;
    route.remember(url);
    let scope = scope.start..scope.end.min(stamp.len);
    let cache = Mutex::new(Cache::new(scope.clone(), piece.start..piece.end(), Contents::Here(piece.bytes)));
    Ok(Arc::new(Object { route, stamp, scope, cache }))
}

impl Object {
    fn cache(&self) -> MutexGuard<'_, Cache<Contents>> {
        lock(&self.cache)
    }

    fn fetch(&self, bytes: Range<u64>) -> Result<Contents> {
        let route = self.route.clone();
        let stamp = self.stamp;
        let patience = Patience::of_this_thread();
        let transfer = Transfer::start(async move { download::exactly(&route, stamp, bytes, patience).await })?;
        Ok(Contents::Requested(transfer.into()))
    }

    fn wait_for(&self, transfer: &Transfer<Bytes>) -> Result<Bytes> {
        transfer.wait().map_err(|error| {
            // A later read starts afresh, as the server may be back by then. Until that, nothing is asked of it.
            self.cache()
                .forget(|contents| matches!(contents, Contents::Requested(transfer) if !transfer.has_succeeded()));
            retry::explained(error, &self.route)
        })
    }
}

impl Storage for Object {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        if !self.scope.contains(&offset) || buffer.is_empty() {
            return Ok(0);
        }
        let block = self.cache().block(offset, buffer.len() as u64, |bytes| self.fetch(bytes))?;
        let contents = match block.contents {
            Contents::Here(bytes) => bytes,
            Contents::Requested(transfer) => self.wait_for(&transfer)?,
        };
        let rest = &contents[(offset - block.bytes.start) as usize..];
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        Ok(count)
    }

    /// Does not wait, so that all the ranges of a clip travel at once. A failure shows when they are read.
    fn warm(&self, bytes: Range<u64>) -> Result<()> {
        self.cache().warm(bytes, |bytes| self.fetch(bytes))
    }
}
