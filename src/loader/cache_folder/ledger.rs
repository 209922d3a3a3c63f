//! The bytes in use, shared by all processes in a folder.
//!
//! Files are made, grown and deleted only under its lock. The count rises before a file grows and falls after one
//! shrinks, so a process that is killed leaves it too high, and never too low. A sweep counts again.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, footprint};
use crate::base::parallel::lock;

/// How long to wait for a process that is alive, but may be stopped.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Ledger {
    path: PathBuf,
    /// How long to wait now: not at all, once a wait was in vain. Its lock queues this process's own threads.
    patience: Mutex<Duration>,
}

/// The ledger, locked.
pub(super) struct OpenLedger<'a> {
    file: File,
    /// `None` if the ledger is new or damaged.
    used: Option<u64>,
    _turn: MutexGuard<'a, Duration>,
}

impl Ledger {
    pub fn new(root: &Path) -> Self {
        Self { path: root.join("ledger"), patience: Mutex::new(PATIENCE) }
    }

    /// It is opened anew each time, since the folder may have been deleted.
    pub fn open(&self) -> io::Result<OpenLedger<'_>> {
        let mut patience = lock(&self.patience);
        let file = files::open_or_create(&self.path)?;
        let started = Instant::now();
        while !files::try_lock(&file)? {
            if started.elapsed() >= *patience {
                *patience = Duration::ZERO;
                return Err(io::Error::new(io::ErrorKind::TimedOut, "another process keeps it locked"));
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        *patience = PATIENCE;
        let mut words = [[0; 8]; 2];
        let is_read = file.read_exact_at(words.as_flattened_mut(), 0).is_ok();
        let [used, checksum] = words;
        let is_sound = is_read && xxh3_64(&used).to_le_bytes() == checksum;
        Ok(OpenLedger { file, used: is_sound.then_some(u64::from_le_bytes(used)), _turn: patience })
    }
}

impl Drop for OpenLedger<'_> {
    /// Closing the file would leave it locked for as long as a child lives that was forked meanwhile.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl OpenLedger<'_> {
    pub fn is_counted(&self) -> bool {
        self.used.is_some()
    }

    /// Until it is counted, there is no room.
    pub fn used(&self) -> u64 {
        self.used.unwrap_or(u64::MAX)
    }

    pub fn set_used(&mut self, bytes: u64) -> io::Result<()> {
        let used = bytes.to_le_bytes();
        self.file.write_all_at([used, xxh3_64(&used).to_le_bytes()].as_flattened(), 0)?;
        self.used = Some(bytes);
        Ok(())
    }

    /// Counts these bytes as used, unless that would exceed the capacity.
    pub fn take(&mut self, bytes: u64, capacity: u64) -> io::Result<bool> {
        let used = self.used().saturating_add(bytes);
        if used <= capacity && self.is_counted() {
            self.set_used(used)?;
            return Ok(true);
        }
        Ok(false)
    }

    pub fn give_back(&mut self, bytes: u64) -> io::Result<()> {
        match self.used {
            Some(used) => self.set_used(used.saturating_sub(bytes)),
            None => Ok(()),
        }
    }

    /// Deletes an entry or a partial one, if it is there.
    pub fn delete(&mut self, path: &Path) -> io::Result<()> {
        match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() => {
                fs::remove_file(path)?;
                self.give_back(footprint(metadata.len()))
            }
            _ => Ok(()),
        }
    }
}
