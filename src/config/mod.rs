//! From what the user said, a [`Config`], to what will happen.

mod clip_cache;
mod datasets;
mod preset;
mod rank;
mod said;
mod tables;
mod view;

pub(crate) use clip_cache::CacheChoice;
pub use clip_cache::ClipCache;
pub use preset::Preset;
pub use rank::Rank;
pub(crate) use said::FixedAudio;
pub use said::{Config, Mode};
pub(crate) use tables::LoaderTables;
pub use view::View;
