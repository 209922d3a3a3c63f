//! One rank's use of the cache's folder. Nothing here fails: trouble is a miss, and one warning.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::entry::{self, EntryReader, EntryWriter};
use super::files::{self, EntryKey, FileKind, footprint};
use super::ledger::{Ledger, OpenLedger};
use super::sweep::{BASE_BYTES, Sweep};
use crate::base::interrupt;
use crate::base::parallel::lock;
use crate::base::shared_lock::lock_shared;

/// How long to wait for another's pass over a video. Its process is alive, but may be stopped.
const PATIENCE_FOR_A_PASS: Duration = Duration::from_secs(5);

/// Each kind is warned of once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Trouble {
    Unreadable,
    Outdated,
    Unwritable,
    TooSmall,
}

pub(crate) struct Store {
    folder: PathBuf,
    root: PathBuf,
    run: PathBuf,
    rank: usize,
    ledger: Ledger,
    /// Locked after the ledger, if both are.
    state: Mutex<StoreState>,
    warned: Mutex<HashSet<Trouble>>,
}

#[derive(Default)]
struct StoreState {
    /// The size that was given, or less if the disk filled up first.
    capacity: u64,
    /// Its lock tells others that this rank is running.
    rank_file: Option<Arc<File>>,
    /// The ranks that were last found running, and when.
    ranks: Option<(Instant, Vec<usize>)>,
    used_by_others: u64,
    /// The reach for which the last sweep left nothing to delete.
    swept_for: Option<u64>,
}

/// The sole right to write one video's entries. Dropping it deletes those that are unfinished.
pub(crate) struct PassClaim<'a> {
    store: &'a Store,
    name: String,
    path: PathBuf,
    file: File,
    unfinished: Mutex<HashSet<PathBuf>>,
}

impl Store {
    /// `settings` tells runs apart.
    pub fn open(folder: &Path, max_bytes: u64, settings: &str, rank: usize) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let root = folder.join("tch-video-clips");
        let run = xxh3_64(format!("{} {settings}", entry::VERSION).as_bytes());
        let store = Self {
            run: root.join(format!("{run:016x}")),
            ledger: Ledger::new(&root),
            folder,
            root,
            rank,
            state: Mutex::new(StoreState { capacity: max_bytes, ..StoreState::default() }),
            warned: Mutex::default(),
        };
        if max_bytes > BASE_BYTES {
            store.writing(|| store.open_ledger().map(drop));
        }
        store
    }

    pub fn warn_once(&self, trouble: Trouble, message: impl Display) {
        let mut warned = lock_shared(&self.warned);
        // A full disk shrinks the room, which is no news.
        let is_explained = trouble == Trouble::TooSmall && warned.contains(&Trouble::Unwritable);
        if warned.insert(trouble) && !is_explained {
            log::warn!("the clip cache in {} {message}", self.folder.display());
        }
    }

    /// The bytes that this run can have.
    pub fn room(&self) -> u64 {
        let state = lock_shared(&self.state);
        state.capacity.saturating_sub(state.used_by_others + BASE_BYTES)
    }

    /// The ranks that are running in this folder with the same settings, this one included.
    pub fn ranks(&self, world_size: usize) -> Vec<usize> {
        // Probing costs more the more ranks there are, so its result serves for longer.
        let is_fresh = |(probed, _): &&(Instant, _)| probed.elapsed() < Duration::from_millis(world_size as u64);
        if let Some((_, ranks)) = lock_shared(&self.state).ranks.as_ref().filter(is_fresh) {
            return Vec::clone(ranks);
        }
        let is_running = |&rank: &usize| rank == self.rank || files::is_held(&self.rank_path(rank));
        // A probe takes each lock for an instant, so the ledger's lock keeps two probes from seeing each other.
        let probe = || self.open_ledger()?.in_turn(|| (0..world_size).filter(is_running).collect());
        let ranks: Vec<usize> = (world_size > 1).then(probe).and_then(Result::ok).unwrap_or_else(|| vec![self.rank]);
        lock_shared(&self.state).ranks = Some((Instant::now(), ranks.clone()));
        ranks
    }

    pub fn find(&self, key: &EntryKey) -> Option<EntryReader> {
        match EntryReader::open(&self.path_of(key), key.subject) {
            Ok(entry) if entry.state() == key.state => return Some(entry),
            Ok(_) => {
                self.warn_once(Trouble::Outdated, "holds clips of a video that has changed; it is decoded again");
                self.delete(key);
            }
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
            Err(cause) => self.reject(key, &cause),
        }
        None
    }

    /// For an entry that cannot be read.
    pub fn reject(&self, key: &EntryKey, cause: &io::Error) {
        self.warn_once(Trouble::Unreadable, format!("has an entry that cannot be read ({cause}); it is decoded again"));
        self.delete(key);
    }

    /// Deletes entries that have served their epoch, if the folder is more than half full.
    pub fn release(&self, keys: &[EntryKey]) {
        self.writing(|| {
            let mut ledger = self.open_ledger()?;
            if ledger.used() > lock_shared(&self.state).capacity / 2 {
                keys.iter().try_for_each(|key| ledger.delete(&self.path_of(key)))?;
            }
            Ok(())
        });
    }

    /// Waits for a pass over this video and group that is under way. `None` if it does not end, or nothing can be written.
    pub fn claim(&self, video: usize, group: u32) -> Option<PassClaim<'_>> {
        let name = format!("{video}-{group}");
        let path = self.run.join(format!("{name}.pass"));
        let started = Instant::now();
        while self.room() > 0 && started.elapsed() < PATIENCE_FOR_A_PASS && interrupt::check().is_ok() {
            let locked = self.writing(|| {
                // Or a sweep could delete the file between its making and its locking.
                let _ledger = self.open_ledger()?;
                let file = files::open_or_create(&path)?;
                Ok((files::try_lock(&file)? && files::is_at(&file, &path)).then_some(file))
            })?;
            if let Some(file) = locked {
                return Some(PassClaim { store: self, name, path, file, unfinished: Mutex::default() });
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        None
    }

    fn delete(&self, key: &EntryKey) {
        // If it cannot be deleted, it is refused again next time.
        let _ = self.open_ledger().and_then(|mut ledger| ledger.delete(&self.path_of(key)));
    }

    fn path_of(&self, key: &EntryKey) -> PathBuf {
        self.run.join(key.file_name())
    }

    fn rank_path(&self, rank: usize) -> PathBuf {
        self.run.join(format!("{rank}.rank"))
    }

    /// Sets the folder up first, if it is new or has been deleted.
    fn open_ledger(&self) -> io::Result<OpenLedger<'_>> {
        if self.has_joined() {
            let ledger = self.ledger.open()?;
            if ledger.is_counted() {
                return Ok(ledger);
            }
        }
        self.open_ledger_alone()
    }

    fn open_ledger_alone(&self) -> io::Result<OpenLedger<'_>> {
        if !self.has_joined() {
            files::create_private_folder(&self.root)?;
        }
        let mut ledger = self.ledger.open_alone()?;
        if !self.has_joined() {
            fs::create_dir_all(&self.run)?;
            let file = files::open_or_create(&self.rank_path(self.rank))?;
            file.try_lock_shared().map_err(io::Error::from)?;
            if lock_shared(&self.state).rank_file.replace(Arc::new(file)).is_some() {
                self.warn_once(Trouble::Unreadable, "has been deleted; it is filled again");
            }
        } else if ledger.is_counted() {
            return Ok(ledger);
        }
        self.sweep(&mut ledger, 0, 0..=u64::MAX)?;
        Ok(ledger)
    }

    fn has_joined(&self) -> bool {
        let rank_file = lock_shared(&self.state).rank_file.clone();
        rank_file.is_some_and(|file| files::is_at(&file, &self.rank_path(self.rank)))
    }

    /// The bytes that a sweep should leave free before a file of this footprint is made. `None` if none is called for.
    fn room_to_make(&self, ledger: &OpenLedger, bytes: u64, in_reach: &RangeInclusive<u64>) -> Option<u64> {
        let StoreState { capacity, used_by_others, swept_for, .. } = *lock_shared(&self.state);
        // A sweep reads the whole folder, so it is not repeated within an epoch unless it can free more.
        let is_full = ledger.used().saturating_add(bytes) > capacity;
        let is_due = swept_for < Some(*in_reach.start()) && (is_full || used_by_others > 0);
        is_due.then(|| if is_full { bytes.max(capacity / 8) } else { 0 })
    }

    /// Returns whether another sweep could free more.
    fn sweep(&self, ledger: &mut OpenLedger, wanted_free: u64, in_reach: RangeInclusive<u64>) -> io::Result<bool> {
        let capacity = lock_shared(&self.state).capacity;
        let swept = Sweep { root: &self.root, own_run: &self.run, capacity, wanted_free, in_reach }.run()?;
        ledger.set_used(swept.used)?;
        lock_shared(&self.state).used_by_others = swept.used_by_others;
        Ok(swept.has_more)
    }

    fn writing<T>(&self, write: impl FnOnce() -> io::Result<T>) -> Option<T> {
        let cause = match write() {
            Ok(value) => return Some(value),
            Err(cause) => cause,
        };
        match cause.kind() {
            // The folder is being deleted. That is said when it is set up again.
            io::ErrorKind::NotFound if lock_shared(&self.state).rank_file.is_some() => return None,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => self.shrink(),
            _ => {}
        }
        self.warn_once(Trouble::Unwritable, format!("cannot be written to ({cause}); what it lacks is decoded"));
        None
    }

    /// On a full disk, makes do with a little less than the finished entries take.
    fn shrink(&self) {
        let files = fs::read_dir(&self.run).into_iter().flatten().flatten();
        let is_entry =
            |file: &fs::DirEntry| matches!(file.file_name().to_str().and_then(FileKind::of), Some(FileKind::Entry(_)));
        let held: u64 =
            files.filter(is_entry).filter_map(|file| file.metadata().ok()).map(|it| footprint(it.len())).sum();
        let mut state = lock_shared(&self.state);
        state.capacity = state.capacity.min(BASE_BYTES + state.used_by_others + held / 10 * 9);
    }
}

impl PassClaim<'_> {
    /// Starts an entry with this many records of about this many bytes in all, if there is room. To make room,
    /// it may delete entries of epochs that are not `in_reach`.
    pub fn start(
        &self,
        key: EntryKey,
        records: usize,
        bytes: u64,
        in_reach: &RangeInclusive<u64>,
    ) -> Option<EntryWriter> {
        let store = self.store;
        let len = entry::file_len(records, bytes);
        store.writing(|| {
            let mut ledger = store.open_ledger()?;
            if store.room_to_make(&ledger, footprint(len), in_reach).is_some() {
                drop(ledger);
                ledger = store.open_ledger_alone()?;
                // Another thread may have swept meanwhile.
                if let Some(wanted_free) = store.room_to_make(&ledger, footprint(len), in_reach)
                    && !store.sweep(&mut ledger, wanted_free, in_reach.clone())?
                {
                    lock_shared(&store.state).swept_for = Some(*in_reach.start());
                }
            }
            let capacity = lock_shared(&store.state).capacity;
            if !ledger.take(footprint(len), capacity)? {
                return Ok(None);
            }
            let path = store.run.join(format!("{}.{:016x}.part", self.name, RandomState::new().hash_one(key)));
            lock(&self.unfinished).insert(path.clone());
            EntryWriter::create(key, path, len).map(Some)
        })?
    }

    /// Adds a record, whose number must be above those before. `false` if the entry must be given up.
    pub fn append(&self, entry: &mut EntryWriter, number: usize, record: &[u8]) -> bool {
        let appended = self.store.writing(|| {
            let needed = entry.len_with(record.len());
            if needed > entry.reserved {
                let mut ledger = self.store.open_ledger()?;
                let capacity = lock_shared(&self.store.state).capacity;
                if !ledger.take(footprint(needed) - footprint(entry.reserved), capacity)? {
                    return Ok(false);
                }
                entry.grow(needed)?;
            }
            entry.append(number, record).map(|()| true)
        });
        appended == Some(true)
    }

    /// Makes the entry visible, and returns its length.
    pub fn finish(&self, mut entry: EntryWriter) -> Option<u64> {
        self.store.writing(|| {
            let mut ledger = self.store.open_ledger()?;
            let len = entry.seal()?;
            ledger.give_back(footprint(entry.reserved) - footprint(len))?;
            let path = self.store.path_of(&entry.key);
            ledger.delete(&path)?;
            fs::rename(&entry.path, path)?;
            lock(&self.unfinished).remove(&entry.path);
            Ok(len)
        })
    }
}

impl Drop for PassClaim<'_> {
    /// What cannot be deleted now is left to a sweep.
    fn drop(&mut self) {
        let unfinished = std::mem::take(&mut *lock(&self.unfinished));
        if !unfinished.is_empty()
            && let Ok(mut ledger) = self.store.open_ledger()
        {
            let _ = unfinished.iter().try_for_each(|path| ledger.delete(path));
        }
        if files::is_at(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
