//! Turns the labels of all rows, as text, into class ids or scores.

use std::collections::{HashMap, HashSet};

use super::strings::{Strings, span};
use super::text::{folded, quoted};
use super::{Label, LabelKind};

/// Every id up to the highest gets a name, so a stray timestamp must not pass for one.
pub(super) const MOST_CLASSES: usize = 1_000_000;
pub(super) const SAY_THE_KIND: &str = "set `label_kind` in datasets.toml, or the kind in `TableOptions`";

const UNLABELLED: u32 = u32::MAX;
/// Starts the text of a row with several labels, and separates them.
const SEVERAL: char = '\u{1f}';

/// The text of a row that has a list of labels, which may be empty.
pub(super) fn several(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    values.into_iter().fold(SEVERAL.to_string(), |text, value| text + value.as_ref() + "\u{1f}")
}

/// A message, and the row that it is about.
pub(super) struct Fault {
    pub row: Option<usize>,
    pub message: String,
}

fn fault(row: usize, message: String) -> Fault {
    Fault { row: Some(row), message }
}

/// What is known about labels before they are looked at.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub kind: Option<LabelKind>,
    pub literal_names: bool,
    pub has_classes: bool,
}

pub(super) struct Labels {
    column: Column,
    names: Vec<String>,
    /// The names are only the digits of the ids.
    numbered: bool,
}

enum Column {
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
    pub fn read(texts: &Strings, reading: Reading) -> Result<Self, Fault> {
        let survey = Survey::of(texts);
        if survey.numbers + survey.names == 0 && survey.first_list.is_none() {
            return Ok(Self { column: Column::None, names: Vec::new(), numbered: false });
        }
        let kind = survey.kind(reading)?;
        if kind == LabelKind::Score {
            let scores = rows(texts).map(|(row, text)| score(text).map_err(|message| fault(row, message)));
            let column = Column::Scores(scores.collect::<Result<_, _>>()?);
            return Ok(Self { column, names: Vec::new(), numbered: false });
        }
        if survey.names == 0 && !reading.literal_names {
            let mut count = 0;
            let column = id_column(texts, kind, |value| {
                let id = class_number(value)?;
                count = count.max(id.wrapping_add(1));
                Ok(id)
            })?;
            return Ok(Self { column, names: (0..count).map(|id| id.to_string()).collect(), numbered: true });
        }
        let names = class_names(texts, reading)?;
        let ids: HashMap<&str, u32> = names.iter().copied().zip(0..).collect();
        let column = id_column(texts, kind, |value| Ok(ids.get(value).copied().unwrap_or(UNLABELLED)))?;
        Ok(Self { column, names: names.into_iter().map(str::to_owned).collect(), numbered: false })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn get(&self, row: usize) -> Label {
        match (&self.column, self.ids(row)) {
            (Column::Scores(scores), _) if !scores[row].is_nan() => Label::Score(scores[row]),
            (Column::Ids { ends: None, .. }, Some(&[id])) => Label::Class(id as usize),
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
    pub fn with_names(&self, names: Vec<String>, rows: impl Iterator<Item = usize> + Clone) -> Result<Self, Fault> {
        let refuse = |message| Err(Fault { row: None, message });
        let mut exact = HashMap::new();
        let mut loose = HashMap::new();
        for (name, id) in names.iter().zip(0u32..) {
            if exact.insert(name.as_str(), id).is_some() {
                return refuse(format!("the class {} is given twice", quoted(name)));
            }
            loose.entry(loosely(name)).and_modify(|id| *id = UNLABELLED).or_insert(id);
        }
        let (ids, ends) = match &self.column {
            Column::None => return Ok(Self { column: Column::None, names, numbered: false }),
            Column::Scores(_) => return refuse("the labels are scores, which have no class names".into()),
            Column::Ids { ids, ends } => (ids, ends),
        };
        let first_unknown = |new_ids: &[u32]| {
            let mut used = rows.clone().flat_map(|row| self.ids(row).into_iter().flatten().map(move |&id| (row, id)));
            used.find(|&(_, id)| new_ids[id as usize] == UNLABELLED)
        };
        let by_name = |name: &String| exact.get(name.as_str()).or_else(|| loose.get(&loosely(name))).copied();
        let mut new_ids: Vec<u32> = self.names.iter().map(|name| by_name(name).unwrap_or(UNLABELLED)).collect();
        // Numbers are ids, unless the new names are those very numbers.
        if self.numbered && first_unknown(&new_ids).is_some() {
            new_ids = (0..self.names.len()).map(|id| if id < names.len() { id as u32 } else { UNLABELLED }).collect();
        }
        if let Some((row, id)) = first_unknown(&new_ids) {
            let (class, count) = (quoted(&self.names[id as usize]), names.len());
            let hint = if self.numbered { ", whose ids start at 0" } else { "" };
            return Err(fault(row, format!("the class {class} is not among the {count} classes given{hint}")));
        }
        let ids = ids.iter().map(|&id| new_ids.get(id as usize).copied().unwrap_or(UNLABELLED)).collect();
        Ok(Self { column: Column::Ids { ids, ends: ends.clone() }, names, numbered: false })
    }

    fn ids(&self, row: usize) -> Option<&[u32]> {
        let Column::Ids { ids, ends } = &self.column else { return None };
        let ids = &ids[ends.as_ref().map_or(row..row + 1, |ends| span(ends, row))];
        (!ids.contains(&UNLABELLED)).then_some(ids)
    }
}

pub(super) fn any_name(texts: &Strings) -> bool {
    Survey::of(texts).names > 0
}

/// A value and its row.
type Sighting<'a> = Option<(usize, &'a str)>;

/// Which forms the labels take.
#[derive(Default)]
struct Survey<'a> {
    numbers: usize,
    names: usize,
    has_fraction: bool,
    first_name: Sighting<'a>,
    /// A whole number written like `3.0`.
    first_with_point: Sighting<'a>,
    first_list: Option<usize>,
}

impl<'a> Survey<'a> {
    fn of(texts: &'a Strings) -> Self {
        let mut survey = Self::default();
        for (row, text) in rows(texts) {
            if text.starts_with(SEVERAL) {
                survey.first_list.get_or_insert(row);
            }
            for value in values(text) {
                match number(value) {
                    None => {
                        survey.names += 1;
                        survey.first_name.get_or_insert((row, value));
                    }
                    Some(number) => {
                        survey.numbers += 1;
                        survey.has_fraction |= number.fract() != 0.0;
                        if value.contains(['.', 'e', 'E']) {
                            survey.first_with_point.get_or_insert((row, value));
                        }
                    }
                }
            }
        }
        survey
    }

    fn kind(&self, reading: Reading) -> Result<LabelKind, Fault> {
        if let (Some(LabelKind::Class | LabelKind::Score), Some(row)) = (reading.kind, self.first_list) {
            return Err(fault(row, "this is a list of labels, where one label is expected".into()));
        }
        let classes = if self.first_list.is_some() { LabelKind::Classes } else { LabelKind::Class };
        if reading.literal_names || reading.has_classes || reading.kind == Some(LabelKind::Score) {
            return Ok(reading.kind.unwrap_or(classes));
        }
        match (self.first_name, self.first_with_point, reading.kind) {
            (Some((row, name)), ..) if self.numbers >= self.names || self.has_fraction => Err(fault(
                row,
                format!(
                    "the label {} is not a number, as other labels are: correct it, leave it empty for no label, \
                     or give the class names",
                    quoted(name)
                ),
            )),
            (.., Some(kind)) => Ok(kind),
            (None, ..) if self.has_fraction && self.first_list.is_none() => Ok(LabelKind::Score),
            (None, Some((row, value)), _) if self.first_list.is_none() => Err(fault(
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

fn rows(texts: &Strings) -> impl Iterator<Item = (usize, &str)> {
    texts.iter().map(|text| str::from_utf8(text).unwrap_or_default()).enumerate()
}

fn values(text: &str) -> impl Iterator<Item = &str> {
    text.split(SEVERAL).filter(|value| !value.is_empty())
}

pub(super) fn number(text: &str) -> Option<f64> {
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

fn id_column(
    texts: &Strings,
    kind: LabelKind,
    mut id_of: impl FnMut(&str) -> Result<u32, String>,
) -> Result<Column, Fault> {
    let mut ids = Vec::with_capacity(texts.len());
    let mut ends = (kind == LabelKind::Classes).then(Vec::new);
    for (row, text) in rows(texts) {
        let start = ids.len();
        if text.is_empty() {
            ids.push(UNLABELLED);
        }
        for value in values(text) {
            ids.push(id_of(value).map_err(|message| fault(row, message))?);
        }
        if ids.len() > start + 1 && ids[start..].contains(&UNLABELLED) {
            return Err(fault(row, "-1 means no label, so it cannot be one of several".into()));
        }
        if let Some(ends) = &mut ends {
            ends.push(ids.len() as u32);
        }
    }
    Ok(Column::Ids { ids, ends })
}

/// The distinct names, sorted. Those that look like slips are refused, since each would shift the ids.
fn class_names(texts: &Strings, reading: Reading) -> Result<Vec<&str>, Fault> {
    const PLACEHOLDERS: &[&str] = &["nan", "n/a", "#n/a", "null", "#ref!", "#value!", "#div/0!", "#name?", "#num!"];
    let mut names = HashSet::new();
    let mut spellings = HashMap::new();
    for (row, name) in rows(texts).flat_map(|(row, text)| values(text).map(move |name| (row, name))) {
        if (name == "-1" && !reading.literal_names) || !names.insert(name) {
            continue;
        }
        if reading.literal_names || reading.has_classes {
            continue;
        }
        let plain = loosely(name);
        if PLACEHOLDERS.contains(&plain.as_str()) {
            return Err(fault(row, format!("{} is not a class: leave the label empty for none", quoted(name))));
        }
        if let Some(other) = spellings.insert(plain, name) {
            let (name, other) = (quoted(name), quoted(other));
            return Err(fault(
                row,
                format!("{name} and {other} look like one class: spell them alike, or give the class names"),
            ));
        }
    }
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_unstable();
    Ok(names)
}

/// A class name without the differences that copies of one dataset have.
fn loosely(name: &str) -> String {
    folded(name).replace('_', " ").split_whitespace().collect::<Vec<_>>().join(" ")
}
