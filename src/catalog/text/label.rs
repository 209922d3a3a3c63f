//! Labels as their sources give them. Whether they are ids, names or scores is settled when all have been read.

use std::borrow::Cow;

use super::cell::Cell;
use super::cells::{CellReader, is_digits, number};
use super::lines::unquoted;
use crate::base::source::text_without_secrets;
use crate::catalog::field::Field;
use crate::catalog::json;
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::message::quoted;
use crate::catalog::store::FieldValue;

pub(crate) const SAY_THE_KIND: &str = "set `label_kind` in datasets.toml, or the kind in `TableOptions`";

pub(crate) enum WrittenLabel {
    None,
    One(LabelValue),
    /// A list, which may be empty.
    Several(Vec<LabelValue>),
    Score(f64),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum LabelValue {
    /// What the format knows to be a class's name, even if it looks like a number.
    Name(Box<str>),
    /// Text in a cell, which may be a slip.
    Word(Box<str>),
    /// Among names it is a name too, so `007` and `3.0` keep their spelling.
    Number { bits: u64, spelling: Option<Box<str>> },
}

impl LabelValue {
    pub fn of_number(number: f64) -> Self {
        Self::Number { bits: number.to_bits(), spelling: None }
    }

    fn of_text(text: &str) -> Self {
        let is_plain = text.len() < 16 && is_digits(text) && (text == "0" || !text.starts_with('0'));
        match number(text) {
            Some(number) => Self::Number { bits: number.to_bits(), spelling: (!is_plain).then(|| text.into()) },
            None => Self::Word(text.into()),
        }
    }

    /// `None` for anything but a number, a truth or text.
    fn of_field(field: &Field) -> Option<Self> {
        match field {
            Field::Integer(number) => Some(Self::of_number(*number as f64)),
            Field::Float(number) if number.is_finite() && number.fract() != 0.0 => Some(Self::of_number(*number)),
            Field::Float(number) if number.is_finite() => Some(Self::of_text(&field.to_string())),
            Field::Bool(truth) => Some(Self::Word(truth.to_string().into())),
            Field::Text(text) if !text.starts_with('{') => Some(Self::of_text(text.trim())),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number { bits, .. } = self { Some(f64::from_bits(*bits)) } else { None }
    }

    /// As pytorchvideo, mmaction2 and Hugging Face write "no label" among classes.
    pub fn is_no_class(&self) -> bool {
        self.number() == Some(-1.0)
    }

    pub fn spelling(&self) -> Cow<'_, str> {
        match self {
            Self::Name(text) | Self::Word(text) | Self::Number { spelling: Some(text), .. } => Cow::Borrowed(text),
            Self::Number { bits, .. } => f64::from_bits(*bits).to_string().into(),
        }
    }
}

impl WrittenLabel {
    /// An empty name is no label.
    pub fn named(name: &str) -> Self {
        if name.is_empty() { Self::None } else { Self::One(LabelValue::Name(name.into())) }
    }

    fn of_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Several(texts.into_iter().filter(|text| !text.is_empty()).map(LabelValue::of_text).collect())
    }
}

/// The class ids become numbers like any others.
impl From<&Label> for WrittenLabel {
    fn from(label: &Label) -> Self {
        let value = |&id: &usize| LabelValue::of_number(id as f64);
        match &label.renumbered(|id| id) {
            Label::None => Self::None,
            Label::Class(id) => Self::One(value(id)),
            Label::Classes(ids) => Self::Several(ids.iter().map(value).collect()),
            Label::Score(score) => Self::Score(*score),
        }
    }
}

impl CellReader {
    pub fn label(&mut self, cell: &Cell, kind: Option<LabelKind>) -> Result<WrittenLabel, String> {
        let typed = match &cell.value {
            FieldValue::Field(field) => Cow::Borrowed(&**field),
            FieldValue::Json(text) => Cow::Owned(json::field(text)),
            _ => return self.label_in_text(cell.text().trim(), kind),
        };
        match &*typed {
            Field::Array(items) => listed_label(items, &typed),
            Field::Text(text) => self.label_in_text(text.trim(), kind),
            Field::Float(number) if number.is_nan() => Ok(WrittenLabel::None),
            other => LabelValue::of_field(other).map(WrittenLabel::One).ok_or("the label is infinite".into()),
        }
    }

    pub fn label_in_text(&mut self, text: &str, kind: Option<LabelKind>) -> Result<WrittenLabel, String> {
        let one = |text: &str| WrittenLabel::One(LabelValue::of_text(text));
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(if text.is_empty() { WrittenLabel::None } else { one(text) });
        }
        let is_plain_word = text.as_bytes()[0].is_ascii_alphabetic()
            && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b':');
        if is_plain_word && matches!(kind, None | Some(LabelKind::Class)) {
            return Ok(WrittenLabel::One(LabelValue::Word(text.into())));
        }
        refuse_secrets(text)?;
        let is_tuple =
            text.starts_with('(') && text.contains(',') && text.chars().all(|it| "(), .0123456789".contains(it));
        if (text.starts_with('[') && text.ends_with(']')) || (is_tuple && text.ends_with(')')) {
            return bracketed(text);
        }
        if text.starts_with('{') || text.contains(char::is_control) {
            return Err(format!("the label {} is not a name, a number or a list of those", quoted(text)));
        }
        let parts = |separators: &'static [char]| text.split(separators).map(str::trim).filter(|part| !part.is_empty());
        let numbers = parts(&[' ', ',', ';', '|']);
        let is_number_list = numbers.clone().all(is_digits) && numbers.clone().nth(1).is_some();
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let has_one_comma = unsigned.split_once(',').is_some_and(|(whole, rest)| is_digits(whole) && is_digits(rest));
        Ok(match kind {
            Some(LabelKind::Score) => WrittenLabel::Score(self.number(text)?),
            Some(LabelKind::Classes) if is_number_list => WrittenLabel::of_texts(numbers),
            Some(LabelKind::Classes) => WrittenLabel::of_texts(parts(&[',', ';', '|'])),
            None if has_one_comma && !self.has_semicolons => {
                return Err(format!("the label {} may be a score or two classes: {SAY_THE_KIND}", quoted(text)));
            }
            _ if has_one_comma || number(text).is_some() => self.number(text).map(|_| one(&text.replace(',', ".")))?,
            _ if is_number_list => WrittenLabel::of_texts(numbers),
            _ => one(&text.replace('\u{a0}', " ")),
        })
    }
}

/// Class names are printed and stored.
fn refuse_secrets(text: &str) -> Result<(), String> {
    if text_without_secrets(text) != text {
        return Err("the label is a URL with credentials in it: name another column as the label".into());
    }
    Ok(())
}

fn listed_label(items: &[Field], whole: &Field) -> Result<WrittenLabel, String> {
    items.iter().filter_map(Field::as_str).try_for_each(refuse_secrets)?;
    let items = items.iter().filter(|item| item.as_str().is_none_or(|text| !text.trim().is_empty()));
    let values = items.map(LabelValue::of_field).collect::<Option<_>>();
    values.map(WrittenLabel::Several).ok_or_else(|| not_a_list(&whole.to_string()))
}

/// A list as JSON, Python or NumPy prints it.
fn bracketed(text: &str) -> Result<WrittenLabel, String> {
    if let whole @ Field::Array(items) = &json::field(text) {
        return listed_label(items, whole);
    }
    let mut items = Vec::new();
    let mut rest = text[1..text.len() - 1].trim();
    let separator = if rest.split_whitespace().all(|word| number(word).is_some()) { ' ' } else { ',' };
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '\'' | '"' => 2 + rest[1..].find(first).ok_or_else(|| not_a_list(text))?,
            _ => rest.find(separator).unwrap_or(rest.len()),
        };
        items.push(unquoted(&rest[..end]));
        rest = rest[end..].trim_start_matches([',', ' ']);
    }
    Ok(WrittenLabel::of_texts(items))
}

fn not_a_list(text: &str) -> String {
    format!("the label {} is not a list of names or numbers", quoted(text))
}
