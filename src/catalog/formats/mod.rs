//! A reader for each way in which datasets come.
//!
//! A format is a module with a function `read`, which adds rows to a draft, and a line in [`FORMATS`].

mod activitynet;
mod ava;
mod charades;
mod contents;
mod conversations;
mod data_files;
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
mod prepared;
mod rawframes;
mod roles;
mod shards;
mod ssv2;
mod table;
mod table_rows;
mod table_videos;
mod thumos;
mod ucf101;
mod video;
mod video_folder;
mod webvid;
#[cfg(not(feature = "parquet"))]
mod without_parquet;

use serde::{Deserialize, Deserializer};

use self::contents::Reading;
pub(crate) use self::conversations::is_listed_video;
pub(crate) use self::input::FormatInput;
#[cfg(feature = "parquet")]
use self::lerobot::read as read_lerobot;
pub(crate) use self::prepared::{SAMPLE_KEY, sample_members};
#[cfg(not(feature = "parquet"))]
use self::without_parquet::{self as parquet, read_lerobot};
use super::draft::Draft;
use super::json;
use super::message::{listed, quoted};
use super::paths::{Location, as_path, folder_of, has_extension, is_image, is_parquet, is_video};
use super::store::Catalog;
use super::text::with_small_text;
use super::tree::training_beside;
use crate::base::error::{Error, Result, require};

/// The values of `format` in `datasets.toml`.
const FORMATS: &[&Format] = &[
    Format::FOLDER,
    Format::FOLDER_WITH_IMAGES,
    Format::VIDEO_FILES,
    Format::FRAME_FOLDERS,
    &Format::annotations("list", |draft, input| table::read(draft, input, true)),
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
    &Format::rawframes("rawframes", |draft, input| rawframes::read(draft, input, false)),
    &Format::rawframes("rawframes_with_offset", |draft, input| rawframes::read(draft, input, true)),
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
    pub const FOLDER: &Self = &Self::folder("folder", |draft, input| folder::read(draft, input, None, false));
    pub const FOLDER_WITH_IMAGES: &Self =
        &Self::folder("folder_with_images", |draft, input| folder::read(draft, input, None, true));
    pub const VIDEO_FILES: &Self =
        &Self::folder("video_files", |draft, input| folder::read(draft, input, Some(Reading::BareVideos), false));
    pub const FRAME_FOLDERS: &Self =
        &Self::folder("frame_folders", |draft, input| folder::read(draft, input, Some(Reading::Frames), false));
    pub const TABLE: &Self = &Self::annotations("table", folder::read_tables);
    pub const SHARDS: &Self =
        &Self::shards("shards", |draft, input| folder::read(draft, input, Some(Reading::Shards), false));
    pub const SHARDS_WITH_IMAGES: &Self =
        &Self::shards("shards_with_images", |draft, input| folder::read(draft, input, Some(Reading::Shards), true));
    pub const LEROBOT: &Self = &Self { own_key: Some("delta_timestamps"), ..Self::folder("lerobot", read_lerobot) };
    const PARQUET: &Self =
        &Self::annotations("parquet", |draft, input| folder::read(draft, input, Some(Reading::Tables), false));
    const VIDEO: &Self = &Self { shape: PathShape::Video, ..Self::annotations("video", video::read) };

    const fn annotations(name: &'static str, read: Reader) -> Self {
        Self { name, shape: PathShape::Annotations, read, first_class_id: 0, own_key: None }
    }

    const fn folder(name: &'static str, read: Reader) -> Self {
        Self { shape: PathShape::Folder, ..Self::annotations(name, read) }
    }

    const fn shards(name: &'static str, read: Reader) -> Self {
        Self { shape: PathShape::Shards, ..Self::annotations(name, read) }
    }

    const fn rawframes(name: &'static str, read: Reader) -> Self {
        Self { own_key: Some("first_number"), ..Self::annotations(name, read) }
    }

    /// The format of a file or folder, by its name or else by its first bytes.
    pub fn detect(location: &Location) -> &'static Self {
        const TABLES: &[&str] = &["txt", "csv", "tsv", "jsonl", "json", "lst", "list", "xlsx", "xls", "gz"];
        let name = location.file_name();
        let is_compressed_tar = memchr::memmem::find(name, b".tar.").is_some() && !is_video(name);
        if location.is_folder() || name.is_empty() {
            if is_lerobot(&location.clone().into_folder()) { Self::LEROBOT } else { Self::FOLDER }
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
        let is_binary = start[..count].contains(&0)
            && encoding_rs::Encoding::for_bom(&start).is_none()
            && !start.starts_with(b"PK");
        is_binary.then_some(Self::VIDEO)
    }

    /// Fails unless a key that only some formats have is this one's.
    pub fn check_has_key(&self, key: &str) -> Result<()> {
        let has_key = |format: &Self| format.own_key == Some(key);
        let owners: Vec<&str> = FORMATS.iter().filter(|format| has_key(format)).map(|format| format.name).collect();
        require!(has_key(self), "only the format {} has a `{key}`", listed(&owners));
        Ok(())
    }

    /// Adds the rows of one file, folder or pattern.
    pub fn read_into(&self, draft: &mut Draft, input: &FormatInput) -> Result<()> {
        let series = input.options.images.clone().unwrap_or_default();
        series.check()?;
        draft.use_images(&series);
        let first_row = draft.len();
        input.check_paths(self.shape == PathShape::Shards)?;
        (self.read)(draft, input)?;
        if draft.len() == first_row {
            return Err(Error::data("the file lists no videos").in_file(input.location().source()));
        }
        draft.apply_imposed_split(first_row..draft.len())
    }

    /// As [`read_into`](Self::read_into), for a dataset that has no other parts. If it is a held-out split beside a
    /// training split, it gets its name, and that one's class ids.
    pub fn read_whole(&self, draft: &mut Draft, input: &FormatInput) -> Result<()> {
        self.read_into(draft, input)?;
        let own = input.location();
        let Some((training, split)) = training_beside(&own).filter(|_| self.shape != PathShape::Video) else {
            return Ok(());
        };
        draft.fill_split(0..draft.len(), &split)?;
        if draft.has_inferred_classes() {
            let has_usual_videos = input.videos == own.parent() || input.videos == own.into_folder();
            let videos = if has_usual_videos { training.parent() } else { input.videos.clone() };
            let training = FormatInput { path: as_path(training.bytes()).to_owned(), videos, ..input.clone() };
            let classes = self.read_alone(&training)?;
            draft.training_classes = classes.has_class_names().then(|| classes.classes().to_vec());
        }
        Ok(())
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
                root.join(folder_of(path.split(['{', '?', '*']).next().unwrap_or_default().as_bytes()))
            }
            PathShape::Annotations | PathShape::Video => root.join(path).parent(),
        }
    }

    /// Reads a dataset that has no other parts.
    pub fn read_alone(&self, input: &FormatInput) -> Result<Catalog> {
        let mut draft = Draft::new(&input.options);
        self.read_whole(&mut draft, input)?;
        draft.finish()
    }
}

/// A `meta/info.json` that cannot be read counts, so that LeRobot's reader says what is wrong with it.
fn is_lerobot(folder: &Location) -> bool {
    let file = folder.join("meta/info.json");
    let is_foreign = |text: &str| {
        let members = json::members(text).unwrap_or_default();
        Ok(json::check(text).is_ok()
            && ["codebase_version", "data_path"].iter().all(|key| json::member(&members, key).is_none()))
    };
    file.is_file() && !with_small_text(&file, is_foreign).unwrap_or(false)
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
