//! The rows that were read together, with their classes. A concatenation has several such parts.

use std::sync::Arc;

use super::classes::{Classes, NO_CLASS};
use super::rows::Rows;
use crate::catalog::entry::{ClassNames, Entry};
use crate::catalog::label::{Label, LabelKind, LabeledBox, LabeledSegment};

/// What a split by episode calls the rows that it keeps, and those that it holds out.
pub(super) const EPISODE_SPLITS: [&str; 2] = ["train", "val"];

#[derive(Clone)]
pub(super) struct Part {
    pub rows: Arc<Rows>,
    /// For each value in the rows' labels.
    pub class_ids: Arc<[usize]>,
    pub label_kind: LabelKind,
    /// How many rows the parts before this one have.
    pub start: usize,
    /// Set by a concatenation. It hides the rows' own origins.
    pub origin: Option<usize>,
    /// Whether a split by episode has held each row out. It hides the rows' own splits.
    pub held_out: Option<Arc<[bool]>>,
}

impl Part {
    pub fn end(&self) -> usize {
        self.start + self.rows.locations.len()
    }

    pub fn origin(&self, row: usize) -> usize {
        self.origin.unwrap_or_else(|| self.rows.origins.get(row) as usize)
    }

    pub fn split(&self, row: usize) -> Option<&str> {
        match &self.held_out {
            Some(held_out) => Some(EPISODE_SPLITS[usize::from(held_out[row])]),
            None => self.rows.split(row),
        }
    }

    /// `new_ids` has the new id of each class.
    pub fn renumbered(&self, new_ids: &[usize]) -> Self {
        let class_ids = self.class_ids.iter().map(|&id| new_ids.get(id).copied().unwrap_or(NO_CLASS));
        Self { class_ids: class_ids.collect(), ..self.clone() }
    }

    pub fn label(&self, row: usize) -> Label {
        match self.rows.labels.by_row.get(row).map_or(Label::None, |stored| self.with_class_ids(stored)) {
            Label::Class(id) if self.label_kind == LabelKind::Classes => Label::Classes(vec![id]),
            label => label,
        }
    }

    /// The classes of a row, of its boxes and of its labelled segments.
    pub fn classes_of(&self, row: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        let values = self.rows.own_values(row).iter().chain(self.rows.inner_values(row));
        values.map(|&value| self.class_ids[value]).filter(|&id| id != NO_CLASS)
    }

    pub fn entry(&self, row: usize, classes: &Classes) -> Entry {
        let rows = &self.rows;
        let labeled_box = |stored: &LabeledBox| LabeledBox::new(stored.corners, self.with_class_ids(&stored.label));
        let labeled_segment =
            |stored: &LabeledSegment| LabeledSegment { class: self.class_ids[stored.class], ..*stored };
        Entry {
            source: rows.locations.source(row),
            relative_path: rows.locations.relative_path(row),
            label: self.label(row),
            segment: rows.segment(row),
            split: self.split(row).map(str::to_owned),
            fields: rows.fields.of_row(row, &rows.locations),
            boxes: rows.boxes.get(row).iter().map(labeled_box).collect(),
            has_relative_boxes: rows.has_relative_boxes.get(row),
            labeled_segments: rows.labeled_segments.get(row).iter().map(labeled_segment).collect(),
            moment: rows.moments.get(row),
            crop: rows.crop(row),
            videos: rows.named_videos(row),
            origin: self.origin(row),
            copy_size: rows.copy_sizes.get(row),
            original: rows.originals.get(row),
            class_names: ClassNames(self.classes_of(row).next().map(|_| classes.names.clone())),
        }
    }

    fn with_class_ids(&self, stored: &Label) -> Label {
        let label = stored.renumbered(|value| self.class_ids[value]);
        if label.classes().contains(&NO_CLASS) { Label::None } else { label }
    }
}
