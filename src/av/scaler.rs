//! swscale, for the rare formats that the pixel kernel does not read.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi::{self, AVPixelFormat};
use ffmpeg_next::software::scaling::Flags;

use super::{Frame, check};
use crate::error::{Error, ErrorKind, Result};
use crate::pixels::Picture;

pub(crate) struct Scaler {
    context: *mut ffi::SwsContext,
    converted: Option<Frame>,
}

// SAFETY: the context has one owner, and no ties to the thread that made it.
unsafe impl Send for Scaler {}

impl Default for Scaler {
    fn default() -> Self {
        Self { context: ptr::null_mut(), converted: None }
    }
}

impl Scaler {
    /// The frame's own planes or, for packed and palette formats, those of a converted copy.
    pub fn picture<'a>(&'a mut self, frame: &'a Frame) -> Result<Picture<'a>> {
        if let Some(picture) = frame.planar()? {
            return Ok(picture);
        }
        let (_, format) = frame.format()?;
        let is_yuv = format.nb_components >= 3 && format.flags & ffi::AV_PIX_FMT_FLAG_RGB as u64 == 0;
        let target = match (is_yuv, format.comp[0].depth > 8) {
            (true, _) => AVPixelFormat::AV_PIX_FMT_YUV444P16LE,
            (false, true) => AVPixelFormat::AV_PIX_FMT_GBRP16LE,
            (false, false) => AVPixelFormat::AV_PIX_FMT_GBRP,
        };
        let converted = self.convert(frame, target)?;
        self.converted.insert(converted).planar()?.ok_or_else(unsupported)
    }

    fn convert(&mut self, frame: &Frame, target: AVPixelFormat) -> Result<Frame> {
        let ((source, _), (width, height)) = (frame.format()?, frame.size());
        let (width, height) = (width as c_int, height as c_int);
        let flags = (Flags::BILINEAR | Flags::ACCURATE_RND | Flags::FULL_CHR_H_INT | Flags::FULL_CHR_H_INP).bits();
        let output = Frame::empty()?;
        // SAFETY: the context matches both frames, and FFmpeg pads the output's rows for swscale.
        unsafe {
            let (filter, none) = (ptr::null_mut(), ptr::null());
            self.context = ffi::sws_getCachedContext(
                self.context,
                width,
                height,
                source,
                width,
                height,
                target,
                flags,
                filter,
                filter,
                none,
            );
            if self.context.is_null() {
                return Err(unsupported());
            }
            let (from, to) = (frame.0, output.0);
            ((*to).width, (*to).height, (*to).format) = (width, height, target as c_int);
            check(ffi::av_frame_get_buffer(to, 64), "allocate a picture")?;
            check(ffi::av_frame_copy_props(to, from), "copy a picture's properties")?;
            let (planes, strides) = ((*from).data.as_ptr().cast(), (*from).linesize.as_ptr());
            let status =
                ffi::sws_scale(self.context, planes, strides, 0, height, (*to).data.as_ptr(), (*to).linesize.as_ptr());
            check(status, "convert the pixel format")?;
        }
        Ok(output)
    }
}

fn unsupported() -> Error {
    Error::new(ErrorKind::Unsupported, "the pixel format cannot be converted")
}

impl Drop for Scaler {
    fn drop(&mut self) {
        // SAFETY: the context is null or owned.
        unsafe { ffi::sws_freeContext(self.context) };
    }
}
