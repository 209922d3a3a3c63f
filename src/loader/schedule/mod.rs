//! Which sample comes at which position. It is pure.
//!
//! An epoch is a [`Sequence`] of visits to videos, each giving one sample or several. All ranks see the
//! same sequence, and a [`Schedule`] is one rank's share of it.

mod buckets;
mod deal;
mod order;
mod sequence;
mod weights;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use buckets::Bucketing;
pub(crate) use order::Order;
pub(crate) use sequence::{Batching, Leg, SampleCounts, ScheduleSettings, ScheduledSample, Sequence};
pub(crate) use weights::Weights;

use self::deal::{Deal, Dealt};
use self::sequence::Share;
use crate::base::draws::{Draws, Purpose, Seed};

/// What one rank loads in one epoch, and where each sample goes.
pub(crate) struct Schedule {
    sequence: Arc<Sequence>,
    hand: Hand,
    /// When spread: which of the hand's samples is at each position, and the position of each.
    sample_at: Vec<u32>,
    position_of: Vec<u32>,
    /// The clips that a rank took in the epoch's earlier legs.
    pub earlier_clips: usize,
}

/// A rank's samples, in the order of the sequence.
enum Hand {
    /// Batches of one size, which are worked out on demand.
    Even(Share),
    Listed {
        samples: Vec<Dealt>,
        /// Each batch's first position, and then the number of positions.
        batch_starts: Vec<usize>,
    },
}

impl Schedule {
    /// It deals only what the `earlier` legs of the epoch have left.
    pub fn new(settings: &ScheduleSettings, seed: Seed, earlier: &[Leg]) -> Self {
        let mut left = None;
        let mut earlier_clips = 0;
        for leg in earlier {
            let sequence = Arc::new(Sequence::new(&settings.during(leg), seed).restricted_to(left));
            let deal = sequence.deal();
            let mut unseen = Vec::new();
            for rank in 0..leg.world_size {
                let schedule = Self::of_rank(sequence.clone(), deal.as_ref(), rank, seed);
                let done = schedule.start_of(leg.batches_done);
                earlier_clips += if rank == 0 { done } else { 0 };
                let later = (done..schedule.len()).map(|position| schedule.nth(look_up(&schedule.sample_at, position)));
                unseen.extend(later.filter(|(_, is_repeat)| !is_repeat).map(|(place, _)| sequence.number_at(place)));
            }
            unseen.sort_unstable();
            left = Some(unseen);
        }
        let sequence = Arc::new(Sequence::new(settings, seed).restricted_to(left));
        let deal = sequence.deal();
        Self { earlier_clips, ..Self::of_rank(sequence, deal.as_ref(), settings.rank.index(), seed) }
    }

    fn of_rank(sequence: Arc<Sequence>, deal: Option<&Deal>, rank: usize, seed: Seed) -> Self {
        let share = sequence.share(rank);
        let spread_draws = seed.draws(Purpose::Spread, share.first, 0);
        let hand = deal.map_or(Hand::Even(share), |deal| {
            let mut samples = Vec::new();
            let mut batch_starts = vec![0];
            for batch in deal.of_rank(rank) {
                samples.extend(batch);
                batch_starts.push(samples.len());
            }
            Hand::Listed { samples, batch_starts }
        });
        let mut schedule = Self { sequence, hand, sample_at: Vec::new(), position_of: Vec::new(), earlier_clips: 0 };
        if schedule.sequence.settings.spread > 1 && u32::try_from(schedule.len()).is_ok() {
            schedule.spread(spread_draws);
        }
        schedule
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        match &self.hand {
            Hand::Even(share) => share.len,
            Hand::Listed { samples, .. } => samples.len(),
        }
    }

    pub fn batch_count(&self) -> usize {
        self.len().checked_sub(1).map_or(0, |last| self.batch_of(last) + 1)
    }

    pub fn batch_of(&self, position: usize) -> usize {
        match &self.hand {
            Hand::Even(_) => position / self.sequence.settings.batch_sizes[0],
            Hand::Listed { batch_starts, .. } => batch_starts.partition_point(|&start| start <= position) - 1,
        }
    }

    /// A batch's first position. Any batch past the last gives the number of positions.
    pub fn start_of(&self, batch: usize) -> usize {
        match &self.hand {
            Hand::Even(_) => batch.saturating_mul(self.sequence.settings.batch_sizes[0]).min(self.len()),
            Hand::Listed { batch_starts, .. } => batch_starts.get(batch).copied().unwrap_or(self.len()),
        }
    }

    pub fn sample(&self, position: usize) -> ScheduledSample {
        let (place, is_repeat) = self.nth(look_up(&self.sample_at, position));
        self.sequence.sample_at(place, is_repeat)
    }

    /// Whether the sample at a position is the first of a stream in its row.
    pub fn starts_stream(&self, position: usize) -> bool {
        matches!(&self.hand, Hand::Listed { samples, .. } if samples[position].starts_stream)
    }

    /// The sample at a position, and those of its group that come later: each with its position.
    pub fn group_from(&self, position: usize) -> Vec<(usize, ScheduledSample)> {
        let ScheduleSettings { spread, group_size, .. } = self.sequence.settings;
        // A rare bucket's next batch can be far off, and all batches up to it would have to be open.
        let reach = position..position.saturating_add(spread.saturating_add(group_size as usize).saturating_mul(2));
        let positions =
            self.group_around(look_up(&self.sample_at, position)).map(|nth| look_up(&self.position_of, nth));
        positions
            .filter(|position| reach.contains(position))
            .map(|position| (position, self.sample(position)))
            .collect()
    }

    fn nth(&self, nth: usize) -> (u64, bool) {
        match &self.hand {
            Hand::Even(share) => share.nth(nth),
            Hand::Listed { samples, .. } => (samples[nth].place, samples[nth].is_repeat),
        }
    }

    /// The samples of the hand that are loaded together with its `nth`.
    fn group_around(&self, nth: usize) -> Range<usize> {
        let group_size = self.sequence.settings.group_size;
        let continues = |&later: &usize| {
            let [(earlier_visit, earlier), (visit, number)] =
                [later - 1, later].map(|it| self.sequence.locate(self.nth(it).0));
            visit == earlier_visit && number > earlier && number / group_size == earlier / group_size
        };
        let before = (1..=nth).rev().take_while(continues).count();
        let after = (nth + 1..self.len()).take_while(continues).count();
        nth - before..nth + after + 1
    }

    /// Delays each sample of a group by a random amount, each within its own part of the spread. Samples change places
    /// only with those of their own bucket.
    fn spread(&mut self, mut draws: Draws) {
        let settings = &self.sequence.settings;
        // For each bucket: when each of its samples is due, and which one that is.
        let mut due: Vec<Vec<(u64, u32)>> = vec![Vec::new(); settings.batch_sizes.len()];
        let mut next = 0;
        while next < self.len() {
            let group = self.group_around(next);
            let bucket_of = |buckets: &Bucketing| buckets.bucket_of(self.sample(next).video);
            let due = &mut due[settings.buckets.as_ref().and_then(bucket_of).unwrap_or(0)];
            let start = due.len() as u64;
            for (part, nth) in group.clone().enumerate() {
                let delay = draws.between(part as f64, part as f64 + 1.0) * settings.spread as f64 / group.len() as f64;
                due.push((start.saturating_add(delay as u64), nth as u32));
            }
            next = group.end;
        }
        self.sample_at = vec![0; self.len()];
        self.position_of = vec![0; self.len()];
        for mut due in due {
            let positions: Vec<u32> = due.iter().map(|&(_, nth)| nth).collect();
            due.sort_unstable();
            for (position, (_, nth)) in positions.into_iter().zip(due) {
                self.sample_at[position as usize] = nth;
                self.position_of[nth as usize] = position;
            }
        }
    }
}

/// An empty table changes nothing.
fn look_up(table: &[u32], at: usize) -> usize {
    table.get(at).map_or(at, |&found| found as usize)
}

#[cfg(test)]
mod tests;
