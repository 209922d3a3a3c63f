//! Takes the samples of one video through planning, a pass and the hook, within their deadline.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::execute::{self, LoadedSample, OpenSample, SampleSlots};
use super::hook::{self, Hook};
use super::plan::{Planner, SampleId};
use super::readers::{EpochStart, Readers};
use super::substitute::Substitutes;
use crate::decode::Reader;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Afterwards, Plan};
use crate::stats::Stats;
use crate::tolerance::Tolerance;
use crate::workers::TaskContext;

/// What a dataset's workers share.
pub(super) struct Loader {
    pub planner: Planner,
    pub readers: Readers,
    pub hook: Option<Hook>,
    pub substitutes: Substitutes,
    pub clip_tolerance: Tolerance,
    /// For one clip.
    pub deadline: Duration,
    /// Entries whose clips could not be counted. Each stands in the epoch as one clip that fails.
    pub uncounted: HashMap<usize, Error>,
}

/// One try at some samples of one video.
pub(super) struct Attempt {
    pub samples: Vec<(SampleId, SampleSlots)>,
    pub epoch_start: EpochStart,
    /// A reader that was opened ahead of the worker.
    pub fetched: Option<Result<Reader>>,
}

impl Loader {
    /// The number of clips among samples of one video. A clip's crops share its deadline.
    pub fn clips_among(&self, samples: usize) -> u32 {
        samples.div_ceil(self.planner.transform.crops()) as u32
    }

    /// Opens a remote video and fetches what these samples need, ahead of the worker that decodes them.
    pub fn fetch(&self, ids: &[SampleId], epoch_start: EpochStart, context: &TaskContext) -> Result<Reader> {
        context.within(self.deadline.saturating_mul(self.clips_among(ids.len())), || {
            let mut reader = self.open(ids[0].entry, epoch_start)?;
            let plans: Vec<_> = ids.iter().filter_map(|id| self.planner.plan(id, reader.index()).ok()).collect();
            let frames = plans.iter().flat_map(|plan| &plan.outputs).flat_map(|output| &output.frames);
            let packets = Plan::new(reader.index(), frames.copied(), Afterwards::Nothing);
            let mut audio_seconds = Vec::new();
            if let Some(audio) = self.planner.audio {
                audio_seconds.extend(plans.iter().map(|plan| plan.start_sec..plan.start_sec + audio.seconds));
            }
            reader.warm(&packets, &audio_seconds)?;
            Ok(reader)
        })
    }

    /// A result for each sample, before the hook.
    pub fn load(&self, attempt: Attempt, context: &TaskContext, stats: &mut Stats) -> Vec<Result<LoadedSample>> {
        let count = attempt.samples.len();
        let allowed = self.deadline.saturating_mul(self.clips_among(count));
        context
            .within(allowed, || self.decode(attempt, stats))
            .unwrap_or_else(|error| std::iter::repeat_n(error, count).map(Err).collect())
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

    fn open(&self, entry: usize, epoch_start: EpochStart) -> Result<Reader> {
        if let Some(error) = self.uncounted.get(&entry) {
            return Err(error.clone());
        }
        self.readers.take(&self.planner.source(entry), epoch_start)
    }

    fn decode(&self, attempt: Attempt, stats: &mut Stats) -> Result<Vec<Result<LoadedSample>>> {
        let Attempt { samples, epoch_start, fetched } = attempt;
        let mut reader = fetched.unwrap_or_else(|| self.open(samples[0].0.entry, epoch_start))?;
        let index = reader.index().clone();
        let open =
            |(id, slots): &(SampleId, _)| OpenSample::new(&self.planner, *id, slots, &index, self.readers.limits());
        let mut samples: Vec<_> = samples.iter().map(open).collect();
        let filled = execute::fill(&self.planner, &mut reader, &mut samples);
        *stats += reader.stats;
        filled?;
        self.readers.give_back(reader);
        Ok(samples.into_iter().map(|sample| sample?.finish(&self.planner, &index, self.clip_tolerance)).collect())
    }
}
