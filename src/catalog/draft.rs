//! A catalog while it is being read.

use std::collections::HashMap;
use std::ops::Range;

use super::labels::{self, Fault, Labels, Reading};
use super::locations::{Locations, LocationsBuilder};
use super::paths::Location;
use super::strings::Strings;
use super::text::{at_line, folded, quoted};
use super::{Catalog, Entry, Label, LabelKind};
use crate::error::{Error, Result};
use crate::source::Source;

/// What a file says about one video, besides where it is.
#[derive(Default)]
pub(super) struct Row<'a> {
    /// Counted from 1, or 0 where there are no lines.
    pub line: usize,
    /// Empty, one value, or the result of [`labels::several`].
    pub label: &'a str,
    pub segment: Option<Range<f64>>,
    pub split: &'a str,
}

/// The columns of a catalog other than its labels.
pub(super) struct Rows {
    pub locations: Locations,
    /// Ends at the last row that has a segment. An empty range stands for none.
    segments: Vec<Range<f64>>,
    /// Ends at the last row that has a split. Counted from 1; 0 stands for none.
    split_of: Vec<u16>,
    split_names: Vec<String>,
}

impl Rows {
    pub fn segment(&self, row: usize) -> Option<Range<f64>> {
        self.segments.get(row).filter(|segment| !segment.is_empty()).cloned()
    }

    pub fn split(&self, row: usize) -> Option<&str> {
        self.split_index(row).map(|index| self.split_names[index].as_str())
    }

    pub fn splits_of(&self, rows: impl Iterator<Item = usize>) -> Vec<&str> {
        let mut present = vec![None; self.split_names.len()];
        for index in rows.filter_map(|row| self.split_index(row)) {
            present[index] = Some(self.split_names[index].as_str());
        }
        let mut names: Vec<&str> = present.into_iter().flatten().collect();
        names.sort_unstable();
        names
    }

    fn split_index(&self, row: usize) -> Option<usize> {
        usize::from(*self.split_of.get(row)?).checked_sub(1)
    }
}

#[derive(Default)]
pub(super) struct Draft {
    /// Inferred from the labels, if nobody sets it.
    pub label_kind: Option<LabelKind>,
    pub classes: Option<Vec<String>>,
    /// The labels are names to be taken as they are, even those that look like numbers.
    pub labels_are_names: bool,
    locations: LocationsBuilder,
    labels: Strings,
    segments: Vec<Range<f64>>,
    split_of: Vec<u16>,
    split_ids: HashMap<String, u16>,
    imposed_split: Option<ImposedSplit>,
    lines: Vec<u32>,
    /// The annotation files, each with its first row.
    files: Vec<(usize, Source)>,
}

struct ImposedSplit {
    name: String,
    /// What the rows themselves call their split.
    own_name: String,
}

impl Draft {
    pub fn collect(read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Catalog> {
        let mut draft = Self::default();
        read(&mut draft)?;
        draft.finish()
    }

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

    /// Makes relative paths start at or above this folder.
    pub fn add_root(&mut self, root: &Location) {
        self.locations.add_root(root);
    }

    pub fn has_class_names(&self) -> bool {
        labels::any_name(&self.labels)
    }

    pub fn push_file(&mut self, root: &Location, path: &[u8], row: Row) -> Result<(), String> {
        self.push_row(row)?;
        self.locations.push_file(root, path)
    }

    pub fn push_member(&mut self, shard: &Location, name: &[u8], bytes: Range<u64>, row: Row) -> Result<(), String> {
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
        if let Some(split) = self.split_id(row.split)? {
            self.split_of.resize(index, 0);
            self.split_of.push(split);
        }
        self.lines.push(u32::try_from(row.line).unwrap_or(0));
        self.labels.push(row.label.as_bytes())
    }

    fn split_id<'a>(&'a mut self, mut name: &'a str) -> Result<Option<u16>, String> {
        if let Some(imposed) = &mut self.imposed_split {
            if imposed.own_name.is_empty() {
                imposed.own_name = name.to_owned();
            } else if !name.is_empty() && name != imposed.own_name && folded(name) != folded(&imposed.own_name) {
                return Err(format!(
                    "this holds the splits {} and {}, so make it the dataset's `path`, not that of the split `{}`",
                    quoted(&imposed.own_name),
                    quoted(name),
                    imposed.name
                ));
            }
            name = &imposed.name;
        }
        if name.is_empty() {
            return Ok(None);
        }
        if let Some(&id) = self.split_ids.get(name) {
            return Ok(Some(id));
        }
        let next = u16::try_from(self.split_ids.len() + 1).map_err(|_| "the split column has over 65,535 values")?;
        Ok(Some(*self.split_ids.entry(folded(name)).or_insert(next)))
    }

    pub fn finish(self) -> Result<Catalog> {
        let locations = self.locations.finish().map_err(Error::data)?;
        let locate = |Fault { row, message }| {
            let Some(row) = row else { return Error::argument(message) };
            match (self.files.iter().rfind(|(first_row, _)| *first_row <= row), self.lines[row]) {
                (None, _) => Error::argument(message).in_file(locations.source(row)),
                (Some(_), 0) => Error::data(message).in_file(locations.source(row)),
                (Some((_, file)), line) => at_line(line as usize, message).in_file(file),
            }
        };
        let reading = Reading {
            kind: self.label_kind,
            literal_names: self.labels_are_names,
            has_classes: self.classes.is_some(),
        };
        let mut labels = Labels::read(&self.labels, reading).map_err(locate)?;
        if let Some(names) = self.classes {
            labels = labels.with_names(names, 0..locations.len()).map_err(locate)?;
        }
        let mut split_names = vec![String::new(); self.split_ids.len()];
        for (name, id) in self.split_ids {
            split_names[usize::from(id) - 1] = name;
        }
        Ok(Catalog::new(Rows { locations, segments: self.segments, split_of: self.split_of, split_names }, labels))
    }
}
