//! Opens the videos of one sample, each once, and says which views come from which.

use super::cameras::Camera;
use super::plan::{PassPlanner, Planner};
use super::readers::{EpochStart, OpenVideo, Readers};
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::catalog::quoted;
use crate::config::Settings;

pub(super) struct SampleVideos {
    pub cameras: Vec<Camera>,
    /// Each distinct video, and the views that show it.
    videos: Vec<(OpenVideo, Vec<usize>)>,
}

impl SampleVideos {
    pub fn open(settings: &Settings, readers: &Readers, entry: usize, epoch_start: EpochStart) -> Result<Self> {
        let mut cameras = Vec::new();
        let mut videos: Vec<(OpenVideo, Vec<usize>)> = Vec::new();
        for (camera, (source, offset_sec)) in sources(settings, entry)?.into_iter().enumerate() {
            let number = videos.iter().position(|(video, _)| *video.source() == source).unwrap_or(videos.len());
            if number == videos.len() {
                videos.push((readers.open(&source, epoch_start).map_err(|error| error.in_file(&source))?, Vec::new()));
            }
            let (video, views) = &mut videos[number];
            let rules = settings.shapes[0].views.iter().enumerate();
            views.extend(rules.filter(|(_, rule)| rule.camera == camera).map(|(view, _)| view));
            // A robot's rows name the frames of each camera.
            let own = cameras.first().filter(|_| settings.catalog.episode_row(entry).is_none());
            cameras.push(Camera::new(source, video.index().clone(), offset_sec, own)?);
        }
        Ok(Self { cameras, videos })
    }

    /// One for each video that a view shows.
    pub fn passes<'a>(
        &'a mut self,
        settings: &'a Settings,
    ) -> impl Iterator<Item = (&'a mut OpenVideo, PassPlanner<'a>)> {
        let planner = Planner { settings, cameras: &self.cameras };
        let shown = self.videos.iter_mut().filter(|(_, views)| !views.is_empty());
        shown.map(move |(video, views)| (video, PassPlanner { planner, views }))
    }

    pub fn into_videos(self) -> impl Iterator<Item = OpenVideo> {
        self.videos.into_iter().map(|(video, _)| video)
    }
}

/// The video of each camera, with its offset.
pub(super) fn sources(settings: &Settings, entry: usize) -> Result<Vec<(Source, f64)>> {
    let mut sources = vec![(settings.catalog.source(entry), 0.0)];
    if !settings.video_names.is_empty() {
        let videos = settings.catalog.videos(entry);
        for name in &settings.video_names {
            let video = videos.iter().find(|video| video.name == *name);
            let video = video.ok_or_else(|| Error::data(format!("its entry has no video called {}", quoted(name))))?;
            sources.push((video.source.clone(), video.offset_sec));
        }
    }
    Ok(sources)
}
