//! Takes the samples of one video through planning, a pass and the hook, within their deadline.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::caching::{Caching, PassFailure};
use super::execute::{CanvasSettings, LoadedSample, OpenSample, Pass, SampleSlots};
use super::hook::{self, Hook};
use super::plan::{Planner, SampleId};
use super::readers::{EpochStart, OpenVideo, Readers};
use super::substitute::Substitutes;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Afterwards, Plan};
use crate::stats::Stats;
use crate::tolerance::Tolerance;
use crate::workers::TaskContext;

/// What a dataset's workers share.
pub(super) struct Loader {
    pub planner: Planner,
    pub readers: Readers,
    pub caching: Option<Caching>,
    pub hook: Option<Hook>,
    pub substitutes: Substitutes,
    pub clip_tolerance: Tolerance,
    /// For one clip.
    pub deadline: Duration,
    /// Entries whose clips could not be counted. Each stands in the epoch as one clip that fails.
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
    /// The video, if it was opened ahead of the worker.
    pub fetched: Option<Result<OpenVideo>>,
}

impl Loader {
    /// The number of clips among samples of one video. A clip's crops share its deadline.
    fn clips_among(&self, samples: usize) -> u32 {
        samples.div_ceil(self.planner.transform.crops()) as u32
    }

    /// Opens a remote video and fetches what these samples need, ahead of the worker that decodes them.
    pub fn fetch(&self, ids: &[SampleId], epoch_start: EpochStart, context: &TaskContext) -> Result<OpenVideo> {
        context.within(self.deadline.saturating_mul(self.clips_among(ids.len())), || {
            let mut video = self.open(ids[0].entry, epoch_start)?;
            let is_cached = |id| self.caching.as_ref().is_some_and(|caching| caching.has(&self.planner, &video, id));
            let lacking = ids.iter().filter(|id| !is_cached(id));
            let plans: Vec<_> = lacking.filter_map(|id| self.planner.plan(id, video.index()).ok()).collect();
            if plans.is_empty() {
                return Ok(video);
            }
            let packets =
                Plan::new(video.index(), plans.iter().flat_map(|plan| plan.all_frames()), Afterwards::Nothing);
            let mut audio_seconds = Vec::new();
            if let Some(audio) = self.planner.audio {
                audio_seconds.extend(plans.iter().map(|plan| plan.start_sec..plan.start_sec + audio.seconds));
            }
            self.readers.reader(&mut video)?.warm(&packets, &audio_seconds)?;
            Ok(video)
        })
    }

    /// A result for each sample, before the hook, and the time that each clip has used of its deadline.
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

    /// Runs the hook in what is left of the clip's deadline, of which loading has used up `spent`.
    pub fn run_hook(&self, sample: LoadedSample, spent: Duration, context: &TaskContext) -> Result<LoadedSample> {
        let Some(hook) = &self.hook else { return Ok(sample) };
        let allowed = self.deadline.saturating_sub(spent);
        let started = Instant::now();
        let sample = context.within(allowed, || hook::apply(hook, sample, self.planner.audio))?;
        if started.elapsed() > allowed {
            let message = format!("loading and the hook took longer than the deadline of {:?}", self.deadline);
            return Err(Error::new(ErrorKind::TimedOut, message));
        }
        Ok(sample)
    }

    fn open(&self, entry: usize, epoch_start: EpochStart) -> Result<OpenVideo> {
        if let Some(error) = self.uncounted.get(&entry) {
            return Err(error.clone());
        }
        self.readers.open(&self.planner.source(entry), epoch_start)
    }

    fn fill(
        &self,
        attempt: &mut Attempt,
        may_look_ahead: bool,
        stats: &mut Stats,
    ) -> Result<Vec<Result<LoadedSample>>, PassFailure> {
        let Self { planner, readers, caching, .. } = self;
        let opened =
            attempt.fetched.take().unwrap_or_else(|| self.open(attempt.samples[0].0.entry, attempt.epoch.start));
        let mut video = opened.map_err(PassFailure::OfTheSamples)?;
        let index = video.index().clone();
        let settings =
            CanvasSettings { index: &index, limits: &readers.settings().limits, paints_as_cached: caching.is_some() };
        let mut samples: Vec<_> =
            attempt.samples.iter().map(|(id, slots)| OpenSample::new(planner, *id, slots, &settings)).collect();

        let pass = Pass { planner, readers, video: &mut video, samples: &mut samples, stats };
        let filled = match caching.as_ref().filter(|_| may_look_ahead) {
            Some(caching) => caching.fill(pass, attempt.epoch.range_end),
            None => pass.run().map_err(PassFailure::OfTheSamples),
        };
        *stats += video.stats();
        filled?;
        readers.give_back(video);
        Ok(samples.into_iter().map(|sample| sample?.finish(planner, &index, self.clip_tolerance)).collect())
    }
}
