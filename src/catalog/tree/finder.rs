//! Finds videos by their stems, because a dataset's copies differ in folders and extensions.

use std::collections::HashMap;

use super::walk::{FileTree, frames_folder};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::{quoted, quoted_bytes};
use crate::catalog::paths::{Location, is_video, split_extension, split_folder, stem};
use crate::error::Result;

pub(crate) struct VideoFinder {
    root: Location,
    by_stem: HashMap<Vec<u8>, Vec<Vec<u8>>>,
    /// Some videos have more paths than the one that was listed.
    has_unlisted_paths: bool,
    /// Each video is a folder, named as its file would be without the extension.
    has_frame_folders: bool,
}

impl VideoFinder {
    /// Finds nothing unless `root` is a local folder.
    pub fn below(root: &Location, has_frame_folders: bool) -> Result<Self> {
        let mut finder =
            Self { root: root.clone(), by_stem: HashMap::new(), has_unlisted_paths: false, has_frame_folders };
        if !root.is_folder() {
            return Ok(finder);
        }
        let mut tree = FileTree::below(root, |path| !has_frame_folders && is_video(path))?;
        let has_originals = tree.files.iter().any(|file| tree.prepared_folder_of(file).is_none());
        tree.retain_prepared(|_| !has_originals && !has_frame_folders)?;
        finder.has_unlisted_paths = !tree.aliases.is_empty();
        let folders =
            tree.frames.iter().filter(|_| has_frame_folders).map(|frame| frames_folder(&frame.first).to_vec());
        for path in tree.files.into_iter().chain(folders) {
            let name = if has_frame_folders { split_folder(&path).1 } else { stem(&path) };
            finder.by_stem.entry(name.to_vec()).or_default().push(path);
        }
        Ok(finder)
    }

    /// Where the video with this usual path is, if it is here.
    pub fn locate(&self, usual: &str) -> Option<Location> {
        Some(self.root.join(self.find(usual)?))
    }

    /// The video whose path ends in this id, but for an extension.
    pub fn only_one_named(&self, id: &str) -> Result<Option<&[u8]>, String> {
        // pandas writes an id that is a number as `1001.0`.
        let names = [id, id.strip_suffix(".0").unwrap_or(id)].map(|id| split_folder(id.as_bytes()));
        let Some((folder, found)) = names.iter().find_map(|(folder, name)| Some((*folder, self.by_stem.get(*name)?)))
        else {
            return Ok(None);
        };
        let is_at_path = |path: &&Vec<u8>| split_folder(path).0 == folder;
        let lies_deeper = |path: &&Vec<u8>| split_folder(path).0.ends_with(folder);
        let mut matches: Vec<&Vec<u8>> = found.iter().filter(is_at_path).collect();
        if matches.is_empty() {
            matches.extend(found.iter().filter(lies_deeper));
        }
        match matches[..] {
            [first, second, ..] => Err(format!(
                "{} may be {} or {}: write its path",
                quoted(id),
                quoted_bytes(first),
                quoted_bytes(second)
            )),
            _ => Ok(matches.first().map(|path| path.as_slice())),
        }
    }

    /// The best match for a video's usual path.
    fn find<'a>(&'a self, usual: &'a str) -> Option<&'a [u8]> {
        let usual = usual.as_bytes();
        if self.has_unlisted_paths && self.root.join(usual).is_file() {
            return Some(usual);
        }
        let found = self.by_stem.get(stem(usual))?.iter().map(Vec::as_slice);
        found.min_by_key(|&path| (path != usual, split_folder(path).0 != split_folder(usual).0))
    }

    /// Adds the best match for a video's usual path, or that path itself, which is then missing.
    pub fn push(&self, draft: &mut Draft, usual: &str, row: Row) -> Result<(), String> {
        let absent = if self.has_frame_folders { split_extension(usual.as_bytes()).0 } else { usual.as_bytes() };
        draft.push_file(&self.root, self.find(usual).unwrap_or(absent), row)
    }
}
