//! The rows that were read together, with their labels. A concatenation has several such parts.

use std::sync::Arc;

use super::classes::Classes;
use super::labels::Labels;
use super::rows::{Rows, StoredBox, StoredSegment};
use crate::catalog::entry::{ClassNames, Entry};
use crate::catalog::label::{LabeledBox, LabeledSegment};

#[derive(Clone)]
pub(super) struct Part {
    pub rows: Arc<Rows>,
    pub labels: Arc<Labels>,
    /// How many rows the parts before this one have.
    pub start: usize,
    /// Set by a concatenation. It hides the rows' own origins.
    pub origin: Option<usize>,
}

impl Part {
    pub fn end(&self) -> usize {
        self.start + self.rows.locations.len()
    }

    pub fn origin(&self, row: usize) -> usize {
        self.origin.unwrap_or_else(|| self.rows.details.origins.get(row).map_or(0, |&origin| origin as usize))
    }

    /// The classes of a row, of its boxes and of its labelled segments.
    pub fn classes_of(&self, row: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        let details = &self.rows.details;
        let of_boxes = details.boxes.get(row).iter().map(|stored| stored.label);
        let inner = of_boxes.chain(details.labeled_segments.get(row).iter().map(|stored| stored.label));
        let own = self.labels.ids(row).into_iter().flatten().map(|&id| id as usize);
        own.chain(inner.flat_map(|label| self.labels.inner(label).classes()).copied())
    }

    pub fn entry(&self, row: usize, classes: &Classes) -> Entry {
        let rows = &self.rows;
        let boxes = rows.details.boxes.get(row);
        let labeled_box = |stored: &StoredBox| LabeledBox::new(stored.corners, self.labels.inner(stored.label).clone());
        let labeled_segment = |stored: &StoredSegment| {
            LabeledSegment::new(stored.start, stored.end, self.labels.inner(stored.label).classes()[0])
        };
        Entry {
            source: rows.locations.source(row),
            relative_path: rows.locations.relative_path(row),
            label: self.labels.get(row),
            segment: rows.segment(row),
            split: rows.splits.get(row).map(str::to_owned),
            fields: rows.details.fields.of_row(row),
            boxes: boxes.iter().map(labeled_box).collect(),
            has_relative_boxes: boxes.first().is_some_and(|stored| stored.is_relative),
            labeled_segments: rows.details.labeled_segments.get(row).iter().map(labeled_segment).collect(),
            moment: rows.moment(row),
            videos: rows.videos.of_row(row),
            origin: self.origin(row),
            copy_size: rows.copy_size(row),
            class_names: ClassNames(self.classes_of(row).next().map(|_| classes.names.clone())),
        }
    }
}
