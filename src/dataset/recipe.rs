//! A dataset's checked settings, and what they make of one draw: which frames, seen how.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tch::Device;

use super::Sample;
use super::request::Requests;
use crate::catalog::Catalog;
use crate::draws::{Purpose, Seed};
use crate::error::{Error, ErrorKind, Result, require};
use crate::index::VideoIndex;
use crate::sample::{Draw, Extent, Frames, Picked, Sampler, Start};
use crate::settings::{FixedAudio, Mode};
use crate::tolerance::Tolerance;
use crate::transform::{Color, PixelFormat, Transform, View};

/// A clip's tensors: `video`, `slow` and `gray`.
pub(super) const OUTPUTS: usize = 3;

pub(super) type Hook = Arc<dyn Fn(&mut Sample) -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync>;

pub(super) struct Recipe {
    pub catalog: Catalog,
    pub requests: Option<Requests>,
    pub mode: Mode,
    pub frames: Frames,
    pub sampler: Sampler,
    pub transform: Transform,
    pub format: PixelFormat,
    /// Each output's shape for one clip, if workers can write straight into a batch.
    pub shapes: [Option<[usize; 4]>; OUTPUTS],
    pub max_keyframe_shift: Option<f64>,
    pub audio: Option<FixedAudio>,
    pub hook: Option<Hook>,
    pub device: Device,
    pub clip_tolerance: Tolerance,
    pub deadline: Duration,
    /// Videos whose clips could not be counted. Each stands in the epoch as one clip that fails.
    pub uncounted: HashMap<usize, Error>,
}

/// One sample to load.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub entry: usize,
    pub clip: usize,
    pub crop: usize,
    /// What its random choices depend on, beside the seed.
    pub visit: u64,
    pub part: u32,
    pub is_repeat: bool,
    pub is_substitute: bool,
}

pub(super) struct Choice {
    pub picked: Picked,
    pub view: View,
    /// Where the clip's segment, or else the video, ends.
    pub end_sec: f64,
}

impl Recipe {
    pub fn target(&self, draw: Draw) -> Target {
        let (part, crop) = (draw.view as usize / self.transform.crops(), draw.view as usize % self.transform.crops());
        let (entry, clip) = match &self.requests {
            Some(requests) => (requests.run_starts[draw.video] + part, 0),
            None => (draw.video, part),
        };
        Target {
            entry,
            clip,
            crop,
            visit: draw.visit,
            part: part as u32,
            is_repeat: draw.is_repeat,
            is_substitute: false,
        }
    }

    pub fn formats(&self) -> [PixelFormat; OUTPUTS] {
        [self.format, self.format, PixelFormat { is_gray: true, ..self.format }]
    }

    /// The frames of each output; none for an output that is not wanted.
    pub fn frames_of<'a>(&self, picked: &'a Picked) -> [&'a [usize]; OUTPUTS] {
        let is_twin = self.transform.color == Color::RgbAndGray && picked.windows.is_empty();
        [&picked.frames, &picked.slow, if is_twin { &picked.frames } else { &picked.windows }]
    }

    /// The shapes, if they are the same for all clips and no hook can change them.
    pub fn fixed_shapes(&self) -> Option<[Option<[usize; 4]>; OUTPUTS]> {
        let size = self.transform.fixed_size().filter(|_| self.hook.is_none())?;
        let mut count = self.frames.count();
        if let Some(requests) = &self.requests {
            let mut counts = requests.details.iter().map(|it| it.frames.as_ref().map(Vec::len).or(self.frames.count()));
            count = counts.next()?;
            counts.all(|other| other == count).then_some(())?;
        }
        let windows = self.frames.anchors().map(|windows| windows.anchors * windows.window_len());
        let counts = [
            Some(count?),
            self.frames.slow_count(),
            windows.or(count.filter(|_| self.transform.color == Color::RgbAndGray)),
        ];
        Some(std::array::from_fn(|output| Some(self.formats()[output].shape(counts[output]?, size))))
    }

    pub fn starts(&self, extent: &Extent, entry: usize, seed: Seed, visit: u64, part: u32) -> Result<Vec<Start>> {
        self.sampler.starts(extent, self.frames.length(), entry, seed.draws(Purpose::Starts, visit, part))
    }

    pub fn choose(&self, target: &Target, index: &VideoIndex, seed: Seed) -> Result<Choice> {
        let extent = Extent::new(index, self.catalog.get(target.entry).and_then(|entry| entry.segment()))?;
        let details = self.requests.as_ref().map(|requests| &requests.details[target.entry]);
        let align =
            |start| self.max_keyframe_shift.map_or(start, |shift| extent.aligned(start, &index.keyframes(), shift));
        let picked = match details.and_then(|details| details.frames.as_ref()) {
            Some(frames) => {
                let (first, last) = (*frames.iter().min().unwrap_or(&0), *frames.iter().max().unwrap_or(&0));
                if last >= index.frame_count() {
                    let message = format!("there is no frame {last}: the video has {}", index.frame_count());
                    return Err(Error::new(ErrorKind::TooShort, message));
                }
                let shift = first - extent.frame_of(align(Start::Frame(first)));
                Picked::exactly(frames.iter().map(|frame| frame - shift).collect())
            }
            None => {
                // All clips of a visit come from one call of the sampler; each request is on its own.
                let starts =
                    self.starts(&extent, target.entry, seed, target.visit, details.map_or(0, |_| target.part))?;
                let clip = if target.is_substitute { target.clip % starts.len().max(1) } else { target.clip };
                if starts.is_empty() && self.sampler.clips_per_video().is_none() {
                    return Err(Error::new(ErrorKind::TooShort, "the sampler takes no clip from this video"));
                }
                let count = starts.len();
                require!(
                    clip < count && self.sampler.clips_per_video().is_none_or(|it| it == count),
                    "the sampler gave {count} clips, which is not the number that it announced"
                );
                let draws =
                    (self.mode == Mode::Training).then(|| seed.draws(Purpose::Frames, target.visit, target.part));
                self.frames.pick(&extent, align(starts[clip]), draws)?
            }
        };
        let mut transform = self.transform.clone();
        transform.steps.splice(0..0, details.and_then(|details| details.crop.clone()));
        let mut draws = seed.draws(Purpose::Transform, target.visit, target.part);
        let view = View::new(&transform, index.size, index.pixel_aspect, target.crop, &mut draws)?;
        Ok(Choice { picked, view, end_sec: extent.seconds.end })
    }
}
