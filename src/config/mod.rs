//! From what the user said, a [`Config`], to what will happen, the [`Settings`].

mod box_fields;
mod clip_cache;
mod datasets;
mod fields;
mod mode;
mod preset;
mod rank;
mod request;
mod resolve;
mod said;
mod settings;
mod shape;
mod slips;
mod tables;
mod view;

pub(crate) use box_fields::{BoxFields, earlier_places};
pub(crate) use clip_cache::CacheChoice;
pub use clip_cache::ClipCache;
pub(crate) use fields::no_such;
pub use preset::Preset;
pub use rank::Rank;
pub use request::ClipRequest;
pub(crate) use resolve::{Videos, over_tables, resolve, resolve_mode};
pub(crate) use said::FixedAudio;
pub use said::{Config, Mode};
pub use settings::Settings;
pub(crate) use settings::{Amount, OrderRule, Weighting};
pub(crate) use shape::{AudioRule, OutputName, Shape, ViewRule};
pub(crate) use tables::LoaderTables;
pub use view::View;
