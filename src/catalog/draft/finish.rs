//! Settles what depends on all the rows: relative paths, the kind of label, and class ids.

use std::collections::HashSet;

use super::Draft;
use crate::base::error::{Error, Result, require};
use crate::base::source::Source;
use crate::catalog::label::Label;
use crate::catalog::message::{GIVE_CLASSES, listed, quoted};
use crate::catalog::store::{Catalog, Details, LabelError, Labels, Rows, add_names};
use crate::catalog::summary::ReadDataset;
use crate::catalog::text::labels::LabelHints;

impl Draft {
    pub fn finish(mut self) -> Result<ReadDataset> {
        if let Some(given) = &self.classes {
            // Where the user has other names for the classes, the numbers are ids among those.
            let given: HashSet<&String> = given.iter().collect();
            self.labels.class_lists.retain(|list| list.names.iter().all(|name| given.contains(name)));
        }
        let vectors = if self.labels_are_names { Ok(None) } else { self.labels.read_vectors(self.label_kind) };
        if let Some(length) = vectors.map_err(|error| self.error_at(error.row.unwrap_or(0), error.message))?
            && let Some(count) = self.classes.as_ref().map(Vec::len).filter(|&count| count != length)
        {
            return Err(
                self.error_at(0, format!("the labels have a 0 or 1 for {length} classes, but {count} are given"))
            );
        }
        let locations = self.locations.finish().map_err(Error::data)?;
        let videos = self.videos.finish().map_err(Error::data)?;
        self.details.fields.shrink_to_fit();
        let in_first_file = |error: Error| match self.places.files.first() {
            Some(file) => error.in_file(&file.source),
            None => error,
        };
        let locate = |LabelError { row, message }, source_of: &dyn Fn(usize) -> Source| match row {
            Some(row) => self.places.error(row, source_of(row), message),
            None => in_first_file(Error::argument(message)),
        };
        let hints =
            LabelHints { kind: self.label_kind, are_names: self.labels_are_names, has_classes: self.classes.is_some() };
        let locate_unread = |error| locate(error, &|row| locations.source(row));
        let (labels, classes) = self.labels.read(hints, &self.splits, &mut self.remarks).map_err(locate_unread)?;
        check_segment_labels(&self.details, &labels).map_err(locate_unread)?;

        let rows = Rows { locations, segments: self.segments, splits: self.splits, details: self.details, videos };
        let mut catalog = Catalog::new(rows, labels, classes);
        let names = match self.training_classes {
            Some(training) => shared_classes(training, catalog.classes()).map_err(in_first_file)?,
            None => self.classes,
        };
        match names {
            Some(names) => {
                catalog = catalog.renamed(names).map_err(|error| locate(error, &|row| catalog.source(row)))?
            }
            None if self.has_class_folders => check_numbered_folders(catalog.classes()).map_err(in_first_file)?,
            None => {}
        }
        Ok(ReadDataset { catalog, remarks: self.remarks })
    }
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

/// The classes of a held-out split under the training split's ids. `None` if the two have no class in common.
fn shared_classes(mut names: Vec<String>, own: &[String]) -> Result<Option<Vec<String>>> {
    let trained = names.len();
    add_names(&mut names, own)?;
    if names.len() == trained + own.len() {
        return Ok(None);
    }
    require!(
        names.len() == trained || names.is_sorted(),
        "the training split beside this one lacks {}, so the class ids depend on which splits are read: \
         open the splits as one dataset and take each with `split`, or {GIVE_CLASSES}",
        listed(&names[trained..])
    );
    Ok(Some(names))
}

/// Other loaders sort the names as text, so that `10` comes before `2`, and so did checkpoints of version 0.1.
fn check_numbered_folders(folders: &[String]) -> Result<()> {
    let numbered = folders.iter().enumerate().filter_map(|(id, name)| Some((id, name.parse::<usize>().ok()?)));
    let numbered: Vec<(usize, usize)> = numbered.collect();
    // Numbers that start above 0 are no ids, and are in no doubt while their order is kept.
    let is_in_doubt =
        2 * numbered.len() > folders.len() && (numbered[0].1 == 0 || !numbered.is_sorted_by_key(|&(_, number)| number));
    match numbered.into_iter().find(|&(id, number)| is_in_doubt && id != number) {
        Some((id, _)) => Err(Error::data(format!(
            "the class folders are numbered, so the id of {} may be its number, or {id} by the sorted names: {GIVE_CLASSES}",
            quoted(&folders[id])
        ))),
        None => Ok(()),
    }
}
