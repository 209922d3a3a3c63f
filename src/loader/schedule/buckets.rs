//! Sorts an epoch's samples into batches of one bucket each, and deals those to the ranks.

use std::sync::Arc;

/// Which bucket each video is in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bucketing(pub Arc<[u16]>);

impl Bucketing {
    pub const LEFT_OUT: u16 = u16::MAX;

    pub fn bucket_of(&self, video: usize) -> Option<usize> {
        Some(self.0[video]).filter(|&bucket| bucket != Self::LEFT_OUT).map(usize::from)
    }

    pub fn left_out(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&video| self.bucket_of(video).is_none())
    }
}

/// Batches of samples, which are named by their place in the epoch's sequence.
pub(super) struct Pile {
    samples: Vec<u64>,
    /// Each batch's first sample, and then their number.
    starts: Vec<usize>,
}

impl Pile {
    /// A batch is complete as soon as its bucket has enough samples. Those that stay short come last, or are dropped.
    pub fn new(
        batch_sizes: &[usize],
        samples_and_buckets: impl Iterator<Item = (u64, usize)>,
        drop_last: bool,
    ) -> Self {
        let mut pile = Self { samples: Vec::new(), starts: vec![0] };
        let mut waiting = vec![Vec::new(); batch_sizes.len()];
        for (sample, bucket) in samples_and_buckets {
            waiting[bucket].push(sample);
            if waiting[bucket].len() == batch_sizes[bucket] {
                pile.push(&mut waiting[bucket]);
            }
        }
        for rest in waiting.iter_mut().filter(|rest| !drop_last && !rest.is_empty()) {
            pile.push(rest);
        }
        pile
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn push(&mut self, samples: &mut Vec<u64>) {
        self.samples.append(samples);
        self.starts.push(self.samples.len());
    }
}

/// Ranks take the batches of their pile in turn. All get as many: the last steps are dropped, or are filled up with
/// batches from the pile's start.
pub(super) struct Deal {
    /// One for all ranks, or one for each.
    piles: Vec<Pile>,
    ranks_of_a_pile: usize,
    steps: usize,
}

impl Deal {
    pub fn new(piles: Vec<Pile>, ranks_of_a_pile: usize, drop_last: bool) -> Self {
        let lens = piles.iter().map(Pile::len);
        let steps = match drop_last {
            true => lens.min().unwrap_or(0) / ranks_of_a_pile,
            false => lens.max().unwrap_or(0).div_ceil(ranks_of_a_pile),
        };
        Self { piles, ranks_of_a_pile, steps }
    }

    /// Whether some rank would have to repeat batches, but has none.
    pub fn has_empty_rank(&self) -> bool {
        self.steps > 0 && self.piles.iter().any(|pile| pile.len() == 0)
    }

    /// A rank's batches, and whether each is a repeat.
    pub fn of_rank(&self, rank: usize) -> impl Iterator<Item = (&[u64], bool)> {
        let pile = &self.piles[rank % self.piles.len()];
        (0..self.steps).filter_map(move |step| {
            let turn = step * self.ranks_of_a_pile + rank % self.ranks_of_a_pile;
            let batch = turn.checked_rem(pile.len())?;
            Some((&pile.samples[pile.starts[batch]..pile.starts[batch + 1]], turn >= pile.len()))
        })
    }
}
