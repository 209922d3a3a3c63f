//! A LeRobot dataset's episodes and tasks. Only here do its versions differ.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::info::{Camera, Info, Version, fill};
use crate::catalog::field::Field;
use crate::catalog::formats::parquet::{Meaning, ParquetFile, at_row};
use crate::catalog::message::{at_line, quoted, redacted};
use crate::catalog::paths::Location;
use crate::catalog::text::file::with_text;
use crate::catalog::text::lines::numbered_lines;
use crate::error::{Error, Result};

pub(super) const INFO_FILE: &str = "meta/info.json";

/// Its paths start at the dataset's folder.
pub(super) struct Episode {
    pub index: u64,
    pub length: u64,
    pub data_path: String,
    /// For each camera its video, and the time there that the rows' timestamps count from. `None` for images.
    pub videos: Vec<Option<(String, f64)>>,
}

pub(super) struct Meta<'a> {
    pub root: &'a Location,
    pub info: &'a Info,
    pub cameras: &'a [Camera],
}

impl Meta<'_> {
    pub fn episodes(&self) -> Result<Vec<Episode>> {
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

    fn path(&self, template: &str, numbers: &[(&str, u64)], video_key: &str) -> Result<String> {
        fill(template, numbers, video_key).map_err(|error| error.in_file(self.root.join(INFO_FILE).source()))
    }

    fn video_path(&self, numbers: &[(&str, u64)], camera: &Camera) -> Result<String> {
        let lacking =
            || Error::data("there are videos, but no `video_path`").in_file(self.root.join(INFO_FILE).source());
        self.path(self.info.video_path.as_ref().ok_or_else(lacking)?, numbers, &camera.name)
    }

    fn episodes_in_lines(&self) -> Result<Vec<Episode>> {
        #[derive(Deserialize)]
        struct Line {
            episode_index: u64,
            length: u64,
        }
        let episode = |Line { episode_index, length }| {
            let numbers = [("episode_chunk", episode_index / self.info.chunks_size), ("episode_index", episode_index)];
            let video = |camera: &Camera| (!camera.has_images).then(|| Ok((self.video_path(&numbers, camera)?, 0.0)));
            Ok(Episode {
                index: episode_index,
                length,
                data_path: self.path(&self.info.data_path, &numbers, "")?,
                videos: self.cameras.iter().map(|camera| video(camera).transpose()).collect::<Result<_>>()?,
            })
        };
        read_lines(&self.root.join("meta/episodes.jsonl"))?.into_iter().map(episode).collect()
    }

    /// The files are numbered without gaps, so they are found without listing a folder, which a URL cannot.
    fn episodes_in_tables(&self) -> Result<Vec<Episode>> {
        let mut episodes = Vec::new();
        let mut file_count = 0;
        while episodes.len() < self.info.total_episodes {
            let (chunk, file) = (file_count / self.info.chunks_size, file_count % self.info.chunks_size);
            let path = format!("meta/episodes/chunk-{chunk:03}/file-{file:03}.parquet");
            self.read_episodes(&ParquetFile::open(self.root.join(path).source())?, &mut episodes)?;
            file_count += 1;
        }
        Ok(episodes)
    }

    fn read_episodes(&self, file: &ParquetFile, episodes: &mut Vec<Episode>) -> Result<()> {
        let mut names = ["episode_index", "length", "data/chunk_index", "data/file_index"].map(String::from).to_vec();
        for Camera { name, .. } in self.cameras.iter().filter(|camera| !camera.has_images) {
            names.extend(["chunk_index", "file_index", "from_timestamp"].map(|key| format!("videos/{name}/{key}")));
        }
        let columns = names.iter().map(|name| file.column(name)).collect::<Result<Vec<_>>>()?;
        file.for_each_row(&columns, |row, values| {
            let number = |column: usize| count(&values[column], &names[column]).map_err(|message| at_row(row, message));
            let file_at =
                |column| Ok::<_, Error>([("chunk_index", number(column)?), ("file_index", number(column + 1)?)]);
            let mut videos = Vec::new();
            let mut column = 4;
            for camera in self.cameras {
                if camera.has_images {
                    videos.push(None);
                    continue;
                }
                let start = seconds(&values[column + 2], &names[column + 2]).map_err(|message| at_row(row, message))?;
                videos.push(Some((self.video_path(&file_at(column)?, camera)?, start)));
                column += 3;
            }
            let data_path = self.path(&self.info.data_path, &file_at(2)?, "")?;
            episodes.push(Episode { index: number(0)?, length: number(1)?, data_path, videos });
            Ok(())
        })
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
