//! Opens videos for workers: remembers indexes between epochs, and decoders between clips.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use crate::decode::{Indexes, ReadSettings, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::source::{Source, Stamp};

/// Once full, the store takes no more. Evicting would gain nothing, as every epoch visits every video.
const INDEX_MEMORY_BYTES: usize = 512 << 20;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Known {
    indexes: Arc<Indexes>,
    bytes: usize,
    /// When the file was last found to be as the indexes describe it.
    confirmed: Instant,
}

/// The indexes of a dataset.
pub(super) struct IndexStore {
    pub settings: ReadSettings,
    /// With the bytes that they take.
    known: Mutex<(HashMap<Source, Known>, usize)>,
}

impl IndexStore {
    pub fn new(settings: ReadSettings) -> Self {
        Self { settings, known: Mutex::default() }
    }

    fn remember(&self, source: &Source, indexes: &Arc<Indexes>) {
        const BYTES_OF_AN_ENTRY: usize = 1024;
        let (known, total) = &mut *lock(&self.known);
        *total -= known.remove(source).map_or(0, |old| old.bytes);
        let bytes = indexes.heap_bytes() + BYTES_OF_AN_ENTRY;
        if *total + bytes <= INDEX_MEMORY_BYTES {
            *total += bytes;
            known.insert(source.clone(), Known { indexes: indexes.clone(), bytes, confirmed: Instant::now() });
        }
    }
}

/// The readers of one epoch.
pub(super) struct Readers {
    pub store: Arc<IndexStore>,
    started: (Instant, SystemTime),
    /// Each reader that is taken replaces one here, so there are never more than workers.
    idle: Mutex<VecDeque<Reader>>,
}

impl Readers {
    pub fn new(store: Arc<IndexStore>) -> Self {
        Self { store, started: (Instant::now(), SystemTime::now()), idle: Mutex::default() }
    }

    pub fn take(&self, source: &Source) -> Result<Reader> {
        let start = Instant::now();
        let idle = {
            let mut idle = lock(&self.idle);
            let same = idle.iter().position(|reader| reader.source() == source);
            idle.remove(same.unwrap_or(0)).filter(|_| same.is_some())
        };
        // Opened even if a reader is at hand, to see that the name still means the same file.
        let storage = source.open()?;
        let known = self.indexes_of(source, storage.stamp())?;
        let mut reader = match idle.filter(|reader| reader.indexes().stamp == storage.stamp()) {
            Some(reader) => reader,
            None => Reader::open(source, storage, &self.store.settings, known)?,
        };
        self.store.remember(source, reader.indexes());
        reader.stats = Default::default();
        reader.stats.open = start.elapsed();
        Ok(reader)
    }

    /// A file may change between epochs, but not during one.
    fn indexes_of(&self, source: &Source, now: Stamp) -> Result<Option<Arc<Indexes>>> {
        let epoch_began =
            self.started.1.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128);
        let until_now = epoch_began..=epoch_began + self.started.0.elapsed().as_nanos() as i128;
        match lock(&self.store.known).0.get(source) {
            Some(known) if known.indexes.stamp == now => Ok(Some(known.indexes.clone())),
            Some(known) if known.confirmed >= self.started.0 || until_now.contains(&now.modified) => {
                let how = if now.len < known.indexes.stamp.len { "truncated or replaced" } else { "replaced" };
                Err(Error::new(ErrorKind::Changed, format!("the file was {how} during the epoch")).in_file(source))
            }
            _ => Ok(None),
        }
    }

    pub fn give_back(&self, reader: Reader) {
        // Remote readers are opened ahead of the workers, so their number is not bounded by those.
        if !reader.source().is_remote() {
            lock(&self.idle).push_back(reader);
        }
    }
}
