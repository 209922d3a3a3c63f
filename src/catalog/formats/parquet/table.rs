//! A Parquet file as a table of videos.

use std::borrow::Cow;

use super::columns::{Column, Meaning};
use super::embedded::LastPage;
use super::file::{ParquetFile, at_row};
use super::hub::HubFeatures;
use super::video_columns::{BytesColumn, VideoCells, member_name};
use crate::catalog::draft::Draft;
use crate::catalog::field::Field;
use crate::catalog::formats::table_rows::{Table, TableRows};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::split_extension;
use crate::catalog::store::FieldValue;
use crate::catalog::text::cells;
use crate::catalog::text::records::{Cell, Record};
use crate::error::{Error, Result};
use crate::source::Source;

pub(in crate::catalog::formats) fn read_table(draft: &mut Draft, table: &Table) -> Result<()> {
    read_shard(draft, table, table.file.file_name(), &LastPage::default(), false)
}

pub(in crate::catalog::formats) fn has_path_column(table: &Table) -> Result<bool> {
    let file = ParquetFile::open(table.file.source())?;
    Ok(table.path_column(&names_of(&value_columns(&file))) != Ok(None))
}

/// The relative paths of embedded videos start with `relative_path`. One shard of several `may_be_empty`.
pub(super) fn read_shard(
    draft: &mut Draft,
    table: &Table,
    relative_path: &[u8],
    last_page: &LastPage,
    may_be_empty: bool,
) -> Result<()> {
    let file = ParquetFile::open(table.file.source())?;
    if may_be_empty && file.metadata.file_metadata().num_rows() == 0 {
        return Ok(());
    }
    let read = Layout::of(&file, table, relative_path, last_page).and_then(|layout| {
        let table = Table::new(table.file.clone(), table.videos, &layout.options)?;
        layout.read(draft, &file, &table)
    });
    read.map_err(|error| error.in_file(&file.source))
}

/// All but bytes, and the index that pandas adds.
fn value_columns(file: &ParquetFile) -> Vec<&Column> {
    let has_values = |column: &&Column| column.meaning != Meaning::Bytes && !column.name.starts_with("__index_level_");
    file.columns.iter().filter(has_values).collect()
}

fn names_of(columns: &[&Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}

/// A file's columns as the table reader sees them. A column of videos stands there with the paths that they had.
struct Layout {
    header: Vec<String>,
    /// For each name in the header, the column to read for it, if any.
    columns: Vec<Option<Column>>,
    /// The entries' own first. The header starts with their names.
    videos: Vec<VideoCells>,
    /// The user's, with what the file says about its columns.
    options: TableOptions,
    class_names: Option<Vec<String>>,
    /// The file's relative path, without its extension.
    stem: Vec<u8>,
}

impl Layout {
    fn of(file: &ParquetFile, table: &Table, relative_path: &[u8], last_page: &LastPage) -> Result<Self> {
        let hub = HubFeatures::of(file);
        let mut options = table.options.clone();
        let mut others = value_columns(file);
        let text_paths = table.path_column(&names_of(&others));
        let videos = BytesColumn::choose(file, &hub, &options.columns, text_paths != Ok(None))?;
        let text_paths = text_paths.ok().flatten().map(|column| others[column]);
        others.retain(|other| videos.iter().all(|video| video.path.is_none_or(|path| path.leaf != other.leaf)));

        let header: Vec<String> = videos.iter().map(|video| video.name.clone()).chain(names_of(&others)).collect();
        if let Some(own) = videos.first() {
            options.columns.path = Some(own.name.clone());
        }
        if options.columns.label.is_none() && options.columns.find_label(&header) == Ok(None) {
            let with_classes: Vec<&String> = header.iter().filter(|name| hub.class_names(name).is_some()).collect();
            options.columns.label = if let [only] = with_classes[..] { Some(only.clone()) } else { None };
        }
        let table = Table::new(table.file.clone(), table.videos, &options)?;
        let roles = table.find_columns(&header, None).map_err(Error::data)?;
        let is_used = table.used_columns(&header).map_err(Error::data)?;

        let mut columns: Vec<Option<Column>> = videos.iter().map(|video| video.path.or(text_paths).cloned()).collect();
        for (position, other) in (videos.len()..).zip(others) {
            let is_decimal = other.meaning == Meaning::Single && roles.uses(position);
            let meaning = if is_decimal { Meaning::SingleAsWritten } else { other.meaning };
            columns.push(is_used[position].then(|| Column { meaning, ..other.clone() }));
        }
        Ok(Self {
            class_names: roles.label.and_then(|label| hub.class_names(&header[label])),
            videos: videos.iter().map(|video| video.open(file, last_page)).collect::<Result<_>>()?,
            stem: split_extension(relative_path).0.to_vec(),
            header,
            columns,
            options,
        })
    }

    fn read(&self, draft: &mut Draft, file: &ParquetFile, table: &Table) -> Result<()> {
        if self.videos.iter().any(|cells| cells.videos.has_large_opaque_pages()) {
            draft.remarks.warn(
                "the videos are compressed again, so reading one unpacks all in its page: if loading is slow, \
                 write the files with Snappy or without compression",
            );
        }
        draft.begin_rows(file.source.clone());
        let first_row = draft.len();
        let mut rows = TableRows::new(table, false);
        file.for_each_row(&self.columns.iter().flatten().collect::<Vec<_>>(), |row, values| {
            let mut values = values.iter();
            let mut value_of = |column: &Option<Column>| column.as_ref().and_then(|_| values.next()?.as_ref());
            let mut cells: Vec<Cell> = Vec::with_capacity(self.header.len());
            let mut paths = Vec::new();
            for (position, column) in self.columns.iter().enumerate() {
                let value = value_of(column);
                if position < self.videos.len() {
                    paths.push(value.and_then(Field::as_str).unwrap_or_default());
                }
                let value = value.filter(|_| position == 0 || position >= self.videos.len());
                cells.push(Cell::new(value.map_or(FieldValue::Absent, |it| FieldValue::Field(Cow::Borrowed(it)))));
            }
            let record = Record { line: row + 1, header: &self.header, header_is_new: row == 0, cells: &cells };
            let count_before = draft.len();
            let pushed = match self.videos.first() {
                Some(own) if !own.is_elsewhere(file, row, paths[0])? => {
                    let (source, relative_path) = self.embedded(file, 0, row, paths[0]);
                    rows.push_with(draft, &record, |draft, row| draft.push_source(&source, &relative_path, row))
                }
                _ => rows.push(draft, &record),
            };
            pushed.map_err(|message| at_row(row, message))?;
            if self.videos.len() > 1 && draft.len() > count_before {
                self.name_videos(draft, file, table, row, &paths)?;
            }
            Ok(())
        })?;
        if let Some(names) = &self.class_names {
            draft.add_class_list(first_row..draft.len(), names.clone());
        }
        rows.finish(draft)
    }

    /// The source in a cell, and its relative path.
    fn embedded(&self, file: &ParquetFile, video: usize, row: usize, path: &str) -> (Source, Vec<u8>) {
        let mut name = member_name(row, path);
        if self.videos.len() > 1 {
            name = format!("{}/{name}", self.header[video]);
        }
        let relative_path = [&self.stem[..], b"/", name.as_bytes()].concat();
        (self.videos[video].source(file, row, name), relative_path)
    }

    /// Gives the draft's last row each column's video, under the column's name.
    fn name_videos(
        &self,
        draft: &mut Draft,
        file: &ParquetFile,
        table: &Table,
        row: usize,
        paths: &[&str],
    ) -> Result<()> {
        let mut named = Vec::new();
        for (video, (cells, &path)) in self.videos.iter().zip(paths).enumerate() {
            let (mut source, relative_path) = self.embedded(file, video, row, path);
            if cells.is_elsewhere(file, row, path)? {
                let Some(path) = cells::path(path).map_err(|message| at_row(row, message))? else { continue };
                source = table.videos.join(&*path).source();
            }
            named.push((self.header[video].as_str(), source, relative_path, 0.0));
        }
        let set = draft.define_sources(named).map_err(|message| at_row(row, message))?;
        draft.set_videos(set);
        Ok(())
    }
}
