//! Colour matrices that no linear map undoes. They are rare, so this is plain code, a pixel at a time.

use super::picture::{Picture, Plane};

type Triple = [f64; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NonlinearMatrix {
    /// Luma is mixed from linear light, and not from the coded red, green and blue.
    ConstantLuminance {
        /// Of red and blue in luminance.
        weights: [f64; 2],
        /// For red and blue: how far below and above luma they can be.
        reaches: [[f64; 2]; 2],
        curve: Curve,
    },
    /// Integer steps that keep RGB of `rgb_depth` bits whole in samples of `depth` bits.
    ReversibleYCgCo { depth: u8, rgb_depth: u8 },
}

impl NonlinearMatrix {
    pub(super) fn constant_luminance(weights: [f64; 2], curve: Curve) -> Self {
        let reaches = weights.map(|weight| [curve.encode(1.0 - weight), 1.0 - curve.encode(weight)]);
        Self::ConstantLuminance { weights, reaches, curve }
    }

    /// The picture in 16-bit RGB, with the transfer curve and the primaries that it had.
    pub(super) fn convert<'a>(self, picture: &Picture, rgb_planes: &'a mut [Vec<u8>; 3]) -> Picture<'a> {
        let size = picture.planes[0].size;
        rgb_planes.iter_mut().for_each(Vec::clear);
        for y in 0..size[1] {
            for x in 0..size[0] {
                let samples = [0, 1, 2].map(|plane| interpolated(picture, &picture.planes[plane], [x, y]));
                for (plane, value) in rgb_planes.iter_mut().zip(self.rgb_of(samples, picture)) {
                    plane.extend(((value * 65_535.0 + 0.5) as u16).to_le_bytes());
                }
            }
        }
        Picture { is_deep: picture.is_deep, ..Picture::of_16_bit_rgb(rgb_planes, size) }
    }

    /// From 0 to 1, for colours within the gamut.
    fn rgb_of(self, samples: Triple, picture: &Picture) -> Triple {
        match self {
            Self::ConstantLuminance { weights: [red_weight, blue_weight], reaches, curve } => {
                let [luma, cb, cr] = normalized(samples, picture);
                let restored = |chroma: f64, reach: [f64; 2]| luma + 2.0 * chroma * reach[usize::from(chroma > 0.0)];
                let red = restored(cr, reaches[0]);
                let blue = restored(cb, reaches[1]);
                let green_light =
                    curve.decode(luma) - red_weight * curve.decode(red) - blue_weight * curve.decode(blue);
                [red, curve.encode(green_light / (1.0 - red_weight - blue_weight)), blue]
            }
            Self::ReversibleYCgCo { depth, rgb_depth } => {
                // swscale widens the samples that it unpacks.
                let widening = f64::from(1 << (picture.depth - depth));
                let [luma, cg, co] = samples.map(|sample| (sample / widening).round() as i32);
                let [cg, co] = [cg, co].map(|chroma| chroma - (1 << (depth - 1)));
                let between_red_and_blue = luma - (cg >> 1);
                let blue = between_red_and_blue - (co >> 1);
                let (black, span) = luma_range(rgb_depth, picture.full_range);
                [blue + co, between_red_and_blue + cg, blue].map(|level| (f64::from(level) - black) / span)
            }
        }
    }
}

/// The level of black, and the distance from there to white.
fn luma_range(depth: u8, full_range: bool) -> (f64, f64) {
    let levels = f64::from(1 << depth);
    if full_range { (0.0, levels - 1.0) } else { (levels * 16.0 / 256.0, levels * 219.0 / 256.0) }
}

/// Luma from 0 to 1, and chroma from -0.5 to 0.5.
fn normalized([luma, first, second]: Triple, picture: &Picture) -> Triple {
    let (black, span) = luma_range(picture.depth, picture.full_range);
    let chroma_span = if picture.full_range { span } else { span * 224.0 / 219.0 };
    let neutral = f64::from(1 << (picture.depth - 1));
    [(luma - black) / span, (first - neutral) / chroma_span, (second - neutral) / chroma_span]
}

/// A plane's value at a luma sample, interpolated linearly as in the kernel.
pub(super) fn interpolated(picture: &Picture, plane: &Plane, position: [usize; 2]) -> f64 {
    let [x, y] = [0, 1].map(|axis| {
        let factor = f64::from(1 << plane.shift[axis]);
        ((position[axis] as f64 - picture.chroma_siting[axis] * (factor - 1.0)) / factor).max(0.0)
    });
    let sample = |column: usize, row: usize| {
        let bytes = &plane.row(row.min(plane.size[1] - 1))[column.min(plane.size[0] - 1) * picture.sample_bytes()..];
        if picture.sample_bytes() == 1 { f64::from(bytes[0]) } else { u16::from_le_bytes([bytes[0], bytes[1]]).into() }
    };
    let in_row = |row| sample(x as usize, row) * (1.0 - x.fract()) + sample(x as usize + 1, row) * x.fract();
    in_row(y as usize) * (1.0 - y.fract()) + in_row(y as usize + 1) * y.fract()
}

/// A transfer curve, between linear light and the coded signal. Both run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    Bt709,
    Srgb,
    Gamma(f64),
}

const BT709_GAIN: f64 = 1.099_296_826_809_442;
const BT709_KNEE: f64 = 0.018_053_968_510_807;

impl Curve {
    /// By the codes of H.273. PQ and HLG are left out: with them, a bright red or blue drowns green in rounding.
    pub(super) fn from_code(code: i32) -> Option<Self> {
        match code {
            1 | 6 | 14 | 15 => Some(Self::Bt709),
            4 => Some(Self::Gamma(2.2)),
            5 => Some(Self::Gamma(2.8)),
            8 => Some(Self::Gamma(1.0)),
            13 => Some(Self::Srgb),
            _ => None,
        }
    }

    fn encode(self, light: f64) -> f64 {
        let light = light.max(0.0);
        match self {
            Self::Bt709 if light < BT709_KNEE => 4.5 * light,
            Self::Bt709 => BT709_GAIN * light.powf(0.45) - (BT709_GAIN - 1.0),
            Self::Srgb if light < 0.003_130_8 => 12.92 * light,
            Self::Srgb => 1.055 * light.powf(1.0 / 2.4) - 0.055,
            Self::Gamma(gamma) => light.powf(1.0 / gamma),
        }
    }

    fn decode(self, signal: f64) -> f64 {
        let signal = signal.clamp(0.0, 1.0);
        match self {
            Self::Bt709 if signal < 4.5 * BT709_KNEE => signal / 4.5,
            Self::Bt709 => ((signal + BT709_GAIN - 1.0) / BT709_GAIN).powf(1.0 / 0.45),
            Self::Srgb if signal < 0.040_45 => signal / 12.92,
            Self::Srgb => ((signal + 0.055) / 1.055).powf(2.4),
            Self::Gamma(gamma) => signal.powf(gamma),
        }
    }
}
