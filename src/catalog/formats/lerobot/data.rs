//! Reads a LeRobot dataset's data files, and makes an entry of each row.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::fields::{EpisodeRows, Windows};
use super::images;
use super::meta::{Episode, Meta, count, seconds};
use super::series::Series;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::formats::parquet::{Column, EmbeddedVideos, LastPage, Meaning, ParquetFile, at_row};
use crate::catalog::message::quoted;
use crate::error::{Error, Result};
use crate::source::Source;

pub(super) struct DataReader<'a> {
    pub meta: &'a Meta<'a>,
    pub splits: Vec<(&'a str, Range<u64>)>,
    pub windows: &'a Windows,
    /// Whether a feature is wanted as a field.
    pub keeps: &'a dyn Fn(&str) -> bool,
    pub rows: EpisodeRows,
    pub last_page: LastPage,
}

/// An episode's rows in a data file.
struct Run {
    episode: u64,
    first_row: usize,
    timestamps: Vec<f64>,
}

impl DataReader<'_> {
    /// The files come in the order of their first episodes, and the rows in that of the files, as in LeRobot's reader.
    pub fn read(&mut self, draft: &mut Draft, episodes: &[Episode]) -> Result<()> {
        let mut unread: HashMap<u64, &Episode> = episodes.iter().map(|episode| (episode.index, episode)).collect();
        let mut read_paths = HashSet::new();
        for episode in episodes.iter().filter(|episode| read_paths.insert(&episode.data_path)) {
            let file = ParquetFile::open(self.meta.root.join(&episode.data_path).source())?;
            self.read_file(draft, &file, &mut unread).map_err(|error| error.in_file(&file.source))?;
        }
        match episodes.iter().find(|episode| episode.length > 0 && unread.contains_key(&episode.index)) {
            Some(Episode { index, data_path, .. }) => {
                let message = format!("there is no row of episode {index}, which the list of episodes puts here");
                Err(Error::data(message).in_file(self.meta.root.join(data_path).source()))
            }
            None => Ok(()),
        }
    }

    fn read_file(&mut self, draft: &mut Draft, file: &ParquetFile, unread: &mut HashMap<u64, &Episode>) -> Result<()> {
        let mut image_columns = Vec::new();
        for camera in self.meta.cameras {
            let column = camera.has_images.then(|| file.column(&format!("{}.bytes", camera.name))).transpose()?;
            let images = column.map(|column| EmbeddedVideos::new(file, column, self.last_page.clone())).transpose()?;
            image_columns.push(images.map(Arc::new));
        }
        for run in self.read_rows(file)? {
            let Run { episode: index, first_row, .. } = run;
            let episode = unread.remove(&index).ok_or_else(|| {
                at_row(
                    first_row,
                    format!("episode {index} is not in the list of episodes, or has had its rows already"),
                )
            })?;
            let length = run.timestamps.len();
            if length as u64 != episode.length {
                let message =
                    format!("episode {index} has {length} rows, but the list of episodes says {}", episode.length);
                return Err(Error::data(message));
            }
            let mut videos = Vec::new();
            for ((camera, video), images) in self.meta.cameras.iter().zip(&episode.videos).zip(&image_columns) {
                if let Some((path, start)) = video {
                    videos.push((self.meta.root.join(path).source(), start + run.timestamps[0]));
                } else if let Some(images) = images {
                    let name = format!("{}/episode_{index:06}", camera.name);
                    videos.push((
                        images::source(file, images, name, first_row..first_row + length, self.meta.info.fps),
                        0.0,
                    ));
                }
            }
            self.push_episode(draft, episode, &run, videos)
                .map_err(|message| Error::data(format!("episode {index}: {message}")))?;
        }
        Ok(())
    }

    /// The first file settles which columns make up the features. One of structs has several.
    fn choose_features(&mut self, file: &ParquetFile) -> Result<()> {
        for (key, _) in self.meta.info.features.iter().filter(|(_, feature)| !feature.is_camera()) {
            let is_nested = |column: &&Column| column.name.strip_prefix(key).is_some_and(|rest| rest.starts_with('.'));
            let is_part = |column: &&Column| is_nested(column) && !self.meta.info.features.contains_key(&column.name);
            let mut columns: Vec<&Column> = file.columns.iter().filter(is_part).collect();
            if columns.is_empty() || file.find(key).is_some() {
                columns = vec![file.column(key)?];
            }
            columns.retain(|column| column.meaning != Meaning::Bytes && (self.keeps)(&column.name));
            self.rows.features.extend(columns.into_iter().map(|column| (column.name.clone(), Series::default())));
        }
        Ok(())
    }

    fn read_rows(&mut self, file: &ParquetFile) -> Result<Vec<Run>> {
        const OWN: [&str; 3] = ["episode_index", "timestamp", "task_index"];
        if self.rows.features.is_empty() {
            self.choose_features(file)?;
        }
        let EpisodeRows { features, task_of_row, tasks, .. } = &mut self.rows;
        let names = OWN.into_iter().chain(features.iter().map(|(name, _)| name.as_str()));
        let columns = names.map(|name| file.column(name)).collect::<Result<Vec<_>>>()?;
        let mut runs: Vec<Run> = Vec::new();
        file.for_each_row(&columns, |row, values| {
            let at_this_row = |message| at_row(row, message);
            let episode = count(&values[0], OWN[0]).map_err(at_this_row)?;
            let timestamp = seconds(&values[1], OWN[1]).map_err(at_this_row)?;
            let task = count(&values[2], OWN[2]).map_err(at_this_row)?;
            let known_task = u32::try_from(task).ok().filter(|_| tasks.contains_key(&task));
            task_of_row.push(known_task.ok_or_else(|| at_row(row, format!("the list of tasks has no task {task}")))?);
            match runs.last_mut().filter(|run| run.episode == episode) {
                Some(run) => run.timestamps.push(timestamp),
                None => runs.push(Run { episode, first_row: row, timestamps: vec![timestamp] }),
            }
            for ((_, series), value) in features.iter_mut().zip(&mut values[OWN.len()..]) {
                series.push(value.take());
            }
            Ok(())
        })?;
        Ok(runs)
    }

    /// `videos` has each camera's, with the time of the episode's first row there. The first is the entries' own.
    fn push_episode(
        &mut self,
        draft: &mut Draft,
        episode: &Episode,
        run: &Run,
        videos: Vec<(Source, f64)>,
    ) -> Result<(), String> {
        let Meta { root, info, cameras } = self.meta;
        let times = self.times_of(run)?;
        let (own_source, start) = videos[0].clone();
        let last_frame = (times[times.len() - 1] * info.fps).round();
        let segment = start..start + (last_frame + 1.0) / info.fps;
        let path_of_images = |camera: &str| format!("images/{camera}/episode_{:06}", episode.index).into_bytes();
        let named = cameras.iter().zip(videos).map(|(camera, (source, its_start))| {
            (camera.name.as_str(), source, path_of_images(&camera.name), its_start - start)
        });
        let set = draft.define_sources(named)?;
        let split =
            self.splits.iter().find(|(_, episodes)| episodes.contains(&episode.index)).map_or("", |(name, _)| name);
        let relative_path = path_of_images(&cameras[0].name);
        for time in times {
            let row = Row { segment: Some(segment.clone()), split, ..Row::default() };
            match &episode.videos[0] {
                Some((path, _)) => draft.push_file(root, path.as_bytes(), row)?,
                None => draft.push_source(&own_source, &relative_path, row)?,
            }
            draft.set_moment(start + time)?;
            draft.set_videos(set);
        }
        self.rows.ends.push(self.rows.ends.last().unwrap_or(&0) + run.timestamps.len());
        Ok(())
    }

    /// Each row's seconds since the first, in the entries' own video.
    fn times_of(&self, run: &Run) -> Result<Vec<f64>, String> {
        let Meta { info, cameras, .. } = self.meta;
        let evenly: Vec<f64> = (0..run.timestamps.len()).map(|row| row as f64 / info.fps).collect();
        let stated: Vec<f64> = run.timestamps.iter().map(|timestamp| timestamp - run.timestamps[0]).collect();
        let is_even = stated.iter().zip(&evenly).all(|(stated, even)| (stated - even).abs() * info.fps < 0.25);
        // Timestamps are 32-bit floats, so even times are the more exact ones.
        if is_even || cameras.iter().all(|camera| camera.has_images) {
            return Ok(evenly);
        }
        if !stated.is_sorted() {
            return Err("its timestamps go backwards".into());
        }
        // Windows and images go by rows, and the loader by time.
        match cameras.iter().find(|camera| camera.has_images || self.windows.contains_key(&camera.name)) {
            Some(camera) => Err(format!(
                "its timestamps are not 1/{} s apart, so its rows do not match the frames of {}",
                info.fps,
                quoted(&camera.name)
            )),
            None => Ok(stated),
        }
    }
}
