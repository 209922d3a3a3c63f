//! Applies a rule for frames to one video.

use std::ops::Range;

use super::frames::{Frames, Rule, ShortVideo};
use super::published::SLOWFAST_FPS;
use super::{EpisodeRow, Extent, Length, Spreading, Start, published};
use crate::base::draws::Draws;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::time::SNAP_SECONDS;
use crate::media::index::VideoIndex;

/// The frames chosen for one clip.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Picked {
    pub frames: Vec<usize>,
    /// Which of them only make up for a short video.
    pub padding: Vec<bool>,
    pub slow: Vec<usize>,
    /// The frames of anchor windows, end to end.
    pub windows: Vec<usize>,
    pub is_reversed: bool,
    /// From its last frame to where the next would come, for rules that have a steady step.
    pub step_seconds: Option<f64>,
    /// From its earliest frame to there.
    pub seconds: Option<f64>,
    /// The seconds of the video that the clip goes round in, if it does.
    pub looped: Option<Range<f64>>,
}

/// Which frame of each segment [`Frames::segments`] takes.
pub(crate) enum Within {
    Random(Box<Draws>),
    /// The segment is cut into a part for each of a video's clips, and this clip takes the middle of its own.
    Part {
        clip: usize,
        clips: usize,
    },
}

impl Within {
    pub const MIDDLE: Self = Self::Part { clip: 0, clips: 1 };

    /// From `count` equal segments of `len` frames.
    fn frame(&mut self, segment: usize, count: usize, len: usize) -> usize {
        let frames = segment * len / count..(segment + 1) * len / count;
        let (clip, clips) = match self {
            Self::Random(draws) if !frames.is_empty() => return frames.start + draws.up_to(frames.len() - 1),
            Self::Random(_) => (0, 1),
            Self::Part { clip, clips } => (*clip as u128, *clips as u128),
        };
        ((2 * (segment as u128 * clips + clip) + 1) * len as u128 / (2 * count as u128 * clips)) as usize
    }
}

impl Frames {
    /// The clip from this start on.
    pub(crate) fn pick(&self, extent: &Extent, start: Start, mut within: Within) -> Result<Picked> {
        let clip = match (self.length(), &self.rule) {
            (Length::Seconds(seconds), rule) if !matches!(rule, Rule::AtFps { .. } | Rule::Spread { .. }) => {
                extent.frames_within(start, seconds)
            }
            _ => extent.frames.clone(),
        };
        let first = clip.start;
        let len = clip.len();
        let is_inside = |frame: usize| if frame < extent.frames.end { Ok(frame) } else { Err(frame) };
        let wrapped = |frame: usize| extent.frames.start + (frame - extent.frames.start) % extent.frames.len();
        // An error is a frame that the video lacks, with the one that looping gives in its place.
        let mut wanted: Vec<Result<usize, usize>> = match self.rule {
            Rule::Strided { count, stride } => (0..count)
                .map(|nth| is_inside(extent.frame_of(start) + self.strides(nth, stride)).map_err(wrapped))
                .collect(),
            Rule::Spread { count, stride, as_in } => {
                let offsets: Vec<usize> = match as_in {
                    Spreading::SlowFast => {
                        let fps = extent.index.fps();
                        let size = (count * stride) as f64 * fps / SLOWFAST_FPS * self.speed();
                        let start = match start {
                            Start::Frame(frame) => (frame - first) as f64,
                            Start::Seconds(seconds) => seconds * fps,
                        };
                        published::slowfast(start, size, count).collect()
                    }
                    Spreading::VideoMae => {
                        let size = self.strides(count, stride).max(1);
                        published::videomae(extent.frame_of(start) - first, size, count, len).collect()
                    }
                };
                offsets.into_iter().map(|offset| is_inside(first + offset).map_err(wrapped)).collect()
            }
            Rule::AtFps { count, fps } => {
                let shown =
                    |seconds: f64| match seconds < extent.duration() - SNAP_SECONDS {
                        true => Ok(extent.frame_on_screen(seconds)),
                        false => Err(extent
                            .frame_on_screen((seconds + SNAP_SECONDS / 2.0) % extent.duration().max(SNAP_SECONDS))),
                    };
                (0..count).map(|nth| shown(extent.seconds_of(start) + nth as f64 / fps * self.speed())).collect()
            }
            Rule::All => clip.map(Ok).collect(),
            Rule::Uniform(count) => subsample(len, count).map(|nth| Ok(first + nth)).collect(),
            Rule::Segments(count) => (0..count).map(|segment| Ok(first + within.frame(segment, count, len))).collect(),
            Rule::Keyframes(count) => {
                let keys: Vec<usize> = extent.index.keyframes_in(clip.clone()).collect();
                match keys.len() {
                    0 => return Err(Error::new(ErrorKind::TooShort, format!("no keyframe lies in frames {clip:?}"))),
                    found if found >= count => subsample(found, count).map(|nth| Ok(keys[nth])).collect(),
                    found => (0..count).map(|nth| keys.get(nth).copied().ok_or(keys[nth % found])).collect(),
                }
            }
            Rule::VideoLlm { fps, least, most } => {
                let natural = (len as f64 / extent.index.fps() * fps + 1e-9) as usize;
                let count = (natural.max(least.next_multiple_of(2)).min(most).min(len) / 2 * 2).max(1);
                super::spread(len - 1, count).map(|nth| Ok(first + nth)).collect()
            }
            Rule::Anchors(windows) => {
                let anchor = |(nth, anchor)| if nth < len { Ok(first + anchor) } else { Err(first + nth % len) };
                windows.anchor_indices(len).into_iter().enumerate().map(anchor).collect()
            }
            Rule::Offsets(_) => {
                return Err(Error::argument("Frames::at_offsets needs a moment to count from: see Entry::with_moment"));
            }
        };
        // These rules repeat frames by themselves when there are too few.
        if matches!(self.rule, Rule::Uniform(_) | Rule::Segments(_)) {
            for nth in (1..wanted.len()).rev() {
                wanted[nth] =
                    wanted[nth].and_then(|frame| if wanted[nth - 1] == Ok(frame) { Err(frame) } else { Ok(frame) });
            }
        }
        let mut picked = self.finished(self.padded(&wanted, extent), extent.index, extent.frames.len())?;
        picked.windows = self.windows_of(&picked.frames, first..first + len);
        if self.when_short == ShortVideo::Loop && picked.step_seconds.is_some() && picked.padding.contains(&true) {
            picked.looped = Some(if matches!(self.rule, Rule::AtFps { .. }) {
                extent.seconds.clone()
            } else {
                extent.seconds_of_frames()
            });
        }
        Ok(picked)
    }

    /// The clip of just these frames, with the slow pathway or the windows that the rule adds to any.
    pub(crate) fn pick_exactly(&self, frames: Vec<usize>, index: &VideoIndex) -> Picked {
        Picked {
            padding: vec![false; frames.len()],
            slow: self.slow_of(&frames),
            windows: self.windows_of(&frames, 0..index.frame_count()),
            frames,
            ..Picked::default()
        }
    }

    fn slow_of(&self, frames: &[usize]) -> Vec<usize> {
        subsample(frames.len(), self.slow_count_of(frames.len()).unwrap_or(0)).map(|nth| frames[nth]).collect()
    }

    fn windows_of(&self, anchors: &[usize], clip: Range<usize>) -> Vec<usize> {
        let Some(windows) = self.anchors() else { return Vec::new() };
        let offsets = anchors.iter().flat_map(|&anchor| windows.window_indices(anchor - clip.start, clip.len()));
        offsets.map(|offset| clip.start + offset).collect()
    }

    /// The clip that has this time of the video in its middle. Frames that lie outside the extent become its first or last.
    pub(crate) fn pick_around(&self, extent: &Extent, moment: f64, within: Within) -> Result<Picked> {
        if let Some(even) = self.at_even_steps() {
            return even.pick_around(extent, moment, within);
        }
        let index = extent.index;
        let first = extent.frames.start;
        let last = extent.frames.end - 1;
        let half_frame = 0.5 / index.fps();
        if !(extent.seconds.start - half_frame..extent.seconds.end + half_frame).contains(&moment) {
            let message = format!(
                "its moment is at {moment} s, but it has frames from {:.3} s to {:.3} s",
                extent.seconds.start, extent.seconds.end
            );
            return Err(Error::new(ErrorKind::TooShort, message));
        }
        let nearest = |seconds: f64| index.frame_nearest(seconds).clamp(first, last);
        let at_offset = |offset: f64| {
            let seconds = moment + offset;
            let is_inside = (index.time(first) - half_frame..extent.seconds.end - half_frame).contains(&seconds);
            (nearest(seconds), !is_inside && offset != 0.0)
        };
        let (frames, padding) = match self.rule {
            Rule::Strided { count, stride } => {
                let before = self.strides(count, stride) / 2 * usize::from(count > 1);
                let clamped = |nth: usize| {
                    let frame = (nearest(moment) + self.strides(nth, stride)).checked_sub(before);
                    (frame.unwrap_or(0).clamp(first, last), frame.is_none_or(|frame| !extent.frames.contains(&frame)))
                };
                (0..count).map(clamped).unzip()
            }
            Rule::AtFps { count, fps } => {
                (0..count).map(|nth| at_offset((nth as f64 - (count / 2) as f64) / fps * self.speed())).unzip()
            }
            Rule::Offsets(ref offsets) => offsets.iter().copied().map(at_offset).unzip(),
            _ => return self.pick(extent, extent.centered(moment, self.length()), within),
        };
        self.finished(Picked { frames, padding, ..Picked::default() }, index, extent.frames.len())
    }

    /// The frames of the rows at these offsets from one of an episode.
    pub(crate) fn pick_rows<'a>(
        &self,
        row: EpisodeRow<'a>,
        offsets: &[f64],
        frame_of: impl Fn(EpisodeRow<'a>) -> Result<usize>,
        index: &VideoIndex,
    ) -> Result<Picked> {
        let at_offset = |seconds: &f64| row.after((seconds * row.episode.fps).round() as i64);
        let (rows, padding): (Vec<_>, _) = offsets.iter().map(at_offset).unzip();
        let frames = rows.into_iter().map(frame_of).collect::<Result<_>>()?;
        self.finished(Picked { frames, padding, ..Picked::default() }, index, row.episode.row_times.len())
    }

    /// Rejects a short clip if it must, and adds the reversal and the slow pathway. It was picked from `len` frames.
    fn finished(&self, mut picked: Picked, index: &VideoIndex, len: usize) -> Result<Picked> {
        let count = picked.frames.len();
        let got = picked.padding.iter().filter(|&&is_padding| !is_padding).count();
        if self.when_short == ShortVideo::Reject && got < count {
            let message = format!("too short: its {len} frames give {got} of the {count} that a clip needs");
            return Err(Error::new(ErrorKind::TooShort, message));
        }
        require!(!self.has_random_timing(), "random speeds and reversals need a ClipDataset");
        let (step, stride) = match self.rule {
            Rule::Spread { stride, as_in: Spreading::SlowFast, .. } => {
                (Some(stride as f64 * self.speed() / SLOWFAST_FPS), 0)
            }
            Rule::Strided { stride, .. } | Rule::Spread { stride, .. } => {
                (Some(stride as f64 * self.speed() / index.fps()), stride)
            }
            Rule::AtFps { fps, .. } => (Some(self.speed() / fps), 0),
            _ => (None, 0),
        };
        // At a variable rate, a step that is counted in frames takes as long as those do.
        let [first, last] = [picked.frames.first(), picked.frames.last()].map(|frame| frame.copied().unwrap_or(0));
        let overrun = |from: usize, steps| index.overrun(from..from.saturating_add(self.strides(steps, stride)));
        let step_overrun = match self.reversal == 1.0 {
            true => {
                index.overrun((first + 1).saturating_sub(self.strides(1, stride).max(1))..first)
                    + index.overrun(last..last + 1)
            }
            false => overrun(last, 1),
        };
        picked.step_seconds = step.map(|step| step + step_overrun);
        picked.seconds = step.map(|step| count as f64 * step + overrun(first, count));
        if self.reversal == 1.0 {
            picked.frames.reverse();
            picked.padding.reverse();
            picked.is_reversed = true;
        }
        picked.slow = self.slow_of(&picked.frames);
        Ok(picked)
    }

    fn padded(&self, wanted: &[Result<usize, usize>], extent: &Extent) -> Picked {
        let padding: Vec<bool> = wanted.iter().map(Result::is_err).collect();
        let mut last = extent.frames.end - 1;
        let resolve = |wanted: &Result<usize, usize>| {
            last = match *wanted {
                Ok(frame) => frame,
                Err(looped) if self.when_short == ShortVideo::Loop => looped,
                Err(_) if matches!(self.rule, Rule::Spread { .. }) => extent.frames.end - 1,
                Err(_) => last,
            };
            last
        };
        Picked { frames: wanted.iter().map(resolve).collect(), padding, ..Picked::default() }
    }
}

/// `count` positions from the first to the last of `len`, rounded down.
fn subsample(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |nth| nth * (len - 1) / (count - 1).max(1))
}
