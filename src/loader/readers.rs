//! Opens videos for workers: remembers indexes between epochs, and decoders between clips.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::source::{Source, Stamp, Storage};
use crate::base::stats::Stats;
use crate::media::decode::{Indexes, ReadSettings, Reader};
use crate::media::index::VideoIndex;

/// Once full, the store takes no more. Evicting would gain nothing, as every epoch visits every video.
const INDEX_MEMORY_BYTES: usize = 512 << 20;

/// When an epoch was handed to the caller. A file may change between epochs, but not during one.
#[derive(Clone, Copy, Default)]
pub(super) enum EpochStart {
    /// Its first batches are loaded while the epoch before it ends.
    #[default]
    NotYet,
    At {
        instant: Instant,
        since_1970: Duration,
    },
}

impl EpochStart {
    pub fn now() -> Self {
        Self::At { instant: Instant::now(), since_1970: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    /// Whether the epoch had begun when a file came to be `changed`, having last been seen otherwise at `confirmed`.
    fn precedes_change(self, confirmed: Instant, changed: Stamp) -> bool {
        let Self::At { instant, since_1970 } = self else { return false };
        let now = since_1970 + instant.elapsed();
        confirmed >= instant || (since_1970.as_nanos() as i128..=now.as_nanos() as i128).contains(&changed.modified)
    }
}

/// A video whose index is at hand. Its reader is made on first use, since a clip from the cache needs none.
pub(super) struct OpenVideo {
    source: Source,
    storage: Arc<dyn Storage>,
    indexes: Arc<Indexes>,
    reader: Option<Reader>,
    opening: Duration,
}

impl OpenVideo {
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn stamp(&self) -> Stamp {
        self.indexes.stamp
    }

    /// For a folder of images, this examines each of them.
    pub fn contents_stamp(&self) -> Result<Stamp> {
        self.storage.contents_stamp()
    }

    pub fn index(&self) -> &Arc<VideoIndex> {
        &self.indexes.video
    }

    /// Those since the last call.
    pub fn take_stats(&mut self) -> Stats {
        let mut stats = self.reader.as_mut().map(|reader| std::mem::take(&mut reader.stats)).unwrap_or_default();
        stats.open += std::mem::take(&mut self.opening);
        stats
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

    /// It reads nothing if the video's index is known.
    pub fn open(&self, source: &Source, epoch_start: EpochStart) -> Result<OpenVideo> {
        let started = Instant::now();
        // Opened even if a reader is at hand, to see that the name still means the same file.
        let storage = source.open()?;
        let (indexes, reader) = match self.indexes_of(source, storage.stamp(), epoch_start)? {
            Some(indexes) => (indexes, None),
            None => {
                self.take_idle(source);
                let reader = Reader::open(source, storage.clone(), &self.settings, None)?;
                (reader.indexes().clone(), Some(reader))
            }
        };
        self.remember(source, &indexes);
        let mut video = OpenVideo { source: source.clone(), storage, indexes, reader, opening: started.elapsed() };
        if let Some(reader) = &mut video.reader {
            reader.stats = Stats::default();
        }
        Ok(video)
    }

    pub fn reader<'a>(&self, video: &'a mut OpenVideo) -> Result<&'a mut Reader> {
        let reader = match video.reader.take() {
            Some(reader) => reader,
            None => {
                let started = Instant::now();
                let mut reader = match self
                    .take_idle(&video.source)
                    .filter(|idle| idle.indexes().stamp == video.stamp())
                {
                    Some(reader) => reader,
                    None => {
                        Reader::open(&video.source, video.storage.clone(), &self.settings, Some(video.indexes.clone()))?
                    }
                };
                reader.stats = Stats::default();
                video.opening += started.elapsed();
                reader
            }
        };
        Ok(video.reader.insert(reader))
    }

    pub fn give_back(&self, video: OpenVideo) {
        // Remote readers are opened ahead of the workers, so their number is not bounded by those.
        if let Some(reader) = video.reader.filter(|_| !video.source.is_remote()) {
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
            Some(known)
                if now.is_other_version_than(known.indexes.stamp)
                    && epoch_start.precedes_change(known.confirmed, now) =>
            {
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
