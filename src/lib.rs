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
//! - `tch`, which is on by default: the types that hold tensors. Without it there is the [`engine`] alone, and no libtorch.
//! - `remote`: videos, shards and lists on S3-compatible stores and HTTP(S) servers.
//! - `parquet`: Parquet tables, videos stored in them, and LeRobot datasets.
//! - `cli`: the `tch-video` command.

// In layers: a module uses only those before it.

mod base;

mod media;

mod catalog;

mod config;

mod loader;

mod tools;

#[cfg(feature = "tch")]
mod torch;

#[cfg(fuzzing)]
#[doc(hidden)]
pub use tools::fuzzing;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use tools::command::run_command;

pub use base::downmix::Downmix;
pub use base::error::{Error, ErrorKind, Result};
pub use base::hdr::Hdr;
pub use base::limits::Limits;
pub use base::size::ByteSize;
pub use base::source::{ImageSeries, Source};
pub use base::stats::Stats;
pub use base::tolerance::Tolerance;
pub use catalog::{
    Catalog, Entry, Field, Fields, Label, LabeledBox, LabeledSegment, LeRobotOptions, NamedVideo, TableOptions,
};
pub use config::{ClipCache, ClipRequest, Config, Mode, Preset, Rank, Scaling, Settings, View};
pub use loader::{ClipInfo, EpochReport, Fault, Generator, ResumeState};
pub use media::augment::{Masking, MixUp};
pub use media::encode::WriteOptions;
pub use media::mel::LogMel;
pub use media::sampling::{AnchorWindows, Bucket, ClipSampler, Frames, Sampler, SamplerInput, ShortVideo};
pub use media::transform::{
    Color, Filter, Geometry, IMAGENET, KINETICS, Layout, Normalization, OPENAI_CLIP, PixelBudget, QWEN2_5_VL, Size,
    Transform, UNIT_RANGE,
};
pub use media::video::VideoOptions;
pub use tools::accuracy::Accuracy;
pub use tools::prepare::{Preparation, PreparationReport, PreparedVideo};
pub use tools::preview::Preview;
#[cfg(feature = "tch")]
pub use torch::{
    AnchorClip, Batch, Clip, ClipDataset, ClipDatasetBuilder, EncodedVideo, Epoch, Epochs, Frame, FrameIter, Mask,
    Sample, VideoWriter, tch, write_video,
};

/// The engine, which needs no framework. Its types give plain [`Array`](engine::Array)s by default, or those of any
/// [`Framework`](engine::Framework). `EncodedVideo`, `ClipDataset` and the like are these types with tch's tensors.
///
/// ```
/// use tch_video::engine::DatasetOf;
/// # use tch_video::{Catalog, Entry};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
///
/// let dataset: DatasetOf = DatasetOf::builder(videos).build()?;
/// let batch = dataset.epoch(0).next().unwrap()?;
/// assert_eq!((batch.video.shape(), batch.labels.values()), (&[1, 3, 16, 96, 160][..], Some(&[-1i64][..])));
/// # Ok::<(), tch_video::Error>(())
/// ```
pub mod engine {
    pub use crate::base::array::{Allocator, Array, Destination, Dtype, Framework, Scalar};
    pub use crate::base::interrupt::Cancel;
    pub use crate::base::process::PerProcess;
    pub use crate::loader::{BatchOf, BuilderOf, DatasetOf, EpochOf, EpochsOf, MaskOf, SampleOf};
    pub use crate::media::decode::WholeAudio;
    pub use crate::media::encode::{WriterOf, write_video};
    pub use crate::media::video::{AnchorClipOf, ClipOf, FrameCursor, FrameIterOf, FrameOf, VideoOf, read_audio};
    pub use crate::tools::accuracy::ScoredClip;
}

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
        guide: "../docs/guide.md",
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
