//! Arguments that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use tch_video::{Catalog, ClipDataset, ClipDatasetBuilder, Frames, KINETICS, Mode, Sampler, Tolerance, Transform};

use crate::logger::quietly;

pub const DEFAULT_SIZE: (usize, usize) = (224, 224);

pub fn positive(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&number| number > 0).ok_or_else(|| "expected a whole number from 1 on".to_owned())
}

pub fn parse_size(text: &str) -> Result<(usize, usize), String> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    positive(width)
        .and_then(|width| Ok((width, positive(height)?)))
        .map_err(|_| "expected a size such as 320x240".to_owned())
}

#[derive(clap::Args)]
pub struct Dataset {
    /// A folder, a list or table, tar shards, one video, or NAME[:SPLIT] in ./datasets.toml
    dataset: PathBuf,
}

impl Dataset {
    pub fn open(&self) -> Result<Catalog> {
        Ok(Catalog::open(&self.dataset)?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Clips (these override the dataset's settings in datasets.toml)")]
pub struct ClipFrames {
    /// Frames in a clip [default: as in datasets.toml, or 16]
    #[arg(long, value_name = "N", value_parser = positive)]
    frames: Option<usize>,
    /// The step between the frames of a clip [default: as in datasets.toml, or 4]
    #[arg(long, value_name = "N", value_parser = positive)]
    stride: Option<usize>,
}

impl ClipFrames {
    pub fn builder(&self, catalog: &Catalog) -> ClipDatasetBuilder {
        self.applied_to(ClipDataset::builder(catalog.clone()).mode(default_mode(catalog)))
    }

    /// Each flag changes its own part of the dataset's rule. A rule that has no such part gives way to a strided one.
    fn applied_to(&self, builder: ClipDatasetBuilder) -> ClipDatasetBuilder {
        if self.frames.is_none() && self.stride.is_none() {
            return builder;
        }
        // An error that the flags do not mend comes again when the dataset is built.
        let own = settings_of(&builder).map_or_else(|_| Frames::strided(16, 4), |settings| settings.frames().clone());
        let count = self.frames.or(own.count()).unwrap_or(16);
        let with_stride = self.stride.map_or(Some(own.clone()), |stride| own.with_stride(stride));
        let changed = with_stride.and_then(|frames| frames.with_count(count));
        builder.frames(changed.unwrap_or_else(|| Frames::strided(count, self.stride.unwrap_or(4))))
    }
}

/// No model learns from the command, so it may show training and held-out splits together.
fn default_mode(catalog: &Catalog) -> Mode {
    ClipDataset::builder(catalog.clone()).resolved_mode().unwrap_or(Mode::Training)
}

/// A dataset that shows a builder's settings, however few clips or batches they leave. It touches no file, unless
/// buckets need their sizes.
pub fn settings_of(builder: &ClipDatasetBuilder) -> Result<ClipDataset> {
    let unbatched = builder.clone().sampler(Sampler::center()).repeated_augmentation(1).batch_size(2).drop_last(false);
    let unchecked = unbatched.without_clip_cache().check_files(false).failure_budget(Tolerance::Unlimited);
    Ok(quietly(|| unchecked.build())?)
}

pub fn training_transform(size: (usize, usize)) -> Transform {
    Transform::new().random_resized_crop(size).random_flip(0.5).normalize(KINETICS)
}

#[derive(clap::Args)]
pub struct Loader {
    #[command(flatten)]
    frames: ClipFrames,
    /// The output size: a random resized crop and flip, or a centre crop in evaluation [default: 224x224]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<(usize, usize)>,
    /// Clips from each video: random ones, or evenly spread in evaluation [default: 1]
    #[arg(long, value_name = "N", value_parser = positive)]
    clips_per_video: Option<usize>,
    /// Clips in a batch [default: as in datasets.toml, or 1]
    #[arg(long, value_name = "N", value_parser = positive)]
    batch_size: Option<usize>,
    /// Load for evaluation: in order, and without random choices [default: as in datasets.toml, or for a held-out split]
    #[arg(long)]
    evaluation: bool,
    /// Move each clip back to a keyframe that is at most this far away (inf for any); this narrows the sampling
    #[arg(long, value_name = "SECONDS")]
    align_keyframes: Option<f64>,
    /// Give HDR video as it is stored, and not mapped to BT.709
    #[arg(long)]
    no_tone_map: bool,
    /// The seed for all random choices [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Threads that decode [default: one for each core]
    #[arg(long, value_name = "N", value_parser = positive)]
    workers: Option<usize>,
    /// Keep indexes in this folder, so that each file is scanned only once
    #[arg(long, value_name = "FOLDER")]
    index_cache: Option<PathBuf>,
}

impl Loader {
    /// With the transform that the builder has.
    pub fn builder(&self, catalog: &Catalog) -> Result<(ClipDatasetBuilder, Transform)> {
        let mode = if self.evaluation { Mode::Evaluation } else { default_mode(catalog) };
        let is_evaluation = mode == Mode::Evaluation;
        let mut builder = self.frames.applied_to(ClipDataset::builder(catalog.clone()).mode(mode));
        if let Some(batch_size) = self.batch_size {
            builder = builder.batch_size(batch_size);
        }
        if self.no_tone_map {
            builder = builder.tone_map(false);
        }
        if let Some(clips) = self.clips_per_video {
            builder = builder.sampler(if is_evaluation { Sampler::evenly(clips) } else { Sampler::random(clips) });
        }
        if let Some(seconds) = self.align_keyframes {
            builder = builder.align_keyframes(seconds);
        }
        if let Some(seed) = self.seed {
            builder = builder.seed(seed);
        }
        if let Some(workers) = self.workers {
            builder = builder.workers(workers);
        }
        if let Some(folder) = &self.index_cache {
            builder = builder.index_cache(folder);
        }

        let settings = settings_of(&builder)?;
        let mut transform = settings.transform().clone();
        if self.size.is_some() || transform == Transform::new() && settings.buckets().is_empty() {
            let size = self.size.unwrap_or(DEFAULT_SIZE);
            transform = match is_evaluation {
                true => Transform::new().short_side(size.0.max(size.1)).center_crop(size).normalize(KINETICS),
                false => training_transform(size),
            };
        }
        Ok((builder.transform(transform.clone()), transform))
    }
}
