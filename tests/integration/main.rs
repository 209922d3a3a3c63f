//! All integration tests, in one binary, because linking against libtorch is slow.

mod accuracy;
mod audio;
mod augment;
mod bad_input;
mod catalog;
#[cfg(feature = "cli")]
mod cli;
mod clip_cache;
mod config;
mod corpus;
mod cuda;
mod damage;
mod dataset;
mod epochs;
mod faults;
mod formats;
mod hdr;
mod images;
mod index_cache;
mod launchers;
#[cfg(feature = "parquet")]
mod lerobot;
mod losses;
#[cfg(target_os = "linux")]
mod network_files;
mod parquet;
mod prepare;
mod preview;
mod reading;
mod real_videos;
mod recorded;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "parquet")]
mod robots;
mod samples;
mod sampling;
mod support;
mod timestamps;
mod transforms;
mod writing;
