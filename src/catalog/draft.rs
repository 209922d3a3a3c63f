//! A catalog while it is being read.

use std::collections::HashSet;
use std::ops::Range;

use super::entry::{Entry, Label, LabelKind};
use super::message::{at_line, quoted, quoted_bytes};
use super::paths::Location;
use super::spelling::folded;
use super::store::{Catalog, LabelError, LocationsBuilder, Rows, Shard, SplitColumn};
use super::summary::{ReadDataset, Remarks};
use super::text::labels::{self, ClassList, LabelHints, WrittenLabels};
use crate::error::{Error, Result};
use crate::source::Source;

/// In bytes, for a path or a URL with its signature.
const LONGEST_PATH: usize = 64 << 10;

/// What a file says about one video, besides where it is.
#[derive(Default)]
pub(crate) struct Row<'a> {
    /// Counted from 1, or 0 where there are no lines.
    pub line: usize,
    /// Empty, one value, or the result of [`labels::several`].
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
    locations: LocationsBuilder,
    labels: WrittenLabels,
    segments: Vec<Range<f64>>,
    splits: SplitColumn,
    has_own_split: Vec<bool>,
    imposed_split: Option<ImposedSplit>,
    lines: Vec<u32>,
    /// The annotation files, each with its first row.
    files: Vec<(usize, Source)>,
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
        self.files.push((self.len(), file));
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

    pub fn push_entry(&mut self, entry: &Entry) -> Result<()> {
        let invalid = |message: String| Error::argument(message).in_file(&entry.source);
        let (kind, label) = match &entry.label {
            Label::None => (None, String::new()),
            Label::Class(id) => (Some(LabelKind::Class), id.to_string()),
            Label::Classes(ids) => (Some(LabelKind::Classes), labels::several(ids.iter().map(usize::to_string))),
            Label::Score(score) => (Some(LabelKind::Score), score.to_string()),
        };
        self.label_kind = match (self.label_kind, kind) {
            (None, only) | (only, None) => only,
            (before, now) if before == now => now,
            (Some(LabelKind::Score), _) | (_, Some(LabelKind::Score)) => {
                return Err(invalid("a catalog cannot have both classes and scores".into()));
            }
            _ => Some(LabelKind::Classes),
        };
        let row = Row { line: 0, label: &label, segment: entry.segment(), split: entry.split().unwrap_or_default() };
        self.push_row(row).map_err(invalid)?;
        self.locations.push_source(&entry.source, entry.relative_path.as_os_str().as_encoded_bytes()).map_err(invalid)
    }

    fn push_row(&mut self, row: Row) -> Result<(), String> {
        let index = self.len();
        if let Some(Range { start, end }) = row.segment {
            if !(0.0 <= start && start < end && end.is_finite()) {
                return Err(format!("the segment runs from {start} s to {end} s, but needs 0 <= start < end"));
            }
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
        let locate = |LabelError { row, message }| {
            let Some(row) = row else { return Error::argument(message) };
            match (self.files.iter().rfind(|(first_row, _)| *first_row <= row), self.lines[row]) {
                (None, _) => Error::argument(message).in_file(locations.source(row)),
                (Some(_), 0) => Error::data(message).in_file(locations.source(row)),
                (Some((_, file)), line) => at_line(line as usize, message).in_file(file),
            }
        };
        if let Some(given) = &self.classes {
            // Where the user has other names for the classes, the numbers are ids among those.
            let given: HashSet<&String> = given.iter().collect();
            self.labels.class_lists.retain(|list| list.names.iter().all(|name| given.contains(name)));
        }
        let hints =
            LabelHints { kind: self.label_kind, are_names: self.labels_are_names, has_classes: self.classes.is_some() };
        let mut labels = self.labels.read(hints, &self.splits, &mut self.remarks).map_err(locate)?;
        match self.classes {
            Some(names) => labels = labels.with_names(names, 0..locations.len()).map_err(locate)?,
            None if self.has_class_folders => warn_of_renumbering(labels.names(), &mut self.remarks),
            None => {}
        }
        let rows = Rows { locations, segments: self.segments, splits: self.splits };
        Ok(ReadDataset { catalog: Catalog::new(rows, labels), remarks: self.remarks })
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
