//! A decoded picture as the kernel reads it, and what its numbers mean.

use serde::{Deserialize, Serialize};

use crate::media::transform::ColorMap;

#[derive(Clone, Copy)]
pub(crate) struct Plane<'a> {
    /// Samples of one byte, or of two in little-endian order.
    pub data: &'a [u8],
    /// Bytes from one row to the next.
    pub stride: usize,
    /// Width and height in samples.
    pub size: [usize; 2],
    /// The plane is subsampled by two to these powers.
    pub shift: [u8; 2],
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
        let (luma_gain, chroma_gain, black) =
            if full_range { (1.0, 0.5, 0.0) } else { (219.0 / 255.0, 112.0 / 255.0, 16.0) };
        let (green, to_cb, to_cr) = (1.0 - red - blue, chroma_gain / (1.0 - blue), chroma_gain / (1.0 - red));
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
    pub depth: u8,
    pub model: ColorModel,
    pub full_range: bool,
    /// Where a chroma sample lies among the luma samples that it covers: 0 on the first, 1 on the last.
    pub chroma_siting: [f64; 2],
}

impl Picture<'_> {
    pub(super) fn sample_bytes(&self) -> usize {
        if self.depth > 8 { 2 } else { 1 }
    }

    /// From the planes' samples to RGB in 0..=255.
    pub(super) fn to_rgb(&self) -> ColorMap {
        let unit = (1u32 << (self.depth - 8)) as f32;
        let (luma_gain, chroma_gain, black) = match self.full_range {
            true => (255.0 / (256.0 * unit - 1.0), 255.0 / (256.0 * unit - 1.0), 0.0),
            false => (255.0 / (219.0 * unit), 255.0 / (224.0 * unit), 16.0 * unit),
        };
        let offset = -luma_gain * black;
        let chroma = match self.model {
            ColorModel::Rgb => {
                return [[luma_gain, 0.0, 0.0, offset], [0.0, luma_gain, 0.0, offset], [0.0, 0.0, luma_gain, offset]];
            }
            ColorModel::Grey => [[0.0; 2]; 3],
            // H.273 scales RGB to the range and then mixes it, so this chroma has luma's gain.
            ColorModel::YCgCo => [[-1.0, 1.0], [1.0, 0.0], [-1.0, -1.0]].map(|row| row.map(|sign| sign * luma_gain)),
            ColorModel::YCbCr(red, blue) => {
                let (from_cr, from_cb, green) = (2.0 * (1.0 - red), 2.0 * (1.0 - blue), 1.0 - red - blue);
                [[0.0, from_cr], [-from_cb * blue / green, -from_cr * red / green], [from_cb, 0.0]]
                    .map(|row| row.map(|weight| weight * chroma_gain))
            }
        };
        chroma.map(|[first, second]| [luma_gain, first, second, offset - (first + second) * 128.0 * unit])
    }
}
