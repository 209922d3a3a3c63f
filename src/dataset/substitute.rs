//! What stands in for a sample that fails. It depends on that sample alone.

use super::plan::SampleId;
use crate::draws::{Permutation, Purpose};
use crate::error::{Error, ErrorKind};
use crate::schedule::{Bucketing, Weights};

const MOST_SUBSTITUTES: usize = 32;

/// Whether an error is the fault of a video, and not of the program.
pub(super) fn is_tolerable(error: &Error) -> bool {
    !matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Panicked | ErrorKind::Cancelled | ErrorKind::Torch)
}

/// Where substitutes come from: the epoch's own distribution.
pub(super) enum Substitutes {
    /// A failed sample is left out.
    None,
    /// Any of this many entries.
    Uniform(usize),
    Weighted(Weights),
    ByBucket {
        /// Each one's entries, and a choice among their places in that list.
        buckets: Vec<(Vec<usize>, Substitutes)>,
        others: Box<Substitutes>,
    },
}

impl Substitutes {
    /// Those of a failed sample's own bucket are tried first, since they have its shape without stretching or padding.
    pub fn by_bucket(self, bucketing: &Bucketing) -> Self {
        if matches!(self, Self::None) {
            return self;
        }
        let mut members = vec![Vec::new(); bucketing.batch_sizes.len()];
        for entry in 0..bucketing.of_video.len() {
            if let Some(bucket) = bucketing.bucket_of(entry) {
                members[bucket].push(entry);
            }
        }
        let among = |entries: Vec<usize>| {
            let substitutes = match &self {
                Self::Weighted(all) => {
                    Weights::new(entries.iter().map(|&it| all.of(it))).map_or(Self::None, Self::Weighted)
                }
                _ => Self::Uniform(entries.len()),
            };
            (entries, substitutes)
        };
        Self::ByBucket { buckets: members.into_iter().map(among).collect(), others: self.into() }
    }

    /// What to try for a planned sample, after the entries in `tried` have failed. The first of those is its own.
    pub fn next(&self, planned: &SampleId, tried: &[usize]) -> Option<SampleId> {
        let entry = self.next_entry(planned, tried)?;
        Some(SampleId { video: entry, number: 0, entry, is_substitute: true, ..*planned })
    }

    fn next_entry(&self, planned: &SampleId, tried: &[usize]) -> Option<usize> {
        let draws = |purpose| planned.seed.draws(purpose, planned.visit, planned.part);
        match self {
            Self::None => None,
            Self::Uniform(entries) => {
                let order = Permutation::new(*entries as u64, draws(Purpose::Substitute));
                let mut candidates = (0..MOST_SUBSTITUTES.min(*entries)).map(|nth| order.get(nth as u64) as usize);
                candidates.find(|entry| !tried.contains(entry))
            }
            Self::Weighted(_) if tried.len() > MOST_SUBSTITUTES => None,
            Self::Weighted(weights) => {
                let mut draws = draws(Purpose::WeightedSubstitute);
                // Each earlier try has used up one number.
                for _ in 1..tried.len() {
                    draws.bits();
                }
                weights.draw_other(tried, &mut draws)
            }
            Self::ByBucket { buckets, others } => {
                let (members, among_members) = &buckets[planned.bucket];
                let tried_members: Vec<usize> = tried.iter().filter_map(|it| members.binary_search(it).ok()).collect();
                let member = among_members.next_entry(planned, &tried_members).map(|place| members[place]);
                member.or_else(|| others.next_entry(planned, tried))
            }
        }
    }
}
