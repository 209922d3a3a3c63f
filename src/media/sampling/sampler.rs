//! Where in a video its clips start.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Extent, Length, Start, spread};
use crate::base::draws::Draws;
use crate::base::error::{Result, require};
use crate::base::time::SNAP_SECONDS;

const MOST_TILES: f64 = 1e7;

/// Your own rule for where clips start; see [`Sampler::custom`].
pub trait ClipSampler: Send + Sync + 'static {
    /// Each clip's start, in seconds from the start of the video or segment.
    ///
    /// The result must depend on `video` alone, and its length must not depend on the seed.
    fn starts(&self, video: &SamplerInput) -> Vec<f64>;

    /// The number of clips, if every video gets as many. Otherwise all videos are opened when the
    /// dataset is built, to count them.
    fn clips_per_video(&self) -> Option<usize> {
        None
    }
}

/// What a [`ClipSampler`] is told about a video, or about a segment of one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SamplerInput {
    /// Its index in the catalog.
    pub video_id: usize,
    /// In seconds.
    pub duration: f64,
    /// The number of frames.
    pub frame_count: usize,
    /// The average frame rate.
    pub fps: f64,
    /// The length of a clip in seconds, as the dataset's [`Frames`](crate::Frames) set it.
    pub clip_duration: f64,
    /// Random bits, fixed by the dataset's seed, the epoch and the video's place in it.
    pub seed: u64,
}

#[derive(Clone)]
pub(super) struct Custom(Arc<dyn ClipSampler>);

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Placing {
    Random {
        clips: usize,
    },
    Evenly {
        clips: usize,
    },
    #[serde(rename = "slowfast")]
    SlowFast {
        clips: usize,
    },
    #[serde(rename = "videomae")]
    VideoMae {
        clips: usize,
    },
    Center,
    WholeVideo,
    Streaming,
    Tiled {
        #[serde(skip_serializing_if = "Option::is_none")]
        stride: Option<f64>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        backpad: bool,
    },
    #[serde(skip)]
    Custom(Custom),
}

/// Where in a video its clips start. How long they are is up to [`Frames`](crate::Frames).
///
/// All clips of a video come from one pass of the decoder. Arguments are checked when the dataset is built.
///
/// ```
/// use tch_video::{Catalog, ClipDataset, Entry, Frames, Mode, Sampler};
/// # let path = "tests/corpus/files/h264_baseline.mp4";
///
/// let videos = Catalog::from_entries([Entry::new(path)])?; // 75 frames
/// let builder = ClipDataset::builder(videos).mode(Mode::Evaluation).frames(Frames::strided(8, 4));
/// let batch = builder.sampler(Sampler::evenly(3)).batch_size(3).build()?.epoch(0).next().unwrap()?;
/// assert!(batch.clips.iter().map(|clip| clip.indices[0]).eq([0, 23, 46]));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Sampler {
    pub(super) placing: Placing,
    /// It was given a stride or backpad, and is not tiled.
    has_stray_option: bool,
}

impl Sampler {
    pub(super) fn by(placing: Placing) -> Self {
        Self { placing, has_stray_option: false }
    }

    /// `clips` clips a video, each at a random place, anew in each epoch.
    pub fn random(clips: usize) -> Self {
        Self::by(Placing::Random { clips })
    }

    /// `clips` clips a video, from its very start to its very end, as pytorchvideo's
    /// `constant_clips_per_video`. A single clip is at the start.
    pub fn evenly(clips: usize) -> Self {
        Self::by(Placing::Evenly { clips })
    }

    /// SlowFast's test clips: each starts one of `clips` equal parts of the possible starts, so none reaches the end.
    pub(crate) fn as_slowfast(clips: usize) -> Self {
        Self::by(Placing::SlowFast { clips })
    }

    /// VideoMAE's test clips: as [`evenly`](Self::evenly), but rounded down to a multiple of the frames' stride.
    pub(crate) fn as_videomae(clips: usize) -> Self {
        Self::by(Placing::VideoMae { clips })
    }

    /// One clip from the middle.
    pub fn center() -> Self {
        Self::by(Placing::Center)
    }

    /// One clip that is the whole video, for frames that spread over it, such as [`Frames::uniform`](crate::Frames::uniform).
    pub fn whole_video() -> Self {
        Self::by(Placing::WholeVideo)
    }

    /// As many clips as fit, one after another, and at least one, as pytorchvideo's `uniform`.
    /// All videos are opened when the dataset is built, to count them.
    pub fn tiled() -> Self {
        Self::by(Placing::Tiled { stride: None, backpad: false })
    }

    /// For models that carry state. Each row of a batch follows one video through consecutive clips, from the one that
    /// [`is_first`](crate::ClipInfo::is_first) to the video's end, with one crop and flip. Then it takes the next video.
    /// All videos are opened when the dataset is built, to count their clips.
    pub fn streaming() -> Self {
        Self::by(Placing::Streaming)
    }

    /// Your own rule.
    pub fn custom(sampler: impl ClipSampler) -> Self {
        Self::by(Placing::Custom(Custom(Arc::new(sampler))))
    }

    /// For [`tiled`](Self::tiled): seconds from one clip's start to the next. The default is a clip's length.
    pub fn stride(mut self, seconds: f64) -> Self {
        match &mut self.placing {
            Placing::Tiled { stride, .. } => *stride = Some(seconds),
            _ => self.has_stray_option = true,
        }
        self
    }

    /// For [`tiled`](Self::tiled): covers the rest of the video with one more clip, moved back to fit.
    pub fn backpad(mut self, on: bool) -> Self {
        match &mut self.placing {
            Placing::Tiled { backpad, .. } => *backpad = on,
            _ => self.has_stray_option |= on,
        }
        self
    }

    pub(crate) fn check(&self, length: Length) -> Result<()> {
        const MOST_CLIPS: usize = 1 << 20;
        let clips = self.clips_per_video().unwrap_or(1);
        require!(
            (1..=MOST_CLIPS).contains(&clips),
            "a sampler needs from 1 to {MOST_CLIPS} clips a video, not {clips}"
        );
        require!(!self.has_stray_option, "stride and backpad apply to Sampler::tiled only");
        if let Placing::Tiled { stride: Some(stride), .. } = self.placing {
            require!(stride.is_finite() && stride >= 1e-3, "a stride must be at least 0.001 s");
        }
        require!(
            !matches!(self.placing, Placing::WholeVideo) || length == Length::Whole,
            "the whole_video sampler needs frames that spread over the video: all, uniform, segments, keyframes or video_llm"
        );
        Ok(())
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.placing == Placing::Streaming
    }

    /// The same rule for another number of clips. `None` if the number is not the rule's to choose.
    #[cfg(feature = "cli")]
    pub(crate) fn with_clips(&self, count: usize) -> Option<Self> {
        use Placing::{Evenly, Random, SlowFast, VideoMae};
        let mut changed = self.clone();
        let (Random { clips } | Evenly { clips } | SlowFast { clips } | VideoMae { clips }) = &mut changed.placing
        else {
            return None;
        };
        *clips = count;
        Some(changed)
    }

    pub(crate) fn is_random(&self) -> bool {
        matches!(self.placing, Placing::Random { .. })
    }

    pub(crate) fn is_custom(&self) -> bool {
        matches!(self.placing, Placing::Custom(_))
    }

    pub(crate) fn clips_per_video(&self) -> Option<usize> {
        match &self.placing {
            Placing::Random { clips }
            | Placing::Evenly { clips }
            | Placing::SlowFast { clips }
            | Placing::VideoMae { clips } => Some(*clips),
            Placing::Center | Placing::WholeVideo => Some(1),
            Placing::Tiled { .. } | Placing::Streaming => None,
            Placing::Custom(Custom(sampler)) => sampler.clips_per_video(),
        }
    }

    pub(crate) fn starts(
        &self,
        extent: &Extent,
        length: Length,
        video_id: usize,
        mut draws: Draws,
    ) -> Result<Vec<Start>> {
        let duration = extent.duration();
        let frame_count = extent.frames.len();
        let fps = extent.index.fps();
        if let Placing::Custom(Custom(sampler)) = &self.placing {
            let clip_duration = match length {
                Length::Frames { span, .. } => span as f64 / fps,
                Length::Seconds(seconds) => seconds,
                Length::Whole => duration,
            };
            let starts = sampler.starts(&SamplerInput {
                video_id,
                duration,
                frame_count,
                fps,
                clip_duration,
                seed: draws.bits(),
            });
            for start in &starts {
                require!(
                    (0.0..=duration).contains(start),
                    "the sampler gave a start of {start} s in {duration} s of video"
                );
            }
            return Ok(starts.into_iter().map(Start::Seconds).collect());
        }
        Ok(match length {
            // The last clip is padded, so that a stream leaves out no part of the video.
            Length::Frames { period, .. } if self.is_streaming() => {
                extent.frames.clone().step_by(period).map(Start::Frame).collect()
            }
            Length::Seconds(seconds) if self.is_streaming() => {
                let clips = ((duration - SNAP_SECONDS) / seconds).ceil().clamp(1.0, MOST_TILES) as usize;
                (0..clips).map(|nth| Start::Seconds(nth as f64 * seconds)).collect()
            }
            Length::Frames { span, period } => self.in_frames(extent, span, period, draws),
            Length::Seconds(seconds) => self.in_seconds((duration - seconds).max(0.0), seconds, draws),
            Length::Whole => vec![Start::Seconds(0.0); self.clips_per_video().unwrap_or(1)],
        })
    }

    fn in_frames(&self, extent: &Extent, span: usize, period: usize, mut draws: Draws) -> Vec<Start> {
        // The latest start at which a clip fits.
        let slack = extent.frames.len().saturating_sub(span);
        let offsets: Vec<usize> = match self.placing {
            Placing::Random { clips } => (0..clips).map(|_| draws.up_to(slack)).collect(),
            Placing::Evenly { clips } => spread(slack, clips).collect(),
            Placing::SlowFast { clips } => (0..clips).map(|nth| slack * nth / clips).collect(),
            Placing::VideoMae { clips } => {
                let stride = period.saturating_sub(span) + 1;
                (0..clips).map(|nth| slack / stride * nth / (clips - 1).max(1) * stride).collect()
            }
            Placing::Tiled { stride, backpad } => {
                let offset = |nth: usize| match stride {
                    Some(stride) => extent.frame_of(Start::Seconds(nth as f64 * stride)) - extent.frames.start,
                    None => nth * period,
                };
                let mut offsets: Vec<usize> = (0..).map(offset).take_while(|&offset| offset <= slack).collect();
                offsets.extend((backpad && offsets.last() != Some(&slack)).then_some(slack));
                offsets
            }
            _ => vec![slack / 2],
        };
        offsets.into_iter().map(|offset| Start::Frame(extent.frames.start + offset)).collect()
    }

    fn in_seconds(&self, slack: f64, clip: f64, mut draws: Draws) -> Vec<Start> {
        let starts: Vec<f64> = match self.placing {
            Placing::Random { clips } => (0..clips).map(|_| draws.between(0.0, slack)).collect(),
            Placing::Evenly { clips } | Placing::VideoMae { clips } => {
                (0..clips).map(|nth| nth as f64 * slack / (clips - 1).max(1) as f64).collect()
            }
            Placing::SlowFast { clips } => (0..clips).map(|nth| nth as f64 * slack / clips as f64).collect(),
            Placing::Tiled { stride, backpad } => {
                let stride = stride.unwrap_or(clip);
                let last =
                    if backpad { ((slack - SNAP_SECONDS) / stride).ceil() } else { (slack + SNAP_SECONDS) / stride };
                (0..=last.min(MOST_TILES) as usize).map(|nth| (nth as f64 * stride).min(slack)).collect()
            }
            _ => vec![slack / 2.0],
        };
        starts.into_iter().map(Start::Seconds).collect()
    }
}
