//! Which frames make up a clip.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::published::SLOWFAST_FPS;
use super::{AnchorWindows, Length, Spreading};
use crate::base::draws::Draws;
use crate::base::error::{Result, require};
use crate::base::time::SNAP_SECONDS;

/// What to do when a video has too few frames for a clip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ShortVideo {
    /// Repeats the last frame that the clip did get.
    #[default]
    RepeatLast,
    /// Goes on from the start of the video, as mmaction2 does.
    Loop,
    /// Fails with [`TooShort`](crate::ErrorKind::TooShort).
    Reject,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    Strided { count: usize, stride: usize },
    Spread { count: usize, stride: usize, as_in: Spreading },
    AtFps { count: usize, fps: f64 },
    All,
    Uniform(usize),
    Segments(usize),
    Keyframes(usize),
    VideoLlm { fps: f64, least: usize, most: usize },
    Anchors(AnchorWindows),
    Offsets(Arc<[f64]>),
}

/// Which frames make up a clip.
///
/// [`strided`](Self::strided) and [`at_fps`](Self::at_fps) set the clip's length themselves. The
/// others spread over the whole video, or over the length given with [`within`](Self::within).
/// Arguments are checked when the value is used.
///
/// ```
/// use tch_video::Frames;
///
/// let slow_fast = Frames::strided(32, 2).slow_pathway(4);
/// let pytorchvideo = Frames::uniform(8).within(2.0);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Frames {
    pub(super) rule: Rule,
    pub(super) seconds: Option<f64>,
    pub(super) when_short: ShortVideo,
    pub(super) slow_ratio: Option<usize>,
    /// The lowest and the highest.
    pub(super) speeds: [f64; 2],
    /// The probability that a clip runs backwards.
    pub(super) reversal: f64,
}

impl Frames {
    fn by(rule: Rule) -> Self {
        Self {
            rule,
            seconds: None,
            when_short: ShortVideo::default(),
            slow_ratio: None,
            speeds: [1.0; 2],
            reversal: 0.0,
        }
    }

    /// `count` frames, `stride` frames apart.
    pub fn strided(count: usize, stride: usize) -> Self {
        Self::by(Rule::Strided { count, stride })
    }

    /// `count` frames over `count * stride`, as a preset's source takes them.
    pub(crate) fn spread(count: usize, stride: usize, as_in: Spreading) -> Self {
        Self::by(Rule::Spread { count, stride, as_in })
    }

    /// The `count` frames on screen at intervals of `1 / fps` seconds, whatever the video's own rate.
    pub fn at_fps(count: usize, fps: f64) -> Self {
        Self::by(Rule::AtFps { count, fps })
    }

    /// Every frame. A batch is padded to its longest clip.
    pub fn all() -> Self {
        Self::by(Rule::All)
    }

    /// `count` frames from the first to the last, as pytorchvideo's `uniform_temporal_subsample`.
    pub fn uniform(count: usize) -> Self {
        Self::by(Rule::Uniform(count))
    }

    /// One frame from each of `count` equal segments, as in TSN: a random one in training, and the
    /// middle one otherwise. Several clips that span one video in evaluation each take their own part of every segment.
    pub fn segments(count: usize) -> Self {
        Self::by(Rule::Segments(count))
    }

    /// `count` keyframes, spread evenly over those there are.
    pub fn keyframes(count: usize) -> Self {
        Self::by(Rule::Keyframes(count))
    }

    /// Evenly spread frames at about `fps`, but from `min` to `max` of them and an even number, as
    /// Qwen-VL takes them. A batch is padded to its longest clip.
    pub fn video_llm(fps: f64, min: usize, max: usize) -> Self {
        Self::by(Rule::VideoLlm { fps, least: min, most: max })
    }

    /// The anchors in `video`, and their windows, end to end, in `gray`.
    pub fn anchor_windows(windows: AnchorWindows) -> Self {
        Self::by(Rule::Anchors(windows))
    }

    /// The frames nearest to an entry's [moment](crate::Entry::with_moment) plus each of these seconds. One that
    /// lies outside the entry's segment becomes the segment's first or last frame, and is marked as padding.
    pub fn at_offsets(seconds: impl IntoIterator<Item = f64>) -> Self {
        Self::by(Rule::Offsets(seconds.into_iter().collect()))
    }

    /// Plays each clip at a random speed in this range: at 2, its frames are twice as far apart. It applies to
    /// `strided` and `at_fps`, and to the length given with [`within`](Self::within).
    pub fn speed_jitter(mut self, speeds: RangeInclusive<f64>) -> Self {
        self.speeds = speeds.into_inner().into();
        self
    }

    /// Plays a clip backwards with this probability; 1 always does.
    pub fn random_reverse(mut self, probability: f64) -> Self {
        self.reversal = probability;
        self
    }

    /// Makes a clip this many seconds long, in place of the whole video.
    pub fn within(mut self, seconds: f64) -> Self {
        self.seconds = Some(seconds);
        self
    }

    /// What to do when the video has too few frames.
    pub fn when_short(mut self, policy: ShortVideo) -> Self {
        self.when_short = policy;
        self
    }

    /// Also delivers SlowFast's slow pathway: one in `ratio` of the frames, subsampled uniformly.
    pub fn slow_pathway(mut self, ratio: usize) -> Self {
        self.slow_ratio = Some(ratio);
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        const MOST: usize = 1 << 24;
        let (counts, rate) = match self.rule {
            Rule::Strided { count, stride } | Rule::Spread { count, stride, .. } => ([count, stride], 1.0),
            Rule::AtFps { count, fps } => ([count, 1], fps),
            Rule::All => ([1, 1], 1.0),
            Rule::Uniform(count) | Rule::Segments(count) | Rule::Keyframes(count) => ([count, 1], 1.0),
            Rule::VideoLlm { fps, least, most } => {
                require!(least <= most, "the least number of frames, {least}, is above the most, {most}");
                ([least, most], fps)
            }
            Rule::Anchors(windows) => windows.check().map(|()| ([1, 1], 1.0))?,
            Rule::Offsets(ref offsets) => {
                require!(offsets.iter().all(|it| it.is_finite()), "offsets must be finite, not {offsets:?}");
                ([offsets.len(), 1], 1.0)
            }
        };
        require!(counts.iter().all(|it| (1..=MOST).contains(it)), "frame counts and strides must be from 1 to {MOST}");
        require!(rate.is_finite() && rate > 0.0, "a frame rate must be positive, not {rate}");
        if let Some(seconds) = self.seconds {
            require!(seconds.is_finite() && seconds > 0.0, "a clip's length must be positive, not {seconds} s");
            require!(!self.needs_moment(), "at_offsets sets the clip's length itself; drop `within`");
            let sets_length = matches!(self.rule, Rule::Strided { .. } | Rule::Spread { .. } | Rule::AtFps { .. });
            require!(!sets_length, "strided and at_fps frames set the clip's length themselves; drop `within`");
        }
        let [slowest, fastest] = self.speeds;
        require!(
            0.01 <= slowest && slowest <= fastest && fastest <= 100.0,
            "speeds must be a range within 0.01 to 100, not {slowest} to {fastest}"
        );
        require!(
            self.speeds == [1.0; 2] || self.length() != Length::Whole,
            "speed_jitter needs clips that have a length: strided or at_fps frames, or `within`"
        );
        require!(
            (0.0..=1.0).contains(&self.reversal),
            "a reversal's probability must be from 0 to 1, not {}",
            self.reversal
        );
        if let Some(ratio) = self.slow_ratio {
            let fits = self.count().is_some_and(|count| (1..=count).contains(&ratio));
            require!(fits, "a slow pathway needs a fixed number of frames, and a ratio from 1 to that number");
        }
        Ok(())
    }

    /// The number of frames, if it is the same for every video.
    pub fn count(&self) -> Option<usize> {
        match self.rule {
            Rule::Strided { count, .. } | Rule::Spread { count, .. } | Rule::AtFps { count, .. } => Some(count),
            Rule::Uniform(count) | Rule::Segments(count) | Rule::Keyframes(count) => Some(count),
            Rule::Anchors(windows) => Some(windows.anchors),
            Rule::Offsets(ref offsets) => Some(offsets.len()),
            Rule::All | Rule::VideoLlm { .. } => None,
        }
    }

    /// For a clip of this many frames, if there is a slow pathway.
    pub(crate) fn slow_count_of(&self, frames: usize) -> Option<usize> {
        Some((frames / self.slow_ratio?).max(1))
    }

    pub(crate) fn anchors(&self) -> Option<AnchorWindows> {
        if let Rule::Anchors(windows) = self.rule { Some(windows) } else { None }
    }

    pub(crate) fn length(&self) -> Length {
        match self.rule {
            Rule::Strided { count, stride } => {
                Length::Frames { span: self.strides(count - 1, stride) + 1, period: self.strides(count, stride).max(1) }
            }
            Rule::Spread { count, stride, as_in: Spreading::SlowFast } => {
                Length::Seconds((count * stride) as f64 / SLOWFAST_FPS * self.speed())
            }
            // It never starts so late that it would take the video's last frame.
            Rule::Spread { count, stride, as_in: Spreading::VideoMae } => {
                let size = self.strides(count, stride).max(1);
                Length::Frames { span: size + 1, period: size }
            }
            Rule::AtFps { count, fps } => Length::Seconds(count as f64 / fps * self.speed()),
            _ => self.seconds.map_or(Length::Whole, |seconds| Length::Seconds(seconds * self.speed())),
        }
    }

    pub(crate) fn has_segments(&self) -> bool {
        matches!(self.rule, Rule::Segments(_))
    }

    /// Whether its clips are made around an entry's moment, and in no other way.
    pub(crate) fn needs_moment(&self) -> bool {
        self.offsets().is_some()
    }

    pub(crate) fn offsets(&self) -> Option<&[f64]> {
        if let Rule::Offsets(offsets) = &self.rule { Some(offsets) } else { None }
    }

    /// Whether the speed or the direction is drawn for each clip.
    pub(crate) fn has_random_timing(&self) -> bool {
        self.has_speed_jitter() || self.reversal > 0.0 && self.reversal < 1.0
    }

    pub(crate) fn has_speed_jitter(&self) -> bool {
        self.speeds[0] != self.speeds[1]
    }

    /// Whether clips may run at another speed than the video, or backwards.
    pub(crate) fn changes_timing(&self) -> bool {
        self.speeds != [1.0; 2] || self.reversal > 0.0
    }

    /// The same rule with one speed and one direction.
    pub(crate) fn with_timing_drawn(&self, mut draws: Draws) -> Self {
        let speed = draws.between(self.speeds[0], self.speeds[1]);
        let is_reversed = draws.between(0.0, 1.0) < self.reversal;
        Self { speeds: [speed; 2], reversal: f64::from(is_reversed), ..self.clone() }
    }

    /// The same rule at the speed that makes a clip longest.
    pub(crate) fn at_top_speed(&self) -> Self {
        Self { speeds: [self.speed(); 2], reversal: 0.0, ..self.clone() }
    }

    /// Whether a clip that would need padding is refused.
    pub(crate) fn rejects_short_videos(&self) -> bool {
        self.when_short == ShortVideo::Reject
    }

    /// The same rule for another number of frames. `None` if the number is not the rule's to choose.
    pub(crate) fn with_count(&self, count: usize) -> Option<Self> {
        let rule = match self.rule {
            Rule::Strided { stride, .. } => Rule::Strided { count, stride },
            Rule::Spread { stride, as_in, .. } => Rule::Spread { count, stride, as_in },
            Rule::AtFps { fps, .. } => Rule::AtFps { count, fps },
            Rule::Uniform(_) => Rule::Uniform(count),
            Rule::Segments(_) => Rule::Segments(count),
            _ => return None,
        };
        Some(Self { rule, ..self.clone() })
    }

    /// The same rule with another step between its frames. `None` unless it has a stride.
    #[cfg(feature = "cli")]
    pub(crate) fn with_stride(&self, stride: usize) -> Option<Self> {
        let rule = match self.rule {
            Rule::Strided { count, .. } => Rule::Strided { count, stride },
            Rule::Spread { count, as_in, .. } => Rule::Spread { count, stride, as_in },
            _ => return None,
        };
        Some(Self { rule, ..self.clone() })
    }

    /// The same frames at even steps, if they are spread. That is how SlowFast takes them around AVA's keyframes.
    pub(super) fn at_even_steps(&self) -> Option<Self> {
        let rule = match self.rule {
            Rule::Spread { count, stride, as_in: Spreading::SlowFast } => {
                Rule::AtFps { count, fps: SLOWFAST_FPS / stride as f64 }
            }
            Rule::Spread { count, stride, as_in: Spreading::VideoMae } => Rule::Strided { count, stride },
            _ => return None,
        };
        Some(Self { rule, ..self.clone() })
    }

    /// Whether a video this long gives a clip without padding. `None` if that depends on what is not known.
    pub(crate) fn is_filled_by(&self, frame_count: Option<usize>, seconds: Option<f64>) -> Option<bool> {
        Some(match (self.length(), &self.rule) {
            (Length::Frames { span, .. }, _) => span <= frame_count?,
            (_, &Rule::AtFps { count, fps }) => (count - 1) as f64 * self.speed() / fps < seconds? - SNAP_SECONDS,
            (Length::Seconds(length), _) => length <= seconds? + SNAP_SECONDS && self.count()? <= frame_count?,
            (Length::Whole, _) => self.count()? <= frame_count?,
        })
    }

    /// The highest that it may have.
    pub(super) fn speed(&self) -> f64 {
        self.speeds[1]
    }

    /// How many frames after the first one the `nth` of a strided clip comes.
    pub(super) fn strides(&self, nth: usize, stride: usize) -> usize {
        ((nth * stride) as f64 * self.speed()).round() as usize
    }
}
