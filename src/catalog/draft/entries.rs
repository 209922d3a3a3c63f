//! The user's own entries as rows of a draft.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Draft, Row};
use crate::catalog::entry::Entry;
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::store::FieldValue;
use crate::catalog::text::labels;

impl Draft {
    pub fn push_entry(&mut self, entry: &Entry) -> Result<(), String> {
        self.label_kind = match (self.label_kind, entry.label.kind()) {
            (before, LabelKind::None) => before,
            (None, now) => Some(now),
            (Some(before), now) if before == now => Some(now),
            (Some(LabelKind::Score), _) | (_, LabelKind::Score) => {
                return Err("a catalog cannot have both classes and scores".into());
            }
            _ => Some(LabelKind::Classes),
        };
        if let Some(names) = &entry.class_names.0 {
            self.follow_class_names(names)?;
        }
        let label = written(&entry.label);
        let row = Row { line: 0, label: &label, segment: entry.segment(), split: entry.split().unwrap_or_default() };
        self.push_source(&entry.source, entry.relative_path.as_os_str().as_encoded_bytes(), row)?;
        self.add_details_of(entry)
    }

    /// An entry has only the ids of its classes, which mean something else in another catalog.
    fn follow_class_names(&mut self, names: &Arc<[String]>) -> Result<(), String> {
        let known = self.entries_class_names.get_or_insert_with(|| names.clone());
        if Arc::ptr_eq(known, names) || known.starts_with(names) {
            return Ok(());
        }
        if !names.starts_with(known) {
            let advice = "join the catalogs with `Catalog::concat`, or set each entry's label";
            return Err(format!("the entries come from catalogs whose class ids differ in meaning: {advice}"));
        }
        *known = names.clone();
        Ok(())
    }

    fn add_details_of(&mut self, entry: &Entry) -> Result<(), String> {
        for (name, field) in entry.fields.iter() {
            let id = self.field_id(name);
            self.add_field(id, &FieldValue::Field(Cow::Borrowed(field)));
        }
        for labeled in &entry.boxes {
            let label = match &labeled.label {
                Label::Score(score) => labels::inner_score(*score),
                other => written(other),
            };
            self.add_box(labeled.corners, entry.has_relative_boxes, &label)?;
        }
        for segment in &entry.labeled_segments {
            self.add_labeled_segment(segment.start, segment.end, &segment.class.to_string())?;
        }
        if let Some(moment) = entry.moment {
            self.set_moment(moment)?;
        }
        if let Some(size) = entry.copy_size {
            self.set_copy_size(size);
        }
        let set = self.define_sources(
            entry
                .videos
                .iter()
                .map(|it| (it.name.as_str(), it.source.clone(), it.source.name().into_bytes(), it.offset_sec)),
        )?;
        self.set_videos(set);
        self.set_origin(entry.origin)
    }
}

fn written(label: &Label) -> String {
    match label {
        Label::None => String::new(),
        Label::Class(id) => id.to_string(),
        Label::Classes(ids) => labels::several(BTreeSet::from_iter(ids).into_iter().map(usize::to_string)),
        Label::Score(score) => score.to_string(),
    }
}
