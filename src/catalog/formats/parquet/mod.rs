//! Parquet files: tables, and videos that are stored in them.

mod arrow;
mod columns;
mod embedded;
mod file;
mod hub;
mod input;
mod table;
mod values;
mod video_columns;

pub(super) use self::columns::{Column, Meaning};
pub(super) use self::embedded::{EmbeddedVideos, LastPage};
pub(super) use self::file::{ParquetFile, at_row};
pub(super) use self::table::{names_videos, read, read_table};
