//! What stands in for a sample that fails. It depends on that sample alone.

use super::plan::SampleId;
use crate::draws::{Permutation, Purpose};
use crate::error::{Error, ErrorKind};
use crate::schedule::Weights;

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
}

impl Substitutes {
    /// What to try for a planned sample, after the entries in `tried` have failed. The first of those is its own.
    pub fn next(&self, planned: &SampleId, tried: &[usize]) -> Option<SampleId> {
        let draws = |purpose| planned.seed.draws(purpose, planned.visit, planned.part);
        let entry = match self {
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
        }?;
        Some(SampleId { video: entry, number: 0, entry, is_substitute: true, ..*planned })
    }
}
