//! A catalog in memory, in columns, so that a million rows take tens of megabytes besides their fields.

mod catalog;
mod cell_type;
mod classes;
mod column;
mod concat;
mod episode_split;
mod fields;
mod fingerprint;
mod locations;
mod part;
mod robot;
mod rows;
mod shared;
mod statistics;
mod summary;

pub use self::catalog::Catalog;
pub(crate) use self::catalog::no_such_split;
pub(crate) use self::classes::{Classes, LabelError, MOST_CLASSES, NO_CLASS};
pub(crate) use self::concat::add_names;
pub(crate) use self::fields::FieldValue;
pub(crate) use self::locations::Place;
pub(crate) use self::rows::{Rows, Share, Shared, StoredVideo};
pub(crate) use self::shared::{SHARED_FILE, for_each_shared};
#[cfg(feature = "parquet")]
pub(crate) use self::{
    fields::ComputedFields,
    rows::RobotSample,
    statistics::{Statistics, StatisticsTable},
};
