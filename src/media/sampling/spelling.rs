//! How a `loader` table spells frames and samplers.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::frames::Rule;
use super::sampler::Placing;
use super::{AnchorWindows, Frames, Length, Sampler, ShortVideo, Spreading};
use crate::base::optional::optional_fields;

optional_fields! {
    struct WrittenFrames {
        strided: Strided,
        spread: Spread,
        at_fps: AtFps,
        all: Nothing,
        uniform: Count,
        segments: Count,
        keyframes: Count,
        video_llm: VideoLlm,
        anchor_windows: AnchorWindows,
        at_offsets: Vec<f64>,
        within: f64,
        speed_jitter: [f64; 2],
        random_reverse: f64,
        when_short: ShortVideo,
        slow_pathway: usize,
    }
}

macro_rules! tables {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name { $($field: $type),* }
    )*};
}

tables! {
    Nothing {}
    Count { count: usize }
    Strided { count: usize, stride: usize }
    Spread { count: usize, stride: usize, as_in: Spreading }
    AtFps { count: usize, fps: f64 }
    VideoLlm { fps: f64, min: usize, max: usize }
}

impl<'de> Deserialize<'de> for Frames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = WrittenFrames::deserialize(deserializer)?;
        let rules = [
            written.strided.map(|it| Self::strided(it.count, it.stride)),
            written.spread.map(|it| Self::spread(it.count, it.stride, it.as_in)),
            written.at_fps.map(|it| Self::at_fps(it.count, it.fps)),
            written.all.map(|Nothing {}| Self::all()),
            written.uniform.map(|it| Self::uniform(it.count)),
            written.segments.map(|it| Self::segments(it.count)),
            written.keyframes.map(|it| Self::keyframes(it.count)),
            written.video_llm.map(|it| Self::video_llm(it.fps, it.min, it.max)),
            written.anchor_windows.map(Self::anchor_windows),
            written.at_offsets.map(Self::at_offsets),
        ];
        let Ok([plain]) = <[Self; 1]>::try_from(rules.into_iter().flatten().collect::<Vec<_>>()) else {
            return Err(de::Error::custom(
                "`frames` needs exactly one rule, such as strided = { count = 16, stride = 4 }",
            ));
        };
        let frames = Self {
            seconds: written.within,
            when_short: written.when_short.unwrap_or(plain.when_short),
            slow_ratio: written.slow_pathway,
            speeds: written.speed_jitter.unwrap_or(plain.speeds),
            reversal: written.random_reverse.unwrap_or(plain.reversal),
            rule: plain.rule,
        };
        frames.check().map_err(de::Error::custom)?;
        Ok(frames)
    }
}

impl Serialize for Frames {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let plain = Self::all();
        let mut written = WrittenFrames {
            within: self.seconds,
            when_short: (self.when_short != plain.when_short).then_some(self.when_short),
            slow_pathway: self.slow_ratio,
            speed_jitter: (self.speeds != plain.speeds).then_some(self.speeds),
            random_reverse: (self.reversal != plain.reversal).then_some(self.reversal),
            ..WrittenFrames::default()
        };
        match self.rule {
            Rule::Strided { count, stride } => written.strided = Some(Strided { count, stride }),
            Rule::Spread { count, stride, as_in } => written.spread = Some(Spread { count, stride, as_in }),
            Rule::AtFps { count, fps } => written.at_fps = Some(AtFps { count, fps }),
            Rule::All => written.all = Some(Nothing {}),
            Rule::Uniform(count) => written.uniform = Some(Count { count }),
            Rule::Segments(count) => written.segments = Some(Count { count }),
            Rule::Keyframes(count) => written.keyframes = Some(Count { count }),
            Rule::VideoLlm { fps, least, most } => written.video_llm = Some(VideoLlm { fps, min: least, max: most }),
            Rule::Anchors(windows) => written.anchor_windows = Some(windows),
            Rule::Offsets(ref offsets) => written.at_offsets = Some(offsets.to_vec()),
        }
        written.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sampler {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sampler = Self::by(Placing::deserialize(deserializer)?);
        sampler.check(Length::Whole).map_err(de::Error::custom)?;
        Ok(sampler)
    }
}

impl Serialize for Sampler {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_custom() {
            return Err(ser::Error::custom("a custom sampler is code, and cannot be written: set it after reading"));
        }
        self.check(Length::Whole).map_err(ser::Error::custom)?;
        self.placing.serialize(serializer)
    }
}
