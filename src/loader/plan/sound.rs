//! Which audio belongs to a clip.

use std::ops::Range;

use super::Planner;
use crate::config::AudioRule;
use crate::loader::cameras::Camera;
use crate::loader::sample_id::SampleId;
use crate::media::content::Excerpt;
use crate::media::sampling::{Length, Picked};

impl Planner<'_> {
    /// From a clip's first frame until the next after its last would come.
    pub(super) fn clip_seconds(self, id: &SampleId, view: usize, picked: &Picked) -> f64 {
        let names_frames = self.settings.wanted(id.entry).is_some_and(|wanted| wanted.frames.is_some());
        match (self.frames_of(id, view).length(), picked.seconds) {
            (Length::Seconds(seconds), _) if !names_frames => seconds,
            (_, Some(seconds)) => seconds,
            _ => {
                let clock = &self.cameras[self.views(id)[view].camera].clock;
                let earliest = picked.frames.iter().copied().min().unwrap_or(0);
                let next = picked.frames.iter().copied().max().unwrap_or(0) + 1;
                let end = if next < clock.frame_count() { clock.time(next) } else { clock.duration() };
                end - clock.time(earliest)
            }
        }
    }
}

/// It starts with the clip's earliest frame, and ends with the footage unless the clip goes round that.
pub(super) fn excerpt(audio: AudioRule, camera: &Camera, picked: &Picked, clip_seconds: f64, end_sec: f64) -> Excerpt {
    let sample_at = |seconds: f64| (seconds * f64::from(audio.rate)).round() as i64;
    let len = audio.len.unwrap_or(sample_at(clip_seconds).max(1) as usize);
    let heard = audio.heard.min(len);
    let plain = |samples| Excerpt { samples, rate: audio.rate, channels: audio.channels, len, round: None };
    if let Some(Range { start, end }) = &picked.looped {
        let [start, end] = [start, end].map(|seconds| sample_at(seconds + camera.offset_sec).max(0));
        let first = (sample_at(camera.index.time(picked.frames[0])) - start).max(0) as usize;
        return Excerpt { round: Some(first..first + heard), ..plain(start..end.max(start)) };
    }
    let first = sample_at(camera.index.time(picked.frames.iter().copied().min().unwrap_or(0)));
    plain(first..sample_at(end_sec).clamp(first, first + heard as i64))
}
