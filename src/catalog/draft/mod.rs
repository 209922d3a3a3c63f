//! A catalog while it is being read.

mod details;
mod entries;
mod finish;
mod splits;

use std::ops::Range;
use std::sync::Arc;

use super::label::LabelKind;
use super::message::quoted_bytes;
use super::paths::Location;
use super::store::{Corrections, Details, LocationsBuilder, NamedVideos, Shard, SplitColumn};
use super::summary::Remarks;
use super::text::labels::{ClassList, WrittenLabels};
use crate::base::error::Error;
use crate::base::source::{ImageSeries, Source};

/// In bytes, for a path or a URL with its signature.
const LONGEST_PATH: usize = 64 << 10;

/// What a file says about one video, besides where it is.
#[derive(Default)]
pub(crate) struct Row<'a> {
    /// Counted from 1, or 0 where there are no lines.
    pub line: usize,
    /// Empty, one value, or the result of [`several`](super::text::labels::several).
    pub label: &'a str,
    pub segment: Option<Range<f64>>,
    /// What the row itself says. The names of files and folders overrule it.
    pub split: &'a str,
}

#[derive(Default)]
pub(crate) struct Draft {
    /// Inferred from the labels, if nobody sets it.
    pub label_kind: Option<LabelKind>,
    /// The class names that the user gave.
    pub classes: Option<Vec<String>>,
    /// The class names of the training split, for a held-out one that is opened on its own.
    pub training_classes: Option<Vec<String>>,
    /// The split that `datasets.toml` puts the next file or folder in.
    pub imposed_split: Option<String>,
    /// The labels are names to be taken as they are, even those that look like numbers.
    pub labels_are_names: bool,
    /// Some labels are the names of folders.
    pub has_class_folders: bool,
    pub remarks: Remarks,
    /// What the rows of prepared folders share, by its key.
    pub shared: std::collections::HashMap<String, Arc<super::store::Shared>>,
    locations: LocationsBuilder,
    labels: WrittenLabels,
    segments: Vec<Range<f64>>,
    splits: SplitColumn,
    details: Details,
    videos: NamedVideos<LocationsBuilder>,
    entries_class_names: Option<Arc<[String]>>,
    places: RowPlaces,
}

/// Where each row is written, for messages.
#[derive(Default)]
struct RowPlaces {
    lines: Vec<u32>,
    files: Vec<AnnotationFile>,
}

struct AnnotationFile {
    first_row: usize,
    source: Source,
    /// What a row's `line` counts.
    unit: &'static str,
}

impl RowPlaces {
    /// A row without a line is named by its video.
    fn error(&self, row: usize, video: Source, message: String) -> Error {
        match (self.files.iter().rfind(|file| file.first_row <= row), self.lines[row]) {
            (None, _) => Error::argument(message).in_file(video),
            (Some(_), 0) => Error::data(message).in_file(video),
            (Some(file), line) => Error::data(format!("{} {line}: {message}", file.unit)).in_file(&file.source),
        }
    }
}

impl Draft {
    pub fn len(&self) -> usize {
        self.locations.len()
    }

    /// Names the file that the next rows come from.
    pub fn begin_file(&mut self, file: Source) {
        self.begin(file, "line");
    }

    /// As [`begin_file`](Self::begin_file), for a file that has rows and no lines.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub fn begin_rows(&mut self, file: Source) {
        self.begin(file, "row");
    }

    fn begin(&mut self, source: Source, unit: &'static str) {
        let first_row = self.len();
        self.places.files.push(AnnotationFile { first_row, source, unit });
        self.labels.begin_file();
    }

    pub fn error_at(&self, row: usize, message: String) -> Error {
        self.places.error(row, self.locations.source(row), message)
    }

    pub fn corrections(&mut self) -> &mut Corrections {
        &mut self.details.corrections
    }

    pub fn has_imposed_split(&self) -> bool {
        self.imposed_split.is_some()
    }

    /// Makes relative paths start at or above this folder.
    pub fn add_root(&mut self, root: &Location) {
        self.locations.add_root(root);
    }

    /// States how the next rows' images make a video.
    pub fn use_images(&mut self, series: &ImageSeries) {
        self.locations.use_images(series);
        self.videos.use_images(series);
    }

    pub fn has_class_names(&self) -> bool {
        self.labels.has_names()
    }

    /// Whether the ids of the classes depend on which of them the rows have.
    pub fn has_inferred_classes(&self) -> bool {
        self.classes.is_none()
            && self.labels.class_lists.is_empty()
            && (self.labels_are_names || self.has_class_names())
    }

    /// Says which classes these rows' numbers stand for. Other parts of the dataset may number them otherwise.
    pub fn add_class_list(&mut self, rows: Range<usize>, names: Vec<String>) {
        self.labels.class_lists.push(ClassList { rows, names });
    }

    /// The path or URL of a row that is a file.
    pub fn path_of(&self, row: usize) -> Vec<u8> {
        self.locations.path(row)
    }

    pub fn push_file(&mut self, root: &Location, path: &[u8], row: Row) -> Result<(), String> {
        check_length(path)?;
        self.push_row(row)?;
        self.locations.push_file(root, path)
    }

    /// Has the last row read from another file. Its relative path, and so the fingerprint, stay.
    pub fn replace_last_file(&mut self, replacement: &Location) {
        self.locations.replace_last_source(replacement.source());
    }

    pub fn push_member(&mut self, shard: &Shard, name: &[u8], bytes: Range<u64>, row: Row) -> Result<(), String> {
        check_length(name)?;
        self.push_row(row)?;
        self.locations.push_member(shard, name, bytes)
    }

    /// `relative_path` counts only for a source that is neither a file nor a URL.
    pub fn push_source(&mut self, source: &Source, relative_path: &[u8], row: Row) -> Result<(), String> {
        self.push_row(row)?;
        self.locations.push_source(source, relative_path)
    }

    fn push_row(&mut self, row: Row) -> Result<(), String> {
        let index = self.len();
        if let Some(Range { start, end }) = row.segment {
            check_times("segment", start, end)?;
            self.segments.resize(index, 0.0..0.0);
            // Adding zero turns -0 into 0, for the fingerprint.
            self.segments.push(start + 0.0..end);
        }
        if !row.split.is_empty() {
            self.splits.set(index, row.split)?;
        }
        self.places.lines.push(u32::try_from(row.line).unwrap_or(0));
        self.labels.texts.push(row.label.as_bytes())
    }
}

fn check_times(what: &str, start: f64, end: f64) -> Result<(), String> {
    if !(0.0 <= start && start < end && end.is_finite()) {
        return Err(format!("the {what} runs from {start} s to {end} s, but needs 0 <= start < end"));
    }
    Ok(())
}

fn check_length(path: &[u8]) -> Result<(), String> {
    if path.len() > LONGEST_PATH {
        return Err(format!("{} is over {} KiB, the limit for a path", quoted_bytes(path), LONGEST_PATH >> 10));
    }
    Ok(())
}
