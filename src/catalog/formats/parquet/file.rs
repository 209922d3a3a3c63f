//! An open Parquet file: its footer, and its rows.

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::arrow::duration_units;
use super::columns::{self, Column, Meaning};
use super::input::{Input, damaged};
use super::values::ColumnCursor;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{Source, Stamp, Storage};
use crate::catalog::field::Field;
use crate::catalog::message::{listed, quoted};

/// A few bytes can stand for any number of equal rows.
const MOST_ROWS: u64 = 200_000_000;

pub(crate) struct ParquetFile {
    pub source: Source,
    pub columns: Vec<Column>,
    pub(super) input: Input,
    pub(super) metadata: ParquetMetaData,
}

impl ParquetFile {
    /// Reads the footer alone.
    pub fn open(source: Source) -> Result<Self> {
        let input = Input::new(source.open()?);
        let metadata = read_footer(&input).map_err(|error| error.in_file(&source))?;
        let columns = columns::of_schema(metadata.file_metadata().schema_descr());
        let mut file = Self { source, columns, input, metadata };
        let units = file.written_note("ARROW:schema").and_then(|note| duration_units(note, file.columns.len()));
        for (column, unit) in file.columns.iter_mut().zip(units.unwrap_or_default()) {
            column.meaning = unit.map_or(column.meaning, Meaning::Duration);
        }
        Ok(file)
    }

    pub fn stamp(&self) -> Stamp {
        self.input.storage.stamp()
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    pub fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| {
            let message = format!("there is no column {}; the columns are {}", quoted(name), listed(&self.names()));
            Error::data(message).in_file(&self.source)
        })
    }

    /// What the writer noted in the footer under this key, as JSON.
    pub fn note(&self, key: &str) -> Option<serde_json::Value> {
        serde_json::from_str(self.written_note(key)?).ok()
    }

    fn written_note(&self, key: &str) -> Option<&str> {
        self.metadata.file_metadata().key_value_metadata()?.iter().find(|note| note.key == key)?.value.as_deref()
    }

    /// Visits each row's number, from 0, and its values in these columns. No other column is read.
    pub fn for_each_row(
        &self,
        columns: &[&Column],
        mut visit: impl FnMut(usize, &mut [Option<Field>]) -> Result<()>,
    ) -> Result<()> {
        let mut read = || {
            let mut row = 0;
            let mut values = vec![None; columns.len()];
            for group in self.metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
                let cursors = columns.iter().map(|column| ColumnCursor::new(&self.input, column, group));
                let mut cursors: Vec<ColumnCursor> = cursors.collect::<Result<_>>()?;
                for _ in 0..group.num_rows() {
                    for (value, cursor) in values.iter_mut().zip(&mut cursors) {
                        *value = cursor.next_row()?;
                    }
                    visit(row, &mut values)?;
                    row += 1;
                }
            }
            self.input.storage.check_unchanged()
        };
        read().map_err(|error| error.in_file(&self.source))
    }
}

/// `row` counts from 0, and the message from 1.
pub(crate) fn at_row(row: usize, message: impl std::fmt::Display) -> Error {
    Error::data(format!("row {}: {message}", row + 1))
}

fn read_footer(input: &Input) -> Result<ParquetMetaData> {
    check_ends(&*input.storage)?;
    let metadata = input.call(|| ParquetMetaDataReader::new().parse_and_finish(input))?;
    let mut rows = 0_u64;
    for group in metadata.row_groups() {
        let in_group = u64::try_from(group.num_rows()).map_err(|_| damaged("a row count is negative"))?;
        rows = rows.saturating_add(in_group);
    }
    if rows > MOST_ROWS {
        let message = format!("the file has over {} million rows, the limit for one", MOST_ROWS / 1_000_000);
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    if rows != metadata.file_metadata().num_rows() as u64 {
        return Err(damaged("its row counts disagree"));
    }
    Ok(metadata)
}

/// Names the usual reasons why a file is not Parquet.
fn check_ends(storage: &dyn Storage) -> Result<()> {
    const LFS_POINTER: &[u8] = b"version https://git-lfs";
    let mut end = [0; 4];
    storage.read_fully(storage.len().saturating_sub(4), &mut end)?;
    if &end == b"PAR1" {
        return Ok(());
    }
    let mut start = [0; LFS_POINTER.len()];
    storage.read_fully(0, &mut start)?;
    Err(if &end == b"PARE" {
        Error::new(ErrorKind::Unsupported, "this Parquet file is encrypted")
    } else if start.starts_with(b"PAR1") {
        Error::data("the Parquet file lacks its end: download it again, or convert it anew and close the writer")
    } else if start == LFS_POINTER {
        Error::data("this is a Git LFS pointer, and not the file itself: run `git lfs pull`")
    } else {
        Error::data("this is not a Parquet file")
    })
}
