//! A decoded picture as the kernel reads it, and what its numbers mean.

use std::mem::MaybeUninit;
use std::slice;

use serde::{Deserialize, Serialize};

use crate::media::transform::ColorMap;

/// Rows of samples: of one byte, or of two in little-endian order.
#[derive(Clone, Copy)]
pub(crate) struct Plane<'a> {
    /// Rows start `stride` apart, and their `row_bytes` are initialised. FFmpeg may never have written those between.
    memory: &'a [MaybeUninit<u8>],
    stride: usize,
    row_bytes: usize,
    /// Width and height in samples.
    pub size: [usize; 2],
    /// The plane is subsampled by two to these powers.
    pub shift: [u8; 2],
}

impl<'a> Plane<'a> {
    /// Rows that lie end to end.
    pub fn packed(data: &'a [u8], row_bytes: usize, size: [usize; 2], shift: [u8; 2]) -> Self {
        // SAFETY: the two types have one layout, and all of the memory is initialised.
        unsafe {
            Self::padded(slice::from_raw_parts(data.as_ptr().cast(), data.len()), row_bytes, row_bytes, size, shift)
        }
    }

    /// # Safety
    ///
    /// From each multiple of `stride`, `row_bytes` bytes are initialised.
    pub unsafe fn padded(
        memory: &'a [MaybeUninit<u8>],
        stride: usize,
        row_bytes: usize,
        size: [usize; 2],
        shift: [u8; 2],
    ) -> Self {
        Self { memory, stride, row_bytes, size, shift }
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [u8] {
        let row = &self.memory[y.saturating_mul(self.stride)..][..self.row_bytes];
        // SAFETY: a row is initialised.
        unsafe { slice::from_raw_parts(row.as_ptr().cast(), row.len()) }
    }

    /// Where a row starts, or would start.
    #[inline(always)]
    pub(super) fn address_of_row(&self, y: usize) -> *const u8 {
        self.memory.as_ptr().wrapping_add(y * self.stride).cast()
    }
}

/// The clip cache stores it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ColorModel {
    Grey,
    Rgb,
    /// With the weights of red and blue in luma.
    YCbCr(f32, f32),
    YCgCo,
}

impl ColorModel {
    pub const BT601: Self = Self::YCbCr(0.299, 0.114);
    pub const BT709: Self = Self::YCbCr(0.2126, 0.0722);

    /// From RGB to 8-bit luma and chroma. Models other than YCbCr count as BT.601.
    pub fn encoding(self, full_range: bool) -> ColorMap {
        let Self::YCbCr(red, blue) = self else { return Self::BT601.encoding(full_range) };
        let luma_gain = if full_range { 1.0 } else { 219.0 / 255.0 };
        let chroma_gain = if full_range { 0.5 } else { 112.0 / 255.0 };
        let black = if full_range { 0.0 } else { 16.0 };
        let green = 1.0 - red - blue;
        let to_cb = chroma_gain / (1.0 - blue);
        let to_cr = chroma_gain / (1.0 - red);
        [
            [red * luma_gain, green * luma_gain, blue * luma_gain, black],
            [-red * to_cb, -green * to_cb, chroma_gain, 128.0],
            [chroma_gain, -green * to_cr, -blue * to_cr, 128.0],
        ]
    }
}

pub(crate) struct Picture<'a> {
    /// One for grey, or else three.
    pub planes: Vec<Plane<'a>>,
    /// From 8 to 16 bits. Stored samples may also be floats, which have 32.
    pub depth: u8,
    pub model: ColorModel,
    pub full_range: bool,
    /// Where a chroma sample lies among the luma samples that it covers: 0 on the first, 1 on the last.
    pub chroma_siting: [f64; 2],
    /// Its samples may be measurements or ids, which 8 bits would spoil: the file has more than 8 bits of grey or RGB, or
    /// more than the 10 of ordinary video.
    pub is_deep: bool,
}

impl<'a> Picture<'a> {
    /// Labels or depth, as they are stored: bytes, 16-bit numbers or floats.
    pub fn of_samples(samples: &'a [u8], size: [usize; 2]) -> Self {
        let row_bytes = samples.len() / size[1];
        Self {
            planes: vec![Plane::packed(samples, row_bytes, size, [0, 0])],
            depth: (8 * row_bytes / size[0]) as u8,
            model: ColorModel::Grey,
            full_range: true,
            chroma_siting: [0.5; 2],
            is_deep: true,
        }
    }

    /// Ordinary video that a pass of its own has converted.
    pub(super) fn of_16_bit_rgb(planes: &'a [Vec<u8>; 3], size: [usize; 2]) -> Self {
        let planes = planes.iter().map(|data| Plane::packed(data, 2 * size[0], size, [0, 0])).collect();
        Self { planes, depth: 16, model: ColorModel::Rgb, full_range: true, chroma_siting: [0.5; 2], is_deep: false }
    }

    pub(super) fn sample_bytes(&self) -> usize {
        usize::from(self.depth).div_ceil(8)
    }

    /// From the planes' samples to RGB in 0..=255.
    pub(super) fn to_rgb(&self) -> ColorMap {
        let unit = (1u32 << (self.depth - 8)) as f32;
        let span = |limited: f32| if self.full_range { 256.0 * unit - 1.0 } else { limited * unit };
        let luma_gain = 255.0 / span(219.0);
        let chroma_gain = 255.0 / span(224.0);
        let black = if self.full_range { 0.0 } else { 16.0 * unit };
        let offset = -luma_gain * black;
        let chroma = match self.model {
            ColorModel::Rgb => {
                return [[luma_gain, 0.0, 0.0, offset], [0.0, luma_gain, 0.0, offset], [0.0, 0.0, luma_gain, offset]];
            }
            ColorModel::Grey => [[0.0; 2]; 3],
            // H.273 scales RGB to the range and then mixes it, so this chroma has luma's gain.
            ColorModel::YCgCo => [[-1.0, 1.0], [1.0, 0.0], [-1.0, -1.0]].map(|row| row.map(|sign| sign * luma_gain)),
            ColorModel::YCbCr(red, blue) => {
                let from_cr = 2.0 * (1.0 - red);
                let from_cb = 2.0 * (1.0 - blue);
                let green = 1.0 - red - blue;
                [[0.0, from_cr], [-from_cb * blue / green, -from_cr * red / green], [from_cb, 0.0]]
                    .map(|row| row.map(|weight| weight * chroma_gain))
            }
        };
        chroma.map(|[first, second]| [luma_gain, first, second, offset - (first + second) * 128.0 * unit])
    }
}
