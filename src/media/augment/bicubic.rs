//! Pillow's bicubic interpolation, in 16 bits.

/// Of four taps, with 14 bits of fraction. Each is there twice, since 32 bits are the least that load into every lane
/// of a vector for free.
pub(crate) type Weights = [[i16; 2]; 4];

/// Red, green, blue and an unused channel, as [`widened`].
pub(crate) type Pixel = [i16; 4];

/// The bits of fraction that a level has on its way in. Each weighted sum leaves one fewer.
pub(crate) const FRACTION_BITS: i32 = 7;

/// Rounds a row's sums to the nearest level.
pub(crate) const ROW_ROUNDING: i16 = 1 << (FRACTION_BITS - 2);

/// A block's sums are less exact. Rounding them up only from three quarters keeps them within a level of Pillow's, which
/// are rounded down.
pub(crate) const BLOCK_ROUNDING: i16 = 1 << (FRACTION_BITS - 4);

/// The inner loops, which compilers vectorise badly. A CPU's own forms must give the same levels.
pub(crate) trait Bicubic: Copy {
    /// Sums four runs of levels with one set of weights. Each is at least as long as the output.
    #[inline(always)]
    fn interpolate_row(self, output: &mut [u8], runs: [&[u8]; 4], weights: &Weights) {
        interpolate_plainly(output, runs, weights);
    }

    /// The levels at a place within four rows of four pixels.
    #[inline(always)]
    fn interpolate_block(self, rows: [&[Pixel; 4]; 4], across: &Weights, down: &Weights) -> [u8; 4] {
        std::array::from_fn(|channel| {
            let columns = [0, 1, 2, 3].map(|column| weighted_sum(rows.map(|row| row[column][channel]), down));
            ((weighted_sum(columns, across) + BLOCK_ROUNDING) >> (FRACTION_BITS - 2)).clamp(0, 255) as u8
        })
    }
}

/// [`Bicubic::interpolate_row`] for every CPU.
pub(crate) fn interpolate_plainly(output: &mut [u8], [first, second, third, fourth]: [&[u8]; 4], weights: &Weights) {
    let taps = first.iter().zip(second).zip(third.iter().zip(fourth));
    for (level, ((&first, &second), (&third, &fourth))) in output.iter_mut().zip(taps) {
        let sum = weighted_sum([first, second, third, fourth].map(widened), weights);
        *level = ((sum + ROW_ROUNDING) >> (FRACTION_BITS - 1)).clamp(0, 255) as u8;
    }
}

/// For a position that is this far from the second tap to the third.
#[inline(always)]
pub(super) fn weights(share: f64) -> Weights {
    let rest = 1.0 - share;
    let inner = 1.0 + share * rest;
    let exact = [-share * rest * rest, rest * inner, share * inner, -share * share * rest];
    exact.map(|weight| [(weight * 16_384.0).round() as i16; 2])
}

#[inline(always)]
pub(super) fn widened(level: u8) -> i16 {
    i16::from(level) << FRACTION_BITS
}

#[inline(always)]
fn weighted_sum(values: [i16; 4], weights: &Weights) -> i16 {
    let product = |tap: usize| ((i32::from(values[tap]) * i32::from(weights[tap][0]) + (1 << 14)) >> 15) as i16;
    product(0) + product(1) + product(2) + product(3)
}
