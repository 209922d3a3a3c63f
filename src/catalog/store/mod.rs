//! A catalog in memory, in columns, so that a million rows take tens of megabytes.

mod catalog;
mod labels;
mod locations;
mod rows;
mod strings;

pub use self::catalog::Catalog;
pub(crate) use self::catalog::{LoaderTables, no_such_split};
pub(crate) use self::labels::{LabelColumn, LabelError, Labels, MOST_CLASSES, UNLABELLED};
pub(crate) use self::locations::{LocationsBuilder, Shard};
pub(crate) use self::rows::{Rows, SplitColumn};
pub(crate) use self::strings::Strings;
