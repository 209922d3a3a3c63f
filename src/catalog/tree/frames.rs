//! Finds the folders of frames below a folder.

use super::walk::FileTree;
use crate::catalog::paths::{Location, is_image, split_extension, split_folder};
use crate::error::Result;

impl FileTree {
    /// As [`below`](Self::below), with each innermost folder that has numbered images listed as if it were a file.
    ///
    /// The root itself is listed as an empty path.
    pub fn of_frame_folders(root: &Location, is_wanted_too: impl Fn(&[u8]) -> bool) -> Result<Self> {
        // A folder's files come one after another. One image of each is enough, where there may be millions.
        let mut last_folder = None;
        let mut tree = Self::below(root, |path| {
            let folder = split_folder(path).0;
            let is_first_frame = last_folder.as_deref() != Some(folder) && is_frame(path);
            if is_first_frame {
                last_folder = Some(folder.to_vec());
            }
            is_first_frame || is_wanted_too(path)
        })?;
        let (frames, others): (Vec<_>, Vec<_>) = tree.files.into_iter().partition(|path| is_frame(path));
        let mut folders: Vec<&[u8]> = frames.iter().map(|frame| split_folder(frame).0).collect();
        folders.sort_unstable();
        let holds_another = |index: usize| folders.get(index + 1).is_some_and(|next| next.starts_with(folders[index]));
        let innermost = (0..folders.len()).filter(|&index| !holds_another(index)).map(|index| folders[index]);
        tree.files =
            innermost.map(|folder| folder.strip_suffix(b"/").unwrap_or(folder).to_vec()).chain(others).collect();
        tree.sort_files();
        Ok(tree)
    }
}

/// `poster.jpg` does not make its folder a video.
fn is_frame(path: &[u8]) -> bool {
    is_image(path) && split_extension(split_folder(path).1).0.iter().any(u8::is_ascii_digit)
}
