//! Pure choices within one video: where its clips start, and which frames those have.

mod anchors;
mod bucket;
mod episode;
mod frames;
mod pick;
mod published;
mod sampler;
mod spelling;

use std::ops::Range;

pub use anchors::AnchorWindows;
pub use bucket::Bucket;
pub(crate) use episode::{Episode, EpisodeRow};
pub use frames::{Frames, ShortVideo};
pub(crate) use pick::{Picked, Within};
pub(crate) use published::Spreading;
pub use sampler::{ClipSampler, Sampler, SamplerInput};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::time::SNAP_SECONDS;
use crate::media::index::VideoIndex;

/// How long a clip is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Length {
    /// `span` from its first frame to its last; `period` to the first frame of an adjoining clip.
    Frames {
        span: usize,
        period: usize,
    },
    Seconds(f64),
    Whole,
}

/// Where a clip starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    /// An index in the video.
    Frame(usize),
    /// From the start of the extent.
    Seconds(f64),
}

/// The part of a video that clips are taken from. It has at least one frame.
pub(crate) struct Extent<'a> {
    pub index: &'a VideoIndex,
    pub frames: Range<usize>,
    pub seconds: Range<f64>,
}

impl<'a> Extent<'a> {
    pub fn new(index: &'a VideoIndex, segment: Option<Range<f64>>) -> Result<Self> {
        let duration = index.duration();
        let count = index.frame_count();
        let Some(Range { start, end }) = segment else {
            return Ok(Self { index, frames: 0..count, seconds: 0.0..duration });
        };
        if start >= duration {
            let message = format!("the segment starts at {start} s, but the video ends at {duration:.3} s");
            return Err(Error::new(ErrorKind::TooShort, message));
        }
        let frames = or_on_screen(index.frames_between(start, end), index.frame_on_screen(start));
        Ok(Self { index, frames, seconds: start..end.min(duration) })
    }

    pub fn duration(&self) -> f64 {
        self.seconds.end - self.seconds.start
    }

    /// From its first frame to the end of its last.
    fn seconds_of_frames(&self) -> Range<f64> {
        let Range { start, end } = self.frames;
        self.index.time(start)..if end < self.index.frame_count() {
            self.index.time(end)
        } else {
            self.index.duration()
        }
    }

    /// The first frame from this start on; past the extent's last, its end.
    pub fn frame_of(&self, start: Start) -> usize {
        match start {
            Start::Frame(frame) => frame,
            Start::Seconds(0.0) => self.frames.start,
            Start::Seconds(seconds) => {
                self.index.frame_from(self.seconds.start + seconds).clamp(self.frames.start, self.frames.end)
            }
        }
    }

    pub fn seconds_of(&self, start: Start) -> f64 {
        match start {
            Start::Frame(frame) => self.index.time(frame) - self.seconds.start,
            Start::Seconds(seconds) => seconds,
        }
    }

    pub fn frame_on_screen(&self, seconds: f64) -> usize {
        self.index.frame_on_screen(self.seconds.start + seconds).clamp(self.frames.start, self.frames.end - 1)
    }

    /// At least one frame.
    fn frames_within(&self, start: Start, length: f64) -> Range<usize> {
        let seconds = self.seconds_of(start);
        or_on_screen(
            self.frame_of(start)..self.frame_of(Start::Seconds(seconds + length)),
            self.frame_on_screen(seconds),
        )
    }

    /// Where a clip of this many seconds has the most frames.
    pub fn fullest_start(&self, length: f64) -> Start {
        let starts = self.frames.clone().map(Start::Frame);
        starts.max_by_key(|&start| self.frames_within(start, length).len()).unwrap_or(Start::Seconds(0.0))
    }

    /// The time in the video at which a clip is half over.
    pub fn middle(&self, start: Start, length: Length) -> f64 {
        match length {
            Length::Frames { span, .. } => {
                self.index.time((self.frame_of(start) + (span - 1) / 2).min(self.frames.end - 1))
            }
            Length::Seconds(length) => self.seconds.start + self.seconds_of(start) + length / 2.0,
            Length::Whole => self.seconds.start + self.duration() / 2.0,
        }
    }

    /// Where a clip of this length starts if its middle is at `seconds` in the video, or as near as fits.
    pub fn centered(&self, seconds: f64, length: Length) -> Start {
        match length {
            Length::Frames { span, .. } => {
                let latest = self.frames.end.saturating_sub(span).max(self.frames.start);
                let first = self.index.frame_nearest(seconds).saturating_sub((span - 1) / 2);
                Start::Frame(first.clamp(self.frames.start, latest))
            }
            Length::Seconds(length) => {
                Start::Seconds((seconds - self.seconds.start - length / 2.0).min(self.duration() - length).max(0.0))
            }
            Length::Whole => Start::Seconds(0.0),
        }
    }

    /// The last keyframe at or before this start, if it is in the extent and at most `max_shift` seconds back.
    pub fn aligned(&self, start: Start, max_shift: f64) -> Start {
        let frame = self.frame_of(start).min(self.frames.end - 1);
        let is_near =
            |key: usize| self.seconds_of(start) - self.seconds_of(Start::Frame(key)) <= max_shift + SNAP_SECONDS;
        let key = self.index.keyframes_in(self.frames.start..frame + 1).next_back();
        key.filter(|&key| is_near(key)).map_or(start, Start::Frame)
    }
}

/// The frames whose times are nearest to these, or why one is not within the tolerance.
pub(crate) fn frames_nearest(index: &VideoIndex, seconds: &[f64], tolerance_sec: f64) -> Result<Vec<usize>, String> {
    let nearest = |&time: &f64| {
        let frame = index.frame_nearest(time);
        match index.time(frame) {
            found if (found - time).abs() <= tolerance_sec + 1e-9 => Ok(frame),
            found => Err(format!("no frame is within {tolerance_sec} s of {time} s; the nearest is at {found} s")),
        }
    };
    seconds.iter().map(nearest).collect()
}

/// In a slideshow, a stretch of time can lie wholly within one frame.
fn or_on_screen(frames: Range<usize>, on_screen: usize) -> Range<usize> {
    if frames.is_empty() { on_screen..on_screen + 1 } else { frames }
}

/// NumPy's `linspace(0, last, count).round()`, with its order of operations, and halves going to even.
fn spread(last: usize, count: usize) -> impl Iterator<Item = usize> {
    let step = last as f64 / count.saturating_sub(1).max(1) as f64;
    (0..count).map(move |nth| ((nth as f64 * step).round_ties_even() as usize).min(last))
}

#[cfg(test)]
mod tests;
