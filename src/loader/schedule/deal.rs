//! Sorts an epoch's samples into batches by their buckets, their tokens or their streams, and deals those to the ranks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A sample in a batch.
#[derive(Clone, Copy)]
pub(super) struct Dealt {
    /// In the epoch's sequence.
    pub place: u64,
    pub is_repeat: bool,
    pub starts_stream: bool,
}

/// A [`Dealt`] in half the memory, since a pile has a whole epoch.
type Card = u64;
const REPEAT: Card = 1 << 63;
const STARTS_STREAM: Card = 1 << 62;

/// What becomes of the rows whose streams end before the others'.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// They go on with repeats.
    Filled,
    /// The epoch ends with the first of them.
    Cut,
    /// They are the last rows, and batches get shorter.
    Shrinking,
}

/// Batches of samples, which are named by their place in the epoch's sequence.
pub(super) struct Pile {
    samples: Vec<Card>,
    /// Each batch's first sample, and then their number.
    starts: Vec<usize>,
}

impl Pile {
    /// A batch is complete as soon as its bucket has enough samples. Those that stay short come last, or are dropped.
    pub fn of_buckets(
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

    /// A sample joins the first of the `open_batches` that has room for its tokens. If none has, the fullest is complete.
    pub fn of_tokens(
        budget: u32,
        most_rows: usize,
        open_batches: usize,
        samples_and_tokens: impl Iterator<Item = (u64, u32)>,
    ) -> Self {
        let mut pile = Self { samples: Vec::new(), starts: vec![0] };
        // Each with the tokens that it has room for.
        let mut open: Vec<(u32, Vec<Card>)> = Vec::new();
        for (sample, tokens) in samples_and_tokens {
            let fitting = open.iter().position(|(room, _)| tokens <= *room);
            if fitting.is_none() {
                if open.len() == open_batches {
                    let fullest = (0..open.len()).min_by_key(|&batch| open[batch].0).unwrap_or(0);
                    pile.push(&mut open.remove(fullest).1);
                }
                open.push((budget, Vec::new()));
            }
            let batch = fitting.unwrap_or(open.len() - 1);
            open[batch].0 = open[batch].0.saturating_sub(tokens);
            open[batch].1.push(sample);
            if open[batch].1.len() == most_rows {
                pile.push(&mut open.remove(batch).1);
            }
        }
        open.iter_mut().for_each(|(_, samples)| pile.push(samples));
        pile
    }

    /// Each stream goes to the row that is free first. The batches are those of the `ranks` in turn.
    pub fn of_streams(streams: &[Vec<u64>], ranks: usize, rows: usize, ending: Ending) -> Self {
        let mut lanes: Vec<Vec<Card>> = vec![Vec::new(); ranks * rows];
        // Rows come before ranks, so that few streams leave no rank without any.
        let mut free_from: BinaryHeap<_> = (0..lanes.len()).map(|lane| Reverse((0, lane % rows, lane))).collect();
        let mut deal = |lanes: &mut [Vec<Card>], stream: &[u64], flag: Card, before_step: usize| {
            let Some(mut free) = free_from.peek_mut().filter(|free| free.0.0 < before_step) else { return false };
            let (step, _, lane) = &mut free.0;
            lanes[*lane].extend(stream.iter().map(|sample| sample | flag));
            lanes[*lane][*step] |= STARTS_STREAM;
            *step += stream.len();
            true
        };
        for stream in streams {
            deal(&mut lanes, stream, 0, usize::MAX);
        }
        let lens = lanes.iter().map(Vec::len);
        let steps = if ending == Ending::Cut { lens.min() } else { lens.max() }.unwrap_or(0);
        let mut repeats = streams.iter().cycle().take_while(|_| ending == Ending::Filled);
        while repeats.next().is_some_and(|stream| deal(&mut lanes, stream, REPEAT, steps)) {}
        if ending == Ending::Shrinking {
            lanes.sort_by_key(|lane| Reverse(lane.len()));
        }
        let mut pile = Self { samples: Vec::new(), starts: vec![0] };
        for step in 0..steps {
            for batch in lanes.chunks(rows) {
                pile.push(&mut batch.iter().filter_map(|lane| lane.get(step).copied()).collect());
            }
        }
        pile
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn push(&mut self, samples: &mut Vec<Card>) {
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

    /// A rank's batches.
    pub fn of_rank(&self, rank: usize) -> impl Iterator<Item = impl Iterator<Item = Dealt>> {
        let pile = &self.piles[rank % self.piles.len()];
        (0..self.steps).filter_map(move |step| {
            let turn = step * self.ranks_of_a_pile + rank % self.ranks_of_a_pile;
            let batch = turn.checked_rem(pile.len())?;
            Some(pile.samples[pile.starts[batch]..pile.starts[batch + 1]].iter().map(move |card| Dealt {
                place: card & !(REPEAT | STARTS_STREAM),
                is_repeat: card & REPEAT != 0 || turn >= pile.len(),
                starts_stream: card & STARTS_STREAM != 0,
            }))
        })
    }
}
