//! The choices for how pixels are resampled, scaled and stored.

use serde::{Deserialize, Serialize};

use crate::base::array::Dtype;
use crate::base::error::{Result, require};

pub(super) const LONGEST_SIDE: usize = 1 << 16;

/// A width and a height. One number converts into a square, and a pair into `(width, height)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub(crate) [usize; 2]);

impl From<usize> for Size {
    fn from(side: usize) -> Self {
        Self([side, side])
    }
}

impl From<(usize, usize)> for Size {
    fn from((width, height): (usize, usize)) -> Self {
        Self([width, height])
    }
}

/// How pixels are resampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Filter {
    /// As torch's `bilinear` with `antialias=True`.
    #[default]
    Bilinear,
    /// As torch's `bilinear` with `antialias=False`, which pytorchvideo uses.
    BilinearNoAntialias,
    /// As torch's `bicubic` with `antialias=True`.
    Bicubic,
    /// The mean over each output pixel's area, as OpenCV's `INTER_AREA`.
    Area,
    /// The source pixel under each output pixel's centre, as torch's `nearest-exact`.
    Nearest,
}

/// The order of a clip's dimensions: channel, time, height and width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Layout {
    /// What 3D convolutions take.
    #[default]
    Cthw,
    /// A sequence of images.
    Tchw,
    /// Interleaved channels.
    Thwc,
}

impl Layout {
    /// Puts one value for each dimension into this order.
    pub(crate) fn arrange<T>(self, channels: T, time: T, height: T, width: T) -> [T; 4] {
        match self {
            Self::Cthw => [channels, time, height, width],
            Self::Tchw => [time, channels, height, width],
            Self::Thwc => [time, height, width, channels],
        }
    }

    /// The width and the height of a clip of this shape.
    pub(crate) fn size_in(self, shape: [usize; 4]) -> [usize; 2] {
        if self == Self::Thwc { [shape[2], shape[1]] } else { [shape[3], shape[2]] }
    }

    pub(crate) fn time_dimension(self) -> usize {
        usize::from(self == Self::Cthw)
    }
}

/// The channels that are delivered. Grey is `0.299 R + 0.587 G + 0.114 B`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Color {
    /// Three channels in `video`.
    #[default]
    Rgb,
    /// One channel in `video`.
    Gray,
    /// Three channels in `video` and one in `gray`, from one decode.
    RgbAndGray,
}

pub(crate) const GRAY_WEIGHTS: [f32; 3] = [0.299, 0.587, 0.114];

/// Maps each channel to `(value / 255 - mean) / std`. Grey uses the averages of the three.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Normalization {
    pub(crate) mean: [f32; 3],
    pub(crate) std: [f32; 3],
}

impl Normalization {
    /// Means and standard deviations of red, green and blue, on a scale of 0 to 1. Figures on the scale of 0 to 255
    /// are refused when they are used.
    pub const fn new(mean: [f32; 3], std: [f32; 3]) -> Self {
        Self { mean, std }
    }

    /// The means of red, green and blue.
    pub const fn mean(&self) -> [f32; 3] {
        self.mean
    }

    /// The standard deviations of red, green and blue.
    pub const fn std(&self) -> [f32; 3] {
        self.std
    }

    pub(crate) fn check(&self) -> Result<()> {
        /// It would leave a sixteenth of the range. The deviations of images are near 58 on the scale of 0 to 255.
        const DEVIATION_IN_LEVELS: f32 = 16.0;
        let Self { mean, std } = self;
        let is_sound = mean.iter().all(|it| it.is_finite()) && std.iter().all(|it| it.is_finite() && *it > 0.0);
        require!(is_sound, "normalisation needs finite means and positive deviations, not {mean:?} and {std:?}");
        require!(
            mean.iter().all(|it| it.abs() <= 1.0) && std.iter().all(|it| *it < DEVIATION_IN_LEVELS),
            "the normalisation has the means {mean:?} and the deviations {std:?}, but its scale is 0 to 1: divide \
             both by 255"
        );
        Ok(())
    }
}

/// The normalisation of pytorchvideo's and SlowFast's Kinetics models.
pub const KINETICS: Normalization = Normalization::new([0.45; 3], [0.225; 3]);
/// The normalisation of ImageNet backbones.
pub const IMAGENET: Normalization = Normalization::new([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
/// The normalisation of OpenAI's CLIP.
pub const OPENAI_CLIP: Normalization =
    Normalization::new([0.481_454_66, 0.457_827_5, 0.408_210_73], [0.268_629_54, 0.261_302_6, 0.275_777_1]);
/// Values from 0 to 1.
pub const UNIT_RANGE: Normalization = Normalization::new([0.0; 3], [1.0; 3]);

/// The element types that the pixel kernel writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Element {
    U8,
    F16,
    Bf16,
    #[default]
    F32,
}

impl From<Element> for Dtype {
    fn from(element: Element) -> Self {
        match element {
            Element::U8 => Self::U8,
            Element::F16 => Self::F16,
            Element::Bf16 => Self::Bf16,
            Element::F32 => Self::F32,
        }
    }
}

impl Element {
    pub fn of(dtype: Dtype) -> Option<Self> {
        [Self::U8, Self::F16, Self::Bf16, Self::F32].into_iter().find(|&element| dtype == element.into())
    }

    pub fn bytes(self) -> usize {
        Dtype::from(self).bytes()
    }
}

/// Everything about a clip's tensor but its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PixelFormat {
    pub is_gray: bool,
    pub element: Element,
    pub layout: Layout,
}

impl PixelFormat {
    pub fn channels(self) -> usize {
        if self.is_gray { 1 } else { 3 }
    }

    pub fn shape(self, frames: usize, [width, height]: [usize; 2]) -> [usize; 4] {
        self.layout.arrange(self.channels(), frames, height, width)
    }
}
