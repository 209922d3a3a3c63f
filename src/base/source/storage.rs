//! What every kind of source is once it has been opened.

use std::ffi::OsStr;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::numbering::FrameFiles;
use crate::base::error::Result;
use crate::base::interrupt;

/// Tells one state of a file from another. What was learnt from a file holds for as long as its stamp is the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub len: u64,
    /// When the contents were last written, in nanoseconds since 1970. It is 0 for a remote object with
    /// an entity tag, because the replicas of one version can differ in their dates.
    pub modified: i128,
    /// The inode, or a hash of what identifies a remote object's version.
    pub identity: u64,
    /// Only a local file has one.
    pub status: Option<Status>,
}

/// What shows a file that was overwritten with its length and its date kept, as by `cp -p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Status {
    /// When the contents or the attributes last changed, in nanoseconds since 1970. No program can put it back.
    pub changed: i128,
    /// The mode, the owner, the group and the number of links.
    pub attributes: [u32; 4],
}

impl Stamp {
    /// Whether the two differ in more than their status, and so beyond doubt in their contents.
    pub fn is_other_version_than(self, other: Self) -> bool {
        (self.len, self.modified, self.identity) != (other.len, other.modified, other.identity)
    }

    /// Whether reading may go on where it began under the `earlier` stamp: nothing has changed, or else attributes
    /// have, which explains the new status.
    pub fn continues(self, earlier: Self) -> bool {
        let attributes = |stamp: Self| stamp.status.map(|status| status.attributes);
        self == earlier || !self.is_other_version_than(earlier) && attributes(self) != attributes(earlier)
    }
}

/// Prepared copies store a hash of this text.
impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.len, self.modified, self.identity)?;
        self.status.map_or(Ok(()), |status| write!(f, " {}", status.changed))
    }
}

/// An opened source. Reads carry their own offset, so several demuxers can share it.
pub(crate) trait Storage: Send + Sync {
    /// The state at opening.
    fn stamp(&self) -> Stamp;

    /// Reads some bytes; none only at the end.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize>;

    /// Fails if what has been read may come from other contents than those at opening.
    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }

    /// Says that these bytes will be read soon, so that slow storage can fetch them at once.
    fn warm(&self, _bytes: Range<u64>) -> Result<()> {
        Ok(())
    }

    /// Checks the file, and lets go of it. A read of bytes that were not warmed may open it again.
    fn close(&self) -> Result<()> {
        Ok(())
    }

    /// For a folder, which has no bytes of its own.
    fn images(&self) -> Option<&dyn Images> {
        None
    }

    /// As [`stamp`](Self::stamp), but for a folder it covers each image, at the cost of examining them all.
    fn contents_stamp(&self) -> Result<Stamp> {
        Ok(self.stamp())
    }

    /// Passes on everything that the video is made from, in pieces.
    fn read_contents(&self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        const PIECE: u64 = 256 << 10;
        let mut buffer = vec![0; self.len().min(PIECE) as usize];
        for offset in (0..self.len()).step_by(PIECE as usize) {
            let wanted = (self.len() - offset).min(PIECE) as usize;
            let count = self.read_fully(offset, &mut buffer[..wanted])?;
            take(&buffer[..count]);
        }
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

/// The files of an opened folder.
pub(crate) trait Images {
    fn list(&self) -> Result<FrameFiles>;

    /// `None` if the file has gone, or is no regular file.
    fn open(&self, name: &OsStr) -> Result<Option<Arc<dyn Storage>>>;
}
