//! The columns of the rows that were read together.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use super::column::{Lists, Values};
use super::fields::FieldStore;
use super::locations::Locations;
use super::statistics::Statistics;
use crate::base::source::ImageSeries;
use crate::catalog::entry::{NamedVideo, Original};
use crate::catalog::label::{Label, LabeledBox, LabeledSegment};
use crate::catalog::message::Remarks;
use crate::media::depth::DepthScale;
use crate::media::sampling::{Episode, EpisodeRow, Frames};

/// Labels have the numbers of their values in place of class ids, so that other classes need no copy of the rows.
#[derive(Default)]
pub(crate) struct Rows {
    pub locations: Locations,
    pub labels: Values<Label>,
    /// An empty range stands for none.
    pub segments: Values<Range<f64>>,
    /// Counted from 1 in `split_names`, which are folded.
    pub splits: Values<u16>,
    pub split_names: IndexSet<String>,
    pub fields: FieldStore,
    pub boxes: Lists<LabeledBox>,
    pub has_relative_boxes: Values<bool>,
    pub labeled_segments: Lists<LabeledSegment>,
    pub moments: Values<Option<f64>>,
    /// The left, top, right and bottom edge. Zeros stand for none.
    pub crops: Values<[u32; 4]>,
    pub videos: Lists<StoredVideo>,
    /// The name of a prepared copy, and that of a video which it must not give labels for.
    pub unmatched: Lists<[String; 2]>,
    pub video_names: IndexSet<String>,
    pub video_locations: Locations,
    pub origins: Values<u32>,
    pub copy_sizes: Values<Option<[u32; 2]>>,
    pub originals: Values<Original>,
    /// Each dataset of a robot, with its rows.
    pub robots: Vec<(Range<usize>, RobotSample)>,
    /// Ends at the last row that has one.
    pub shares: Vec<Option<Share>>,
    pub corrections: Corrections,
    pub remarks: Remarks,
}

pub(crate) struct StoredVideo {
    pub name: u32,
    pub location: u32,
    pub offset_sec: f64,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct RobotSample {
    /// Each camera's name, and its frames around a row's moment.
    pub cameras: Vec<(String, Frames)>,
    pub numeric_fields: Vec<String>,
    /// By the names of the cameras that give distances.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub depth_scales: BTreeMap<String, DepthScale>,
    #[serde(default)]
    pub statistics: Statistics,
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
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shared {
    pub robot: Option<Arc<RobotSample>>,
    /// The key of what has the robot in its place, so that each episode need not repeat the statistics.
    pub robot_of: Option<String>,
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

impl Rows {
    pub fn segment(&self, row: usize) -> Option<Range<f64>> {
        Some(self.segments.get(row)).filter(|segment| !segment.is_empty())
    }

    pub fn split(&self, row: usize) -> Option<&str> {
        Some(&self.split_names[usize::from(self.splits.get(row)).checked_sub(1)?])
    }

    pub fn share(&self, row: usize) -> Option<&Share> {
        self.shares.get(row)?.as_ref()
    }

    pub fn robot_sample(&self, row: usize) -> Option<&RobotSample> {
        match self.share(row) {
            Some(share) => share.shared.robot.as_deref(),
            None => self.robots.iter().find(|(rows, _)| rows.contains(&row)).map(|(_, robot)| robot),
        }
    }

    pub fn crop(&self, row: usize) -> Option<[usize; 4]> {
        Some(self.crops.get(row).map(|edge| edge as usize)).filter(|edges| *edges != [0; 4])
    }

    pub fn own_values(&self, row: usize) -> &[usize] {
        self.labels.by_row.get(row).map_or(&[], Label::classes)
    }

    /// Those of the row's boxes and labelled segments.
    pub fn inner_values(&self, row: usize) -> impl Iterator<Item = &usize> + Clone {
        let of_boxes = self.boxes.get(row).iter().flat_map(|it| it.label.classes());
        of_boxes.chain(self.labeled_segments.get(row).iter().map(|it| &it.class))
    }

    pub fn named_videos(&self, row: usize) -> Vec<NamedVideo> {
        let named = |video: &StoredVideo| {
            let name = &self.video_names[video.name as usize];
            let unmatched = self.unmatched.get(row).iter().filter(|[labels, _]| labels == name);
            NamedVideo {
                name: name.clone(),
                source: self.video_locations.source(video.location as usize),
                offset_sec: video.offset_sec,
                unmatched: unmatched.map(|[_, pictures]| pictures.clone()).collect(),
            }
        };
        self.videos.get(row).iter().map(named).collect()
    }

    /// The name, the path below the common ancestor of all the named videos, and the offset of each.
    pub fn described_videos(&self, row: usize) -> impl Iterator<Item = (&str, PathBuf, f64)> {
        self.videos.get(row).iter().map(|video| {
            let path = self.video_locations.relative_path(video.location as usize);
            (&*self.video_names[video.name as usize], path, video.offset_sec)
        })
    }
}
