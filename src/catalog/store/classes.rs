//! The names of a catalog's classes, and how they are found among other names.

use std::collections::HashMap;
use std::sync::Arc;

use crate::catalog::message::quoted;
use crate::catalog::spelling::{class_key, spaced};

/// Every id up to the highest gets a name, so a stray timestamp must not pass for one.
pub(crate) const MOST_CLASSES: usize = 1_000_000;

/// The id of a value that stands for no label, or for a class that a selection has lost.
pub(crate) const NO_CLASS: usize = usize::MAX;

/// A message, and the row that it is about.
pub(crate) struct LabelError {
    pub row: Option<usize>,
    pub message: String,
}

impl LabelError {
    pub fn at(row: usize, message: String) -> Self {
        Self { row: Some(row), message }
    }
}

pub(crate) struct Classes {
    pub names: Arc<[String]>,
    /// The names are only the digits of the ids.
    pub is_numbered: bool,
}

impl Classes {
    pub fn named(names: Vec<String>) -> Self {
        Self { names: names.into(), is_numbered: false }
    }

    pub fn numbered(count: usize) -> Self {
        Self { names: (0..count).map(|id| id.to_string()).collect(), is_numbered: true }
    }

    /// The id of each class among other names. Only the `used` ones, each given with a row, need be there.
    pub(super) fn ids_among(
        &self,
        names: &[String],
        used: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<Vec<usize>, LabelError> {
        if *names == *self.names {
            return Ok((0..self.names.len()).collect());
        }
        let lookup = ClassLookup::new(names);
        let first_unknown = |new_ids: &[usize]| used.clone().find(|&(_, id)| new_ids[id] == NO_CLASS);
        let by_name = |name: &String| lookup.find(name, self.is_numbered).unwrap_or(NO_CLASS);
        let mut new_ids: Vec<usize> = self.names.iter().map(by_name).collect();
        // Numbers are ids, unless the new names are those very numbers.
        if self.is_numbered && first_unknown(&new_ids).is_some() {
            new_ids = (0..self.names.len()).map(|id| if id < names.len() { id } else { NO_CLASS }).collect();
        }
        let Some((row, id)) = first_unknown(&new_ids) else { return Ok(new_ids) };
        let class = quoted(&self.names[id]);
        if names.contains(&self.names[id]) {
            return Err(LabelError::at(row, format!("the class {class} is given twice, so it has no one id")));
        }
        let count = names.len();
        let hint = if self.is_numbered { ", whose ids start at 0" } else { "" };
        Err(LabelError::at(row, format!("the class {class} is not among the {count} classes given{hint}")))
    }
}

/// Finds a class among the names that the user gave: as it is spelt, or else as the only one like it.
pub(super) struct ClassLookup([HashMap<String, Option<usize>>; 3]);

/// From the closest to the loosest. A lookup has the ids for each, with `None` where several names are alike.
const LIKENESSES: [fn(&str) -> String; 3] = [str::to_owned, spaced, class_key];

impl ClassLookup {
    pub fn new(names: &[String]) -> Self {
        Self(LIKENESSES.map(|likeness| {
            let mut ids = HashMap::new();
            for (name, id) in names.iter().zip(0..) {
                ids.entry(likeness(name)).and_modify(|id| *id = None).or_insert(Some(id));
            }
            ids
        }))
    }

    pub fn find(&self, name: &str, is_number: bool) -> Option<usize> {
        // The id 7 is not the class `07`.
        let mut alike = self.0.iter().zip(LIKENESSES).take(LIKENESSES.len() - usize::from(is_number));
        *alike.find_map(|(ids, likeness)| ids.get(&likeness(name)))?
    }
}
