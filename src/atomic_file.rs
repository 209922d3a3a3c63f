//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::path::Path;

use crate::error::{Error, Result};

/// Has `fill` write a hidden file beside `path`, then renames that into place.
pub(crate) fn write<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let failed = |cause| Error::io("write the file", cause).in_file(path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    // Not `tempfile_in`: that makes files which only their owner can read.
    let create = |name: &Path| File::options().read(true).write(true).create_new(true).open(name);
    let mut partial = tempfile::Builder::new().prefix(".partial-").make_in(folder, create).map_err(failed)?;
    let value = fill(partial.as_file_mut())?;
    partial.as_file().sync_data().map_err(failed)?;
    partial.persist(path).map_err(|error| failed(error.error))?;
    Ok(value)
}
