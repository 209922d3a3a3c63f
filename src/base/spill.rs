//! Bytes that never change, moved from memory to a temporary file and read back a page at a time.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::base::machine;
use crate::base::process::Generation;

const PAGE: usize = 4096;
/// Pages overlap by this much, so that every read lies within one.
const LONGEST_READ: usize = 32;
/// More than one clip looks at.
const PAGES_OF_A_THREAD: usize = 48;

/// The file is made on first use. It has no name, so it goes when the process does.
pub(crate) struct Spill {
    folder: PathBuf,
    file: OnceLock<io::Result<SpillFile>>,
    /// A forked child would write where its parent does.
    owner: Generation,
    has_failed: AtomicBool,
}

struct SpillFile {
    file: Arc<File>,
    end: AtomicU64,
}

#[derive(Clone)]
pub(crate) struct Spilled {
    /// No other in the process has it.
    id: u64,
    file: Arc<File>,
    start: u64,
    len: usize,
}

struct Page {
    /// The id of its bytes, and its number among their pages.
    key: (u64, usize),
    bytes: Vec<u8>,
}

thread_local! {
    /// The one that was used last comes first.
    static PAGES: RefCell<Vec<Page>> = const { RefCell::new(Vec::new()) };
}

impl Spill {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: OnceLock::new(), owner: Generation::current(), has_failed: AtomicBool::new(false) }
    }

    /// `None`, with one warning, if they cannot be written.
    pub fn take(&self, bytes: &[u8]) -> Option<Spilled> {
        if self.owner != Generation::current() {
            return None;
        }
        let warn = |cause: &io::Error| {
            if !self.has_failed.swap(true, Ordering::Relaxed) {
                log::warn!(
                    "the videos' indexes outgrow memory, and cannot be kept in {} ({cause}), so some will be made \
                     again for each clip: set TMPDIR to a folder with more room",
                    self.folder.display()
                );
            }
        };
        let file = self.file.get_or_init(|| SpillFile::create(&self.folder)).as_ref().map_err(warn).ok()?;
        file.append(bytes).inspect_err(warn).ok()
    }
}

impl std::fmt::Debug for Spill {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Spill")
    }
}

impl SpillFile {
    fn create(folder: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(folder)?;
        Ok(Self { file: Arc::new(file), end: AtomicU64::new(0) })
    }

    fn append(&self, bytes: &[u8]) -> io::Result<Spilled> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        // Other programs and ranks need the disk too, so the file stays smaller than what it leaves free.
        if start + bytes.len() as u64 > machine::free_bytes(&self.file)? {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.file.write_all_at(bytes, start)?;
        Ok(Spilled { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), file: self.file.clone(), start, len: bytes.len() })
    }
}

impl Spilled {
    /// # Panics
    ///
    /// If the disk fails, which is to this process as if its memory had.
    pub fn read<const LEN: usize>(&self, offset: usize) -> [u8; LEN] {
        const { assert!(LEN <= LONGEST_READ) };
        let key = (self.id, offset / PAGE);
        PAGES.with_borrow_mut(|pages| {
            match pages.iter().position(|page| page.key == key) {
                Some(at) => pages[..=at].rotate_right(1),
                None => {
                    pages.truncate(PAGES_OF_A_THREAD - 1);
                    pages.insert(0, Page { key, bytes: self.page_from(key.1 * PAGE) });
                }
            }
            *pages[0].bytes[offset % PAGE..].first_chunk().expect("the read is within the bytes")
        })
    }

    fn page_from(&self, offset: usize) -> Vec<u8> {
        let mut bytes = vec![0; (self.len - offset).min(PAGE + LONGEST_READ)];
        if let Err(cause) = self.file.read_exact_at(&mut bytes, self.start + offset as u64) {
            panic!("cannot read the temporary file of indexes: {cause}");
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disk_that_fills_up_takes_no_more_and_keeps_what_it_has() {
        let spill = Spill::new(std::env::temp_dir());
        let spilled = spill.take(b"early").unwrap();
        spill.file.get().unwrap().as_ref().unwrap().end.store(u64::MAX / 2, Ordering::Relaxed);
        assert!(spill.take(b"late").is_none());
        assert_eq!(&spilled.read(0), b"early");
    }

    #[test]
    #[allow(unsafe_code)]
    fn a_forked_child_reads_what_its_parent_spilled_and_writes_nothing_there() {
        let spill = Spill::new(std::env::temp_dir());
        let before = spill.take(b"before").unwrap();
        let in_child = || &before.read(0) == b"before" && spill.take(b"child").is_none();
        let mut status = 0;
        // SAFETY: the child only allocates, which the C library allows after a fork, reads and exits.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(if in_child() { 7 } else { 1 }),
                child => libc::waitpid(child, &mut status, 0),
            }
        };
        assert_eq!(libc::WEXITSTATUS(status), 7);
        assert_eq!((&spill.take(b"after").unwrap().read(0), &before.read(0)), (b"after", b"before"));
    }
}
