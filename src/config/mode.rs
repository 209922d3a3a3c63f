//! The mode of a dataset that sets none: the one that its splits are for.

use super::Mode;
use super::tables::LoaderTables;
use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, SplitRole, listed, quoted, split_role};

/// Held-out splits are evaluated, and anything else is trained on. Entries without a split go with any training split.
pub(super) fn of_splits(catalog: &Catalog) -> Result<Mode> {
    let sizes = catalog.split_sizes();
    let has_unsplit = sizes.iter().map(|(_, size)| size).sum::<usize>() < catalog.len();
    let names: Vec<&str> = sizes.into_iter().map(|(name, _)| name).collect();
    let role = |name: &str| match LoaderTables::mode_of_split(catalog, name) {
        Some(Mode::Training) => Some(SplitRole::Training),
        Some(Mode::Evaluation) => Some(SplitRole::Test),
        None => split_role(name.as_bytes()),
    };
    let is_training = |name: &&str| role(name) == Some(SplitRole::Training);
    let is_held_out = |name: &&str| role(name).is_some() && !is_training(name);

    // Names that say nothing may be topics. Beside `train`, such a split may well be held out.
    if names.iter().all(is_training) || names.iter().all(|name| role(name).is_none()) {
        return Ok(Mode::Training);
    }
    if names.iter().all(is_held_out) && !has_unsplit {
        return Ok(Mode::Evaluation);
    }
    let example = names.iter().copied().find(is_training).unwrap_or(names[0]);
    Err(Error::argument(format!(
        "the videos are in the splits {}{}, and training on all of them could use some that are held out: choose \
         one, such as {}, with Catalog::split or as DATASET:SPLIT, or set the mode to load them all",
        listed(&names),
        if has_unsplit { " or in none" } else { "" },
        quoted(example),
    )))
}
