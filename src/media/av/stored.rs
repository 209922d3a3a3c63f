//! A frame's samples as they are stored, for labels and depth: a palette's indices, or grey values.

use std::ffi::c_int;

use ffmpeg_next::ffi;

use super::PixelLayout;
use super::frame::{Frame, field};
use crate::base::error::{Error, ErrorKind, Result};
use crate::media::pixels::{Matrix, Picture, turn_samples};

impl Frame {
    /// One plane in `samples`. Fails unless each pixel has one value that has kept its meaning.
    pub fn stored_samples<'a>(&self, samples: &'a mut Vec<u8>) -> Result<Picture<'a>> {
        let format = self.format()?;
        let (width, height) = self.size();
        let depth = format.comp[0].depth;
        let is_float = format.flags & ffi::AV_PIX_FMT_FLAG_FLOAT as u64 != 0;
        if width * height == 0 || if is_float { depth != 32 } else { depth > 16 } {
            let name = String::from_utf8_lossy(self.format_name()?);
            return Err(Error::new(ErrorKind::Unsupported, format!("labels cannot be read from the format {name}")));
        }
        let has_chroma = self.matrix()?.is_some_and(|matrix| matrix != Matrix::Identity);
        if has_chroma && !self.is_full_range()? {
            return Err(Error::data(
                "its labels are stored as YUV of limited range, so its luma may be the ids or a squeezed copy of them: \
                 store them as grey or palette PNG, or as FFV1 with -pix_fmt gray",
            ));
        }
        if self.is_drawn_in_alpha()? {
            return Err(Error::data(
                "its labels are drawn only in its transparency: store that channel as a grey or palette PNG",
            ));
        }
        let sample_bytes = (depth as usize).div_ceil(8);
        samples.clear();
        let mut row = vec![0; width];
        let mut other = vec![0; width];
        for y in 0..height {
            self.read_row(0, y, &mut row)?;
            for component in (1..3).filter(|_| format.nb_components >= 3) {
                let [across, down] = [format.log2_chroma_w, format.log2_chroma_h];
                let other = &mut other[..width.div_ceil(1 << across)];
                self.read_row(component, y >> down, other)?;
                if if has_chroma { other.iter().any(|&it| it != 1 << (depth - 1)) } else { *other != row } {
                    return Err(Error::data(
                        "its labels are in colour, and a view of labels has one channel: store them as grey or palette \
                         PNG, or follow the picture with same_choices_as and Filter::Nearest",
                    ));
                }
            }
            match sample_bytes {
                1 => samples.extend(row.iter().map(|&sample| sample as u8)),
                2 => samples.extend(row.iter().flat_map(|&sample| (sample as u16).to_le_bytes())),
                _ => samples.extend(row.iter().flat_map(|sample| sample.to_le_bytes())),
            }
        }
        let size = turn_samples(samples, [width, height], self.pending.turn);
        Ok(Picture::of_samples(samples, size))
    }

    /// Whether its opacity varies, and its first channel does not.
    pub fn is_drawn_in_alpha(&self) -> Result<bool> {
        let format = self.format()?;
        if format.flags & ffi::AV_PIX_FMT_FLAG_ALPHA as u64 == 0 || format.nb_components < 2 {
            return Ok(false);
        }
        let (width, height) = self.size();
        let mut row = vec![0; width];
        let mut varies = |component: c_int| -> Result<bool> {
            let mut first = None;
            for y in 0..height {
                self.read_row(component, y, &mut row)?;
                if row.iter().any(|&sample| sample != *first.get_or_insert(sample)) {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        Ok(!varies(0)? && varies(c_int::from(format.nb_components) - 1)?)
    }

    /// One that keeps both its [`stored_samples`](Self::stored_samples) and their colours. `None` if it has no such samples.
    pub fn layout_of_samples(&self) -> Option<PixelLayout> {
        self.stored_samples(&mut Vec::new()).ok()?;
        let format = self.format().ok()?;
        let has_palette = format.flags & ffi::AV_PIX_FMT_FLAG_PAL as u64 != 0;
        let full_range = self.is_full_range().ok()?;
        Some(match format.comp[0].depth {
            8 if full_range && !has_palette => PixelLayout::Gray8,
            ..=8 => PixelLayout::Palette,
            32 => PixelLayout::FloatGray,
            bits => PixelLayout::DeepGray { bits: bits as u8, full_range },
        })
    }

    /// `y` and the length of `row` lie within the component's plane.
    fn read_row(&self, component: c_int, y: usize, row: &mut [u32]) -> Result<()> {
        let mut planes = field!(self, data).map(|plane| plane.cast_const());
        let strides = field!(self, linesize);
        // SAFETY: the format is the frame's, and `row` takes that many samples of four bytes.
        unsafe {
            ffi::av_read_image_line2(
                row.as_mut_ptr().cast(),
                planes.as_mut_ptr(),
                strides.as_ptr(),
                self.format()?,
                0,
                y as c_int,
                component,
                row.len() as c_int,
                0,
                4,
            );
        }
        Ok(())
    }
}
