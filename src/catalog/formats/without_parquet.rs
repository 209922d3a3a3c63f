//! Stands in for the readers that need the `parquet` feature, in a build without it.

use super::input::FormatInput;
use super::table_rows::Table;
use crate::catalog::draft::Draft;
use crate::catalog::options::TableOptions;
use crate::catalog::paths::Location;
use crate::error::{Error, ErrorKind, Result};

pub(super) mod parquet {
    use super::*;

    pub fn read(_: &mut Draft, input: &FormatInput) -> Result<()> {
        Err(refusal(&input.location()))
    }

    pub fn read_folder(_: &mut Draft, root: &Location, paths: &[&[u8]], _: &TableOptions) -> Result<()> {
        Err(refusal(&root.join(paths[0])))
    }

    pub fn read_table(_: &mut Draft, table: &Table) -> Result<()> {
        Err(refusal(&table.file))
    }

    pub fn has_path_column(table: &Table) -> Result<bool> {
        Err(refusal(&table.file))
    }

    fn refusal(file: &Location) -> Error {
        let message = "reading Parquet needs tch-video's `parquet` feature: turn that on, or convert it to CSV";
        Error::new(ErrorKind::Unsupported, message).in_file(file.source())
    }
}

pub(super) mod lerobot {
    use super::*;

    pub fn read(_: &mut Draft, input: &FormatInput) -> Result<()> {
        let message = "reading a LeRobot dataset needs tch-video's `parquet` feature";
        Err(Error::new(ErrorKind::Unsupported, message).in_file(input.location().source()))
    }
}
