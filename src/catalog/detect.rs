//! Tells what kind of dataset a name stands for.

use std::io;
use std::path::Path;

use super::config::Config;
use super::draft::{Draft, Row};
use super::names::{has_extension, is_video};
use super::paths::{Location, as_path};
use super::{Catalog, TableOptions, folder, shards, table, text};
use crate::error::{Error, Result};

const CONFIG_FILE: &str = "datasets.toml";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Folder,
    Shards,
    Video,
    Table,
}

impl Kind {
    pub fn of(location: &Location) -> Self {
        let name = location.file_name();
        let is_compressed_tar = memchr::memmem::find(name, b".tar.").is_some() && !is_video(name);
        if location.local().is_some_and(Path::is_dir) || name.is_empty() {
            Self::Folder
        } else if has_extension(
            name,
            &["txt", "csv", "tsv", "jsonl", "json", "lst", "list", "xlsx", "xls", "parquet", "gz"],
        ) && !is_compressed_tar
        {
            Self::Table
        } else if is_video(name) {
            Self::Video
        } else if has_extension(name, &["tar", "tgz"]) || is_compressed_tar {
            Self::Shards
        } else {
            Self::of_contents(location).unwrap_or(Self::Table)
        }
    }

    fn of_contents(location: &Location) -> Option<Self> {
        let mut start = [0; 512];
        let count = location.source().open().ok()?.read_fully(0, &mut start).ok()?;
        if start[257..].starts_with(b"ustar") {
            return Some(Self::Shards);
        }
        let is_binary = start[..count].contains(&0) && text::encoding_of(&start).is_none() && !start.starts_with(b"PK");
        is_binary.then_some(Self::Video)
    }

    /// Reads `path`, which starts at `folder`. The paths in a table start at `videos`.
    pub fn read(
        self,
        draft: &mut Draft,
        folder: &Location,
        path: &Path,
        videos: &Location,
        options: &TableOptions,
    ) -> Result<()> {
        let location = folder.join(path.as_os_str().as_encoded_bytes());
        match self {
            Self::Folder => folder::read(draft, as_path(location.bytes()), options),
            Self::Shards => shards::read(draft, &shards::named_by(path, folder)?, options),
            Self::Table => table::read(draft, &location, videos, options),
            Self::Video => {
                let (root, path) = match location.local() {
                    Some(_) => (location.parent(), location.file_name()),
                    None => (Location::default(), location.bytes()),
                };
                draft.push_file(&root, path, Row::default()).map_err(Error::data)
            }
        }
    }
}

pub(super) fn open(dataset: &Path) -> Result<Catalog> {
    let location = Location::new(dataset);
    if location.local().is_none() {
        return open_path(dataset);
    }
    let text = dataset.to_str().unwrap_or_default();
    let (name, split) = text.rsplit_once(':').unwrap_or((text, ""));
    let mut config = None;
    if !name.is_empty() && !name.contains('/') && Path::new(CONFIG_FILE).is_file() {
        match Config::read(Path::new(CONFIG_FILE)) {
            Ok(config) if config.has(name) => return config.load(name, split),
            other => config = Some(other),
        }
    }
    if dataset.exists() {
        return open_path(dataset);
    }
    if !split.is_empty() && Path::new(name).exists() {
        return open_path(Path::new(name))?.split(split).map_err(|error| error.in_file(name));
    }
    if text.contains('{') {
        return Catalog::from_shards(dataset);
    }
    match config {
        Some(config) if !name.contains('.') => config?.load(name, split),
        _ => {
            let cause = dataset.metadata().err().unwrap_or_else(|| io::ErrorKind::NotFound.into());
            let is_bare_name = !name.contains(['/', '.']);
            let action =
                if is_bare_name { "open this as a path, and there is no ./datasets.toml" } else { "open the dataset" };
            Err(Error::io(action, cause).in_file(location.source()))
        }
    }
}

fn open_path(path: &Path) -> Result<Catalog> {
    let location = Location::new(path);
    if has_extension(location.file_name(), &["toml"]) {
        let message = "give a dataset's name, as NAME or NAME:SPLIT, in the folder of datasets.toml";
        return Err(Error::argument(message).in_file(location.source()));
    }
    let kind = Kind::of(&location);
    Draft::collect(|draft| kind.read(draft, &Location::default(), path, &location.parent(), &TableOptions::new()))
}
