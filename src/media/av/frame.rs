//! A decoded picture, or a block of decoded audio.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use ffmpeg_next::ffi;

use super::stream::{Crop, positive};
use super::{allocated, by_number, check, enum_value, slice};
use crate::base::error::Result;
use crate::media::index::Orientation;

pub(crate) struct Frame {
    pub(super) raw: *mut ffi::AVFrame,
    pub(super) pending: Pending,
}

/// What the [`Scaler`](super::Scaler) is yet to do to a picture.
#[derive(Clone, Copy, Default)]
pub(super) struct Pending {
    /// If it is HDR.
    pub tone_map: bool,
    pub turn: Orientation,
}

// SAFETY: a frame has one owner, and FFmpeg counts references to its data atomically.
unsafe impl Send for Frame {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for Frame {}

/// Reads a field without borrowing the whole frame, whose enums may hold values unknown to Rust.
macro_rules! field {
    ($frame:expr, $($name:tt)+) => {{
        let raw = $frame.raw;
        // SAFETY: the frame is live for as long as its owner.
        unsafe { (*raw).$($name)+ }
    }};
}
pub(super) use field;

impl Frame {
    pub(super) fn empty() -> Result<Self> {
        // SAFETY: no preconditions.
        allocated(unsafe { ffi::av_frame_alloc() }).map(|raw| Self { raw, pending: Pending::default() })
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
        let kind = unsafe { enum_value(&raw const (*self.raw).pict_type) };
        kind > ffi::AVPictureType::AV_PICTURE_TYPE_I as c_int
    }

    pub fn size(&self) -> (usize, usize) {
        (field!(self, width).max(0) as usize, field!(self, height).max(0) as usize)
    }

    pub fn pixel_aspect(&self) -> Option<(i32, i32)> {
        positive(field!(self, sample_aspect_ratio))
    }

    /// How the stream itself says to turn the picture.
    pub fn orientation(&self) -> Orientation {
        // SAFETY: the frame is live, and owns its side data.
        unsafe {
            let matrix = ffi::av_frame_get_side_data(self.raw, ffi::AVFrameSideDataType::AV_FRAME_DATA_DISPLAYMATRIX);
            Orientation::from_matrix(if matrix.is_null() { &[] } else { slice((*matrix).data, (*matrix).size) })
        }
    }

    /// Has the picture turned when its pixels are read.
    pub fn turn(&mut self, turn: Orientation) {
        self.pending.turn = turn;
    }

    pub fn is_interlaced(&self) -> bool {
        // SAFETY: the frame is live, and the wrapper is not dropped. It knows where each version of FFmpeg has the flag.
        ManuallyDrop::new(unsafe { ffmpeg_next::frame::Video::wrap(self.raw) }).is_interlaced()
    }

    /// For how many fields the picture is shown: two, or more by pulldown.
    pub fn fields(&self) -> u32 {
        2 + field!(self, repeat_pict).clamp(0, 4) as u32
    }

    /// Rounds the corner and the size down to whole chroma samples, as the ffmpeg command does.
    /// A crop that would leave nothing is ignored.
    pub(super) fn crop(&mut self, crop: Crop) -> Result<()> {
        if crop == Crop::default() {
            return Ok(());
        }
        let format = self.format()?;
        let margins = |side: usize, before: usize, after: usize, shift: u8| {
            let kept = side.checked_sub(before.checked_add(after)?)? >> shift << shift;
            let before = before >> shift << shift;
            (kept > 0).then_some((before, side - before - kept))
        };
        let (width, height) = self.size();
        let Some(columns) = margins(width, crop.left, crop.right, format.log2_chroma_w) else { return Ok(()) };
        let Some(rows) = margins(height, crop.top, crop.bottom, format.log2_chroma_h) else { return Ok(()) };
        // SAFETY: the frame is live and borrowed mutably. Cropping moves its pointers, and writes no pixel.
        let status = unsafe {
            ((*self.raw).crop_left, (*self.raw).crop_right) = columns;
            ((*self.raw).crop_top, (*self.raw).crop_bottom) = rows;
            ffi::av_frame_apply_cropping(self.raw, ffi::AV_FRAME_CROP_UNALIGNED as c_int)
        };
        check(status, "crop the picture").map(drop)
    }

    /// The picture's samples and its palette, without padding.
    pub fn packed_bytes(&self) -> Result<Vec<u8>> {
        let format = field!(self, format);
        let width = field!(self, width);
        let height = field!(self, height);
        // SAFETY: FFmpeg checks the format and the size, which describe the live frame's planes.
        unsafe {
            let size = check(by_number::av_image_get_buffer_size(format, width, height, 1), "copy a picture")?;
            let mut bytes = vec![0; size as usize];
            let planes = (&raw const (*self.raw).data).cast();
            let strides = (&raw const (*self.raw).linesize).cast();
            let status =
                by_number::av_image_copy_to_buffer(bytes.as_mut_ptr(), size, planes, strides, format, width, height, 1);
            check(status, "copy a picture")?;
            Ok(bytes)
        }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: allocated in `empty` and not freed before.
        unsafe { ffi::av_frame_free(&mut self.raw) };
    }
}
