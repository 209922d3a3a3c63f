//! Which videos a dataset has, and their labels.
//!
//! A reader in `formats` adds rows to a `Draft`. Labels and relative paths depend on all the rows,
//! so they are settled last, when the draft becomes a [`Catalog`].

// In layers: a module uses only those in the groups above its own.

mod message;
mod paths;
mod spelling;

mod field;
mod label;

mod entry;
pub(crate) mod json;

mod store;

mod text;

mod lerobot_options;
mod options;

mod draft;

mod tree;

mod formats;

mod constructors;

pub(crate) use self::draft::Draft;
pub use self::entry::{Entry, NamedVideo};
pub use self::field::{Field, Fields};
pub(crate) use self::formats::{Format, FormatInput, SAMPLE_KEY, is_listed_video, sample_members};
pub(crate) use self::label::LabelKind;
pub use self::label::{Label, LabeledBox, LabeledSegment};
pub use self::lerobot_options::LeRobotOptions;
pub(crate) use self::message::{at_line, listed, quoted, redacted};
pub use self::options::TableOptions;
pub(crate) use self::paths::{Location, SplitRole, has_extension, is_parquet, is_video, split_role};
pub(crate) use self::spelling::folded;
pub use self::store::Catalog;
pub(crate) use self::store::{SHARED_FILE, Shared, for_each_shared, no_such_split};
pub(crate) use self::text::class_file::read as read_class_file;
pub(crate) use self::text::columns::ColumnNames;
pub(crate) use self::text::{line_of, with_small_text};
pub(crate) use self::tree::{PREPARED_MARKER, UNFINISHED_PREFIX};

#[cfg(test)]
mod tests;
