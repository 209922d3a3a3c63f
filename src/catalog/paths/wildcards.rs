//! Paths in which `*` stands for any part of a name.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::base::error::{Error, Result};

/// The files that fit, in sorted order and without hidden ones.
pub(crate) fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let pattern = path.to_string_lossy().split('*').map(Pattern::escape).collect::<Vec<_>>().join("*");
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let found = glob::glob_with(&pattern, options).map_err(|error| Error::argument(error.msg))?;
    found.map(|path| path.map_err(|error| Error::io("read a folder", error.into()))).collect()
}

/// Whether a path that is to be taken literally is a pattern for some files.
pub(crate) fn matches_others(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().contains(&b'*')
        && !path.exists()
        && expand(path).is_ok_and(|found| !found.is_empty())
}
