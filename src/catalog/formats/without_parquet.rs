//! Stands in for the readers that need the `parquet` feature, in a build without it.

use super::data_files::DataFiles;
use super::input::FormatInput;
use super::table_rows::Table;
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::draft::Draft;
use crate::catalog::options::TableOptions;
use crate::catalog::paths::Location;

pub(super) fn read(_: &mut Draft, files: &DataFiles) -> Result<()> {
    Err(refusal(&files.locations[0]))
}

pub(super) fn read_table(_: &mut Draft, table: Table) -> Result<()> {
    Err(refusal(&table.file))
}

pub(super) fn read_lerobot(_: &mut Draft, input: &FormatInput) -> Result<()> {
    Err(refusal(&input.location()))
}

/// Any may.
pub(super) fn names_videos(_: &Location, _: &TableOptions) -> bool {
    true
}

fn refusal(file: &Location) -> Error {
    let message = "reading Parquet needs tch-video's `parquet` feature: turn that on, or convert it to CSV";
    Error::new(ErrorKind::Unsupported, message).in_file(file.source())
}
