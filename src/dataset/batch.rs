//! What a dataset delivers.

use tch::Tensor;

use crate::catalog::Label;
use crate::source::Source;

/// Clips stacked along a first dimension, on the dataset's device.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Frames, Transform};
/// # let videos = Catalog::from_entries(["tests/corpus/files/h264_baseline.mp4"; 2].map(Entry::new))?;
/// let builder = ClipDataset::builder(videos).frames(Frames::strided(8, 2)).transform(Transform::new().resize(32));
/// let batch = builder.batch_size(2).build()?.epoch(0).next().unwrap()?;
/// assert_eq!((batch.video.size(), batch.damaged.size()), (vec![2, 3, 8, 32, 32], vec![2, 8]));
/// println!("frames {:?} of {}", batch.clips[0].indices, batch.clips[0].source);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch {
    /// `[B, 3, T, H, W]`, unless the transform says otherwise.
    pub video: Tensor,
    /// The slow pathway, for [`Frames::slow_pathway`](crate::Frames::slow_pathway).
    pub slow: Option<Tensor>,
    /// One channel: the same frames for [`Color::RgbAndGray`](crate::Color::RgbAndGray), or anchor windows end to end.
    pub gray: Option<Tensor>,
    /// `[B, S]`, if audio was asked for. Silence where a video has none.
    pub audio: Option<Tensor>,
    /// `[B]`, boolean, beside `audio`.
    pub has_audio: Option<Tensor>,
    /// Classes: `[B]`, `i64`. Several classes: `[B, classes]`, `f32`, 0 or 1. Scores: `[B]`, `f32`.
    /// A missing class is -1, and a missing score NaN.
    pub labels: Tensor,
    /// `[B, T]`, boolean: frames that only make up for a short video.
    pub padding: Tensor,
    /// `[B, T]`, boolean: frames that are replaced, concealed, or predicted from such a frame.
    pub damaged: Tensor,
    /// Where each clip came from.
    pub clips: Vec<ClipInfo>,
}

/// Where a clip came from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClipInfo {
    /// The video.
    pub source: Source,
    /// Its index in the catalog, or among the requests.
    pub video_id: usize,
    /// The clip's number among that video's.
    pub clip_id: usize,
    /// 0, or 0 to 2 with three crops.
    pub crop_id: usize,
    /// The video's label.
    pub label: Label,
    /// Each frame's index in the video.
    pub indices: Vec<usize>,
    /// Each frame's time in the video, in seconds.
    pub times: Vec<f64>,
    /// Which frames only make up for a short video.
    pub padding: Vec<bool>,
    /// Which frames are damaged. An anchor counts as damaged if any frame of its window is.
    pub damaged: Vec<bool>,
    /// Whether some of the audio could not be decoded, and is silent.
    pub audio_damaged: bool,
    /// It stands in for a clip that failed.
    pub is_substitute: bool,
    /// It comes a second time in this epoch, so that all ranks get as many batches.
    pub is_repeat: bool,
}

/// One clip as a [hook](crate::ClipDatasetBuilder::hook) sees it. The tensors are as in a [`Batch`],
/// without the first dimension.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The frames.
    pub video: Tensor,
    /// The slow pathway, if asked for.
    pub slow: Option<Tensor>,
    /// The grey frames, if asked for.
    pub gray: Option<Tensor>,
    /// The audio, if asked for and the video has any. It must keep its length.
    pub audio: Option<Tensor>,
    /// Where the clip came from. The batch's labels and masks are taken from here.
    pub info: ClipInfo,
}
