//! The order in which an epoch visits videos, and the way back from a video to its visits.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::weights::Weights;
use crate::base::draws::{Permutation, Purpose, Seed};

/// Members of a shard are shuffled within blocks of this many.
const SHARD_BLOCK: u64 = 256;

#[derive(Clone, Debug)]
pub(crate) enum Order {
    Listed,
    Shuffled,
    /// Shards in random order, each read nearly from front to back. They cover all videos.
    ByShard(Arc<[Range<usize>]>),
    /// The videos are dealt to this many ranks once, and each epoch shuffles them within their rank.
    ByRank(usize),
    /// Drawn with replacement.
    Weighted(Weights),
}

/// One epoch's order, computed on demand, so that its cost does not grow with the dataset.
pub(super) struct VisitOrder {
    order: Order,
    videos: u64,
    seed: Seed,
    /// Of the shards if there are any, and else of the videos.
    shuffle: Permutation,
    /// For shards: the first visit of each, in this epoch's order.
    shard_starts: Vec<u64>,
    /// Draws with replacement cannot be inverted, so they are listed: every video and visit, sorted.
    drawn: OnceLock<Vec<(u32, u32)>>,
}

impl VisitOrder {
    /// For a weighted order, `videos` is the number that are drawn.
    pub fn new(order: &Order, videos: usize, seed: Seed) -> Self {
        let order_draws = seed.draws(Purpose::Order, 0, 0);
        let shuffle = match order {
            Order::ByShard(shards) => Permutation::new(shards.len() as u64, order_draws),
            Order::ByRank(_) => Permutation::new(videos as u64, Seed { epoch: 0, ..seed }.draws(Purpose::Deal, 0, 0)),
            _ => Permutation::new(videos as u64, order_draws),
        };
        let mut shard_starts = Vec::new();
        if let Order::ByShard(shards) = order {
            let mut start = 0;
            for nth in 0..shards.len() as u64 {
                shard_starts.push(start);
                start += shards[shuffle.get(nth) as usize].len() as u64;
            }
        }
        Self { order: order.clone(), videos: videos as u64, seed, shuffle, shard_starts, drawn: OnceLock::new() }
    }

    pub fn video(&self, visit: u64) -> usize {
        match &self.order {
            Order::Listed => visit as usize,
            Order::Shuffled => self.shuffle.get(visit) as usize,
            Order::Weighted(weights) => weights.draw(&mut self.seed.draws(Purpose::Order, visit, 1)),
            Order::ByShard(shards) => {
                let nth = self.shard_starts.partition_point(|&start| start <= visit) - 1;
                let shard = &shards[self.shuffle.get(nth as u64) as usize];
                let offset = visit - self.shard_starts[nth];
                let (block_start, within) = self.shard_block(shard, offset);
                shard.start + (block_start + within.get(offset - block_start)) as usize
            }
            Order::ByRank(world_size) => {
                let (hand_start, within) = self.hand(*world_size, visit);
                self.shuffle.get(hand_start + within.get(visit - hand_start)) as usize
            }
        }
    }

    /// In rising order. Only a weighted order has other than one.
    pub fn visits_of(&self, video: usize) -> Vec<u64> {
        match &self.order {
            Order::Listed => vec![video as u64],
            Order::Shuffled => vec![self.shuffle.position_of(video as u64)],
            Order::Weighted(_) => {
                let drawn = self.drawn.get_or_init(|| self.list_draws());
                let from_video = &drawn[drawn.partition_point(|&(other, _)| (other as usize) < video)..];
                let own = from_video.iter().take_while(|&&(other, _)| other as usize == video);
                own.map(|&(_, visit)| u64::from(visit)).collect()
            }
            Order::ByShard(shards) => {
                let number = shards.partition_point(|shard| shard.end <= video);
                let offset = (video - shards[number].start) as u64;
                let (block_start, within) = self.shard_block(&shards[number], offset);
                let shard_start = self.shard_starts[self.shuffle.position_of(number as u64) as usize];
                vec![shard_start + block_start + within.position_of(offset - block_start)]
            }
            Order::ByRank(world_size) => {
                let dealt_at = self.shuffle.position_of(video as u64);
                let (hand_start, within) = self.hand(*world_size, dealt_at);
                vec![hand_start + within.position_of(dealt_at - hand_start)]
            }
        }
    }

    /// The visits of one rank under [`Order::ByRank`].
    pub fn visits_of_rank(&self, rank: usize, world_size: usize) -> Range<u64> {
        let start = |rank: usize| (self.videos * rank as u64).div_ceil(world_size as u64);
        start(rank)..start(rank + 1)
    }

    /// The start of the block that holds this offset in a shard, and the block's shuffle.
    fn shard_block(&self, shard: &Range<usize>, offset: u64) -> (u64, Permutation) {
        let start = offset / SHARD_BLOCK * SHARD_BLOCK;
        let draws = self.seed.draws(Purpose::WithinShard, shard.start as u64 + start, 0);
        (start, Permutation::new(SHARD_BLOCK.min(shard.len() as u64 - start), draws))
    }

    /// The first visit of the rank that has this one, and the shuffle of that rank's videos.
    fn hand(&self, world_size: usize, visit: u64) -> (u64, Permutation) {
        let rank = visit * world_size as u64 / self.videos;
        let visits = self.visits_of_rank(rank as usize, world_size);
        (visits.start, Permutation::new(visits.end - visits.start, self.seed.draws(Purpose::WithinRank, rank, 0)))
    }

    fn list_draws(&self) -> Vec<(u32, u32)> {
        let mut drawn: Vec<_> = (0..self.videos).map(|visit| (self.video(visit) as u32, visit as u32)).collect();
        drawn.sort_unstable();
        drawn
    }
}
