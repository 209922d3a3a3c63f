//! From what the user said, a [`Config`], to what will happen.

mod checked;
mod clip_cache;
mod datasets;
mod frames;
mod preset;
mod rank;
mod said;
mod tables;
mod transform;
mod view;

pub use clip_cache::ClipCache;
pub use preset::Preset;
pub use rank::Rank;
pub use said::Mode;
pub(crate) use said::{Config, FixedAudio};
pub(crate) use tables::LoaderTables;
pub use view::View;
