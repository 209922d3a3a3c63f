//! A decoded frame's planes and colours.

use std::ffi::{CStr, c_int};

use ffmpeg_next::ffi;

use super::frame::{Frame, field};
use super::{ColorTags, by_number, enum_value, slice};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::hdr::Hdr;
use crate::media::pixels::{ColorModel, Matrix, Picture, Plane};

impl Frame {
    pub fn hdr(&self) -> Option<Hdr> {
        Hdr::from_transfer(self.stated_tags().transfer)
    }

    /// The curve from which the picture is to be tone-mapped.
    pub(super) fn hdr_to_map(&self) -> Option<Hdr> {
        self.hdr().filter(|_| self.pending.tone_map)
    }

    /// Of the picture that the [`Scaler`](super::Scaler) gives.
    pub fn color_tags(&self) -> ColorTags {
        if self.hdr_to_map().is_some() { ColorTags::BT709 } else { self.stated_tags() }
    }

    pub(super) fn stated_tags(&self) -> ColorTags {
        // SAFETY: the frame is live.
        unsafe {
            ColorTags {
                matrix: enum_value(&raw const (*self.raw).colorspace),
                primaries: enum_value(&raw const (*self.raw).color_primaries),
                transfer: enum_value(&raw const (*self.raw).color_trc),
                chroma_location: enum_value(&raw const (*self.raw).chroma_location),
            }
        }
    }

    pub(super) fn format(&self) -> Result<&'static ffi::AVPixFmtDescriptor> {
        let number = field!(self, format);
        // SAFETY: FFmpeg checks the number, and its descriptors are static.
        let format = unsafe { by_number::av_pix_fmt_desc_get(number).as_ref() };
        let described = format.filter(|format| !format.name.is_null());
        described.ok_or_else(|| Error::new(ErrorKind::Unsupported, "the decoder gave an unknown pixel format"))
    }

    pub(super) fn format_name(&self) -> Result<&'static [u8]> {
        // SAFETY: the name is a static, terminated string.
        Ok(unsafe { CStr::from_ptr(self.format()?.name) }.to_bytes())
    }

    /// The matrix of a picture in luma and chroma; `None` for grey, RGB, XYZ and palettes.
    pub(super) fn matrix(&self) -> Result<Option<Matrix>> {
        let format = self.format()?;
        let is_xyz = self.format_name()?.starts_with(b"xyz");
        if format.nb_components < 3 || format.flags & ffi::AV_PIX_FMT_FLAG_RGB as u64 != 0 || is_xyz {
            return Ok(None);
        }
        let ColorTags { matrix, primaries, transfer, .. } = self.stated_tags();
        let is_subsampled = format.log2_chroma_w + format.log2_chroma_h > 0;
        Ok(Some(match Matrix::from_codes(matrix, primaries, transfer, format.comp[0].depth.clamp(8, 16) as u8)? {
            // The standards forbid this pair. It comes from writers that leave the tag at zero.
            Matrix::Identity if is_subsampled => Matrix::Linear(ColorModel::BT601),
            matrix => matrix,
        }))
    }

    /// Whether luma runs over all levels, and not from 16 to 235.
    pub(super) fn is_full_range(&self) -> Result<bool> {
        let format = self.format()?;
        // SAFETY: the frame is live.
        let range = unsafe { enum_value(&raw const (*self.raw).color_range) };
        Ok(match self.matrix()? {
            // As in FFmpeg, whose own encoders used to tag RGB as limited though it was not.
            None if format.nb_components >= 3 => true,
            None | Some(Matrix::Identity) => range != ffi::AVColorRange::AVCOL_RANGE_MPEG as c_int,
            Some(_) => {
                range == ffi::AVColorRange::AVCOL_RANGE_JPEG as c_int || self.format_name()?.starts_with(b"yuvj")
            }
        })
    }

    /// The planes, if they are laid out as the pixel kernel reads them. The [`matrix`](Self::matrix) is yet to be applied.
    pub(super) fn planar(&self) -> Result<Option<Picture<'_>>> {
        const PLAIN: u64 = (ffi::AV_PIX_FMT_FLAG_PLANAR | ffi::AV_PIX_FMT_FLAG_RGB | ffi::AV_PIX_FMT_FLAG_ALPHA) as u64;
        let format = self.format()?;
        let (width, height) = self.size();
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
        let mut planes = Vec::with_capacity(3);
        for (number, component) in components.iter().enumerate() {
            let shift = if number == 0 { [0, 0] } else { [format.log2_chroma_w, format.log2_chroma_h] };
            let size = [width.div_ceil(1 << shift[0]), height.div_ceil(1 << shift[1])];
            let data = field!(self, data)[component.plane as usize];
            let stride = field!(self, linesize)[component.plane as usize];
            let row_bytes = size[0] * bytes as usize;
            // Bottom-up pictures have negative strides.
            if data.is_null() || stride < row_bytes as c_int {
                return Ok(None);
            }
            // SAFETY: the plane has this many rows, a stride apart, and lives as long as the frame.
            let memory = unsafe { slice(data.cast(), stride as usize * (size[1] - 1) + row_bytes) };
            // SAFETY: the decoder, or swscale, has written every row.
            planes.push(unsafe { Plane::padded(memory, stride as usize, row_bytes, size, shift) });
        }
        let model = match (components.len(), format.flags & ffi::AV_PIX_FMT_FLAG_RGB as u64) {
            (1, _) => ColorModel::Grey,
            (_, 0) => ColorModel::BT601,
            _ => ColorModel::Rgb,
        };
        let full_range = self.is_full_range()?;
        // By the codes of H.273, plus one: left, centre, top left, top, bottom left, bottom.
        let chroma_siting = match self.stated_tags().chroma_location {
            1 => [0.0, 0.5],
            3 => [0.0, 0.0],
            4 => [0.5, 0.0],
            5 => [0.0, 1.0],
            6 => [0.5, 1.0],
            _ => [0.5, 0.5],
        };
        Ok(Some(Picture { planes, depth: depth as u8, model, full_range, chroma_siting, is_deep: false }))
    }
}
