//! What a dataset's videos are like, and what that means for loading them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;

use serde::Serialize;

use super::usage::Usage;
use crate::base::error::Result;
use crate::base::hdr::Hdr;
use crate::media::video::VideoOf;

pub struct VideoFacts {
    duration: f64,
    width: usize,
    height: usize,
    codec: String,
    keyframe_spacing: f64,
    has_audio: bool,
    name: String,
    hdr: Option<Hdr>,
    is_interlaced: bool,
    roles: BTreeSet<Option<String>>,
    has_labels_past_end: bool,
}

impl VideoFacts {
    pub fn of(video: &mut VideoOf, usage: &Usage) -> Result<Self> {
        Ok(Self {
            duration: video.duration(),
            width: video.width(),
            height: video.height(),
            codec: video.codec().to_owned(),
            keyframe_spacing: video.frame_count() as f64 / video.keyframes().len().max(1) as f64,
            has_audio: video.has_audio(),
            name: video.name().to_owned(),
            hdr: video.hdr()?,
            is_interlaced: video.is_interlaced()?,
            roles: usage.roles.clone(),
            has_labels_past_end: usage.last_labeled_start > video.duration(),
        })
    }
}

#[derive(Serialize)]
struct Spread {
    min: f64,
    median: f64,
    max: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        Some(Self { min: *values.first()?, median: values[values.len() / 2], max: *values.last()? })
    }
}

#[derive(Serialize)]
pub struct Summary {
    /// Entries in each.
    classes: BTreeMap<String, usize>,
    /// In seconds.
    duration: Option<Spread>,
    total_duration: f64,
    sizes: BTreeMap<String, usize>,
    codecs: BTreeMap<String, usize>,
    /// In frames.
    keyframe_spacing: Option<Spread>,
    with_audio: usize,
    /// Videos with each transfer curve.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    hdr: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interlaced: Option<NonZeroUsize>,
    advice: Vec<String>,
}

fn tally(names: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

impl Summary {
    pub fn new(classes: impl Iterator<Item = String>, videos: &[&VideoFacts]) -> Self {
        let mut summary = Self {
            classes: tally(classes),
            duration: Spread::of(videos.iter().map(|video| video.duration)),
            total_duration: videos.iter().fold(0.0, |total, video| total + video.duration),
            sizes: tally(videos.iter().map(|video| format!("{}x{}", video.width, video.height))),
            codecs: tally(videos.iter().map(|video| video.codec.clone())),
            keyframe_spacing: Spread::of(videos.iter().map(|video| video.keyframe_spacing)),
            with_audio: videos.iter().filter(|video| video.has_audio).count(),
            hdr: tally(videos.iter().filter_map(|video| video.hdr).map(|hdr| hdr.to_string())),
            interlaced: NonZeroUsize::new(videos.iter().filter(|video| video.is_interlaced).count()),
            advice: Vec::new(),
        };
        summary.advice = summary.advise(videos);
        summary
    }

    fn advise(&self, videos: &[&VideoFacts]) -> Vec<String> {
        let mut advice = Vec::new();
        if let Some(Spread { median, .. }) = self.keyframe_spacing.as_ref().filter(|spacing| spacing.median > 48.0) {
            advice.push(format!(
                "Keyframes are about {median:.0} frames apart, so most decoding is run-up. `tch-video prepare` removes \
                 it; more clips a video, or aligned keyframes, lessen it."
            ));
        }
        let short_sides = Spread::of(videos.iter().map(|video| video.width.min(video.height) as f64));
        if let Some(Spread { median, .. }) = short_sides.filter(|sides| sides.median > 480.0) {
            advice.push(format!(
                "Frames are about {median} pixels on the short side. For a model that takes 224, use `tch-video \
                 prepare --short-side 360`."
            ));
        }
        let with_slow_codecs = videos.iter().filter(|video| ["hevc", "av1", "vp9", "vvc"].contains(&&*video.codec));
        if with_slow_codecs.count() * 2 > videos.len() {
            advice.push("These codecs decode more slowly than the H.264 that `tch-video prepare` writes.".to_owned());
        }
        if let Some(VideoFacts { name, .. }) = videos.iter().find(|video| video.hdr.is_some()) {
            advice.push(format!(
                "HDR video, such as {name}, takes time to tone-map. `tch-video prepare` does that once."
            ));
        }
        if let Some(VideoFacts { name, .. }) = videos.iter().find(|video| video.is_interlaced) {
            advice.push(format!(
                "Interlaced video, such as {name}, shows combs where things move, unless it is scaled to half its height \
                 or less. FFmpeg's `bwdif` filter removes them."
            ));
        }
        if let Some(VideoFacts { name, .. }) = videos.iter().find(|video| video.has_labels_past_end) {
            advice.push(format!(
                "Some labelled segments start after their video has ended, as in {name}. Their times must be in seconds."
            ));
        }
        if have_mixed_sizes(videos) {
            advice.push("Sizes differ, so batches need a transform that resizes or crops.".to_owned());
        }
        if self.classes.values().max().zip(self.classes.values().min()).is_some_and(|(most, least)| *most > 10 * least)
        {
            advice.push(
                "Some classes are over ten times as large as others. `class_balanced` evens that out.".to_owned(),
            );
        }
        advice
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("classes    {}", leading(&self.classes))];
        if let (Some(Spread { min, median, max }), Some(spacing)) = (&self.duration, &self.keyframe_spacing) {
            let minutes = self.total_duration / 60.0;
            lines.extend([
                format!("durations  {min:.1} s to {max:.1} s, median {median:.1} s, {minutes:.1} min in all"),
                format!("sizes      {}", leading(&self.sizes)),
                format!("codecs     {}", leading(&self.codecs)),
                format!(
                    "keyframes  every {:.0} to {:.0} frames, median {:.0}",
                    spacing.min, spacing.max, spacing.median
                ),
                format!("audio      in {} videos", self.with_audio),
            ]);
        }
        if !self.hdr.is_empty() {
            lines.push(format!("HDR        {}", leading(&self.hdr)));
        }
        lines.extend(self.interlaced.map(|count| format!("interlaced {count} of the videos")));
        lines.extend(self.advice.iter().map(|advice| format!("advice     {advice}")));
        lines
    }
}

/// Each camera has a tensor of its own, so only the videos in one role need one size.
fn have_mixed_sizes(videos: &[&VideoFacts]) -> bool {
    let mut first_sizes = HashMap::new();
    let mut uses = videos.iter().flat_map(|video| video.roles.iter().map(|role| (role, [video.width, video.height])));
    uses.any(|(role, size)| *first_sizes.entry(role).or_insert(size) != size)
}

/// The most frequent few.
fn leading(counts: &BTreeMap<String, usize>) -> String {
    const SHOWN: usize = 6;
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let rest = counts.get(SHOWN..).and_then(|rest| Some(format!("{} more, down to {}", rest.len(), rest.last()?.1)));
    let parts: Vec<String> =
        counts.iter().take(SHOWN).map(|(name, count)| format!("{name} ({count})")).chain(rest).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}
