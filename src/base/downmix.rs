//! How several channels of audio become one.

use serde::{Deserialize, Serialize};

/// How several channels of audio become one. A file with one channel is the same either way.
///
/// ```
/// use tch_video::{Downmix, EncodedVideo, VideoOptions};
///
/// # let stereo = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// let peak = |downmix| -> tch_video::Result<f64> {
///     let mut video = EncodedVideo::open_with(stereo, &VideoOptions::new().downmix(downmix))?;
///     Ok(video.get_audio(0.0, 3.0)?.expect("the file has audio").abs().max().double_value(&[]))
/// };
/// let gain = peak(Downmix::Ffmpeg)? / peak(Downmix::Mean)?;
/// assert!((gain - 2f64.sqrt()).abs() < 1e-4);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Downmix {
    /// The mean of all channels, LFE included. It is never louder than the loudest channel.
    #[default]
    Mean,
    /// As `ffmpeg -ac 1` with float output, decord and torchcodec: each channel is weighted by its place, and LFE is
    /// left out. Stereo is 3 dB louder than its mean, so samples can exceed 1.
    Ffmpeg,
}
