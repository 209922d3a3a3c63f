//! Random numbers that depend on a seed and a position alone.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// What numbers are drawn for. The values are part of what a seed means, so they never change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Order = 1,
    Starts = 2,
    Frames = 3,
    Transform = 4,
    Substitute = 5,
    Spread = 6,
    WithinShard = 7,
    Deal = 8,
    WithinRank = 9,
    WeightedSubstitute = 10,
    Noise = 11,
    MixUp = 12,
    MaskShape = 13,
    Mask = 14,
    Timing = 15,
    Hook = 16,
    HeldOut = 32,
}

/// The seed of one epoch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Seed {
    pub seed: u64,
    pub epoch: u64,
}

impl Seed {
    pub fn draws(self, purpose: Purpose, position: u64, part: u32) -> Draws {
        self.draws_in(0, purpose, position, part)
    }

    /// Streams are independent of each other. Each view of a sample has its own.
    pub fn draws_in(self, stream: u16, purpose: Purpose, position: u64, part: u32) -> Draws {
        let use_and_part = u64::from(stream) << 48 | (purpose as u64) << 32 | u64::from(part);
        let words = [self.seed, self.epoch, position, use_and_part];
        let mut key = [0; 32];
        key.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        Draws(ChaCha8Rng::from_seed(key))
    }
}

/// Uses only the generator's raw output, since rand's distributions may change between its releases.
#[derive(Clone, Debug)]
pub(crate) struct Draws(ChaCha8Rng);

impl Draws {
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// From 0 to `most`, inclusive.
    pub fn up_to(&mut self, most: usize) -> usize {
        ((u128::from(self.bits()) * (most as u128 + 1)) >> 64) as usize
    }

    /// From `low` up to, but not including, `high`.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.bits() >> 11) as f64 / (1u64 << 53) as f64)
    }
}

/// A shuffle of `0..len` that is computed on demand and takes no memory: a Feistel network, applied
/// again while the result is out of range.
#[derive(Clone, Debug)]
pub(crate) struct Permutation {
    len: u64,
    half_bits: u32,
    keys: [u64; 8],
}

impl Permutation {
    pub fn new(len: u64, mut draws: Draws) -> Self {
        // Very narrow networks are visibly biased.
        let half_bits = (u64::BITS - len.saturating_sub(1).leading_zeros()).div_ceil(2).max(3);
        Self { len, half_bits, keys: std::array::from_fn(|_| draws.bits()) }
    }

    pub fn get(&self, mut value: u64) -> u64 {
        assert!(value < self.len);
        let mask = (1 << self.half_bits) - 1;
        loop {
            let (mut left, mut right) = (value >> self.half_bits, value & mask);
            for key in self.keys {
                (left, right) = (right, left ^ scramble(right ^ key) & mask);
            }
            value = left << self.half_bits | right;
            if value < self.len {
                return value;
            }
        }
    }

    /// The inverse of [`get`](Self::get).
    pub fn position_of(&self, mut value: u64) -> u64 {
        assert!(value < self.len);
        let mask = (1 << self.half_bits) - 1;
        loop {
            let (mut left, mut right) = (value >> self.half_bits, value & mask);
            for key in self.keys.into_iter().rev() {
                (left, right) = (right ^ scramble(left ^ key) & mask, left);
            }
            value = left << self.half_bits | right;
            if value < self.len {
                return value;
            }
        }
    }
}

/// The finaliser of SplitMix64.
fn scramble(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shuffled(len: u64, seed: u64) -> Vec<u64> {
        let permutation = Permutation::new(len, Seed { seed, epoch: 0 }.draws(Purpose::Order, 0, 0));
        (0..len).map(|value| permutation.get(value)).collect()
    }

    #[test]
    fn a_permutation_holds_every_value_once() {
        for len in (0..70).chain([255, 256, 257, 5000]) {
            let mut values = shuffled(len, len);
            values.sort_unstable();
            assert!(values.into_iter().eq(0..len));
        }
    }

    #[test]
    fn every_value_is_equally_likely_in_every_place() {
        let mut counts = [[0; 5]; 5];
        for seed in 0..5000 {
            shuffled(5, seed).iter().enumerate().for_each(|(place, &value)| counts[place][value as usize] += 1);
        }
        assert!(counts.as_flattened().iter().all(|count| (880..1120).contains(count)), "{counts:?}");
    }
}
