//! The bytes in use, shared by all processes in a folder.
//!
//! Files are made, grown and deleted only by those who have passed the gate. Any number can be inside at once, but a sweep
//! is there alone, so what it counts is true. The count has a lock of its own, which is held for one read and one write.
//! Everyone passes the turnstile on the way to the gate. One who waits to be alone holds it, so that the others drain.
//!
//! The count rises before a file grows and falls after one shrinks, so a process that is killed leaves it too high, and
//! never too low. A sweep counts again.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, footprint};
use crate::base::shared_lock::{Turn, lock_shared};

/// How long to wait for a process that is alive, but may be stopped.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Ledger {
    count_path: PathBuf,
    gate_path: PathBuf,
    turnstile_path: PathBuf,
    /// These two queue this process's own threads, which would otherwise poll the files' locks.
    gate_queue: RwLock<()>,
    count_queue: Mutex<()>,
    to_enter: Waiting,
    to_be_alone: Waiting,
    to_count: Waiting,
}

/// The ledger, for one who has passed the gate.
pub(super) struct OpenLedger<'a> {
    ledger: &'a Ledger,
    count: File,
    gate: File,
    /// As it was last seen. `None` if the ledger is new or damaged.
    used: Option<u64>,
    _with_others: Option<RwLockReadGuard<'a, ()>>,
    _alone: Option<(RwLockWriteGuard<'a, ()>, Turn)>,
}

/// The wait for one kind of lock. Once it was in vain, there is none until the lock has been had again.
#[derive(Default)]
struct Waiting {
    was_in_vain: AtomicBool,
}

impl Waiting {
    fn until(&self, mut try_lock: impl FnMut() -> Result<(), TryLockError>) -> io::Result<()> {
        let started = Instant::now();
        loop {
            match try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(_) if started.elapsed() >= PATIENCE || self.was_in_vain.load(Ordering::Relaxed) => {
                    self.was_in_vain.store(true, Ordering::Relaxed);
                    return Err(io::Error::new(io::ErrorKind::TimedOut, "another process keeps it locked"));
                }
                Err(_) => std::thread::sleep((started.elapsed() / 4).min(Duration::from_micros(500))),
            }
        }
        self.was_in_vain.store(false, Ordering::Relaxed);
        Ok(())
    }
}

impl Ledger {
    pub fn new(root: &Path) -> Self {
        Self {
            count_path: root.join("ledger"),
            gate_path: root.join("gate"),
            turnstile_path: root.join("turnstile"),
            gate_queue: RwLock::default(),
            count_queue: Mutex::default(),
            to_enter: Waiting::default(),
            to_be_alone: Waiting::default(),
            to_count: Waiting::default(),
        }
    }

    /// The files are opened anew each time, since the folder may have been deleted.
    pub fn open(&self) -> io::Result<OpenLedger<'_>> {
        let with_others = self.gate_queue.read().unwrap_or_else(PoisonError::into_inner);
        let (count, gate) = self.pass(&self.to_enter, File::try_lock_shared)?;
        let mut open =
            OpenLedger { ledger: self, count, gate, used: None, _with_others: Some(with_others), _alone: None };
        // Without its lock the count may be half written, which its checksum tells.
        open.used = read_count(&open.count);
        if open.used.is_none() {
            open.change(|_| None)?;
        }
        Ok(open)
    }

    /// Waits until all others have left, and keeps them out.
    pub fn open_alone(&self) -> io::Result<OpenLedger<'_>> {
        let alone = (self.gate_queue.write().unwrap_or_else(PoisonError::into_inner), Turn::long());
        let (count, gate) = self.pass(&self.to_be_alone, File::try_lock)?;
        let mut open = OpenLedger { ledger: self, count, gate, used: None, _with_others: None, _alone: Some(alone) };
        open.change(|_| None)?;
        Ok(open)
    }

    /// Returns the count's file, and the gate's with this kind of lock on it.
    fn pass(&self, waiting: &Waiting, try_lock: fn(&File) -> Result<(), TryLockError>) -> io::Result<(File, File)> {
        let count = files::open_or_create(&self.count_path)?;
        let gate = files::open_or_create(&self.gate_path)?;
        let turnstile = files::open_or_create(&self.turnstile_path)?;
        let mut has_turnstile = false;
        let passed = waiting.until(|| {
            if !has_turnstile {
                try_lock(&turnstile)?;
                has_turnstile = true;
            }
            try_lock(&gate)
        });
        let _ = turnstile.unlock();
        passed.map(|()| (count, gate))
    }
}

fn read_count(file: &File) -> Option<u64> {
    let mut words = [[0; 8]; 2];
    file.read_exact_at(words.as_flattened_mut(), 0).ok()?;
    let [used, checksum] = words;
    (xxh3_64(&used).to_le_bytes() == checksum).then_some(u64::from_le_bytes(used))
}

impl Drop for OpenLedger<'_> {
    /// Closing the file would leave it locked for as long as a child lives that was forked meanwhile.
    fn drop(&mut self) {
        let _ = self.gate.unlock();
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

    /// Does `work` under the count's lock.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        let _queue = lock_shared(&self.ledger.count_queue);
        self.ledger.to_count.until(|| self.count.try_lock())?;
        let value = work();
        self.count.unlock().map(|()| value)
    }

    /// Sets the count to what `change` makes of it, unless that is `None`. Returns whether it did.
    fn change(&mut self, change: impl FnOnce(Option<u64>) -> Option<u64>) -> io::Result<bool> {
        let (old, new) = self.in_turn(|| -> io::Result<_> {
            let old = read_count(&self.count);
            let new = change(old);
            if let Some(used) = new.map(u64::to_le_bytes) {
                self.count.write_all_at([used, xxh3_64(&used).to_le_bytes()].as_flattened(), 0)?;
            }
            Ok((old, new))
        })??;
        self.used = new.or(old);
        Ok(new.is_some())
    }

    pub fn set_used(&mut self, bytes: u64) -> io::Result<()> {
        self.change(|_| Some(bytes)).map(drop)
    }

    /// Counts these bytes as used, unless that would exceed the capacity.
    pub fn take(&mut self, bytes: u64, capacity: u64) -> io::Result<bool> {
        self.change(|used| used?.checked_add(bytes).filter(|&used| used <= capacity))
    }

    pub fn give_back(&mut self, bytes: u64) -> io::Result<()> {
        if bytes > 0 {
            self.change(|used| Some(used?.saturating_sub(bytes)))?;
        }
        Ok(())
    }

    /// Deletes an entry or a partial one, if it is there. Of several who try at once, one gives its bytes back.
    pub fn delete(&mut self, path: &Path) -> io::Result<()> {
        let Some(metadata) = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file) else { return Ok(()) };
        match fs::remove_file(path) {
            Ok(()) => self.give_back(footprint(metadata.len())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(cause),
        }
    }
}
