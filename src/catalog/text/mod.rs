//! Annotation files as people save them: from bytes to lines and records, and from cells to values.
//!
//! Only `file` and `class_file` read from storage. The rest work on strings.

pub(crate) mod annotations;
mod cell;
pub(crate) mod cells;
pub(crate) mod class_file;
mod class_names;
pub(crate) mod columns;
pub(crate) mod file;
mod label_map;
pub(crate) mod labels;
pub(crate) mod lines;
mod objects;
pub(crate) mod records;
