//! Reads one video on one thread: frames by index, and audio by sample.

mod audio;
mod frames;
mod ledger;
mod pass;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use audio::{Sound, check_sample_rate};
pub(crate) use frames::Delivered;

use self::audio::AudioReader;
use self::frames::FrameReader;
use crate::av::{Media, Track, TrackDescription};
use crate::downmix::Downmix;
use crate::error::{Error, ErrorKind, Result};
use crate::index::{AudioIndex, VideoIndex};
use crate::limits::Limits;
use crate::plan::Plan;
pub(crate) use crate::scan::create_cache_folder;
use crate::scan::{self, HeaderSearch, Record, ScanSettings, ScannedVideo};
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

/// What was learnt about a file, which spares the next reader its header and a scan.
pub(crate) struct Indexes {
    pub stamp: Stamp,
    pub video: Arc<VideoIndex>,
    audio: OnceLock<Option<Arc<AudioIndex>>>,
    video_track: Arc<TrackDescription>,
    audio_track: Arc<OnceLock<Arc<TrackDescription>>>,
    header_search: Option<Arc<Mutex<HeaderSearch>>>,
}

impl Indexes {
    pub fn heap_bytes(&self) -> usize {
        let audio = self.audio.get().and_then(Option::as_ref).map_or(0, |audio| audio.heap_bytes());
        let audio_track = self.audio_track.get().map_or(0, |track| track.heap_bytes());
        self.video.heap_bytes() + self.video_track.heap_bytes() + audio + audio_track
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
    /// Shared with the file's [`Indexes`].
    audio_track: Arc<OnceLock<Arc<TrackDescription>>>,
}

impl OpenFile {
    fn track(&self, media: Media, choice: Option<usize>) -> Result<Option<Track>> {
        let limits = self.settings.limits;
        if media == Media::Video {
            return Track::open(&self.storage, media, choice, limits);
        }
        if let Some(known) = self.audio_track.get() {
            return Ok(Some(Track::reopen(&self.storage, known.clone(), limits)));
        }
        let track = Track::open(&self.storage, media, choice, limits)?;
        if let Some(track) = &track {
            self.audio_track.get_or_init(|| track.description.clone());
        }
        Ok(track)
    }

    fn record(&self, subject: &str) -> Result<Option<Record>> {
        match &self.settings.cache_folder {
            Some(folder) => Record::locate(folder, &self.source, &*self.storage, subject),
            None => Ok(None),
        }
    }

    /// An index from the cache on disk, or else from `scan`.
    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        subject: &str,
        is_usable: impl Fn(&T) -> bool,
        scan: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let record = self.record(subject)?;
        if let Some(index) = record.as_ref().and_then(Record::load).filter(is_usable) {
            return Ok(index);
        }
        let index = scan();
        // A scan of a changing file finds nonsense, so this is the better explanation.
        self.storage.check_unchanged()?;
        index.inspect(|index| record.iter().for_each(|record| record.store(index)))
    }

    fn index_video(&self, choice: Option<usize>) -> Result<(Track, ScannedVideo)> {
        let mut track = self.track(Media::Video, choice)?.ok_or_else(|| Error::data("the file has no video stream"))?;
        let subject = format!("video {}", track.stream.number);
        let limits = self.settings.limits;
        let migrate_or_scan = || {
            let old = self.record(&subject)?.and_then(|record| record.load_first_revision::<VideoIndex>());
            if let Some(index) = old.filter(|index| index.is_consistent() && scan::is_still_right(index, &track)) {
                return Ok(ScannedVideo { index, has_unsearched_keyframes: false });
            }
            let settings = ScanSettings { limits, is_remote: self.source.is_remote(), ..ScanSettings::default() };
            scan::index_video(&mut track, settings)
        };
        let video = self.cached(&subject, |video: &ScannedVideo| video.index.is_consistent(), migrate_or_scan)?;
        limits.check_frame_size(video.index.size[0], video.index.size[1])?;
        limits.check_frame_count(video.index.frame_count())?;
        Ok((track, video))
    }

    /// Not every container says how many frames a stream has, so a still may show as one only in its index.
    fn index_main_video(&self) -> Result<(Track, ScannedVideo)> {
        const MOST_STREAMS_TRIED: usize = 4;
        let (track, video) = self.index_video(None)?;
        let stream_count = track.description.stream_count;
        if video.index.frame_count() == 1 && stream_count > 1 {
            for choice in 0..stream_count.min(MOST_STREAMS_TRIED) {
                match self.index_video(Some(choice)) {
                    Ok(other) if other.1.index.frame_count() > 1 => return Ok(other),
                    Err(error) if !matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Unsupported) => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
        }
        Ok((track, video))
    }

    fn open_video(&self, known: Option<Arc<Indexes>>) -> Result<(Track, Arc<Indexes>)> {
        if let Some(known) = known {
            return Ok((Track::reopen(&self.storage, known.video_track.clone(), self.settings.limits), known));
        }
        let (track, video) = match self.settings.video_stream {
            Some(choice) => self.index_video(Some(choice))?,
            None => self.index_main_video()?,
        };
        let indexes = Indexes {
            stamp: self.storage.stamp(),
            video: Arc::new(video.index),
            audio: OnceLock::new(),
            video_track: track.description.clone(),
            audio_track: self.audio_track.clone(),
            header_search: video.has_unsearched_keyframes.then(Arc::default),
        };
        Ok((track, Arc::new(indexes)))
    }
}

impl Reader {
    /// `known` must describe the file as `storage` has it, and come from the same choice of streams.
    pub fn open(
        source: &Source,
        storage: Arc<dyn Storage>,
        settings: &ReadSettings,
        known: Option<Arc<Indexes>>,
    ) -> Result<Self> {
        let audio_track = known.as_ref().map(|known| known.audio_track.clone()).unwrap_or_default();
        let file = OpenFile { source: source.clone(), storage, settings: settings.clone(), audio_track };
        let mut stats = Stats::default();
        let (track, indexes) =
            timed(&mut stats.open, || file.open_video(known)).map_err(|error| error.in_file(source))?;
        let decoding = pass::DecodeSettings { threads: settings.threads.max(1), limits: settings.limits };
        let frames = FrameReader::new(indexes.video.clone(), indexes.header_search.clone(), track, decoding);
        Ok(Self { frames, file, indexes, audio: None, stats })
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

#[cfg(test)]
mod tests;
