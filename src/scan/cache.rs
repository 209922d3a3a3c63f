//! Indexes kept on disk, so that a file is scanned once.
//!
//! A record is `MAGIC`, the format's version (u32), an XXH3 checksum of the rest (u64), both little
//! endian, and then the scan's revision, the key and the index in postcard's encoding. Version 1 has
//! no revision. Records are replaced by renaming, so processes can share a folder without locks.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::revision::SCAN_REVISION;
use crate::error::{Error, Result};
use crate::source::{Source, Stamp, Storage};
use crate::{atomic_file, av};

const MAGIC: &[u8; 8] = b"tchvidx\n";
const VERSION: u32 = 2;

/// The state of the file that an index describes.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Key {
    stamp: Stamp,
    /// Of the first and last bytes, for tools that rewrite a file and restore its time.
    sample_hash: u64,
    demuxer_version: u32,
}

/// The place of one index in the cache.
pub(crate) struct Record {
    path: PathBuf,
    key: Key,
}

impl Record {
    /// `subject` tells apart the indexes of one file. `None` for sources that have no lasting name.
    pub fn locate(folder: &Path, source: &Source, storage: &dyn Storage, subject: &str) -> Result<Option<Self>> {
        const SAMPLE: usize = 4096;
        let Some(name) = source.lasting_name() else { return Ok(None) };
        let mut sample = vec![0; 2 * SAMPLE];
        if !source.is_remote() {
            storage.read_fully(0, &mut sample[..SAMPLE])?;
            storage.read_fully(storage.len().saturating_sub(SAMPLE as u64), &mut sample[SAMPLE..])?;
        }
        let key = Key { stamp: storage.stamp(), sample_hash: xxh3_64(&sample), demuxer_version: av::format_version() };
        let hash = format!("{:032x}", xxh3_128(&[&name, &b"\0"[..], subject.as_bytes()].concat()));
        Ok(Some(Self { path: folder.join(&hash[..2]).join(format!("{}.index", &hash[2..])), key }))
    }

    /// `None` if the record is missing or damaged, describes another state of the file, or was made by
    /// another revision of the scan.
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = std::fs::read(&self.path).ok()?;
        let stored = Stored::parse(&bytes)?;
        (stored.key == self.key && stored.revision == SCAN_REVISION).then(|| stored.index())?
    }

    /// The same for a record of the scan's first revision, whatever faults its index may have.
    pub fn load_first_revision<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = std::fs::read(&self.path).ok()?;
        let stored = Stored::parse(&bytes)?;
        (stored.key == self.key && stored.revision == 1).then(|| stored.index())?
    }

    /// A full or read-only cache costs time later, and is no reason to fail now.
    pub fn store<T: Serialize>(&self, index: &T) {
        let Ok(body) = postcard::to_stdvec(&(SCAN_REVISION, &self.key, index)) else { return };
        let record = [MAGIC, &VERSION.to_le_bytes()[..], &xxh3_64(&body).to_le_bytes(), &body].concat();
        let _ = atomic_file::write(&self.path, &record[..]);
    }
}

/// A record whose checksum holds. The layout of its index depends on the revision.
pub(crate) struct Stored<'a> {
    pub revision: u32,
    key: Key,
    index: &'a [u8],
}

impl<'a> Stored<'a> {
    pub fn parse(record: &'a [u8]) -> Option<Self> {
        let (version, rest) = record.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (checksum, body) = rest.split_first_chunk()?;
        if u64::from_le_bytes(*checksum) != xxh3_64(body) {
            return None;
        }
        Self::parse_body(u32::from_le_bytes(*version), body)
    }

    /// What follows the checksum.
    pub fn parse_body(version: u32, body: &'a [u8]) -> Option<Self> {
        let (revision, rest) = match version {
            1 => (1, body),
            VERSION => postcard::take_from_bytes(body).ok()?,
            _ => return None,
        };
        let (key, index) = postcard::take_from_bytes(rest).ok()?;
        Some(Self { revision, key, index })
    }

    pub fn index<T: DeserializeOwned>(&self) -> Option<T> {
        postcard::from_bytes(self.index).ok()
    }
}

/// Fails early for a folder that can never work.
pub(crate) fn create_cache_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .map_err(|cause| Error::io("create the index cache", cause).in_file(folder.display()))
}
