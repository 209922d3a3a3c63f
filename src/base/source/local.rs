//! Storage on this machine: files, memory, the user's readers, and parts of those.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::storage::{Stamp, Status, Storage};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt;
use crate::base::parallel::lock;

pub(super) struct LocalFile {
    file: File,
    path: Arc<Path>,
    stamp: Stamp,
}

pub(super) fn examine(path: &Path) -> Result<Metadata> {
    path.metadata().map_err(|cause| Error::io("open the file", cause))
}

impl LocalFile {
    /// It takes the path's `metadata` first, because opening a pipe blocks until something writes to it.
    pub fn open(path: Arc<Path>, metadata: &Metadata) -> Result<Self> {
        let failed = |cause| Error::io("open the file", cause);
        if !metadata.is_file() {
            return Err(Error::data("this is a pipe or a device, not a file"));
        }
        let file = File::open(&path).map_err(failed)?;
        let stamp = stamp_of(&file.metadata().map_err(failed)?);
        Ok(Self { file, path, stamp })
    }
}

pub(super) fn stamp_of(metadata: &Metadata) -> Stamp {
    let nanoseconds = |seconds: i64, rest: i64| i128::from(seconds) * 1_000_000_000 + i128::from(rest);
    let status = Status {
        changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        attributes: [metadata.mode(), metadata.uid(), metadata.gid(), metadata.nlink() as u32],
    };
    let modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
    Stamp { len: metadata.len(), modified, identity: metadata.ino(), status: Some(status) }
}

impl Storage for LocalFile {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let count = retry_interrupted(|| self.file.read_at(buffer, offset))?;
        if count == 0 && offset < self.stamp.len {
            self.check_unchanged()?;
        }
        Ok(count)
    }

    fn check_unchanged(&self) -> Result<()> {
        let now = stamp_of(&self.file.metadata().map_err(|cause| Error::io("read the file", cause))?);
        // Renaming changes the status too.
        let was_moved = || !self.path.metadata().is_ok_and(|named| named.ino() == now.identity);
        if now.continues(self.stamp) || !now.is_other_version_than(self.stamp) && was_moved() {
            return Ok(());
        }
        let how = if now.len < self.stamp.len { "truncated" } else { "altered" };
        Err(Error::new(ErrorKind::Changed, format!("the file was {how} while it was being read")))
    }
}

fn retry_interrupted<T>(mut read: impl FnMut() -> io::Result<T>) -> Result<T> {
    const ATTEMPTS: usize = 1000;
    let mut attempt = 1;
    loop {
        match read() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted && attempt < ATTEMPTS => interrupt::check()?,
            result => return result.map_err(|cause| Error::io("read", cause)),
        }
        attempt += 1;
    }
}

pub(super) struct Memory<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync> Storage for Memory<B> {
    fn stamp(&self) -> Stamp {
        Stamp { len: self.0.as_ref().len() as u64, ..Stamp::default() }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let rest = self.0.as_ref().get(offset as usize..).unwrap_or_default();
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        Ok(count)
    }
}

pub(super) struct UserReader<F> {
    pub read_at: F,
    pub len: u64,
}

/// Threads take turns at the reader, since it has one position.
pub(super) fn taking_turns(mut reader: impl Read + Seek + Send) -> Result<impl Storage> {
    let len = guarded(|| reader.seek(SeekFrom::End(0)))?;
    let reader = Mutex::new(reader);
    let read_at = move |offset, buffer: &mut [u8]| {
        let mut reader = lock(&reader);
        reader.seek(SeekFrom::Start(offset)).and_then(|_| reader.read(buffer))
    };
    Ok(UserReader { read_at, len })
}

/// A panic must not unwind through FFmpeg.
fn guarded<T>(call: impl FnMut() -> io::Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(|| retry_interrupted(call)))
        .unwrap_or_else(|payload| Err(Error::panicked("the reader", &*payload)))
}

impl<F: Fn(u64, &mut [u8]) -> io::Result<usize> + Send + Sync> Storage for UserReader<F> {
    fn stamp(&self) -> Stamp {
        Stamp { len: self.len, ..Stamp::default() }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        if offset >= self.len || buffer.is_empty() {
            return Ok(0);
        }
        match guarded(|| (self.read_at)(offset, buffer))? {
            0 => Err(Error::new(ErrorKind::Io, format!("the reader ended at byte {offset} of {}", self.len))),
            count if count > buffer.len() => Err(Error::new(ErrorKind::Io, "the reader overran its buffer")),
            count => Ok(count),
        }
    }
}

pub(crate) struct Slice {
    whole: Arc<dyn Storage>,
    bytes: Range<u64>,
}

impl Slice {
    pub fn new(whole: Arc<dyn Storage>, bytes: Range<u64>) -> Result<Self> {
        if bytes.end > whole.len() {
            return Err(Error::data("the archive ends before this member does"));
        }
        Ok(Self { whole, bytes })
    }

    fn in_whole(&self, offset: u64) -> u64 {
        self.bytes.start.saturating_add(offset).min(self.bytes.end)
    }
}

impl Storage for Slice {
    fn stamp(&self) -> Stamp {
        Stamp { len: self.bytes.end - self.bytes.start, ..self.whole.stamp() }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let start = self.in_whole(offset);
        match buffer.len().min((self.bytes.end - start) as usize) {
            0 => Ok(0),
            count => self.whole.read_at(start, &mut buffer[..count]),
        }
    }

    fn check_unchanged(&self) -> Result<()> {
        self.whole.check_unchanged()
    }

    fn warm(&self, bytes: Range<u64>) -> Result<()> {
        self.whole.warm(self.in_whole(bytes.start)..self.in_whole(bytes.end))
    }
}
