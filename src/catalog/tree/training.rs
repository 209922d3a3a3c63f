//! Finds the training split that lies beside a held-out one.

use std::path::PathBuf;

use crate::catalog::paths::{Location, SplitRole, has_extension, is_parquet, keyword_role, split_in_name, wildcards};

/// The path or pattern of the training split, if this one leads to a held-out split beside it; and that split's name.
pub(crate) fn training_beside(location: &Location) -> Option<(Location, String)> {
    let path = std::path::absolute(location.local()?).ok()?;
    // A folder may wrap the classes, as in `val/videos`.
    path.ancestors().take(2).find_map(|held_out| {
        let name = held_out.file_name()?.to_str()?;
        let is_held_out = |word: &&str| keyword_role(word.as_bytes()).is_some_and(|role| role != SplitRole::Training);
        let word = name.split(|it: char| !it.is_alphabetic()).find(is_held_out)?;
        let split = split_in_name(word.as_bytes())?;
        let start = name.to_ascii_lowercase().find(&word.to_ascii_lowercase())?;
        let after = &name[start + split.len().min(word.len())..];
        let extension = after.rfind('.').filter(|_| !held_out.is_dir()).map_or("", |dot| &after[dot..]);
        // `val_1` goes with `train_1` if there is one, and `val_hard` with `train`.
        let names = [after, extension]
            .map(|end| ["train", "training", "Train", "TRAIN"].map(|it| [&name[..start], it, end].concat()));
        let below = path.strip_prefix(held_out).ok()?;
        let paths = names.into_iter().flatten().map(|name| held_out.with_file_name(name).iter().chain(below).collect());
        let exists = |path: &PathBuf| path.exists() || wildcards::expand(path).is_ok_and(|found| !found.is_empty());
        Some((Location::new(paths.map(all_shards).find(exists)?), split))
    })
}

/// The training split has other numbers of shards.
fn all_shards(path: PathBuf) -> PathBuf {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let numbers = name.find(['{', '*']).into_iter().chain(name.find("-0")).min();
    match numbers
        .zip(name.rfind('.'))
        .filter(|_| is_parquet(name.as_bytes()) || has_extension(name.as_bytes(), &["tar"]))
    {
        Some((start, dot)) => path.with_file_name(format!(
            "{}*{}",
            name[..start].trim_end_matches(|it: char| it.is_ascii_digit()),
            &name[dot..]
        )),
        None => path,
    }
}
