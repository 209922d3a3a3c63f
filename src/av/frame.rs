//! A decoded picture, or a block of decoded audio.

use std::ffi::c_int;

use ffmpeg_next::ffi;

use super::stream::positive;
use super::{allocated, enum_value};
use crate::error::Result;

pub(crate) struct Frame(pub(super) *mut ffi::AVFrame);

// SAFETY: a frame has one owner, and FFmpeg counts references to its data atomically.
unsafe impl Send for Frame {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for Frame {}

/// Reads a field without borrowing the whole frame, whose enums may hold values unknown to Rust.
macro_rules! field {
    ($frame:expr, $($name:tt)+) => {{
        let raw = $frame.0;
        // SAFETY: the frame is live for as long as its owner.
        unsafe { (*raw).$($name)+ }
    }};
}
pub(super) use field;

impl Frame {
    pub(super) fn empty() -> Result<Self> {
        // SAFETY: no preconditions.
        allocated(unsafe { ffi::av_frame_alloc() }).map(Self)
    }

    /// The number given by [`Packet::tag`](super::Packet::tag).
    pub fn tag(&self) -> Option<usize> {
        usize::try_from(field!(self, pts)).ok()
    }

    /// The decoder made up part of the picture, or lacked a reference.
    pub fn is_concealed(&self) -> bool {
        field!(self, decode_error_flags) != 0 || field!(self, flags) & ffi::AV_FRAME_FLAG_CORRUPT != 0
    }

    pub fn is_predicted(&self) -> bool {
        // SAFETY: the frame is live.
        let kind = unsafe { enum_value(&raw const (*self.0).pict_type) };
        kind > ffi::AVPictureType::AV_PICTURE_TYPE_I as c_int
    }

    pub fn size(&self) -> (usize, usize) {
        (field!(self, width).max(0) as usize, field!(self, height).max(0) as usize)
    }

    pub fn pixel_aspect(&self) -> Option<(i32, i32)> {
        positive(field!(self, sample_aspect_ratio))
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: allocated in `empty` and not freed before.
        unsafe { ffi::av_frame_free(&mut self.0) };
    }
}
