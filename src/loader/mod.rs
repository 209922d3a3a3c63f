//! Many videos, loaded ahead into batches.
//!
//! A sample is a `flat` list of outputs. It goes through `measure`, `schedule`, `plan`, `execute`, `finish` and `collate`.
//! An `epoch` takes batches from its `feed`, which starts a `job` for each video. A job has a `worker` take its samples
//! through those stages into their `slots`, and asks `substitute` what to try when one fails. With a clip cache,
//! `caching` stands between the plan and the pass.

mod batch;
mod bucketing;
mod budget;
mod builder;
mod cache_folder;
mod caching;
mod cameras;
mod clip_info;
mod collate;
mod core;
mod dataset;
mod epoch;
mod execute;
mod feed;
mod finish;
mod flat;
mod job;
mod label_frames;
mod measure;
mod mixing;
mod plan;
mod readers;
mod report;
mod resume;
mod run;
mod sample;
mod sample_id;
mod schedule;
mod slots;
mod substitute;
mod timetable;
mod tokens;
mod videos;
mod window;
mod worker;

pub use batch::{BatchOf, MaskOf};
pub use builder::BuilderOf;
#[cfg(feature = "cli")]
pub(crate) use caching::CacheForecast;
pub(crate) use cameras::Camera;
pub use clip_info::ClipInfo;
pub use dataset::DatasetOf;
pub use epoch::{EpochOf, EpochsOf};
pub(crate) use label_frames::label_places;
pub use report::{EpochReport, Fault};
pub use resume::ResumeState;
pub use sample::{Generator, SampleOf};
