//! The shards that a brace pattern names.

use super::input::FormatInput;
use crate::catalog::draft::Draft;
use crate::catalog::paths::{Location, braces, split_folder, without_query};
use crate::catalog::summary::Remarks;
use crate::catalog::tree::SplitLayout;
use crate::error::{Error, Result};

/// A file that has braces in its name stands for itself.
pub(super) fn expand(input: &FormatInput) -> Result<Vec<Location>> {
    let literal = input.location();
    let Some(pattern) = input.path.to_str().filter(|_| !literal.is_file()) else { return Ok(vec![literal]) };
    let names = braces::expand(pattern).map_err(|message| Error::argument(message).in_file(literal.source()))?;
    Ok(names.into_iter().map(|name| input.root.join(name)).collect())
}

/// The paths from the deepest folder that holds all the shards.
pub(super) fn relative_paths(shards: &[Location]) -> Vec<&[u8]> {
    let paths: Vec<&[u8]> = shards.iter().map(|shard| without_query(shard.bytes())).collect();
    let first = paths.first().copied().unwrap_or_default();
    let shared_bytes = paths.iter().map(|path| path.iter().zip(first).take_while(|(a, b)| a == b).count()).min();
    let shared_folder = split_folder(&first[..shared_bytes.unwrap_or(0)]).0;
    paths.iter().map(|path| &path[shared_folder.len()..]).collect()
}

/// The splits that a pattern such as `{train,val}-{00..99}.tar` tells apart.
pub(super) fn splits(shards: &[Location], draft: &mut Draft) -> SplitLayout {
    let mut remarks = Remarks::default();
    let splits = SplitLayout::find(&relative_paths(shards), &mut remarks);
    if draft.has_imposed_split() || splits.count() < 2 {
        return SplitLayout::default();
    }
    draft.remarks.extend(remarks);
    splits
}
