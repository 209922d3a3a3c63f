//! Finds a known dataset's videos by their stems, because its copies differ in folders and extensions.

use std::collections::HashMap;

use super::walk::FileTree;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::paths::{Location, is_video, split_extension, split_folder};
use crate::catalog::summary::Remarks;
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
    pub fn below(root: &Location, remarks: &mut Remarks) -> Result<Self> {
        Self::search(root, false, remarks)
    }

    /// As [`below`](Self::below), for a copy of the dataset whose frames have been extracted.
    pub fn of_frame_folders(root: &Location, remarks: &mut Remarks) -> Result<Self> {
        Self::search(root, true, remarks)
    }

    fn search(root: &Location, has_frame_folders: bool, remarks: &mut Remarks) -> Result<Self> {
        let mut finder =
            Self { root: root.clone(), by_stem: HashMap::new(), has_unlisted_paths: false, has_frame_folders };
        if !root.is_folder() {
            return Ok(finder);
        }
        let mut tree = if has_frame_folders {
            FileTree::of_frame_folders(root, |_| false)?
        } else {
            FileTree::below(root, is_video)?
        };
        let has_originals = tree.files.iter().any(|file| tree.prepared_folder_of(file).is_none());
        tree.retain_prepared(|_| !has_originals, remarks)?;
        finder.has_unlisted_paths = !tree.revisits.is_empty();
        for path in tree.files {
            let name = if has_frame_folders { split_folder(&path).1 } else { stem(&path) };
            finder.by_stem.entry(name.to_vec()).or_default().push(path);
        }
        Ok(finder)
    }

    /// Where the video with this usual path is, if it is here.
    pub fn locate(&self, usual: &str) -> Option<Location> {
        Some(self.root.join(self.find(usual)?))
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

fn stem(path: &[u8]) -> &[u8] {
    split_extension(split_folder(path).1).0
}
