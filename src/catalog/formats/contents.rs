//! What a folder holds, and which of that is the dataset.

use std::collections::HashSet;

use crate::catalog::draft::Draft;
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{
    Location, enclosing_folders, folders_of, has_extension, is_image, is_parquet, is_video, keyword_role,
    numbered_shard_name, split_folder, stem,
};
use crate::catalog::summary::Remarks;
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
        // Only the README, or a split's name, tells that a file of text is the dataset's table.
        let is_text_table = |path: &[u8]| match &card {
            Some(card) if card.has(path) => has_extension(path, &["csv", "tsv", "jsonl", "json"]),
            _ => has_extension(path, &["csv", "tsv", "jsonl", "json", "txt"]) && keyword_role(stem(path)).is_some(),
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
                it if is_text_table(it) => text_tables.push(path),
                _ => drop(contents.captions.insert(path)),
            }
        }
        // video2dataset writes a table beside each shard, which repeats the samples' fields.
        let shard_names: HashSet<_> = contents.shards.iter().map(|it| (split_folder(it).0, stem(it))).collect();
        contents.tables.retain(|table| !shard_names.contains(&(split_folder(table).0, stem(table))));

        let had_entries = contents.entry_count();
        contents.captions.extend(text_tables.iter().filter(|it| has_extension(it, &["txt"])).cloned());
        if card.as_ref().is_some_and(|card| !contents.narrow_to_card(card, &text_tables)) {
            *card = None;
        }
        if matches!(chosen, None | Some(Reading::Tables)) && !card.as_ref().is_some_and(Card::names_splits) {
            contents.follow_names_of_tables(text_tables);
        }
        draft.corrections().has_other_rows |= contents.entry_count() != had_entries;
        Ok(contents)
    }

    /// Whether the README names any of the files.
    fn narrow_to_card(&mut self, card: &Card, text_tables: &[Vec<u8>]) -> bool {
        if !self.paths().any(|path| card.has(path)) {
            if !text_tables.iter().any(|path| card.has(path)) {
                return self.metadata.iter().any(|path| card.has(path));
            }
            self.tables = text_tables.to_vec();
            self.metadata.clear();
        }
        self.narrow(|path| card.has(path));
        true
    }

    /// Numbered Parquet files are the dataset. `train.csv` and `test.csv` count where nothing else gives splits.
    fn follow_names_of_tables(&mut self, text_tables: Vec<Vec<u8>>) {
        let split_count = |paths: &[&[u8]]| SplitLayout::find(paths, &mut Remarks::default()).count();
        if SplitLayout::of_numbered_shards(&slices(&self.tables)).is_some() {
            self.narrow(|path| is_parquet(path) && numbered_shard_name(path).is_some());
        } else if self.tables.len() + self.shards.len() + self.metadata.len() == 0
            && split_count(&slices(&text_tables)) > 1
            && split_count(&slices(self.paths())) == 0
        {
            self.tables = text_tables;
        }
    }

    /// The one reading that the files allow. `names_videos` tells that of a table.
    pub fn reading(&self, names_videos: impl Fn(&[u8]) -> bool) -> Result<Reading> {
        let is_described = self.metadata.iter().any(|path| !path.contains(&b'/'));
        let table = self.tables.first().filter(|it| self.entry_count() == self.tables.len() || names_videos(it));
        let frames = self.frames_of_their_own();
        let (reading, rival) = match (self.videos.first(), self.shards.first(), table) {
            (None, ..) if is_described && !self.is_declared => return Ok(Reading::Frames),
            (Some(_), ..) if is_described => return Ok(Reading::Videos),
            // Its labels may not be those of the class folders.
            (Some(video), None, Some(table))
                if !is_parquet(table) && self.videos.iter().any(|it| split_folder(it).0 != split_folder(video).0) =>
            {
                return Err(two_readings(table, video));
            }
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

pub(super) fn slices<'a>(paths: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<&'a [u8]> {
    paths.into_iter().map(Vec::as_slice).collect()
}

fn is_metadata(path: &[u8]) -> bool {
    METADATA_FILES.iter().any(|name| name.as_bytes() == split_folder(path).1)
}

pub(super) fn two_readings(first: &[u8], second: &[u8]) -> Error {
    let kind = |path: &[u8]| match path {
        _ if is_video(path) => "video files, with `format = \"video_files\"` or `Catalog::from_video_files`",
        _ if is_image(path) => "folders of frames, with `format = \"frame_folders\"` or `Catalog::from_frame_folders`",
        _ if has_extension(path, &["tar"]) => "tar shards, with `format = \"shards\"` or `Catalog::from_shards`",
        _ => "tables, with `format = \"table\"` or `Catalog::from_table`",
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
    let (copies, originals): (Vec<&Vec<u8>>, Vec<&Vec<u8>>) = videos
        .chain(tree.frames.iter().filter(|it| it.has_several).map(|it| &it.first))
        .partition(|file| tree.prepared_folder_of(file).is_some());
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
