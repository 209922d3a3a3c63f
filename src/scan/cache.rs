//! Indexes kept on disk, so that a file is scanned once.
//!
//! A record is `MAGIC`, the format's version (u32), an XXH3 checksum of the rest (u64), both little
//! endian, and then the key and the index in postcard's encoding. Records are replaced by renaming,
//! so processes can share a folder without locks.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::error::{Error, Result};
use crate::source::{Source, Stamp, Storage};
use crate::{atomic_file, av};

const MAGIC: &[u8; 8] = b"tchvidx\n";
const VERSION: u32 = 1;

/// The state of the file that an index describes.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Key {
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

    /// `None` if the record is missing, damaged, or describes another state of the file.
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let (key, index) = decode(&std::fs::read(&self.path).ok()?)?;
        (key == self.key).then_some(index)
    }

    /// A full or read-only cache costs time later, and is no reason to fail now.
    pub fn store<T: Serialize>(&self, index: &T) {
        let Ok(body) = postcard::to_stdvec(&(&self.key, index)) else { return };
        let record = [MAGIC, &VERSION.to_le_bytes()[..], &xxh3_64(&body).to_le_bytes(), &body].concat();
        let _ = atomic_file::write(&self.path, &record[..]);
    }
}

pub(super) fn decode<T: DeserializeOwned>(record: &[u8]) -> Option<(Key, T)> {
    let (checksum, body) = record.strip_prefix(MAGIC)?.strip_prefix(&VERSION.to_le_bytes())?.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == xxh3_64(body)).then(|| postcard::from_bytes(body).ok())?
}

/// Fails early for a folder that can never work.
pub(crate) fn create_cache_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .map_err(|cause| Error::io("create the index cache", cause).in_file(folder.display()))
}
