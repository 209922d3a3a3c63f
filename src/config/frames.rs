//! How `datasets.toml` spells frames and samplers.

use serde::{Deserialize, Deserializer};

use super::checked::checked;
use crate::media::sampling::{AnchorWindows, Frames, Sampler, ShortVideo};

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
    at_offsets: Option<Vec<f64>>,
    within: Option<f64>,
    speed_jitter: Option<[f64; 2]>,
    random_reverse: Option<f64>,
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
}

pub(super) fn frames<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Frames>, D::Error> {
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
        written.at_offsets.map(Frames::at_offsets),
    ];
    let Ok([mut frames]) = <[Frames; 1]>::try_from(rules.into_iter().flatten().collect::<Vec<_>>()) else {
        return Err(serde::de::Error::custom(
            "`frames` needs exactly one rule, such as strided = { count = 16, stride = 4 }",
        ));
    };
    if let Some(seconds) = written.within {
        frames = frames.within(seconds);
    }
    if let Some([slowest, fastest]) = written.speed_jitter {
        frames = frames.speed_jitter(slowest..=fastest);
    }
    if let Some(probability) = written.random_reverse {
        frames = frames.random_reverse(probability);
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

pub(super) fn sampler<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Sampler>, D::Error> {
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
    checked(sampler, |sampler| sampler.check(crate::media::sampling::Length::Whole))
}
