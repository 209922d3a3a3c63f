//! Finds videos by their stems, because a dataset's copies differ in folders and extensions.

use std::collections::HashMap;

use super::walk::{FileTree, folder_by_folder, frames_folder};
use crate::base::error::Result;
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{Location, file_name, folder_of, is_video, stem, without_extension};
use crate::catalog::store::Place;

pub(crate) struct VideoFinder {
    root: Location,
    /// Each list is sorted by [`backwards`], so that paths whose folders end alike are neighbours.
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
            let name = if has_frame_folders { file_name(&path) } else { stem(&path) };
            finder.by_stem.entry(name.to_vec()).or_default().push(path);
        }
        finder.by_stem.values_mut().for_each(|paths| paths.sort_by(|a, b| backwards(a).cmp(backwards(b))));
        Ok(finder)
    }

    /// Where the video with this usual path is, if it is here.
    pub fn locate(&self, usual: &str) -> Option<Location> {
        Some(self.root.join(self.best_match(usual)?))
    }

    fn best_match<'a>(&'a self, usual: &'a str) -> Option<&'a [u8]> {
        let usual = usual.as_bytes();
        if self.has_unlisted_paths && self.root.join(usual).is_file() {
            return Some(usual);
        }
        let found = self.by_stem.get(stem(usual))?.iter().map(Vec::as_slice);
        let distance = |path: &[u8]| (path != usual, folder_of(path) != folder_of(usual));
        found.min_by(|a, b| distance(a).cmp(&distance(b)).then_with(|| folder_by_folder(a, b)))
    }

    /// The best match for a video's usual path, or that path itself, which is then missing.
    pub fn find<'a>(&'a self, usual: &'a str) -> Place<'a> {
        let absent = if self.has_frame_folders { without_extension(usual.as_bytes()) } else { usual.as_bytes() };
        Place::File(&self.root, self.best_match(usual).unwrap_or(absent))
    }

    /// An id is a whole path without its extension, or else the end of one: `a/b.mp4` is `a/b` and `b`.
    pub fn find_id(&self, id: &[u8]) -> Result<Option<&[u8]>, String> {
        match (self.with_id(id)?, id.strip_suffix(b".0")) {
            // pandas writes an id that is a number as `1001.0`.
            (None, Some(whole)) => self.with_id(whole),
            (found, _) => Ok(found),
        }
    }

    fn with_id(&self, id: &[u8]) -> Result<Option<&[u8]>, String> {
        let folder = folder_of(id);
        let paths = self.by_stem.get(file_name(id)).map_or(&[][..], Vec::as_slice);
        let from_first = &paths[paths.partition_point(|path| backwards(path).lt(backwards(id)))..];
        let is_whole = |path: &[u8]| folder_of(path) == folder;
        let mut fitting = from_first.iter().take_while(|path| backwards(path).take(folder.len() + 1).eq(backwards(id)));
        match (fitting.next(), fitting.next()) {
            (Some(first), Some(second)) if is_whole(first) == is_whole(second) => Err(format!(
                "{} may be {} or {}: write its path",
                quoted_bytes(id),
                quoted_bytes(first),
                quoted_bytes(second)
            )),
            (found, _) => Ok(found.map(Vec::as_slice)),
        }
    }
}

/// A path's folders from its last slash to one before its first.
fn backwards(path: &[u8]) -> impl Iterator<Item = &u8> {
    folder_of(path).iter().rev().chain(b"/")
}
