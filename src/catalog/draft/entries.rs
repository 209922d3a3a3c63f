//! The user's own entries as rows of a draft.

use std::borrow::Cow;
use std::sync::Arc;

use super::Draft;
use crate::base::error::{Error, Result};
use crate::catalog::entry::Entry;
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::paths::wildcards;
use crate::catalog::store::{FieldValue, Place};

impl Draft {
    pub fn of_entries(entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        let mut draft = Self::default();
        let mut has_scores = None;
        let mut class_names: Arc<[String]> = Arc::default();
        for entry in entries {
            let refusal = |message: String| Error::argument(message).in_file(entry.source());
            if entry.source.path().is_some_and(wildcards::matches_others) {
                // Its error says what takes a pattern.
                entry.source.open()?;
            }
            let is_score = entry.label.kind() == LabelKind::Score;
            if entry.label != Label::None && *has_scores.get_or_insert(is_score) != is_score {
                return Err(refusal("a catalog cannot have both classes and scores".into()));
            }
            // An entry has only the ids of its classes, which mean something else in another catalog.
            let is_new = |names: &&Arc<[String]>| !Arc::ptr_eq(&class_names, names) && !class_names.starts_with(names);
            if let Some(names) = entry.class_names.0.as_ref().filter(is_new) {
                if !names.starts_with(&class_names) {
                    let cause = "the entries come from catalogs whose class ids differ in meaning";
                    let advice = "join the catalogs with `Catalog::concat`, or set each entry's label";
                    return Err(refusal(format!("{cause}: {advice}")));
                }
                class_names = names.clone();
            }
            draft.push_entry(&entry).map_err(refusal)?;
        }
        Ok(draft)
    }

    fn push_entry(&mut self, entry: &Entry) -> Result<(), String> {
        self.push(Place::Source(&entry.source, entry.relative_path.as_os_str().as_encoded_bytes()))?;
        self.set_label((&entry.label).into())?;
        self.set_segment(entry.segment())?;
        self.set_split(entry.split().unwrap_or_default())?;
        for (name, field) in entry.fields.iter() {
            self.add_field(name, &FieldValue::Field(Cow::Borrowed(field)));
        }
        for labeled in &entry.boxes {
            self.add_box(labeled.corners, entry.has_relative_boxes, (&labeled.label).into())?;
        }
        for segment in &entry.labeled_segments {
            self.add_labeled_segment(segment.start..segment.end, (&Label::Class(segment.class)).into())?;
        }
        for video in &entry.videos {
            self.add_unmatched(&video.name, &video.unmatched)?;
            self.add_video(
                &video.name,
                Place::Source(&video.source, video.source.name().as_bytes()),
                video.offset_sec,
            )?;
        }
        entry.moment.map_or(Ok(()), |moment| self.set_moment(moment))?;
        self.set_crop(entry.crop)?;
        self.set_copy_size(entry.copy_size);
        self.set_original(entry.original);
        self.set_origin(entry.origin)
    }
}
