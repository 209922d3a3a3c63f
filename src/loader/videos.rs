//! Opens the videos of one sample, each once, and says which views come from which.

use super::cameras::Camera;
use super::plan::{PassPlanner, Planner};
use super::readers::{EpochStart, OpenVideo, Readers};
use crate::base::error::Result;

pub(super) struct SampleVideos {
    cameras: Vec<Camera>,
    /// Each distinct video, and the views that show it.
    videos: Vec<(OpenVideo, Vec<usize>)>,
}

impl SampleVideos {
    pub fn open(planner: &Planner, readers: &Readers, entry: usize, epoch_start: EpochStart) -> Result<Self> {
        let mut cameras = Vec::new();
        let mut videos: Vec<(OpenVideo, Vec<usize>)> = Vec::new();
        for (camera, (source, offset_sec)) in planner.sources(entry)?.into_iter().enumerate() {
            let number = videos.iter().position(|(video, _)| *video.source() == source).unwrap_or(videos.len());
            if number == videos.len() {
                videos.push((readers.open(&source, epoch_start).map_err(|error| error.in_file(&source))?, Vec::new()));
            }
            let (video, views) = &mut videos[number];
            let rules = planner.views_of_bucket(0).iter().enumerate();
            views.extend(rules.filter(|(_, rule)| rule.camera == camera).map(|(view, _)| view));
            cameras.push(Camera { source, index: video.index().clone(), offset_sec });
        }
        Ok(Self { cameras, videos })
    }

    pub fn cameras(&self) -> &[Camera] {
        &self.cameras
    }

    /// One for each video that a view shows.
    pub fn passes<'a>(
        &'a mut self,
        planner: &'a Planner,
    ) -> impl Iterator<Item = (&'a mut OpenVideo, PassPlanner<'a>)> {
        let cameras = &self.cameras;
        let shown = self.videos.iter_mut().filter(|(_, views)| !views.is_empty());
        shown.map(move |(video, views)| (video, PassPlanner { planner, cameras, views }))
    }

    pub fn into_videos(self) -> impl Iterator<Item = OpenVideo> {
        self.videos.into_iter().map(|(video, _)| video)
    }
}
