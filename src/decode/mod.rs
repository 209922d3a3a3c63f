//! Reads one video on one thread: frames by index, and audio by sample.

mod audio;
mod frames;
mod ledger;
mod pass;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use audio::{Sound, check_sample_rate};
pub(crate) use frames::Delivered;

use self::audio::AudioReader;
use self::frames::FrameReader;
use crate::av::{Media, Track};
use crate::downmix::Downmix;
use crate::error::{Error, Result};
use crate::index::{AudioIndex, VideoIndex};
use crate::limits::Limits;
use crate::plan::Plan;
pub(crate) use crate::scan::create_cache_folder;
use crate::scan::{self, Depth, Record};
use crate::source::{Source, Stamp, Storage};
use crate::stats::{Stats, timed};

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    /// 0 counts as 1.
    pub threads: usize,
    pub video_stream: Option<usize>,
    pub audio_stream: Option<usize>,
    pub downmix: Downmix,
    pub limits: Limits,
    pub cache_folder: Option<PathBuf>,
}

/// What was learnt about a file, which spares the next reader a scan.
pub(crate) struct Indexes {
    pub stamp: Stamp,
    pub video: Arc<VideoIndex>,
    audio: OnceLock<Option<Arc<AudioIndex>>>,
}

impl Indexes {
    pub fn heap_bytes(&self) -> usize {
        self.video.heap_bytes() + self.audio.get().and_then(Option::as_ref).map_or(0, |audio| audio.heap_bytes())
    }
}

pub(crate) struct Reader {
    file: OpenFile,
    indexes: Arc<Indexes>,
    frames: FrameReader,
    audio: Option<AudioReader>,
    pub stats: Stats,
}

struct OpenFile {
    source: Source,
    storage: Arc<dyn Storage>,
    settings: ReadSettings,
}

impl OpenFile {
    fn track(&self, media: Media, choice: Option<usize>) -> Result<Option<Track>> {
        Track::open(&self.storage, media, choice, self.settings.limits)
    }

    /// An index from the cache on disk, or else from `scan`.
    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        subject: &str,
        is_sound: impl Fn(&T) -> bool,
        scan: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let folder = self.settings.cache_folder.as_deref();
        let record = folder.map(|folder| Record::locate(folder, &self.source, &*self.storage, subject));
        let record = record.transpose()?.flatten();
        if let Some(index) = record.as_ref().and_then(Record::load).filter(is_sound) {
            return Ok(index);
        }
        let index = scan();
        // A scan of a changing file finds nonsense, so this is the better explanation.
        self.storage.check_unchanged()?;
        index.inspect(|index| record.iter().for_each(|record| record.store(index)))
    }

    fn open_video(&self, known: Option<Arc<Indexes>>) -> Result<(Track, Arc<Indexes>)> {
        let ReadSettings { video_stream, limits, .. } = self.settings;
        let track = self.track(Media::Video, video_stream)?;
        let mut track = track.ok_or_else(|| Error::data("the file has no video stream"))?;
        if let Some(known) = known {
            return Ok((track, known));
        }
        let subject = format!("video {}", track.stream.number);
        let scan = || scan::index_video(&mut track, limits, Depth::Tables);
        let video = self.cached(&subject, VideoIndex::is_consistent, scan)?;
        limits.check_frame_size(video.size[0], video.size[1])?;
        limits.check_frame_count(video.frame_count())?;
        Ok((track, Arc::new(Indexes { stamp: self.storage.stamp(), video: Arc::new(video), audio: OnceLock::new() })))
    }
}

impl Reader {
    /// `known` must describe the file as `storage` has it.
    pub fn open(
        source: &Source,
        storage: Arc<dyn Storage>,
        settings: &ReadSettings,
        known: Option<Arc<Indexes>>,
    ) -> Result<Self> {
        let file = OpenFile { source: source.clone(), storage, settings: settings.clone() };
        let mut stats = Stats::default();
        let (track, indexes) =
            timed(&mut stats.open, || file.open_video(known)).map_err(|error| error.in_file(source))?;
        let setup = pass::DecodeSettings { threads: settings.threads.max(1), limits: settings.limits };
        Ok(Self { frames: FrameReader::new(indexes.video.clone(), track, setup), file, indexes, audio: None, stats })
    }

    pub fn source(&self) -> &Source {
        &self.file.source
    }

    pub fn indexes(&self) -> &Arc<Indexes> {
        &self.indexes
    }

    pub fn index(&self) -> &Arc<VideoIndex> {
        &self.indexes.video
    }

    /// Cheapest when called for the plan's frames in rising order.
    pub fn frame(&mut self, plan: &Plan, frame: usize) -> Result<Delivered> {
        let delivered = timed(&mut self.stats.decode, || self.frames.frame(plan, frame));
        self.stats.frames_decoded += std::mem::take(&mut self.frames.frames_decoded);
        self.checked(delivered)
    }

    /// Has slow storage fetch the plan's packets now, and the audio of these stretches.
    pub fn warm(&mut self, plan: &Plan, audio_seconds: &[Range<f64>]) -> Result<()> {
        let mut ranges = plan.byte_ranges(self.index());
        for seconds in audio_seconds {
            self.audio_format()?;
            ranges.extend(self.audio.as_ref().and_then(|audio| audio.index.byte_range(seconds)));
        }
        self.checked(joined(ranges).into_iter().try_for_each(|bytes| self.file.storage.warm(bytes)))
    }

    /// Names the file in an error, and refuses what was read from a file that has changed.
    fn checked<T>(&self, result: Result<T>) -> Result<T> {
        self.file.storage.check_unchanged().and(result).map_err(|error| error.in_file(self.source()))
    }
}

fn joined(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        kept.end = kept.end.max(if overlaps { next.end } else { 0 });
        overlaps
    });
    ranges
}
