//! Opens videos for workers: remembers indexes between epochs, and decoders between clips.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use crate::decode::{Indexes, ReadSettings, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::parallel::lock;
use crate::source::{Source, Stamp};

/// Once full, the store takes no more. Evicting would gain nothing, as every epoch visits every video.
const INDEX_MEMORY_BYTES: usize = 512 << 20;

/// When the loading of an epoch began. A file may change between epochs, but not during one.
#[derive(Clone, Copy)]
pub(super) struct EpochStart {
    instant: Instant,
    since_1970: Duration,
}

impl EpochStart {
    pub fn now() -> Self {
        Self { instant: Instant::now(), since_1970: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    fn precedes(self, written: Stamp) -> bool {
        let now = self.since_1970 + self.instant.elapsed();
        (self.since_1970.as_nanos() as i128..=now.as_nanos() as i128).contains(&written.modified)
    }
}

struct KnownVideo {
    indexes: Arc<Indexes>,
    bytes: usize,
    /// When the file was last found to be as the indexes describe it.
    confirmed: Instant,
}

#[derive(Default)]
struct IndexStore {
    videos: HashMap<Source, KnownVideo>,
    bytes: usize,
}

pub(super) struct Readers {
    settings: ReadSettings,
    known: Mutex<IndexStore>,
    /// Each reader that is taken replaces one here, so there are never more than workers.
    idle: Mutex<VecDeque<Reader>>,
}

impl Readers {
    pub fn new(settings: ReadSettings) -> Self {
        Self { settings, known: Mutex::default(), idle: Mutex::default() }
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    pub fn take(&self, source: &Source, epoch_start: EpochStart) -> Result<Reader> {
        let started = Instant::now();
        let idle = self.take_idle(source);
        // Opened even if a reader is at hand, to see that the name still means the same file.
        let storage = source.open()?;
        let known = self.indexes_of(source, storage.stamp(), epoch_start)?;
        let mut reader = match idle.filter(|reader| reader.indexes().stamp == storage.stamp()) {
            Some(reader) => reader,
            None => Reader::open(source, storage, &self.settings, known)?,
        };
        self.remember(source, reader.indexes());
        reader.stats = Default::default();
        reader.stats.open = started.elapsed();
        Ok(reader)
    }

    pub fn give_back(&self, reader: Reader) {
        // Remote readers are opened ahead of the workers, so their number is not bounded by those.
        if !reader.source().is_remote() {
            lock(&self.idle).push_back(reader);
        }
    }

    /// Without a reader of this source, it closes the oldest.
    fn take_idle(&self, source: &Source) -> Option<Reader> {
        let mut idle = lock(&self.idle);
        let same = idle.iter().position(|reader| reader.source() == source);
        let reader = idle.remove(same.unwrap_or(0));
        drop(idle);
        reader.filter(|_| same.is_some())
    }

    fn indexes_of(&self, source: &Source, now: Stamp, epoch_start: EpochStart) -> Result<Option<Arc<Indexes>>> {
        match lock(&self.known).videos.get(source) {
            Some(known) if known.indexes.stamp == now => Ok(Some(known.indexes.clone())),
            Some(known) if known.confirmed >= epoch_start.instant || epoch_start.precedes(now) => {
                let how = if now.len < known.indexes.stamp.len { "truncated or replaced" } else { "replaced" };
                Err(Error::new(ErrorKind::Changed, format!("the file was {how} during the epoch")).in_file(source))
            }
            _ => Ok(None),
        }
    }

    fn remember(&self, source: &Source, indexes: &Arc<Indexes>) {
        const BYTES_OF_AN_ENTRY: usize = 1024;
        let mut known = lock(&self.known);
        known.bytes -= known.videos.remove(source).map_or(0, |old| old.bytes);
        let bytes = indexes.heap_bytes() + BYTES_OF_AN_ENTRY;
        if known.bytes + bytes <= INDEX_MEMORY_BYTES {
            known.bytes += bytes;
            known
                .videos
                .insert(source.clone(), KnownVideo { indexes: indexes.clone(), bytes, confirmed: Instant::now() });
        }
    }
}
