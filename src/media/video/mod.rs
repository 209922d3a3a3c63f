//! One video, read on demand.

mod facts;
mod options;
mod output;
mod results;
mod side_by_side;
mod stream;

use std::fmt;
use std::io::{Read, Seek};
use std::ops::{Bound, Range, RangeBounds};

use tch::Tensor;

pub use options::VideoOptions;
pub use results::{AnchorClip, Clip, Frame};
pub use stream::FrameIter;

use self::output::{Output, Painters};
use self::side_by_side::ReaderSupply;
use crate::base::buffer;
use crate::base::draws::{Purpose, Seed};
use crate::base::error::{Error, Result, require};
use crate::base::source::Source;
use crate::base::stats::Stats;
use crate::base::time::SNAP_SECONDS;
use crate::media::decode::{self, Reader, Sound};
use crate::media::index::VideoIndex;
use crate::media::pixels::Painter;
use crate::media::plan::{Afterwards, Plan};
use crate::media::sampling::{AnchorWindows, Extent, Frames, Picked, Start, Within, frames_nearest};
use crate::media::transform::{Element, Filter, Layout, PixelFormat, Transform};

/// A video that is decoded on demand. An idle one does no work and does not grow.
///
/// The first frame shown is index 0, at time 0. However a frame is reached, its pixels are the same.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// let mut video = tch_video::EncodedVideo::open(path)?;
/// assert_eq!((video.duration(), video.fps()), (3.0, 25.0));
///
/// let by_time = video.get_clip(1.0, 3.0)?;
/// assert_eq!(by_time.video.size(), [3, 50, 96, 160]);
/// let by_index = video.get_frames(&[60, 25])?;
/// assert_eq!(by_index.video.select(1, 1), by_time.video.select(1, 0));
/// # Ok::<(), tch_video::Error>(())
/// ```
///
/// # Errors
///
/// Every method that reads can fail because the source does, because the file changes, or because
/// the [`Limits`](crate::Limits) or the [`Tolerance`](crate::Tolerance) would be exceeded.
pub struct EncodedVideo {
    name: String,
    options: VideoOptions,
    output: Output,
    painters: Painters,
}

impl EncodedVideo {
    /// Opens a path, a URL or a [`Source`] with the default options. A folder of JPEG or PNG images is a video at
    /// 30 frames a second, and one image is a video of one frame.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or holds no video.
    pub fn open(source: impl Into<Source>) -> Result<Self> {
        Self::open_with(source, &VideoOptions::new())
    }

    /// Opens a video in memory. The name appears in errors.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::open(Source::from_bytes(name, bytes))
    }

    /// Opens a video behind any reader. The name appears in errors.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn from_reader(name: &str, reader: impl Read + Seek + Send + 'static) -> Result<Self> {
        Self::open(Source::from_reader(name, reader)?)
    }

    /// Opens a path, a URL or a [`Source`].
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and if an option is out of range.
    pub fn open_with(source: impl Into<Source>, options: &VideoOptions) -> Result<Self> {
        const MOST_THREADS: usize = 16;
        let (source, mut options) = (source.into(), options.clone());
        let tolerance = options.tolerance.validated()?;
        options.sample_rate.map(decode::check_sample_rate).transpose()?;
        options.read.cache_folder.as_deref().map(decode::create_cache_folder).transpose()?;
        if options.read.threads == 0 {
            options.read.threads = crate::base::parallel::cores().min(MOST_THREADS);
        }
        let supply = ReaderSupply { storage: source.open()?, settings: options.read.clone() };
        let reader = Reader::open(&source, supply.storage.clone(), &options.read, None)?;
        let transform = options.whole_transform();
        let painters =
            Painters::new(&transform, options.seed, reader.index(), 1).map_err(|error| error.in_file(&source))?;
        Ok(Self { name: source.name(), output: Output::new(reader, supply, tolerance), options, painters })
    }

    pub(crate) fn index(&self) -> &VideoIndex {
        self.output.reader.index()
    }

    /// Makes the transform's random choices anew, as if the video had been opened with this [seed](VideoOptions::seed).
    ///
    /// # Errors
    ///
    /// If a crop then does not fit. The earlier choices stay.
    pub fn reseed(&mut self, seed: u64) -> Result<()> {
        self.painters = self.painters_for(&self.options.whole_transform(), Some(seed), 1)?;
        self.options.seed = Some(seed);
        Ok(())
    }

    /// The path, or the name given on opening.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The end of the last frame, in seconds.
    pub fn duration(&self) -> f64 {
        self.index().duration()
    }

    /// The number of frames that are shown.
    pub fn frame_count(&self) -> usize {
        self.index().frame_count()
    }

    /// How many of those frames the index alone shows to be lost, as in a truncated MP4 or a folder with a gap in its
    /// numbers. They are delivered as damaged; other damage shows only on decoding.
    pub fn absent_frames(&self) -> usize {
        self.index().absent_frames()
    }

    /// The average frame rate: frames over duration.
    pub fn fps(&self) -> f64 {
        self.index().fps()
    }

    /// The width of the video, upright and before any resizing.
    pub fn width(&self) -> usize {
        self.index().size[0]
    }

    /// The height of the video, upright and before any resizing.
    pub fn height(&self) -> usize {
        self.index().size[1]
    }

    /// FFmpeg's name for the video codec, such as `h264`.
    pub fn codec(&self) -> &str {
        &self.index().codec_name
    }

    /// Whether the file has an audio stream.
    pub fn has_audio(&self) -> bool {
        self.index().has_audio
    }

    /// The rate at which audio is delivered; `None` if there is none.
    pub fn sample_rate(&mut self) -> Result<Option<u32>> {
        Ok(self.output.reader.audio_format()?.map(|(native, _)| self.options.sample_rate.unwrap_or(native)))
    }

    /// Every frame's time in seconds.
    pub fn frame_times(&self) -> Vec<f64> {
        (0..self.frame_count()).map(|frame| self.index().time(frame)).collect()
    }

    /// The indices of the keyframes.
    pub fn keyframes(&self) -> Vec<usize> {
        self.index().keyframes()
    }

    /// The work done since opening.
    pub fn stats(&self) -> Stats {
        self.output.reader.stats
    }

    /// The frames whose time is in `[start_sec, end_sec)`, and the audio of that stretch.
    ///
    /// `end_sec` is clamped to the duration. A stretch in which no frame starts gives `[3, 0, H, W]`.
    ///
    /// # Errors
    ///
    /// If a time is negative or NaN, or the start is after the end or the duration.
    pub fn get_clip(&mut self, start_sec: f64, end_sec: f64) -> Result<Clip> {
        self.check_stretch(start_sec, end_sec)?;
        let indices: Vec<usize> = self.index().frames_between(start_sec, end_sec).collect();
        let mut clip = self.get_frames(&indices)?;
        if self.options.audio {
            (clip.audio, clip.audio_damaged) = self.read_audio(start_sec, end_sec)?;
        }
        Ok(clip)
    }

    /// The audio that [`get_clip`](Self::get_clip) would give, without decoding any frame.
    ///
    /// # Errors
    ///
    /// As `get_clip`.
    pub fn get_audio(&mut self, start_sec: f64, end_sec: f64) -> Result<Option<Tensor>> {
        self.check_stretch(start_sec, end_sec)?;
        Ok(self.read_audio(start_sec, end_sec)?.0)
    }

    /// The frames with these indices, in any order and with any repeats. Each is decoded once.
    ///
    /// # Errors
    ///
    /// If an index is not below the frame count.
    pub fn get_frames(&mut self, indices: &[usize]) -> Result<Clip> {
        if let Some(index) = indices.iter().find(|&&index| index >= self.frame_count()) {
            return Err(self.refusal(format!("there is no frame {index}: the video has {}", self.frame_count())));
        }
        self.fit_painters_to(indices.len())?;
        let plan = Plan::new(self.index(), indices.iter().copied(), Afterwards::PerhapsMore);
        Ok(self.output.clip(&plan, indices, &mut self.painters, None)?.0)
    }

    /// The frames that are on screen at these times.
    ///
    /// # Errors
    ///
    /// If a time is not in `[0, duration)`.
    pub fn get_frames_shown_at(&mut self, seconds: &[f64]) -> Result<Clip> {
        let shown = |&time: &f64| match (-SNAP_SECONDS..self.duration()).contains(&time) {
            true => Ok(self.index().frame_on_screen(time)),
            false => {
                Err(self.refusal(format!("nothing is on screen at {time} s: the video lasts {} s", self.duration())))
            }
        };
        self.get_frames(&seconds.iter().map(shown).collect::<Result<Vec<_>>>()?)
    }

    /// The frames whose times are nearest to these.
    ///
    /// # Errors
    ///
    /// If one is further than `tolerance_sec` from the time asked for.
    pub fn get_frames_nearest(&mut self, seconds: &[f64], tolerance_sec: f64) -> Result<Clip> {
        self.get_frames(&frames_nearest(self.index(), seconds, tolerance_sec).map_err(|message| self.refusal(message))?)
    }

    /// The indices that a rule picks from `[start_sec, end_sec)`, for [`get_frames`](Self::get_frames).
    /// A clip of fixed length starts at `start_sec`. Nothing is decoded.
    ///
    /// # Errors
    ///
    /// As [`get_clip`](Self::get_clip), and if the rule's arguments are out of range or it rejects a short stretch.
    pub fn sample_indices(&self, frames: &Frames, start_sec: f64, end_sec: f64) -> Result<Vec<usize>> {
        self.check_stretch(start_sec, end_sec)?;
        Ok(self.pick(frames, Some(start_sec..end_sec))?.frames)
    }

    /// The anchors, and every window in grey. Each frame is decoded once. Resizing is by area,
    /// unless the transform names a filter.
    ///
    /// # Errors
    ///
    /// If the number of anchors, the window or the step is zero.
    pub fn anchor_windows(&mut self, windows: AnchorWindows) -> Result<AnchorClip> {
        let picked = self.pick(&Frames::anchor_windows(windows), None)?;
        let mut transform = self.options.whole_transform();
        transform.filter.get_or_insert(Filter::Area);
        let mut painters = self.painters_for(&transform, self.options.seed, picked.frames.len())?;
        let format = PixelFormat { is_gray: true, element: Element::F32, layout: Layout::Cthw };
        let mut gray = Painter::new(painters.look.clone(), format, self.index().orientation);
        let plan = Plan::new(self.index(), picked.windows.iter().copied(), Afterwards::Nothing);
        let (anchors, tensor, damaged) =
            self.output.clip(&plan, &picked.frames, &mut painters, Some((&picked.windows, &mut gray)))?;
        let ([width, height], window_len) = (painters.look.size(), windows.window_len());
        let shape = [picked.frames.len(), window_len, height, width].map(|len| len as i64);
        Ok(AnchorClip {
            anchors,
            windows: tensor.unwrap_or_default().f_view(shape)?,
            window_indices: picked.windows.chunks(window_len).map(<[usize]>::to_vec).collect(),
            window_damaged: picked.windows.chunks(window_len).map(|window| damaged.mask(window)).collect(),
        })
    }

    /// Every `step`-th frame in a range of indices, one at a time and at constant memory. The range
    /// is clamped to the video. It seeks only to pass over whole groups of frames.
    ///
    /// # Errors
    ///
    /// If `step` is zero.
    pub fn iter_frames(&mut self, indices: impl RangeBounds<usize>, step: usize) -> Result<FrameIter<'_>> {
        require!(step > 0, "the step must be at least 1");
        let start = match indices.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match indices.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => usize::MAX,
        };
        let indices = (start..end.min(self.frame_count())).step_by(step);
        self.fit_painters_to(indices.len())?;
        Ok(FrameIter { plan: Plan::new(self.index(), indices.clone(), Afterwards::PerhapsMore), indices, video: self })
    }

    fn painters_for(&self, transform: &Transform, seed: Option<u64>, frame_count: usize) -> Result<Painters> {
        Painters::new(transform, seed, self.index(), frame_count).map_err(|error| error.in_file(&self.name))
    }

    /// A pixel budget gives many frames a smaller size than few.
    fn fit_painters_to(&mut self, frame_count: usize) -> Result<()> {
        let transform = self.options.whole_transform();
        if transform.depends_on_frame_count() {
            self.painters = self.painters_for(&transform, self.options.seed, frame_count.max(1))?;
        }
        Ok(())
    }

    fn refusal(&self, message: String) -> Error {
        Error::argument(message).in_file(&self.name)
    }

    fn check_stretch(&self, start: f64, end: f64) -> Result<()> {
        let problem = match () {
            () if start.is_nan() || end.is_nan() || start < 0.0 => "times must be numbers from 0 on".to_owned(),
            () if start > end => "it starts after it ends".to_owned(),
            () if start > self.duration() + SNAP_SECONDS => format!("the video lasts {} s", self.duration()),
            () => return Ok(()),
        };
        Err(self.refusal(format!("there is no clip from {start} s to {end} s: {problem}")))
    }

    fn pick(&self, frames: &Frames, stretch: Option<Range<f64>>) -> Result<Picked> {
        frames.check()?;
        let seed = self.options.seed.filter(|_| frames.has_random_timing());
        let drawn = seed.map(|seed| frames.with_timing_drawn(Seed { seed, epoch: 0 }.draws(Purpose::Timing, 0, 0)));
        let frames = drawn.as_ref().unwrap_or(frames);
        let picked = Extent::new(self.index(), stretch)
            .and_then(|extent| frames.pick(&extent, Start::Seconds(0.0), Within::MIDDLE));
        picked.map_err(|error| error.in_file(&self.name))
    }

    /// The audio, and whether it is damaged.
    fn read_audio(&mut self, start: f64, end: f64) -> Result<(Option<Tensor>, bool)> {
        let Some(rate) = self.sample_rate()? else { return Ok((None, false)) };
        let [start, end] = [start, end].map(|time| (time.min(self.duration()) * f64::from(rate)).round() as i64);
        let Some(Sound { channels, is_damaged }) = self.output.reader.audio(start..end, rate, self.options.mono)?
        else {
            return Ok((None, false));
        };
        let rows: Vec<&[f32]> = channels.iter().map(Vec::as_slice).collect();
        let samples = buffer::from_rows(&rows, (end - start) as usize)?;
        let shaped = if self.options.mono { samples.f_squeeze_dim(0)? } else { samples };
        Ok((Some(shaped), is_damaged))
    }
}

impl Transform {
    /// Checks that the transform can be applied to a video, whatever its random choices. Nothing is decoded.
    ///
    /// # Errors
    ///
    /// [`TooSmall`](crate::ErrorKind::TooSmall) if a crop is, or can be, larger than the picture.
    pub fn fits(&self, video: &EncodedVideo) -> Result<()> {
        self.checked_format()?;
        self.check_fits(video.index().size, video.index().pixel_aspect).map_err(|error| error.in_file(&video.name))
    }
}

impl fmt::Debug for EncodedVideo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (width, height, frames) = (self.width(), self.height(), self.frame_count());
        write!(f, "EncodedVideo({:?}, {width}x{height}, {frames} frames)", self.name)
    }
}
