//! Settles what depends on all the rows: relative paths, the kind of label, and class ids.

use super::Draft;
use crate::base::error::{Error, Result, require};
use crate::base::source::Source;
use crate::catalog::message::{GIVE_CLASSES, listed, quoted};
use crate::catalog::paths::{SplitRole, split_role};
use crate::catalog::store::{Catalog, LabelError, Rows, add_names};

impl Draft {
    pub fn finish(self) -> Result<Catalog> {
        let Self { mut rows, values, written, .. } = self;
        rows.locations.finish().and_then(|()| rows.video_locations.finish()).map_err(Error::data)?;
        share_training_statistics(&mut rows);
        let in_first_file = |error: Error| match written.files.first() {
            Some(file) => error.in_file(&file.source),
            None => error,
        };
        let locate = |LabelError { row, message }, source_of: &dyn Fn(usize) -> Source| match row {
            Some(row) => written.error(row, source_of(row), message),
            None => in_first_file(Error::argument(message)),
        };
        let labels = values.settle(&mut rows, self.label_kind, self.classes.as_deref());
        let labels = labels.map_err(|error| locate(error, &|row| rows.locations.source(row)))?;
        let catalog = Catalog::new(rows, labels.kind, labels.class_ids, labels.classes);
        let names = match self.training_classes {
            Some(training) => shared_classes(training, catalog.classes()).map_err(in_first_file)?,
            None => self.classes,
        };
        match names {
            Some(names) => catalog.renamed(names).map_err(|error| locate(error, &|row| catalog.source(row))),
            None if self.has_class_folders => {
                check_numbered_folders(catalog.classes()).map(|()| catalog).map_err(in_first_file)
            }
            None => Ok(catalog),
        }
    }
}

/// Where each split of a robot's dataset is a folder of its own, a model must still see one scale in all of them.
fn share_training_statistics(rows: &mut Rows) {
    let is_training = |row| rows.split(row).and_then(|name| split_role(name.as_bytes())) == Some(SplitRole::Training);
    let Some((_, training)) = rows.robots.iter().find(|(own_rows, _)| is_training(own_rows.start)) else { return };
    let statistics = training.statistics.clone();
    let held_out: Vec<bool> = rows.robots.iter().map(|(own_rows, _)| !is_training(own_rows.start)).collect();
    for ((_, robot), _) in rows.robots.iter_mut().zip(held_out).filter(|&(_, is_held_out)| is_held_out) {
        robot.statistics = statistics.clone();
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
