//! The columns of a catalog other than its labels.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::fields::FieldStore;
use super::lists::Lists;
use super::locations::Locations;
use super::videos::NamedVideos;
use crate::base::source::ImageSeries;
use crate::catalog::spelling::folded;
use crate::media::sampling::{Episode, EpisodeRow, Frames};

pub(crate) struct Rows {
    pub locations: Locations,
    /// Ends at the last row that has a segment. An empty range stands for none.
    pub segments: Vec<Range<f64>>,
    pub splits: SplitColumn,
    pub details: Details,
    pub videos: NamedVideos,
}

/// What most datasets lack. Each column ends at the last row that has a value, so an unused one is empty.
#[derive(Default)]
pub(crate) struct Details {
    pub fields: FieldStore,
    pub boxes: Lists<StoredBox>,
    pub labeled_segments: Lists<StoredSegment>,
    /// NaN stands for none.
    pub moments: Vec<f64>,
    pub origins: Vec<u32>,
    /// Zeros stand for none.
    pub copy_sizes: Vec<[u32; 2]>,
    pub robot_sample: Option<RobotSample>,
    pub shares: Vec<Option<Share>>,
    pub corrections: Corrections,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct RobotSample {
    /// Each camera's name, and its frames around a row's moment.
    pub cameras: Vec<(String, Frames)>,
    pub numeric_fields: Vec<String>,
}

/// How the rows differ from what version 0.1 read from the same files, whose resume states must still resume.
#[derive(Default)]
pub(crate) struct Corrections {
    /// It read more rows or fewer, or put some in other splits.
    pub has_other_rows: bool,
    /// It gave every row this series.
    pub stated_series: Option<ImageSeries>,
}

/// What many rows of a prepared folder have in common. The names of its fields, and of theirs, are part of the format.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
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

pub(crate) struct StoredBox {
    pub corners: [f64; 4],
    pub is_relative: bool,
    /// The number of an inner label.
    pub label: u32,
}

pub(crate) struct StoredSegment {
    pub start: f64,
    pub end: f64,
    /// The number of an inner label, which is one class.
    pub label: u32,
}

impl Rows {
    pub fn segment(&self, row: usize) -> Option<Range<f64>> {
        self.segments.get(row).filter(|segment| !segment.is_empty()).cloned()
    }

    pub fn moment(&self, row: usize) -> Option<f64> {
        self.details.moments.get(row).copied().filter(|moment| !moment.is_nan())
    }

    pub fn share(&self, row: usize) -> Option<&Share> {
        self.details.shares.get(row)?.as_ref()
    }

    pub fn robot_sample(&self, row: usize) -> Option<&RobotSample> {
        self.share(row).map_or(self.details.robot_sample.as_ref(), |share| share.shared.robot.as_ref())
    }

    pub fn copy_size(&self, row: usize) -> Option<[u32; 2]> {
        self.details.copy_sizes.get(row).copied().filter(|&size| size != [0; 2])
    }
}

/// The split of each row, under its folded name.
#[derive(Default)]
pub(crate) struct SplitColumn {
    /// Ends at the last row that has a split. Counted from 1; 0 stands for none.
    number_of_row: Vec<u16>,
    names: Vec<String>,
    number_of_name: HashMap<String, u16>,
}

impl SplitColumn {
    pub fn get(&self, row: usize) -> Option<&str> {
        self.index(row).map(|index| self.names[index].as_str())
    }

    pub fn set(&mut self, row: usize, name: &str) -> Result<(), String> {
        let number = match self.number_of_name.get(name) {
            Some(&number) => number,
            None => self.number_of(folded(name))?,
        };
        self.number_of_row.resize(self.number_of_row.len().max(row + 1), 0);
        self.number_of_row[row] = number;
        Ok(())
    }

    /// The splits that these rows are in, sorted, each with its number of rows.
    pub fn sizes(&self, rows: impl Iterator<Item = usize>) -> Vec<(&str, usize)> {
        let mut sizes: Vec<(&str, usize)> = self.names.iter().map(|name| (name.as_str(), 0)).collect();
        for index in rows.filter_map(|row| self.index(row)) {
            sizes[index].1 += 1;
        }
        sizes.retain(|&(_, size)| size > 0);
        sizes.sort_unstable();
        sizes
    }

    fn number_of(&mut self, name: String) -> Result<u16, String> {
        if let Some(&number) = self.number_of_name.get(&name) {
            return Ok(number);
        }
        let number = u16::try_from(self.names.len() + 1).map_err(|_| "the split column has over 65,535 values")?;
        self.names.push(name.clone());
        self.number_of_name.insert(name, number);
        Ok(number)
    }

    fn index(&self, row: usize) -> Option<usize> {
        usize::from(*self.number_of_row.get(row)?).checked_sub(1)
    }
}
