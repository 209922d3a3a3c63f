//! Reads a LeRobot dataset's data files, and makes an entry of each row.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::fields::EpisodeRows;
use super::images;
use super::info::Camera;
use super::meta::{ListedEpisode, Meta, count, seconds};
use super::series::Series;
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::catalog::draft::Draft;
use crate::catalog::formats::parquet::{Column, EmbeddedVideos, LastPage, Meaning, ParquetFile, at_row};
use crate::catalog::store::Place;
use crate::media::sampling::Episode;

pub(super) struct DataReader<'a> {
    pub meta: &'a Meta<'a>,
    pub splits: Vec<(&'a str, Range<u64>)>,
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

/// What one camera has of an episode.
struct Footage<'a> {
    camera: &'a Camera,
    source: Source,
    /// `None` for images.
    path: Option<&'a str>,
    /// The episode's part of the video.
    seconds: Range<f64>,
    first_row_sec: f64,
}

impl DataReader<'_> {
    /// The rows come in the order of the files, whichever of those the list names, as in LeRobot's reader.
    pub fn read(&mut self, draft: &mut Draft, episodes: &[ListedEpisode]) -> Result<()> {
        let meta = self.meta;
        let with_rows = || episodes.iter().filter(|episode| episode.length > 0);
        let mut unread: HashMap<u64, &ListedEpisode> = with_rows().map(|episode| (episode.index, episode)).collect();
        meta.data_files(episodes, |file| {
            self.read_file(draft, file, &mut unread).map_err(|error| error.in_file(&file.source))?;
            Ok(unread.is_empty())
        })?;
        let Some(lost) = with_rows().find(|episode| unread.contains_key(&episode.index)) else { return Ok(()) };
        let message = format!("there is no row of episode {}, which the list of episodes puts here", lost.index);
        Err(Error::data(message).in_file(meta.root.join(meta.path(&meta.info.data_path, lost.data_file, "")?).source()))
    }

    fn read_file(
        &mut self,
        draft: &mut Draft,
        file: &ParquetFile,
        unread: &mut HashMap<u64, &ListedEpisode>,
    ) -> Result<()> {
        let Meta { root, info, cameras } = self.meta;
        let mut image_columns = Vec::new();
        for camera in *cameras {
            let column = file.find(&format!("{}.bytes", camera.key)).filter(|_| camera.has_images);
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
            let mut footage = Vec::new();
            for ((camera, video), images) in cameras.iter().zip(&episode.videos).zip(&image_columns) {
                if let Some((path, seconds)) = video {
                    let source = root.join(path).source();
                    let first_row_sec = seconds.start + run.timestamps[0];
                    footage.push(Footage { camera, source, path: Some(path), seconds: seconds.clone(), first_row_sec });
                } else if let Some(images) = images {
                    let name = format!("{}/episode_{index:06}", camera.key);
                    let source = images::source(file, images, name, first_row..first_row + length, info.fps);
                    let seconds = 0.0..f64::INFINITY;
                    footage.push(Footage { camera, source, path: None, seconds, first_row_sec: 0.0 });
                }
            }
            self.push_episode(draft, &run, &footage)
                .map_err(|message| Error::data(format!("episode {index}: {message}")))?;
        }
        Ok(())
    }

    /// Adds the features that this file is the first to have. One of structs has several columns, and as in LeRobot's
    /// reader, one without any has no values.
    fn add_features(&mut self, file: &ParquetFile) {
        let declared = &self.meta.info.features;
        let EpisodeRows { features, task_of_row, .. } = &mut self.rows;
        for (key, _) in declared.iter().filter(|(_, feature)| !feature.is_camera()) {
            let is_nested = |name: &str| name.strip_prefix(key).is_some_and(|rest| rest.starts_with('.'));
            let is_part = |it: &&Column| it.name == *key || is_nested(&it.name) && !declared.contains_key(&it.name);
            for Column { name, meaning, .. } in file.columns.iter().filter(is_part) {
                if *meaning != Meaning::Bytes && (self.keeps)(name) && features.iter().all(|(known, _)| known != name) {
                    features.push((name.clone(), Series::absent_in(task_of_row.len())));
                }
            }
        }
    }

    fn read_rows(&mut self, file: &ParquetFile) -> Result<Vec<Run>> {
        const OWN: [&str; 3] = ["episode_index", "timestamp", "task_index"];
        self.add_features(file);
        let EpisodeRows { features, task_of_row, tasks, .. } = &mut self.rows;
        let mut columns = OWN.iter().map(|name| file.column(name)).collect::<Result<Vec<_>>>()?;
        let of_features: Vec<Option<&Column>> = features.iter().map(|(name, _)| file.find(name)).collect();
        columns.extend(of_features.iter().flatten());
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
            let mut values = values[OWN.len()..].iter_mut();
            for ((_, series), column) in features.iter_mut().zip(&of_features) {
                series.push(column.and_then(|_| values.next()?.take()));
            }
            Ok(())
        })?;
        Ok(runs)
    }

    /// The first camera's video is the entries' own.
    fn push_episode(&mut self, draft: &mut Draft, run: &Run, footage: &[Footage]) -> Result<(), String> {
        let fps = self.meta.info.fps;
        let own = footage.first().ok_or("the file has no column of images for any camera")?;
        let start = own.first_row_sec;
        let times = times_of(run, fps, own.path.is_some())?;
        let last_frame = (times[times.len() - 1] * fps).round();
        let segment = start..start + (last_frame + 1.0) / fps;
        let path_of_images = |it: &Footage| format!("images/{}/episode_{:06}", it.camera.key, run.episode).into_bytes();
        let offset = |it: &Footage| it.first_row_sec - start;
        let split =
            self.splits.iter().find(|(_, episodes)| episodes.contains(&run.episode)).map_or("", |(name, _)| name);
        let relative_path = path_of_images(own);
        let row_times: Vec<f64> = times.iter().map(|time| start + time).collect();
        let video = own
            .path
            .map_or(Place::Source(&own.source, &relative_path), |it| Place::File(self.meta.root, it.as_bytes()));
        for (row, &moment) in row_times.iter().enumerate() {
            draft.push(video.clone())?;
            draft.set_segment(Some(segment.clone()))?;
            draft.set_split(split)?;
            draft.set_moment(moment)?;
            if row > 0 {
                draft.rows.videos.repeat(draft.last_row());
                continue;
            }
            for it in footage {
                for name in it.camera.names() {
                    draft.add_video(&name, Place::Source(&it.source, &path_of_images(it)), offset(it))?;
                }
            }
        }
        let mut shown = Vec::new();
        for it in footage {
            let in_own_time = it.seconds.start - offset(it)..it.seconds.end - offset(it);
            shown.extend(it.camera.names().map(|name| (name, in_own_time.clone())));
        }
        self.rows.push_episode(Episode { fps, row_times, footage: shown });
        Ok(())
    }
}

/// Each row's seconds since the first. Images alone have no clock but their rows.
fn times_of(run: &Run, fps: f64, has_video: bool) -> Result<Vec<f64>, String> {
    let evenly: Vec<f64> = (0..run.timestamps.len()).map(|row| row as f64 / fps).collect();
    let stated: Vec<f64> = run.timestamps.iter().map(|timestamp| timestamp - run.timestamps[0]).collect();
    let is_even = stated.iter().zip(&evenly).all(|(stated, even)| (stated - even).abs() * fps < 0.25);
    // Timestamps are 32-bit floats, so even times are the more exact ones.
    if is_even || !has_video {
        return Ok(evenly);
    }
    if stated.is_sorted() { Ok(stated) } else { Err("its timestamps go backwards".into()) }
}
