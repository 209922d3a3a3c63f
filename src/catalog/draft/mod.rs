//! A catalog while it is being read.

mod details;
mod entries;

use std::collections::HashSet;
use std::ops::Range;

use super::label::{Label, LabelKind};
use super::message::{quoted, quoted_bytes};
use super::paths::Location;
use super::spelling::folded;
use super::store::{
    Catalog, Details, LabelError, Labels, LoaderTables, LocationsBuilder, NamedVideos, Rows, Shard, SplitColumn,
};
use super::summary::{ReadDataset, Remarks};
use super::text::labels::{ClassList, LabelHints, WrittenLabels};
use crate::error::{Error, Result};
use crate::settings::LoaderSettings;
use crate::source::{ImageSeries, Source};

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
    pub split: &'a str,
}

#[derive(Default)]
pub(crate) struct Draft {
    /// Inferred from the labels, if nobody sets it.
    pub label_kind: Option<LabelKind>,
    /// The class names that the user gave.
    pub classes: Option<Vec<String>>,
    /// The labels are names to be taken as they are, even those that look like numbers.
    pub labels_are_names: bool,
    /// Some labels are the names of folders.
    pub has_class_folders: bool,
    pub remarks: Remarks,
    /// What the format suggests for loading. The tables in `datasets.toml` are laid over it.
    pub settings: LoaderSettings,
    locations: LocationsBuilder,
    labels: WrittenLabels,
    segments: Vec<Range<f64>>,
    splits: SplitColumn,
    details: Details,
    videos: NamedVideos<LocationsBuilder>,
    has_own_split: Vec<bool>,
    imposed_split: Option<ImposedSplit>,
    lines: Vec<u32>,
    files: Vec<AnnotationFile>,
}

struct AnnotationFile {
    first_row: usize,
    source: Source,
    /// What a row's `line` counts.
    unit: &'static str,
}

/// The split that `datasets.toml` puts a whole file or folder in.
struct ImposedSplit {
    name: String,
    /// What the rows themselves call their split.
    own_name: String,
}

impl ImposedSplit {
    fn admit(&mut self, own_name: &str) -> Result<(), String> {
        if self.own_name.is_empty() {
            self.own_name = own_name.to_owned();
        }
        if own_name.is_empty() || own_name == self.own_name || folded(own_name) == folded(&self.own_name) {
            return Ok(());
        }
        Err(format!(
            "this holds the splits {} and {}, so make it the dataset's `path`, not that of the split {}",
            quoted(&self.own_name),
            quoted(own_name),
            quoted(&self.name)
        ))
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
        self.files.push(AnnotationFile { first_row: self.len(), source, unit });
        self.labels.begin_file();
    }

    /// Puts the next rows in this split.
    pub fn impose_split(&mut self, name: &str) {
        self.imposed_split = Some(ImposedSplit { name: name.to_owned(), own_name: String::new() });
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

    /// Says which classes these rows' numbers stand for. Other parts of the dataset may number them otherwise.
    pub fn add_class_list(&mut self, rows: Range<usize>, names: Vec<String>) {
        self.labels.class_lists.push(ClassList { rows, names });
    }

    /// The path or URL of a row that is a file.
    pub fn path_of(&self, row: usize) -> Vec<u8> {
        self.locations.path(row)
    }

    /// Whether a row came with a split of its own.
    pub fn has_own_split(&self, row: usize) -> bool {
        self.has_own_split[row]
    }

    /// Puts a row in a split. An empty name stands for none.
    pub fn set_split(&mut self, row: usize, name: &str) -> Result<(), String> {
        match &mut self.imposed_split {
            Some(imposed) => {
                imposed.admit(name)?;
                self.splits.set(row, &imposed.name)
            }
            None if name.is_empty() => Ok(()),
            None => self.splits.set(row, name),
        }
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
        self.set_split(index, row.split)?;
        self.has_own_split.push(!row.split.is_empty());
        self.lines.push(u32::try_from(row.line).unwrap_or(0));
        self.labels.texts.push(row.label.as_bytes())
    }

    pub fn finish(mut self) -> Result<ReadDataset> {
        let locations = self.locations.finish().map_err(Error::data)?;
        let videos = self.videos.finish().map_err(Error::data)?;
        self.details.fields.shrink_to_fit();
        let locate = |LabelError { row, message }, source_of: &dyn Fn(usize) -> Source| {
            let Some(row) = row else { return Error::argument(message) };
            match (self.files.iter().rfind(|file| file.first_row <= row), self.lines[row]) {
                (None, _) => Error::argument(message).in_file(source_of(row)),
                (Some(_), 0) => Error::data(message).in_file(source_of(row)),
                (Some(file), line) => Error::data(format!("{} {line}: {message}", file.unit)).in_file(&file.source),
            }
        };
        if let Some(given) = &self.classes {
            // Where the user has other names for the classes, the numbers are ids among those.
            let given: HashSet<&String> = given.iter().collect();
            self.labels.class_lists.retain(|list| list.names.iter().all(|name| given.contains(name)));
        }
        let hints =
            LabelHints { kind: self.label_kind, are_names: self.labels_are_names, has_classes: self.classes.is_some() };
        let locate_unread = |error| locate(error, &|row| locations.source(row));
        let (labels, classes) = self.labels.read(hints, &self.splits, &mut self.remarks).map_err(locate_unread)?;
        check_segment_labels(&self.details, &labels).map_err(locate_unread)?;

        let rows = Rows { locations, segments: self.segments, splits: self.splits, details: self.details, videos };
        let tables = LoaderTables { dataset: self.settings, ..LoaderTables::default() };
        let mut catalog = Catalog::new(rows, labels, classes).with_loader_tables(tables);
        match self.classes {
            Some(names) => {
                catalog = catalog.renamed(names).map_err(|error| locate(error, &|row| catalog.source(row)))?
            }
            None if self.has_class_folders => warn_of_renumbering(catalog.classes(), &mut self.remarks),
            None => {}
        }
        Ok(ReadDataset { catalog, remarks: self.remarks })
    }
}

fn check_times(what: &str, start: f64, end: f64) -> Result<(), String> {
    if !(0.0 <= start && start < end && end.is_finite()) {
        return Err(format!("the {what} runs from {start} s to {end} s, but needs 0 <= start < end"));
    }
    Ok(())
}

fn check_segment_labels(details: &Details, labels: &Labels) -> Result<(), LabelError> {
    let segments = &details.labeled_segments;
    let lacks_class =
        |&row: &usize| segments.get(row).iter().any(|it| !matches!(labels.inner(it.label), Label::Class(_)));
    match (0..segments.len()).find(lacks_class) {
        Some(row) => Err(LabelError::at(row, "a labelled segment needs one class; repeat it for several".into())),
        None => Ok(()),
    }
}

fn check_length(path: &[u8]) -> Result<(), String> {
    if path.len() > LONGEST_PATH {
        return Err(format!("{} is over {} KiB, the limit for a path", quoted_bytes(path), LONGEST_PATH >> 10));
    }
    Ok(())
}

/// Names sort as text, so the folder `10` comes before `2`. Numbers may also start at 1, or have gaps.
fn warn_of_renumbering(folders: &[String], remarks: &mut Remarks) {
    let mut numbered =
        folders.iter().enumerate().filter_map(|(id, name)| Some((id, name, name.parse::<usize>().ok()?)));
    let are_mostly_numbers = 2 * numbered.clone().count() > folders.len();
    if let Some((id, name, _)) = numbered.find(|&(id, _, number)| id != number).filter(|_| are_mostly_numbers) {
        remarks.warn(format!(
            "the class folders are numbered, but ids follow their sorted names, so the folder {} has the id {id}: \
             for other ids, list the names in order with `with_classes`, or as `classes` in datasets.toml",
            quoted(name)
        ));
    }
}
