//! Augmentation with its random choices made: what is done to every frame of one clip.

use std::ops::Range;

use super::affine::Affine;

/// A change to a frame of 8-bit RGB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    AutoContrast,
    Equalize,
    Invert,
    /// Keeps this many of the top bits.
    Posterize(u8),
    /// Inverts levels from this one up.
    Solarize(u16),
    /// Adds this to levels below 128.
    SolarizeAdd(u8),
    /// This and the next three scale a level's distance from a base: here the pixel's grey.
    Saturation(f32),
    /// From the frame's mean grey.
    Contrast(f32),
    /// From black.
    Brightness(f32),
    /// From the smoothed frame.
    Sharpness(f32),
    /// In turns of the colour wheel.
    Hue(f32),
    /// A Gaussian's deviation, in pixels.
    Blur(f32),
    /// Each pixel reads the frame where this map takes its centre.
    Warp(Affine),
    /// As `Warp`, but values stay whole, as a mask needs them. Pixels from outside the frame get this colour.
    Move(Affine, [u8; 3]),
}

impl Operation {
    /// Anticlockwise, about the middle of a frame of this size.
    pub fn rotation(degrees: f64, size: [usize; 2]) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let [x, y] = size.map(|side| side as f64 / 2.0);
        Self::Warp(Affine([[cos, -sin, x - cos * x + sin * y], [sin, cos, y - sin * x - cos * y]]))
    }

    /// Pixels read further along `axis` by `slope` times their other coordinate.
    pub fn shear(axis: usize, slope: f64) -> Self {
        let mut map = Affine::IDENTITY;
        map.0[axis][1 - axis] = slope;
        Self::Warp(map)
    }

    /// Pixels read further along `axis` by this share of the frame.
    pub fn translation(axis: usize, share: f64, size: [usize; 2]) -> Self {
        let mut map = Affine::IDENTITY;
        map.0[axis][2] = share * size[axis] as f64;
        Self::Warp(map)
    }
}

/// A box that is filled with noise in every frame.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Erasure {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    pub noise_seed: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Augmented {
    /// In order, before normalising.
    pub operations: Vec<Operation>,
    /// After normalising.
    pub erasures: Vec<Erasure>,
}

impl Augmented {
    pub fn moves_exact_values(&self) -> bool {
        self.operations.iter().any(|operation| matches!(operation, Operation::Move(..)))
    }

    pub fn warps(&self) -> Vec<Affine> {
        let warp = |operation: &Operation| match *operation {
            Operation::Warp(map) | Operation::Move(map, _) => Some(map),
            _ => None,
        };
        self.operations.iter().filter_map(warp).collect()
    }
}
