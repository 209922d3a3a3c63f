//! Reads one video on one thread: frames by index, and audio by sample.

mod audio;
mod frames;
mod images;
mod ledger;
mod pass;
mod stream;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use audio::WholeAudio;
pub(crate) use audio::{Sound, check_sample_rate, whole_audio};
pub(crate) use frames::Delivered;

use self::audio::{AudioReader, KnownAudio};
use self::frames::{FrameReader, Pictures};
use self::images::ImageReader;
use self::stream::StreamReader;
use crate::base::downmix::Downmix;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::source::{FrameFiles, Latency, Source, Stamp, Storage};
use crate::base::spill::Spill;
use crate::base::stats::{Stats, timed};
use crate::media::av::{DecoderSettings, Media, Track, TrackDescription, are_stills};
use crate::media::index::VideoIndex;
use crate::media::plan::Plan;
pub(crate) use crate::media::scan::create_cache_folder;
use crate::media::scan::{self, HeaderSearch, Record, ScanSettings, ScannedVideo};

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    /// 0 counts as 1.
    pub threads: usize,
    pub video_stream: Option<usize>,
    pub audio_stream: Option<usize>,
    pub downmix: Downmix,
    /// Whether HLG and PQ become BT.709.
    pub tone_map: bool,
    pub limits: Limits,
    pub cache_folder: Option<PathBuf>,
    /// Where new indexes go, if not into memory.
    pub spill: Option<Arc<Spill>>,
    /// What the readers with these settings have found of their local files.
    pub latency: Arc<Latency>,
}

/// What was learnt about a file, which spares the next reader its header and a scan.
pub(crate) struct Indexes {
    pub stamp: Stamp,
    pub video: Arc<VideoIndex>,
    audio: OnceLock<Option<KnownAudio>>,
    medium: Medium,
    /// Those of the video and its medium, which take long to count for a folder.
    video_heap_bytes: usize,
}

/// What a video's frames are stored as.
enum Medium {
    Stream {
        track: Arc<TrackDescription>,
        header_search: Option<Arc<Mutex<HeaderSearch>>>,
    },
    /// A folder's files, or else one image.
    Images(Option<Arc<FrameFiles>>),
}

impl Indexes {
    /// For a folder of images.
    pub fn frame_files(&self) -> Option<&Arc<FrameFiles>> {
        if let Medium::Images(files) = &self.medium { files.as_ref() } else { None }
    }

    pub fn heap_bytes(&self) -> usize {
        self.video_heap_bytes + self.audio.get().and_then(Option::as_ref).map_or(0, KnownAudio::heap_bytes)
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
    /// An index from the cache on disk, or else from `scan`.
    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        subject: &str,
        is_usable: impl Fn(&T) -> bool,
        scan: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let locate = |folder| Record::locate(folder, &self.source, &*self.storage, subject);
        let record = self.settings.cache_folder.as_deref().map_or(Ok(None), locate)?;
        if let Some(index) = record.as_ref().and_then(Record::load).filter(is_usable) {
            return Ok(index);
        }
        let index = scan();
        // A scan of a changing file finds nonsense, so this is the better explanation.
        self.storage.check_unchanged()?;
        index.inspect(|index| record.iter().for_each(|record| record.store(index)))
    }

    fn index_video(&self, choice: Option<usize>) -> Result<(Track, ScannedVideo)> {
        let limits = self.settings.limits;
        let track = Track::open(&self.storage, Media::Video, choice, limits)?;
        let mut track = track.ok_or_else(|| Error::data("the file has no video stream"))?;
        let subject = format!("video {}", track.stream.number);
        let settings = ScanSettings { limits, is_remote: self.source.is_remote(), ..ScanSettings::default() };
        let scan = || scan::index_video(&mut track, settings);
        let video = self.cached(&subject, |video: &ScannedVideo| video.index.is_consistent(), scan)?;
        limits.check_frame_size(video.index.size[0], video.index.size[1])?;
        limits.check_frame_count(video.index.frame_count())?;
        Ok((track, video))
    }

    /// Not every container says how many frames a stream has, so a still may show as one only in its index.
    fn index_main_video(&self) -> Result<(Track, ScannedVideo)> {
        const MOST_STREAMS_TRIED: usize = 4;
        let (track, video) = self.index_video(None)?;
        let stream_count = track.description.stream_count;
        let frames = video.index.frame_count() as u64;
        if stream_count > 1 && are_stills(frames, u64::MAX) {
            for choice in 0..stream_count.min(MOST_STREAMS_TRIED) {
                match self.index_video(Some(choice)) {
                    Ok((track, video)) if are_stills(frames, video.index.frame_count() as u64) => {
                        return Ok((track, video));
                    }
                    Err(error) if !matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Unsupported) => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
        }
        Ok((track, video))
    }

    fn open_unknown(&self) -> Result<(Arc<Indexes>, Pictures)> {
        if let Some(folder) = self.storage.images() {
            return self.open_images(Some(Arc::new(folder.list()?)));
        }
        let scanned = match self.settings.video_stream {
            Some(choice) => self.index_video(Some(choice)),
            None => self.index_main_video(),
        };
        let (track, video) = match scanned {
            // Only the demuxer can tell an image from an animated PNG, or from a stream of JPEGs.
            Err(error) if error.kind() == ErrorKind::Unsupported && images::starts_as_image(&*self.storage)? => {
                return self.open_images(None);
            }
            scanned => scanned?,
        };
        let header_search = video.has_unsearched_keyframes.then(Arc::default);
        let indexes = self.indexes(video.index, Medium::Stream { track: track.description.clone(), header_search });
        Ok((indexes.clone(), self.pictures(&indexes, Some(track))))
    }

    /// Listing a folder costs no more than checking a stored index would, so none is stored.
    fn open_images(&self, files: Option<Arc<FrameFiles>>) -> Result<(Arc<Indexes>, Pictures)> {
        if let Some(choice @ 1..) = self.settings.video_stream {
            return Err(Error::argument(format!("there is no video stream {choice}: images have 1")));
        }
        let mut reader = self.image_reader(files.clone());
        let series = self.source.image_series().cloned().unwrap_or_default();
        let has_assumed_rate = files.is_some() && !series.has_stated_rate();
        let index = VideoIndex { has_assumed_rate, ..reader.index(series.frame_rate())? };
        Ok((self.indexes(index, Medium::Images(files)), Pictures::Images(reader)))
    }

    fn indexes(&self, mut video: VideoIndex, medium: Medium) -> Arc<Indexes> {
        if let Some(spill) = &self.settings.spill {
            video.move_to(spill);
        }
        let medium_bytes = match &medium {
            Medium::Stream { track, .. } => track.heap_bytes(),
            Medium::Images(files) => files.as_ref().map_or(0, |files| files.heap_bytes()),
        };
        Arc::new(Indexes {
            stamp: self.storage.stamp(),
            video_heap_bytes: video.heap_bytes() + medium_bytes,
            video: Arc::new(video),
            audio: OnceLock::new(),
            medium,
        })
    }

    fn decoder_settings(&self) -> DecoderSettings<'static> {
        let ReadSettings { threads, limits, tone_map, .. } = self.settings;
        DecoderSettings { threads: threads.max(1), limits, tone_map, ..DecoderSettings::default() }
    }

    fn image_reader(&self, files: Option<Arc<FrameFiles>>) -> Box<ImageReader> {
        Box::new(ImageReader::new(self.storage.clone(), files, self.decoder_settings(), self.settings.latency.clone()))
    }

    /// Reads nothing. `scanned` is the track from which the indexes were just made.
    fn pictures(&self, indexes: &Indexes, scanned: Option<Track>) -> Pictures {
        match &indexes.medium {
            Medium::Images(files) => Pictures::Images(self.image_reader(files.clone())),
            Medium::Stream { track, header_search } => {
                let track =
                    scanned.unwrap_or_else(|| Track::reopen(&self.storage, track.clone(), self.settings.limits));
                let reader =
                    StreamReader::new(indexes.video.clone(), header_search.clone(), track, self.decoder_settings());
                Pictures::Stream(Box::new(reader))
            }
        }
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
        let file = OpenFile { source: source.clone(), storage, settings: settings.clone() };
        let mut stats = Stats::default();
        let opened = timed(&mut stats.open, || match known {
            Some(known) => Ok((known.clone(), file.pictures(&known, None))),
            None => file.open_unknown(),
        });
        let (indexes, pictures) = opened.map_err(|error| error.in_file(source))?;
        Ok(Self { frames: FrameReader::new(pictures), file, indexes, audio: None, stats })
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
        let delivered = timed(&mut self.stats.decode, || self.frames.frame(&self.indexes.video, plan, frame));
        self.stats.frames_decoded += self.frames.take_frames_decoded();
        self.checked(delivered)
    }

    /// Has slow storage fetch the plan's packets now, and the audio of these stretches.
    pub fn warm(&mut self, plan: &Plan, audio_seconds: &[Range<f64>]) -> Result<()> {
        let mut ranges = plan.byte_ranges(self.index());
        for seconds in audio_seconds {
            self.audio_format()?;
            ranges.extend(self.audio.as_ref().and_then(|audio| audio.index.byte_range(seconds)));
        }
        let images = self.frames.warm_images(plan);
        self.checked(images.and_then(|()| joined(ranges).into_iter().try_for_each(|it| self.file.storage.warm(it))))
    }

    /// Lets go of the file until it needs bytes that were not fetched.
    pub fn close(&self) -> Result<()> {
        self.checked(self.file.storage.close())
    }

    /// Names the file in an error, and refuses what was read from a file that has changed.
    fn checked<T>(&self, result: Result<T>) -> Result<T> {
        self.file.storage.check_unchanged().and(result).map_err(|error| error.in_file(self.source()))
    }
}

fn joined(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    /// Reading this much for nothing costs less than another round trip.
    const SMALL_GAP: u64 = 32 << 10;
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let is_near = next.start <= kept.end.saturating_add(SMALL_GAP);
        kept.end = kept.end.max(if is_near { next.end } else { 0 });
        is_near
    });
    ranges
}

#[cfg(test)]
mod tests;
