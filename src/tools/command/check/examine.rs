//! Finds what is wrong with one video.

use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use super::summary::VideoFacts;
use super::usage::Usage;
use crate::base::array::{Array, Dtype};
use crate::base::error::{Error, ErrorKind, Result};
use crate::config::Settings;
use crate::loader::{BuilderOf, DatasetOf};
use crate::media::sampling::{Sampler, ShortVideo};
use crate::media::transform::{Filter, Transform};
use crate::media::video::{VideoOf, VideoOptions};
use crate::tools::command::flags::build_for_trials;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Missing,
    Unreadable,
    TooShort,
    TooSmall,
    Damaged,
}

#[derive(Serialize)]
pub struct Problem {
    pub path: String,
    #[serde(rename = "problem")]
    pub kind: ProblemKind,
    pub cause: String,
    pub usable: bool,
}

pub struct Findings {
    /// `None` if the video is missing or unreadable.
    pub facts: Option<VideoFacts>,
    pub problems: Vec<Problem>,
}

/// What the dataset will ask of its videos, and how hard to look.
pub struct Examiner {
    pub settings: Settings,
    /// Without views and buckets, the settings' frames and transform say all about a clip's pictures.
    is_plain: bool,
    /// For those, and for the fields that follow a clip.
    trials: Option<DatasetOf>,
    options: VideoOptions,
    is_deep: bool,
}

impl Examiner {
    pub fn new(builder: BuilderOf, is_deep: bool) -> anyhow::Result<Self> {
        let settings = builder.resolve()?;
        let is_plain = settings.views().is_empty() && settings.buckets().is_empty();
        // Another sampler might open every video.
        let needs_trials = !is_plain || !settings.frame_fields.is_empty() || !settings.keypoints.is_empty();
        let trials = needs_trials.then(|| build_for_trials(builder.sampler(Sampler::center()))).transpose()?;
        // Only the marks on frames matter, so they are painted as cheaply as can be.
        let tiny = Transform::new().resize(8).filter(Filter::Nearest).dtype(Dtype::U8);
        let mut options =
            VideoOptions::new().threads(1).seed(0).native_sample_rate().transform(tiny).limits(settings.read.limits);
        if let Some(folder) = &settings.read.cache_folder {
            options = options.index_cache(folder);
        }
        Ok(Self { settings, is_plain, trials, options, is_deep })
    }

    pub fn examine(&self, usage: &Usage) -> Findings {
        let mut problems = Vec::new();
        let mut report =
            |kind, cause, usable| problems.push(Problem { path: usage.source.name(), kind, cause, usable });
        let is_labels = self.is_labels(usage);
        let outcome = VideoOf::open_with(&usage.source, &self.options).and_then(|mut video| {
            let short_segments = usage.segments.iter().filter_map(|segment| self.shortness(&video, segment.clone()));
            let uncovered = usage.alongside.iter().filter_map(|stretch| lack_alongside(&video, stretch));
            let lacks = short_segments.chain(uncovered).chain(lack_of_moment(&video, usage.moments));
            for (cause, usable) in lacks.filter(|_| !is_labels) {
                report(ProblemKind::TooShort, cause, usable);
            }
            // A video that entries have only under a name is for a view, whose transform may be another.
            if self.is_plain
                && !usage.entries.is_empty()
                && let Err(error) =
                    self.settings.transform().check_fits([video.width(), video.height()], video.pixel_aspect())
            {
                report(ProblemKind::TooSmall, error.message().to_owned(), false);
            }
            let [right, bottom] = usage.crop_reach;
            if right > video.width() || bottom > video.height() {
                let size = format!("{}x{}", video.width(), video.height());
                let cause = format!("an entry's crop reaches {right} across and {bottom} down, but it is {size}");
                report(ProblemKind::TooSmall, cause, false);
            } else if let Some((kind, cause)) = self.unsuitability(usage) {
                report(kind, cause, false);
            }
            let may_have_gaps = is_labels && Path::new(video.name()).is_dir();
            let find_damage = if self.is_deep { Self::all_damage } else { Self::evident_damage };
            for (cause, usable) in find_damage(self, &mut video, may_have_gaps)? {
                report(ProblemKind::Damaged, cause, usable);
            }
            VideoFacts::of(&mut video, usage)
        });
        if let Err(error) = &outcome {
            let kind = if error.kind() == ErrorKind::NotFound { ProblemKind::Missing } else { ProblemKind::Unreadable };
            report(kind, error.message().to_owned(), false);
        }
        Findings { facts: outcome.ok(), problems }
    }

    /// Whether only views of labels show it. It then need not cover its entries, unless it is a robot's depth.
    fn is_labels(&self, usage: &Usage) -> bool {
        let is_labels = |name: &String| {
            let camera = self.settings.video_names.iter().position(|it| it == name).map(|place| place + 1);
            let mut views = self.settings.all_views().filter(|view| Some(view.camera) == camera).peekable();
            views.peek().is_some() && views.all(|view| view.labels_for.is_some() && !view.is_depth)
        };
        usage.roles.iter().all(|role| role.as_ref().is_some_and(is_labels))
    }

    /// Why the dataset cannot use an entry of this video. A file that does not open is reported by itself.
    fn unsuitability(&self, usage: &Usage) -> Option<(ProblemKind, String)> {
        // A robot's video has an entry for each frame.
        const MOST_TRIED: usize = 64;
        let dataset = self.trials.as_ref()?;
        let mut tried = usage.entries.iter().step_by(usage.entries.len().div_ceil(MOST_TRIED).max(1));
        let is_in_own = |error: &Error| error.file() == Some(&usage.source.name());
        let is_mismatch = |entry: usize, error: &Error| {
            let named = self.settings.catalog.videos(entry);
            let blamed = named.iter().find(|video| error.file() == Some(&video.source.name()));
            blamed.is_some_and(|video| VideoOf::<Array>::open_with(&video.source, &self.options).is_ok())
        };
        let counts = |entry: usize, error: &Error| match error.kind() {
            ErrorKind::InvalidData => is_in_own(error) || is_mismatch(entry, error),
            kind => !self.is_plain && (kind == ErrorKind::TooSmall || is_in_own(error)),
        };
        let error = tried.find_map(|&entry| dataset.dry_run(entry).err().filter(|it| counts(entry, it)))?;
        let kind = match error.kind() {
            ErrorKind::TooSmall => ProblemKind::TooSmall,
            ErrorKind::TooShort => ProblemKind::TooShort,
            ErrorKind::InvalidData => ProblemKind::Unreadable,
            _ => ProblemKind::Missing,
        };
        let names_other = error.kind() == ErrorKind::InvalidData && !is_in_own(&error);
        Some((kind, if names_other { error.to_string() } else { error.message().to_owned() }))
    }

    /// Why the segment is too short for a clip, and whether it is usable all the same.
    fn shortness(&self, video: &VideoOf, segment: Option<Range<f64>>) -> Option<(String, bool)> {
        let frames = self.is_plain.then(|| self.settings.frames())?;
        let stretch = segment.clone().unwrap_or(0.0..f64::INFINITY);
        let unpadded = frames.clone().when_short(ShortVideo::Reject);
        let error = video.sample_indices(&unpadded, stretch.start, stretch.end).err()?;
        let place = segment.map(|it| format!("from {} s to {} s: ", it.start, it.end)).unwrap_or_default();
        let cause = format!("{place}{}", error.message().trim_start_matches("too short: "));
        Some((cause, video.sample_indices(frames, stretch.start, stretch.end).is_ok()))
    }

    /// What the index and the first frame show, and whether each leaves the video usable.
    fn evident_damage(&self, video: &mut VideoOf, may_have_gaps: bool) -> Result<Vec<(String, bool)>> {
        let absent = video.absent_frames();
        let total = video.frame_count();
        let is_first_damaged = video.get_frames(&[0])?.damaged[0];
        if absent > 0 && may_have_gaps {
            return Ok(Vec::new());
        }
        if absent > 0 {
            let holder = if Path::new(video.name()).is_dir() { "folder" } else { "file" };
            let cause = format!("the {holder} lacks {absent} of {total} frames; --deep tells if others are damaged");
            return Ok(vec![(cause, self.settings.clip_tolerance.allows(absent, total))]);
        }
        let cause = "the first frame is damaged; --deep tells how many are";
        Ok(is_first_damaged.then(|| (cause.to_owned(), true)).into_iter().collect())
    }

    /// What decoding everything shows, and whether each leaves the video usable.
    fn all_damage(&self, video: &mut VideoOf, may_have_gaps: bool) -> Result<Vec<(String, bool)>> {
        const FRAMES_AT_A_TIME: usize = 250;
        let cuts: Vec<f64> = video.frame_times().into_iter().step_by(FRAMES_AT_A_TIME).chain([f64::INFINITY]).collect();
        let mut damaged_times: Vec<f64> = Vec::new();
        let mut is_audio_damaged = false;
        for cut in cuts.windows(2) {
            let clip = video.get_clip(cut[0], cut[1])?;
            let marked = clip.times.iter().zip(&clip.damaged).filter(|(_, is_damaged)| **is_damaged);
            damaged_times.extend(marked.map(|(time, _)| time));
            is_audio_damaged |= clip.audio_damaged;
        }
        let mut damage = Vec::new();
        let gaps = if may_have_gaps { video.absent_frames() } else { 0 };
        if damaged_times.len() > gaps {
            let count = damaged_times.len() - gaps;
            let total = video.frame_count() - gaps;
            let first = if gaps == 0 { format!(", the first at {:.3} s", damaged_times[0]) } else { String::new() };
            let cause = format!("{count} of {total} frames are damaged{first}");
            damage.push((cause, self.settings.clip_tolerance.allows(count, total)));
        }
        if is_audio_damaged {
            damage.push(("some of the audio cannot be decoded".to_owned(), true));
        }
        Ok(damage)
    }
}

/// Why a named video does not cover its entry, and whether it covers a part, from which clips are then taken.
fn lack_alongside(video: &VideoOf, stretch: &Range<f64>) -> Option<(String, bool)> {
    let Range { start, end } = *stretch;
    let duration = video.duration();
    let frame_length = 1.0 / video.fps();
    let overlaps = start < duration && end > 0.0;
    let covers_all = end.is_infinite() || start >= -frame_length && end <= duration + frame_length;
    let until = if end.is_infinite() { "on".to_owned() } else { format!("to {end:.3} s") };
    let cause = format!("an entry needs it from {start:.3} s {until}, but it lasts {duration:.3} s");
    (!overlaps || !covers_all).then_some((cause, overlaps))
}

fn lack_of_moment(video: &VideoOf, moments: Option<[f64; 2]>) -> Option<(String, bool)> {
    let half_frame = 0.5 / video.fps();
    let shown = -half_frame..video.duration() + half_frame;
    let moment = moments?.into_iter().find(|moment| !shown.contains(moment))?;
    Some((format!("an entry has its moment at {moment:.3} s, but it lasts {:.3} s", video.duration()), false))
}
