//! The noise that fills an erased box.

use std::f64::consts::TAU;

use crate::base::draws::{Draws, Purpose, Seed};
use crate::base::process::PerProcess;

const QUANTILE_BITS: usize = 12;
const QUANTILES: usize = 1 << QUANTILE_BITS;

/// Equally likely values of a standard normal distribution, found by summing its density outward from 0.
static NORMAL: PerProcess<[f32; QUANTILES]> = PerProcess::new(|| {
    const STEP: f64 = 1e-4;
    let mut values = [0.0; QUANTILES];
    let mut value = 0.0;
    let mut probability = 0.0;
    for rank in 0..QUANTILES / 2 {
        while probability < (rank as f64 + 0.5) / QUANTILES as f64 {
            probability += STEP * f64::exp(-0.5 * value * value) / TAU.sqrt();
            value += STEP;
        }
        values[2 * rank] = value as f32;
        values[2 * rank + 1] = -value as f32;
    }
    values
});

/// Standard normal numbers for one frame.
pub(crate) struct Noise(Draws);

impl Noise {
    pub fn new(seed: u64, frame: usize) -> Self {
        Self(Seed { seed, epoch: 0 }.draws(Purpose::Noise, frame as u64, 0))
    }

    pub fn fill(&mut self, values: &mut [f32]) {
        let normal = &*NORMAL;
        for group in values.chunks_mut(u64::BITS as usize / QUANTILE_BITS) {
            let mut bits = self.0.bits();
            for value in group {
                *value = normal[bits as usize % QUANTILES];
                bits >>= QUANTILE_BITS;
            }
        }
    }
}
