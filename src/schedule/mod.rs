//! The loader's first stage: which sample comes at which position. It is pure.
//!
//! An epoch is a [`Sequence`] of visits to videos, each giving one sample or several. All ranks see the
//! same sequence, and a [`Schedule`] is one rank's share of it.

mod order;
mod rank;
mod sequence;
mod weights;

use std::ops::Range;

pub(crate) use order::Order;
pub use rank::Rank;
pub(crate) use sequence::{SampleCounts, ScheduleSettings, ScheduledSample, Sequence};
pub(crate) use weights::Weights;

use self::sequence::Share;
use crate::draws::{Purpose, Seed};

/// What one rank loads in one epoch, and where each sample goes.
pub(crate) struct Schedule {
    sequence: Sequence,
    share: Share,
    /// When spread: which of the share's samples is at each position, and the position of each.
    sample_at: Vec<u32>,
    position_of: Vec<u32>,
}

impl Schedule {
    pub fn new(settings: &ScheduleSettings, seed: Seed) -> Self {
        let sequence = Sequence::new(settings, seed);
        let share = sequence.share(settings.rank.index());
        let mut schedule = Self { sequence, share, sample_at: Vec::new(), position_of: Vec::new() };
        if settings.spread > 1 && u32::try_from(schedule.len()).is_ok() {
            schedule.spread(seed);
        }
        schedule
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        self.share.len
    }

    /// The sample at a position, and those of its group that come later: each with its position.
    pub fn group_from(&self, position: usize) -> Vec<(usize, ScheduledSample)> {
        let look_up = |table: &[u32], at: usize| table.get(at).map_or(at, |&found| found as usize);
        let mut group = Vec::new();
        for nth in self.group_around(look_up(&self.sample_at, position)) {
            let own_position = look_up(&self.position_of, nth);
            if own_position >= position {
                group.push((own_position, self.sequence.sample(&self.share, nth)));
            }
        }
        group
    }

    /// Delays each sample of a group by a random amount, each within its own part of the spread.
    fn spread(&mut self, seed: Seed) {
        let spread = self.sequence.settings.spread as f64;
        let mut draws = seed.draws(Purpose::Spread, self.share.first, 0);
        let mut due: Vec<(u64, u32)> = Vec::with_capacity(self.len());
        while due.len() < self.len() {
            let group = self.group_around(due.len());
            for (part, nth) in group.clone().enumerate() {
                let delay = draws.between(part as f64, part as f64 + 1.0) * spread / group.len() as f64;
                due.push((group.start as u64 + delay as u64, nth as u32));
            }
        }
        due.sort_unstable();
        self.sample_at = due.into_iter().map(|(_, nth)| nth).collect();
        self.position_of = vec![0; self.len()];
        for (position, &nth) in self.sample_at.iter().enumerate() {
            self.position_of[nth as usize] = position as u32;
        }
    }

    /// The samples of the share that are loaded together with its `nth`.
    fn group_around(&self, nth: usize) -> Range<usize> {
        let ScheduledSample { video, number, .. } = self.sequence.sample(&self.share, nth);
        let numbers = self.sequence.settings.group_of(video, number);
        let first = nth.saturating_sub((number - numbers.start) as usize);
        first..self.len().min(nth + (numbers.end - number) as usize)
    }
}

#[cfg(test)]
mod tests;
