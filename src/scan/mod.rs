//! Builds the index of a file, and keeps it on disk.

mod cache;
mod listing;
mod picture_order;
mod survey;
mod video;

pub(crate) use cache::{Record, create_cache_folder};
pub(crate) use listing::Depth;
pub(crate) use video::index_video;

/// Rises whenever a change makes some file's frames, times or sound come out differently.
///
/// What was stored under another revision may hold a fault that has since been fixed, and is made anew.
pub(crate) const SCAN_REVISION: u32 = 2;

#[cfg(test)]
mod tests;
