//! Takes the samples of one entry through planning, a pass over each of its videos and the hooks, within their deadline.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use super::buckets;
use super::caching::{Caching, PassFailure};
use super::clip_info::ClipInfo;
use super::execute::{self, CanvasSettings, LoadedClip, LoadedSample, OpenClip, Pass, SampleSlots};
use super::hook::{self, Hook};
use super::plan::{PassPlanner, Planner, SampleId};
use super::readers::{EpochStart, OpenVideo, Readers};
use super::substitute::Substitutes;
use super::videos::SampleVideos;
use crate::base::draws::Seed;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stats::Stats;
use crate::base::tolerance::Tolerance;
use crate::base::workers::TaskContext;
use crate::loader::schedule::ScheduledSample;
use crate::media::sampling::Bucket;

/// What a dataset's workers share.
pub(super) struct Loader {
    pub planner: Planner,
    pub buckets: Vec<Bucket>,
    pub readers: Readers,
    pub caching: Option<Caching>,
    pub hooks: Vec<Hook>,
    pub substitutes: Substitutes,
    pub clip_tolerance: Tolerance,
    /// For one clip.
    pub deadline: Duration,
    /// Entries that could not be opened, to count their clips or find their bucket. Each stands in the epoch as one clip that fails.
    pub uncounted: HashMap<usize, Error>,
}

/// What the jobs of one epoch share.
#[derive(Clone, Copy)]
pub(super) struct EpochContext {
    pub start: EpochStart,
    /// Where the caller's range of epochs ends, if it has one.
    pub range_end: Option<u64>,
}

/// One try at some samples of one video.
pub(super) struct Attempt {
    pub samples: Vec<(SampleId, SampleSlots)>,
    pub epoch: EpochContext,
    /// The videos, if they were opened ahead of the worker.
    pub fetched: Option<Result<SampleVideos>>,
}

impl Loader {
    /// The number of clips among samples of one video. A clip's crops and copies share its deadline.
    fn clips_among(&self, samples: usize) -> u32 {
        samples.div_ceil(self.planner.samples_per_clip()) as u32
    }

    /// Opens remote videos and fetches what these samples need, ahead of the worker that decodes them.
    pub fn fetch(&self, ids: &[SampleId], epoch_start: EpochStart, context: &TaskContext) -> Result<SampleVideos> {
        context.within(self.deadline.saturating_mul(self.clips_among(ids.len())), || {
            let mut videos = self.open(ids[0].entry, epoch_start)?;
            for (video, planning) in videos.passes(&self.planner) {
                let mut lacking = Vec::new();
                for id in ids {
                    let is_cached = |plan: &_| self.caching.as_ref().is_some_and(|it| it.has(video, id, plan));
                    lacking.extend(planning.plans(*id).filter(|plan| !is_cached(plan)));
                }
                if !lacking.is_empty() {
                    let frames = lacking.iter().flat_map(|plan| plan.all_frames());
                    let audio = lacking.iter().filter_map(|plan| plan.audio.as_ref());
                    execute::warm(&self.planner, self.readers.reader(video)?, frames, audio)?;
                }
            }
            Ok(videos)
        })
    }

    /// A result for each sample, before the hooks, and the time that each clip has used of its deadline.
    pub fn load(
        &self,
        mut attempt: Attempt,
        context: &TaskContext,
        stats: &mut Stats,
    ) -> (Vec<Result<LoadedSample>>, Duration) {
        let clips = self.clips_among(attempt.samples.len());
        let mut may_look_ahead = true;
        loop {
            let started = Instant::now();
            let allowed = self.deadline.saturating_mul(clips);
            let samples = match context.within(allowed, || self.fill(&mut attempt, may_look_ahead, stats)) {
                Ok(samples) => samples,
                Err(PassFailure::OfTheSamples(error)) => attempt.samples.iter().map(|_| Err(error.clone())).collect(),
                Err(PassFailure::WhileLookingAhead) => {
                    may_look_ahead = false;
                    continue;
                }
            };
            return (samples, started.elapsed() / clips);
        }
    }

    /// Runs the hooks in what is left of the clip's deadline, of which loading has used up `spent`.
    pub fn run_hooks(
        &self,
        id: &SampleId,
        sample: LoadedSample,
        spent: Duration,
        context: &TaskContext,
    ) -> Result<LoadedSample> {
        if self.hooks.is_empty() {
            return Ok(sample);
        }
        let allowed = self.deadline.saturating_sub(spent);
        let started = Instant::now();
        let sample = context.within(allowed, || hook::apply(&self.hooks, &self.planner, id, sample))?;
        if started.elapsed() > allowed {
            let message = format!("loading and the hook took longer than the deadline of {:?}", self.deadline);
            return Err(Error::new(ErrorKind::TimedOut, message));
        }
        Ok(sample)
    }

    /// The first clips of an entry, as if it came first in epoch 0.
    pub fn dry_run(&self, entry: usize, seed: u64) -> Result<Vec<ClipInfo>> {
        let planner = &self.planner;
        let bucket = planner.bucket_of(entry).ok_or_else(buckets::fills_none)?;
        let first = ScheduledSample { visit: 0, video: 0, number: 0, is_repeat: false };
        let id = SampleId { entry, bucket, ..planner.identify(first, Seed { seed, epoch: 0 }) };
        let videos = self.open(entry, EpochStart::now())?;
        let describe =
            |view| Ok(ClipInfo::new(planner, &id, &planner.plan(&id, view, videos.cameras())?, videos.cameras()));
        (0..planner.views_of_bucket(bucket).len()).map(describe).collect()
    }

    fn open(&self, entry: usize, epoch_start: EpochStart) -> Result<SampleVideos> {
        if let Some(error) = self.uncounted.get(&entry) {
            return Err(error.clone());
        }
        let videos = SampleVideos::open(&self.planner, &self.readers, entry, epoch_start)?;
        if !self.buckets.is_empty() {
            buckets::check_fit(&self.planner, &self.buckets, entry, videos.cameras())?;
        }
        Ok(videos)
    }

    fn fill(
        &self,
        attempt: &mut Attempt,
        may_look_ahead: bool,
        stats: &mut Stats,
    ) -> Result<Vec<Result<LoadedSample>>, PassFailure> {
        let opened =
            attempt.fetched.take().unwrap_or_else(|| self.open(attempt.samples[0].0.entry, attempt.epoch.start));
        let mut videos = opened.map_err(PassFailure::OfTheSamples)?;
        let mut by_view = BTreeMap::new();
        let filled = videos.passes(&self.planner).try_for_each(|(video, planning)| {
            let mut clips = self.run_pass(video, planning, attempt, may_look_ahead, stats)?.into_iter();
            for &view in planning.views {
                by_view.insert(view, clips.by_ref().take(attempt.samples.len()).collect::<Vec<_>>().into_iter());
            }
            Ok(())
        });
        for video in videos.into_videos() {
            *stats += video.stats();
            if filled.is_ok() {
                self.readers.give_back(video);
            }
        }
        filled?;
        let mut next_sample = || {
            // All are taken before any is judged, so that the views stay in step.
            let clips: Vec<_> = by_view.values_mut().filter_map(Iterator::next).collect();
            clips.into_iter().collect()
        };
        Ok(attempt.samples.iter().map(|_| next_sample()).collect())
    }

    /// The clips of the views that show this video: all samples of one view, and then those of the next.
    fn run_pass(
        &self,
        video: &mut OpenVideo,
        planning: PassPlanner,
        attempt: &Attempt,
        may_look_ahead: bool,
        stats: &mut Stats,
    ) -> Result<Vec<Result<LoadedClip>>, PassFailure> {
        let Self { planner, readers, caching, .. } = self;
        let (index, source) = (video.index().clone(), video.source().clone());
        let settings =
            CanvasSettings { index: &index, limits: &readers.settings().limits, paints_as_cached: caching.is_some() };
        let mut clips = Vec::new();
        for &view in planning.views {
            for (id, slots) in &attempt.samples {
                let plan = planner.plan(id, view, planning.cameras);
                clips.push(plan.and_then(|plan| OpenClip::new(*id, plan, &slots[view], &settings)));
            }
        }
        let pass = Pass { planning, readers, video, clips: &mut clips, stats };
        match caching.as_ref().filter(|_| may_look_ahead) {
            Some(caching) => caching.fill(pass, attempt.epoch.range_end)?,
            None => pass.run().map_err(PassFailure::OfTheSamples)?,
        }
        let finish = |clip: OpenClip| {
            clip.finish(planner, planning.cameras, self.clip_tolerance).map_err(|error| error.in_file(&source))
        };
        Ok(clips.into_iter().map(|clip| finish(clip?)).collect())
    }
}
