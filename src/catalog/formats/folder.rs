//! Datasets whose folders give the classes and the splits, as in Hugging Face's videofolder.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::input::FormatInput;
use super::parquet;
use super::shards::{self, Images};
use super::table::{Lookalikes, has_path_column, read_table};
use super::table_rows::Table;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::{counted, listed, quoted_bytes};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{
    Location, folders_of, has_extension, is_absolute, is_bare_split, is_image, is_parquet, is_video, keyword_role,
    split_folder, without_query,
};
use crate::catalog::summary::Remarks;
use crate::catalog::text::class_file;
use crate::catalog::tree::{ClassFolders, FileTree, PreparedVersion, SplitLayout, refuse_unfinished};
use crate::error::{Error, Result};

/// The first that a folder has is read.
const METADATA_FILES: [&str; 3] = ["metadata.csv", "metadata.jsonl", "metadata.parquet"];
const CLASS_FILE: &str = "classes.json";

/// What becomes an entry.
#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Videos,
    VideosAndImages,
    FrameFolders,
}

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_folder(draft, input, Contents::Videos)
}

pub(super) fn read_with_images(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_folder(draft, input, Contents::VideosAndImages)
}

pub(super) fn read_frame_folders(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_folder(draft, input, Contents::FrameFolders)
}

fn read_folder(draft: &mut Draft, input: &FormatInput, contents: Contents) -> Result<()> {
    let root = input.location().into_folder();
    draft.add_root(&root);
    let read = match metadata_in(&root) {
        Some(metadata) => read_described_folder(draft, &root, metadata, &input.options),
        None => read_tree(draft, &root, &input.options, contents),
    };
    read.map_err(|error| error.in_file(root.source()))
}

fn metadata_in(folder: &Location) -> Option<Location> {
    METADATA_FILES.into_iter().map(|name| folder.join(name)).find(Location::is_file)
}

fn is_metadata(path: &[u8]) -> bool {
    METADATA_FILES.iter().any(|name| name.as_bytes() == split_folder(path).1)
}

fn is_tar(path: &[u8]) -> bool {
    has_extension(path, &["tar"])
}

/// A folder with a metadata file at its top, which alone says what the videos are.
fn read_described_folder(draft: &mut Draft, root: &Location, metadata: Location, options: &TableOptions) -> Result<()> {
    refuse_unfinished(root)?;
    let version = PreparedVersion::of(root)?;
    if version.is_none() && draft.classes.is_none() && root.join(CLASS_FILE).is_file() {
        draft.classes = Some(class_file::read(&root.join(CLASS_FILE), 0)?);
    }
    let rows = read_metadata(draft, root, metadata, options)?;
    if version == Some(PreparedVersion::Two) || rows.clone().all(|row| draft.has_own_split(row)) {
        return Ok(());
    }
    let paths: Vec<Vec<u8>> = rows.clone().map(|row| path_below(root, &draft.path_of(row)).to_vec()).collect();
    let paths: Vec<&[u8]> = paths.iter().map(Vec::as_slice).collect();
    let has_split_column = rows.clone().any(|row| draft.has_own_split(row));
    let mut layout_remarks = Remarks::default();
    let layout = match version {
        None if !has_split_column && !draft.has_imposed_split() => SplitLayout::find(&paths, &mut layout_remarks),
        _ => SplitLayout::default(),
    };
    let mut uses_first_folders = false;
    for (index, row) in rows.enumerate() {
        // With the labels in the file, a top folder named `train` is no class, whatever lies beside it.
        let first_folder = folders_of(paths[index]).next().filter(|name| is_bare_split(name));
        let split = match (layout.name(index), first_folder) {
            _ if draft.has_own_split(row) => continue,
            ("", Some(folder)) => {
                uses_first_folders = true;
                &*String::from_utf8_lossy(folder)
            }
            (split, _) => split,
        };
        draft.set_split(row, split).map_err(Error::data)?;
    }
    if uses_first_folders {
        draft.remarks.note("splits from folder names");
    } else {
        draft.remarks.extend(layout_remarks);
    }
    Ok(())
}

/// Adds the rows of a metadata file, with the classes that `prepare` wrote beside it.
fn read_metadata(
    draft: &mut Draft,
    folder: &Location,
    metadata: Location,
    options: &TableOptions,
) -> Result<Range<usize>> {
    let first_row = draft.len();
    draft.remarks.note(format!("rows from {}", quoted_bytes(metadata.file_name())));
    read_table(draft, &Table::new(metadata, folder, options)?, Lookalikes::Refused)?;
    let rows = first_row..draft.len();
    if PreparedVersion::of(folder)?.is_some() && folder.join(CLASS_FILE).is_file() {
        draft.add_class_list(rows.clone(), class_file::read(&folder.join(CLASS_FILE), 0)?);
    }
    Ok(rows)
}

/// The path from a folder to a file in it, or else the file's name.
fn path_below<'a>(folder: &Location, file: &'a [u8]) -> &'a [u8] {
    file.strip_prefix(folder.bytes()).filter(|path| !is_absolute(path)).unwrap_or(split_folder(without_query(file)).1)
}

/// Reads a folder that has no videos as folders of frames.
fn read_frames_instead(draft: &mut Draft, root: &Location, options: &TableOptions) -> Result<()> {
    let first_row = draft.len();
    read_tree(draft, root, options, Contents::FrameFolders)?;
    if draft.len() > first_row + 1 {
        draft.remarks.warn(
            "there are no video files, so each folder of numbered images is taken for a video: say so with \
             `format = \"frame_folders\"` in datasets.toml, or make each image an entry with `folder_with_images`",
        );
    }
    Ok(())
}

fn read_tree(draft: &mut Draft, root: &Location, options: &TableOptions, contents: Contents) -> Result<()> {
    let is_entry = |path: &[u8]| match contents {
        Contents::Videos => is_video(path),
        Contents::VideosAndImages => is_video(path) || is_image(path),
        Contents::FrameFolders => !is_metadata(path),
    };
    let mut tree = match contents {
        Contents::FrameFolders => FileTree::of_frame_folders(root, is_metadata)?,
        _ => FileTree::below(root, |path| is_entry(path) || is_tar(path) || is_metadata(path) || is_parquet(path))?,
    };
    if tree.files.iter().any(Vec::is_empty) {
        let name = root.bytes().strip_suffix(b"/").map_or(&b"."[..], |folder| split_folder(folder).1);
        return draft.push_file(&root.enclosing_folder(), name, Row::default()).map_err(Error::data);
    }
    leave_out_copies(&mut tree, &mut draft.remarks)?;
    tree.revisits.warn(&mut draft.remarks);
    let files = || tree.files.iter().map(Vec::as_slice);
    let videos: Vec<&[u8]> = files().filter(|path| is_entry(path)).collect();
    let tars: Vec<&[u8]> = files().filter(|path| is_tar(path)).collect();
    if videos.is_empty() && tars.is_empty() {
        let tables: Vec<&[u8]> = files().filter(|path| is_parquet(path)).collect();
        if !tables.is_empty() && !matches!(contents, Contents::FrameFolders) {
            return parquet::read_folder(draft, root, &tables, options);
        }
        return match contents {
            Contents::Videos => read_frames_instead(draft, root, options),
            _ => Err(Error::data("there are no videos in this folder")),
        };
    }
    if videos.is_empty() {
        let splits = find_splits(draft, &tars, 0..tars.len())?;
        let shards: Vec<Location> = tars.iter().map(|tar| root.join(tar)).collect();
        let images = if matches!(contents, Contents::VideosAndImages) { Images::Read } else { Images::Ignored };
        return shards::read_all(draft, &shards, &splits, options, images);
    }
    if let Some(first) = tars.first() {
        let count = counted(tars.len(), "tar file", "tar files");
        draft.remarks.warn(format!("the folder has videos, so {count} such as {} stay unread", quoted_bytes(first)));
    }

    let first_row = draft.len();
    let described = described_folders(draft, root, files().filter(|path| is_metadata(path)), &videos, options)?;
    let mut listed_paths = Vec::new();
    for &folder in &described {
        let location = root.join(folder);
        let Some(metadata) = metadata_in(&location) else { continue };
        let is_prepared = PreparedVersion::of(&location)?.is_some();
        for row in read_metadata(draft, &location, metadata, options)? {
            // The names inside a prepared folder are those of the originals, and say nothing about splits.
            let file = if is_prepared { Vec::new() } else { draft.path_of(row) };
            listed_paths.push([folder, path_below(&location, &file)].concat());
        }
    }
    let mut paths: Vec<&[u8]> = listed_paths.iter().map(Vec::as_slice).collect();
    paths.extend(videos.into_iter().filter(|video| !enclosing_folders(video).any(|folder| described.contains(folder))));
    let unlisted = listed_paths.len()..paths.len();

    let splits = find_splits(draft, &paths, unlisted.clone())?;
    for (index, row) in (first_row..draft.len()).enumerate() {
        if !draft.has_own_split(row) {
            draft.set_split(row, splits.name(index)).map_err(Error::data)?;
        }
    }
    draft.begin_file(root.source());
    push_videos(draft, root, &paths, &splits, unlisted).map_err(Error::data)
}

/// Prepared copies would repeat the originals beside them, unless they are a split that the originals lack.
fn leave_out_copies(tree: &mut FileTree, remarks: &mut Remarks) -> Result<()> {
    if tree.prepared_folders.is_empty() {
        return Ok(());
    }
    let role_of = |path: &[u8]| folders_of(path).find_map(keyword_role);
    let originals = tree
        .files
        .iter()
        .filter(|file| !is_metadata(file) && !is_parquet(file) && tree.prepared_folder_of(file).is_none());
    let mut roles: HashSet<_> = originals.map(|file| role_of(file)).collect();
    let has_originals = !roles.is_empty();
    let originals_are_splits = !roles.contains(&None);
    let is_new_split =
        |folder: &[u8]| originals_are_splits && role_of(folder).is_some_and(|role| roles.insert(Some(role)));
    if has_originals { tree.retain_prepared(is_new_split, remarks) } else { tree.retain_prepared(|_| true, remarks) }
}

/// The folders on a path, each as a path that ends in a slash.
fn enclosing_folders(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|slash| &path[..=slash])
}

/// The outermost folders that have videos, and a metadata file that describes them.
fn described_folders<'a>(
    draft: &mut Draft,
    root: &Location,
    metadata_files: impl Iterator<Item = &'a [u8]>,
    videos: &[&[u8]],
    options: &TableOptions,
) -> Result<BTreeSet<&'a [u8]>> {
    let candidates: BTreeSet<&[u8]> = metadata_files.map(|file| split_folder(file).0).collect();
    let with_videos: HashSet<&[u8]> =
        videos.iter().flat_map(|video| enclosing_folders(video)).filter(|folder| candidates.contains(folder)).collect();
    let mut described = BTreeSet::new();
    let mut without_paths = Vec::new();
    for folder in candidates.into_iter().filter(|folder| with_videos.contains(folder)) {
        let location = root.join(folder);
        let is_described = enclosing_folders(folder).any(|outer| described.contains(outer));
        let Some(metadata) = metadata_in(&location).filter(|_| !is_described) else { continue };
        // In a split's folder it is surely meant to describe the videos. Elsewhere it may be about something else.
        let is_split = folders_of(folder).last().is_some_and(is_bare_split);
        if is_split || has_path_column(&Table::new(metadata, &location, options)?)? {
            described.insert(folder);
        } else {
            without_paths.push(String::from_utf8_lossy(folder));
        }
    }
    if !without_paths.is_empty() {
        draft
            .remarks
            .warn(format!("the metadata in {} has no `file_name` column, and is not used", listed(&without_paths)));
    }
    Ok(described)
}

/// The splits of these paths. Those at the indices `unlisted` have nothing else to give them a split.
fn find_splits(draft: &mut Draft, paths: &[&[u8]], unlisted: Range<usize>) -> Result<SplitLayout> {
    if draft.has_imposed_split() {
        return Ok(SplitLayout::of_top_folders(paths));
    }
    let splits = SplitLayout::find(paths, &mut draft.remarks);
    let strays: Vec<&[u8]> =
        unlisted.filter(|&index| splits.name(index).is_empty()).map(|index| paths[index]).collect();
    if splits.count() == 0 || strays.is_empty() {
        return Ok(splits);
    }
    // A folder among the splits' folders is most likely one more split, whose name we cannot tell.
    let parent_of_split = |index: usize| enclosing_folders(paths[index]).nth(splits.depth(index)?).map(parent_folder);
    let parents: HashSet<&[u8]> = (0..paths.len()).filter_map(parent_of_split).collect();
    let is_beside_splits = |folder: &&[u8]| parents.contains(parent_folder(folder));
    let siblings: BTreeSet<&[u8]> =
        strays.iter().filter_map(|path| enclosing_folders(path).find(is_beside_splits)).collect();
    if !siblings.is_empty() && !is_tar(strays[0]) {
        let names: Vec<_> =
            siblings.iter().map(|folder| String::from_utf8_lossy(&folder[..folder.len() - 1])).collect();
        return Err(Error::data(format!(
            "some folders are named as splits, but not {}: move those, or give each split's `path` in datasets.toml",
            listed(&names)
        )));
    }
    let count = counted(strays.len(), "file is", "files are");
    draft.remarks.warn(format!("{count} in none of the splits, such as {}", quoted_bytes(strays[0])));
    Ok(splits)
}

fn parent_folder(folder: &[u8]) -> &[u8] {
    split_folder(&folder[..folder.len() - 1]).0
}

fn push_videos(
    draft: &mut Draft,
    root: &Location,
    paths: &[&[u8]],
    splits: &SplitLayout,
    videos: Range<usize>,
) -> Result<(), String> {
    // One split alone cannot tell a class from a folder that wraps the classes.
    let classes = if draft.has_imposed_split() {
        ClassFolders::outermost(paths, splits, videos.clone())
    } else {
        ClassFolders::find(paths, splits, videos.clone())
    };
    classes.describe(&mut draft.remarks);
    for index in videos {
        let class = classes.class(index).map(class_name).unwrap_or_default();
        draft.labels_are_names |= !class.is_empty();
        draft.has_class_folders |= !class.is_empty();
        draft.push_file(root, paths[index], Row { label: &class, split: splits.name(index), ..Row::default() })?;
    }
    Ok(())
}

/// Escapes what is not printable text, so that different folders stay different classes.
fn class_name(folder: &[u8]) -> String {
    match str::from_utf8(folder) {
        Ok(name) if !name.contains(char::is_control) => name.to_owned(),
        _ => folder.escape_ascii().to_string(),
    }
}
