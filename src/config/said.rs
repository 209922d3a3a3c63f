//! What the user said about a loader. Every part may be missing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::audio::WantedAudio;
use super::clip_cache::CacheChoice;
use super::keypoints::Keypoints;
use super::packing::Patches;
use super::preset::Preset;
use super::scaling::Scaling;
use super::view::View;
use crate::base::downmix::Downmix;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::optional::optional_fields;
use crate::base::size::ByteSize;
use crate::base::tolerance::Tolerance;
use crate::media::augment::{Masking, MixUp};
use crate::media::mel::LogMel;
use crate::media::sampling::{Bucket, Frames, Sampler};
use crate::media::transform::Transform;

/// What an epoch is for. Where none is set, it [follows the split](crate::engine::BuilderOf::resolved_mode).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// Declares the settings, each of which may be left unsaid.
macro_rules! settings {
    ($($(#[$attribute:meta])* $name:ident: $type:ty,)*) => {
        optional_fields! {
            /// What has been said about a loader: the keys of a `loader` table of `datasets.toml`, each of which may be
            /// missing. Serde reads and writes it in that spelling, in TOML, JSON or another format that describes itself.
            ///
            /// Hooks, the rank and the device are no part of it. Writing fails if it holds a custom sampler.
            ///
            /// ```
            /// use tch_video::{Catalog, ClipDataset, Config, Entry};
            /// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
            ///
            /// let config: Config = toml::from_str("batch_size = 8\nseed = 1")?;
            /// let builder = ClipDataset::builder(videos).config(config).seed(2);
            /// assert_eq!(serde_json::to_string(&builder.to_config())?, r#"{"batch_size":8,"seed":2}"#);
            /// # Ok::<(), Box<dyn std::error::Error>>(())
            /// ```
            #[derive(Clone, Debug, PartialEq)]
            pub struct Config {
                $($(#[$attribute])* $name: $type,)*
            }
        }

        impl Config {
            /// These settings, where `top` does not say otherwise.
            #[must_use]
            pub fn overlaid(&self, top: &Self) -> Self {
                Self { $($name: top.$name.as_ref().or(self.$name.as_ref()).cloned(),)* }
            }
        }
    };
}

settings! {
    preset: Preset,
    mode: Mode,
    frames: Frames,
    sampler: Sampler,
    transform: Transform,
    views: Vec<View>,
    buckets: Vec<Bucket>,
    collate_fields: Vec<String>,
    box_fields: Vec<String>,
    frame_fields: Vec<String>,
    keypoints: Vec<Keypoints>,
    normalize_fields: BTreeMap<String, Scaling>,
    token_budget: u32,
    patches: Patches,
    repeated_augmentation: usize,
    mixup: MixUp,
    label_smoothing: f64,
    masks: Vec<Masking>,
    audio: WantedAudio,
    audio_channels: usize,
    log_mel: LogMel,
    downmix: Downmix,
    tone_map: bool,
    #[serde(with = "seconds")]
    align_keyframes: f64,
    batch_size: usize,
    drop_last: bool,
    shuffle: bool,
    keep_videos_on_rank: bool,
    class_balanced: bool,
    weights: Vec<f64>,
    mix: Vec<f64>,
    epoch_length: usize,
    shuffle_buffer: usize,
    seed: u64,
    workers: usize,
    prefetch: usize,
    memory_budget: ByteSize,
    clip_tolerance: Tolerance,
    failure_budget: Tolerance,
    #[serde(with = "seconds")]
    deadline: f64,
    clip_cache: CacheChoice,
    index_cache: PathBuf,
    check_files: bool,
    limits: Limits,
}

impl Config {
    /// Replaces each path, as it was written, by what `resolve` makes of it.
    pub(crate) fn resolve_paths(&mut self, resolve: impl Fn(&str) -> Result<PathBuf>) -> Result<()> {
        if let Some(CacheChoice::On(cache)) = &mut self.clip_cache {
            cache.folder = resolve(&cache.folder.to_string_lossy())?;
        }
        if let Some(folder) = &mut self.index_cache {
            *folder = resolve(&folder.to_string_lossy())?;
        }
        Ok(())
    }
}

/// Seconds that may be endless. JSON has no number for that, so it is written `"inf"`.
mod seconds {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Endless {
        Inf,
    }

    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number of seconds, or \"inf\"")]
    enum Written {
        Number(f64),
        Word(Endless),
    }

    pub fn serialize<S: Serializer>(seconds: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
        if *seconds == Some(f64::INFINITY) { Endless::Inf.serialize(serializer) } else { seconds.serialize(serializer) }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
        Ok(Option::deserialize(deserializer)?.map(|written| match written {
            Written::Number(seconds) => seconds,
            Written::Word(Endless::Inf) => f64::INFINITY,
        }))
    }
}
