//! Annotation files with named columns: CSV, TSV, JSON Lines and JSON.

use std::borrow::Cow;

use super::input::FormatInput;
use super::{charades, list, lookalikes};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::entry::LabelKind;
use crate::catalog::message::{at_line, listed, quoted};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, has_any_extension, is_url};
use crate::catalog::text::cells::{self, CellReader};
use crate::catalog::text::columns::{self, ColumnNames, Columns, position};
use crate::catalog::text::file::with_text;
use crate::catalog::text::records::{Record, TableLayout};
use crate::catalog::tree::{PreparedVersion, refuse_unfinished, refuse_unfinished_copy};
use crate::error::{Error, Result};

/// Reads a table, or a list if the file has no header. Extensions say little: lists are often called `.csv`.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    TableFile::of(input)?.read(draft)
}

/// The user vouches that the file is a plain list, however much it resembles a known dataset's.
pub(super) fn read_plain_list(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    TableFile { refuses_lookalikes: false, ..TableFile::of(input)? }.read(draft)
}

pub(super) struct TableFile<'a> {
    file: Location,
    /// Where its paths start.
    videos: &'a Location,
    options: &'a TableOptions,
    refuses_lookalikes: bool,
    /// `prepare` wrote it, so its paths are exactly the files' names.
    is_literal: bool,
}

impl<'a> TableFile<'a> {
    pub fn new(file: Location, videos: &'a Location, options: &'a TableOptions) -> Result<Self> {
        let is_literal = file.file_name() == b"metadata.jsonl" && PreparedVersion::of(&file.parent())?.is_some();
        Ok(Self { file, videos, options, refuses_lookalikes: true, is_literal })
    }

    fn of(input: &'a FormatInput) -> Result<Self> {
        let file = input.location();
        if file.file_name().starts_with(b"metadata.") {
            refuse_unfinished(&file.parent())?;
        }
        refuse_unfinished_copy(&input.videos)?;
        Self::new(file, &input.videos, &input.options)
    }

    /// Whether the first record has a column of paths.
    pub fn has_path_column(&self) -> Result<bool> {
        let delimiter = self.options.checked_delimiter()?;
        with_text(&self.file, |text| {
            let mut has_paths = false;
            if let Some(layout) = self.layout(text, delimiter) {
                let _stopped = layout.for_each(text, |record| {
                    has_paths = self.options.columns.find_path(record.header) != Ok(None);
                    Err("one record is enough".into())
                });
            }
            Ok(has_paths)
        })
    }

    pub fn read(&self, draft: &mut Draft) -> Result<()> {
        let delimiter = self.options.checked_delimiter()?;
        with_text(&self.file, |text| self.read_text(draft, text, delimiter))
    }

    fn read_text(&self, draft: &mut Draft, text: &str, delimiter: Option<u8>) -> Result<()> {
        let rows_before = draft.len();
        draft.begin_file(self.file.source());
        let given_names: Vec<&str> = self.options.columns.given().collect();
        if let Some(layout) = self.layout(text, delimiter) {
            self.read_records(draft, text, layout)?;
        } else if !given_names.is_empty() {
            return Err(Error::data(format!("there is no header with a path column and {}", listed(&given_names))));
        } else if let Some(refusal) =
            lookalikes::list_refusal(self.file.file_name(), text).filter(|_| self.refuses_lookalikes)
        {
            return Err(Error::data(refusal));
        } else {
            list::read_text(draft, text, self.videos, delimiter)?;
        }
        if draft.len() == rows_before { Err(Error::data("the file lists no videos")) } else { Ok(()) }
    }

    fn layout(&self, text: &str, delimiter: Option<u8>) -> Option<TableLayout> {
        TableLayout::detect(text, delimiter, |header, separator| rate_header(header, separator, &self.options.columns))
    }

    fn read_records(&self, draft: &mut Draft, text: &str, layout: TableLayout) -> Result<()> {
        let names = &self.options.columns;
        if let Some((line, header)) = layout.header(text) {
            find_columns(&header, names).map_err(|message| at_line(line, message))?;
        }
        let mut reader = RecordReader {
            table: self,
            cells: CellReader::new(layout.has_semicolons()),
            columns: Columns::default(),
            has_charades_actions: false,
            chosen: Vec::new(),
        };
        let mut absent: Vec<&str> = names.given().collect();
        let mut last_header = Vec::new();
        layout.for_each(text, |record| {
            if record.header_is_new {
                reader.choose_columns(draft, record)?;
                absent.retain(|name| position(record.header, name).is_none());
                last_header = record.header.to_vec();
            }
            reader.push(draft, record)
        })?;
        if let Some(name) = absent.first().filter(|_| !last_header.is_empty()) {
            return Err(Error::data(no_such_column(name, &last_header)));
        }
        reader.describe(draft, &last_header);
        Ok(())
    }
}

/// Turns the records of one file into rows.
struct RecordReader<'a> {
    table: &'a TableFile<'a>,
    cells: CellReader,
    columns: Columns,
    has_charades_actions: bool,
    /// Each role that any record had a column for, with the first such column's name.
    chosen: Vec<(&'static str, String)>,
}

impl RecordReader<'_> {
    fn choose_columns(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        let names = &self.table.options.columns;
        self.columns = find_columns(record.header, names)?;
        let announced_kind = |label: Option<usize>| columns::kind_named(&record.header[label?]);
        let has_no_class_column = names.label.is_none()
            && (self.columns.label.is_none() || announced_kind(self.columns.label) == Some(LabelKind::Score))
            && draft.label_kind != Some(LabelKind::Score);
        let actions =
            charades::actions_column(record).filter(|&it| has_no_class_column || self.columns.label == Some(it));
        if actions.is_some() && !self.has_charades_actions {
            draft.add_class_list(0..0, charades::class_names());
            draft.remarks.note("labels as in Charades: the classes of a video's actions, without their times");
        }
        self.has_charades_actions = actions.is_some();
        self.columns.label = actions.or(self.columns.label);
        if draft.label_kind.is_none() && draft.classes.is_none() {
            draft.label_kind = announced_kind(self.columns.label);
        }
        for (role, column) in self.columns.roles() {
            if self.chosen.iter().all(|(known_role, _)| *known_role != role) {
                self.chosen.push((role, record.header[column].clone()));
            }
        }
        Ok(())
    }

    fn push(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        let Some(path) = self.path(record)? else { return Ok(()) };
        let columns = self.columns;
        let label = if self.has_charades_actions {
            charades::label(record.cell(columns.label))?.into()
        } else {
            self.cells.label(record.cell(columns.label), draft.label_kind)?
        };
        let segment = self.cells.segment(record.cell(columns.start), record.cell(columns.end))?;
        let split =
            if self.table.is_literal { record.untrimmed_cell(columns.split) } else { record.cell(columns.split) };
        draft.push_file(self.table.videos, &path, Row { line: record.line, label: &label, segment, split })
    }

    /// `None` for litter.
    fn path<'r>(&self, record: &'r Record) -> Result<Option<Cow<'r, [u8]>>, String> {
        if self.table.is_literal {
            return literal_path(record, self.columns).map(Some);
        }
        let Some(path) = cells::path(record.cell(self.columns.path))? else { return Ok(None) };
        if !has_any_extension(&path) && !is_url(path.as_bytes()) && !self.table.videos.join(&*path).is_file() {
            return Err(format!("{} has no extension and is not a file: correct it, or remove the row", quoted(&path)));
        }
        Ok(Some(match path {
            Cow::Borrowed(path) => path.as_bytes().into(),
            Cow::Owned(path) => path.into_bytes().into(),
        }))
    }

    /// Names the columns that were chosen, and one that may have been meant as the label.
    fn describe(&self, draft: &mut Draft, header: &[String]) {
        let chosen: Vec<String> = self.chosen.iter().map(|(role, name)| format!("{role} {}", quoted(name))).collect();
        draft.remarks.note(format!("columns: {}", chosen.join(", ")));

        let label = self.chosen.iter().find(|(role, _)| *role == "label").map(|(_, name)| name.as_str());
        let is_weak_choice = label.is_none_or(|name| columns::kind_named(name) == Some(LabelKind::Score));
        let options = self.table.options;
        if !is_weak_choice || options.columns.label.is_some() || options.label_kind == Some(LabelKind::Score) {
            return;
        }
        if let Some(other) = header.iter().find(|name| columns::may_hold_classes(name)) {
            let chosen = label.map_or("no column".to_owned(), quoted);
            let advice = columns::how_to_name("label");
            draft.remarks.warn(format!("{chosen} is taken for the label; if {} is meant, {advice}", quoted(other)));
        }
    }
}

/// JSON strings are text, so `prepare` gives any other name as an array of its bytes.
fn literal_path<'r>(record: &'r Record, columns: Columns) -> Result<Cow<'r, [u8]>, String> {
    let path: Cow<[u8]> = match record.cell(record.header.iter().position(|name| name == "file_name_bytes")) {
        "" => record.untrimmed_cell(columns.path).as_bytes().into(),
        bytes => {
            serde_json::from_str::<Vec<u8>>(bytes).map_err(|_| "`file_name_bytes` is not an array of bytes")?.into()
        }
    };
    if path.is_empty() || path.contains(&0) { Err("the path is empty, or has a NUL in it".into()) } else { Ok(path) }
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

fn find_columns(header: &[String], names: &ColumnNames) -> Result<Columns, String> {
    if names.find_path(header)?.is_some() {
        return names.find(header);
    }
    if let Some(name) = &names.path {
        return Err(no_such_column(name, header));
    }
    if let Some(name) = header.iter().find(|name| name.ends_with("file_names")) {
        return Err(format!("the column {} holds lists of videos, but a row can have only one", quoted(name)));
    }
    Err(lookalikes::table_refusal(header).unwrap_or_else(|| {
        format!("none of the columns {} is known as the path: {}", listed(header), columns::how_to_name("path"))
    }))
}

fn no_such_column(name: &str, header: &[String]) -> String {
    format!("there is no column {}; the columns are {}", quoted(name), listed(header))
}
