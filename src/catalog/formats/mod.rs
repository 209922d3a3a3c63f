//! A reader for each way in which datasets come.
//!
//! A format is a module with a function `read`, which adds rows to a draft, and a line in [`FORMATS`].

mod charades;
mod epic_kitchens;
mod folder;
mod hmdb51;
mod input;
mod kinetics;
mod list;
mod lookalikes;
mod prepared;
mod shards;
mod ssv2;
mod table;
mod table_fields;
mod table_rows;
mod table_videos;
mod ucf101;
mod video;

use serde::{Deserialize, Deserializer};

pub(crate) use self::input::FormatInput;
pub(crate) use self::prepared::{SAMPLE_KEY, sample_members};
use super::draft::Draft;
use super::message::{listed, quoted};
use super::paths::{Location, has_extension, is_video, split_folder};
use super::summary::ReadDataset;
use super::text::file::stated_encoding;
use crate::error::Result;

/// The values of `format` in `datasets.toml`.
const FORMATS: &[&Format] = &[
    Format::FOLDER,
    &Format::annotations("list", table::read_plain_list),
    Format::TABLE,
    Format::SHARDS,
    &Format::annotations("kinetics", kinetics::read),
    &Format { first_class_id: 1, ..Format::annotations("ucf101", ucf101::read) },
    &Format { has_folds: true, ..Format::annotations("hmdb51", hmdb51::read) },
    &Format::annotations("ssv2", ssv2::read),
    &Format::annotations("epic_kitchens", epic_kitchens::read),
    &Format::annotations("charades", charades::read),
];

type Reader = fn(&mut Draft, &FormatInput) -> Result<()>;

pub(crate) struct Format {
    name: &'static str,
    shape: PathShape,
    pub read: Reader,
    /// The number of the first class in the format's class file.
    pub first_class_id: usize,
    pub has_folds: bool,
    /// A file that the format's specification puts in each of its folders, and that no other folder has.
    marker: Option<&'static str>,
}

/// What a dataset's path leads to.
#[derive(Clone, Copy, PartialEq)]
enum PathShape {
    /// Files that name videos which lie elsewhere.
    Annotations,
    Folder,
    Shards,
    Video,
}

impl Format {
    pub const FOLDER: &Self = &Self { shape: PathShape::Folder, ..Self::annotations("folder", folder::read) };
    pub const TABLE: &Self = &Self::annotations("table", table::read);
    pub const SHARDS: &Self = &Self { shape: PathShape::Shards, ..Self::annotations("shards", shards::read) };
    const VIDEO: &Self = &Self { shape: PathShape::Video, ..Self::annotations("video", video::read) };

    const fn annotations(name: &'static str, read: Reader) -> Self {
        Self { name, shape: PathShape::Annotations, read, first_class_id: 0, has_folds: false, marker: None }
    }

    /// The format of a file or folder, by its name or else by its first bytes.
    pub fn detect(location: &Location) -> &'static Self {
        const TABLES: &[&str] = &["txt", "csv", "tsv", "jsonl", "json", "lst", "list", "xlsx", "xls", "parquet", "gz"];
        let name = location.file_name();
        let is_compressed_tar = memchr::memmem::find(name, b".tar.").is_some() && !is_video(name);
        if location.local().is_some_and(|path| path.is_dir()) || name.is_empty() {
            let folder = location.clone().into_folder();
            let is_marked = |format: &&Self| format.marker.is_some_and(|marker| folder.join(marker).is_file());
            FORMATS.iter().copied().find(is_marked).unwrap_or(Self::FOLDER)
        } else if has_extension(name, TABLES) && !is_compressed_tar {
            Self::TABLE
        } else if is_video(name) {
            Self::VIDEO
        } else if has_extension(name, &["tar", "tgz"]) || is_compressed_tar {
            Self::SHARDS
        } else {
            Self::detect_by_contents(location).unwrap_or(Self::TABLE)
        }
    }

    fn detect_by_contents(location: &Location) -> Option<&'static Self> {
        let mut start = [0; 512];
        let count = location.source().open().ok()?.read_fully(0, &mut start).ok()?;
        if start[257..].starts_with(b"ustar") {
            return Some(Self::SHARDS);
        }
        let is_binary = start[..count].contains(&0) && stated_encoding(&start).is_none() && !start.starts_with(b"PK");
        is_binary.then_some(Self::VIDEO)
    }

    /// Whether the videos may lie anywhere, so that the user can say where.
    pub fn is_annotations(&self) -> bool {
        self.shape == PathShape::Annotations
    }

    pub fn is_shards(&self) -> bool {
        self.shape == PathShape::Shards
    }

    /// The folder of the videos, unless the user names another. `path` starts at `root`.
    pub fn usual_videos(&self, root: &Location, path: &str) -> Location {
        match self.shape {
            PathShape::Folder => root.join(path).into_folder(),
            PathShape::Shards => {
                root.join(split_folder(path.split(['{', '?']).next().unwrap_or_default().as_bytes()).0)
            }
            PathShape::Annotations | PathShape::Video => root.join(path).parent(),
        }
    }

    /// Reads a dataset that has no other parts.
    pub fn read_alone(&self, input: &FormatInput) -> Result<ReadDataset> {
        let mut draft = Draft::default();
        draft.label_kind = input.options.label_kind;
        draft.classes = input.options.classes.clone();
        (self.read)(&mut draft, input)?;
        draft.finish()
    }
}

impl<'de> Deserialize<'de> for &'static Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        FORMATS.iter().copied().find(|format| format.name == name).ok_or_else(|| {
            let names: Vec<&str> = FORMATS.iter().map(|format| format.name).collect();
            serde::de::Error::custom(format!(
                "there is no format {}; the formats are {}",
                quoted(&name),
                listed(&names)
            ))
        })
    }
}
