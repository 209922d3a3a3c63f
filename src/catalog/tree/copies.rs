//! Folders that `prepare` writes to.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::Location;

/// The file that marks a folder of prepared copies.
pub(crate) const PREPARED_MARKER: &str = ".tch-video-prepared";
/// Starts the names of what a run keeps in its folder until it has finished.
pub(crate) const UNFINISHED_PREFIX: &str = ".tch-video-unfinished";

/// The format of a prepared folder, which its marker states.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PreparedVersion {
    /// The marker is empty. A row without a split is in that of its first folder.
    One,
    /// Only the `split` key gives a row a split. Versions 3 and 4 only add to what a row can hold.
    Two,
}

impl PreparedVersion {
    /// `None` unless the folder is a prepared one.
    pub fn of(folder: &Location) -> Result<Option<Self>> {
        let marker = folder.join(PREPARED_MARKER);
        if !marker.is_file() {
            return Ok(None);
        }
        let mut start = [0; 16];
        let count =
            marker.source().open()?.read_fully(0, &mut start).map_err(|error| error.in_file(marker.source()))?;
        match start[..count].trim_ascii() {
            b"" => Ok(Some(Self::One)),
            b"2" | b"3" | b"4" => Ok(Some(Self::Two)),
            _ => {
                let message = "a newer tch-video prepared this folder: upgrade to read it";
                Err(Error::new(ErrorKind::Unsupported, message).in_file(folder.source()))
            }
        }
    }
}

/// What the names in a folder say about `prepare`.
#[derive(Default)]
pub(super) struct PrepareTraces {
    has_marker: bool,
    has_metadata: bool,
    unfinished_name: Option<Vec<u8>>,
}

impl PrepareTraces {
    pub fn add(&mut self, name: &OsStr) {
        self.has_marker |= name == PREPARED_MARKER;
        self.has_metadata |= name == "metadata.jsonl" || name == "metadata.csv";
        if name.as_encoded_bytes().starts_with(UNFINISHED_PREFIX.as_bytes()) {
            self.unfinished_name = Some(name.as_encoded_bytes().to_vec());
        }
    }

    pub fn is_output_folder(&self) -> bool {
        self.has_marker || self.unfinished_name.is_some()
    }

    pub fn check_finished(&self, folder: &Path) -> Result<()> {
        let evidence = match &self.unfinished_name {
            Some(name) => name,
            // A run of the first version wrote the marker first and the metadata last, and nothing else.
            None if self.has_marker && !self.has_metadata => PREPARED_MARKER.as_bytes(),
            None => return Ok(()),
        };
        let message = format!(
            "this folder is unfinished: `prepare` did not finish here, so videos and labels are missing. \
             Run the same `prepare` again (if its originals are in this folder too, first delete {})",
            quoted_bytes(evidence)
        );
        Err(Error::data(message).in_file(folder.display()))
    }
}

/// Fails if `prepare` did not finish in this folder, or in one that holds it.
pub(crate) fn refuse_unfinished(folder: &Location) -> Result<()> {
    folder.local().map_or(Ok(()), check_folder)?;
    refuse_unfinished_copy(folder)
}

/// As [`refuse_unfinished`], but lists only the folders that have the marker, since others may be huge.
pub(crate) fn refuse_unfinished_copy(folder: &Location) -> Result<()> {
    let Some(real_path) = folder.local().and_then(|folder| folder.canonicalize().ok()) else { return Ok(()) };
    real_path.ancestors().filter(|folder| folder.join(PREPARED_MARKER).exists()).try_for_each(check_folder)
}

/// A folder that cannot be listed passes: whoever reads from it reports that.
fn check_folder(folder: &Path) -> Result<()> {
    let mut traces = PrepareTraces::default();
    for entry in fs::read_dir(folder).into_iter().flatten().map_while(Result::ok) {
        traces.add(&entry.file_name());
    }
    traces.check_finished(folder)
}
