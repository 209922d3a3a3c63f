//! The loader's second stage: which frames each view of a sample has, and how they are seen. It is pure.

use std::ops::Range;

use super::box_fields::BoxFields;
use super::cameras::{Camera, check_boxes_within, check_is_part, common_extent, episode_extent};
use super::request::{RequestDetails, Requests};
use super::views::{Output, ViewRule};
use crate::base::draws::{Draws, Purpose, Seed};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::source::Source;
use crate::catalog::{Catalog, quoted};
use crate::config::{FixedAudio, Mode};
use crate::loader::schedule::{Bucketing, ScheduledSample};
use crate::media::sampling::{EpisodeRow, Extent, Frames, Length, Picked, Sampler, Start, Within};
use crate::media::transform::{Look, PixelFormat};

/// All that one sample depends on, beside the dataset's settings and its videos.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleId {
    /// As the schedule counts: the video, and the sample's number among those of the visit.
    pub video: usize,
    pub number: u32,
    pub entry: usize,
    pub clip: usize,
    pub crop: usize,
    /// Under repeated augmentation.
    pub copy: usize,
    /// 0 without buckets.
    pub bucket: usize,
    pub seed: Seed,
    /// With `part`, the place in the epoch that its random choices are keyed by.
    pub visit: u64,
    pub part: u32,
    pub is_repeat: bool,
    pub is_substitute: bool,
}

impl SampleId {
    /// The numbers of one view in this copy of the sample.
    pub fn draws_of_view(&self, view: usize, purpose: Purpose, part: u32) -> Draws {
        self.seed.draws_in((self.copy << 8 | view) as u16, purpose, self.visit, part)
    }
}

/// One view of one sample.
#[derive(Clone)]
pub(super) struct ClipPlan {
    pub view: usize,
    /// In the video that the view shows.
    pub picked: Picked,
    /// One for each of the view's outputs.
    pub outputs: Vec<OutputPlan>,
    /// The time of the earliest frame.
    pub start_sec: f64,
    /// The audio's samples, at the dataset's rate. They end with the segment or the video.
    pub audio: Option<Range<i64>>,
}

impl ClipPlan {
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
    pub sampler: Sampler,
    /// The views, for each bucket or just once.
    pub shapes: Vec<Vec<ViewRule>>,
    pub bucketing: Option<Bucketing>,
    /// Of the videos that views show beside the entry's own.
    pub video_names: Vec<String>,
    pub box_fields: BoxFields,
    /// How often each clip is augmented.
    pub copies: usize,
    pub max_keyframe_shift: Option<f64>,
    pub audio: Option<FixedAudio>,
}

/// Plans the views that come from one pass over one video.
#[derive(Clone, Copy)]
pub(super) struct PassPlanner<'a> {
    pub planner: &'a Planner,
    pub cameras: &'a [Camera],
    pub views: &'a [usize],
}

impl PassPlanner<'_> {
    /// It leaves out those that cannot be planned, which fail when they are loaded.
    pub fn plans(self, id: SampleId) -> impl Iterator<Item = ClipPlan> {
        self.views.iter().filter_map(move |&view| self.planner.plan(&id, view, self.cameras).ok())
    }
}

impl Planner {
    pub fn views_of_bucket(&self, bucket: usize) -> &[ViewRule] {
        &self.shapes[bucket]
    }

    /// In every bucket.
    pub fn all_views(&self) -> impl Iterator<Item = &ViewRule> {
        self.shapes.iter().flatten()
    }

    /// `None` for a video that fills no bucket.
    pub fn bucket_of(&self, entry: usize) -> Option<usize> {
        self.bucketing.as_ref().map_or(Some(0), |bucketing| bucketing.bucket_of(entry))
    }

    pub fn samples_per_clip(&self) -> usize {
        self.crops() * self.copies
    }

    pub fn identify(&self, sample: ScheduledSample, seed: Seed) -> SampleId {
        let part = sample.number as usize / self.samples_per_clip();
        let (entry, clip) = match &self.requests {
            Some(requests) => (requests.run_starts[sample.video] + part, 0),
            None => (sample.video, part),
        };
        SampleId {
            video: sample.video,
            number: sample.number,
            entry,
            clip,
            crop: sample.number as usize % self.crops(),
            copy: sample.number as usize / self.crops() % self.copies,
            bucket: self.bucket_of(entry).unwrap_or(0),
            seed,
            visit: sample.visit,
            part: part as u32,
            is_repeat: sample.is_repeat,
            is_substitute: false,
        }
    }

    /// The video of each camera, with its offset.
    pub fn sources(&self, entry: usize) -> Result<Vec<(Source, f64)>> {
        let mut sources = vec![(self.catalog.source(entry), 0.0)];
        if !self.video_names.is_empty() {
            let videos = self.catalog.videos(entry);
            for name in &self.video_names {
                let video = videos.iter().find(|video| video.name == *name);
                let video =
                    video.ok_or_else(|| Error::data(format!("its entry has no video called {}", quoted(name))))?;
                sources.push((video.source.clone(), video.offset_sec));
            }
        }
        Ok(sources)
    }

    pub fn plan(&self, id: &SampleId, view: usize, cameras: &[Camera]) -> Result<ClipPlan> {
        let rule = &self.shapes[id.bucket][view];
        let camera = &cameras[rule.camera];
        check_boxes_within(&cameras[0], self.catalog.pixel_boxes(id.entry))?;
        let request = self.requests.as_ref().map(|requests| &requests.details[id.entry]);
        let (picked, end_sec) = match self.catalog.episode_row(id.entry).zip(rule.frames.offsets()) {
            Some((row, offsets)) => {
                let frame_of = |row| self.frame_of_row(row, cameras, rule.camera);
                let picked = self.timed(&rule.frames, id, view).pick_rows(row, offsets, frame_of, &camera.index)?;
                let footage = row.footage(self.camera_name(rule.camera));
                (picked, camera.index.duration().min(footage.end + camera.offset_sec))
            }
            None => {
                let extent = self.extent(id.entry, rule, cameras)?;
                let picked = match request.and_then(|request| request.frames.as_ref()) {
                    Some(requested) => self.aligned_frames(requested.indices(extent.index)?, &extent),
                    None => self.sampled_frames(id, view, &extent)?,
                };
                (camera.matching(&cameras[0], picked)?, extent.seconds.end + camera.offset_sec)
            }
        };
        let look = self.look(id, view, request, cameras, picked.frames.len())?;
        let plan_output = |output: &Output| OutputPlan {
            frames: output.frames(&picked).to_vec(),
            look: look.clone(),
            format: output.format,
        };
        let start_sec = camera.index.time(picked.frames.iter().copied().min().unwrap_or(0));
        let audio = self.audio.map(|audio| {
            let sample_at = |seconds: f64| (seconds * f64::from(audio.sample_rate)).round() as i64;
            let first = sample_at(start_sec);
            first..sample_at(end_sec).clamp(first, first + audio.samples() as i64)
        });
        Ok(ClipPlan { view, outputs: rule.outputs.iter().map(plan_output).collect(), picked, start_sec, audio })
    }

    /// Whether a video's samples are the same in every epoch. A custom sampler is trusted to be so in evaluation.
    pub fn repeats_every_epoch(&self) -> bool {
        let is_training = self.mode == Mode::Training;
        let are_frames_named = self.requests.as_ref().is_some_and(|it| it.details.iter().all(|it| it.frames.is_some()));
        let are_starts_random = self.sampler.is_random() || is_training && self.sampler.is_custom();
        self.all_views().all(|ViewRule { frames, transform, .. }| {
            let are_frames_random = are_starts_random && frames.length() != Length::Whole
                || is_training && frames.has_segments()
                || frames.has_random_timing();
            !transform.is_random() && (are_frames_named || !are_frames_random)
        })
    }

    /// For samplers that do not announce it.
    pub fn count_clips(&self, entry: usize, cameras: &[Camera]) -> Result<usize> {
        let Some(bucket) = self.bucket_of(entry) else { return Ok(0) };
        if self.catalog.moment(entry).is_some() {
            return Ok(1);
        }
        let draws = Seed::default().draws(Purpose::Starts, 0, 0);
        let view = &self.shapes[bucket][0];
        let extent = self.extent(entry, view, cameras)?;
        Ok(self.sampler.starts(&extent, view.frames.length(), entry, draws)?.len())
    }

    fn crops(&self) -> usize {
        self.shapes[0].iter().map(|view| view.transform.crops()).max().unwrap_or(1)
    }

    /// `None` for the entry's own video.
    fn camera_name(&self, camera: usize) -> Option<&str> {
        camera.checked_sub(1).map(|place| self.video_names[place].as_str())
    }

    fn frame_of_row(&self, row: EpisodeRow, cameras: &[Camera], camera: usize) -> Result<usize> {
        let Camera { source, index, offset_sec } = &cameras[camera];
        row.frame(self.camera_name(camera), index, *offset_sec).map_err(|error| error.in_file(source))
    }

    /// The part of the entry's own video that a view's frames are picked from.
    fn extent<'a>(&self, entry: usize, view: &ViewRule, cameras: &'a [Camera]) -> Result<Extent<'a>> {
        let mut segment = self.catalog.segment(entry);
        let row = self.catalog.episode_row(entry);
        match (&mut segment, row) {
            (Some(segment), Some(row)) => {
                for camera in 0..cameras.len() {
                    self.frame_of_row(row, cameras, camera)?;
                    segment.end = segment.end.min(row.footage(self.camera_name(camera)).end);
                }
            }
            // A request's end is clamped, as that of `get_clip` is.
            (Some(segment), None) if self.requests.is_none() => check_is_part(&cameras[0], segment.clone())?,
            _ => {}
        }
        let is_around_row = view.frames.needs_moment() || row.is_some() && !view.has_own_moment;
        match self.catalog.moment(entry).filter(|_| is_around_row) {
            Some(moment) => episode_extent(cameras, segment, moment),
            None => common_extent(cameras, segment),
        }
    }

    /// Views of one moment follow the first, and draw the same numbers for all that concerns time.
    fn leader_of(&self, id: &SampleId, view: usize) -> usize {
        if self.shapes[id.bucket][view].has_own_moment { view } else { 0 }
    }

    /// These frames with the speed and the direction that this view has drawn.
    fn timed(&self, frames: &Frames, id: &SampleId, view: usize) -> Frames {
        if !frames.has_random_timing() {
            return frames.clone();
        }
        frames.with_timing_drawn(id.seed.draws_in(self.leader_of(id, view) as u16, Purpose::Timing, id.visit, id.part))
    }

    fn aligned(&self, start: Start, extent: &Extent) -> Start {
        self.max_keyframe_shift.map_or(start, |shift| extent.aligned(start, &extent.index.keyframes(), shift))
    }

    fn aligned_frames(&self, frames: Vec<usize>, extent: &Extent) -> Picked {
        let first = frames.iter().copied().min().unwrap_or(0);
        let shift = first - extent.frame_of(self.aligned(Start::Frame(first), extent));
        Picked::exactly(frames.iter().map(|frame| frame - shift).collect())
    }

    fn sampled_frames(&self, id: &SampleId, view: usize, extent: &Extent) -> Result<Picked> {
        let views = &self.shapes[id.bucket];
        let leader = self.leader_of(id, view);
        let draws = |purpose, part| id.seed.draws_in(leader as u16, purpose, id.visit, part);
        let frames = self.timed(&views[view].frames, id, view);
        let within = |clip, clips| match (self.mode, frames.length()) {
            (Mode::Training, _) => Within::Random(draws(Purpose::Frames, id.part).into()),
            (Mode::Evaluation, Length::Whole) => Within::Part { clip, clips },
            (Mode::Evaluation, _) => Within::MIDDLE,
        };
        if let Some(moment) = self.catalog.moment(id.entry).filter(|_| !views[view].has_own_moment) {
            return frames.pick_around(extent, moment, within(0, 1));
        }

        // All clips of a visit come from one call of the sampler; each request is on its own.
        let call = if self.requests.is_some() { id.part } else { 0 };
        let leading_length = self.timed(&views[leader].frames, id, view).length();
        let starts = self.sampler.starts(extent, leading_length, id.entry, draws(Purpose::Starts, call))?;
        // The clips were counted for the first view of the planned video.
        let clip = if id.is_substitute || leader > 0 { id.clip % starts.len().max(1) } else { id.clip };
        self.check_clip_count(starts.len(), clip)?;
        let mut start = self.aligned(starts[clip], extent);
        if frames.length() != leading_length {
            start = extent.centered(extent.middle(start, leading_length), frames.length());
        }
        frames.pick(extent, start, within(clip, starts.len()))
    }

    fn check_clip_count(&self, clips: usize, wanted_clip: usize) -> Result<()> {
        match self.sampler.clips_per_video() {
            Some(announced) => {
                require!(
                    clips == announced,
                    "the sampler gave {clips} clips, which is not the number that it announced"
                );
                Ok(())
            }
            None if clips == 0 => Err(Error::new(ErrorKind::TooShort, "the sampler takes no clip from this video")),
            None if wanted_clip >= clips => {
                let message = format!("the sampler gives {clips} clips, fewer than when the dataset was built");
                let kind = if self.sampler.is_custom() { ErrorKind::InvalidArgument } else { ErrorKind::Changed };
                Err(Error::new(kind, message))
            }
            None => Ok(()),
        }
    }

    fn look(
        &self,
        id: &SampleId,
        view: usize,
        request: Option<&RequestDetails>,
        cameras: &[Camera],
        frame_count: usize,
    ) -> Result<Look> {
        let views = &self.shapes[id.bucket];
        let transform_of = |view: usize| {
            let mut transform = views[view].transform.for_frame_count(frame_count);
            if let Some(crop) = request.and_then(|request| request.crop.clone()) {
                transform.steps.insert(0, crop);
            }
            transform
        };
        let (transform, leader) = (transform_of(view), views[view].choices_of);
        // Equal draws give the same crop only on a picture of the same size.
        let Camera { index, source, .. } = &cameras[views[leader].camera];
        let draws = &mut id.draws_of_view(leader, Purpose::Transform, id.part);
        let look = match leader == view {
            true => Look::new(&transform, index.size, index.pixel_aspect, id.crop, draws),
            false => Look::following(&transform_of(leader), &transform, index.size, index.pixel_aspect, id.crop, draws),
        };
        look.map_err(|error| error.in_file(source))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::Arc;

    use super::super::views::{Pathway, ViewSettings};
    use super::*;
    use crate::catalog::Entry;
    use crate::media::index::VideoIndex;
    use crate::media::transform::{Color, Transform};

    /// For evaluating on one video.
    pub fn planner(path: &str, frames: Frames, sampler: Sampler, transform: Transform) -> Planner {
        let views = ViewSettings { views: &[], frames: &frames, transform: &transform, requests: None };
        Planner {
            catalog: Catalog::from_entries([Entry::new(path)]).unwrap(),
            requests: None,
            mode: Mode::Evaluation,
            sampler,
            shapes: vec![views.rules(&[], None).unwrap()],
            bucketing: None,
            video_names: Vec::new(),
            box_fields: BoxFields::default(),
            copies: 1,
            max_keyframe_shift: None,
            audio: None,
        }
    }

    pub fn sample(planner: &Planner, number: u32) -> SampleId {
        planner.identify(ScheduledSample { visit: 0, video: 0, number, is_repeat: false }, Seed::default())
    }

    pub fn cameras(planner: &Planner, index: Arc<VideoIndex>) -> [Camera; 1] {
        [Camera { source: planner.catalog.source(0), index, offset_sec: 0.0 }]
    }

    #[test]
    fn each_output_gets_its_frames_without_any_file() {
        let transform = Transform::new().three_crop(240).color(Color::RgbAndGray);
        let planner = planner("absent.mp4", Frames::strided(4, 2).slow_pathway(2), Sampler::evenly(2), transform);
        let cameras = cameras(&planner, VideoIndex::regular(20, 10, 5).into());
        let plan = planner.plan(&sample(&planner, 5), 0, &cameras).unwrap();
        let outputs = planner.shapes[0][0].outputs.iter().zip(&plan.outputs);
        let named: Vec<_> = outputs.map(|(output, plan)| (output.pathway, &*plan.frames)).collect();
        assert_eq!(
            named,
            [(Pathway::Video, &[13, 15, 17, 19][..]), (Pathway::Slow, &[13, 19]), (Pathway::Gray, &[13, 15, 17, 19])]
        );
        assert_eq!((plan.outputs[0].look.axes[0].origin, plan.start_sec), (80.0, 1.3));
    }
}
