//! Annotation files with named columns: CSV, TSV, JSON Lines and JSON.

use std::fmt;
use std::path::{Path, PathBuf};

use super::cells::{self, Cells};
use super::columns::{self, ColumnNames, Columns};
use super::draft::{Draft, Row};
use super::paths::{self, Location};
use super::records::{Layout, Record};
use super::text::{self, at_line, listed, quoted};
use super::{LabelKind, list, names, native};
use crate::error::{Error, Result};
use crate::source::Source;

/// How [`Catalog::from_table`](crate::Catalog::from_table) reads a table.
///
/// A column that is not named here is found under its usual names, such as `path`, `file_name`,
/// `label`, `score`, `start`, `end` and `split`. Case, spaces and punctuation in names do not
/// matter. An empty name means that there is no such column.
#[derive(Clone, Default)]
#[must_use]
pub struct TableOptions {
    pub(super) columns: ColumnNames,
    pub(super) root: Option<PathBuf>,
    pub(super) label_kind: Option<LabelKind>,
    pub(super) classes: Option<Vec<String>>,
    /// The user vouches that the file is a plain list, however much it resembles a dataset's own.
    pub(super) is_plain_list: bool,
    /// A path's first folder is its split, if it has a split's name and there is no split column.
    pub(super) splits_from_folders: bool,
    /// The split of the rows that have none.
    pub(super) default_split: String,
}

impl TableOptions {
    /// Options that find the columns by their usual names, and the kind of label from its values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the column of paths or URLs.
    pub fn path_column(mut self, name: impl Into<String>) -> Self {
        self.columns.path = Some(name.into());
        self
    }

    /// Names the column of labels.
    pub fn label_column(mut self, name: impl Into<String>) -> Self {
        self.columns.label = Some(name.into());
        self
    }

    /// Names the columns with a segment's start and end, in seconds or as `HH:MM:SS.ff`.
    pub fn segment_columns(mut self, start: impl Into<String>, end: impl Into<String>) -> Self {
        (self.columns.start, self.columns.end) = (Some(start.into()), Some(end.into()));
        self
    }

    /// Names the column of splits.
    pub fn split_column(mut self, name: impl Into<String>) -> Self {
        self.columns.split = Some(name.into());
        self
    }

    /// Sets the folder or URL where relative paths start. The default is the table's folder.
    pub fn root(mut self, root: impl AsRef<Path>) -> Self {
        self.root = Some(root.as_ref().to_owned());
        self
    }

    /// Reads each label as one class.
    pub fn single_label(mut self) -> Self {
        self.label_kind = Some(LabelKind::Class);
        self
    }

    /// Reads each label as a list of classes, separated by `,`, `;` or `|`.
    pub fn multi_label(mut self) -> Self {
        self.label_kind = Some(LabelKind::Classes);
        self
    }

    /// Reads each label as a score, even if it is a whole number.
    pub fn scores(mut self) -> Self {
        self.label_kind = Some(LabelKind::Score);
        self
    }

    /// Sets the class names, as [`Catalog::with_classes`](crate::Catalog::with_classes) does.
    pub fn classes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.classes = Some(names.into_iter().map(Into::into).collect());
        self
    }
}

/// Shows the root as a source, which hides a URL's credentials.
impl fmt::Debug for TableOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableOptions")
            .field("columns", &self.columns)
            .field("root", &self.root.as_ref().map(Source::from))
            .field("label_kind", &self.label_kind)
            .finish_non_exhaustive()
    }
}

/// Reads a table, or a list if the file has no header. Extensions say little: lists are often called `.csv`.
pub(super) fn read(draft: &mut Draft, file: &Location, root: &Location, options: &TableOptions) -> Result<()> {
    text::with_text(file, |text| {
        let rows_before = draft.len();
        draft.begin_file(file.source());
        match Layout::detect(text, |header, separator| rate_header(header, separator, &options.columns)) {
            Some(layout) => read_records(draft, text, layout, root, options)?,
            None if options.columns.given().next().is_some() => {
                let names: Vec<&str> = options.columns.given().collect();
                return Err(Error::data(format!("there is no header with a path column and {}", listed(&names))));
            }
            None => {
                if !options.is_plain_list {
                    native::refuse_list(file.file_name(), text)?;
                }
                list::read(draft, text, root)?;
            }
        }
        if draft.len() == rows_before { Err(Error::data("the file lists no videos")) } else { Ok(()) }
    })
}

fn rate_header(header: &[String], separator: u8, names: &ColumnNames) -> usize {
    let known = header.iter().filter(|name| names.is_known(name)).count();
    let path = names.find_path(header);
    match (separator, header.len()) {
        // Anything less is a title, such as "Video list".
        (b' ', width) if width < 2 || known < width || path != Ok(Some(0)) => 0,
        (_, 1) if names.path.is_none() => 0,
        _ if path != Ok(None) => 2 * known + usize::from(header.len() > 1),
        // A header without a path column is still found, to say what is wrong with it.
        _ => usize::from(known > 0 || native::format_of_header(header).is_some()),
    }
}

fn read_records(draft: &mut Draft, text: &str, layout: Layout, root: &Location, options: &TableOptions) -> Result<()> {
    if let Some((line, header)) = layout.header(text) {
        find_columns(&header, &options.columns).map_err(|message| at_line(line, message))?;
    }
    let mut cells = Cells::default();
    cells.has_semicolons = layout.has_semicolons();
    let mut columns = Columns::default();
    let mut absent: Vec<&str> = options.columns.given().collect();
    let mut last_header = Vec::new();
    layout.for_each(text, |record| {
        if record.header_is_new {
            columns = find_columns(record.header, &options.columns)?;
            absent.retain(|name| columns::position(record.header, name).is_none());
            last_header = record.header.to_vec();
            if draft.label_kind.is_none() && draft.classes.is_none() {
                draft.label_kind = columns.label.and_then(|column| columns::kind_named(&record.header[column]));
            }
        }
        push_record(draft, record, columns, &mut cells, root, options)
    })?;
    match absent.first() {
        Some(name) if !last_header.is_empty() => {
            Err(Error::data(format!("there is no column `{name}`; the columns are {}", listed(&last_header))))
        }
        _ => Ok(()),
    }
}

fn find_columns(header: &[String], names: &ColumnNames) -> Result<Columns, String> {
    if names.find_path(header)?.is_some() {
        return names.find(header);
    }
    Err(match (native::format_of_header(header), &names.path) {
        (_, Some(name)) => format!("there is no column `{name}`; the columns are {}", listed(header)),
        (Some(format), None) => format.refusal(),
        (None, None) => {
            format!("none of the columns {} is known as the path: {}", listed(header), columns::how_to_name("path"))
        }
    })
}

fn push_record(
    draft: &mut Draft,
    record: &Record,
    columns: Columns,
    cells: &mut Cells,
    root: &Location,
    options: &TableOptions,
) -> Result<(), String> {
    let Some(path) = cells::path(record.cell(columns.path))? else { return Ok(()) };
    if !names::has_any_extension(&path) && !paths::is_url(path.as_bytes()) && !root.join(&*path).is_file() {
        return Err(format!("{} has no extension and is not a file: correct it, or remove the row", quoted(&path)));
    }
    let split = match (record.cell(columns.split), path.trim_start_matches("./").split_once('/')) {
        ("", Some((folder, _))) if options.splits_from_folders && names::is_split_folder(folder.as_bytes()) => folder,
        ("", _) => &options.default_split,
        (split, _) => split,
    };
    let label = cells.label(record.cell(columns.label), draft.label_kind)?;
    let segment = cells.segment(record.cell(columns.start), record.cell(columns.end))?;
    draft.push_file(root, path.as_bytes(), Row { line: record.line, label: &label, segment, split })
}
