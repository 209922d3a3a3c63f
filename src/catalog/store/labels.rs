//! The label of each row, and the names of the classes.

use std::collections::HashMap;

use super::strings::span;
use crate::catalog::entry::{Label, LabelKind};
use crate::catalog::message::quoted;
use crate::catalog::spelling::{class_key, spaced};

/// Every id up to the highest gets a name, so a stray timestamp must not pass for one.
pub(crate) const MOST_CLASSES: usize = 1_000_000;
/// The class id of a row that has no label.
pub(crate) const UNLABELLED: u32 = u32::MAX;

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

pub(crate) struct Labels {
    column: LabelColumn,
    names: Vec<String>,
    /// The names are only the digits of the ids.
    is_numbered: bool,
}

pub(crate) enum LabelColumn {
    None,
    /// Without `ends`, each row has one id.
    Ids {
        ids: Vec<u32>,
        ends: Option<Vec<u32>>,
    },
    /// NaN stands for none.
    Scores(Vec<f64>),
}

impl Labels {
    pub fn named(column: LabelColumn, names: Vec<String>) -> Self {
        Self { column, names, is_numbered: false }
    }

    pub fn numbered(column: LabelColumn, class_count: u32) -> Self {
        Self { column, names: (0..class_count).map(|id| id.to_string()).collect(), is_numbered: true }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn get(&self, row: usize) -> Label {
        match (&self.column, self.ids(row)) {
            (LabelColumn::Scores(scores), _) if !scores[row].is_nan() => Label::Score(scores[row]),
            (LabelColumn::Ids { ends: None, .. }, Some(&[id])) => Label::Class(id as usize),
            (_, Some(ids)) => {
                let mut ids: Vec<usize> = ids.iter().map(|&id| id as usize).collect();
                ids.sort_unstable();
                ids.dedup();
                Label::Classes(ids)
            }
            (_, None) => Label::None,
        }
    }

    pub fn kind_of(&self, rows: impl Iterator<Item = usize>) -> LabelKind {
        let mut kinds = rows.map(|row| match self.get(row) {
            Label::None => LabelKind::None,
            Label::Class(_) => LabelKind::Class,
            Label::Classes(_) => LabelKind::Classes,
            Label::Score(_) => LabelKind::Score,
        });
        kinds.find(|&kind| kind != LabelKind::None).unwrap_or(LabelKind::None)
    }

    /// The labels under other class names. Only the classes of `rows` need be among them.
    pub fn with_names(
        &self,
        names: Vec<String>,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Result<Self, LabelError> {
        let of_all_rows = |message| LabelError { row: None, message };
        let lookup = ClassLookup::new(&names).map_err(of_all_rows)?;
        let (ids, ends) = match &self.column {
            LabelColumn::None => return Ok(Self::named(LabelColumn::None, names)),
            LabelColumn::Scores(_) => {
                return Err(of_all_rows("the labels are scores, which have no class names".into()));
            }
            LabelColumn::Ids { ids, ends } => (ids, ends),
        };
        let first_unknown = |new_ids: &[u32]| {
            let mut used = rows.clone().flat_map(|row| self.ids(row).into_iter().flatten().map(move |&id| (row, id)));
            used.find(|&(_, id)| new_ids[id as usize] == UNLABELLED)
        };
        let by_name = |name: &String| lookup.find(name, self.is_numbered).unwrap_or(UNLABELLED);
        let mut new_ids: Vec<u32> = self.names.iter().map(by_name).collect();
        // Numbers are ids, unless the new names are those very numbers.
        if self.is_numbered && first_unknown(&new_ids).is_some() {
            new_ids = (0..self.names.len()).map(|id| if id < names.len() { id as u32 } else { UNLABELLED }).collect();
        }
        if let Some((row, id)) = first_unknown(&new_ids) {
            let class = quoted(&self.names[id as usize]);
            let count = names.len();
            let hint = if self.is_numbered { ", whose ids start at 0" } else { "" };
            return Err(LabelError::at(row, format!("the class {class} is not among the {count} classes given{hint}")));
        }
        let ids = ids.iter().map(|&id| new_ids.get(id as usize).copied().unwrap_or(UNLABELLED)).collect();
        Ok(Self::named(LabelColumn::Ids { ids, ends: ends.clone() }, names))
    }

    fn ids(&self, row: usize) -> Option<&[u32]> {
        let LabelColumn::Ids { ids, ends } = &self.column else { return None };
        let ids = &ids[ends.as_ref().map_or(row..row + 1, |ends| span(ends, row))];
        (!ids.contains(&UNLABELLED)).then_some(ids)
    }
}

/// Finds a class among the names that the user gave: as it is spelt, or else as the only one like it.
struct ClassLookup<'a> {
    exact: HashMap<&'a str, u32>,
    /// For each of [`LIKENESSES`]. `None` where several names are alike.
    alike: [HashMap<String, Option<u32>>; 2],
}

/// From the closest to the loosest.
const LIKENESSES: [fn(&str) -> String; 2] = [spaced, class_key];

impl<'a> ClassLookup<'a> {
    fn new(names: &'a [String]) -> Result<Self, String> {
        let mut lookup = Self { exact: HashMap::new(), alike: Default::default() };
        for (name, id) in names.iter().zip(0u32..) {
            if lookup.exact.insert(name, id).is_some() {
                return Err(format!("the class {} is given twice", quoted(name)));
            }
            for (ids, likeness) in lookup.alike.iter_mut().zip(LIKENESSES) {
                ids.entry(likeness(name)).and_modify(|id| *id = None).or_insert(Some(id));
            }
        }
        Ok(lookup)
    }

    fn find(&self, name: &str, is_number: bool) -> Option<u32> {
        // The id 7 is not the class `07`.
        let mut alike = self.alike.iter().zip(LIKENESSES).take(if is_number { 1 } else { LIKENESSES.len() });
        self.exact.get(name).copied().or_else(|| *alike.find_map(|(ids, likeness)| ids.get(&likeness(name)))?)
    }
}
