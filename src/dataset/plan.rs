//! The loader's second stage: which frames a sample has, and how they are seen. It is pure.

use std::ops::Range;

use super::request::{RequestDetails, Requests};
use crate::catalog::Catalog;
use crate::draws::{Purpose, Seed};
use crate::error::{Error, ErrorKind, Result, require};
use crate::index::VideoIndex;
use crate::sample::{Extent, Frames, Length, Picked, Sampler, Start, Within};
use crate::schedule::ScheduledSample;
use crate::settings::{FixedAudio, Mode};
use crate::source::Source;
use crate::transform::{Color, Look, PixelFormat, Transform};

/// The names of the outputs that [`Batch`](super::Batch) has a field for.
pub(super) const VIDEO: &str = "video";
pub(super) const SLOW: &str = "slow";
pub(super) const GRAY: &str = "gray";

/// One of the tensors that every sample has.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub name: &'static str,
    pub format: PixelFormat,
    /// Its shape for one sample, if that is the same for all.
    pub shape: Option<[usize; 4]>,
    frames: fn(&Picked) -> &[usize],
}

impl Output {
    pub fn without_shape(self) -> Self {
        Self { shape: None, ..self }
    }
}

/// All that one sample depends on, beside the dataset's settings and the video.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleId {
    /// As the schedule counts: the video, and the sample's number among those of the visit.
    pub video: usize,
    pub number: u32,
    pub entry: usize,
    pub clip: usize,
    pub crop: usize,
    pub seed: Seed,
    /// With `part`, the place in the epoch that its random choices are keyed by.
    pub visit: u64,
    pub part: u32,
    pub is_repeat: bool,
    pub is_substitute: bool,
}

#[derive(Clone)]
pub(super) struct SamplePlan {
    pub picked: Picked,
    /// One for each of the planner's outputs.
    pub outputs: Vec<OutputPlan>,
    /// The time of the earliest frame.
    pub start_sec: f64,
    /// The audio's samples, at the dataset's rate. They end with the segment or the video.
    pub audio: Option<Range<i64>>,
}

impl SamplePlan {
    pub fn all_frames(&self) -> impl Iterator<Item = usize> {
        self.outputs.iter().flat_map(|output| output.frames.iter().copied())
    }
}

#[derive(Clone)]
pub(super) struct OutputPlan {
    pub frames: Vec<usize>,
    pub look: Look,
    pub format: PixelFormat,
}

/// The settings that say what a sample is.
pub(super) struct Planner {
    pub catalog: Catalog,
    pub requests: Option<Requests>,
    pub mode: Mode,
    pub frames: Frames,
    pub sampler: Sampler,
    pub transform: Transform,
    pub outputs: Vec<Output>,
    pub max_keyframe_shift: Option<f64>,
    pub audio: Option<FixedAudio>,
}

/// The outputs that these settings ask for, with `video` first.
pub(super) fn outputs(frames: &Frames, transform: &Transform, requests: Option<&Requests>) -> Result<Vec<Output>> {
    let color = transform.checked_format()?;
    let gray = PixelFormat { is_gray: true, ..color };
    let frame_count = match requests {
        Some(requests) => requests.frame_count(frames.count()),
        None => frames.count(),
    };
    let output = |name, format: PixelFormat, count: Option<usize>, frames| {
        let shape = count.zip(transform.fixed_size()).map(|(count, size)| format.shape(count, size));
        Output { name, format, shape, frames }
    };
    let mut outputs = vec![output(VIDEO, color, frame_count, |picked| &picked.frames)];
    if let Some(count) = frames.slow_count() {
        outputs.push(output(SLOW, color, Some(count), |picked| &picked.slow));
    }
    if let Some(windows) = frames.anchors() {
        outputs.push(output(GRAY, gray, Some(windows.anchors * windows.window_len()), |picked| &picked.windows));
    } else if transform.color == Color::RgbAndGray {
        outputs.push(output(GRAY, gray, frame_count, |picked| &picked.frames));
    }
    Ok(outputs)
}

impl Planner {
    pub fn identify(&self, sample: ScheduledSample, seed: Seed) -> SampleId {
        let crops = self.transform.crops();
        let part = sample.number as usize / crops;
        let (entry, clip) = match &self.requests {
            Some(requests) => (requests.run_starts[sample.video] + part, 0),
            None => (sample.video, part),
        };
        SampleId {
            video: sample.video,
            number: sample.number,
            entry,
            clip,
            crop: sample.number as usize % crops,
            seed,
            visit: sample.visit,
            part: part as u32,
            is_repeat: sample.is_repeat,
            is_substitute: false,
        }
    }

    pub fn source(&self, entry: usize) -> Source {
        self.catalog.get(entry).expect("samples come from the catalog").source().clone()
    }

    pub fn plan(&self, id: &SampleId, index: &VideoIndex) -> Result<SamplePlan> {
        let extent = self.extent(id.entry, index)?;
        let request = self.requests.as_ref().map(|requests| &requests.details[id.entry]);
        let picked = match request.and_then(|request| request.frames.as_deref()) {
            Some(frames) => self.requested_frames(frames, &extent)?,
            None => self.sampled_frames(id, &extent)?,
        };
        let look = self.look(id, request, index)?;
        let plan_output = |output: &Output| OutputPlan {
            frames: (output.frames)(&picked).to_vec(),
            look: look.clone(),
            format: output.format,
        };
        let start_sec = index.time(picked.frames.iter().copied().min().unwrap_or(0));
        let audio = self.audio.map(|audio| {
            let sample_at = |seconds: f64| (seconds * f64::from(audio.sample_rate)).round() as i64;
            let first = sample_at(start_sec);
            first..sample_at(extent.seconds.end).clamp(first, first + audio.samples() as i64)
        });
        Ok(SamplePlan { outputs: self.outputs.iter().map(plan_output).collect(), picked, start_sec, audio })
    }

    /// Whether a video's samples are the same in every epoch. A custom sampler is trusted to be so in evaluation.
    pub fn repeats_every_epoch(&self) -> bool {
        let is_training = self.mode == Mode::Training;
        let are_frames_named = self.requests.as_ref().is_some_and(|it| it.details.iter().all(|it| it.frames.is_some()));
        let are_starts_random = self.sampler.is_random() || is_training && self.sampler.is_custom();
        let are_frames_random =
            are_starts_random && self.frames.length() != Length::Whole || is_training && self.frames.has_segments();
        !self.transform.is_random() && (are_frames_named || !are_frames_random)
    }

    /// For samplers that do not announce it.
    pub fn count_clips(&self, entry: usize, index: &VideoIndex) -> Result<usize> {
        let draws = Seed::default().draws(Purpose::Starts, 0, 0);
        Ok(self.sampler.starts(&self.extent(entry, index)?, self.frames.length(), entry, draws)?.len())
    }

    fn extent<'a>(&self, entry: usize, index: &'a VideoIndex) -> Result<Extent<'a>> {
        Extent::new(index, self.catalog.get(entry).and_then(|entry| entry.segment()))
    }

    fn aligned(&self, start: Start, extent: &Extent) -> Start {
        self.max_keyframe_shift.map_or(start, |shift| extent.aligned(start, &extent.index.keyframes(), shift))
    }

    fn requested_frames(&self, frames: &[usize], extent: &Extent) -> Result<Picked> {
        let first = frames.iter().copied().min().unwrap_or(0);
        let last = frames.iter().copied().max().unwrap_or(0);
        if last >= extent.index.frame_count() {
            let message = format!("there is no frame {last}: the video has {}", extent.index.frame_count());
            return Err(Error::new(ErrorKind::TooShort, message));
        }
        let shift = first - extent.frame_of(self.aligned(Start::Frame(first), extent));
        Ok(Picked::exactly(frames.iter().map(|frame| frame - shift).collect()))
    }

    fn sampled_frames(&self, id: &SampleId, extent: &Extent) -> Result<Picked> {
        // All clips of a visit come from one call of the sampler; each request is on its own.
        let call = if self.requests.is_some() { id.part } else { 0 };
        let draws = id.seed.draws(Purpose::Starts, id.visit, call);
        let starts = self.sampler.starts(extent, self.frames.length(), id.entry, draws)?;
        let clips = starts.len();
        let clip = if id.is_substitute { id.clip % clips.max(1) } else { id.clip };
        match self.sampler.clips_per_video() {
            Some(announced) => {
                require!(
                    clips == announced,
                    "the sampler gave {clips} clips, which is not the number that it announced"
                );
            }
            None if clips == 0 => {
                return Err(Error::new(ErrorKind::TooShort, "the sampler takes no clip from this video"));
            }
            None if clip >= clips => {
                let message = format!("the sampler gives {clips} clips, fewer than when the dataset was built");
                let kind = if self.sampler.is_custom() { ErrorKind::InvalidArgument } else { ErrorKind::Changed };
                return Err(Error::new(kind, message));
            }
            None => {}
        }
        let within = match (self.mode, self.frames.length()) {
            (Mode::Training, _) => Within::Random(id.seed.draws(Purpose::Frames, id.visit, id.part).into()),
            (Mode::Evaluation, Length::Whole) => Within::Part { clip, clips },
            (Mode::Evaluation, _) => Within::MIDDLE,
        };
        self.frames.pick_within(extent, self.aligned(starts[clip], extent), within)
    }

    fn look(&self, id: &SampleId, request: Option<&RequestDetails>, index: &VideoIndex) -> Result<Look> {
        let mut transform = self.transform.clone();
        if let Some(crop) = request.and_then(|request| request.crop.clone()) {
            transform.steps.insert(0, crop);
        }
        let mut draws = id.seed.draws(Purpose::Transform, id.visit, id.part);
        Look::new(&transform, index.size, index.pixel_aspect, id.crop, &mut draws)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::catalog::Entry;

    /// For evaluating on one video.
    pub fn planner(path: &str, frames: Frames, sampler: Sampler, transform: Transform) -> Planner {
        Planner {
            catalog: Catalog::from_entries([Entry::new(path)]).unwrap(),
            requests: None,
            mode: Mode::Evaluation,
            outputs: outputs(&frames, &transform, None).unwrap(),
            frames,
            sampler,
            transform,
            max_keyframe_shift: None,
            audio: None,
        }
    }

    pub fn sample(planner: &Planner, number: u32) -> SampleId {
        planner.identify(ScheduledSample { visit: 0, video: 0, number, is_repeat: false }, Seed::default())
    }

    #[test]
    fn each_output_gets_its_frames_without_any_file() {
        let transform = Transform::new().three_crop(240).color(Color::RgbAndGray);
        let planner = planner("absent.mp4", Frames::strided(4, 2).slow_pathway(2), Sampler::evenly(2), transform);
        let plan = planner.plan(&sample(&planner, 5), &VideoIndex::regular(20, 10, 5)).unwrap();
        let named: Vec<_> =
            planner.outputs.iter().zip(&plan.outputs).map(|(it, plan)| (it.name, &*plan.frames)).collect();
        assert_eq!(named, [(VIDEO, &[13, 15, 17, 19][..]), (SLOW, &[13, 19]), (GRAY, &[13, 15, 17, 19])]);
        assert_eq!((plan.outputs[0].look.axes[0].origin, plan.start_sec), (80.0, 1.3));
    }
}
