//! What the folder notes of each copy, besides its lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::provenance::Identity;

/// The width and height of an original, and those of its copy.
pub(super) type Sizes = [[usize; 2]; 2];
/// For a copy that is not made yet, or whose sizes an earlier version had no need of.
pub(super) const UNKNOWN_SIZES: Sizes = [[1; 2]; 2];

/// The original of each copy, by [`key_of`] the copy's path.
pub(super) type Owners = BTreeMap<String, Owner>;

#[derive(Serialize, Deserialize)]
pub(super) struct Owner {
    #[serde(flatten)]
    pub identity: Identity,
    /// Before version 4 they were noted only where the copy's lines depend on them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Sizes>,
    /// When the copy's first frame comes in the original, if that is after 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_sec: Option<f64>,
    /// The names of the videos for which the copy would give other labels than the original.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unmatched: BTreeSet<String>,
}

impl Owner {
    pub fn sizes(&self) -> Sizes {
        self.sizes.unwrap_or(UNKNOWN_SIZES)
    }
}

pub(super) fn key_of(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().escape_ascii().to_string()
}
