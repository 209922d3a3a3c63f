//! What a picture's colour matrix, given by the codes of H.273, says about its three planes.

use super::nonlinear::{Curve, NonlinearMatrix};
use super::picture::{ColorModel, Picture};
use crate::base::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Matrix {
    /// The planes are green, blue and red.
    Identity,
    /// The kernel applies it after resampling.
    Linear(ColorModel),
    /// It is undone before resampling, in a pass of its own.
    Nonlinear(NonlinearMatrix),
}

impl Matrix {
    /// Untagged video is BT.601, as in FFmpeg. `depth` is that of the decoder's samples.
    pub fn from_codes(matrix: i32, primaries: i32, transfer: i32, depth: u8) -> Result<Self> {
        const BT2020: [f64; 2] = [0.2627, 0.0593];
        const UNSPECIFIED: i32 = 2;
        let refusal = |condition: String| {
            let message = format!("the colour matrix {matrix} ({}) is not supported{condition}", name_of(matrix));
            Error::new(ErrorKind::Unsupported, message)
        };
        let derived_weights =
            || luma_weights(primaries).ok_or_else(|| refusal(format!(" with the colour primaries {primaries}")));
        let curve = || {
            Curve::from_code(transfer).ok_or_else(|| refusal(format!(" with the transfer characteristics {transfer}")))
        };
        let ycbcr = |[red, blue]: [f64; 2]| Self::Linear(ColorModel::YCbCr(red as f32, blue as f32));
        let constant_luminance = |weights, curve| Self::Nonlinear(NonlinearMatrix::constant_luminance(weights, curve));
        Ok(match matrix {
            0 => Self::Identity,
            1 => Self::Linear(ColorModel::BT709),
            UNSPECIFIED | 5 | 6 => Self::Linear(ColorModel::BT601),
            4 => ycbcr([0.30, 0.11]),
            7 => ycbcr([0.212, 0.087]),
            8 => Self::Linear(ColorModel::YCgCo),
            9 => ycbcr(BT2020),
            // BT.2020 defines its own curve, which is that of BT.709.
            10 if transfer == UNSPECIFIED => constant_luminance(BT2020, Curve::Bt709),
            10 => constant_luminance(BT2020, curve()?),
            12 => ycbcr(derived_weights()?),
            13 => constant_luminance(derived_weights()?, curve()?),
            16 => Self::Nonlinear(NonlinearMatrix::ReversibleYCgCo { depth, rgb_depth: depth - 2 }),
            17 => Self::Nonlinear(NonlinearMatrix::ReversibleYCgCo { depth, rgb_depth: depth - 1 }),
            // SMPTE 2085 holds XYZ and not RGB. ICtCp and IPT-C2 are for HDR, and need tone mapping to be of use: in
            // coded RGB, their rounding shifts a colour's weakest channel by up to 8 levels of 255.
            _ => return Err(refusal(String::new())),
        })
    }

    /// The picture as the kernel can paint it. `rgb_planes` is memory for a converted copy.
    pub fn apply<'a>(self, mut picture: Picture<'a>, rgb_planes: &'a mut [Vec<u8>; 3]) -> Picture<'a> {
        match self {
            Self::Identity => {
                picture.planes.rotate_right(1);
                Picture { model: ColorModel::Rgb, ..picture }
            }
            Self::Linear(model) => Picture { model, ..picture },
            Self::Nonlinear(matrix) => matrix.convert(&picture, rgb_planes),
        }
    }
}

/// For the matrices that can be refused.
fn name_of(matrix: i32) -> &'static str {
    match matrix {
        10 => "BT.2020 constant luminance",
        11 => "SMPTE 2085, Y'D'zD'x",
        12 => "chromaticity-derived non-constant luminance",
        13 => "chromaticity-derived constant luminance",
        14 => "ICtCp",
        15 => "IPT-C2",
        _ => "reserved",
    }
}

/// A point in the CIE's diagram of chromaticities.
type Point = [f64; 2];
/// For each channel of the result, the weight of each channel of the input.
pub(super) type Mix = [[f32; 3]; 3];

const D65: Point = [0.3127, 0.3290];
const BT709_PRIMARIES: [Point; 3] = [[0.640, 0.330], [0.300, 0.600], [0.150, 0.060]];
const BT2020_PRIMARIES: [Point; 3] = [[0.708, 0.292], [0.170, 0.797], [0.131, 0.046]];

/// Red, green and blue, and white.
fn chromaticities(primaries: i32) -> Option<([Point; 3], Point)> {
    const ILLUMINANT_C: Point = [0.310, 0.316];
    const P3: [Point; 3] = [[0.680, 0.320], [0.265, 0.690], [0.150, 0.060]];
    Some(match primaries {
        1 => (BT709_PRIMARIES, D65),
        4 => ([[0.670, 0.330], [0.210, 0.710], [0.140, 0.080]], ILLUMINANT_C),
        5 => ([[0.640, 0.330], [0.290, 0.600], [0.150, 0.060]], D65),
        6 | 7 => ([[0.630, 0.340], [0.310, 0.595], [0.155, 0.070]], D65),
        8 => ([[0.681, 0.319], [0.243, 0.692], [0.145, 0.049]], ILLUMINANT_C),
        9 => (BT2020_PRIMARIES, D65),
        11 => (P3, [0.314, 0.351]),
        12 => (P3, D65),
        22 => ([[0.630, 0.340], [0.295, 0.605], [0.155, 0.077]], D65),
        _ => return None,
    })
}

/// A point is a mix of the corners of a triangle, each weighted by the area opposite it.
fn shares([red, green, blue]: [Point; 3], point: Point) -> [f64; 3] {
    let area = |a: Point, b: Point, c: Point| (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
    [area(point, green, blue), area(red, point, blue), area(red, green, point)]
        .map(|part| part / area(red, green, blue))
}

/// The shares of red and blue in the luminance of white.
fn luma_weights(primaries: i32) -> Option<[f64; 2]> {
    let (corners, white) = chromaticities(primaries)?;
    let in_white = shares(corners, white);
    Some([0, 2].map(|corner| in_white[corner] * corners[corner][1] / white[1]))
}

/// For linear light. White stays white. Unknown primaries count as those of BT.2020, which HDR has as a rule.
pub(super) fn to_bt709_primaries(primaries: i32) -> Mix {
    let corners = chromaticities(primaries).map_or(BT2020_PRIMARIES, |(corners, _)| corners);
    let in_own_white = shares(corners, D65);
    let in_new_white = shares(BT709_PRIMARIES, D65);
    let weight =
        |new: usize, own: usize| shares(BT709_PRIMARIES, corners[own])[new] * in_own_white[own] / in_new_white[new];
    [0, 1, 2].map(|new| [0, 1, 2].map(|own| weight(new, own) as f32))
}
