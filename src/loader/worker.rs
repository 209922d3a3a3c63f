//! Takes the samples of one entry through planning, a pass over each of its videos and the hooks, within their deadline.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::bucketing;
use super::caching::{Caching, PassFailure};
use super::cameras::Tie;
use super::clip_info::ClipInfo;
use super::collate::Collator;
use super::execute::Pass;
use super::finish::Finisher;
use super::flat::FlatSample;
use super::plan::Planner;
use super::readers::{EpochStart, Readers};
use super::sample_id::SampleId;
use super::slots::Slot;
use super::timetable::Timetable;
use super::tokens::TokenCounter;
use super::videos::SampleVideos;
use crate::base::array::{Allocator, Array, Heap};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::stats::Stats;
use crate::base::workers::TaskContext;
use crate::config::Settings;
use crate::media::canvas::Canvas;
use crate::media::render;

/// What all of a dataset's workers work with.
pub(super) struct Worker {
    pub settings: Arc<Settings>,
    pub readers: Readers,
    pub caching: Option<Caching>,
    pub finisher: Finisher,
    pub counter: TokenCounter,
    pub collator: Collator,
    /// Why each entry that could not be measured fails.
    pub unread: BTreeMap<usize, Error>,
}

/// What the jobs of one epoch share.
#[derive(Clone)]
pub(super) struct EpochContext {
    pub timetable: Arc<Timetable>,
    pub start: EpochStart,
    /// Where the caller's range of epochs ends, if it has one.
    pub range_end: Option<u64>,
}

/// One try at some samples of one video.
pub(super) struct Attempt<'a> {
    pub samples: &'a [(SampleId, Slot)],
    pub epoch: &'a EpochContext,
    /// The videos, if they were opened ahead of the worker.
    pub fetched: Option<Result<SampleVideos>>,
    pub stream: Option<&'a Stream>,
}

/// The videos of a stream between two of its clips, with their decoders where the earlier one has left them.
pub(super) type Stream = Mutex<Option<SampleVideos>>;

impl Worker {
    /// The number of clips among samples of one video. A clip's crops and copies share its deadline.
    fn clips_among(&self, samples: usize) -> u32 {
        samples.div_ceil(self.settings.samples_per_clip()) as u32
    }

    /// Opens videos on slow storage and fetches what these samples need, ahead of the worker that decodes them.
    pub fn fetch(&self, ids: &[SampleId], epoch: &EpochContext, context: &TaskContext) -> Result<SampleVideos> {
        context.within(self.settings.deadline.saturating_mul(self.clips_among(ids.len())), || {
            let mut videos = self.open(ids[0].entry, &epoch.timetable, epoch.start)?;
            for (video, planning) in videos.passes(&self.settings) {
                let mut lacking = Vec::new();
                for id in ids {
                    let is_cached = |clip: &[_]| self.caching.as_ref().is_some_and(|it| it.has(video, id, clip));
                    lacking.extend(planning.clips(*id).filter(|clip| !is_cached(clip)).flatten());
                }
                if !lacking.is_empty() {
                    render::warm(self.readers.reader(video)?, lacking.iter(), Vec::new())?;
                }
            }
            videos.close().map(|()| videos)
        })
    }

    /// A result for each sample, before the hooks, and the time that each clip has used of its deadline.
    pub fn load(
        &self,
        mut attempt: Attempt,
        context: &TaskContext,
        stats: &mut Stats,
    ) -> (Vec<Result<FlatSample<Array>>>, Duration) {
        let clips = self.clips_among(attempt.samples.len());
        let mut may_look_ahead = true;
        loop {
            let started = Instant::now();
            let allowed = self.settings.deadline.saturating_mul(clips);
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
    pub fn finish(
        &self,
        sample: FlatSample<Array>,
        slot: &Slot,
        spent: Duration,
        context: &TaskContext,
    ) -> Result<FlatSample<Array>> {
        let deadline = self.settings.deadline;
        let allowed = deadline.saturating_sub(spent);
        let started = Instant::now();
        let sample = context.within(allowed, || self.finisher.finish(&self.settings, sample, slot))?;
        if self.finisher.has_hooks() && started.elapsed() > allowed {
            let message = format!("loading and the hook took longer than the deadline of {deadline:?}");
            return Err(Error::new(ErrorKind::TimedOut, message));
        }
        Ok(sample)
    }

    /// The first clips of an entry, as if it came first in epoch 0.
    pub fn dry_run(&self, entry: usize, timetable: &Timetable) -> Result<Vec<ClipInfo>> {
        let settings = &*self.settings;
        let bucket = timetable.schedule.bucket_of(entry).ok_or_else(bucketing::fills_none)?;
        let videos = self.open(entry, timetable, EpochStart::now())?;
        Ok(Planner { settings, cameras: &videos.cameras }.sample(SampleId::example(settings, entry, bucket))?.clips)
    }

    fn open(&self, entry: usize, timetable: &Timetable, epoch_start: EpochStart) -> Result<SampleVideos> {
        if let Some(error) = self.unread.get(&entry) {
            return Err(error.clone());
        }
        let videos = SampleVideos::open(&self.settings, &self.readers, entry, epoch_start)?;
        if let Some(buckets) = &timetable.schedule.buckets {
            bucketing::check_fit(&self.settings, buckets, entry, &videos.cameras)?;
        }
        Ok(videos)
    }

    fn fill(
        &self,
        attempt: &mut Attempt,
        may_look_ahead: bool,
        stats: &mut Stats,
    ) -> Result<Vec<Result<FlatSample<Array>>>, PassFailure> {
        let Attempt { samples, epoch, stream, .. } = *attempt;
        let first = samples[0].0;
        let open = || match stream.and_then(|stream| lock(stream).take()) {
            _ if first.is_blank => Ok(SampleVideos::none(&self.settings, first.entry)),
            Some(kept) => Ok(kept),
            None => self.open(first.entry, &epoch.timetable, epoch.start),
        };
        let mut videos = attempt.fetched.take().unwrap_or_else(open).map_err(PassFailure::OfTheSamples)?;
        let planner = Planner { settings: &self.settings, cameras: &videos.cameras };
        let canvases = |(id, slot): &(SampleId, Slot)| self.canvases(planner, *id, slot, &epoch.timetable);
        let mut samples: Vec<_> = samples.iter().map(canvases).collect();
        let filled = videos.passes(&self.settings).try_for_each(|(video, planning)| {
            let clips = samples.iter_mut().flatten().flat_map(|sample| sample.open_clips(planning.views)).collect();
            let mut pass = Pass { planning, readers: &self.readers, video, clips, stats };
            match self.caching.as_ref().filter(|_| may_look_ahead) {
                Some(caching) => caching.fill(pass, epoch.range_end),
                None => pass.run(Vec::new()).map_err(PassFailure::OfTheSamples),
            }
        });
        videos.take_stats(stats);
        filled?;
        let next_number = first.number as usize + self.settings.samples_per_clip();
        match stream
            .filter(|_| !first.is_blank && next_number < epoch.timetable.schedule.counts.of(first.video) as usize)
        {
            Some(stream) => *lock(stream) = Some(videos),
            None => videos.into_videos().for_each(|video| self.readers.give_back(video)),
        }
        Ok(samples.into_iter().map(|sample| sample?.into_arrays(self.settings.clip_tolerance)).collect())
    }

    fn canvases(
        &self,
        planner: Planner,
        id: SampleId,
        slot: &Slot,
        timetable: &Timetable,
    ) -> Result<FlatSample<Canvas>> {
        let sample = planner.sample(id)?;
        if let Some(counts) = &timetable.measures.tokens {
            self.counter.check_is_within(&self.settings, &sample.clips, counts[id.entry])?;
        }
        sample.try_map(|view, name, content| {
            let shape = content.checked_shape(&self.settings.read.limits)?;
            let array = match self.finisher.keeps_shapes() {
                true => slot.lend(view, name, &shape, content.dtype())?,
                false => Heap.allocate(&shape, content.dtype())?,
            };
            let camera = &planner.cameras[self.settings.shapes[id.bucket].views[view].camera];
            let has_video = camera.tie != Tie::Absent && !content.is_blank();
            let mut canvas = Canvas::new(content, array, camera.index.orientation, &mut Vec::new());
            canvas.put_blanks(has_video)?;
            Ok(Canvas { paints_as_cached: self.caching.is_some(), ..canvas })
        })
    }
}
