//! What stands in for a sample that fails. It depends on that sample alone.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use super::sample_id::SampleId;
use crate::base::draws::{Permutation, Purpose};
use crate::base::error::{Error, ErrorKind};
use crate::loader::schedule::Weights;

const MOST_SUBSTITUTES: usize = 32;

/// Whether an error is the fault of a video, and not of the program.
pub(super) fn is_tolerable(error: &Error) -> bool {
    !matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Panicked | ErrorKind::Cancelled | ErrorKind::Torch)
}

/// Where substitutes come from: the epoch's own distribution.
pub(super) enum Substitutes {
    /// A failed sample is left out.
    None,
    /// A stream keeps its row, with a clip that shows nothing.
    Blank,
    /// Any that costs no more tokens.
    NoLarger {
        tokens: Arc<[u32]>,
        cheapest_first: Vec<usize>,
    },
    /// Any of this many entries.
    Uniform(usize),
    Weighted(Weights),
    ByGroup {
        group_of_entry: Vec<u32>,
        /// Each one's entries, and a choice among their places in that list.
        groups: Vec<(Vec<usize>, Substitutes)>,
        others: Box<Substitutes>,
    },
}

impl Substitutes {
    /// The entries that have the same key as a failed one are tried first.
    pub fn by_group<Key: Hash + Eq>(self, keys: impl Iterator<Item = Key>) -> Self {
        let mut group_of_key = HashMap::new();
        let mut group_of_entry = Vec::new();
        let mut members: Vec<Vec<usize>> = Vec::new();
        for (entry, key) in keys.enumerate() {
            let group = *group_of_key.entry(key).or_insert(members.len());
            members.resize(members.len().max(group + 1), Vec::new());
            members[group].push(entry);
            group_of_entry.push(group as u32);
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
        Self::ByGroup { group_of_entry, groups: members.into_iter().map(among).collect(), others: self.into() }
    }

    /// Among the entries that these can be, those that keep a batch within its budget.
    pub fn no_larger(self, tokens: Arc<[u32]>) -> Self {
        let can_be_drawn = |&entry: &usize| !matches!(&self, Self::Weighted(weights) if weights.of(entry) == 0.0);
        let mut cheapest_first: Vec<usize> = (0..tokens.len()).filter(can_be_drawn).collect();
        cheapest_first.sort_by_key(|&entry| tokens[entry]);
        Self::NoLarger { tokens, cheapest_first }
    }

    /// What to try for a planned sample, after the entries in `tried` have failed. The first of those is its own.
    pub fn next(&self, planned: &SampleId, tried: &[usize]) -> Option<SampleId> {
        if let Self::Blank = self {
            return (tried.len() == 1).then_some(SampleId { is_blank: true, is_substitute: true, ..*planned });
        }
        let entry = self.next_entry(planned, tried)?;
        Some(SampleId { video: entry, number: 0, entry, is_substitute: true, ..*planned })
    }

    fn next_entry(&self, planned: &SampleId, tried: &[usize]) -> Option<usize> {
        let draws = |purpose| planned.seed.draws(purpose, planned.visit, planned.part);
        match self {
            Self::None | Self::Blank => None,
            Self::NoLarger { tokens, cheapest_first } => {
                let fitting = cheapest_first.partition_point(|&entry| tokens[entry] <= tokens[planned.entry]);
                let order = Permutation::new(fitting as u64, draws(Purpose::Substitute));
                let mut candidates =
                    (0..MOST_SUBSTITUTES.min(fitting)).map(|nth| cheapest_first[order.get(nth as u64) as usize]);
                candidates.find(|entry| !tried.contains(entry))
            }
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
            Self::ByGroup { group_of_entry, groups, others } => {
                let (members, among_members) = &groups[group_of_entry[planned.entry] as usize];
                let tried_members: Vec<usize> = tried.iter().filter_map(|it| members.binary_search(it).ok()).collect();
                let member = among_members.next_entry(planned, &tried_members).map(|place| members[place]);
                member.or_else(|| others.next_entry(planned, tried))
            }
        }
    }
}
