//! What every kind of source is once it has been opened.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::interrupt;

/// Tells one state of a file from another. Wherever a file is, it has changed if and only if its stamp has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub len: u64,
    /// When the contents were last written, in nanoseconds since 1970. It is 0 for a remote object with
    /// an entity tag, because the replicas of one version can differ in their dates.
    pub modified: i128,
    /// The inode, or a hash of what identifies a remote object's version.
    pub identity: u64,
}

/// An opened source. Reads carry their own offset, so several demuxers can share it.
pub(crate) trait Storage: Send + Sync {
    /// The state at opening.
    fn stamp(&self) -> Stamp;

    /// Reads some bytes; none only at the end.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize>;

    /// Fails if the contents were altered after opening.
    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }

    /// Says that these bytes will be read soon, so that slow storage can fetch them at once.
    fn warm(&self, _bytes: Range<u64>) -> Result<()> {
        Ok(())
    }

    fn len(&self) -> u64 {
        self.stamp().len
    }

    /// Fills the buffer as far as the source goes, and returns the number of bytes read.
    fn read_fully(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            interrupt::check()?;
            match self.read_at(offset + filled as u64, &mut buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }
}
