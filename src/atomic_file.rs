//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};

const PREFIX: &str = ".tch-video-partial-";

/// Writes a hidden file beside `path`, then renames that into place.
pub(crate) fn write(path: &Path, mut contents: impl Read) -> Result<()> {
    let mut attempt = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Not `tempfile_in`: that makes files which only their owner can read.
        let mut partial = tempfile::Builder::new().prefix(PREFIX).make_in(folder, |name| File::create_new(name))?;
        io::copy(&mut contents, partial.as_file_mut())?;
        partial.as_file().sync_data()?;
        partial.persist(path).map(drop).map_err(|error| error.error)
    };
    attempt().map_err(|cause| Error::io("write the file", cause).in_file(path.display()))
}

/// Deletes what killed writers left below a folder. No other may be at work there.
pub(crate) fn remove_leftovers(folder: &Path) {
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
