//! Finds videos by their stems, because a dataset's copies differ in folders and extensions.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::walk::{FileTree, frames_folder};
use crate::base::error::Result;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{Location, enclosing_folders, is_video, split_extension, split_folder, stem};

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

/// The videos by each end of their paths, without the extension: `a/b.mp4` is `b` and `a/b`.
pub(crate) struct VideosById {
    paths: Vec<Vec<u8>>,
    by_id: HashMap<Vec<u8>, IdMatch>,
}

#[derive(Clone, Copy)]
struct IdMatch {
    /// That is a better match than the end of a path.
    is_whole_path: bool,
    index: usize,
    /// Another that matches as well.
    rival: Option<usize>,
}

impl VideosById {
    pub fn below(root: &Location, has_frame_folders: bool) -> Result<Self> {
        let mut paths: Vec<Vec<u8>> =
            VideoFinder::below(root, has_frame_folders)?.by_stem.into_values().flatten().collect();
        paths.sort_unstable();
        let mut by_id = HashMap::new();
        for (index, path) in paths.iter().enumerate() {
            let whole = if has_frame_folders { path } else { split_extension(path).0 };
            for start in [0].into_iter().chain(enclosing_folders(whole).map(<[u8]>::len)) {
                let own = IdMatch { is_whole_path: start == 0, index, rival: None };
                let known = by_id.entry(whole[start..].to_vec()).or_insert(own);
                match own.is_whole_path.cmp(&known.is_whole_path) {
                    Ordering::Greater => *known = own,
                    Ordering::Equal if known.index != index => known.rival = known.rival.or(Some(index)),
                    _ => {}
                }
            }
        }
        Ok(Self { paths, by_id })
    }

    pub fn find(&self, id: &[u8]) -> Result<Option<&[u8]>, String> {
        // pandas writes an id that is a number as `1001.0`.
        match self.by_id.get(id).or_else(|| self.by_id.get(id.strip_suffix(b".0")?)) {
            Some(&IdMatch { index: first, rival: Some(second), .. }) => {
                let [id, first, second] = [id, &self.paths[first], &self.paths[second]].map(quoted_bytes);
                Err(format!("{id} may be {first} or {second}: write its path"))
            }
            found => Ok(found.map(|found| self.paths[found.index].as_slice())),
        }
    }
}
