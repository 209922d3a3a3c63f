//! MixUp and CutMix: what a batch draws, and what that does to a pair of its clips.

use std::f64::consts::LN_2;
use std::ops::Range;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use crate::base::array::Dtype;
use crate::base::draws::Draws;
use crate::base::error::{Error, Result, require};
use crate::media::transform::{Element, Layout};

/// Mixes each clip of a batch with another, and its target likewise.
///
/// A batch is either blended (MixUp), or has one box exchanged in all its frames (CutMix). The share that a clip keeps
/// of itself is drawn once for the batch, from a Beta distribution with both parameters alpha.
///
/// ```
/// use tch_video::MixUp;
///
/// assert_eq!(MixUp::default(), MixUp::new(0.8, 1.0).probability(1.0).cutmix_share(0.5));
/// let only_blending = MixUp::new(0.2, 0.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenMixUp")]
pub struct MixUp {
    mixup_alpha: f64,
    cutmix_alpha: f64,
    probability: f64,
    cutmix_share: f64,
}

/// The settings of VideoMAE and MViT.
impl Default for MixUp {
    fn default() -> Self {
        Self::new(0.8, 1.0)
    }
}

impl MixUp {
    /// An alpha of 0 turns that kind off. The larger it is, the more evenly clips are mixed.
    pub const fn new(mixup_alpha: f64, cutmix_alpha: f64) -> Self {
        Self { mixup_alpha, cutmix_alpha, probability: 1.0, cutmix_share: 0.5 }
    }

    /// The probability that a batch is mixed at all. The default is 1.
    pub const fn probability(mut self, probability: f64) -> Self {
        self.probability = probability;
        self
    }

    /// The share of mixed batches that get CutMix, if both kinds are on. The default is 0.5.
    pub const fn cutmix_share(mut self, share: f64) -> Self {
        self.cutmix_share = share;
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (name, alpha) in [("mixup_alpha", self.mixup_alpha), ("cutmix_alpha", self.cutmix_alpha)] {
            require!(
                alpha == 0.0 || (1e-6..=1e6).contains(&alpha),
                "{name} must be 0, or from 1e-6 to 1e6, not {alpha}"
            );
        }
        require!(self.mixup_alpha > 0.0 || self.cutmix_alpha > 0.0, "mixup_alpha and cutmix_alpha cannot both be 0");
        for (name, share) in [("probability", self.probability), ("cutmix_share", self.cutmix_share)] {
            require!((0.0..=1.0).contains(&share), "mixing's {name} must be from 0 to 1, not {share}");
        }
        Ok(())
    }

    /// Whether some batches may be blended, and not cut.
    pub(crate) fn blends(&self) -> bool {
        self.mixup_alpha > 0.0 && (self.cutmix_alpha == 0.0 || self.cutmix_share < 1.0)
    }

    pub(crate) fn is_off(&self) -> bool {
        self.probability == 0.0
    }

    /// Makes one batch's choices.
    pub(crate) fn draw(&self, draws: &mut Draws) -> Mix {
        if draws.between(0.0, 1.0) >= self.probability {
            return Mix::None;
        }
        let prefers_cut = draws.between(0.0, 1.0) < self.cutmix_share;
        if self.mixup_alpha == 0.0 || prefers_cut && self.cutmix_alpha > 0.0 {
            let side = (1.0 - symmetric_beta(self.cutmix_alpha, draws)).sqrt();
            Mix::Cut { side, center: [draws.between(0.0, 1.0), draws.between(0.0, 1.0)] }
        } else {
            Mix::Blend { own_share: symmetric_beta(self.mixup_alpha, draws) }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenMixUp {
    mixup_alpha: Option<f64>,
    cutmix_alpha: Option<f64>,
    probability: Option<f64>,
    cutmix_share: Option<f64>,
}

impl TryFrom<WrittenMixUp> for MixUp {
    type Error = Error;

    fn try_from(written: WrittenMixUp) -> Result<Self> {
        let default = Self::default();
        let settings = Self {
            mixup_alpha: written.mixup_alpha.unwrap_or(default.mixup_alpha),
            cutmix_alpha: written.cutmix_alpha.unwrap_or(default.cutmix_alpha),
            probability: written.probability.unwrap_or(default.probability),
            cutmix_share: written.cutmix_share.unwrap_or(default.cutmix_share),
        };
        settings.check()?;
        Ok(settings)
    }
}

/// Cheng's rejection method BA (1978), in terms of the result's log-odds, which do not overflow for a small alpha.
fn symmetric_beta(alpha: f64, draws: &mut Draws) -> f64 {
    let spread = 1.0 / if alpha <= 1.0 { alpha } else { alpha.sqrt() };
    loop {
        let proposal = draws.between(f64::EPSILON, 1.0);
        let log_odds = spread * (proposal / (1.0 - proposal)).ln();
        let softplus = log_odds.max(0.0) + (-log_odds.abs()).exp().ln_1p();
        let log_density = 2.0 * alpha * (LN_2 - softplus) + (alpha + 1.0 / spread) * log_odds - 2.0 * LN_2;
        if log_density >= (proposal * proposal * draws.between(0.0, 1.0)).ln() {
            return 1.0 / (1.0 + (-log_odds).exp());
        }
    }
}

/// What is done to one batch. It holds for clips of any size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mix {
    None,
    Blend {
        own_share: f64,
    },
    /// Both are in shares of the frame's sides.
    Cut {
        side: f64,
        center: [f64; 2],
    },
}

impl Mix {
    /// How much of a clip of this width and height is still its own.
    pub fn own_share(self, size: [usize; 2]) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Blend { own_share } => own_share,
            Self::Cut { side, center } => {
                let [columns, rows] = cut_box(side, center, size);
                1.0 - (columns.len() * rows.len()) as f64 / (size[0] * size[1]) as f64
            }
        }
    }

    /// For CutMix: has two clips swap the box. `shape` is that of each, in the layout's order.
    pub fn swap_boxes(self, first: &mut [u8], second: &mut [u8], shape: [usize; 4], layout: Layout, dtype: Dtype) {
        let Self::Cut { side, center } = self else { return };
        let len = dtype.bytes_of(&shape);
        assert!(first.len() == len && second.len() == len);
        let [width, height] = layout.size_in(shape);
        let pixel_bytes = if layout == Layout::Thwc { shape[3] * dtype.bytes() } else { dtype.bytes() };
        let [columns, rows] = cut_box(side, center, [width, height]);
        let row_bytes = width * pixel_bytes;
        let cut = columns.start * pixel_bytes..columns.end * pixel_bytes;
        let pairs = first.chunks_exact_mut(row_bytes).zip(second.chunks_exact_mut(row_bytes));
        for (y, (first, second)) in (0..height).cycle().zip(pairs) {
            if rows.contains(&y) {
                first[cut.clone()].swap_with_slice(&mut second[cut.clone()]);
            }
        }
    }
}

/// Columns and rows, with timm's rounding.
fn cut_box(side: f64, center: [f64; 2], size: [usize; 2]) -> [Range<usize>; 2] {
    [0, 1].map(|axis| {
        let reach = (size[axis] as f64 * side) as usize / 2;
        let middle = (size[axis] as f64 * center[axis]) as usize;
        middle.saturating_sub(reach)..(middle + reach).min(size[axis])
    })
}

/// Each keeps this share of itself, and takes the rest from the other.
pub(crate) fn blend(first: &mut [u8], second: &mut [u8], element: Element, own_share: f32) {
    match element {
        Element::U8 => {
            let own_share = (own_share * 65_536.0).round() as i32;
            for (first, second) in first.iter_mut().zip(second) {
                let kept = ((i32::from(*first) - i32::from(*second)) * own_share + 32_768) >> 16;
                (*first, *second) = ((i32::from(*second) + kept) as u8, (i32::from(*first) - kept) as u8);
            }
        }
        Element::F32 => {
            for (first, second) in first.as_chunks_mut().0.iter_mut().zip(second.as_chunks_mut().0) {
                let pair = [f32::from_ne_bytes(*first), f32::from_ne_bytes(*second)];
                [*first, *second] = blended(pair, own_share).map(f32::to_ne_bytes);
            }
        }
        Element::F16 => blend_halves(first, second, own_share, f16::from_ne_bytes, f16::to_ne_bytes),
        Element::Bf16 => blend_halves(first, second, own_share, bf16::from_ne_bytes, bf16::to_ne_bytes),
    }
}

#[inline]
fn blended([first, second]: [f32; 2], own_share: f32) -> [f32; 2] {
    let other_share = 1.0 - own_share;
    [own_share * first + other_share * second, own_share * second + other_share * first]
}

/// In runs, because `half` converts slices with vector instructions.
fn blend_halves<Half: Copy + Default>(
    first: &mut [u8],
    second: &mut [u8],
    own_share: f32,
    decode: impl Fn([u8; 2]) -> Half,
    encode: impl Fn(Half) -> [u8; 2],
) where
    [Half]: HalfFloatSliceExt,
{
    const RUN: usize = 1024;
    let mut halves = [Half::default(); RUN];
    let mut floats = [[0.0; RUN]; 2];
    for (first, second) in first.as_chunks_mut().0.chunks_mut(RUN).zip(second.as_chunks_mut().0.chunks_mut(RUN)) {
        let halves = &mut halves[..first.len()];
        for (run, floats) in [&*first, &*second].into_iter().zip(&mut floats) {
            halves.iter_mut().zip(run).for_each(|(half, bytes)| *half = decode(*bytes));
            halves.convert_to_f32_slice(&mut floats[..run.len()]);
        }
        let [first_floats, second_floats] = &mut floats;
        for (first, second) in first_floats.iter_mut().zip(second_floats) {
            [*first, *second] = blended([*first, *second], own_share);
        }
        for (run, floats) in [first, second].into_iter().zip(&floats) {
            halves.convert_from_f32_slice(&floats[..run.len()]);
            run.iter_mut().zip(&*halves).for_each(|(bytes, half)| *bytes = encode(*half));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;
    use crate::base::draws::{Purpose, Seed};

    fn draws(position: u64) -> Draws {
        Seed::default().draws(Purpose::MixUp, position, 0)
    }

    #[test]
    fn shares_follow_the_beta_distribution() {
        let sample = |alpha: f64| {
            let mut draws = draws(0);
            let mut shares: Vec<f64> = (0..10_000).map(|_| symmetric_beta(alpha, &mut draws)).collect();
            shares.sort_by(f64::total_cmp);
            shares
        };
        // The cumulative distributions that have a closed form.
        let arcsine: fn(f64) -> f64 = |x| 2.0 / PI * x.sqrt().asin();
        for (alpha, below) in [(0.5, arcsine), (1.0, |x| x), (2.0, |x| x * x * (3.0 - 2.0 * x))] {
            let gaps =
                sample(alpha).into_iter().zip(0..).map(|(share, rank)| (below(share) - f64::from(rank) / 1e4).abs());
            assert!(gaps.fold(0.0, f64::max) < 0.017, "{alpha}");
        }
        for alpha in [1e-6, 0.1, 0.8, 30.0, 1e6] {
            let variance = sample(alpha).iter().map(|share| (share - 0.5).powi(2)).sum::<f64>() / 1e4;
            assert!((variance * (8.0 * alpha + 4.0) - 1.0).abs() < 0.05, "{alpha}: {variance}");
        }
    }

    #[test]
    fn each_kind_comes_with_its_probability() {
        let counts = |settings: MixUp| {
            let mut counts = [0usize; 3];
            for position in 0..2000 {
                match settings.draw(&mut draws(position)) {
                    Mix::None => counts[0] += 1,
                    Mix::Blend { .. } => counts[1] += 1,
                    Mix::Cut { .. } => counts[2] += 1,
                }
            }
            counts
        };
        assert_eq!((counts(MixUp::new(0.8, 0.0)), counts(MixUp::new(0.0, 1.0))), ([0, 2000, 0], [0, 0, 2000]));
        let uneven = counts(MixUp::default().probability(0.6).cutmix_share(0.25));
        assert!(
            uneven.iter().zip([800, 900, 300]).all(|(count, expected)| count.abs_diff(expected) < 70),
            "{uneven:?}"
        );
    }

    fn encode(values: impl Iterator<Item = f32>, element: Element) -> Vec<u8> {
        let bytes = |value: f32| match element {
            Element::U8 => vec![value as u8],
            Element::F16 => f16::from_f32(value).to_ne_bytes().to_vec(),
            Element::Bf16 => bf16::from_f32(value).to_ne_bytes().to_vec(),
            Element::F32 => value.to_ne_bytes().to_vec(),
        };
        values.flat_map(bytes).collect()
    }

    #[test]
    fn each_clip_takes_from_its_partner_in_every_layout_and_type() {
        let size @ [width, height] = [23, 10];
        // Sides of 13 and 6 about the pixel 20, 4. That gives columns from 14, and rows 1 to 6.
        let cut = Mix::Cut { side: 0.6, center: [0.9, 0.45] };
        let blend = Mix::Blend { own_share: 0.75 };
        assert_eq!([cut.own_share(size), blend.own_share(size)], [1.0 - 54.0 / 230.0, 0.75]);
        for layout in [Layout::Cthw, Layout::Tchw, Layout::Thwc] {
            let shape = layout.arrange(3, 2, height, width);
            let pixel = |at: usize| if layout == Layout::Thwc { at / 3 } else { at };
            let is_cut = |at: usize| pixel(at) % width >= 14 && (1..7).contains(&(pixel(at) / width % height));
            // Multiples of 4, so that every type holds the blends exactly.
            let value = |clip: usize, at: usize| (at * [7, 11][clip] % 61 * 4) as f32;
            for element in [Element::U8, Element::F16, Element::Bf16, Element::F32] {
                let pair = |share: &dyn Fn(usize) -> f32| {
                    let mixed = |clip, at| share(at) * value(clip, at) + (1.0 - share(at)) * value(1 - clip, at);
                    [0, 1].map(|clip| encode((0..6 * width * height).map(|at| mixed(clip, at)), element))
                };
                for (mix, expected) in [(cut, pair(&|at| f32::from(!is_cut(at)))), (blend, pair(&|_| 0.75))] {
                    let [mut first, mut second] = pair(&|_| 1.0);
                    match mix {
                        Mix::Blend { own_share } => super::blend(&mut first, &mut second, element, own_share as f32),
                        _ => mix.swap_boxes(&mut first, &mut second, shape, layout, element.into()),
                    }
                    assert!([first, second] == expected, "{mix:?} {layout:?} {element:?}");
                }
            }
        }
    }

    #[test]
    fn settings_are_read_and_checked() {
        assert_eq!(toml::from_str("cutmix_alpha = 0\nprobability = 0.5"), Ok(MixUp::new(0.8, 0.0).probability(0.5)));
        for text in ["mixup_alpha = -1", "mixup_alpha = nan", "mixup_alpha = 0\ncutmix_alpha = 0", "cutmix_share = 2"] {
            assert!(toml::from_str::<MixUp>(text).unwrap_err().to_string().contains(&text[..11]), "{text}");
        }
    }
}
