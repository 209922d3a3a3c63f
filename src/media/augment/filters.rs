//! Operations that take a pixel together with its neighbours.

use super::tones::Gain;

#[derive(Default)]
pub(super) struct Scratch {
    /// A plane, or a row, with its edges repeated as far as a filter reaches.
    copy: Vec<u8>,
    sums: Vec<u16>,
}

/// The base is the plane under a 3x3 kernel with 5 in its centre and 1 elsewhere. The outermost pixels stay.
#[inline(always)]
pub(super) fn sharpen(plane: &mut [u8], [width, height]: [usize; 2], factor: f32, scratch: &mut Scratch) {
    if width < 3 || height < 3 {
        return;
    }
    let gain = Gain::new(factor);
    let Scratch { copy, sums } = scratch;
    copy.clear();
    copy.extend_from_slice(plane);
    for y in 1..height - 1 {
        sum_runs(sums, &copy[(y - 1) * width..], width, 3, width);
        let columns = sums.iter().zip(&sums[1..]).zip(&sums[2..]);
        for (level, ((left, middle), right)) in plane[y * width + 1..][..width - 2].iter_mut().zip(columns) {
            let smoothed = (left + middle + right + 4 * u16::from(*level) + 6) / 13;
            *level = gain.apply(*level, smoothed as u8);
        }
    }
}

/// Three box blurs across and three down, each rounded to levels, as Pillow approximates a Gaussian.
#[inline(always)]
pub(super) fn blur(plane: &mut [u8], [width, height]: [usize; 2], sigma: f32, scratch: &mut Scratch) {
    const PASSES: usize = 3;
    let kernel = BoxKernel::with_variance(sigma * sigma / PASSES as f32);
    let reach = kernel.radius + 1;
    let Scratch { copy, sums } = scratch;
    for _ in 0..PASSES {
        copy.clear();
        for row in plane.chunks_exact(width) {
            copy.extend(std::iter::repeat_n(row[0], reach));
            copy.extend_from_slice(row);
            copy.extend(std::iter::repeat_n(row[width - 1], reach));
        }
        for (row, padded) in plane.chunks_exact_mut(width).zip(copy.chunks_exact(width + 2 * reach)) {
            kernel.apply(row, padded, 1, sums);
        }
    }
    for _ in 0..PASSES {
        copy.clear();
        for y in 0..height + 2 * reach {
            copy.extend_from_slice(&plane[y.saturating_sub(reach).min(height - 1) * width..][..width]);
        }
        for (y, row) in plane.chunks_exact_mut(width).enumerate() {
            kernel.apply(row, &copy[y * width..], width, sums);
        }
    }
}

/// A box whose two end pixels count in part, so that it can have any variance (Gwosdek et al., 2011).
struct BoxKernel {
    /// Whole pixels on each side of the centre.
    radius: usize,
    whole_weight: u32,
    end_weight: u32,
}

impl BoxKernel {
    const FRACTION_BITS: u32 = 24;

    fn with_variance(variance: f32) -> Self {
        let radius = (((12.0 * variance + 1.0).sqrt() - 1.0) / 2.0).floor();
        let whole_pixels = 2.0 * radius + 1.0;
        let missing = whole_pixels * (3.0 * variance - radius * (radius + 1.0));
        let end_share = missing / (6.0 * ((radius + 1.0).powi(2) - variance));
        let one = 1u32 << Self::FRACTION_BITS;
        let whole_weight = (one as f32 / (2.0 * (radius + end_share) + 1.0)) as u32;
        let end_weight = one.saturating_sub(whole_pixels as u32 * whole_weight) / 2;
        Self { radius: radius as usize, whole_weight, end_weight }
    }

    /// `source` starts at the first output's first tap, and taps are `step` apart.
    #[inline(always)]
    fn apply(&self, output: &mut [u8], source: &[u8], step: usize, sums: &mut Vec<u16>) {
        let whole_pixels = 2 * self.radius + 1;
        sum_runs(sums, &source[step..], output.len(), whole_pixels, step);
        let ends = source.iter().zip(&source[(whole_pixels + 1) * step..]);
        for ((level, &sum), (&first, &last)) in output.iter_mut().zip(&*sums).zip(ends) {
            let weighted = u32::from(sum) * self.whole_weight + (u32::from(first) + u32::from(last)) * self.end_weight;
            *level = ((weighted + (1 << (Self::FRACTION_BITS - 1))) >> Self::FRACTION_BITS) as u8;
        }
    }
}

/// Adds up `count` runs of `len` levels, whose starts are `step` apart.
#[inline(always)]
fn sum_runs(sums: &mut Vec<u16>, source: &[u8], len: usize, count: usize, step: usize) {
    sums.clear();
    sums.resize(len, 0);
    for run in 0..count {
        for (sum, &level) in sums.iter_mut().zip(&source[run * step..][..len]) {
            *sum += u16::from(level);
        }
    }
}
