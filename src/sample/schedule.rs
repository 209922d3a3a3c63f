//! What one rank loads in one epoch, and where each sample goes.
//!
//! An epoch is a sequence of visits to videos, each giving one sample or several. All ranks see the
//! same sequence, and each takes its own stretch of it.

use std::sync::Arc;

use super::Rank;
use super::order::{Order, Visits};
use crate::draws::{Purpose, Seed};

/// How many samples each video gives.
#[derive(Clone, Debug)]
pub(crate) enum Counts {
    Same { videos: usize, each: u32 },
    Varying(Arc<[u32]>),
}

impl Counts {
    pub fn videos(&self) -> usize {
        match self {
            Self::Same { videos, .. } => *videos,
            Self::Varying(counts) => counts.len(),
        }
    }

    pub fn of(&self, video: usize) -> u32 {
        match self {
            Self::Same { each, .. } => *each,
            Self::Varying(counts) => counts[video],
        }
    }

    pub fn most(&self) -> u32 {
        match self {
            Self::Same { each, .. } => *each,
            Self::Varying(counts) => counts.iter().copied().max().unwrap_or(0),
        }
    }

    pub fn total(&self) -> u64 {
        match self {
            Self::Same { videos, each } => *videos as u64 * u64::from(*each),
            Self::Varying(counts) => counts.iter().map(|&count| u64::from(count)).sum(),
        }
    }
}

/// What is the same in every epoch.
#[derive(Clone, Debug)]
pub(crate) struct Scheme {
    pub counts: Counts,
    pub order: Order,
    pub rank: Rank,
    /// Every rank gets as many samples, by repeating or dropping a few. Otherwise each sample comes exactly once.
    pub is_balanced: bool,
    pub batch_size: usize,
    pub drop_last: bool,
    /// The most samples that are loaded in one pass.
    pub group_size: u32,
    /// A visit's samples are spread over this many positions.
    pub spread: usize,
}

/// One sample of one visit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Draw {
    pub visit: u64,
    pub video: usize,
    /// Its number among the visit's samples.
    pub view: u32,
    /// It comes a second time, to even out the ranks.
    pub is_repeat: bool,
}

pub(crate) struct Schedule {
    scheme: Scheme,
    visits: Visits,
    /// For varying counts: each visit's first sample, and then the total.
    visit_starts: Vec<u64>,
    total: u64,
    /// Where this rank's stretch begins. It may run past the total, and then wraps.
    first: u64,
    len: usize,
    /// When spread: the sample at each position, and the position of each sample.
    sample_at: Vec<u32>,
    position_of: Vec<u32>,
}

impl Schedule {
    pub fn new(scheme: &Scheme, seed: Seed) -> Self {
        let mut schedule = Self::unspread(scheme, seed);
        if scheme.spread > 1 && u32::try_from(schedule.len).is_ok() {
            schedule.spread(seed);
        }
        schedule
    }

    /// The number of samples in an epoch, without the cost of spreading them.
    pub fn len_of(scheme: &Scheme, seed: Seed) -> usize {
        Self::unspread(scheme, seed).len
    }

    fn unspread(scheme: &Scheme, seed: Seed) -> Self {
        let visits = Visits::new(&scheme.order, scheme.counts.videos(), seed);
        let mut visit_starts = Vec::new();
        if let Counts::Varying(counts) = &scheme.counts {
            visit_starts.push(0);
            for visit in 0..counts.len() {
                visit_starts.push(visit_starts[visit] + u64::from(counts[visits.video(visit as u64)]));
            }
        }
        let (total, (sample_at, position_of)) = (scheme.counts.total(), Default::default());
        let mut schedule =
            Self { scheme: scheme.clone(), visits, visit_starts, total, first: 0, len: 0, sample_at, position_of };
        let (rank, world) = (scheme.rank.index() as u64, scheme.rank.world_size() as u64);
        // A video's samples stay on one rank, so that its scores can be averaged there.
        let boundary = |rank: u64| match (u128::from(total) * u128::from(rank) / u128::from(world)) as u64 {
            sample if sample < total => sample - u64::from(schedule.locate(sample).1),
            _ => total,
        };
        let (first, len) = match (scheme.is_balanced, scheme.drop_last) {
            (true, true) => (rank * (total / world), total / world),
            (true, false) => (rank * total.div_ceil(world), total.div_ceil(world)),
            (false, _) => (boundary(rank), boundary(rank + 1) - boundary(rank)),
        };
        let dropped = if scheme.drop_last { len as usize % scheme.batch_size } else { 0 };
        (schedule.first, schedule.len) = (first, len as usize - dropped);
        schedule
    }

    /// Delays each sample of a group by a random amount, each within its own part of the spread.
    fn spread(&mut self, seed: Seed) {
        let mut draws = seed.draws(Purpose::Spread, self.first, 0);
        let mut due: Vec<(u64, u32)> = Vec::with_capacity(self.len);
        while due.len() < self.len {
            let group = self.group_around(due.len());
            for (nth, sample) in group.clone().enumerate() {
                let delay =
                    draws.between(nth as f64, nth as f64 + 1.0) * self.scheme.spread as f64 / group.len() as f64;
                due.push((group.start as u64 + delay as u64, sample as u32));
            }
        }
        due.sort_unstable();
        self.sample_at = due.into_iter().map(|(_, sample)| sample).collect();
        self.position_of = vec![0; self.len];
        (0..).zip(&self.sample_at).for_each(|(position, &sample)| self.position_of[sample as usize] = position);
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The visit that a sample of the whole epoch belongs to, and its number there.
    fn locate(&self, sample: u64) -> (u64, u32) {
        match self.scheme.counts {
            Counts::Same { each, .. } => (sample / u64::from(each), (sample % u64::from(each)) as u32),
            Counts::Varying(_) => {
                let visit = self.visit_starts.partition_point(|&start| start <= sample) - 1;
                (visit as u64, (sample - self.visit_starts[visit]) as u32)
            }
        }
    }

    fn draw(&self, sample: usize) -> Draw {
        let overall = self.first + sample as u64;
        let (visit, view) = self.locate(overall % self.total);
        Draw { visit, video: self.visits.video(visit), view, is_repeat: overall >= self.total }
    }

    /// The samples of this rank that are loaded together with this one.
    fn group_around(&self, sample: usize) -> std::ops::Range<usize> {
        let (Draw { video, view, .. }, size) = (self.draw(sample), self.scheme.group_size);
        let (before, end) = (view % size, (view / size * size + size).min(self.scheme.counts.of(video)));
        sample.saturating_sub(before as usize)..self.len.min(sample + (end - view) as usize)
    }

    /// The group whose first sample, of those from position `resumed_at` on, is at this position:
    /// each sample with its position. Empty if the sample here belongs to an earlier group.
    pub fn group_at(&self, position: usize, resumed_at: usize) -> Vec<(usize, Draw)> {
        let lookup = |table: &[u32], at: usize| table.get(at).map_or(at, |&found| found as usize);
        let group = self.group_around(lookup(&self.sample_at, position));
        let placed =
            group.map(|sample| (lookup(&self.position_of, sample), sample)).filter(|(at, _)| *at >= resumed_at);
        if placed.clone().any(|(at, _)| at < position) {
            return Vec::new();
        }
        placed.map(|(at, sample)| (at, self.draw(sample))).collect()
    }
}

#[cfg(test)]
impl Schedule {
    pub fn table_bytes(&self) -> usize {
        size_of_val(&self.visit_starts[..]) + size_of_val(&self.sample_at[..]) + size_of_val(&self.position_of[..])
    }
}
