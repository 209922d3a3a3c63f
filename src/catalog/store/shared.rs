//! What many rows of a prepared folder have in common, and the folder therefore stores once.

use std::collections::BTreeMap;

use super::catalog::Catalog;
use super::rows::{RobotSample, Shared};

/// In the folder. TOML keeps every bit of a time, and has infinity.
pub(crate) const SHARED_FILE: &str = ".tch-video-shared.toml";

/// By the keys that rows refer to them with.
pub(crate) type SharedFile = BTreeMap<String, Shared>;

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
