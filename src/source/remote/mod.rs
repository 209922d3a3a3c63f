//! Objects on S3-compatible stores and HTTP(S) servers, read by range.

mod address;
mod cache;
mod request;
mod retry;
mod s3;
mod task;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use self::address::Address;
use self::cache::{Cache, FIRST_BLOCK};
use self::task::Task;
use super::{Stamp, Storage};
use crate::error::{Error, ErrorKind, Result};

struct Object {
    address: Arc<Address>,
    stamp: Stamp,
    scope: Range<u64>,
    cache: Mutex<Cache<Contents>>,
}

#[derive(Clone)]
enum Contents {
    Here(Bytes),
    Requested(Arc<Task<Bytes>>),
}

/// Opens with one request. Only the bytes in `scope` can be read, so a shard's member costs what a file does.
pub(super) fn open(url: &str, scope: Range<u64>) -> Result<Arc<dyn Storage>> {
    let address = Arc::new(Address::parse(url)?);
    let first = scope.start..scope.end.clamp(scope.start + 1, scope.start + FIRST_BLOCK);
    let asked = address.clone();
    let piece = Task::start(async move { retry::get(&asked, first).await })?.wait()?;
    let (stamp, bytes) = (piece.stamp, piece.start..piece.start + piece.bytes.len() as u64);
    let scope = scope.start..scope.end.min(stamp.len);
    let cache = Mutex::new(Cache::new(scope.clone(), bytes, Contents::Here(piece.bytes)));
    Ok(Arc::new(Object { address, stamp, scope, cache }))
}

impl Object {
    fn cache(&self) -> MutexGuard<'_, Cache<Contents>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fetch(&self, bytes: Range<u64>) -> Result<Contents> {
        Task::start(download(self.address.clone(), self.stamp, bytes)).map(|task| Contents::Requested(task.into()))
    }
}

/// Exactly these bytes, from the version that was opened.
async fn download(address: Arc<Address>, opened: Stamp, bytes: Range<u64>) -> Result<Bytes> {
    let changed = |how| Error::new(ErrorKind::Changed, format!("the object was {how} while it was being read"));
    let (mut offset, mut parts) = (bytes.start, Vec::new());
    // A server may send less than it is asked for.
    while offset < bytes.end {
        let piece = match retry::get(&address, offset..bytes.end).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(changed("deleted")),
            piece => piece?,
        };
        // Replicas of one version can differ in their dates, so those count only without an entity tag.
        let modified = if opened.identity == 0 { piece.stamp.modified } else { opened.modified };
        if (Stamp { modified, ..piece.stamp }) != opened {
            return Err(changed("replaced"));
        }
        let end = bytes.end.min(piece.start + piece.bytes.len() as u64);
        parts.push(piece.bytes.slice((offset - piece.start) as usize..(end - piece.start) as usize));
        if parts.len() == 1 && piece.bytes.len() as u64 == bytes.end - bytes.start && end == bytes.end {
            return Ok(piece.bytes);
        }
        offset = end;
    }
    Ok(parts.concat().into())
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
            // A later read starts afresh, as the server may be back by then.
            Contents::Requested(task) => task.wait().inspect_err(|_| {
                self.cache().forget(|contents| matches!(contents, Contents::Requested(task) if task.has_failed()));
            })?,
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
