//! Bounds on what a file or a call may ask for.

use serde::{Deserialize, Deserializer, Serialize};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::size::ByteSize;

/// Bounds that keep a small file, or a careless call, from exhausting memory.
///
/// They are checked before any large allocation.
///
/// ```
/// use tch_video::{Limits, VideoOptions};
///
/// // Refuses anything beyond 4K, or longer than an hour at 60 fps.
/// let limits = Limits::new().max_frame_pixels(3840 * 2160).max_frames(60 * 3600);
/// let options = VideoOptions::new().limits(limits);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(rename = "max_frame_pixels")]
    pub(crate) frame_pixels: u64,
    #[serde(rename = "max_frames", deserialize_with = "frame_count")]
    pub(crate) frames: u64,
    #[serde(rename = "max_output_bytes", deserialize_with = "ByteSize::deserialize_bytes")]
    pub(crate) output_bytes: u64,
}

fn frame_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Ok(Limits::new().max_frames(u64::deserialize(deserializer)?).frames)
}

impl Default for Limits {
    fn default() -> Self {
        Self { frame_pixels: 8192 * 8192, frames: 20_000_000, output_bytes: 8 << 30 }
    }
}

impl Limits {
    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Pixels in one frame. The default is 8192 x 8192, twice 8K video.
    pub fn max_frame_pixels(mut self, pixels: u64) -> Self {
        self.frame_pixels = pixels;
        self
    }

    /// Frames in one video. The default is 20 million: 92 hours at 60 fps.
    pub fn max_frames(mut self, frames: u64) -> Self {
        self.frames = frames.min(u64::from(u32::MAX - 1));
        self
    }

    /// Bytes returned by one call, or in one batch. The default is 8 GiB.
    pub fn max_output_bytes(mut self, bytes: u64) -> Self {
        self.output_bytes = bytes;
        self
    }

    pub(crate) fn check_frame_size(&self, width: usize, height: usize) -> Result<()> {
        if (width as u64).saturating_mul(height as u64) <= self.frame_pixels {
            return Ok(());
        }
        let limit = self.frame_pixels;
        Err(exceeded(format!("frames of {width}x{height} exceed {limit} pixels; raise Limits::max_frame_pixels")))
    }

    pub(crate) fn check_frame_count(&self, frames: usize) -> Result<()> {
        if frames as u64 <= self.frames {
            return Ok(());
        }
        Err(exceeded(format!("the video has more than {} frames; raise Limits::max_frames", self.frames)))
    }

    /// `factors` multiply to the number of bytes.
    pub(crate) fn check_output(&self, factors: &[usize], advice: &str) -> Result<()> {
        let bytes = factors.iter().fold(1u64, |product, &factor| product.saturating_mul(factor as u64));
        if bytes <= self.output_bytes {
            return Ok(());
        }
        let wanted = bytes as f64 / 1e6;
        let limit = self.output_bytes as f64 / 1e6;
        Err(exceeded(format!(
            "the result would take {wanted:.1} MB, over the limit of {limit:.1} MB; {advice}, \
             or raise Limits::max_output_bytes"
        )))
    }
}

fn exceeded(message: String) -> Error {
    Error::new(ErrorKind::LimitExceeded, message)
}
