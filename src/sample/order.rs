//! The order in which an epoch visits videos.

use std::ops::Range;
use std::sync::Arc;

use crate::draws::{Permutation, Purpose, Seed};
use crate::error::{Result, require};

/// Members of a shard are shuffled within blocks of this many.
const SHARD_BLOCK: u64 = 256;

#[derive(Clone, Debug)]
pub(crate) enum Order {
    Listed,
    Shuffled,
    /// Shards in random order, each read nearly from front to back. They cover all videos.
    ByShard(Arc<[Range<usize>]>),
    /// Drawn with replacement, by these running totals of the weights.
    Weighted(Arc<[f64]>),
}

impl Order {
    pub fn weighted(weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        let (mut totals, mut total) = (Vec::new(), 0.0);
        for weight in weights {
            require!(weight.is_finite() && weight >= 0.0, "a weight must be zero or positive, not {weight}");
            total += weight;
            totals.push(total);
        }
        require!(total > 0.0 && total.is_finite(), "the weights must have a positive, finite sum");
        Ok(Self::Weighted(totals.into()))
    }
}

/// One epoch's order, computed on demand, so that its cost does not grow with the dataset.
pub(super) struct Visits {
    order: Order,
    seed: Seed,
    shuffle: Permutation,
    /// For shards: the first visit of each, in this epoch's order.
    shard_starts: Vec<u64>,
}

impl Visits {
    pub fn new(order: &Order, videos: usize, seed: Seed) -> Self {
        let shards = if let Order::ByShard(shards) = order { &shards[..] } else { &[] };
        let shuffled = if shards.is_empty() { videos } else { shards.len() };
        let shuffle = Permutation::new(shuffled as u64, seed.draws(Purpose::Order, 0, 0));
        let lengths = (0..shards.len() as u64).map(|nth| shards[shuffle.get(nth) as usize].len() as u64);
        let shard_starts = lengths.scan(0, |next, len| Some(std::mem::replace(next, *next + len))).collect();
        Self { order: order.clone(), seed, shuffle, shard_starts }
    }

    pub fn video(&self, visit: u64) -> usize {
        match &self.order {
            Order::Listed => visit as usize,
            Order::Shuffled => self.shuffle.get(visit) as usize,
            Order::Weighted(totals) => {
                let point = self.seed.draws(Purpose::Order, visit, 1).between(0.0, totals[totals.len() - 1]);
                totals.partition_point(|&total| total <= point).min(totals.len() - 1)
            }
            Order::ByShard(shards) => {
                let nth = self.shard_starts.partition_point(|&start| start <= visit) - 1;
                let (shard, offset) = (&shards[self.shuffle.get(nth as u64) as usize], visit - self.shard_starts[nth]);
                let block = offset / SHARD_BLOCK * SHARD_BLOCK;
                let draws = self.seed.draws(Purpose::WithinShard, shard.start as u64 + block, 0);
                let within = Permutation::new(SHARD_BLOCK.min(shard.len() as u64 - block), draws);
                shard.start + (block + within.get(offset - block)) as usize
            }
        }
    }
}
