//! Opens the videos of one sample, each once, and says which views come from which.

use super::cameras::{Camera, Tie};
use super::plan::{PassPlanner, Planner};
use super::readers::{EpochStart, OpenVideo, Readers};
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::base::stats::Stats;
use crate::catalog::{is_listed_video, quoted};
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
        let is_robots = settings.catalog.episode_row(entry).is_some();
        for (camera, video) in sources(settings, entry)?.into_iter().enumerate() {
            let Some((source, offset_sec)) = video else {
                cameras.push(Camera::absent(settings.catalog.source(entry)));
                continue;
            };
            let number = videos.iter().position(|(video, _)| *video.source() == source).unwrap_or(videos.len());
            if number == videos.len() {
                videos.push((readers.open(&source, epoch_start).map_err(|error| error.in_file(&source))?, Vec::new()));
            }
            let (video, views) = &mut videos[number];
            let mut rules = settings.shapes[0].views.iter().enumerate().filter(|(_, rule)| rule.camera == camera);
            views.extend(rules.clone().map(|(view, _)| view));
            let tie = match cameras.first() {
                None => Tie::InStep,
                Some(_) if !is_robots && rules.all(|(_, rule)| rule.labels_for.is_some()) => Tie::Labels,
                Some(Camera { tie: Tie::Absent, .. }) => Tie::OwnClock,
                Some(_) if is_listed_video(&settings.video_names[camera - 1]) => Tie::OwnClock,
                Some(_) => Tie::InStep,
            };
            // A robot's rows name the frames of each camera.
            let own = cameras.first().filter(|_| tie == Tie::InStep && !is_robots);
            let camera = Camera::new(source, video.index().clone(), offset_sec, own)?;
            cameras.push(Camera { tie, files: video.frame_files().cloned(), ..camera });
        }
        Ok(Self { cameras, videos })
    }

    /// For a sample that is blank in all its views.
    pub fn none(settings: &Settings, entry: usize) -> Self {
        let cameras = (0..=settings.video_names.len()).map(|_| Camera::absent(settings.catalog.source(entry)));
        Self { cameras: cameras.collect(), videos: Vec::new() }
    }

    /// Those since the last call.
    pub fn take_stats(&mut self, stats: &mut Stats) {
        self.videos.iter_mut().for_each(|(video, _)| *stats += video.take_stats());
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

    /// See [`OpenVideo::close`].
    pub fn close(&mut self) -> Result<()> {
        self.videos.iter_mut().try_for_each(|(video, _)| video.close())
    }

    pub fn into_videos(self) -> impl Iterator<Item = OpenVideo> {
        self.videos.into_iter().map(|(video, _)| video)
    }
}

/// The video of each camera with its offset, or `None` where the entry is known to have none.
pub(super) fn sources(settings: &Settings, entry: usize) -> Result<Vec<Option<(Source, f64)>>> {
    let catalog = &settings.catalog;
    let mut sources = vec![Some((catalog.source(entry), 0.0)).filter(|(source, _)| !source.is_absent())];
    if !settings.video_names.is_empty() {
        let videos = catalog.videos(entry);
        for name in &settings.video_names {
            let video = videos.iter().find(|video| video.name == *name);
            let is_of_another_robot =
                || settings.robot_cameras.contains(name) && catalog.camera_window(entry, name).is_none();
            if video.is_none() && sources[0].is_some() && !is_listed_video(name) && !is_of_another_robot() {
                return Err(Error::data(format!("its entry has no video called {}", quoted(name))));
            }
            sources.push(video.map(|video| (video.source.clone(), video.offset_sec)));
        }
    }
    Ok(sources)
}
