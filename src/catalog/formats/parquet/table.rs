//! A Parquet file as a table of videos.

use std::borrow::Cow;
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::columns::{Column, Meaning};
use super::embedded::{EmbeddedVideos, LastPage};
use super::file::{ParquetFile, at_row};
use super::hub::HubFeatures;
use super::video_columns::{BytesColumn, member_name};
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::catalog::draft::Draft;
use crate::catalog::field::Field;
use crate::catalog::formats::data_files::DataFiles;
use crate::catalog::formats::table_rows::{Table, TableRows};
use crate::catalog::formats::table_videos::VideoColumns;
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, folders_of, partition, without_extension};
use crate::catalog::store::{FieldValue, Place};
use crate::catalog::text::{Cell, Record, cells};

/// The files are parts of one table, so some may be empty.
pub(in crate::catalog::formats) fn read(draft: &mut Draft, files: &DataFiles) -> Result<()> {
    let last_page = LastPage::default();
    files.read_each(draft, |draft, table, path| read_part(draft, table, path, &last_page))
}

pub(in crate::catalog::formats) fn read_table(draft: &mut Draft, table: Table) -> Result<()> {
    let file = table.file.clone();
    read_part(draft, table, file.file_name(), &LastPage::default()).map_err(|error| error.in_file(file.source()))
}

/// Whether the table has a column of videos or of their paths. One that cannot be read may have.
pub(in crate::catalog::formats) fn names_videos(file: &Location, options: &TableOptions) -> bool {
    let Ok(file) = ParquetFile::open(file.source()) else { return true };
    let embedded = BytesColumn::choose(&file, &HubFeatures::of(&file), &options.columns, true);
    options.columns.find_path(&names_of(&value_columns(&file))) != Ok(None) || !embedded.is_ok_and(|it| it.is_empty())
}

/// The relative paths of embedded videos start with `relative_path`.
fn read_part(draft: &mut Draft, mut table: Table, relative_path: &[u8], last_page: &LastPage) -> Result<()> {
    let file = ParquetFile::open(table.file.source())?;
    if file.metadata.file_metadata().num_rows() == 0 {
        return Ok(());
    }
    Layout::of(draft, &file, &mut table, relative_path, last_page)?.read(draft, &file, &table)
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
    /// The entries' own first, each with whether a cell may hold only a path. The header starts with their names.
    videos: Vec<(Arc<EmbeddedVideos>, bool)>,
    /// The values that the file's folders give all its rows. The header ends with their names.
    partitions: Vec<String>,
    /// The file's relative path, without its extension.
    stem: Vec<u8>,
}

impl Layout {
    /// Adds what the file declares about its columns to the table.
    fn of(
        draft: &mut Draft,
        file: &ParquetFile,
        table: &mut Table,
        relative_path: &[u8],
        last_page: &LastPage,
    ) -> Result<Self> {
        let hub = HubFeatures::of(file);
        let names = &table.options.columns;
        let mut others = value_columns(file);
        let text_paths = names.find_path(&names_of(&others));
        let videos = BytesColumn::choose(file, &hub, names, text_paths != Ok(None))?;
        let text_paths = text_paths.ok().flatten().map(|column| others[column]);
        others.retain(|other| videos.iter().all(|video| video.path.is_none_or(|path| path.leaf != other.leaf)));

        let mut header: Vec<String> = videos.iter().map(|video| video.name.clone()).chain(names_of(&others)).collect();
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut partitions = Vec::new();
        for (name, value) in folders_of(relative_path).filter_map(partition) {
            let name = decoded(name);
            if !header.contains(&name) {
                draft.rows.corrections.has_other_rows = true;
                header.push(name);
                partitions.push(if value == "__HIVE_DEFAULT_PARTITION__" { String::new() } else { decoded(value) });
            }
        }
        table.declared.path = (!videos.is_empty()).then_some(0);
        table
            .declared
            .classes
            .splice(..0, header.iter().filter_map(|name| Some((name.clone(), hub.class_names(name)?))));
        let roles = table.roles(&header).map_err(Error::data)?;
        let named_videos = VideoColumns::find(&header, roles.path, names);

        let mut columns: Vec<Option<Column>> = videos.iter().map(|video| video.path.or(text_paths).cloned()).collect();
        for (position, other) in (videos.len()..).zip(others) {
            let has_role = roles.uses(position);
            let was_misread = matches!(other.meaning, Meaning::Duration(_))
                || (roles.split == Some(position) && table.declared.class_names(&other.name).is_some());
            draft.rows.corrections.has_other_rows |= has_role && was_misread;
            let meaning =
                if other.meaning == Meaning::Single && has_role { Meaning::SingleAsWritten } else { other.meaning };
            let is_used = has_role || named_videos.uses(position) || names.keeps(&other.name);
            columns.push(is_used.then(|| Column { meaning, ..other.clone() }));
        }
        Ok(Self {
            videos: videos
                .iter()
                .map(|video| Ok((video.open(file, last_page)?, video.path.is_some())))
                .collect::<Result<_>>()?,
            stem: without_extension(relative_path).to_vec(),
            header,
            columns,
            partitions,
        })
    }

    fn read(&self, draft: &mut Draft, file: &ParquetFile, table: &Table) -> Result<()> {
        if self.videos.iter().any(|(videos, _)| videos.has_large_opaque_pages()) {
            log::warn!(
                "{}: the videos are compressed again, so reading one unpacks all in its page: if loading is slow, \
                 write the file with Snappy or without compression",
                file.source.name().escape_debug()
            );
        }
        draft.begin(file.source.clone(), "row");
        let mut rows = TableRows::new(draft, table, false);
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
            cells.extend(self.partitions.iter().map(|value| Cell::delimited(value, b',')));
            let record = Record { line: row + 1, header: &self.header, header_is_new: row == 0, cells: &cells };
            let count_before = draft.len();
            let embedded = if self.videos.is_empty() { None } else { self.embedded(file, 0, row, paths[0])? };
            let video = embedded.as_ref().map(|(source, relative_path)| Place::Source(source, relative_path));
            rows.push(draft, &record, &table.declared, video).map_err(|message| at_row(row, message))?;
            if self.videos.len() > 1 && draft.len() > count_before {
                self.name_videos(draft, file, table, row, &paths)?;
            }
            Ok(())
        })?;
        rows.finish(draft)
    }

    /// The source in a cell, and its relative path. `None` if the cell has only the path of a file.
    fn embedded(&self, file: &ParquetFile, video: usize, row: usize, path: &str) -> Result<Option<(Source, Vec<u8>)>> {
        let (videos, may_be_path) = &self.videos[video];
        // A row with neither counts as embedded, and fails when it is read.
        if *may_be_path && !path.is_empty() && !videos.has(file, row)? {
            return Ok(None);
        }
        let mut name = member_name(row, path);
        if self.videos.len() > 1 {
            name = format!("{}/{name}", self.header[video]);
        }
        let relative_path = [&self.stem[..], b"/", name.as_bytes()].concat();
        Ok(Some((Source::packed(file.source.clone(), file.stamp(), name, videos.clone(), row), relative_path)))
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
        for (video, (name, &path)) in self.header.iter().zip(paths).enumerate() {
            let added = match self.embedded(file, video, row, path)? {
                Some((source, relative_path)) => draft.add_video(name, Place::Source(&source, &relative_path), 0.0),
                None => match cells::path(path).map_err(|message| at_row(row, message))? {
                    Some(path) => draft.add_video(name, Place::Source(&table.videos.join(&*path).source(), b""), 0.0),
                    None => Ok(()),
                },
            };
            added.map_err(|message| at_row(row, message))?;
        }
        Ok(())
    }
}
