//! A catalog in memory, in columns, so that a million rows take tens of megabytes besides their fields.

mod catalog;
mod cell_type;
mod classes;
mod concat;
mod fields;
mod fingerprint;
mod labels;
mod lists;
mod locations;
mod part;
mod robot;
mod rows;
mod shared;
mod strings;
mod videos;

pub use self::catalog::Catalog;
pub(crate) use self::catalog::no_such_split;
pub(crate) use self::classes::{Classes, MOST_CLASSES};
pub(crate) use self::concat::add_names;
pub(crate) use self::fields::{ComputedFields, FieldId, FieldValue};
pub(crate) use self::labels::{LabelColumn, LabelError, Labels, UNLABELLED};
pub(crate) use self::locations::{LocationsBuilder, Shard};
pub(crate) use self::rows::{Corrections, Details, RobotSample, Rows, SplitColumn, StoredBox, StoredSegment};
pub(crate) use self::rows::{Share, Shared};
pub(crate) use self::shared::{SHARED_FILE, SharedFile};
pub(crate) use self::strings::Strings;
pub(crate) use self::videos::{NamedVideos, VideoSet};
