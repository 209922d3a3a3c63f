//! A LeRobot dataset's episodes and tasks. Only here do its versions differ.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::info::{Camera, Info, Version, fill};
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::field::Field;
use crate::catalog::formats::parquet::{Meaning, ParquetFile, at_row};
use crate::catalog::message::{at_line, quoted, redacted};
use crate::catalog::paths::Location;
use crate::catalog::text::numbered_lines;
use crate::catalog::text::with_text;

pub(super) const INFO_FILE: &str = "meta/info.json";

/// The number of a file's chunk, and its own.
type FileNumber = (u64, u64);

/// An episode as the list of episodes has it. Its paths start at the dataset's folder.
pub(super) struct ListedEpisode {
    pub index: u64,
    pub length: u64,
    pub data_file: FileNumber,
    /// For each camera its video, and the episode's part of it, from whose start the timestamps count. `None` for images.
    pub videos: Vec<Option<(String, Range<f64>)>>,
}

pub(super) struct Meta<'a> {
    pub root: &'a Location,
    pub info: &'a Info,
    pub cameras: &'a [Camera],
}

impl Meta<'_> {
    pub fn episodes(&self) -> Result<Vec<ListedEpisode>> {
        match self.info.version {
            Version::Two => self.episodes_in_lines(),
            Version::Three => self.episodes_in_tables(),
        }
    }

    /// The text of each `task_index`.
    pub fn tasks(&self) -> Result<HashMap<u64, String>> {
        #[derive(Deserialize)]
        struct Line {
            task_index: u64,
            task: String,
        }
        if self.info.version == Version::Two {
            let lines: Vec<Line> = read_lines(&self.root.join("meta/tasks.jsonl"))?;
            return Ok(lines.into_iter().map(|line| (line.task_index, line.task)).collect());
        }
        let file = ParquetFile::open(self.root.join("meta/tasks.parquet").source())?;
        // The text is the index of a pandas table, whose name differs between releases.
        let text = file.find("task").or_else(|| file.columns.iter().find(|column| column.meaning == Meaning::Text));
        let mut tasks = HashMap::new();
        file.for_each_row(
            &[file.column("task_index")?, text.map_or_else(|| file.column("task"), Ok)?],
            |row, values| {
                let index = count(&values[0], "task_index").map_err(|message| at_row(row, message))?;
                tasks.insert(index, values[1].as_ref().map(Field::to_string).unwrap_or_default());
                Ok(())
            },
        )?;
        Ok(tasks)
    }

    /// Visits the data files in order, until `visit` says that it has all it needs.
    pub fn data_files(
        &self,
        episodes: &[ListedEpisode],
        visit: impl FnMut(&ParquetFile) -> Result<bool>,
    ) -> Result<()> {
        let named = episodes.iter().map(|episode| episode.data_file).collect();
        let chunk_size = if self.info.version == Version::Two { 0 } else { self.info.chunks_size };
        self.numbered_files(&self.info.data_path, named, chunk_size, visit)
    }

    /// LeRobot takes whatever files a folder has, so nothing shows that its merge tool leaves stale numbers and gaps.
    /// A URL cannot be listed, so beside the `named` files, those that would follow one are tried too.
    fn numbered_files(
        &self,
        template: &str,
        named: BTreeSet<FileNumber>,
        chunk_size: u64,
        mut visit: impl FnMut(&ParquetFile) -> Result<bool>,
    ) -> Result<()> {
        let widest_gap = if self.root.local().is_some() { 1000 } else { 32 };
        let following = |chunk: u64, first: u64| (first..chunk_size).take(widest_gap).map(move |file| (chunk, file));
        let mut untried: BTreeSet<FileNumber> = following(0, 0).chain(named.iter().copied()).collect();
        let mut tried_paths = HashSet::new();
        let mut first_absence = None;
        while let Some(number @ (chunk, file)) = untried.pop_first() {
            let path = self.path(template, number, "")?;
            if !tried_paths.insert(path.clone()) {
                continue;
            }
            match ParquetFile::open(self.root.join(path).source()) {
                Ok(opened) if visit(&opened)? => return Ok(()),
                Ok(_) => {
                    let next_chunks = (1..=2).flat_map(|ahead| following(chunk.saturating_add(ahead), 0));
                    untried.extend(following(chunk, file.saturating_add(1)).chain(next_chunks));
                }
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                Err(error) => first_absence = first_absence.or(named.contains(&number).then_some(error)),
            }
        }
        first_absence.map_or(Ok(()), Err)
    }

    pub fn path(&self, template: &str, (chunk, file): FileNumber, video_key: &str) -> Result<String> {
        let numbers = match self.info.version {
            Version::Two => [("episode_chunk", chunk), ("episode_index", file)],
            Version::Three => [("chunk_index", chunk), ("file_index", file)],
        };
        fill(template, &numbers, video_key).map_err(|error| self.in_info(error))
    }

    pub fn in_info(&self, error: Error) -> Error {
        error.in_file(self.root.join(INFO_FILE).source())
    }

    fn video_path(&self, number: FileNumber, camera: &Camera) -> Result<String> {
        let lacking = || self.in_info(Error::data("there are videos, but no `video_path`"));
        self.path(self.info.video_path.as_ref().ok_or_else(lacking)?, number, &camera.key)
    }

    fn episodes_in_lines(&self) -> Result<Vec<ListedEpisode>> {
        #[derive(Deserialize)]
        struct Line {
            episode_index: u64,
            length: u64,
        }
        let episode = |Line { episode_index: index, length }| {
            let number = (index / self.info.chunks_size, index);
            let video = |camera| Ok((self.video_path(number, camera)?, 0.0..f64::INFINITY));
            let videos = self.cameras.iter().map(|camera| (!camera.has_images).then(|| video(camera)).transpose());
            Ok(ListedEpisode { index, length, data_file: number, videos: videos.collect::<Result<_>>()? })
        };
        read_lines(&self.root.join("meta/episodes.jsonl"))?.into_iter().map(episode).collect()
    }

    fn episodes_in_tables(&self) -> Result<Vec<ListedEpisode>> {
        const LISTS: &str = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet";
        /// The merge tool fills chunks of lists up to this size, whatever `chunks_size` says.
        const MERGED_CHUNK_SIZE: u64 = 1000;
        let total = self.info.total_episodes;
        let mut episodes = Vec::new();
        let read = |file: &ParquetFile| self.read_episodes(file, &mut episodes).map(|()| episodes.len() >= total);
        if total > 0 {
            self.numbered_files(LISTS, [(0, 0)].into(), self.info.chunks_size.max(MERGED_CHUNK_SIZE), read)?;
        }
        if episodes.len() < total {
            let message =
                format!("`total_episodes` is {total}, but the lists in meta/episodes have {}", episodes.len());
            return Err(self.in_info(Error::data(message)));
        }
        for camera in 0..self.cameras.len() {
            end_before_the_next(episodes.iter_mut().filter_map(|episode| episode.videos[camera].as_mut()).collect());
        }
        Ok(episodes)
    }

    fn read_episodes(&self, file: &ParquetFile, episodes: &mut Vec<ListedEpisode>) -> Result<()> {
        let mut names = ["episode_index", "length", "data/chunk_index", "data/file_index"].map(String::from).to_vec();
        for Camera { key, .. } in self.cameras.iter().filter(|camera| !camera.has_images) {
            names.extend(["chunk_index", "file_index", "from_timestamp"].map(|part| format!("videos/{key}/{part}")));
            // LeRobot's reader does without it.
            names.extend(file.find(&format!("videos/{key}/to_timestamp")).map(|column| column.name.clone()));
        }
        let columns = names.iter().map(|name| file.column(name)).collect::<Result<Vec<_>>>()?;
        file.for_each_row(&columns, |row, values| {
            let number = |column: usize| count(&values[column], &names[column]).map_err(|message| at_row(row, message));
            let time = |column: usize| seconds(&values[column], &names[column]).map_err(|message| at_row(row, message));
            let mut videos = Vec::new();
            let mut column = 4;
            for camera in self.cameras {
                if camera.has_images {
                    videos.push(None);
                    continue;
                }
                let path = self.video_path((number(column)?, number(column + 1)?), camera)?;
                let has_end = names.get(column + 3).is_some_and(|name| name.ends_with("to_timestamp"));
                videos.push(Some((path, time(column + 2)?..if has_end { time(column + 3)? } else { f64::INFINITY })));
                column += 3 + usize::from(has_end);
            }
            let data_file = (number(2)?, number(3)?);
            episodes.push(ListedEpisode { index: number(0)?, length: number(1)?, data_file, videos });
            Ok(())
        })
    }
}

/// Ends each episode's part of a video where the next one's starts, if the list lets it run on.
fn end_before_the_next(mut parts: Vec<&mut (String, Range<f64>)>) {
    parts.sort_by(|(a_path, a), (b_path, b)| a_path.cmp(b_path).then(a.start.total_cmp(&b.start)));
    for next in 1..parts.len() {
        let [(path, part), (next_path, next_part)] = &mut parts[next - 1..=next] else { continue };
        if path == next_path && part.start < next_part.start {
            part.end = part.end.min(next_part.start);
        }
    }
}

fn read_lines<T: DeserializeOwned>(file: &Location) -> Result<Vec<T>> {
    let parse = |(line, text): (usize, &str)| {
        serde_json::from_str(text).map_err(|error| at_line(line, redacted(&error.to_string())))
    };
    with_text(file, |text| numbered_lines(text).map(parse).collect())
}

/// Some converters write a feature of shape `[1]` as a list, and pandas may turn whole numbers into floats.
fn number(value: &Option<Field>) -> Option<f64> {
    match value.as_ref()? {
        Field::Array(items) if items.len() == 1 => items[0].as_f64(),
        other => other.as_f64(),
    }
}

pub(super) fn count(value: &Option<Field>, name: &str) -> Result<u64, String> {
    let whole = number(value).filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.map(|number| number as u64).ok_or_else(|| format!("{} is not a whole number from 0", quoted(name)))
}

pub(super) fn seconds(value: &Option<Field>, name: &str) -> Result<f64, String> {
    let time = number(value).filter(|number| number.is_finite() && *number >= 0.0);
    time.ok_or_else(|| format!("{} is not a time in seconds", quoted(name)))
}
