//! The rows of delimited text and of JSON, under their column names.

use std::collections::HashSet;

use super::cell::Cell;
use super::file::{BYTE_ORDER_MARK, LONGEST_ROW, TextFile, line_of, too_long};
use super::lines::{first_line, split_path, unquoted};
use super::objects::{self, is_json};
use crate::base::error::Result;
use crate::catalog::message::at_line;
use crate::catalog::paths::end_of_video_name;
use crate::catalog::store::FieldValue;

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
    pub cells: &'a [Cell<'a>],
}

impl Record<'_> {
    /// Trimmed, and empty if there is no such column.
    pub fn cell(&self, column: Option<usize>) -> &str {
        self.untrimmed_cell(column).trim()
    }

    /// With the spaces at the ends of a JSON string.
    pub fn untrimmed_cell(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.cells.get(column)).map_or("", Cell::text)
    }

    /// Exactly as it is written, if it is JSON other than a string. Otherwise empty.
    pub fn json_cell(&self, column: Option<usize>) -> &str {
        match column.map(|column| &self.cells[column].value) {
            Some(FieldValue::Json(text)) => text,
            _ => "",
        }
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
        let mut rest = text;
        for _ in 0..MOST_TITLE_LINES {
            let (line, after) = first_line(rest);
            if line.len() > LONGEST_HEADER || (end_of_video_name(line).is_some() && !line.starts_with('#')) {
                break;
            }
            for &separator in separators {
                let rating = rate(&header_cells(line, separator), separator);
                if rating > best_rating {
                    best = Some(Self::Delimited { separator, header: text.len() - rest.len() });
                    best_rating = rating;
                }
            }
            rest = after;
        }
        best
    }

    /// The line and the cells of the header, if all records share one.
    pub fn header(self, text: &str) -> Option<(usize, Vec<String>)> {
        let Self::Delimited { separator, header } = self else { return None };
        Some((line_of(text, header), header_cells(first_line(&text[header..]).0, separator)))
    }

    pub fn has_semicolons(self) -> bool {
        matches!(self, Self::Delimited { separator: b';', .. })
    }

    /// Visits each record, and adds the line to the visitor's message. The layout was found in the file's first window.
    pub fn for_each(self, file: TextFile, mut visit: impl FnMut(&Record) -> Result<(), String>) -> Result<()> {
        let visit = |record: &Record| visit(record).map_err(|message| at_line(record.line, message));
        match self {
            Self::Json => for_each_object(file, visit),
            Self::Delimited { separator, header } => for_each_row(file, separator, header, visit),
        }
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn header_cells(line: &str, separator: u8) -> Vec<String> {
    let line = line.replace(BYTE_ORDER_MARK, "");
    let record = reader(&line, separator).records().next().and_then(Result::ok).unwrap_or_default();
    let mut names: Vec<String> = record.iter().map(|name| unquoted(name).to_owned()).collect();
    if separator == b' ' {
        names.retain(|name| !name.is_empty() && name != "#");
    }
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

fn for_each_row(
    file: TextFile,
    separator: u8,
    start: usize,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let (header_text, body) = first_line(&file.window()[start..]);
    let header = header_cells(header_text, separator);
    let body_start = file.window().len() - body.len();
    let mut header_is_new = true;
    let mut visit_row = |line: usize, cells: &[Cell]| {
        let filled = cells.iter().rposition(|cell| !cell.text().is_empty()).map_or(0, |last| last + 1);
        let first = cells.first().map_or("", Cell::text);
        let is_comment = filled == 1 && first.starts_with('#') && end_of_video_name(first).is_none();
        let is_header = || header.iter().eq(cells[..filled].iter().map(Cell::text));
        // A caption may start as a code fence does.
        let is_fence = first.starts_with("```") && cells.iter().all(|cell| end_of_video_name(cell.text()).is_none());
        if filled == 0 || is_comment || is_fence || is_header() {
            return Ok(());
        }
        if filled > header.len() || cells.len() < header.len() {
            let hint = if filled > header.len() { ": put quotes around a value with the separator in it" } else { "" };
            let message = format!("the row has {} cells, but the header has {}{hint}", cells.len(), header.len());
            return Err(at_line(line, message));
        }
        visit(&Record { line, header: &header, header_is_new: std::mem::take(&mut header_is_new), cells })
    };
    for_each_row_from(file, body_start, separator, header.len(), &mut visit_row)
}

/// Visits the rows from an offset in the first window on. Where spaces separate the cells, there are `width` of them.
pub(crate) fn for_each_row_from(
    mut file: TextFile,
    mut offset: usize,
    separator: u8,
    width: usize,
    visit: &mut RowVisitor,
) -> Result<()> {
    loop {
        offset = match separator {
            b' ' => visit_spaced_rows(&file, offset, width, visit)?,
            _ => visit_delimited_rows(&file, offset, separator, visit)?,
        };
        if !file.has_more() {
            return Ok(());
        }
        file.advance(std::mem::take(&mut offset))?;
    }
}

/// Takes a row's line and its cells.
pub(crate) type RowVisitor<'a> = dyn FnMut(usize, &[Cell]) -> Result<()> + 'a;

/// Visits the whole rows in a file's window from an offset on, and gives the offset where they end.
fn visit_delimited_rows(file: &TextFile, mut offset: usize, separator: u8, visit: &mut RowVisitor) -> Result<usize> {
    let text = file.window();
    let mut lines = file.line_counter();
    let mut reader = reader(&text[offset..], separator);
    let mut record = csv::StringRecord::new();
    loop {
        let rest = text[offset + reader.position().byte() as usize..].trim_start_matches(['\n', '\r']);
        let start = text.len() - rest.len();
        let line = lines.line_at(text, start);
        // Files that were joined end to end have a byte-order mark at each seam, which would hide a quote.
        if rest.starts_with(BYTE_ORDER_MARK) {
            offset = start + BYTE_ORDER_MARK.len();
            reader = self::reader(&text[offset..], separator);
            continue;
        }
        if !reader.read_record(&mut record).map_err(|error| at_line(line, error))? {
            return Ok(text.len());
        }
        let end = offset + reader.position().byte() as usize;
        let is_too_long = end - start > LONGEST_ROW + 1;
        if end == text.len() && file.has_more() && !is_too_long {
            return Ok(start);
        }
        let has_line_break = memchr::memchr2(b'\n', b'\r', record.as_slice().as_bytes()).is_some();
        if has_line_break && memchr::memchr_iter(b'"', &text.as_bytes()[start..end]).count() % 2 == 1 {
            return Err(at_line(line, "a quote is opened and never closed"));
        }
        if is_too_long {
            return Err(too_long("line", line));
        }
        let mut cells: Vec<Cell> = record.iter().map(|cell| Cell::delimited(cell, separator)).collect();
        for (column, written) in partly_quoted_cells(&text[start..end], separator) {
            if let Some(cell) = cells.get_mut(column) {
                cell.keep_as_written(written);
            }
        }
        visit(line, &cells)?;
    }
}

/// The cells of a row that go on after their quotes, as `"Hi" he said` does. The parser drops those quotes.
fn partly_quoted_cells(row: &str, separator: u8) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    let mut rest = if row.contains('"') { row } else { "" };
    for column in 0.. {
        let mut after_quotes = rest;
        while let Some(inside) = after_quotes.strip_prefix('"') {
            after_quotes = inside.split_once('"').map_or("", |(_, after)| after);
        }
        let end = memchr::memchr3(separator, b'\n', b'\r', after_quotes.as_bytes()).unwrap_or(after_quotes.len());
        let (unquoted_part, next) = after_quotes.split_at(end);
        if rest.starts_with('"') && !unquoted_part.trim().is_empty() {
            found.push((column, &rest[..rest.len() - next.len()]));
        }
        let Some(next_cell) = next.strip_prefix(char::from(separator)) else { break };
        rest = next_cell;
    }
    found
}

/// As [`visit_delimited_rows`].
fn visit_spaced_rows(file: &TextFile, mut offset: usize, width: usize, visit: &mut RowVisitor) -> Result<usize> {
    let text = file.window();
    let mut lines = file.line_counter();
    while offset < text.len() {
        let (row, rest) = first_line(&text[offset..]);
        if row.len() > LONGEST_ROW {
            return Err(too_long("line", lines.line_at(text, offset)));
        }
        if rest.is_empty() && file.has_more() {
            break;
        }
        let cells: Vec<Cell> = spaced_cells(row, width).into_iter().map(|cell| Cell::delimited(cell, b' ')).collect();
        visit(lines.line_at(text, offset), &cells)?;
        offset = text.len() - rest.len();
    }
    Ok(offset)
}

/// The first cell is a path, and the last takes the rest of the line. Both may have spaces.
fn spaced_cells(row: &str, width: usize) -> Vec<&str> {
    if row.trim_start().starts_with("# ") {
        return Vec::new();
    }
    let (path, mut rest) = split_path(row.trim_start_matches(BYTE_ORDER_MARK).trim());
    let mut cells = vec![path];
    while cells.len() < width {
        rest = rest.trim_start();
        let end = rest.find(char::is_whitespace).filter(|_| cells.len() + 1 < width).unwrap_or(rest.len());
        cells.push(unquoted(&rest[..end]));
        rest = &rest[end..];
    }
    cells
}

fn for_each_object(file: TextFile, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
    let mut header: Vec<String> = Vec::new();
    objects::for_each(file, |line, mut members| {
        let header_is_new = header.is_empty() || !members.iter().map(|(key, _)| key).eq(&header);
        if header_is_new {
            // Of two members with one key, the last counts.
            let mut keys = HashSet::new();
            members.reverse();
            members.retain(|(key, _)| keys.insert(key.clone()));
            members.reverse();
            header = members.iter().map(|(key, _)| key.replace(BYTE_ORDER_MARK, "")).collect();
        }
        let cells: Vec<Cell> = members.iter().map(|&(_, value)| Cell::of_json(value)).collect();
        visit(&Record { line, header: &header, header_is_new, cells: &cells })
    })
}
