//! Video for [tch](https://docs.rs/tch) training loops: fast on a CPU, exact, and honest about damage.
//!
//! - [`EncodedVideo`] reads clips, frames and audio from one video.
//! - [`ClipDataset`] loads batches ahead on worker threads, from a [`Catalog`] of videos. A
//!   [`Sampler`] says where clips start, [`Frames`] which frames they have, and a [`Transform`] what
//!   is done to their pixels.
//! - A sample can have several [`View`]s, and carry its [`Entry`]'s captions, boxes and labelled segments.
//! - A [`ClipCache`] lets one pass over a video serve many epochs.
//! - [`write_video`] and [`VideoWriter`] turn tensors into MP4, WebM or GIF.
//! - [`Preparation`] re-encodes a dataset into the shape that loads fastest.
//!
//! The manual is in the repository's `docs` folder; `setup.md` there covers libtorch and FFmpeg.
//!
//! Warnings and notes go through the [`log`] crate, so install a logger to see them.
//!
//! # Features
//!
//! - `remote`: videos, shards and lists on S3-compatible stores and HTTP(S) servers.
//! - `parquet`: Parquet tables, videos stored in them, and LeRobot datasets.
//! - `cli`: the `tch-video` command.

// In layers: a module uses only those in its own group or above.

mod atomic_file;
mod downmix;
mod error;
mod hdr;
mod interrupt;
mod limits;
mod machine;
mod parallel;
mod size;
mod source;
mod stats;
mod time;
mod tolerance;

mod augment;
mod bitstream;
mod catalog;
mod clip_cache;
mod config;
mod draws;
mod index;
mod plan;
mod sample;
mod schedule;
mod settings;
mod transform;

mod av;
mod buffer;
mod pixels;

mod decode;
mod encode;
mod render;
mod scan;
mod video;

mod dataset;
mod workers;

mod accuracy;
mod overlap;
mod prepare;
mod preview;

#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;

pub use accuracy::Accuracy;
/// For the command.
#[doc(hidden)]
pub use atomic_file::AtomicFile;
pub use augment::{Masking, MixUp};
pub use catalog::{
    Catalog, Entry, Field, Fields, Label, LabeledBox, LabeledSegment, LeRobotOptions, NamedVideo, TableOptions,
};
pub use clip_cache::ClipCache;
pub use dataset::{
    Batch, CacheForecast, ClipDataset, ClipDatasetBuilder, ClipInfo, ClipRequest, Epoch, EpochReport, Epochs, Fault,
    Generator, Mask, ResumeState, Sample,
};
pub use downmix::Downmix;
pub use encode::{VideoWriter, WriteOptions, write_video};
pub use error::{Error, ErrorKind, Result};
pub use hdr::Hdr;
pub use limits::Limits;
pub use overlap::Overlap;
pub use prepare::{Preparation, PreparationReport, PreparedVideo};
pub use preview::Preview;
pub use sample::{AnchorWindows, Bucket, ClipSampler, Frames, Sampler, SamplerInput, ShortVideo};
pub use schedule::Rank;
pub use settings::{Mode, Preset, View};
pub use size::ByteSize;
pub use source::{ImageSeries, Source};
pub use stats::Stats;
pub use tch;
pub use tolerance::Tolerance;
pub use transform::{
    Color, Filter, Geometry, IMAGENET, KINETICS, Layout, Normalization, OPENAI_CLIP, PixelBudget, QWEN2_5_VL, Size,
    Transform, UNIT_RANGE,
};
pub use video::{AnchorClip, Clip, EncodedVideo, Frame, FrameIter, VideoOptions};

/// Compiles the code in the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../README.md",
        clip_cache: "../docs/clip-cache.md",
        clusters: "../docs/clusters.md",
        datasets: "../docs/datasets.md",
        entries: "../docs/entries.md",
        faults: "../docs/faults.md",
        finetuning: "../docs/finetuning.md",
        lerobot: "../docs/lerobot.md",
        parquet: "../docs/parquet.md",
        performance: "../docs/performance.md",
        prepare: "../docs/prepare.md",
        preview: "../docs/preview.md",
        reading: "../docs/reading.md",
        writing: "../docs/writing.md",
        recipes: "../docs/recipes.md",
        sampling: "../docs/sampling.md",
        setup: "../docs/setup.md",
        transforms: "../docs/transforms.md",
    }
}
