//! The loader's first stage: which sample comes at which position. It is pure.
//!
//! An epoch is a [`Sequence`] of visits to videos, each giving one sample or several. All ranks see the
//! same sequence, and a [`Schedule`] is one rank's share of it.

mod buckets;
mod order;
mod sequence;
mod weights;

use std::ops::Range;

pub(crate) use crate::config::Rank;
pub(crate) use buckets::Bucketing;
pub(crate) use order::Order;
pub(crate) use sequence::{SampleCounts, ScheduleSettings, ScheduledSample, Sequence};
pub(crate) use weights::Weights;

use self::sequence::Share;
use crate::base::draws::{Purpose, Seed};

/// What one rank loads in one epoch, and where each sample goes.
pub(crate) enum Schedule {
    Even(Box<EvenSchedule>),
    Bucketed(BucketSchedule),
}

/// Batches of one size, which are worked out on demand.
pub(crate) struct EvenSchedule {
    sequence: Sequence,
    share: Share,
    /// When spread: which of the share's samples is at each position, and the position of each.
    sample_at: Vec<u32>,
    position_of: Vec<u32>,
}

/// Batches that each have their bucket's size, and are listed.
pub(crate) struct BucketSchedule {
    samples: Vec<ScheduledSample>,
    /// Each batch's first position, and then the number of positions.
    batch_starts: Vec<usize>,
    group_size: u32,
}

impl Schedule {
    pub fn new(settings: &ScheduleSettings, seed: Seed) -> Self {
        let sequence = Sequence::new(settings, seed);
        let Some(buckets) = &settings.buckets else { return Self::Even(EvenSchedule::new(sequence, seed).into()) };
        let mut samples = Vec::new();
        let mut batch_starts = vec![0];
        for batch in sequence.bucket_batches(buckets) {
            samples.extend(batch);
            batch_starts.push(samples.len());
        }
        Self::Bucketed(BucketSchedule { samples, batch_starts, group_size: settings.group_size })
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        match self {
            Self::Even(even) => even.len(),
            Self::Bucketed(bucketed) => bucketed.samples.len(),
        }
    }

    pub fn batch_count(&self) -> usize {
        self.len().checked_sub(1).map_or(0, |last| self.batch_of(last) + 1)
    }

    pub fn batch_of(&self, position: usize) -> usize {
        match self {
            Self::Even(even) => position / even.sequence.settings.batch_size,
            Self::Bucketed(bucketed) => bucketed.batch_starts.partition_point(|&start| start <= position) - 1,
        }
    }

    /// A batch's first position. Any batch past the last gives the number of positions.
    pub fn start_of(&self, batch: usize) -> usize {
        match self {
            Self::Even(even) => batch.saturating_mul(even.sequence.settings.batch_size).min(even.len()),
            Self::Bucketed(bucketed) => bucketed.batch_starts.get(batch).copied().unwrap_or(self.len()),
        }
    }

    pub fn sample(&self, position: usize) -> ScheduledSample {
        match self {
            Self::Even(even) => even.sequence.sample(&even.share, look_up(&even.sample_at, position)),
            Self::Bucketed(bucketed) => bucketed.samples[position],
        }
    }

    /// The sample at a position, and those of its group that come later: each with its position.
    pub fn group_from(&self, position: usize) -> Vec<(usize, ScheduledSample)> {
        match self {
            Self::Even(even) => even.group_from(position),
            Self::Bucketed(BucketSchedule { samples, group_size, .. }) => {
                let group_of = |sample: &ScheduledSample| (sample.visit, sample.number / group_size, sample.is_repeat);
                let group = group_of(&samples[position]);
                let later = (position..).zip(samples[position..].iter().copied());
                later.take_while(|(_, sample)| group_of(sample) == group).collect()
            }
        }
    }
}

/// An empty table changes nothing.
fn look_up(table: &[u32], at: usize) -> usize {
    table.get(at).map_or(at, |&found| found as usize)
}

impl EvenSchedule {
    fn new(sequence: Sequence, seed: Seed) -> Self {
        let share = sequence.share(sequence.settings.rank.index());
        let mut schedule = Self { sequence, share, sample_at: Vec::new(), position_of: Vec::new() };
        if schedule.sequence.settings.spread > 1 && u32::try_from(schedule.len()).is_ok() {
            schedule.spread(seed);
        }
        schedule
    }

    fn len(&self) -> usize {
        self.share.len
    }

    fn group_from(&self, position: usize) -> Vec<(usize, ScheduledSample)> {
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
