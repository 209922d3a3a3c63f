//! Turns the labels of all rows, whatever their source, into class ids or scores.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexSet;

use super::class_names::NameSurvey;
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::message::quoted;
use crate::catalog::store::{Classes, LabelError, MOST_CLASSES, NO_CLASS, Rows};
use crate::catalog::text::{LabelValue, SAY_THE_KIND, WrittenLabel};

/// The class names that come with one part of a dataset. A number in its rows is an index into them.
pub(super) struct ClassList {
    pub rows: Range<usize>,
    pub names: Vec<String>,
}

/// The values that labels consist of, each once. The rows' labels have their numbers.
#[derive(Default)]
pub(super) struct LabelValues {
    /// Each with the number of its file, since in another a number may stand for another class.
    values: IndexSet<(usize, LabelValue)>,
    pub class_lists: Vec<ClassList>,
}

/// What the labels turn out to be.
pub(super) struct SettledLabels {
    pub kind: LabelKind,
    pub classes: Classes,
    /// For each value.
    pub class_ids: Vec<usize>,
}

impl LabelValues {
    pub fn store(&mut self, file: usize, label: WrittenLabel) -> Result<Label, String> {
        let mut number_of = |value| self.values.insert_full((file, value)).0;
        match label {
            WrittenLabel::None => Ok(Label::None),
            WrittenLabel::Score(score) if score.is_finite() => Ok(Label::Score(score)),
            WrittenLabel::Score(score) => Err(format!("the score `{score}` is not a finite number")),
            WrittenLabel::One(value) => Ok(Label::Class(number_of(value))),
            WrittenLabel::Several(values) if values.len() > 1 && values.iter().any(LabelValue::is_no_class) => {
                Err("-1 means no label, so it cannot be one of several".into())
            }
            WrittenLabel::Several(values) => {
                // `collect` would keep the values' allocation, which is several times as large.
                let mut numbers = Vec::with_capacity(values.len());
                numbers.extend(values.into_iter().map(number_of));
                Ok(Label::Classes(numbers))
            }
        }
    }

    pub fn has_names(&self) -> bool {
        self.values.iter().any(|(_, value)| value.number().is_none())
    }

    /// `kind` and the names of the classes are `given` by the user, if at all.
    pub fn settle(
        mut self,
        rows: &mut Rows,
        kind: Option<LabelKind>,
        given: Option<&[String]>,
    ) -> Result<SettledLabels, LabelError> {
        if let Some(given) = given {
            // Where the user has other names for the classes, the numbers are ids among those.
            let given: HashSet<&String> = given.iter().collect();
            self.class_lists.retain(|list| list.names.iter().all(|name| given.contains(name)));
        }
        let vector_length = self.read_vectors(rows, kind)?;
        if let Some(count) = given.map(<[_]>::len).filter(|&count| vector_length > 0 && count != vector_length) {
            let message = format!("the labels have a 0 or 1 for {vector_length} classes, but {count} are given");
            return Err(LabelError::at(0, message));
        }
        let all_rows = 0..rows.locations.len();
        let mut own =
            self.forms(all_rows.clone().flat_map(|row| rows.own_values(row).iter().map(move |&it| (row, it))));
        let inner = self.forms(all_rows.flat_map(|row| rows.inner_values(row).map(move |&it| (row, it))));
        let has_known_names = self.values.iter().any(|(_, value)| matches!(value, LabelValue::Name(_)));
        let may_have_slips = given.is_none() && self.class_lists.is_empty() && !has_known_names;

        let kind = own.kind(&rows.labels.by_row, kind, may_have_slips)?;
        self.keep_to_kind(&mut rows.labels.by_row, kind)?;
        if kind == LabelKind::Score {
            own = LabelForms::default();
            self.class_lists.retain(|_| inner.numbers + inner.names > 0);
        }
        let uses = self.first_uses(rows);
        let shared_list = self.shared_class_list();
        let (classes, ids) = if own.names + inner.names == 0 && (shared_list.is_some() || self.class_lists.is_empty()) {
            self.read_ids(&uses, shared_list, vector_length)?
        } else {
            own.check_fits(&inner).or_else(|error| if may_have_slips { Err(error) } else { Ok(()) })?;
            self.read_names(&uses, rows, may_have_slips, given.is_some())?
        };
        let mut class_ids = vec![NO_CLASS; self.values.len()];
        for (&(_, value), id) in uses.iter().zip(ids) {
            class_ids[value] = id;
        }
        Ok(SettledLabels { kind, classes, class_ids })
    }

    fn value(&self, number: usize) -> &LabelValue {
        &self.values[number].1
    }

    /// Turns vectors with a 0 or a 1 for each class into the ids of their ones. Gives their length if all rows are so,
    /// and otherwise 0.
    fn read_vectors(&mut self, rows: &mut Rows, kind: Option<LabelKind>) -> Result<usize, LabelError> {
        let bit = |(_, value): &(usize, LabelValue)| match value {
            LabelValue::Word(word) => {
                ["false", "False", "true", "True"].iter().position(|it| *it == &**word).map(|at| at > 1)
            }
            other => other.number().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0),
        };
        let bits: Vec<Option<bool>> = self.values.iter().map(bit).collect();
        let is_vector = |values: &[usize]| values.first().is_some_and(|&first| !self.value(first).is_no_class());
        let vectors =
            || rows.labels.by_row.iter().map(Label::classes).enumerate().filter(|(_, values)| is_vector(values));
        let length = vectors().map(|(_, values)| values.len()).max().unwrap_or(0);
        let are_bits = || vectors().flat_map(|(_, values)| values).all(|&value| bits[value].is_some());
        if length < 2 || !are_bits() || self.class_lists.iter().any(|list| list.names.len() != length) {
            return Ok(0);
        }
        // Read as ids, longer lists would repeat a class, and `1 0` would be no order that people write.
        let may_be_ids = |values: &[usize]| values.iter().map(|&it| self.value(it).spelling()).eq(["0", "1"]);
        match vectors().find(|(_, values)| values.len() < length) {
            Some((row, _)) if length > 2 => {
                let message = format!("other labels have a 0 or 1 for {length} classes, and this one for fewer");
                return Err(LabelError::at(row, message));
            }
            None if !vectors().all(|(_, values)| may_be_ids(values)) => {}
            _ => return Ok(0),
        }
        let ids: Vec<usize> =
            (0..length).map(|id| self.values.insert_full((0, LabelValue::of_number(id as f64))).0).collect();
        for label in &mut rows.labels.by_row {
            let Label::Classes(values) = label else { continue };
            let ones = values.iter().zip(&ids).filter(|&(&value, _)| bits[value] == Some(true));
            *label = match ones.map(|(_, &id)| id).collect::<Vec<_>>() {
                _ if values.len() == 1 => Label::None,
                ones if kind == Some(LabelKind::Class) && ones.len() <= 1 => {
                    ones.first().map_or(Label::None, |&id| Label::Class(id))
                }
                ones => Label::Classes(ones),
            };
        }
        Ok(length)
    }

    fn forms(&self, uses: impl Iterator<Item = (usize, usize)>) -> LabelForms {
        let mut forms = LabelForms::default();
        for (row, value) in uses.map(|(row, value)| (row, self.value(value))) {
            let example = || (row, quoted(&value.spelling()));
            let Some(number) = value.number() else {
                forms.names += 1;
                forms.first_name.get_or_insert_with(example);
                continue;
            };
            forms.numbers += 1;
            forms.has_fraction |= number.fract() != 0.0;
            if matches!(value, LabelValue::Number { spelling: Some(it), .. } if it.contains(['.', 'e', 'E'])) {
                forms.first_with_point.get_or_insert_with(example);
            }
        }
        forms
    }

    /// Makes all the rows' labels scores, or sees that none is.
    fn keep_to_kind(&self, labels: &mut [Label], kind: LabelKind) -> Result<(), LabelError> {
        for (row, label) in labels.iter_mut().enumerate() {
            match *label {
                Label::Class(value) if kind == LabelKind::Score => {
                    let value = self.value(value);
                    let no_number = || format!("the score {} is not a finite number", quoted(&value.spelling()));
                    *label = Label::Score(value.number().ok_or_else(|| LabelError::at(row, no_number()))?);
                }
                Label::Score(score) if kind != LabelKind::Score => return Err(no_class_id(row, &score.to_string())),
                _ => {}
            }
        }
        Ok(())
    }

    /// For each value that is a class, the first row that has it in each split.
    fn first_uses(&self, rows: &Rows) -> Vec<(usize, usize)> {
        let mut uses = Vec::new();
        let mut seen = HashSet::new();
        // It spares most rows the hashing.
        let mut last_split = vec![None; self.values.len()];
        for row in 0..rows.locations.len() {
            let split = rows.splits.get(row);
            for &value in rows.own_values(row).iter().chain(rows.inner_values(row)) {
                if last_split[value].replace(split) != Some(split) && seen.insert((value, split)) {
                    uses.push((row, value));
                }
            }
        }
        uses.retain(|&(_, value)| !self.value(value).is_no_class());
        uses
    }

    /// The classes where all values are numbers, and the id of each use.
    fn read_ids(
        &self,
        uses: &[(usize, usize)],
        names: Option<&[String]>,
        fewest_classes: usize,
    ) -> Result<(Classes, Vec<usize>), LabelError> {
        let ids =
            uses.iter().map(|&(row, value)| class_id(row, self.value(value), names)).collect::<Result<Vec<_>, _>>()?;
        let count = ids.iter().map(|id| id + 1).fold(fewest_classes, usize::max);
        Ok((names.map_or_else(|| Classes::numbered(count), |names| Classes::named(names.to_vec())), ids))
    }

    /// As [`read_ids`](Self::read_ids), where classes are known by their names.
    fn read_names(
        &self,
        uses: &[(usize, usize)],
        rows: &mut Rows,
        may_have_slips: bool,
        has_users_names: bool,
    ) -> Result<(Classes, Vec<usize>), LabelError> {
        let name_of = |&(row, value): &(usize, usize)| {
            let value = self.value(value);
            match self.class_lists.iter().find(|list| list.rows.contains(&row) && value.number().is_some()) {
                Some(list) => class_id(row, value, Some(&list.names)).map(|id| Cow::from(&list.names[id])),
                None => Ok(value.spelling()),
            }
        };
        let names: Vec<Cow<str>> = uses.iter().map(name_of).collect::<Result<_, _>>()?;
        let mut remarks = std::mem::take(&mut rows.remarks);
        let mut survey = NameSurvey::new(self.class_lists.iter().map(|list| &list.names[..]).collect(), may_have_slips);
        for (&(row, _), name) in uses.iter().zip(&names) {
            survey.add(name, rows.split(row)).map_err(|message| LabelError::at(row, message))?;
        }
        // The user's names are matched later, and may tell apart what looks alike.
        let joins_spellings = !has_users_names || !self.class_lists.is_empty();
        let read = survey.classes(&names, joins_spellings, &mut remarks);
        rows.remarks = remarks;
        read.map_err(|message| LabelError { row: None, message })
    }

    /// The longest class list, if all the others are beginnings of it.
    fn shared_class_list(&self) -> Option<&[String]> {
        let longest = &self.class_lists.iter().max_by_key(|list| list.names.len())?.names;
        self.class_lists.iter().all(|list| longest.starts_with(&list.names)).then_some(longest)
    }
}

/// Which forms the values of labels take. An example is a row and a quoted value.
#[derive(Default)]
struct LabelForms {
    numbers: usize,
    names: usize,
    has_fraction: bool,
    first_name: Option<(usize, String)>,
    /// A whole number written like `3.0`.
    first_with_point: Option<(usize, String)>,
}

impl LabelForms {
    /// Rows, boxes and segments share their classes. A number among names would get another id without a word.
    fn check_fits(&self, inner: &Self) -> Result<(), LabelError> {
        let has_only_numbers = |forms: &Self| forms.numbers > 0 && forms.names == 0;
        let first_name = self.first_name.as_ref().or(inner.first_name.as_ref());
        let Some((row, name)) = first_name.filter(|_| has_only_numbers(self) || has_only_numbers(inner)) else {
            return Ok(());
        };
        let advice = "rows, boxes and segments share their classes, so write all as names or all as numbers";
        Err(LabelError::at(*row, format!("the class {name} is a name, where others are numbers: {advice}")))
    }

    fn kind(&self, labels: &[Label], given: Option<LabelKind>, may_have_slips: bool) -> Result<LabelKind, LabelError> {
        let first_of = |kind| labels.iter().position(|label| label.kind() == kind);
        let first_list = first_of(LabelKind::Classes);
        let has_fraction = self.has_fraction || first_of(LabelKind::Score).is_some();
        if let (Some(LabelKind::Class | LabelKind::Score), Some(row)) = (given, first_list) {
            return Err(LabelError::at(row, "this is a list of labels, where one label is expected".into()));
        }
        let classes = if first_list.is_some() { LabelKind::Classes } else { LabelKind::Class };
        match (&self.first_name, &self.first_with_point, given) {
            _ if labels.is_empty() => Ok(LabelKind::None),
            _ if !may_have_slips || given == Some(LabelKind::Score) => Ok(given.unwrap_or(classes)),
            (Some((row, name)), ..) if self.numbers >= self.names || has_fraction => {
                let advice = "correct it, leave it empty for no label, or give the class names";
                Err(LabelError::at(*row, format!("the label {name} is not a number, as other labels are: {advice}")))
            }
            (.., Some(kind)) => Ok(kind),
            (None, ..) if has_fraction && first_list.is_none() => Ok(LabelKind::Score),
            (None, Some((row, value)), _) if first_list.is_none() => {
                let advice = "write classes without a decimal point, name the column `class` or `score`";
                let message = format!("the label {value} may be a class or a score: {advice}, or {SAY_THE_KIND}");
                Err(LabelError::at(*row, message))
            }
            _ => Ok(classes),
        }
    }
}

fn class_id(row: usize, value: &LabelValue, names: Option<&[String]>) -> Result<usize, LabelError> {
    let id = value.number().filter(|id| id.fract() == 0.0 && (0.0..MOST_CLASSES as f64).contains(id));
    let id = id.ok_or_else(|| no_class_id(row, &value.spelling()))? as usize;
    let Some(count) = names.map(<[_]>::len).filter(|&count| id >= count) else { return Ok(id) };
    Err(LabelError::at(row, format!("the class `{id}` is not among the {count} classes given, whose ids start at 0")))
}

fn no_class_id(row: usize, spelling: &str) -> LabelError {
    let cause = format!("the class {} is not a whole number from 0 to {}", quoted(spelling), MOST_CLASSES - 1);
    LabelError::at(row, format!("{cause}; if the labels are scores, {SAY_THE_KIND}"))
}
