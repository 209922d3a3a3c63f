//! Builds the index of a file, and keeps it on disk.

mod cache;
mod headers;
mod joints;
mod keyframes;
mod listing;
mod picture_order;
mod survey;
mod video;

#[cfg(fuzzing)]
pub(crate) use cache::parse_body;
pub(crate) use cache::{Record, SCAN_REVISION, create_cache_folder};
pub(crate) use headers::{HeaderSearch, PacketTable};
pub(crate) use video::{ScanSettings, ScannedVideo, index_video};

#[cfg(test)]
mod tests;
