//! Datasets whose folders give the classes and the splits.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::draft::{Draft, Row};
use super::names::{has_extension, is_litter, is_split_folder, is_video};
use super::paths::Location;
use super::strings::Strings;
use super::text::listed;
use super::{TableOptions, class_file, shards, table};
use crate::error::{Error, ErrorKind, Result};

/// The file that marks a folder of prepared copies.
pub(crate) const PREPARED_MARKER: &str = ".tch-video-prepared";

pub(super) fn read(draft: &mut Draft, path: &Path, options: &TableOptions) -> Result<()> {
    let root = Location::new(path).into_folder();
    let invalid = |message: &str| Error::data(message).in_file(root.source());
    let Some(folder) = root.local() else {
        let message = "a folder cannot be listed at a URL: give the URL of a list or of shards";
        return Err(Error::new(ErrorKind::Unsupported, message).in_file(root.source()));
    };
    draft.add_root(&root);
    if let Some(metadata) = metadata_in(&root) {
        let class_names = root.join("classes.json");
        if draft.classes.is_none() && class_names.is_file() {
            draft.classes = Some(class_file::read(&class_names, 0)?);
        }
        return table::read(draft, &metadata, &root, &TableOptions { splits_from_folders: true, ..options.clone() });
    }
    let videos = walk(folder, is_video)?;
    if videos.len() == 0 {
        let tars = walk(folder, |name| has_extension(name, &["tar"]))?;
        if tars.len() == 0 {
            return Err(invalid("there are no videos in this folder"));
        }
        return shards::read(draft, &tars.iter().map(|tar| root.join(tar)).collect::<Vec<_>>(), options);
    }

    let top_folders: BTreeSet<&[u8]> = videos.iter().filter_map(first_folder).map(|(folder, _)| folder).collect();
    let (splits, others): (Vec<&[u8]>, Vec<&[u8]>) = top_folders.into_iter().partition(|name| is_split_folder(name));
    // One such name among others is a class: `train` next to `bus` and `car`.
    if splits.len() > 1 && !others.is_empty() {
        let others: Vec<_> = others.into_iter().map(String::from_utf8_lossy).collect();
        return Err(invalid(&format!(
            "some folders are named as splits, but not {}: move those, or give each split's `path` in datasets.toml",
            listed(&others)
        )));
    }
    let splits = if others.is_empty() { splits } else { Vec::new() };

    let mut described = Vec::new();
    for &split in &splits {
        let split_root = root.join(split).into_folder();
        if let Some(metadata) = metadata_in(&split_root) {
            let options = TableOptions { default_split: String::from_utf8_lossy(split).into(), ..options.clone() };
            table::read(draft, &metadata, &split_root, &options)?;
            described.push(split);
        }
    }
    draft.begin_file(root.source());
    for video in videos.iter() {
        let (split, below_split) = first_folder(video).filter(|_| !splits.is_empty()).unwrap_or((b"", video));
        if described.contains(&split) {
            continue;
        }
        let class = first_folder(below_split).map(|(class, _)| class_name(class)).unwrap_or_default();
        draft.labels_are_names |= !class.is_empty();
        let row = Row { label: &class, split: &String::from_utf8_lossy(split), ..Row::default() };
        draft.push_file(&root, video, row).map_err(|message| invalid(&message))?;
    }
    Ok(())
}

/// Hugging Face's description of a folder. A Parquet file is found too, so that it is refused and not ignored.
fn metadata_in(folder: &Location) -> Option<Location> {
    ["metadata.csv", "metadata.jsonl", "metadata.parquet"]
        .into_iter()
        .map(|name| folder.join(name))
        .find(Location::is_file)
}

fn first_folder(path: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'/', path).map(|slash| (&path[..slash], &path[slash + 1..]))
}

/// Escapes what is not printable text, so that different folders stay different classes.
fn class_name(folder: &[u8]) -> String {
    match str::from_utf8(folder) {
        Ok(name) if !name.contains(char::is_control) => name.to_owned(),
        _ => folder.escape_ascii().to_string(),
    }
}

/// The wanted files below a folder, relative to it and sorted. Prepared copies in a folder beside
/// their originals are left out.
pub(super) fn walk(folder: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Strings> {
    let originals = walk_except(folder, &is_wanted, |below| below.join(PREPARED_MARKER).exists())?;
    if originals.len() > 0 { Ok(originals) } else { walk_except(folder, &is_wanted, |_| false) }
}

/// Of files, only symbolic links cost a `stat`.
fn walk_except(folder: &Path, is_wanted: impl Fn(&[u8]) -> bool, skips_folder: fn(&Path) -> bool) -> Result<Strings> {
    // The walker itself only notices links to folders that it is inside of, from `folder` down.
    let real_folder = folder.canonicalize().unwrap_or_default();
    let leads_above = |entry: &DirEntry| {
        let is_folder_link = entry.path_is_symlink() && entry.file_type().is_dir();
        is_folder_link && entry.path().canonicalize().is_ok_and(|target| real_folder.starts_with(target))
    };
    let is_skipped = |entry: &DirEntry| entry.file_type().is_dir() && skips_folder(entry.path());
    let is_visible =
        |entry: &DirEntry| entry.depth() == 0 || !(is_hidden(entry.path()) || leads_above(entry) || is_skipped(entry));
    let mut found = Strings::default();
    // Siblings share a prefix, so their paths sort as their names do, and compare faster.
    let walker = WalkDir::new(folder).follow_links(true).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    for entry in walker.into_iter().filter_entry(is_visible) {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) => {
                let (path, is_root) = (error.path().unwrap_or(folder).to_owned(), error.depth() == 0);
                if error.loop_ancestor().is_some() || (!is_root && is_hidden(&path)) {
                    continue;
                }
                // A broken link stays in the catalog, to be reported as missing.
                if is_root || !path.is_symlink() || path.exists() {
                    let cause = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                    return Err(Error::io("read the folder", cause).in_file(path.display()));
                }
                path
            }
        };
        let relative = path.strip_prefix(folder).unwrap_or(&path).as_os_str().as_encoded_bytes();
        if is_wanted(relative) {
            found.push(relative).map_err(|message| Error::data(message).in_file(folder.display()))?;
        }
    }
    Ok(found)
}

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") || name == b"lost+found" || is_litter(name)
}
