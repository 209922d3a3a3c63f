//! One video, read on demand.

mod appearance;
mod audio;
mod facts;
mod options;
mod outputs;
mod results;
mod side_by_side;
mod stream;

use std::fmt;
use std::io::{Read, Seek};
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

pub use audio::read_audio;
pub use options::VideoOptions;
pub use results::{AnchorClipOf, ClipOf, FrameOf};
pub use stream::{FrameCursor, FrameIterOf};

use self::appearance::Appearance;
use self::outputs::Outputs;
use self::side_by_side::ReaderSupply;
use crate::base::array::{Array, Framework};
use crate::base::draws::{Purpose, Seed};
use crate::base::error::{Error, Result, require};
use crate::base::source::Source;
use crate::base::stats::Stats;
use crate::base::time::SNAP_SECONDS;
use crate::media::canvas::Canvas;
use crate::media::content::{Content, Excerpt};
use crate::media::decode::{self, Reader};
use crate::media::index::VideoIndex;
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
pub struct VideoOf<T = Array> {
    name: String,
    options: VideoOptions,
    outputs: Outputs,
    appearance: Appearance,
    framework: PhantomData<fn() -> T>,
}

impl<T: Framework> VideoOf<T> {
    /// Opens a path, a URL or a [`Source`] with the default options. A folder of JPEG, PNG or TIFF images is a video at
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
        let source = source.into();
        let mut options = options.clone();
        let tolerance = options.tolerance.validated()?;
        options.sample_rate.map(decode::check_sample_rate).transpose()?;
        options.read.cache_folder.as_deref().map(decode::create_cache_folder).transpose()?;
        if options.read.threads == 0 {
            options.read.threads = crate::base::parallel::cores().min(MOST_THREADS);
        }
        let supply = ReaderSupply { storage: source.open()?, settings: options.read.clone() };
        let reader = Reader::open(&source, supply.storage_for_a_reader(&source), &options.read, None)?;
        let transform = options.whole_transform();
        let appearance =
            Appearance::new(&transform, options.seed, reader.index(), 1).map_err(|error| error.in_file(&source))?;
        let outputs = Outputs::new(reader, supply, tolerance);
        Ok(Self { name: source.name(), outputs, options, appearance, framework: PhantomData })
    }

    pub(crate) fn index(&self) -> &VideoIndex {
        self.outputs.reader.index()
    }

    /// Makes the transform's random choices anew, as if the video had been opened with this [seed](VideoOptions::seed).
    ///
    /// # Errors
    ///
    /// If a crop then does not fit. The earlier choices stay.
    pub fn reseed(&mut self, seed: u64) -> Result<()> {
        self.appearance = self.appearance_for(&self.options.whole_transform(), Some(seed), 1)?;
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
        Ok(self.outputs.reader.audio_format()?.map(|(native, _)| self.options.sample_rate.unwrap_or(native)))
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
        self.outputs.reader.stats
    }

    /// The frames whose time is in `[start_sec, end_sec)`, and the audio of that stretch.
    ///
    /// `end_sec` is clamped to the duration. A stretch in which no frame starts gives `[3, 0, H, W]`.
    ///
    /// # Errors
    ///
    /// If a time is negative or NaN, or the start is after the end or the duration.
    pub fn get_clip(&mut self, start_sec: f64, end_sec: f64) -> Result<ClipOf<T>> {
        self.check_stretch(start_sec, end_sec)?;
        let indices: Vec<usize> = self.index().frames_between(start_sec, end_sec).collect();
        let audio = if self.options.audio { self.excerpt(start_sec, end_sec)? } else { None };
        self.read(&indices, audio)
    }

    /// The audio that [`get_clip`](Self::get_clip) would give, without decoding any frame. To learn whether it is
    /// damaged, use [`get_audio_clip`](Self::get_audio_clip).
    ///
    /// # Errors
    ///
    /// As `get_clip`.
    pub fn get_audio(&mut self, start_sec: f64, end_sec: f64) -> Result<Option<T>> {
        Ok(self.get_audio_clip(start_sec, end_sec)?.audio)
    }

    /// A clip with the audio of this stretch, its `audio_damaged`, and no frames.
    ///
    /// # Errors
    ///
    /// As `get_clip`.
    pub fn get_audio_clip(&mut self, start_sec: f64, end_sec: f64) -> Result<ClipOf<T>> {
        self.check_stretch(start_sec, end_sec)?;
        let mut contents = self.appearance.shots(&[]);
        contents.extend(self.excerpt(start_sec, end_sec)?);
        let canvases = self.outputs.fill(None, contents)?;
        self.clip_of(&self.appearance, canvases)
    }

    /// The frames with these indices, in any order and with any repeats. Each is decoded once.
    ///
    /// # Errors
    ///
    /// If an index is not below the frame count.
    pub fn get_frames(&mut self, indices: &[usize]) -> Result<ClipOf<T>> {
        if let Some(index) = indices.iter().find(|&&index| index >= self.frame_count()) {
            return Err(self.refusal(format!("there is no frame {index}: the video has {}", self.frame_count())));
        }
        self.read(indices, None)
    }

    /// The frames that are on screen at these times.
    ///
    /// # Errors
    ///
    /// If a time is not in `[0, duration)`.
    pub fn get_frames_shown_at(&mut self, seconds: &[f64]) -> Result<ClipOf<T>> {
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
    pub fn get_frames_nearest(&mut self, seconds: &[f64], tolerance_sec: f64) -> Result<ClipOf<T>> {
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
    pub fn anchor_windows(&mut self, windows: AnchorWindows) -> Result<AnchorClipOf<T>> {
        let picked = self.pick(&Frames::anchor_windows(windows), None)?;
        let mut transform = self.options.whole_transform();
        transform.filter.get_or_insert(Filter::Area);
        let appearance = self.appearance_for(&transform, self.options.seed, picked.frames.len())?;
        let mut contents = appearance.shots(&picked.frames);
        let format = PixelFormat { is_gray: true, element: Element::F32, layout: Layout::Cthw };
        contents.push(appearance.shot(&picked.windows, format));
        let mut canvases = self.outputs.fill(None, contents)?;
        let gray = canvases.remove(canvases.len() - 1);
        let [width, height] = appearance.look.size();
        let window_len = windows.window_len();
        Ok(AnchorClipOf {
            anchors: self.clip_of(&appearance, canvases)?,
            windows: T::from_array(gray.array.reshaped(&[picked.frames.len(), window_len, height, width]))?,
            window_indices: picked.windows.chunks(window_len).map(<[usize]>::to_vec).collect(),
            window_damaged: gray.damaged.chunks(window_len).map(<[bool]>::to_vec).collect(),
        })
    }

    /// Every `step`-th frame in a range of indices, one at a time and at constant memory. The range
    /// is clamped to the video. It seeks only to pass over whole groups of frames.
    ///
    /// # Errors
    ///
    /// If `step` is zero.
    pub fn iter_frames(&mut self, indices: impl RangeBounds<usize>, step: usize) -> Result<FrameIterOf<'_, T>> {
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
        self.fit_appearance_to(indices.len())?;
        let plan = Plan::new(self.index(), indices.clone(), Afterwards::PerhapsMore);
        Ok(FrameIterOf { cursor: FrameCursor { plan, indices, appearance: self.appearance.clone() }, video: self })
    }

    fn read(&mut self, indices: &[usize], audio: Option<Content>) -> Result<ClipOf<T>> {
        self.fit_appearance_to(indices.len())?;
        let plan = Plan::new(self.index(), indices.iter().copied(), Afterwards::PerhapsMore);
        let mut contents = self.appearance.shots(indices);
        contents.extend(audio);
        let canvases = self.outputs.fill(Some(&plan), contents)?;
        self.clip_of(&self.appearance, canvases)
    }

    /// From the appearance's shots, and then any audio.
    fn clip_of(&self, appearance: &Appearance, mut canvases: Vec<Canvas>) -> Result<ClipOf<T>> {
        let video = canvases.remove(0);
        let gray = appearance.has_gray.then(|| canvases.remove(0));
        let audio = canvases.pop();
        let indices = video.content.frames().to_vec();
        Ok(ClipOf {
            video: T::from_array(video.array)?,
            gray: gray.map(|canvas| T::from_array(canvas.array)).transpose()?,
            audio_damaged: audio.as_ref().is_some_and(|canvas| canvas.damaged[0]),
            audio: audio.map(|canvas| T::from_array(canvas.array)).transpose()?,
            times: indices.iter().map(|&frame| self.index().time(frame)).collect(),
            indices,
            damaged: video.damaged,
            geometry: appearance.look.geometry(self.index().size),
        })
    }

    fn appearance_for(&self, transform: &Transform, seed: Option<u64>, frame_count: usize) -> Result<Appearance> {
        Appearance::new(transform, seed, self.index(), frame_count).map_err(|error| error.in_file(&self.name))
    }

    /// A pixel budget gives many frames a smaller size than few.
    fn fit_appearance_to(&mut self, frame_count: usize) -> Result<()> {
        let transform = self.options.whole_transform();
        if transform.depends_on_frame_count() {
            self.appearance = self.appearance_for(&transform, self.options.seed, frame_count.max(1))?;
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

    /// `None` for a video without audio.
    fn excerpt(&mut self, start: f64, end: f64) -> Result<Option<Content>> {
        let Some((native_rate, channels)) = self.outputs.reader.audio_format()? else { return Ok(None) };
        let rate = self.options.sample_rate.unwrap_or(native_rate);
        let [start, end] = [start, end].map(|time| (time.min(self.duration()) * f64::from(rate)).round() as i64);
        let channels = (!self.options.mono).then_some(channels);
        let len = (end - start) as usize;
        Ok(Some(Content::Audio(Excerpt { samples: start..end, rate, channels, len, round: None })))
    }
}

impl<T: Framework> fmt::Debug for VideoOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EncodedVideo({:?}, {}x{}, {} frames)", self.name, self.width(), self.height(), self.frame_count())
    }
}
