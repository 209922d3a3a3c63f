//! The labels of the rows, and of their boxes and labelled segments.

use super::strings::span;
use crate::catalog::label::Label;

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
    pub column: LabelColumn,
    /// Each label that a box or a labelled segment has, once.
    pub inner: Vec<Label>,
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
    pub fn get(&self, row: usize) -> Label {
        match (&self.column, self.ids(row)) {
            (LabelColumn::Scores(scores), _) if !scores[row].is_nan() => Label::Score(scores[row]),
            (LabelColumn::Ids { ends: None, .. }, Some(&[id])) => Label::Class(id as usize),
            (_, Some(ids)) => Label::of_classes(ids.iter().map(|&id| id as usize)),
            (_, None) => Label::None,
        }
    }

    pub fn inner(&self, number: u32) -> &Label {
        &self.inner[number as usize]
    }

    /// `new_ids` has the new id of each class. With `as_lists`, single classes become lists of one.
    pub fn renumbered(&self, new_ids: &[u32], as_lists: bool) -> Self {
        let column = match &self.column {
            LabelColumn::None => LabelColumn::None,
            LabelColumn::Scores(scores) => LabelColumn::Scores(scores.clone()),
            LabelColumn::Ids { ids, ends } => LabelColumn::Ids {
                ids: ids.iter().map(|&id| new_ids.get(id as usize).copied().unwrap_or(UNLABELLED)).collect(),
                ends: ends.clone().or_else(|| as_lists.then(|| (1..=ids.len() as u32).collect())),
            },
        };
        let new_id = |id: usize| new_ids.get(id).copied().unwrap_or(UNLABELLED) as usize;
        Self { column, inner: self.inner.iter().map(|label| label.renumbered(new_id)).collect() }
    }

    pub(super) fn ids(&self, row: usize) -> Option<&[u32]> {
        let LabelColumn::Ids { ids, ends } = &self.column else { return None };
        let ids = &ids[ends.as_ref().map_or(row..row + 1, |ends| span(ends, row))];
        (!ids.contains(&UNLABELLED)).then_some(ids)
    }
}
