//! A video inside a tar file.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::{Origin, Source, Stamp, Storage, local, open_url};
use crate::error::{Error, ErrorKind, Result};

#[derive(PartialEq, Eq)]
pub(super) struct Member {
    pub archive: Source,
    /// The state of the archive in which `bytes` are this member's.
    archive_stamp: Stamp,
    pub name: String,
    pub bytes: Range<u64>,
}

impl Member {
    pub fn open(&self) -> Result<Arc<dyn Storage>> {
        let archive = match &self.archive.0 {
            Origin::Url(url) => open_url(url, self.bytes.clone())?,
            _ => self.archive.open()?,
        };
        if archive.stamp() != self.archive_stamp {
            let message = "the shard was replaced or altered after the dataset was opened: open the dataset again";
            return Err(Error::new(ErrorKind::Changed, message));
        }
        Ok(Arc::new(local::Slice::new(archive, self.bytes.clone())?))
    }
}

impl Hash for Member {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.archive, &self.name, &self.bytes).hash(state);
    }
}

impl Source {
    /// A byte range of an uncompressed archive, for as long as the archive has this stamp.
    pub(crate) fn member(archive: Source, archive_stamp: Stamp, name: String, bytes: Range<u64>) -> Self {
        Self(Origin::Member(Arc::new(Member { archive, archive_stamp, name, bytes })))
    }
}
