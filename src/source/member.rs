//! A video inside a tar file.

use std::ops::Range;
use std::sync::Arc;

use super::{Origin, Source, Storage, local, open_url};
use crate::error::Result;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub archive: Source,
    pub name: String,
    pub bytes: Range<u64>,
}

impl Member {
    pub fn open(&self) -> Result<Arc<dyn Storage>> {
        let archive = match &self.archive.0 {
            Origin::Url(url) => open_url(url, self.bytes.clone())?,
            _ => self.archive.open()?,
        };
        Ok(Arc::new(local::Slice::new(archive, self.bytes.clone())?))
    }
}

impl Source {
    /// A byte range of an uncompressed archive.
    pub(crate) fn member(archive: Source, name: String, bytes: Range<u64>) -> Self {
        Self(Origin::Member(Arc::new(Member { archive, name, bytes })))
    }
}
