//! What the user said about a loader. Every part may be missing.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

use super::clip_cache::ClipCache;
use super::frames::{frames, sampler};
use super::preset::Preset;
use super::transform::transform;
use super::view::View;
use crate::base::downmix::Downmix;
use crate::base::error::{Result, require};
use crate::base::size::ByteSize;
use crate::base::tolerance::Tolerance;
use crate::media::augment::{Masking, MixUp};
use crate::media::sampling::{Bucket, Frames, Sampler};
use crate::media::transform::Transform;

/// What an epoch is for. Where none is set, it [follows the split](crate::ClipDatasetBuilder::resolved_mode).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Every rank gets as many batches, and a clip that fails is replaced by another. By default
    /// videos are shuffled, and each gives one random clip.
    #[default]
    Training,
    /// Every clip comes exactly once over all ranks, whatever `drop_last` says, and one that fails is left out.
    /// By default videos come in order, and each gives its middle clip.
    Evaluation,
}

/// Mono audio of one length for every clip, from the time of its first frame.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FixedAudio {
    pub seconds: f64,
    pub sample_rate: u32,
}

impl FixedAudio {
    pub fn samples(self) -> usize {
        (self.seconds * f64::from(self.sample_rate)).round() as usize
    }
}

/// Declares the settings, each of which may be left unsaid.
macro_rules! settings {
    ($($(#[$attribute:meta])* $name:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct Config {
            $($(#[$attribute])* pub $name: Option<$type>,)*
        }

        impl Config {
            /// These settings, where `split` does not say otherwise.
            pub fn overlaid(&self, split: &Self) -> Self {
                let (own, split) = (self.clone(), split.clone());
                Self { $($name: split.$name.or(own.$name),)* }
            }
        }
    };
}

settings! {
    preset: Preset,
    mode: Mode,
    #[serde(deserialize_with = "frames")]
    frames: Frames,
    #[serde(deserialize_with = "sampler")]
    sampler: Sampler,
    #[serde(deserialize_with = "transform")]
    transform: Transform,
    views: Vec<View>,
    buckets: Vec<Bucket>,
    collate_fields: Vec<String>,
    box_fields: Vec<String>,
    repeated_augmentation: usize,
    mixup: MixUp,
    label_smoothing: f64,
    masks: Vec<Masking>,
    audio: FixedAudio,
    downmix: Downmix,
    tone_map: bool,
    align_keyframes: f64,
    batch_size: usize,
    drop_last: bool,
    shuffle: bool,
    keep_videos_on_rank: bool,
    class_balanced: bool,
    mix: Vec<f64>,
    epoch_length: usize,
    shuffle_buffer: usize,
    seed: u64,
    workers: usize,
    prefetch: usize,
    memory_budget: ByteSize,
    clip_tolerance: Tolerance,
    failure_budget: Tolerance,
    deadline: f64,
    #[serde(deserialize_with = "clip_cache")]
    clip_cache: ClipCache,
}

impl Config {
    /// With what the preset says for the mode, wherever these settings are silent.
    pub fn with_preset_applied(self) -> Result<Self> {
        let Some(preset) = self.preset else { return Ok(self) };
        require!(
            !self.transform.as_ref().is_some_and(Transform::gives_float_levels),
            "your transform replaces that of the preset {preset:?}, and does not normalise: add normalize({}), or \
             dtype(Kind::Uint8) for the levels from 0 to 255",
            preset.normalization().0
        );
        let is_training = self.mode.unwrap_or_default() == Mode::Training;
        let (frames, sampler, transform) = if is_training { preset.for_training() } else { preset.for_evaluation() };
        let mut recipe =
            Self { frames: Some(frames), sampler: Some(sampler), transform: Some(transform), ..Self::default() };
        if is_training && preset == Preset::VideoMae {
            recipe.repeated_augmentation = Some(2);
            recipe.mixup = Some(MixUp::default());
            recipe.label_smoothing = Some(0.1);
        }
        Ok(recipe.overlaid(&self))
    }

    /// Whether they have videos drawn with replacement.
    pub fn is_weighted(&self) -> bool {
        self.class_balanced == Some(true) || self.mix.is_some() || self.epoch_length.is_some()
    }

    /// Replaces each path, as it was written, by what `resolve` makes of it.
    pub fn resolve_paths(&mut self, resolve: impl Fn(&str) -> Result<PathBuf>) -> Result<()> {
        if let Some(cache) = &mut self.clip_cache {
            cache.folder = resolve(&cache.folder.to_string_lossy())?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenClipCache {
    folder: PathBuf,
    size: ByteSize,
    epochs: Option<u64>,
}

fn clip_cache<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<ClipCache>, D::Error> {
    let WrittenClipCache { folder, size, epochs } = WrittenClipCache::deserialize(deserializer)?;
    Ok(Some(ClipCache { folder, max_bytes: size.0, epochs }))
}
