//! What a folder holds, and which of that is the dataset.

use std::collections::{HashMap, HashSet};

use crate::base::error::{Error, Result, require};
use crate::catalog::draft::Draft;
use crate::catalog::message::{Remarks, quoted, quoted_bytes};
use crate::catalog::paths::{
    Location, besides_split, enclosing_folders, file_name, folder_of, folders_of, has_extension, is_image, is_parquet,
    is_video, keyword_role, numbered_shard_name, split_in_name, stem,
};
use crate::catalog::tree::{Card, FileTree, FrameFolder, SplitLayout, frames_folder};

/// The first that a folder has is read.
pub(super) const METADATA_FILES: [&str; 3] = ["metadata.csv", "metadata.jsonl", "metadata.parquet"];

pub(super) const VIDEO_FILES: &str = "video files, with `format = \"video_files\"` or `Catalog::from_video_files`";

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
    /// The README, or their names, say that the tables are the dataset.
    pub has_declared_tables: bool,
    /// Compressed tars, which may be shards that cannot be read.
    archives: Vec<Vec<u8>>,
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
                || is_archive(path)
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
                it if is_archive(it) => contents.archives.push(path),
                it if it.ends_with(b".pth.tar") => {}
                it if has_extension(it, &["tar"]) => contents.shards.push(path),
                it if is_text_table(it) => text_tables.push(path),
                _ => drop(contents.captions.insert(path)),
            }
        }
        // video2dataset writes a table beside each shard, which repeats the samples' fields.
        let shard_names: HashSet<_> = contents.shards.iter().map(|it| (folder_of(it), stem(it))).collect();
        contents.tables.retain(|table| !shard_names.contains(&(folder_of(table), stem(table))));

        let had_entries = contents.entry_count();
        contents.captions.extend(text_tables.iter().filter(|it| has_extension(it, &["txt"])).cloned());
        if let Some(unused) = card.take_if(|card| !contents.narrow_to_card(card, &text_tables)) {
            require!(unused.is_only_subset, "README.md names no file here for the subset {}", quoted(&unused.name));
        }
        if matches!(chosen, None | Some(Reading::Tables)) && !card.as_ref().is_some_and(Card::names_splits) {
            contents.follow_names_of_tables(text_tables)?;
        }
        draft.rows.corrections.has_other_rows |= contents.entry_count() != had_entries;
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
        for paths in [&mut self.videos, &mut self.shards, &mut self.tables, &mut self.archives] {
            paths.retain(|path| card.has(path));
        }
        self.frames.retain(|frames| card.has(&frames.first));
        self.has_declared_tables = self.entry_count() == self.tables.len();
        true
    }

    /// Numbered Parquet files are the dataset. So are `train.csv` and `test.csv`, where nothing else gives splits.
    fn follow_names_of_tables(&mut self, text_tables: Vec<Vec<u8>>) -> Result<()> {
        let is_named = |path: &Vec<u8>| keyword_role(stem(path)).is_some();
        if SplitLayout::of_numbered_shards(&slices(&self.tables)).is_some() {
            self.tables.retain(|path| numbered_shard_name(path).is_some() || is_named(path));
            self.has_declared_tables = true;
            return Ok(());
        }
        let is_alone = self.entry_count() == self.tables.len() && !self.tables.is_empty();
        if is_alone || !self.shards.is_empty() || !self.metadata.is_empty() || self.has_split_videos() {
            return Ok(());
        }
        let stems: HashSet<&[u8]> = self.videos.iter().filter(|_| !text_tables.is_empty()).map(|it| stem(it)).collect();
        let mut named: Vec<Vec<u8>> = self
            .tables
            .iter()
            .chain(&text_tables)
            .filter(|it| is_named(it) && !stems.contains(stem(it)))
            .cloned()
            .collect();
        // Logs and results have such names too, but seldom one for each split.
        let mut roles: HashMap<Vec<u8>, HashSet<_>> = HashMap::new();
        for path in &named {
            roles.entry(besides_split(stem(path))).or_default().insert(keyword_role(stem(path)));
        }
        named.retain(|path| roles[&besides_split(stem(path))].len() > 1);
        let mut first_of_split = HashMap::new();
        for path in &named {
            if let Some(first) = first_of_split.insert(split_in_name(stem(path)), path) {
                let both = [first, path].map(|it| quoted_bytes(it)).join(" and ");
                let advice = format!("give each split's `path` in datasets.toml, or read the {VIDEO_FILES}");
                return Err(Error::data(format!("{both} may each be one split's table: {advice}")));
            }
        }
        if !named.is_empty() {
            self.tables = named;
            self.has_declared_tables = true;
        }
        Ok(())
    }

    fn has_split_videos(&self) -> bool {
        let videos = self.videos.iter().chain(self.frames.iter().map(|it| &it.first));
        SplitLayout::find(&slices(videos), &mut Remarks::default()).count() > 0
    }

    /// The one reading that the files allow. `names_videos` tells that of a table.
    pub fn reading(&self, names_videos: impl Fn(&[u8]) -> bool) -> Result<Reading> {
        if self.has_declared_tables && !self.tables.is_empty() {
            return Ok(Reading::Tables);
        }
        if self.metadata.iter().any(|path| !path.contains(&b'/')) {
            return Ok(if self.videos.is_empty() { Reading::Frames } else { Reading::Videos });
        }
        let is_alone = self.entry_count() == self.tables.len();
        let table = self.tables.first().filter(|it| is_alone || (!self.has_split_videos() && names_videos(it)));
        let is_one_folder = |first: &[u8]| self.videos.iter().all(|it| folder_of(it) == folder_of(first));
        let (reading, files) = match (self.videos.first(), self.shards.first(), table) {
            (None, None, Some(_)) => return Ok(Reading::Tables),
            // Its folder says nothing about the videos, and the table may say all.
            (Some(video), None, Some(_)) if self.tables.len() == 1 && is_one_folder(video) => {
                return Ok(Reading::Tables);
            }
            (_, Some(first), Some(second)) | (Some(second), Some(first), _) | (Some(second), _, Some(first)) => {
                return Err(two_readings(first, second));
            }
            (Some(_), ..) => (Reading::Videos, &self.videos),
            (_, Some(_), _) => (Reading::Shards, &self.shards),
            (None, None, None) => return Ok(Reading::Frames),
        };
        // One folder of pictures among many videos illustrates them, and archives are what they were unpacked from.
        let frames = self.frames_of_their_own();
        if frames.len() >= files.len().min(2) {
            return Err(two_readings(&frames[0].first, &files[0]));
        }
        if self.archives.len() > files.len() {
            return Err(two_readings(&self.archives[0], &files[0]));
        }
        Ok(reading)
    }

    /// The folders of several frames that are neither extracted from the videos nor their thumbnails.
    fn frames_of_their_own(&self) -> Vec<&FrameFolder> {
        let videos = || self.videos.iter().filter(|_| !self.frames.is_empty());
        let stems: HashSet<&[u8]> = videos().map(|video| stem(video)).collect();
        let with_videos: HashSet<&[u8]> = videos().flat_map(|video| enclosing_folders(video)).collect();
        let is_own = |frames: &&FrameFolder| {
            let folder = frames_folder(&frames.first);
            let image = stem(&frames.first);
            let is_extracted = stems.contains(file_name(folder)) || stems.contains(stem(folder));
            let is_thumbnail = stems.contains(image) && !image.iter().all(u8::is_ascii_digit);
            let is_beside_videos = folder.is_empty() || with_videos.contains(folder_of(&frames.first));
            frames.has_several && !(is_extracted || is_thumbnail || is_beside_videos)
        };
        self.frames.iter().filter(is_own).collect()
    }

    fn paths(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.videos.iter().chain(&self.shards).chain(&self.tables).chain(self.frames.iter().map(|it| &it.first))
    }

    fn entry_count(&self) -> usize {
        self.videos.len() + self.frames.len() + self.shards.len() + self.tables.len()
    }
}

pub(super) fn slices<'a>(paths: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<&'a [u8]> {
    paths.into_iter().map(Vec::as_slice).collect()
}

fn is_archive(path: &[u8]) -> bool {
    path.ends_with(b".tar.gz") || path.ends_with(b".tgz")
}

fn is_metadata(path: &[u8]) -> bool {
    METADATA_FILES.iter().any(|name| name.as_bytes() == file_name(path))
}

pub(super) fn two_readings(first: &[u8], second: &[u8]) -> Error {
    let kind = |path: &[u8]| match path {
        _ if is_video(path) => VIDEO_FILES,
        _ if is_image(path) => "folders of frames, with `format = \"frame_folders\"` or `Catalog::from_frame_folders`",
        _ if has_extension(path, &["tar"]) || is_archive(path) => {
            "tar shards, with `format = \"shards\"` or `Catalog::from_shards`"
        }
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
    let own_name = |path: &[u8]| first_word(file_name(if is_image(path) { frames_folder(path) } else { path }));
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
            draft.note(format!("without the prepared copies in {}", quoted_bytes(&folder.path)));
        } else {
            let cause = "holds prepared copies of other videos than those beside it";
            let advice = "move it, or open both and join them with `concat`";
            return Err(Error::data(format!("{} {cause}: {advice}", quoted_bytes(&folder.path))));
        }
    }
    tree.retain_prepared(|folder| kept.contains(folder))
}
