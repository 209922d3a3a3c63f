//! Annotation files with named columns: CSV, TSV, JSON Lines and JSON.

use super::input::FormatInput;
use super::table_rows::{Table, TableRows};
use super::{list, lookalikes};
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::message::{at_line, listed};
use crate::catalog::text::columns::{self, ColumnNames};
use crate::catalog::text::{TableLayout, TextFile, with_text_file};
use crate::catalog::tree::{refuse_unfinished, refuse_unfinished_copy};

/// Reads a table, or a list if the file has no header. Extensions say little: lists are often called `.csv`.
///
/// Unless the user says that it `is_plain_list`, one that resembles a known dataset's is refused.
pub(super) fn read(draft: &mut Draft, input: &FormatInput, is_plain_list: bool) -> Result<()> {
    let file = input.location();
    if file.file_name().starts_with(b"metadata.") {
        refuse_unfinished(&file.parent())?;
    }
    refuse_unfinished_copy(&input.videos)?;
    read_table(draft, &Table { is_plain_list, ..Table::new(file, &input.videos, &input.options)? })
}

pub(super) fn read_table(draft: &mut Draft, table: &Table) -> Result<()> {
    let delimiter = table.options.checked_delimiter()?;
    with_text_file(&table.file, |file| {
        draft.begin_file(&table.file);
        let rate = |header: &[String], separator| rate_header(header, separator, &table.options.columns);
        match TableLayout::detect(file.window(), delimiter, rate) {
            Some(layout) => read_records(draft, table, file, layout),
            None => read_list(draft, table, &file.into_whole()?),
        }
    })
}

fn read_records(draft: &mut Draft, table: &Table, file: TextFile, layout: TableLayout) -> Result<()> {
    if let Some((line, header)) = layout.header(file.window()) {
        table.roles(&header).map_err(|message| at_line(line, message))?;
    }
    let mut rows = TableRows::new(draft, table, layout.has_semicolons());
    layout.for_each(file, |record| rows.push(draft, record, &table.declared, None))?;
    rows.finish(draft)
}

fn read_list(draft: &mut Draft, table: &Table, text: &str) -> Result<()> {
    let given_names: Vec<_> = table.options.columns.given().collect();
    if !given_names.is_empty() {
        return Err(Error::data(format!("there is no header with a path column and {}", listed(&given_names))));
    }
    if !table.is_plain_list
        && let Some(refusal) = lookalikes::list_refusal(table.file.file_name(), text)
    {
        return Err(Error::data(refusal));
    }
    list::read_text(draft, text, table.videos, table.options.checked_delimiter()?)
}

fn rate_header(header: &[String], separator: u8, names: &ColumnNames) -> usize {
    let known = header.iter().filter(|name| names.is_known(name)).count();
    let has_only_column_names = || header.iter().all(|name| names.is_known(name) || columns::is_passed_over(name));
    let path = names.find_path(header);
    match (separator, header.len()) {
        // Anything less is a title, such as "Video list" or "Video length".
        (b' ', _) if known < 2 || !has_only_column_names() || path != Ok(Some(0)) => 0,
        (_, 1) if names.path.is_none() => 0,
        _ if path != Ok(None) => 2 * known + usize::from(header.len() > 1),
        // A header without a path column is still found, to say what is wrong with it.
        _ => usize::from(known > 0 || lookalikes::table_refusal(header).is_some()),
    }
}
