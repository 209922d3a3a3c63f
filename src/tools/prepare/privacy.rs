//! Keeps a copy from those who cannot read its original.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::atomic_file::Access;
use crate::base::source::{Source, is_image_name, is_tiff_name};

const READ: u32 = 0o4;
const ENTER: u32 = 0o1;

/// The most that a file in the output folder `root` may allow. `None` if all may read the original, or it is not local.
pub(super) fn limit_for(original: &Source, root: &Path) -> Option<Access> {
    let container = original.container_path()?;
    let file = any_image_in(container).as_deref().unwrap_or(container).canonicalize().ok()?;
    let root = root.canonicalize().ok()?;
    // The folders that hold the output too guard both alike.
    let folders = file.ancestors().skip(1).take_while(|folder| !root.starts_with(folder));
    let limits = folders.map(|folder| limit_of(folder, ENTER)).chain([limit_of(&file, READ)]);
    limits.flatten().reduce(Access::within)
}

fn any_image_in(folder: &Path) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.flatten();
    let is_image = |name: &[u8]| is_image_name(name) || is_tiff_name(name);
    entries.find(|entry| is_image(entry.file_name().as_encoded_bytes())).map(|entry| entry.path())
}

/// `None` if everyone has the right.
fn limit_of(path: &Path, right: u32) -> Option<Access> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.mode() & right == 0)?;
    let group_has_right = metadata.mode() & (right << 3) != 0;
    Some(Access { mode: if group_has_right { 0o640 } else { 0o600 }, group: metadata.gid() })
}
