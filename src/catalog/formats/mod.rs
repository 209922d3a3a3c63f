//! A reader for each way in which datasets come.
//!
//! A format is a module with a function `read`, which adds rows to a draft, and a line in [`FORMATS`].

mod activitynet;
mod ava;
mod charades;
mod epic_kitchens;
mod folder;
mod hmdb51;
mod input;
mod jester;
mod kinetics;
#[cfg(feature = "parquet")]
mod lerobot;
mod list;
mod lookalikes;
#[cfg(feature = "parquet")]
mod parquet;
mod pattern;
mod prepared;
mod rawframes;
mod shards;
mod ssv2;
mod table;
mod table_fields;
mod table_rows;
mod table_videos;
mod thumos;
mod ucf101;
mod video;
mod webvid;
#[cfg(not(feature = "parquet"))]
mod without_parquet;

use serde::{Deserialize, Deserializer};

pub(crate) use self::input::FormatInput;
pub(crate) use self::prepared::{SAMPLE_KEY, sample_members};
#[cfg(not(feature = "parquet"))]
use self::without_parquet::{lerobot, parquet};
use super::draft::Draft;
use super::message::{listed, quoted};
use super::paths::{Location, has_extension, is_image, is_parquet, is_video, split_folder};
use super::summary::ReadDataset;
use super::text::file::{stated_encoding, with_small_text};
use crate::error::{Result, require};

/// The values of `format` in `datasets.toml`.
const FORMATS: &[&Format] = &[
    Format::FOLDER,
    Format::FOLDER_WITH_IMAGES,
    Format::FRAME_FOLDERS,
    &Format::annotations("list", table::read_plain_list),
    Format::TABLE,
    Format::SHARDS,
    Format::SHARDS_WITH_IMAGES,
    Format::PARQUET,
    Format::LEROBOT,
    &Format::annotations("kinetics", kinetics::read),
    &Format { first_class_id: 1, ..Format::annotations("ucf101", ucf101::read) },
    &Format { own_key: Some("fold"), ..Format::annotations("hmdb51", hmdb51::read) },
    &Format::annotations("ssv2", ssv2::read),
    &Format::annotations("epic_kitchens", epic_kitchens::read),
    &Format::annotations("charades", charades::read),
    &Format { first_class_id: 1, own_key: Some("video_start"), ..Format::annotations("ava", ava::read) },
    &Format::annotations("activitynet", activitynet::read),
    &Format::annotations("thumos", thumos::read),
    &Format::annotations("webvid", webvid::read),
    &Format::annotations("jester", jester::read),
    &Format::annotations("ssv1", jester::read),
    &Format { own_key: Some("first_number"), ..Format::annotations("rawframes", rawframes::read) },
    &Format {
        own_key: Some("first_number"),
        ..Format::annotations("rawframes_with_offset", rawframes::read_with_offsets)
    },
];

type Reader = fn(&mut Draft, &FormatInput) -> Result<()>;

pub(crate) struct Format {
    name: &'static str,
    shape: PathShape,
    read: Reader,
    /// The number of the first class in the format's class file.
    pub first_class_id: usize,
    /// A key in `datasets.toml` that other formats refuse.
    own_key: Option<&'static str>,
    marker: Option<Marker>,
}

/// A JSON file that the format's specification puts in each of its folders.
#[derive(Clone, Copy)]
struct Marker {
    path: &'static str,
    /// An object that has none of these is another program's.
    keys: &'static [&'static str],
}

impl Marker {
    /// One that cannot be read counts, so that the format's reader says what is wrong with it.
    fn is_in(self, folder: &Location) -> bool {
        let file = folder.join(self.path);
        let is_foreign = |text: &str| {
            let value = serde_json::from_str::<serde_json::Value>(text);
            Ok(value.is_ok_and(|value| self.keys.iter().all(|key| value.get(key).is_none())))
        };
        file.is_file() && !with_small_text(&file, is_foreign).unwrap_or(false)
    }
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
    pub const FOLDER_WITH_IMAGES: &Self =
        &Self { name: "folder_with_images", read: folder::read_with_images, ..*Self::FOLDER };
    pub const FRAME_FOLDERS: &Self = &Self { name: "frame_folders", read: folder::read_frame_folders, ..*Self::FOLDER };
    pub const TABLE: &Self = &Self::annotations("table", table::read);
    pub const SHARDS: &Self = &Self { shape: PathShape::Shards, ..Self::annotations("shards", shards::read) };
    pub const SHARDS_WITH_IMAGES: &Self =
        &Self { name: "shards_with_images", read: shards::read_with_images, ..*Self::SHARDS };
    pub const LEROBOT: &Self = &Self {
        shape: PathShape::Folder,
        own_key: Some("delta_timestamps"),
        marker: Some(Marker { path: "meta/info.json", keys: &["codebase_version", "data_path"] }),
        ..Self::annotations("lerobot", lerobot::read)
    };
    const PARQUET: &Self = &Self::annotations("parquet", parquet::read);
    const VIDEO: &Self = &Self { shape: PathShape::Video, ..Self::annotations("video", video::read) };

    const fn annotations(name: &'static str, read: Reader) -> Self {
        Self { name, shape: PathShape::Annotations, read, first_class_id: 0, own_key: None, marker: None }
    }

    /// The format of a file or folder, by its name or else by its first bytes.
    pub fn detect(location: &Location) -> &'static Self {
        const TABLES: &[&str] = &["txt", "csv", "tsv", "jsonl", "json", "lst", "list", "xlsx", "xls", "gz"];
        let name = location.file_name();
        let is_compressed_tar = memchr::memmem::find(name, b".tar.").is_some() && !is_video(name);
        if location.local().is_some_and(|path| path.is_dir()) || name.is_empty() {
            let folder = location.clone().into_folder();
            let is_marked = |format: &&Self| format.marker.is_some_and(|marker| marker.is_in(&folder));
            FORMATS.iter().copied().find(is_marked).unwrap_or(Self::FOLDER)
        } else if is_parquet(name) {
            Self::PARQUET
        } else if has_extension(name, TABLES) && !is_compressed_tar {
            Self::TABLE
        } else if is_video(name) || is_image(name) {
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
        if start.starts_with(b"PAR1\x15") {
            return Some(Self::PARQUET);
        }
        let is_binary = start[..count].contains(&0) && stated_encoding(&start).is_none() && !start.starts_with(b"PK");
        is_binary.then_some(Self::VIDEO)
    }

    /// Fails unless a key that only some formats have is this one's. The format may be left to be detected.
    pub fn check_has_key(format: Option<&Self>, key: &str) -> Result<()> {
        let has_key = |format: &Self| format.own_key == Some(key);
        let owners: Vec<&str> = FORMATS.iter().filter(|format| has_key(format)).map(|format| format.name).collect();
        require!(format.is_some_and(has_key), "only the format {} has a `{key}`", listed(&owners));
        Ok(())
    }

    /// Adds the rows of one file, folder or pattern.
    pub fn read_into(&self, draft: &mut Draft, input: &FormatInput) -> Result<()> {
        let series = input.options.images.clone().unwrap_or_default();
        series.check()?;
        draft.use_images(&series);
        (self.read)(draft, input)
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
        self.read_into(&mut draft, input)?;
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
