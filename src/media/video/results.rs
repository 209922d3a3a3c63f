//! What a video delivers.

use crate::base::array::Array;
use crate::media::transform::Geometry;

/// Frames of one video, with their audio if it was asked for.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// let clip = tch_video::EncodedVideo::open(path)?.get_clip(1.0, 1.1)?;
/// assert_eq!(clip.video.size(), [3, 3, 96, 160]);
/// assert_eq!(clip.indices, [25, 26, 27]);
/// assert_eq!(clip.times, [1.0, 1.04, 1.08]);
/// assert!(!clip.damaged.contains(&true));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct ClipOf<T = Array> {
    /// `[3, T, H, W]`, `f32` from 0 to 255, unless the transform says otherwise.
    pub video: T,
    /// The same frames with one channel, for [`Color::RgbAndGray`](crate::Color::RgbAndGray).
    pub gray: Option<T>,
    /// `[S]` or `[C, S]`, `f32` from about -1 to 1. Only `get_clip` gives audio, if the file has any.
    pub audio: Option<T>,
    /// Whether some of the audio could not be decoded, and is silent.
    pub audio_damaged: bool,
    /// Each frame's index in the video.
    pub indices: Vec<usize>,
    /// Each frame's time in seconds.
    pub times: Vec<f64>,
    /// Which frames are replaced, concealed, or predicted from such a frame.
    pub damaged: Vec<bool>,
    /// The crop, scale, flip and padding that were applied.
    pub geometry: Geometry,
}

/// One frame from [`EncodedVideo::iter_frames`](crate::engine::VideoOf::iter_frames).
#[derive(Debug)]
#[non_exhaustive]
pub struct FrameOf<T = Array> {
    /// As a clip's `video`, without the time dimension: `[3, H, W]` by default.
    pub image: T,
    /// The same with one channel, for [`Color::RgbAndGray`](crate::Color::RgbAndGray).
    pub gray: Option<T>,
    /// Its index in the video.
    pub index: usize,
    /// Its time in seconds.
    pub time: f64,
    /// Whether it is replaced, concealed, or predicted from such a frame.
    pub damaged: bool,
}

/// The result of [`EncodedVideo::anchor_windows`](crate::engine::VideoOf::anchor_windows).
#[derive(Debug)]
#[non_exhaustive]
pub struct AnchorClipOf<T = Array> {
    /// The anchor frames.
    pub anchors: ClipOf<T>,
    /// Every window in grey: `[anchors, window, H, W]`, always `f32`.
    pub windows: T,
    /// The indices of each window's frames.
    pub window_indices: Vec<Vec<usize>>,
    /// Which of each window's frames are damaged.
    pub window_damaged: Vec<Vec<bool>>,
}
