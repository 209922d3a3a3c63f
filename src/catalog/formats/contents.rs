//! What a folder holds, and which of that is the dataset.

use std::collections::HashSet;

use crate::catalog::draft::Draft;
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{
    Location, enclosing_folders, folders_of, has_extension, is_image, is_parquet, is_video, keyword_role, split_folder,
    stem,
};
use crate::catalog::tree::{Card, FileTree, FrameFolder, SplitLayout, frames_folder};
use crate::error::{Error, Result};

/// The first that a folder has is read.
pub(super) const METADATA_FILES: [&str; 3] = ["metadata.csv", "metadata.jsonl", "metadata.parquet"];

/// What a folder's entries are made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// Video files, as any metadata files describe them.
    Videos,
    /// Video files, whatever else there is.
    BareVideos,
    Frames,
    Shards,
    Tables,
}

/// The paths from the folder, each kind in sorted order.
#[derive(Default)]
pub(super) struct Contents {
    pub videos: Vec<Vec<u8>>,
    pub frames: Vec<FrameFolder>,
    pub shards: Vec<Vec<u8>>,
    pub tables: Vec<Vec<u8>>,
    pub metadata: Vec<Vec<u8>>,
    pub captions: HashSet<Vec<u8>>,
    /// The README, or the names of the tables, say that these are the dataset's files.
    pub is_declared: bool,
}

impl Contents {
    /// With `has_images`, each image counts as a video. `card` is taken away if it names nothing that can be read.
    pub fn list(
        draft: &mut Draft,
        root: &Location,
        has_images: bool,
        card: &mut Option<Card>,
        chosen: Option<Reading>,
    ) -> Result<Self> {
        let is_entry = |path: &[u8]| is_video(path) || (has_images && is_image(path));
        // Only a README can tell that a file of text is the dataset's table.
        let is_text_table = |path: &[u8]| {
            has_extension(path, &["csv", "tsv", "jsonl", "json"]) && card.as_ref().is_some_and(|it| it.has(path))
        };
        let is_of_use = |path: &[u8]| {
            is_entry(path)
                || has_extension(path, &["tar", "txt"])
                || is_metadata(path)
                || is_parquet(path)
                || is_text_table(path)
        };
        let mut tree = FileTree::below(root, is_of_use)?;
        tree.refuse_twin_folders()?;
        leave_out_copies(&mut tree, draft)?;

        let mut contents = Self { frames: if has_images { Vec::new() } else { tree.frames }, ..Self::default() };
        let mut text_tables = Vec::new();
        for path in tree.files {
            match &path {
                it if is_entry(it) => contents.videos.push(path),
                it if is_metadata(it) => contents.metadata.push(path),
                it if is_parquet(it) => contents.tables.push(path),
                it if has_extension(it, &["tar"]) => contents.shards.push(path),
                it if has_extension(it, &["txt"]) => drop(contents.captions.insert(path)),
                _ => text_tables.push(path),
            }
        }
        // video2dataset writes a table beside each shard, which repeats the samples' fields.
        let shard_names: HashSet<_> = contents.shards.iter().map(|it| (split_folder(it).0, stem(it))).collect();
        contents.tables.retain(|table| !shard_names.contains(&(split_folder(table).0, stem(table))));

        let had_entries = contents.entry_count();
        if let Some(declared) = card {
            if contents.paths().any(|path| declared.has(path)) {
                contents.narrow(|path| declared.has(path));
            } else if !text_tables.is_empty() {
                contents = Self { tables: text_tables, is_declared: true, ..Self::default() };
            } else if !contents.metadata.iter().any(|path| declared.has(path)) {
                *card = None;
            }
        }
        let tables: Vec<&[u8]> = contents.tables.iter().map(Vec::as_slice).collect();
        if matches!(chosen, None | Some(Reading::Tables))
            && !card.as_ref().is_some_and(Card::names_splits)
            && let Some(layout) = SplitLayout::of_numbered_shards(&tables)
        {
            let numbered = (0..tables.len()).filter(|&index| !layout.name(index).is_empty());
            let numbered: HashSet<Vec<u8>> = numbered.map(|index| tables[index].to_vec()).collect();
            contents.narrow(|path| numbered.contains(path));
        }
        draft.corrections().has_other_rows |= contents.entry_count() != had_entries;
        Ok(contents)
    }

    /// The one reading that the files allow. `names_videos` tells that of a table.
    pub fn reading(&self, names_videos: impl Fn(&[u8]) -> bool) -> Result<Reading> {
        let has_files = !self.videos.is_empty() || !self.shards.is_empty();
        let is_described = self.metadata.iter().any(|path| !path.contains(&b'/'));
        let table = self
            .tables
            .first()
            .filter(|it| self.is_declared && !has_files || self.entry_count() == self.tables.len() || names_videos(it));
        let frames = self.frames_of_their_own();
        let (reading, rival) = match (self.videos.first(), self.shards.first(), table) {
            (None, ..) if is_described && !self.is_declared => return Ok(Reading::Frames),
            (Some(_), ..) if is_described => return Ok(Reading::Videos),
            // The table may name the videos or the frames beside it.
            (_, None, Some(_)) => return Ok(Reading::Tables),
            (_, Some(shard), Some(table)) => return Err(two_readings(shard, table)),
            (Some(video), Some(shard), _) => return Err(two_readings(shard, video)),
            (Some(video), ..) => (Reading::Videos, video),
            (_, Some(shard), _) => (Reading::Shards, shard),
            (None, None, None) => return Ok(Reading::Frames),
        };
        // One folder of pictures among many videos illustrates them.
        if frames.len() >= (self.videos.len() + self.shards.len()).min(2) {
            return Err(two_readings(&frames[0].first, rival));
        }
        Ok(reading)
    }

    /// The folders of several frames that are neither extracted from the videos nor their thumbnails.
    fn frames_of_their_own(&self) -> Vec<&FrameFolder> {
        let videos = || self.videos.iter().filter(|_| !self.frames.is_empty());
        let stems: HashSet<&[u8]> = videos().map(|video| stem(video)).collect();
        let with_videos: HashSet<&[u8]> = videos().flat_map(|video| enclosing_folders(video)).collect();
        let is_own = |frames: &&FrameFolder| {
            let folder = split_folder(&frames.first).0;
            let names =
                [split_folder(frames_folder(&frames.first)).1, stem(frames_folder(&frames.first)), stem(&frames.first)];
            frames.has_several
                && !folder.is_empty()
                && !with_videos.contains(folder)
                && !names.iter().any(|it| stems.contains(it))
        };
        self.frames.iter().filter(is_own).collect()
    }

    fn paths(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.videos.iter().chain(&self.shards).chain(&self.tables).chain(self.frames.iter().map(|it| &it.first))
    }

    fn entry_count(&self) -> usize {
        self.videos.len() + self.frames.len() + self.shards.len() + self.tables.len()
    }

    fn narrow(&mut self, keep: impl Fn(&[u8]) -> bool) {
        for paths in [&mut self.videos, &mut self.shards, &mut self.tables] {
            paths.retain(|path| keep(path));
        }
        self.frames.retain(|frames| keep(&frames.first));
        self.is_declared = !self.tables.is_empty() || !self.shards.is_empty();
    }
}

fn is_metadata(path: &[u8]) -> bool {
    METADATA_FILES.iter().any(|name| name.as_bytes() == split_folder(path).1)
}

pub(super) fn two_readings(first: &[u8], second: &[u8]) -> Error {
    let kind = |path: &[u8]| match path {
        _ if is_video(path) => "video files, with `format = \"video_files\"` or `Catalog::from_video_files`",
        _ if is_image(path) => "folders of frames, with `format = \"frame_folders\"` or `Catalog::from_frame_folders`",
        _ if is_parquet(path) => "tables, with `format = \"parquet\"` or `Catalog::from_table`",
        _ => "tar shards, with `format = \"shards\"` or `Catalog::from_shards`",
    };
    Error::data(format!(
        "this folder has {} and {}, so say what to read: {}; or {}",
        quoted_bytes(first),
        quoted_bytes(second),
        kind(first),
        kind(second)
    ))
}

/// Prepared copies would repeat the originals beside them, unless they are a split that the originals lack.
fn leave_out_copies(tree: &mut FileTree, draft: &mut Draft) -> Result<()> {
    if tree.prepared_folders.is_empty() {
        return Ok(());
    }
    let role_of = |path: &[u8]| folders_of(path).find_map(keyword_role);
    let videos = tree
        .files
        .iter()
        .filter(|file| is_video(file) || is_image(file) || is_parquet(file) || has_extension(file, &["tar"]));
    let (copies, originals): (Vec<&Vec<u8>>, Vec<&Vec<u8>>) =
        videos.chain(tree.frames.iter().map(|it| &it.first)).partition(|file| tree.prepared_folder_of(file).is_some());
    let mut roles: HashSet<_> = originals.iter().map(|file| role_of(file)).collect();
    let originals_are_splits = !roles.contains(&None);
    // A copy's path has the name of its original, or of its shard or its folder of frames.
    let first_word = |name: &[u8]| name.split(|&byte| byte == b'.').next().unwrap_or_default().to_vec();
    let own_name = |path: &[u8]| first_word(split_folder(if is_image(path) { frames_folder(path) } else { path }).1);
    let names: HashSet<Vec<u8>> = originals.iter().flat_map(|it| [own_name(it), first_word(stem(it))]).collect();
    let mut kept = HashSet::new();
    for folder in &tree.prepared_folders {
        let mut paths = copies.iter().filter_map(|copy| copy.strip_prefix(folder.path.as_slice())).peekable();
        let is_new_split = originals_are_splits && role_of(&folder.path).is_some_and(|role| roles.insert(Some(role)));
        if originals.is_empty() || is_new_split {
            kept.insert(folder.path.clone());
        } else if paths.peek().is_none()
            || paths.flat_map(|it| it.split(|&byte| byte == b'/')).any(|it| names.contains(&first_word(it)))
        {
            draft.remarks.note(format!("without the prepared copies in {}", quoted_bytes(&folder.path)));
        } else {
            let cause = "holds prepared copies of other videos than those beside it";
            let advice = "move it, or open both and join them with `concat`";
            return Err(Error::data(format!("{} {cause}: {advice}", quoted_bytes(&folder.path))));
        }
    }
    tree.retain_prepared(|folder| kept.contains(folder))
}
