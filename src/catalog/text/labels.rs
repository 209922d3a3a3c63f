//! Turns the labels of all rows, as they are written, into class ids or scores.

use std::collections::HashMap;
use std::ops::Range;

use super::class_names::{ClassNames, NameSurvey};
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::message::quoted;
use crate::catalog::store::{Classes, LabelColumn, LabelError, Labels, MOST_CLASSES, SplitColumn, Strings, UNLABELLED};
use crate::catalog::summary::Remarks;

pub(crate) const SAY_THE_KIND: &str = "set `label_kind` in datasets.toml, or the kind in `TableOptions`";

const NONE_AMONG_SEVERAL: &str = "-1 means no label, so it cannot be one of several";

/// Starts the text of a row with several labels, and separates them.
const SEVERAL: char = '\u{1f}';

/// The text of a row that has a list of labels, which may be empty.
pub(crate) fn several(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = SEVERAL.to_string();
    for value in values {
        text.push_str(value.as_ref());
        text.push(SEVERAL);
    }
    text
}

/// Starts the text of a box's label that is a score.
const SCORE: char = '\u{1e}';

/// The text of a box's label that is a score. Any other number there is a class.
pub(crate) fn inner_score(score: f64) -> String {
    format!("{SCORE}{score}")
}

/// What is known about labels before they are looked at.
#[derive(Clone, Copy)]
pub(crate) struct LabelHints {
    pub kind: Option<LabelKind>,
    /// The labels are names to be taken as they are, even those that look like numbers.
    pub are_names: bool,
    /// The user gave the class names.
    pub has_classes: bool,
}

/// The class names that come with one part of a dataset. A number in its rows is an index into them.
pub(crate) struct ClassList {
    pub rows: Range<usize>,
    pub names: Vec<String>,
}

#[derive(Default)]
pub(crate) struct WrittenLabels {
    /// For each row: nothing, one value, or the result of [`several`].
    pub texts: Strings,
    pub class_lists: Vec<ClassList>,
    /// The texts that boxes and labelled segments have, each with the first row that has it.
    inner: Vec<(usize, String)>,
    inner_numbers: HashMap<String, u32>,
    /// The length of the vectors, if the labels were written with a 0 or a 1 for each class.
    vector_length: usize,
}

impl WrittenLabels {
    pub fn has_names(&self) -> bool {
        LabelForms::of(self.rows().chain(self.inner_classes())).names > 0
    }

    /// The number under which a box or a labelled segment of this row finds its label.
    pub fn inner_number(&mut self, row: usize, text: &str) -> u32 {
        if let Some(&number) = self.inner_numbers.get(text) {
            return number;
        }
        let number = self.inner.len() as u32;
        self.inner.push((row, text.to_owned()));
        self.inner_numbers.insert(text.to_owned(), number);
        number
    }

    /// In the next file, a text may stand for another class.
    pub fn begin_file(&mut self) {
        self.inner_numbers.clear();
    }

    /// Turns vectors with a 0 or a 1 for each class into the ids of their ones. Gives their length, if all rows are so.
    pub fn read_vectors(&mut self, kind: Option<LabelKind>) -> Result<Option<usize>, LabelError> {
        let Some(length) = self.multi_hot_length()? else { return Ok(None) };
        let mut texts = Strings::default();
        for (row, text) in self.rows() {
            let ones = values(text).enumerate().filter(|(_, value)| bit(value) == Some(true));
            let ids: Vec<String> = ones.map(|(id, _)| id.to_string()).collect();
            let is_single = matches!(text, "" | "-1") || (kind == Some(LabelKind::Class) && ids.len() <= 1);
            texts
                .push(if is_single { ids.concat() } else { several(ids) }.as_bytes())
                .map_err(|it| LabelError::at(row, it))?;
        }
        self.texts = texts;
        self.vector_length = length;
        Ok(Some(length))
    }

    /// Read as ids, such lists would repeat a class, or give every row the same two.
    fn multi_hot_length(&self) -> Result<Option<usize>, LabelError> {
        let vectors = || self.rows().filter(|&(_, text)| text != "-1" && values(text).next().is_some());
        if !vectors().all(|(_, text)| values(text).all(|value| bit(value).is_some())) {
            return Ok(None);
        }
        let length = vectors().map(|(_, text)| values(text).count()).max().unwrap_or(0);
        if length < 2 || self.class_lists.iter().any(|list| list.names.len() != length) {
            return Ok(None);
        }
        match vectors().find(|(_, text)| values(text).count() < length) {
            Some((row, _)) if length > 2 => Err(LabelError::at(
                row,
                format!("other labels have a 0 or 1 for {length} classes, and this one for fewer"),
            )),
            Some(_) => Ok(None),
            None => Ok(vectors().any(|(_, text)| !values(text).eq(["0", "1"])).then_some(length)),
        }
    }

    pub fn read(
        &self,
        hints: LabelHints,
        splits: &SplitColumn,
        remarks: &mut Remarks,
    ) -> Result<(Labels, Classes), LabelError> {
        let forms = LabelForms::of(self.rows());
        let inner_forms = LabelForms::of(self.inner_classes());
        let shared_list = self.shared_class_list();
        let has_lists = !self.class_lists.is_empty();
        let hints = LabelHints { has_classes: hints.has_classes || has_lists, ..hints };
        let kind = if forms.is_empty() { LabelKind::None } else { forms.kind(hints)? };
        let rows_have_classes = matches!(kind, LabelKind::Class | LabelKind::Classes);
        if !rows_have_classes && inner_forms.is_empty() {
            let names = shared_list.filter(|_| kind == LabelKind::None).unwrap_or_default();
            return Ok((self.labels(kind, |_, _| Ok(UNLABELLED))?, Classes::named(names.to_vec())));
        }
        let forms = if rows_have_classes { forms } else { LabelForms::default() };
        if forms.names + inner_forms.names == 0 && !hints.are_names && (shared_list.is_some() || !has_lists) {
            return self.read_ids(kind, shared_list);
        }
        if !hints.are_names && !hints.has_classes {
            forms.check_fits(&inner_forms)?;
        }
        let classes = self.class_names(hints, rows_have_classes, splits, remarks)?;
        let labels = self.labels(kind, |row, value| Ok(classes.id(self.name_of(row, value)?).unwrap_or(UNLABELLED)))?;
        Ok((labels, Classes::named(classes.into_names())))
    }

    fn read_ids(&self, kind: LabelKind, names: Option<&[String]>) -> Result<(Labels, Classes), LabelError> {
        let mut class_count = self.vector_length as u32;
        let labels = self.labels(kind, |_, value| {
            let id = class_number(value)?;
            if let Some(names) = names.filter(|_| id != UNLABELLED) {
                name_at(names, id as usize)?;
            }
            class_count = class_count.max(id.wrapping_add(1));
            Ok(id)
        })?;
        Ok((labels, names.map_or_else(|| Classes::numbered(class_count), |names| Classes::named(names.to_vec()))))
    }

    fn class_names<'a>(
        &'a self,
        hints: LabelHints,
        rows_have_classes: bool,
        splits: &'a SplitColumn,
        remarks: &mut Remarks,
    ) -> Result<ClassNames<'a>, LabelError> {
        let refuses_slips = !hints.are_names && !hints.has_classes;
        let mut survey = NameSurvey::new(refuses_slips);
        for list in &self.class_lists {
            survey.add_list(&list.names);
        }
        for (row, text) in self.rows().take_while(|_| rows_have_classes).chain(self.inner_classes()) {
            for value in values(text).filter(|&value| hints.are_names || value != "-1") {
                let added = self.name_of(row, value).and_then(|name| survey.add(name, splits.get(row)));
                added.map_err(|message| LabelError::at(row, message))?;
            }
        }
        // The user's names are matched later, and may tell apart what looks alike.
        let has_users_names = hints.has_classes && self.class_lists.is_empty();
        if has_users_names {
            return Ok(survey.keep_spellings());
        }
        survey.join_spellings(remarks).map_err(|message| LabelError { row: None, message })
    }

    /// The longest class list, if all the others are beginnings of it.
    fn shared_class_list(&self) -> Option<&[String]> {
        let longest = &self.class_lists.iter().max_by_key(|list| list.names.len())?.names;
        self.class_lists.iter().all(|list| longest.starts_with(&list.names)).then_some(longest)
    }

    fn name_of<'a>(&'a self, row: usize, value: &'a str) -> Result<&'a str, String> {
        match (self.class_lists.iter().find(|list| list.rows.contains(&row)), value.parse()) {
            (Some(list), Ok(id)) => name_at(&list.names, id),
            _ => Ok(value),
        }
    }

    fn rows(&self) -> impl Iterator<Item = (usize, &str)> {
        self.texts.iter().map(|text| str::from_utf8(text).unwrap_or_default()).enumerate()
    }

    fn inner_classes(&self) -> impl Iterator<Item = (usize, &str)> {
        self.inner.iter().map(|(row, text)| (*row, text.as_str())).filter(|(_, text)| !text.starts_with(SCORE))
    }

    fn labels(
        &self,
        kind: LabelKind,
        mut id_of: impl FnMut(usize, &str) -> Result<u32, String>,
    ) -> Result<Labels, LabelError> {
        let column = match kind {
            LabelKind::None => LabelColumn::None,
            LabelKind::Score => {
                let scores = self.rows().map(|(row, text)| score(text).map_err(|message| LabelError::at(row, message)));
                LabelColumn::Scores(scores.collect::<Result<_, _>>()?)
            }
            LabelKind::Class | LabelKind::Classes => self.id_column(kind, &mut id_of)?,
        };
        let mut inner = Vec::with_capacity(self.inner.len());
        for &(row, ref text) in &self.inner {
            inner.push(inner_label(text, |value| id_of(row, value)).map_err(|message| LabelError::at(row, message))?);
        }
        Ok(Labels { column, inner })
    }

    fn id_column(
        &self,
        kind: LabelKind,
        mut id_of: impl FnMut(usize, &str) -> Result<u32, String>,
    ) -> Result<LabelColumn, LabelError> {
        let mut ids = Vec::with_capacity(self.texts.len());
        let mut ends = (kind == LabelKind::Classes).then(Vec::new);
        for (row, text) in self.rows() {
            let start = ids.len();
            if text.is_empty() {
                ids.push(UNLABELLED);
            }
            for value in values(text) {
                ids.push(id_of(row, value).map_err(|message| LabelError::at(row, message))?);
            }
            if ids.len() > start + 1 && ids[start..].contains(&UNLABELLED) {
                return Err(LabelError::at(row, NONE_AMONG_SEVERAL.into()));
            }
            if let Some(ends) = &mut ends {
                ends.push(ids.len() as u32);
            }
        }
        Ok(LabelColumn::Ids { ids, ends })
    }
}

fn inner_label(text: &str, id_of: impl FnMut(&str) -> Result<u32, String>) -> Result<Label, String> {
    if let Some(written) = text.strip_prefix(SCORE) {
        return score(written).map(Label::Score);
    }
    let ids: Vec<u32> = values(text).map(id_of).collect::<Result<_, _>>()?;
    match ids[..] {
        [UNLABELLED] => Ok(Label::None),
        _ if ids.contains(&UNLABELLED) => Err(NONE_AMONG_SEVERAL.into()),
        _ if text.starts_with(SEVERAL) => Ok(Label::of_classes(ids.iter().map(|&id| id as usize))),
        [id] => Ok(Label::Class(id as usize)),
        _ => Ok(Label::None),
    }
}

type RowAndValue<'a> = (usize, &'a str);

/// Which forms the labels take.
#[derive(Default)]
struct LabelForms<'a> {
    numbers: usize,
    names: usize,
    has_fraction: bool,
    first_name: Option<RowAndValue<'a>>,
    /// A whole number written like `3.0`.
    first_with_point: Option<RowAndValue<'a>>,
    first_list: Option<usize>,
}

impl<'a> LabelForms<'a> {
    fn of(texts: impl Iterator<Item = RowAndValue<'a>>) -> Self {
        let mut forms = Self::default();
        for (row, text) in texts {
            if text.starts_with(SEVERAL) {
                forms.first_list.get_or_insert(row);
            }
            for value in values(text) {
                match number(value) {
                    None => {
                        forms.names += 1;
                        forms.first_name.get_or_insert((row, value));
                    }
                    Some(number) => {
                        forms.numbers += 1;
                        forms.has_fraction |= number.fract() != 0.0;
                        if value.contains(['.', 'e', 'E']) {
                            forms.first_with_point.get_or_insert((row, value));
                        }
                    }
                }
            }
        }
        forms
    }

    fn is_empty(&self) -> bool {
        self.numbers + self.names == 0 && self.first_list.is_none()
    }

    /// Rows, boxes and segments share their classes. A number among names would get another id without a word.
    fn check_fits(&self, inner: &Self) -> Result<(), LabelError> {
        let has_only_numbers = |forms: &Self| forms.numbers > 0 && forms.names == 0;
        match self.first_name.or(inner.first_name) {
            Some((row, name)) if has_only_numbers(self) || has_only_numbers(inner) => Err(LabelError::at(
                row,
                format!(
                    "the class {} is a name, where others are numbers: rows, boxes and segments share their classes, \
                     so write all as names or all as numbers",
                    quoted(name)
                ),
            )),
            _ => Ok(()),
        }
    }

    fn kind(&self, hints: LabelHints) -> Result<LabelKind, LabelError> {
        if let (Some(LabelKind::Class | LabelKind::Score), Some(row)) = (hints.kind, self.first_list) {
            return Err(LabelError::at(row, "this is a list of labels, where one label is expected".into()));
        }
        let classes = if self.first_list.is_some() { LabelKind::Classes } else { LabelKind::Class };
        if hints.are_names || hints.has_classes || hints.kind == Some(LabelKind::Score) {
            return Ok(hints.kind.unwrap_or(classes));
        }
        match (self.first_name, self.first_with_point, hints.kind) {
            (Some((row, name)), ..) if self.numbers >= self.names || self.has_fraction => Err(LabelError::at(
                row,
                format!(
                    "the label {} is not a number, as other labels are: correct it, leave it empty for no label, \
                     or give the class names",
                    quoted(name)
                ),
            )),
            (.., Some(kind)) => Ok(kind),
            (None, ..) if self.has_fraction && self.first_list.is_none() => Ok(LabelKind::Score),
            (None, Some((row, value)), _) if self.first_list.is_none() => Err(LabelError::at(
                row,
                format!(
                    "the label {} may be a class or a score: write classes without a decimal point, \
                     name the column `class` or `score`, or {SAY_THE_KIND}",
                    quoted(value)
                ),
            )),
            _ => Ok(classes),
        }
    }
}

fn values(text: &str) -> impl Iterator<Item = &str> {
    text.split(SEVERAL).filter(|value| !value.is_empty())
}

fn bit(value: &str) -> Option<bool> {
    match (value, number(value)) {
        ("false" | "False", _) | (_, Some(0.0)) => Some(false),
        ("true" | "True", _) | (_, Some(1.0)) => Some(true),
        _ => None,
    }
}

fn name_at(names: &[String], id: usize) -> Result<&str, String> {
    let lacking = || format!("the class `{id}` is not among the {} classes given, whose ids start at 0", names.len());
    names.get(id).map(String::as_str).ok_or_else(lacking)
}

pub(crate) fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn score(text: &str) -> Result<f64, String> {
    match number(text) {
        None if text.is_empty() => Ok(f64::NAN),
        score => score.ok_or_else(|| format!("the score {} is not a finite number", quoted(text))),
    }
}

fn class_number(text: &str) -> Result<u32, String> {
    match number(text) {
        // As pytorchvideo, mmaction2 and Hugging Face write "no label".
        Some(-1.0) => Ok(UNLABELLED),
        Some(id) if id.fract() == 0.0 && (0.0..MOST_CLASSES as f64).contains(&id) => Ok(id as u32),
        _ => Err(format!(
            "the class {} is not a whole number from 0 to {}; if the labels are scores, {SAY_THE_KIND}",
            quoted(text),
            MOST_CLASSES - 1
        )),
    }
}
