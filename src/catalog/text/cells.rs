//! The values in a row: paths, numbers and times.

use std::borrow::Cow;
use std::ops::Range;

use crate::catalog::message::quoted;
use crate::catalog::paths::{is_litter, is_url};

/// A path with forward slashes, or `None` for litter.
pub(crate) fn path(cell: &str) -> Result<Option<Cow<'_, str>>, String> {
    if cell.is_empty() {
        return Err("the path is empty".into());
    }
    if cell.contains(['\n', '\t', '\0']) {
        return Err(format!("the path {} has a line break, a tab or a NUL in it", quoted(cell)));
    }
    if is_url(cell.as_bytes()) {
        return Ok(Some(cell.into()));
    }
    if cell.contains("://") {
        return Err(format!("{} is not a path, nor an s3, http or https URL", quoted(cell)));
    }
    if matches!(cell.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..]) {
        return Err(format!("{} is a path on a Windows machine: make it relative to the list", quoted(cell)));
    }
    // Shells complete a folder's name with a slash.
    let cell = cell.strip_suffix(['/', '\\']).filter(|folder| !folder.is_empty()).unwrap_or(cell);
    let path: Cow<str> = if cell.contains('\\') { cell.replace('\\', "/").into() } else { cell.into() };
    Ok((!is_litter(path.as_bytes())).then_some(path))
}

/// Reads the numbers and labels of one file, which must keep to one decimal mark.
#[derive(Default)]
pub(crate) struct CellReader {
    /// Spreadsheets separate with semicolons where the comma is the decimal mark.
    pub has_semicolons: bool,
    decimal_mark: Option<char>,
}

impl CellReader {
    pub fn new(has_semicolons: bool) -> Self {
        Self { has_semicolons, decimal_mark: None }
    }

    pub fn segment(&mut self, start: &str, end: &str) -> Result<Option<Range<f64>>, String> {
        match (start, end) {
            ("", "") => Ok(None),
            ("", _) | (_, "") => Err("a segment needs both a start and an end".into()),
            _ => Ok(Some(self.seconds(start)?..self.seconds(end)?)),
        }
    }

    /// Reads `SECONDS`, `MM:SS` or `HH:MM:SS`, each with any fraction.
    pub fn seconds(&mut self, cell: &str) -> Result<f64, String> {
        let Some((larger_units, seconds)) = cell.rsplit_once(':') else { return self.number(cell) };
        let (hours, minutes) = larger_units.split_once(':').unwrap_or(("0", larger_units));
        let (seconds, fraction) = seconds.split_once(['.', ',']).unwrap_or((seconds, "0"));
        let whole = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
        let time = match (whole(hours), whole(minutes), whole(seconds)) {
            // Parsed as one decimal, so that it equals the same time written in seconds.
            (Some(hours), Some(minutes), Some(seconds @ ..60)) if is_digits(fraction) => {
                number(&format!("{}.{fraction}", hours * 3600 + minutes * 60 + seconds))
            }
            _ => None,
        };
        time.ok_or_else(|| format!("{} is not a time: write seconds, or HH:MM:SS.ff", quoted(cell)))
    }

    /// As [`seconds`](Self::seconds), with any sign.
    pub fn signed_seconds(&mut self, cell: &str) -> Result<f64, String> {
        match cell.strip_prefix(['-', '−']) {
            Some(magnitude) => Ok(0.0 - self.seconds(magnitude)?),
            None => self.seconds(cell),
        }
    }

    pub fn number(&mut self, cell: &str) -> Result<f64, String> {
        let mark = cell.chars().find(|character| matches!(character, '.' | ','));
        let plain: Cow<str> =
            if cell.contains([',', '−']) { cell.replace(',', ".").replace('−', "-").into() } else { cell.into() };
        let Some(number) = number(&plain) else {
            return Err(format!("{} is not a number: write it like 1234.5", quoted(cell)));
        };
        let may_be_thousands =
            cell.split_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && whole != "0");
        if may_be_thousands && !self.has_semicolons && self.decimal_mark != Some(',') {
            return Err(format!("the comma in {} may mark decimals or thousands: write it like 1234.5", quoted(cell)));
        }
        if mark.is_some_and(|mark| *self.decimal_mark.get_or_insert(mark) != mark) {
            return Err(format!("{} has another decimal mark than the numbers before it: keep to one", quoted(cell)));
        }
        Ok(number)
    }
}

/// An id that names a file. pandas writes one that is a number as `1001.0`, and a spreadsheet may round it.
pub(crate) fn file_id(cell: &str) -> Result<&str, String> {
    let id = cell.strip_suffix(".0").filter(|whole| is_digits(whole)).unwrap_or(cell);
    let is_formatted = id.split(['.', ',', '\u{a0}', '\u{202f}']).flat_map(|part| part.split("E+")).all(is_digits);
    if is_formatted && !is_digits(id) {
        return Err(format!("the id {} is formatted as a number: save that column as text", quoted(cell)));
    }
    Ok(id)
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
