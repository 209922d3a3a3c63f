//! The ways to read a catalog whose kind the caller knows.

use std::path::Path;

use super::draft::Draft;
use super::entry::Entry;
use super::formats::{Format, FormatInput};
use super::lerobot_options::LeRobotOptions;
use super::options::TableOptions;
use super::paths::Location;
use super::store::Catalog;
use crate::base::error::Result;
use crate::base::source::ImageSeries;

impl Catalog {
    /// The videos below a folder, in sorted order.
    ///
    /// The layout is `class/x.mp4`, `split/class/x.mp4` or flat, or is given by files named
    /// `metadata.csv` or `metadata.jsonl`. Splits follow Hugging Face's rules, and class ids the sorted names.
    ///
    /// # Errors
    ///
    /// If a folder cannot be read, there is no video, a metadata file is malformed, `prepare` did not finish there, or
    /// the folder can be read in two ways, as one with both videos and tar shards can.
    pub fn from_folder(path: impl AsRef<Path>) -> Result<Self> {
        read(Format::FOLDER, path.as_ref(), &TableOptions::new())
    }

    /// As [`from_folder`](Self::from_folder), for the video files alone. Any README, metadata, tables, shards and
    /// folders of frames are passed over.
    ///
    /// # Errors
    ///
    /// As for `from_folder`.
    pub fn from_video_files(path: impl AsRef<Path>) -> Result<Self> {
        read(Format::VIDEO_FILES, path.as_ref(), &TableOptions::new())
    }

    /// As [`from_folder`](Self::from_folder), with each JPEG and PNG image as a video of one frame.
    ///
    /// # Errors
    ///
    /// As for `from_folder`.
    pub fn from_folder_with_images(path: impl AsRef<Path>) -> Result<Self> {
        read(Format::FOLDER_WITH_IMAGES, path.as_ref(), &TableOptions::new())
    }

    /// As [`from_folder`](Self::from_folder), where each video is a folder of numbered images, as in `class/clip/1.jpg`.
    ///
    /// # Errors
    ///
    /// As for `from_folder`, or if the series has an impossible rate or pattern.
    pub fn from_frame_folders(path: impl AsRef<Path>, series: ImageSeries) -> Result<Self> {
        read(Format::FRAME_FOLDERS, path.as_ref(), &TableOptions::new().images(series))
    }

    /// A list with a line `path`, `path label` or `path label label ...` for each video.
    ///
    /// Relative paths start at the list's folder.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or names no video, or a line is malformed or ambiguous.
    pub fn from_list(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_table(path, &TableOptions::new())
    }

    /// A CSV, TSV, JSON Lines, JSON or Parquet file with named columns.
    ///
    /// Parquet needs the `parquet` feature. It may hold the videos themselves, and `path` may be a folder or a
    /// pattern of such files.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or names no video, a column is absent, or a row is malformed or ambiguous.
    pub fn from_table(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        read(Format::TABLE, path.as_ref(), options)
    }

    /// WebDataset tar shards: one file, a folder, or a pattern such as `shard-{000..123}.tar` or `*.tar`.
    ///
    /// Only headers and labels (`.cls` or `.json`) are read. Videos are later read in place, and
    /// fail with [`ErrorKind::Changed`](crate::ErrorKind::Changed) once their shard is replaced.
    ///
    /// # Errors
    ///
    /// If the pattern is malformed, or a shard is absent, compressed, truncated or malformed.
    pub fn from_shards(pattern: impl AsRef<Path>) -> Result<Self> {
        read(Format::SHARDS, pattern.as_ref(), &TableOptions::new())
    }

    /// As [`from_shards`](Self::from_shards). In a sample that has no video, each JPEG and PNG image is a video of one frame.
    ///
    /// # Errors
    ///
    /// As for `from_shards`.
    pub fn from_shards_with_images(pattern: impl AsRef<Path>) -> Result<Self> {
        read(Format::SHARDS_WITH_IMAGES, pattern.as_ref(), &TableOptions::new())
    }

    /// A LeRobot dataset's folder or URL, in the layout v2.1 or v3.0. It needs the `parquet` feature.
    ///
    /// Each row is an entry, with its features and its `task` as fields and its cameras as named videos. A
    /// [`ClipDataset`](crate::ClipDataset) of it has a view for each camera and a tensor for each numeric feature.
    ///
    /// # Errors
    ///
    /// If the layout is another, a file other than a video is absent or contradicts the rest, or a window has an
    /// unknown name or a time between two rows.
    pub fn from_lerobot(folder: impl AsRef<Path>, options: &LeRobotOptions) -> Result<Self> {
        let delta_timestamps = options.delta_timestamps.clone();
        let input = FormatInput { delta_timestamps, ..FormatInput::at(folder.as_ref(), &TableOptions::new()) };
        Ok(Format::LEROBOT.read_alone(&input)?.announce(input.location().source()))
    }

    /// A catalog of your own entries. Their relative paths start at their common ancestor, or at
    /// the working directory where they are relative already.
    ///
    /// # Errors
    ///
    /// If classes and scores are mixed, a score is not finite, a class id is a million or more, a
    /// segment does not satisfy `0 <= start < end`, a box is turned inside out, or a moment lies outside its segment.
    /// Also if the entries have their labels from catalogs with other classes: [`concat`](Self::concat) joins those.
    pub fn from_entries(entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        Draft::of_entries(entries)?.finish()
    }
}

fn read(format: &Format, path: &Path, options: &TableOptions) -> Result<Catalog> {
    Ok(format.read_alone(&FormatInput::at(path, options))?.announce(Location::new(path).source()))
}
