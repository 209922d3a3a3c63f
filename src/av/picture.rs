//! A decoded frame's planes and colours.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi;

use super::frame::{Frame, field};
use super::{ColourTags, enum_value, slice, text};
use crate::error::{Error, ErrorKind, Result};
use crate::pixels::{ColourModel, Picture, Plane};

impl Frame {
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
}
