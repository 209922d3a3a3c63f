//! Which frames make up a clip.

use serde::Deserialize;

use super::{AnchorWindows, Extent, Length, Start};
use crate::draws::Draws;
use crate::error::{Error, ErrorKind, Result, require};
use crate::time::SNAP_SECONDS;

/// What to do when a video has too few frames for a clip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ShortVideo {
    /// Repeats the last frame that the clip did get.
    #[default]
    RepeatLast,
    /// Goes on from the start of the video, as mmaction2 does.
    Loop,
    /// Fails with [`ErrorKind::TooShort`].
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    Strided { count: usize, stride: usize },
    AtFps { count: usize, fps: f64 },
    All,
    Uniform(usize),
    Segments(usize),
    Keyframes(usize),
    VideoLlm { fps: f64, least: usize, most: usize },
    Anchors(AnchorWindows),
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
    rule: Rule,
    seconds: Option<f64>,
    when_short: ShortVideo,
    slow_ratio: Option<usize>,
}

/// The frames chosen for one clip.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Picked {
    pub frames: Vec<usize>,
    /// Which of them only make up for a short video.
    pub padding: Vec<bool>,
    pub slow: Vec<usize>,
    /// The frames of anchor windows, end to end.
    pub windows: Vec<usize>,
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

impl Picked {
    pub fn exactly(frames: Vec<usize>) -> Self {
        Self { padding: vec![false; frames.len()], frames, ..Self::default() }
    }
}

impl Frames {
    fn by(rule: Rule) -> Self {
        Self { rule, seconds: None, when_short: ShortVideo::default(), slow_ratio: None }
    }

    /// `count` frames, `stride` frames apart.
    pub fn strided(count: usize, stride: usize) -> Self {
        Self::by(Rule::Strided { count, stride })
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
            Rule::Strided { count, stride } => ([count, stride], 1.0),
            Rule::AtFps { count, fps } => ([count, 1], fps),
            Rule::All => ([1, 1], 1.0),
            Rule::Uniform(count) | Rule::Segments(count) | Rule::Keyframes(count) => ([count, 1], 1.0),
            Rule::VideoLlm { fps, least, most } => {
                require!(least <= most, "the least number of frames, {least}, is above the most, {most}");
                ([least, most], fps)
            }
            Rule::Anchors(windows) => windows.check().map(|()| ([1, 1], 1.0))?,
        };
        require!(counts.iter().all(|it| (1..=MOST).contains(it)), "frame counts and strides must be from 1 to {MOST}");
        require!(rate.is_finite() && rate > 0.0, "a frame rate must be positive, not {rate}");
        if let Some(seconds) = self.seconds {
            require!(seconds.is_finite() && seconds > 0.0, "a clip's length must be positive, not {seconds} s");
            let sets_length = matches!(self.rule, Rule::Strided { .. } | Rule::AtFps { .. });
            require!(!sets_length, "strided and at_fps frames set the clip's length themselves; drop `within`");
        }
        if let Some(ratio) = self.slow_ratio {
            let fits = self.count().is_some_and(|count| (1..=count).contains(&ratio));
            require!(fits, "a slow pathway needs a fixed number of frames, and a ratio from 1 to that number");
        }
        Ok(())
    }

    /// The number of frames, if it is the same for every video.
    pub(crate) fn count(&self) -> Option<usize> {
        match self.rule {
            Rule::Strided { count, .. } | Rule::AtFps { count, .. } => Some(count),
            Rule::Uniform(count) | Rule::Segments(count) | Rule::Keyframes(count) => Some(count),
            Rule::Anchors(windows) => Some(windows.anchors),
            Rule::All | Rule::VideoLlm { .. } => None,
        }
    }

    pub(crate) fn slow_count(&self) -> Option<usize> {
        Some(self.count()? / self.slow_ratio?)
    }

    pub(crate) fn anchors(&self) -> Option<AnchorWindows> {
        if let Rule::Anchors(windows) = self.rule { Some(windows) } else { None }
    }

    pub(crate) fn length(&self) -> Length {
        match self.rule {
            Rule::Strided { count, stride } => {
                Length::Frames { span: (count - 1) * stride + 1, period: count * stride }
            }
            Rule::AtFps { count, fps } => Length::Seconds(count as f64 / fps),
            _ => self.seconds.map_or(Length::Whole, Length::Seconds),
        }
    }

    pub(crate) fn has_segments(&self) -> bool {
        matches!(self.rule, Rule::Segments(_))
    }

    /// For a video's only clip.
    pub(crate) fn pick(&self, extent: &Extent, start: Start, draws: Option<Draws>) -> Result<Picked> {
        self.pick_within(extent, start, draws.map_or(Within::MIDDLE, |draws| Within::Random(draws.into())))
    }

    pub(crate) fn pick_within(&self, extent: &Extent, start: Start, mut within: Within) -> Result<Picked> {
        let clip = self.seconds.map_or(extent.frames.clone(), |seconds| extent.frames_within(start, seconds));
        let (first, len) = (clip.start, clip.len());
        let is_inside = |frame: usize| if frame < extent.frames.end { Ok(frame) } else { Err(frame) };
        let wrapped = |frame: usize| extent.frames.start + (frame - extent.frames.start) % extent.frames.len();
        // An error is a frame that the video lacks, with the one that looping gives in its place.
        let mut wanted: Vec<Result<usize, usize>> = match self.rule {
            Rule::Strided { count, stride } => {
                (0..count).map(|nth| is_inside(extent.frame_of(start) + nth * stride).map_err(wrapped)).collect()
            }
            Rule::AtFps { count, fps } => {
                let shown =
                    |seconds: f64| match seconds < extent.duration() - SNAP_SECONDS {
                        true => Ok(extent.frame_on_screen(seconds)),
                        false => Err(extent
                            .frame_on_screen((seconds + SNAP_SECONDS / 2.0) % extent.duration().max(SNAP_SECONDS))),
                    };
                (0..count).map(|nth| shown(extent.seconds_of(start) + nth as f64 / fps)).collect()
            }
            Rule::All => clip.map(Ok).collect(),
            Rule::Uniform(count) => subsample(len, count).map(|nth| Ok(first + nth)).collect(),
            Rule::Segments(count) => (0..count).map(|segment| Ok(first + within.frame(segment, count, len))).collect(),
            Rule::Keyframes(count) => {
                let mut keys = extent.index.keyframes();
                keys.retain(|key| clip.contains(key));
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
        };
        // These rules repeat frames by themselves when there are too few.
        if matches!(self.rule, Rule::Uniform(_) | Rule::Segments(_)) {
            for nth in (1..wanted.len()).rev() {
                wanted[nth] =
                    wanted[nth].and_then(|frame| if wanted[nth - 1] == Ok(frame) { Err(frame) } else { Ok(frame) });
            }
        }
        let mut picked = self.padded(&wanted, extent)?;
        if let Some(count) = self.slow_count() {
            picked.slow = subsample(picked.frames.len(), count).map(|nth| picked.frames[nth]).collect();
        }
        if let Some(windows) = self.anchors() {
            let frames = picked.frames.iter().flat_map(|&anchor| windows.window_indices(anchor - first, len));
            picked.windows = frames.map(|nth| first + nth).collect();
        }
        Ok(picked)
    }

    fn padded(&self, wanted: &[Result<usize, usize>], extent: &Extent) -> Result<Picked> {
        let padding: Vec<bool> = wanted.iter().map(Result::is_err).collect();
        if self.when_short == ShortVideo::Reject && padding.contains(&true) {
            let (got, count, len) = (wanted.iter().flatten().count(), wanted.len(), extent.frames.len());
            let message = format!("too short: its {len} frames give {got} of the {count} that a clip needs");
            return Err(Error::new(ErrorKind::TooShort, message));
        }
        let mut last = extent.frames.end - 1;
        let resolve = |wanted: &Result<usize, usize>| {
            last = match *wanted {
                Ok(frame) => frame,
                Err(looped) if self.when_short == ShortVideo::Loop => looped,
                Err(_) => last,
            };
            last
        };
        Ok(Picked { frames: wanted.iter().map(resolve).collect(), padding, ..Picked::default() })
    }
}

/// `count` positions from the first to the last of `len`, rounded down.
fn subsample(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |nth| nth * (len - 1) / (count - 1).max(1))
}
