//! A dataset's loader settings, and how `datasets.toml` spells them.

mod checked;
mod transform;

use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

use self::checked::checked;
use self::transform::transform;
use crate::clip_cache::ClipCache;
use crate::downmix::Downmix;
use crate::error::Result;
use crate::sample::{AnchorWindows, Frames, Sampler, ShortVideo};
use crate::size::ByteSize;
use crate::tolerance::Tolerance;
use crate::transform::Transform;

/// What an epoch is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Every rank gets as many batches, and a clip that fails is replaced by another. By default
    /// videos are shuffled, and each gives one random clip.
    #[default]
    Training,
    /// Every clip comes exactly once over all ranks, and one that fails is left out. By default
    /// videos come in order, and each gives its middle clip.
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
        pub(crate) struct LoaderSettings {
            $($(#[$attribute])* pub $name: Option<$type>,)*
        }

        impl LoaderSettings {
            /// These settings, where `split` does not say otherwise.
            pub fn overlaid(&self, split: &Self) -> Self {
                let (own, split) = (self.clone(), split.clone());
                Self { $($name: split.$name.or(own.$name),)* }
            }
        }
    };
}

settings! {
    mode: Mode,
    #[serde(deserialize_with = "frames")]
    frames: Frames,
    #[serde(deserialize_with = "sampler")]
    sampler: Sampler,
    #[serde(deserialize_with = "transform")]
    transform: Transform,
    audio: FixedAudio,
    downmix: Downmix,
    align_keyframes: f64,
    batch_size: usize,
    drop_last: bool,
    shuffle: bool,
    keep_videos_on_rank: bool,
    class_balanced: bool,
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

impl LoaderSettings {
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
struct WrittenFrames {
    strided: Option<Strided>,
    at_fps: Option<AtFps>,
    all: Option<Nothing>,
    uniform: Option<Count>,
    segments: Option<Count>,
    keyframes: Option<Count>,
    video_llm: Option<VideoLlm>,
    anchor_windows: Option<Anchors>,
    within: Option<f64>,
    when_short: Option<ShortVideo>,
    slow_pathway: Option<usize>,
}

macro_rules! tables {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name { $($field: $type),* }
    )*};
}

tables! {
    Nothing {}
    Count { count: usize }
    Strided { count: usize, stride: usize }
    AtFps { count: usize, fps: f64 }
    VideoLlm { fps: f64, min: usize, max: usize }
    Anchors { anchors: usize, window: usize, step: usize }
    WrittenClipCache { folder: PathBuf, size: ByteSize, epochs: Option<u64> }
}

fn clip_cache<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<ClipCache>, D::Error> {
    let WrittenClipCache { folder, size, epochs } = WrittenClipCache::deserialize(deserializer)?;
    Ok(Some(ClipCache { folder, max_bytes: size.0, epochs }))
}

fn frames<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Frames>, D::Error> {
    let written = WrittenFrames::deserialize(deserializer)?;
    let rules = [
        written.strided.map(|it| Frames::strided(it.count, it.stride)),
        written.at_fps.map(|it| Frames::at_fps(it.count, it.fps)),
        written.all.map(|Nothing {}| Frames::all()),
        written.uniform.map(|it| Frames::uniform(it.count)),
        written.segments.map(|it| Frames::segments(it.count)),
        written.keyframes.map(|it| Frames::keyframes(it.count)),
        written.video_llm.map(|it| Frames::video_llm(it.fps, it.min, it.max)),
        written.anchor_windows.map(|it| Frames::anchor_windows(AnchorWindows::new(it.anchors, it.window, it.step))),
    ];
    let Ok([mut frames]) = <[Frames; 1]>::try_from(rules.into_iter().flatten().collect::<Vec<_>>()) else {
        return Err(serde::de::Error::custom(
            "`frames` needs exactly one rule, such as strided = { count = 16, stride = 4 }",
        ));
    };
    if let Some(seconds) = written.within {
        frames = frames.within(seconds);
    }
    if let Some(ratio) = written.slow_pathway {
        frames = frames.slow_pathway(ratio);
    }
    checked(frames.when_short(written.when_short.unwrap_or_default()), Frames::check)
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum WrittenSampler {
    Random { clips: usize },
    Evenly { clips: usize },
    Center,
    WholeVideo,
    Tiled { stride: Option<f64>, backpad: Option<bool> },
}

fn sampler<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Sampler>, D::Error> {
    let sampler = match WrittenSampler::deserialize(deserializer)? {
        WrittenSampler::Random { clips } => Sampler::random(clips),
        WrittenSampler::Evenly { clips } => Sampler::evenly(clips),
        WrittenSampler::Center => Sampler::center(),
        WrittenSampler::WholeVideo => Sampler::whole_video(),
        WrittenSampler::Tiled { stride, backpad } => {
            let tiled = Sampler::tiled().backpad(backpad.unwrap_or(false));
            if let Some(seconds) = stride { tiled.stride(seconds) } else { tiled }
        }
    };
    checked(sampler, |sampler| sampler.check(crate::sample::Length::Whole))
}
