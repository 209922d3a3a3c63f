//! Annotation files as people save them: from bytes to lines and records, and from cells to values.
//!
//! Only `file` and `class_file` read from storage. The rest work on strings.

pub(crate) mod annotations;
mod cell;
pub(crate) mod cells;
pub(crate) mod class_file;
pub(crate) mod columns;
pub(crate) mod crop;
mod file;
mod label;
mod label_map;
mod lines;
mod objects;
mod records;

pub(crate) use self::cell::Cell;
pub(crate) use self::cells::{CellReader, is_digits, number};
pub(crate) use self::file::{TextFile, line_of, with_small_text, with_text, with_text_file};
pub(crate) use self::label::{LabelValue, SAY_THE_KIND, WrittenLabel};
pub(crate) use self::lines::*;
pub(crate) use self::records::{Record, TableLayout, for_each_row_from};
