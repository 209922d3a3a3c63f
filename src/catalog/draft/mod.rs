//! A catalog while it is being read. A reader pushes a video, and then sets what else it knows of that row.

mod class_names;
mod entries;
mod finish;
mod labels;
mod last_row;
mod splits;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use self::labels::{ClassList, LabelValues};
use super::label::LabelKind;
use super::options::TableOptions;
use super::paths::Location;
use super::store::{Place, Rows, Shared};
use crate::base::error::Error;
use crate::base::source::{ImageSeries, Source};

#[derive(Default)]
pub(crate) struct Draft {
    pub rows: Rows,
    /// Inferred from the labels, if nobody sets it.
    pub label_kind: Option<LabelKind>,
    /// The class names that the user gave.
    pub classes: Option<Vec<String>>,
    /// The class names of the training split, for a held-out one that is opened on its own.
    pub training_classes: Option<Vec<String>>,
    /// The split that `datasets.toml` puts the next file or folder in.
    pub imposed_split: Option<String>,
    /// Some labels are the names of folders.
    pub has_class_folders: bool,
    /// Where the next row is written in its file. Counted from 1, or 0 where there are no lines.
    pub line: usize,
    /// What the rows of prepared folders share, by its key.
    pub shared: HashMap<String, Arc<Shared>>,
    values: LabelValues,
    written: WrittenAt,
}

/// Where each row is written, for messages.
#[derive(Default)]
struct WrittenAt {
    lines: Vec<u32>,
    files: Vec<AnnotationFile>,
}

struct AnnotationFile {
    first_row: usize,
    source: Source,
    /// What its lines are called.
    unit: &'static str,
}

impl WrittenAt {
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
    pub fn new(options: &TableOptions) -> Self {
        Self { label_kind: options.label_kind, classes: options.classes.clone(), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.rows.locations.len()
    }

    /// Names the file that the next rows come from.
    pub fn begin_file(&mut self, file: &Location) {
        self.begin(file.source(), "line");
    }

    pub fn begin(&mut self, source: Source, unit: &'static str) {
        self.written.files.push(AnnotationFile { first_row: self.len(), source, unit });
        self.line = 0;
    }

    pub fn error_at(&self, row: usize, message: String) -> Error {
        self.written.error(row, self.rows.locations.source(row), message)
    }

    pub fn has_imposed_split(&self) -> bool {
        self.imposed_split.is_some()
    }

    /// Adds to the line that says what was read.
    pub fn note(&mut self, remark: impl Into<String>) {
        self.rows.remarks.note(remark);
    }

    /// States how the next rows' images make a video.
    pub fn use_images(&mut self, series: &ImageSeries) {
        self.rows.locations.use_images(series);
        self.rows.video_locations.use_images(series);
    }

    pub fn has_class_names(&self) -> bool {
        self.values.has_names()
    }

    /// Whether the ids of the classes depend on which of them the rows have.
    pub fn has_inferred_classes(&self) -> bool {
        self.classes.is_none() && self.values.class_lists.is_empty() && self.has_class_names()
    }

    /// Says which classes the numbers in these rows, of one file, stand for. Other files may number them otherwise.
    pub fn add_class_list(&mut self, rows: Range<usize>, names: Vec<String>) {
        self.values.class_lists.push(ClassList { rows, names });
    }

    pub fn push(&mut self, video: Place) -> Result<(), String> {
        self.written.lines.push(u32::try_from(self.line).unwrap_or(0));
        self.rows.locations.push(video)
    }
}
