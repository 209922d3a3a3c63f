//! Arguments that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use tch_video::{Catalog, ClipDataset, ClipDatasetBuilder, Frames, KINETICS, Mode, Sampler, Transform};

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
    /// Frames in a clip [default: 16]
    #[arg(long, value_name = "N", value_parser = positive)]
    frames: Option<usize>,
    /// The step between the frames of a clip [default: 4]
    #[arg(long, value_name = "N", value_parser = positive)]
    stride: Option<usize>,
}

impl ClipFrames {
    pub fn builder(&self, catalog: &Catalog) -> ClipDatasetBuilder {
        let frames =
            self.frames.or(self.stride).map(|_| Frames::strided(self.frames.unwrap_or(16), self.stride.unwrap_or(4)));
        frames.into_iter().fold(ClipDataset::builder(catalog.clone()), ClipDatasetBuilder::frames)
    }
}

/// A dataset that shows a builder's frames and transform, made without touching any file.
pub fn settings_of(builder: &ClipDatasetBuilder) -> Result<ClipDataset> {
    Ok(builder.clone().sampler(Sampler::center()).check_files(false).build()?)
}

#[derive(clap::Args)]
pub struct Loader {
    #[command(flatten)]
    frames: ClipFrames,
    /// The output size: a random resized crop and flip, or a centre crop with --evaluation [default: 224x224]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<(usize, usize)>,
    /// Clips from each video: random ones, or evenly spread with --evaluation [default: 1]
    #[arg(long, value_name = "N", value_parser = positive)]
    clips_per_video: Option<usize>,
    /// Load for evaluation: in order, and without random choices
    #[arg(long)]
    evaluation: bool,
    /// Move each clip back to a keyframe that is at most this far away (inf for any); this narrows the sampling
    #[arg(long, value_name = "SECONDS")]
    align_keyframes: Option<f64>,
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
        let mut builder = self.frames.builder(catalog);
        if self.evaluation {
            builder = builder.mode(Mode::Evaluation);
        }
        let sampler = self.clips_per_video.map(if self.evaluation { Sampler::evenly } else { Sampler::random });
        builder = sampler.into_iter().fold(builder, ClipDatasetBuilder::sampler);
        builder = self.align_keyframes.into_iter().fold(builder, ClipDatasetBuilder::align_keyframes);
        builder = self.seed.into_iter().fold(builder, ClipDatasetBuilder::seed);
        builder = self.workers.into_iter().fold(builder, ClipDatasetBuilder::workers);
        builder = self.index_cache.iter().fold(builder, ClipDatasetBuilder::index_cache);

        let mut transform = settings_of(&builder)?.transform().clone();
        if self.size.is_some() || transform == Transform::new() {
            let size = self.size.unwrap_or((224, 224));
            transform = match self.evaluation {
                true => Transform::new().short_side(size.0.max(size.1)).center_crop(size),
                false => Transform::new().random_resized_crop(size).random_flip(0.5),
            }
            .normalize(KINETICS);
        }
        Ok((builder.transform(transform.clone()), transform))
    }
}
