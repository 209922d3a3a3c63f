//! How a video is opened.

use std::path::PathBuf;

use crate::base::downmix::Downmix;
use crate::base::limits::Limits;
use crate::base::tolerance::Tolerance;
use crate::media::decode::ReadSettings;
use crate::media::transform::{Step, Transform};

/// Options for [`EncodedVideo::open_with`](crate::engine::VideoOf::open_with). They are checked on opening.
///
/// ```
/// use tch_video::{EncodedVideo, Tolerance, VideoOptions};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// let options = VideoOptions::new().width(80).sample_rate(16_000).tolerance(Tolerance::Strict);
/// let clip = EncodedVideo::open_with(path, &options)?.get_clip(0.0, 1.0)?;
/// assert_eq!(clip.video.size(), [3, 25, 48, 80]);
/// assert_eq!(clip.audio.expect("the file has audio").size(), [16_000]);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct VideoOptions {
    pub(super) audio: bool,
    pub(super) sample_rate: Option<u32>,
    pub(super) mono: bool,
    width: Option<usize>,
    height: Option<usize>,
    transform: Transform,
    pub(super) seed: Option<u64>,
    pub(super) tolerance: Tolerance,
    pub(super) read: ReadSettings,
}

impl Default for VideoOptions {
    fn default() -> Self {
        Self {
            audio: true,
            sample_rate: Some(44_100),
            mono: true,
            width: None,
            height: None,
            transform: Transform::new(),
            seed: None,
            tolerance: Tolerance::Unlimited,
            read: ReadSettings { tone_map: true, ..ReadSettings::default() },
        }
    }
}

impl VideoOptions {
    /// The defaults: full-size `f32` RGB frames, and mono audio at 44,100 Hz.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether `get_clip` delivers audio.
    pub fn audio(mut self, on: bool) -> Self {
        self.audio = on;
        self
    }

    /// Audio samples a second.
    pub fn sample_rate(mut self, hertz: u32) -> Self {
        self.sample_rate = Some(hertz);
        self
    }

    /// Leaves audio at the file's own rate; if that changes, at the first.
    pub fn native_sample_rate(mut self) -> Self {
        self.sample_rate = None;
        self
    }

    /// With `true`, audio is `[S]`, mixed as [`downmix`](Self::downmix) says. With `false` it is `[C, S]`.
    pub fn mono(mut self, on: bool) -> Self {
        self.mono = on;
        self
    }

    /// How several channels become one. The default is their mean.
    pub fn downmix(mut self, downmix: Downmix) -> Self {
        self.read.downmix = downmix;
        self
    }

    /// Scales frames to this width. Without a height, the aspect ratio is kept.
    pub fn width(mut self, pixels: usize) -> Self {
        self.width = Some(pixels);
        self
    }

    /// Scales frames to this height. Without a width, the aspect ratio is kept.
    pub fn height(mut self, pixels: usize) -> Self {
        self.height = Some(pixels);
        self
    }

    /// Crops, normalisation and the output's type. Random steps need a [`seed`](Self::seed). Its geometry
    /// applies before [`width`](Self::width) and [`height`](Self::height).
    pub fn transform(mut self, transform: Transform) -> Self {
        self.transform = transform;
        self
    }

    /// What the transform's random choices depend on. They hold for all calls, until
    /// [`EncodedVideo::reseed`](crate::engine::VideoOf::reseed).
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Whether HDR video, in HLG or PQ, is tone-mapped to BT.709. It is by default; `false` gives the stored signal,
    /// which looks washed out. Other video is untouched.
    pub fn tone_map(mut self, on: bool) -> Self {
        self.read.tone_map = on;
        self
    }

    /// Decoder threads. The default, 0, is one for each core, up to 16. The frames do not depend on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.read.threads = threads;
        self
    }

    /// Which of the file's video streams to read, from 0; cover art does not count. The default is
    /// the one that the file marks as such, and the largest of several.
    pub fn video_stream(mut self, number: usize) -> Self {
        self.read.video_stream = Some(number);
        self
    }

    /// Which of the file's audio streams to read, from 0. The default is the first that the file marks as such.
    pub fn audio_stream(mut self, number: usize) -> Self {
        self.read.audio_stream = Some(number);
        self
    }

    /// How many distinct damaged frames the reader may deliver in its life, against the video's
    /// length. The default is unlimited; they are marked in any case.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Bounds on frame size, frame count and the bytes that one call returns.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.read.limits = limits;
        self
    }

    /// Keeps indexes in this folder, so that a file is scanned only once. Processes can share it.
    pub fn index_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.read.cache_folder = Some(folder.into());
        self
    }

    pub(super) fn whole_transform(&self) -> Transform {
        let mut transform = self.transform.clone();
        transform.steps.extend(match (self.width, self.height) {
            (Some(width), Some(height)) => Some(Step::Resize([width, height])),
            (width, height) => width.map(Step::Width).or(height.map(Step::Height)),
        });
        transform
    }
}
