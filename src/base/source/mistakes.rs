//! Paths that were meant as something else: a shell's shorthand, a pattern, or a dataset's name on a hub.

use std::io;
use std::path::Path;

use crate::base::error::{Error, ErrorKind, Result};

/// The error for a path at which nothing is, if its form tells why.
pub(crate) fn mistaken_path(path: &Path) -> Option<Error> {
    let absence = path.metadata().err().filter(|cause| cause.kind() == io::ErrorKind::NotFound)?;
    let message = format!("there is no such file or folder: {}", likely_mistake(path)?);
    Some(Error::new(ErrorKind::NotFound, message).quoting(absence))
}

/// For a path that is not opened at once, or is to be made.
pub(crate) fn refuse_tilde(path: &Path) -> Result<()> {
    if has_tilde(path) { Err(Error::argument(TILDE).in_file(path.display())) } else { Ok(()) }
}

const TILDE: &str = "only a shell or datasets.toml expands `~`, so write the home folder out, or in Python call \
                     os.path.expanduser";

fn has_tilde(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(b"~") && path.starts_with("~") && !Path::new("~").exists()
}

fn likely_mistake(path: &Path) -> Option<&'static str> {
    let text = path.to_str()?;
    if has_tilde(path) {
        Some(TILDE)
    } else if text.contains('*') {
        Some(
            "a pattern is taken only for tar shards and Parquet files, so open the folder that holds the videos, or \
             give each match to Catalog::from_entries",
        )
    } else {
        is_like_hub_name(text).then_some(
            "if it is a name on the Hugging Face hub, download that first, with `hf download NAME --repo-type dataset \
             --local-dir FOLDER`, and give the folder",
        )
    }
}

/// As `lerobot/pusht`, where there is no folder `lerobot`.
fn is_like_hub_name(text: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    // A version, as in `droid_1.0.1`, is no extension.
    let has_extension = |name: &str| {
        name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(|first: char| first.is_ascii_alphabetic()))
    };
    let is_id = |(owner, name): (&str, &str)| {
        is_name(owner) && is_name(name) && !has_extension(name) && !Path::new(owner).exists()
    };
    text.starts_with("hf://") || text.split_once('/').is_some_and(is_id)
}
