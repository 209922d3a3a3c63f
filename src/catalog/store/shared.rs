//! What many rows of a prepared folder have in common, and the folder therefore stores once.

use std::collections::{BTreeMap, HashSet};

use super::catalog::Catalog;
use super::rows::{RobotSample, Shared};

/// In the folder. TOML keeps every bit of a time, and has infinity.
pub(crate) const SHARED_FILE: &str = ".tch-video-shared.toml";

/// Visits the file's tables with the keys that rows refer to them by. `None` if it is malformed.
///
/// Each is parsed alone, since the parser takes hundreds of bytes for each time of an episode.
pub(crate) fn for_each_shared(text: &str, mut visit: impl FnMut(String, Shared)) -> Option<()> {
    const KEY_LENGTH: usize = 32;
    let mut starts = vec![0];
    let mut last_key = None;
    for header in memchr::memmem::find_iter(text.as_bytes(), "\n[").map(|line_end| line_end + 1) {
        let key = text[header..].trim_start_matches('[').get(..KEY_LENGTH);
        let Some(key) = key.filter(|key| key.bytes().all(|byte| byte.is_ascii_hexdigit())) else { continue };
        if last_key.replace(key) != Some(key) && !text.trim_start_matches('[').starts_with(key) {
            starts.push(header);
        }
    }
    starts.push(text.len());
    let mut seen = HashSet::new();
    for bounds in starts.windows(2) {
        for (key, shared) in toml::from_str::<BTreeMap<String, Shared>>(&text[bounds[0]..bounds[1]]).ok()? {
            seen.insert(key.clone()).then(|| visit(key, shared))?;
        }
    }
    Some(())
}

impl Catalog {
    /// `None` beyond the last entry too.
    pub(crate) fn shared(&self, index: usize) -> Option<&Shared> {
        let (part, row) = (index < self.len()).then(|| self.locate(index))?;
        part.rows.share(row).map(|share| &*share.shared)
    }

    /// That of the dataset which this entry is from.
    pub(crate) fn robot_sample_of(&self, index: usize) -> Option<&RobotSample> {
        let (part, row) = (index < self.len()).then(|| self.locate(index))?;
        part.rows.robot_sample(row)
    }

    pub(crate) fn split_of(&self, index: usize) -> Option<&str> {
        let (part, row) = self.locate(index);
        part.split(row)
    }
}
