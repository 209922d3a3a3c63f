//! Finds what is wrong with one video.

use std::path::Path;

use serde::Serialize;
use tch_video::{EncodedVideo, Entry, ErrorKind, Frames, Result, ShortVideo, Tolerance, Transform, VideoOptions};

use super::summary::VideoFacts;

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
    pub options: VideoOptions,
    pub frames: Frames,
    pub transform: Transform,
    pub tolerance: Tolerance,
    pub is_deep: bool,
}

impl Examiner {
    /// `entries` are those of one video.
    pub fn examine(&self, entries: &[Entry]) -> Findings {
        let mut problems = Vec::new();
        let mut report =
            |kind, cause, usable| problems.push(Problem { path: entries[0].source().name(), kind, cause, usable });
        let outcome = EncodedVideo::open_with(entries[0].source(), &self.options).and_then(|mut video| {
            for (cause, usable) in entries.iter().filter_map(|entry| self.shortness(&video, entry)) {
                report(ProblemKind::TooShort, cause, usable);
            }
            if let Err(error) = self.transform.fits(&video) {
                report(ProblemKind::TooSmall, error.message().to_owned(), false);
            }
            let damage = if self.is_deep { self.all_damage(&mut video)? } else { self.evident_damage(&mut video)? };
            for (cause, usable) in damage {
                report(ProblemKind::Damaged, cause, usable);
            }
            VideoFacts::of(&mut video)
        });
        if let Err(error) = &outcome {
            let kind = if error.kind() == ErrorKind::NotFound { ProblemKind::Missing } else { ProblemKind::Unreadable };
            report(kind, error.message().to_owned(), false);
        }
        Findings { facts: outcome.ok(), problems }
    }

    /// Why the entry is too short for a clip, and whether it is usable all the same.
    fn shortness(&self, video: &EncodedVideo, entry: &Entry) -> Option<(String, bool)> {
        let stretch = entry.segment().unwrap_or(0.0..f64::INFINITY);
        let unpadded = self.frames.clone().when_short(ShortVideo::Reject);
        let error = video.sample_indices(&unpadded, stretch.start, stretch.end).err()?;
        let place = entry.segment().map(|it| format!("from {} s to {} s: ", it.start, it.end)).unwrap_or_default();
        let cause = format!("{place}{}", error.message().trim_start_matches("too short: "));
        Some((cause, video.sample_indices(&self.frames, stretch.start, stretch.end).is_ok()))
    }

    /// What the index and the first frame show, and whether each leaves the video usable.
    fn evident_damage(&self, video: &mut EncodedVideo) -> Result<Vec<(String, bool)>> {
        let absent = video.absent_frames();
        let total = video.frame_count();
        let is_first_damaged = video.get_frames(&[0])?.damaged[0];
        if absent > 0 {
            let holder = if Path::new(video.name()).is_dir() { "folder" } else { "file" };
            let cause = format!("the {holder} lacks {absent} of {total} frames; --deep tells if others are damaged");
            return Ok(vec![(cause, self.tolerance.allows(absent, total))]);
        }
        let cause = "the first frame is damaged; --deep tells how many are";
        Ok(is_first_damaged.then(|| (cause.to_owned(), true)).into_iter().collect())
    }

    /// What decoding everything shows, and whether each leaves the video usable.
    fn all_damage(&self, video: &mut EncodedVideo) -> Result<Vec<(String, bool)>> {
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
        if let Some(first) = damaged_times.first() {
            let count = damaged_times.len();
            let total = video.frame_count();
            let cause = format!("{count} of {total} frames are damaged, the first at {first:.3} s");
            damage.push((cause, self.tolerance.allows(count, total)));
        }
        if is_audio_damaged {
            damage.push(("some of the audio cannot be decoded".to_owned(), true));
        }
        Ok(damage)
    }
}
