//! A table in several Parquet files, as the Hugging Face hub keeps it.

use std::collections::{BTreeMap, BTreeSet};

use super::embedded::LastPage;
use super::table::read_shard;
use crate::catalog::draft::Draft;
use crate::catalog::formats::input::FormatInput;
use crate::catalog::formats::pattern;
use crate::catalog::formats::table_rows::Table;
use crate::catalog::message::listed;
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, is_parquet, split_folder, without_query};
use crate::catalog::tree::{FileTree, SplitLayout};
use crate::error::{Error, Result};

/// Reads one file, those that a pattern names, or those below a folder.
pub(in crate::catalog::formats) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let location = input.location();
    let has_usual_videos = input.videos == location.parent();
    if location.local().is_some_and(|path| path.is_dir()) {
        let root = location.into_folder();
        let tree = FileTree::below(&root, is_parquet)?;
        let paths: Vec<&[u8]> = tree.files.iter().map(Vec::as_slice).collect();
        if paths.is_empty() {
            return Err(Error::data("this is a folder without Parquet files, and not a table").in_file(root.source()));
        }
        return read_below(draft, &root, &paths, if has_usual_videos { &root } else { &input.videos }, &input.options);
    }
    let files = pattern::expand(input)?;
    let splits = pattern::splits(&files, draft);
    let relative_paths = pattern::relative_paths(&files);
    // Where the braces are in the name of a folder, the videos are in the one above.
    let (first, first_relative) = (without_query(files[0].bytes()), relative_paths[0]);
    let shared_folder = Location::default().join(&first[..first.len() - first_relative.len()]);
    let videos = if has_usual_videos { &shared_folder } else { &input.videos };
    read_all(draft, &files, &relative_paths, &splits, videos, &input.options)
}

/// `paths` start at `root`, and there is at least one.
pub(in crate::catalog::formats) fn read_folder(
    draft: &mut Draft,
    root: &Location,
    paths: &[&[u8]],
    options: &TableOptions,
) -> Result<()> {
    read_below(draft, root, paths, root, options)
}

fn read_below(
    draft: &mut Draft,
    root: &Location,
    paths: &[&[u8]],
    videos: &Location,
    options: &TableOptions,
) -> Result<()> {
    let splits = match draft.has_imposed_split() {
        true => SplitLayout::of_top_folders(paths),
        false => SplitLayout::find(paths, &mut draft.remarks),
    };
    let mut folders_of_split: BTreeMap<&str, BTreeSet<_>> = BTreeMap::new();
    for (index, path) in paths.iter().enumerate() {
        folders_of_split.entry(splits.name(index)).or_default().insert(String::from_utf8_lossy(split_folder(path).0));
    }
    if let Some(folders) = folders_of_split.into_values().find(|folders| folders.len() > 1) {
        let folders = listed(&Vec::from_iter(folders));
        draft
            .remarks
            .warn(format!("the Parquet files in {folders} are read as one table; for one subset, open its folder"));
    }
    let files: Vec<Location> = paths.iter().map(|path| root.join(path)).collect();
    read_all(draft, &files, paths, &splits, videos, options)
}

fn read_all(
    draft: &mut Draft,
    files: &[Location],
    relative_paths: &[&[u8]],
    splits: &SplitLayout,
    videos: &Location,
    options: &TableOptions,
) -> Result<()> {
    let rows_before = draft.len();
    let last_page = LastPage::default();
    for (index, (file, relative_path)) in files.iter().zip(relative_paths).enumerate() {
        let first_row = draft.len();
        let may_be_empty = first_row > rows_before || index + 1 < files.len();
        read_shard(draft, &Table::new(file.clone(), videos, options)?, relative_path, &last_page, may_be_empty)?;
        for row in first_row..draft.len() {
            if !draft.has_own_split(row) {
                draft
                    .set_split(row, splits.name(index))
                    .map_err(|message| Error::data(message).in_file(file.source()))?;
            }
        }
    }
    Ok(())
}
