//! Writes tensors as video.

use std::path::Path;

use tch::Tensor;

use crate::base::error::Result;
use crate::media::encode::{self, WriteOptions, WriterOf};

/// Writes a clip as MP4, WebM or GIF, by the path's extension. It is a [`VideoWriter`] in one call.
///
/// Without `audio` the file has none, whatever the options state.
///
/// ```
/// use tch_video::{EncodedVideo, WriteOptions, write_video};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// # let folder = tempfile::tempdir().unwrap();
/// # let out = folder.path().join("cut.mp4");
/// let mut video = EncodedVideo::open(path)?;
/// let clip = video.get_clip(1.0, 2.0)?;
/// write_video(&out, &clip.video, clip.audio.as_ref(), &WriteOptions::new(video.fps()).audio(44_100, 1))?;
/// assert_eq!(EncodedVideo::open(out)?.frame_count(), 25);
/// # Ok::<(), tch_video::Error>(())
/// ```
///
/// # Errors
///
/// As the methods of [`VideoWriter`].
pub fn write_video(
    path: impl AsRef<Path>,
    video: &Tensor,
    audio: Option<&Tensor>,
    options: &WriteOptions,
) -> Result<()> {
    encode::write_video(path, video, audio, options)
}

/// Writes a video a few frames at a time, from tensors on any device. [`WriterOf`] has its methods.
///
/// ```
/// use tch_video::tch::{Device, Kind, Tensor};
/// use tch_video::{EncodedVideo, UNIT_RANGE, VideoWriter, WriteOptions};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let out = folder.path().join("fade.webm");
/// let mut writer = VideoWriter::create(&out, &WriteOptions::new(10.0).denormalize(UNIT_RANGE))?;
/// for step in 0..20 {
///     writer.write(&Tensor::full([3, 45, 81], f64::from(step) / 19.0, (Kind::Float, Device::Cpu)))?;
/// }
/// writer.finish()?;
/// assert_eq!(EncodedVideo::open(out)?.duration(), 2.0);
/// # Ok::<(), tch_video::Error>(())
/// ```
pub type VideoWriter = WriterOf<Tensor>;
