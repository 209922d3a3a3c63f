//! Indexes kept on disk, so that a file is scanned once.
//!
//! A record is `MAGIC`, an XXH3 checksum of the rest (u64, little endian), and then the scan's revision, the key and the
//! index in postcard's encoding. Records are replaced by renaming, so processes can share a folder without locks.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::base::error::{Error, Result};
use crate::base::source::{Source, Stamp, Storage};
use crate::media::av;

/// It ends with the format's version.
const MAGIC: &[u8] = b"tchvidx\n\x03\0\0\0";

/// Rises whenever a change makes some file's frames, times or sound come out differently.
///
/// What was stored under another revision may hold a fault that has since been fixed, and is made anew.
pub(crate) const SCAN_REVISION: u32 = 3;

/// The state of the file that an index describes.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Key {
    stamp: Stamp,
    /// Of the first and last bytes, for file systems that do not keep the time of a change.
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
        let (checksum, body) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (revision, key, index) = parse_body(body).filter(|_| *checksum == xxh3_64(body).to_le_bytes())?;
        (revision == SCAN_REVISION && key == self.key).then_some(index)
    }

    /// A full or read-only cache costs time later, and is no reason to fail now.
    pub fn store<T: Serialize>(&self, index: &T) {
        let Ok(body) = postcard::to_stdvec(&(SCAN_REVISION, &self.key, index)) else { return };
        let record = [MAGIC, &xxh3_64(&body).to_le_bytes(), &body].concat();
        let _ = self.replace_with(&record);
    }

    /// Only its owner can read the file, since the video may be private. It is not synced: the checksum finds a torn one.
    fn replace_with(&self, record: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        std::fs::create_dir_all(folder)?;
        let mut partial = tempfile::NamedTempFile::new_in(folder)?;
        partial.write_all(record)?;
        partial.persist(&self.path).map(drop).map_err(|error| error.error)
    }
}

/// What follows the checksum: the scan's revision, the key and the index.
pub(crate) fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Option<(u32, Key, T)> {
    postcard::from_bytes(body).ok()
}

/// Fails early for a folder that can never work.
pub(crate) fn create_cache_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .map_err(|cause| Error::io("create the index cache", cause).in_file(folder.display()))
}
