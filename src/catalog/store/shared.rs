//! What many rows of a prepared folder have in common, and the folder therefore stores once.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::rows::RobotSample;
use crate::media::sampling::{Episode, EpisodeRow};

/// In the folder. TOML keeps every bit of a time, and has infinity.
pub(crate) const SHARED_FILE: &str = ".tch-video-shared.toml";

/// By the keys that rows refer to them with.
pub(crate) type SharedFile = BTreeMap<String, Shared>;

/// The names of its fields, and of theirs, are part of the folder's format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shared {
    pub robot: Option<RobotSample>,
    pub episode: Option<Episode>,
    /// Part of a `loader` table, which means nothing to a catalog.
    pub loader: Option<toml::Table>,
}

#[derive(Clone)]
pub(crate) struct Share {
    pub shared: Arc<Shared>,
    /// It is one of the episode's, if there is an episode.
    pub episode_row: usize,
}

impl Share {
    pub fn place(&self) -> Option<EpisodeRow<'_>> {
        Some(EpisodeRow { episode: self.shared.episode.as_ref()?, row: self.episode_row })
    }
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
        part.rows.splits.get(row)
    }
}
