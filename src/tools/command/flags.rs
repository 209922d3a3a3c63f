//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::logger::quietly;
use crate::base::source::{ImageSeries, Source};
use crate::base::tolerance::Tolerance;
use crate::catalog::Catalog;
use crate::config::{Config, Mode, Settings};
use crate::loader::{BuilderOf, DatasetOf};
use crate::media::sampling::{Bucket, Frames, Sampler};
use crate::media::transform::{KINETICS, Transform};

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
    /// Each flag changes its own part of the dataset's rule. A rule that has no such part gives way to a strided one.
    pub fn apply(&self, config: &mut Config, catalog: &Catalog) -> Result<()> {
        if self.frames.is_none() && self.stride.is_none() {
            return Ok(());
        }
        let own = own_settings(config, catalog)?;
        let count = self.frames.or(own.frames().count()).unwrap_or(16);
        let with_stride = self.stride.map_or(Some(own.frames().clone()), |stride| own.frames().with_stride(stride));
        let changed = with_stride.and_then(|frames| frames.with_count(count));
        config.frames = Some(changed.unwrap_or_else(|| Frames::strided(count, self.stride.unwrap_or(4))));
        // A robot's cameras keep their windows until they are named.
        config.views = Some(own.views().to_vec());
        change_buckets(config, &own, |bucket| bucket.frames = self.frames.unwrap_or(bucket.frames));
        Ok(())
    }
}

/// No model learns from the command, so it may show training and held-out splits together.
pub fn builder(catalog: &Catalog, config: &Config) -> BuilderOf {
    let builder = DatasetOf::builder(catalog.clone()).config(config.clone());
    let mode = builder.resolved_mode().unwrap_or(Mode::Training);
    builder.mode(mode)
}

/// A dataset to try single entries on, whatever is wrong with the others.
pub fn build_for_trials(builder: BuilderOf) -> Result<DatasetOf> {
    let lenient = builder.drop_last(false).without_clip_cache().check_files(false).failure_budget(Tolerance::Unlimited);
    Ok(quietly(|| lenient.build())?)
}

/// What a flag starts from. Masks are left out, since they may fit the clips only once all flags have had their say.
fn own_settings(config: &Config, catalog: &Catalog) -> Result<Settings> {
    Ok(builder(catalog, config).masks([]).resolve()?)
}

/// Of those that become equal in shape, the first stays.
fn change_buckets(config: &mut Config, own: &Settings, change: impl Fn(&mut Bucket)) {
    let mut buckets = own.buckets().to_vec();
    buckets.iter_mut().for_each(change);
    let mut shapes = std::collections::HashSet::new();
    buckets.retain(|bucket| shapes.insert((bucket.frames, bucket.width, bucket.height)));
    config.buckets = Some(buckets);
}

/// Sets the size of the dataset's transform and buckets. One that says nothing of its pixels gets a usual transform.
pub fn apply_size(size: Option<(usize, usize)>, config: &mut Config, catalog: &Catalog) -> Result<()> {
    let own = own_settings(config, catalog)?;
    if *own.transform() == Transform::new() && own.views().is_empty() && own.buckets().is_empty() {
        let size @ (width, height) = size.unwrap_or((224, 224));
        let geometry = match own.mode() {
            Mode::Training => Transform::new().random_resized_crop(size).random_flip(0.5),
            Mode::Evaluation => Transform::new().short_side(width.max(height)).center_crop(size),
        };
        config.transform = Some(geometry.normalize(KINETICS));
    } else if let Some((width, height)) = size {
        config.transform = Some(own.transform().with_size([width, height]));
        change_buckets(config, &own, |bucket| *bucket = Bucket::new(bucket.frames, (width, height), bucket.batch_size));
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Loader {
    #[command(flatten)]
    frames: ClipFrames,
    /// The output size. A dataset without a transform, views or buckets gets a random resized crop and flip, or in
    /// evaluation a centre crop [default: as in datasets.toml, or 224x224]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<(usize, usize)>,
    /// Clips from each video: by the dataset's sampler, or random ones, or evenly spread in evaluation [default: as in datasets.toml, or 1]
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
    #[command(flatten)]
    tone_map: ToneMap,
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
    pub fn builder(&self, catalog: &Catalog) -> Result<BuilderOf> {
        let mut config = Config {
            mode: self.evaluation.then_some(Mode::Evaluation),
            batch_size: self.batch_size,
            tone_map: self.tone_map.choice(),
            align_keyframes: self.align_keyframes,
            seed: self.seed,
            workers: self.workers,
            index_cache: self.index_cache.clone(),
            ..Config::default()
        };
        self.frames.apply(&mut config, catalog)?;
        apply_size(self.size, &mut config, catalog)?;
        if self.batch_size.or(self.clips_per_video).is_some() {
            let own = own_settings(&config, catalog)?;
            change_buckets(&mut config, &own, |bucket| {
                bucket.batch_size = self.batch_size.unwrap_or(bucket.batch_size)
            });
            let usual = if own.mode() == Mode::Training { Sampler::random } else { Sampler::evenly };
            config.sampler =
                self.clips_per_video.map(|clips| own.sampler().with_clips(clips).unwrap_or_else(|| usual(clips)));
        }
        Ok(builder(catalog, &config))
    }
}

#[derive(clap::Args)]
pub struct ToneMap {
    /// Turn HDR (HLG and PQ) into BT.709, which is the default
    #[arg(long, overrides_with = "no_tone_map")]
    tone_map: bool,
    /// Leave HDR as it is stored
    #[arg(long)]
    no_tone_map: bool,
}

impl ToneMap {
    /// `None` if neither is given.
    pub fn choice(&self) -> Option<bool> {
        (self.tone_map || self.no_tone_map).then_some(self.tone_map)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Folders of JPEG, PNG or TIFF images")]
pub struct ImageArguments {
    /// Their frames a second [default: 30]
    #[arg(long, value_name = "RATE")]
    fps: Option<f64>,
    /// Take only the images with such names, as in 'img_*.jpg'
    #[arg(long, value_name = "PATTERN")]
    images: Option<String>,
}

impl ImageArguments {
    pub fn source(&self, path: &Path) -> Source {
        let mut series = ImageSeries::new();
        if let Some(fps) = self.fps {
            series = series.fps(fps);
        }
        if let Some(pattern) = &self.images {
            series = series.pattern(pattern);
        }
        Source::from_images(path, series)
    }
}
