//! The work under way for one epoch: starts jobs as there is room, and hands over their batches in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::budget::Reservation;
use super::core::DatasetCore;
use super::job::{Job, Place};
use super::readers::EpochStart;
use super::resume::Progress;
use super::sample_id::SampleId;
use super::slots::{OpenBatch, Slot};
use super::worker::{EpochContext, Stream};
use crate::base::draws::Seed;
use crate::base::error::Result;
use crate::base::stats::Stats;
use crate::base::workers::{Priority, Ticket};
use crate::loader::schedule::{Schedule, ScheduledSample};

/// Dropping it cancels the work.
pub(super) struct Feed {
    core: Arc<DatasetCore>,
    seed: Seed,
    schedule: Arc<Schedule>,
    context: EpochContext,
    /// The number of the batch that is handed over next.
    next_batch: usize,
    /// Every position before this one has a job.
    next_position: usize,
    /// From the next batch on.
    batches: VecDeque<AwaitedBatch>,
    /// In the order of their first positions.
    jobs: VecDeque<StartedJob>,
    /// The latest of each row.
    streams: Vec<Arc<Stream>>,
}

struct AwaitedBatch {
    batch: Arc<OpenBatch>,
    /// For each row.
    has_job: Vec<bool>,
    /// The places that jobs are done with.
    settled: Vec<Place>,
    _memory: Reservation,
}

struct StartedJob {
    first_position: usize,
    job: Arc<Job>,
    ticket: Ticket<()>,
}

impl Feed {
    /// It starts no work yet.
    pub fn new(core: &Arc<DatasetCore>, from: &Progress, range_end: Option<u64>) -> Self {
        let seed = Seed { seed: core.settings.seed, epoch: from.epoch };
        let schedule = from.timetable.epoch(seed, &from.earlier);
        let next_batch = from.batches_done.min(schedule.batch_count());
        Self {
            core: core.clone(),
            seed,
            context: EpochContext { timetable: from.timetable.clone(), start: EpochStart::NotYet, range_end },
            next_batch,
            next_position: schedule.start_of(next_batch),
            schedule,
            batches: VecDeque::new(),
            jobs: VecDeque::new(),
            streams: Vec::new(),
        }
    }

    /// The caller has the epoch from now on.
    pub fn hand_over(&mut self) {
        self.context.start = EpochStart::now();
    }

    pub fn epoch(&self) -> u64 {
        self.seed.epoch
    }

    /// With those of earlier legs.
    pub fn clip_count(&self) -> usize {
        self.schedule.earlier_clips + self.schedule.len()
    }

    pub fn batch_count(&self) -> usize {
        self.schedule.batch_count()
    }

    /// Starts every job that has a sample in one of the next `batches_ahead` batches, as far as memory
    /// allows. The next batch of an epoch that `is_awaited` is loaded in any case.
    ///
    /// Returns how many of `batches_ahead` are left for the epoch after this one, or `None` if memory has run out.
    pub fn start_jobs(&mut self, batches_ahead: usize, is_awaited: bool) -> Result<Option<usize>> {
        let end = self.schedule.start_of(self.next_batch.saturating_add(batches_ahead));
        while self.next_position < end {
            if !self.has_job(self.next_position) {
                let mut group = self.schedule.group_from(self.next_position);
                let affordable = self.affordable_end();
                if group.iter().any(|&(position, _)| position >= affordable) {
                    // A group that is cut costs a second pass, so it waits for room as long as it can.
                    let awaited_end = self.schedule.start_of(self.next_batch + 1);
                    if !is_awaited || self.next_position >= awaited_end {
                        return Ok(None);
                    }
                    group.retain(|&(position, _)| position < affordable.max(awaited_end));
                }
                let places = group.into_iter().map(|(position, sample)| self.open_place(position, sample)).collect();
                let stream = self.is_streaming().then(|| self.stream_at(self.next_position));
                let job = self.start_job(places, stream, Priority::InTurn)?;
                self.jobs.push_back(job);
            }
            self.next_position += 1;
        }
        let batches_left = self.batch_count().saturating_sub(self.next_batch);
        Ok(Some(batches_ahead.saturating_sub(batches_left)))
    }

    /// Waits a little for the next batch's jobs. It is ready once that batch has no more.
    pub fn poll(&mut self, stats: &mut Stats) -> Result<Poll<()>> {
        let end = self.schedule.start_of(self.next_batch + 1);
        // The last to start is mostly the last to end, and this thread then wakes only once.
        while let Some(last) = self.jobs.partition_point(|job| job.first_position < end).checked_sub(1) {
            if self.jobs[last].ticket.poll()?.is_pending() {
                return Ok(Poll::Pending);
            }
            let Some(StartedJob { job, .. }) = self.jobs.remove(last) else { break };
            let (mut pending, job_stats) = job.take_places(&self.core.worker);
            *stats += job_stats;
            // Only a worker that is stuck leaves any pending.
            for place in pending.extract_if(.., |place| place.pending.is_none()) {
                let (batch, _) = self.locate(place.position);
                self.batches[batch].settled.push(place);
            }
            if !pending.is_empty() {
                let job = self.start_job(pending, job.stream.clone(), Priority::First)?;
                self.jobs.insert(self.jobs.partition_point(|it| it.first_position < job.first_position), job);
            }
        }
        Ok(Poll::Ready(()))
    }

    /// The batch that [`poll`](Self::poll) has found ready, with its places in order. `None` at the end of the epoch.
    pub fn take_batch(&mut self) -> Option<(Arc<OpenBatch>, Vec<Place>)> {
        let AwaitedBatch { batch, mut settled, .. } = self.batches.pop_front()?;
        self.next_batch += 1;
        settled.sort_unstable_by_key(|place| place.position);
        Some((batch, settled))
    }

    /// A position's batch, counted from the next one, and its row there.
    fn locate(&self, position: usize) -> (usize, usize) {
        let batch = self.schedule.batch_of(position);
        (batch - self.next_batch, position - self.schedule.start_of(batch))
    }

    fn has_job(&self, position: usize) -> bool {
        let (batch, row) = self.locate(position);
        self.batches.get(batch).is_some_and(|batch| batch.has_job[row])
    }

    /// The first position whose batch would exceed the memory budget.
    fn affordable_end(&self) -> usize {
        self.schedule.start_of((self.next_batch + self.batches.len()).saturating_add(self.core.memory.room()))
    }

    fn is_streaming(&self) -> bool {
        self.core.settings.sampler.is_streaming()
    }

    fn stream_at(&mut self, position: usize) -> Arc<Stream> {
        let (_, row) = self.locate(position);
        self.streams.resize_with(self.streams.len().max(row + 1), Arc::default);
        if self.schedule.starts_stream(position) {
            self.streams[row] = Arc::default();
        }
        self.streams[row].clone()
    }

    fn identify(&self, sample: ScheduledSample) -> SampleId {
        SampleId::new(&self.core.settings, &self.context.timetable.schedule, sample, self.seed)
    }

    fn open_batch(&self, number: usize) -> AwaitedBatch {
        let positions = self.schedule.start_of(number)..self.schedule.start_of(number + 1);
        let first = self.identify(self.schedule.sample(positions.start));
        AwaitedBatch {
            batch: OpenBatch::new(self.core.settings.clone(), self.core.allocator.clone(), first, positions.len()),
            has_job: vec![false; positions.len()],
            settled: Vec::with_capacity(positions.len()),
            _memory: self.core.memory.reserve(),
        }
    }

    fn open_place(&mut self, position: usize, sample: ScheduledSample) -> Place {
        let (batch, row) = self.locate(position);
        while self.batches.len() <= batch {
            self.batches.push_back(self.open_batch(self.next_batch + self.batches.len()));
        }
        assert!(!std::mem::replace(&mut self.batches[batch].has_job[row], true), "a position has one job");
        let mut id = self.identify(sample);
        // A stream that goes on among other ranks has lost its state.
        id.is_first |= self.schedule.starts_stream(position);
        Place::new(position, id, Slot { batch: self.batches[batch].batch.clone(), row })
    }

    fn start_job(&self, places: Vec<Place>, stream: Option<Arc<Stream>>, priority: Priority) -> Result<StartedJob> {
        let first_position = places.iter().map(|place| place.position).min().unwrap_or(0);
        let ids = places.iter().filter_map(|place| place.pending).filter(|id| !id.is_substitute);
        let worker = self.core.worker.clone();
        let mut fetch = None;
        // A stream has its own reader, which reads ahead in order.
        if stream.is_none() && ids.clone().next().is_some_and(|id| self.core.is_fetched_ahead(id.entry)) {
            let ids: Vec<_> = ids.collect();
            let worker = worker.clone();
            let epoch = self.context.clone();
            fetch = Some(self.core.fetchers.start(priority, move |context| worker.fetch(&ids, &epoch, context))?);
        }
        let lane = stream.as_ref().map(|stream| Arc::as_ptr(stream).addr());
        let job = Arc::new(Job::new(places, self.context.clone(), stream));
        let shared_job = job.clone();
        let ticket =
            self.core.workers.start_in_lane(lane, priority, move |context| shared_job.run(&worker, fetch, context))?;
        Ok(StartedJob { first_position, job, ticket })
    }
}

impl Drop for Feed {
    /// Waits a moment, so that no worker is inside FFmpeg when the program ends.
    fn drop(&mut self) {
        let patience = Instant::now() + Duration::from_secs(1);
        // From the back, or workers would move on to the jobs that are still to be cancelled.
        for job in self.jobs.iter().rev() {
            job.ticket.cancel();
        }
        for job in self.jobs.drain(..) {
            job.ticket.abandon(patience);
        }
    }
}
