//! Brings any decoded frame into a form that the pixel kernel reads. swscale unpacks the rare formats.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi::{self, AVPixelFormat};
use ffmpeg_next::software::scaling::Flags;

use super::frame::field;
use super::{Frame, by_number, check};
use crate::base::error::{Error, ErrorKind, Result};
use crate::media::index::Orientation;
use crate::media::pixels::{Matrix, Picture, ToneMapper, turned};

pub(crate) struct Scaler {
    context: *mut ffi::SwsContext,
    unpacked: Option<Frame>,
    rgb_planes: [Vec<u8>; 3],
    tone_mapper: ToneMapper,
    turned_planes: [Vec<u8>; 3],
}

// SAFETY: the context has one owner, and no ties to the thread that made it.
unsafe impl Send for Scaler {}

impl Default for Scaler {
    fn default() -> Self {
        Self {
            context: ptr::null_mut(),
            unpacked: None,
            rgb_planes: Default::default(),
            tone_mapper: ToneMapper::default(),
            turned_planes: Default::default(),
        }
    }
}

impl Scaler {
    /// The frame's own planes or those of a converted copy: for packed and palette formats, nonlinear matrices, tone
    /// mapping, and an image that lies otherwise than the first of its folder.
    pub fn picture<'a>(&'a mut self, frame: &'a Frame) -> Result<Picture<'a>> {
        let matrix = frame.matrix()?;
        let mut picture = match frame.planar()? {
            Some(picture) => picture,
            None => {
                let unpacked = self.unpack(frame, matrix.is_some())?;
                self.unpacked.insert(unpacked).planar()?.ok_or_else(unsupported)?
            }
        };
        picture.is_deep = frame.format()?.comp[0].depth > if matrix.is_some() { 10 } else { 8 };
        if let Some(matrix) = matrix {
            picture = matrix.apply(picture, &mut self.rgb_planes);
        }
        if let Some(hdr) = frame.hdr_to_map() {
            picture = self.tone_mapper.map(&picture, hdr, frame.stated_tags().primaries);
        }
        if frame.pending.turn != Orientation::default() {
            picture = turned(&picture, frame.pending.turn, &mut self.turned_planes);
        }
        Ok(picture)
    }

    /// Luma and chroma stay what they are, so swscale never applies a matrix of its own.
    fn unpack(&mut self, frame: &Frame, is_yuv: bool) -> Result<Frame> {
        let source = field!(frame, format);
        let target = match (is_yuv, frame.format()?.comp[0].depth > 8) {
            (true, _) => AVPixelFormat::AV_PIX_FMT_YUV444P16LE,
            (false, true) => AVPixelFormat::AV_PIX_FMT_GBRP16LE,
            (false, false) => AVPixelFormat::AV_PIX_FMT_GBRP,
        } as c_int;
        let width = field!(frame, width);
        let height = field!(frame, height);
        let flags = (Flags::BILINEAR | Flags::ACCURATE_RND | Flags::FULL_CHR_H_INT | Flags::FULL_CHR_H_INP).bits();
        let output = Frame::empty()?;
        // SAFETY: the context matches both frames, and FFmpeg pads the output's rows for swscale.
        unsafe {
            self.context = by_number::sws_getCachedContext(
                self.context,
                width,
                height,
                source,
                width,
                height,
                target,
                flags,
                ptr::null_mut(),
                ptr::null_mut(),
                ptr::null(),
            );
            if self.context.is_null() {
                return Err(unsupported());
            }
            let from = frame.raw;
            let to = output.raw;
            (*to).width = width;
            (*to).height = height;
            (*to).format = target;
            check(ffi::av_frame_get_buffer(to, 64), "allocate a picture")?;
            check(ffi::av_frame_copy_props(to, from), "copy a picture's properties")?;
            // The copy has full chroma, with which a tag of zero would come to mean RGB.
            if frame.matrix()? != Some(Matrix::Identity) {
                (*to).colorspace = ffi::AVColorSpace::AVCOL_SPC_UNSPECIFIED;
            }
            // For these formats alone, swscale changes the range.
            if frame.format_name()?.starts_with(b"yuvj") {
                (*to).color_range = ffi::AVColorRange::AVCOL_RANGE_MPEG;
            }
            let planes = (*from).data.as_ptr().cast();
            let strides = (*from).linesize.as_ptr();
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
