//! The rows of delimited text and of JSON, under their column names.

use super::file::line_of;
use super::json::{self, is_json};
use super::lines::{split_path, unquoted};
use crate::catalog::message::at_line;
use crate::catalog::paths::end_of_video_name;
use crate::error::Result;

/// How a file with named columns is laid out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TableLayout {
    /// Objects, one after another or in an array.
    Json,
    /// Rows below a header, which starts at a byte offset.
    Delimited { separator: u8, header: usize },
}

pub(crate) struct Record<'a> {
    pub line: usize,
    /// The column names as written.
    pub header: &'a [String],
    /// Whether the previous record had other columns. In JSON, any record may.
    pub header_is_new: bool,
    /// At least one for each column.
    cells: &'a [&'a str],
}

impl Record<'_> {
    /// Trimmed, and empty if there is no such column.
    pub fn cell(&self, column: Option<usize>) -> &str {
        self.untrimmed_cell(column).trim()
    }

    /// With the spaces at the ends of a JSON string.
    pub fn untrimmed_cell(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.cells.get(column)).copied().unwrap_or_default()
    }
}

impl TableLayout {
    /// Looks for the header among the first lines. It is the line and separator that `rate` rates highest, above 0.
    pub fn detect(text: &str, delimiter: Option<u8>, rate: impl Fn(&[String], u8) -> usize) -> Option<Self> {
        const MOST_TITLE_LINES: usize = 50;
        const LONGEST_HEADER: usize = 1 << 20;
        if is_json(text) {
            return Some(Self::Json);
        }
        let separators = if delimiter.is_some() { delimiter.as_slice() } else { b",;\t| " };
        let mut best = None;
        let mut best_rating = 0;
        let mut offset = 0;
        for line in text.split_inclusive('\n').take(MOST_TITLE_LINES) {
            if line.len() > LONGEST_HEADER || (end_of_video_name(line).is_some() && !line.starts_with('#')) {
                break;
            }
            for &separator in separators {
                let rating = rate(&header_cells(line, separator), separator);
                if rating > best_rating {
                    best = Some(Self::Delimited { separator, header: offset });
                    best_rating = rating;
                }
            }
            offset += line.len();
        }
        best
    }

    /// The line and the cells of the header, if all records share one.
    pub fn header(self, text: &str) -> Option<(usize, Vec<String>)> {
        let Self::Delimited { separator, header } = self else { return None };
        Some((line_of(text.as_bytes(), header), header_cells(text[header..].lines().next()?, separator)))
    }

    pub fn has_semicolons(self) -> bool {
        matches!(self, Self::Delimited { separator: b';', .. })
    }

    /// Visits each record, and adds the line to the visitor's message.
    pub fn for_each(self, text: &str, mut visit: impl FnMut(&Record) -> Result<(), String>) -> Result<()> {
        let visit = |record: &Record| visit(record).map_err(|message| at_line(record.line, message));
        match self {
            Self::Json => for_each_object(text, visit),
            Self::Delimited { separator, header } => for_each_row(text, separator, header, visit),
        }
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn header_cells(line: &str, separator: u8) -> Vec<String> {
    let record = reader(line, separator).records().next().and_then(Result::ok).unwrap_or_default();
    let mut names: Vec<String> = record.iter().map(|name| unquoted(name).to_owned()).collect();
    if separator == b' ' {
        names.retain(|name| !name.is_empty() && name != "#");
    }
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

fn for_each_row(text: &str, separator: u8, start: usize, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
    let (header_text, body) = text[start..].split_once('\n').unwrap_or((&text[start..], ""));
    let header = header_cells(header_text, separator);
    let header_line = line_of(text.as_bytes(), start);
    let mut header_is_new = true;
    let mut visit_row = |line: usize, cells: &[&str]| {
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let first = cells.first().copied().unwrap_or_default();
        let is_comment = filled == 1 && first.starts_with('#') && end_of_video_name(first).is_none();
        if filled == 0 || is_comment || first.starts_with("```") || header.iter().eq(&cells[..filled]) {
            return Ok(());
        }
        if filled > header.len() || cells.len() < header.len() {
            let hint = if filled > header.len() { ": put quotes around a value with the separator in it" } else { "" };
            let message = format!("the row has {} cells, but the header has {}{hint}", cells.len(), header.len());
            return Err(at_line(line, message));
        }
        visit(&Record { line, header: &header, header_is_new: std::mem::take(&mut header_is_new), cells })
    };
    if separator == b' ' {
        let mut rows = (header_line + 1..).zip(body.lines());
        return rows.try_for_each(|(line, row)| visit_row(line, &spaced_cells(row, header.len())));
    }

    let mut reader = reader(body, separator);
    let mut record = csv::StringRecord::new();
    loop {
        let offset = reader.position().byte() as usize;
        let blank_lines = body.as_bytes()[offset..].iter().take_while(|&&byte| byte == b'\n').count();
        let line = header_line + reader.position().line() as usize + blank_lines;
        if !reader.read_record(&mut record).map_err(|error| at_line(line, error))? {
            return Ok(());
        }
        let written = &body.as_bytes()[offset..reader.position().byte() as usize];
        if record.as_slice().contains('\n') && memchr::memchr_iter(b'"', written).count() % 2 == 1 {
            return Err(at_line(line, "a quote is opened and never closed"));
        }
        visit_row(line, &record.iter().map(unquoted).collect::<Vec<_>>())?;
    }
}

/// The first cell is a path, and the last takes the rest of the line. Both may have spaces.
fn spaced_cells(row: &str, width: usize) -> Vec<&str> {
    if row.trim_start().starts_with("# ") {
        return Vec::new();
    }
    let (path, mut rest) = split_path(row.trim());
    let mut cells = vec![path];
    while cells.len() < width {
        rest = rest.trim_start();
        let end = rest.find(char::is_whitespace).filter(|_| cells.len() + 1 < width).unwrap_or(rest.len());
        cells.push(unquoted(&rest[..end]));
        rest = &rest[end..];
    }
    cells
}

fn for_each_object(text: &str, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
    let mut header: Vec<String> = Vec::new();
    json::for_each_object(text, |line, object| {
        let header_is_new = header.is_empty() || !object.keys().eq(&header);
        if header_is_new {
            header = object.keys().cloned().collect();
        }
        let values: Vec<String> = object.into_values().map(json::cell_text).collect();
        let cells: Vec<&str> = values.iter().map(String::as_str).collect();
        visit(&Record { line, header: &header, header_is_new, cells: &cells })
    })
}
