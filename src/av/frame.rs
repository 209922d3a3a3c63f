//! A decoded picture, or a block of decoded audio.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi::{self, AVSampleFormat};

use super::stream::positive;
use super::{ColourTags, allocated, enum_value, slice, text};
use crate::error::{Error, ErrorKind, Result};
use crate::pixels::{ColourModel, Picture, Plane};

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

    pub fn colour_tags(&self) -> ColourTags {
        // SAFETY: the frame is live.
        unsafe {
            ColourTags {
                matrix: enum_value(&raw const (*self.0).colorspace),
                primaries: enum_value(&raw const (*self.0).color_primaries),
                transfer: enum_value(&raw const (*self.0).color_trc),
                chroma_location: enum_value(&raw const (*self.0).chroma_location),
            }
        }
    }

    /// The pixel format and its description. Found by search, so that no unknown number becomes an enum.
    pub(super) fn format(&self) -> Result<(ffi::AVPixelFormat, &'static ffi::AVPixFmtDescriptor)> {
        let number = field!(self, format);
        // SAFETY: the descriptors are static, and each one's id is a listed format.
        unsafe {
            let mut next = ffi::av_pix_fmt_desc_next(ptr::null());
            while let Some(descriptor) = next.as_ref() {
                let id = ffi::av_pix_fmt_desc_get_id(descriptor);
                if id as c_int == number {
                    return Ok((id, descriptor));
                }
                next = ffi::av_pix_fmt_desc_next(descriptor);
            }
        }
        Err(Error::new(ErrorKind::Unsupported, "the decoder gave an unknown pixel format"))
    }

    /// The planes, if they are laid out as the pixel kernel reads them.
    pub(super) fn planar(&self) -> Result<Option<Picture<'_>>> {
        const PLAIN: u64 = (ffi::AV_PIX_FMT_FLAG_PLANAR | ffi::AV_PIX_FMT_FLAG_RGB | ffi::AV_PIX_FMT_FLAG_ALPHA) as u64;
        let ((_, format), (width, height)) = (self.format()?, self.size());
        let components = &format.comp[..if format.nb_components >= 3 { 3 } else { 1 }];
        let depth = components[0].depth;
        let bytes = if depth > 8 { 2 } else { 1 };
        let is_plain = |it: &ffi::AVComponentDescriptor| {
            (it.step, it.offset, it.shift, it.depth) == (bytes, 0, 0, depth) && (0..4).contains(&it.plane)
        };
        if format.flags & !PLAIN != 0 || !(8..=16).contains(&depth) || !components.iter().all(is_plain) {
            return Ok(None);
        }
        if width == 0 || height == 0 {
            return Err(Error::data("the decoder gave an empty picture"));
        }
        // SAFETY: the frame is live, and the format's name is static.
        let (range, name) = unsafe { (enum_value(&raw const (*self.0).color_range), text(format.name)) };
        let ColourTags { matrix, chroma_location, .. } = self.colour_tags();
        let mut planes = Vec::with_capacity(3);
        for (number, component) in components.iter().enumerate() {
            let shift = if number == 0 { [0, 0] } else { [format.log2_chroma_w, format.log2_chroma_h] };
            let size = [width.div_ceil(1 << shift[0]), height.div_ceil(1 << shift[1])];
            let (data, stride) =
                (field!(self, data)[component.plane as usize], field!(self, linesize)[component.plane as usize]);
            let row_bytes = size[0] * bytes as usize;
            // Bottom-up pictures have negative strides.
            if data.is_null() || stride < row_bytes as c_int {
                return Ok(None);
            }
            // SAFETY: the plane has this many rows, a stride apart, and lives as long as the frame.
            let data = unsafe { slice(data, stride as usize * (size[1] - 1) + row_bytes) };
            planes.push(Plane { data, stride: stride as usize, size, shift });
        }
        let model = match (components.len(), format.flags & ffi::AV_PIX_FMT_FLAG_RGB as u64) {
            (1, _) => ColourModel::Grey,
            (_, 0) => ColourModel::from_matrix_code(matrix),
            _ => ColourModel::Rgb,
        };
        let full_range = match model {
            ColourModel::Rgb => true,
            ColourModel::Grey => range != ffi::AVColorRange::AVCOL_RANGE_MPEG as c_int,
            _ => range == ffi::AVColorRange::AVCOL_RANGE_JPEG as c_int || name.starts_with("yuvj"),
        };
        // By the codes of H.273, plus one: left, centre, top left, top, bottom left, bottom.
        let chroma_siting = match chroma_location {
            1 => [0.0, 0.5],
            3 => [0.0, 0.0],
            4 => [0.5, 0.0],
            5 => [0.0, 1.0],
            6 => [0.5, 1.0],
            _ => [0.5, 0.5],
        };
        Ok(Some(Picture { planes, depth: depth as u8, model, full_range, chroma_siting }))
    }

    pub fn sample_rate(&self) -> u32 {
        field!(self, sample_rate).max(0) as u32
    }

    /// The audio, a vector for each channel, with full scale at 1.
    pub fn samples(&self) -> Vec<Vec<f32>> {
        use AVSampleFormat::*;
        let is = |format: AVSampleFormat| field!(self, format) == format as c_int;
        let planar = [AV_SAMPLE_FMT_U8P, AV_SAMPLE_FMT_S16P, AV_SAMPLE_FMT_S32P, AV_SAMPLE_FMT_S64P];
        let planar = planar.into_iter().any(is) || is(AV_SAMPLE_FMT_FLTP) || is(AV_SAMPLE_FMT_DBLP);
        // SAFETY: each arm names the type that the frame's format says it holds.
        unsafe {
            if is(AV_SAMPLE_FMT_FLT) || is(AV_SAMPLE_FMT_FLTP) {
                self.channels(planar, |sample: f32| sample)
            } else if is(AV_SAMPLE_FMT_DBL) || is(AV_SAMPLE_FMT_DBLP) {
                self.channels(planar, |sample: f64| sample as f32)
            } else if is(AV_SAMPLE_FMT_U8) || is(AV_SAMPLE_FMT_U8P) {
                self.channels(planar, |sample: u8| (f32::from(sample) - 128.0) / 128.0)
            } else if is(AV_SAMPLE_FMT_S16) || is(AV_SAMPLE_FMT_S16P) {
                self.channels(planar, |sample: i16| f32::from(sample) / -f32::from(i16::MIN))
            } else if is(AV_SAMPLE_FMT_S32) || is(AV_SAMPLE_FMT_S32P) {
                self.channels(planar, |sample: i32| sample as f32 / -(i32::MIN as f32))
            } else if is(AV_SAMPLE_FMT_S64) || is(AV_SAMPLE_FMT_S64P) {
                self.channels(planar, |sample: i64| sample as f32 / -(i64::MIN as f32))
            } else {
                Vec::new()
            }
        }
    }

    /// # Safety
    ///
    /// The frame holds audio samples of type `T`, arranged as `planar` says.
    unsafe fn channels<T: Copy>(&self, planar: bool, convert: impl Fn(T) -> f32) -> Vec<Vec<f32>> {
        let (count, len) =
            (field!(self, ch_layout.nb_channels).max(0) as usize, field!(self, nb_samples).max(0) as usize);
        let channel = |channel: usize| {
            let (plane, first, step) = if planar { (channel, 0, 1) } else { (0, channel, count) };
            // SAFETY: a planar frame has a plane for each channel, and a packed one has them all in the first.
            let samples = unsafe { slice((*(*self.0).extended_data.add(plane)).cast::<T>(), len * step) };
            samples.iter().skip(first).step_by(step).map(|&sample| convert(sample)).collect()
        };
        (0..count).map(channel).collect()
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: allocated in `empty` and not freed before.
        unsafe { ffi::av_frame_free(&mut self.0) };
    }
}
