//! A video inside another file: a tar file, or a Parquet file.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::{Origin, Source, Stamp, Storage, local, open_url};
use crate::base::error::{Error, ErrorKind, Result};

#[derive(PartialEq, Eq)]
pub(super) struct Member {
    pub archive: Source,
    /// The state of the archive in which `bytes` are this member's.
    archive_stamp: Stamp,
    pub name: String,
    pub bytes: MemberBytes,
}

pub(super) enum MemberBytes {
    Range(Range<u64>),
    /// Found when the member is opened.
    Packed(Arc<dyn Packing>, usize),
}

/// Finds an archive's members where listing them does not tell their places.
pub(crate) trait Packing: Send + Sync {
    /// Tells it from the other packings of its archive.
    fn name(&self) -> &str;

    /// The member's stamp is the archive's, but for its length.
    fn open(&self, archive: Arc<dyn Storage>, number: usize) -> Result<Arc<dyn Storage>>;
}

impl Member {
    pub fn open(&self) -> Result<Arc<dyn Storage>> {
        let archive = match (&self.archive.0, &self.bytes) {
            (Origin::Url(url), MemberBytes::Range(bytes)) => open_url(url, bytes.clone())?,
            (Origin::Url(url), MemberBytes::Packed(..)) => open_url(url, 0..self.archive_stamp.len)?,
            _ => self.archive.open()?,
        };
        if !archive.stamp().continues(self.archive_stamp) {
            let message = "the shard was replaced or altered after the dataset was opened: open the dataset again";
            return Err(Error::new(ErrorKind::Changed, message));
        }
        match &self.bytes {
            MemberBytes::Range(bytes) => Ok(Arc::new(local::Slice::new(archive, bytes.clone())?)),
            MemberBytes::Packed(packing, number) => packing.open(archive, *number),
        }
    }
}

impl MemberBytes {
    fn identity(&self) -> (&str, Range<u64>) {
        match self {
            Self::Range(bytes) => ("", bytes.clone()),
            Self::Packed(packing, number) => (packing.name(), *number as u64..*number as u64 + 1),
        }
    }
}

impl PartialEq for MemberBytes {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for MemberBytes {}

/// The caches on disk know a member by this text, so it must never change.
impl fmt::Debug for MemberBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range(bytes) => write!(f, "{}..{}", bytes.start, bytes.end),
            Self::Packed(packing, number) => write!(f, "{}\0{number}", packing.name()),
        }
    }
}

impl Hash for Member {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.archive, &self.name, self.bytes.identity()).hash(state);
    }
}

impl Source {
    /// A byte range of an uncompressed archive, for as long as the archive has this stamp.
    pub(crate) fn member(archive: Source, archive_stamp: Stamp, name: String, bytes: Range<u64>) -> Self {
        Self(Origin::Member(Arc::new(Member { archive, archive_stamp, name, bytes: MemberBytes::Range(bytes) })))
    }

    /// The member that a packing knows by this number, for as long as the archive has this stamp.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet files need it"))]
    pub(crate) fn packed(
        archive: Source,
        archive_stamp: Stamp,
        name: String,
        packing: Arc<dyn Packing>,
        number: usize,
    ) -> Self {
        let bytes = MemberBytes::Packed(packing, number);
        Self(Origin::Member(Arc::new(Member { archive, archive_stamp, name, bytes })))
    }
}
