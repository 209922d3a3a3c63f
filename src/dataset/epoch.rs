//! Runs one epoch: admits jobs as batches are taken, and delivers those in order.

use std::collections::VecDeque;
use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::collate::{Buffers, Slots, collate};
use super::load::{Filled, Loader, is_tolerable};
use super::readers::Readers;
use super::recipe::OUTPUTS;
use super::{Batch, ClipDataset, EpochReport, Parts, ResumeState};
use crate::buffer::Recycler;
use crate::draws::Seed;
use crate::error::{Error, ErrorKind, Result};
use crate::prefetch::{Pool, Ticket};
use crate::sample::Schedule;
use crate::settings::Mode;
use crate::stats::{Stats, timed};

/// The batches of one epoch, in order. It ends after an error. Dropping it cancels the work ahead.
pub struct Epoch {
    dataset: ClipDataset,
    loader: Arc<Loader>,
    schedule: Schedule,
    /// An error here is the next item. `None` once the epoch is over.
    running: Option<Result<Running>>,
    resumed_at: usize,
    /// The position of the next sample to consider for a job.
    admitted: usize,
    batches_done: usize,
    /// Failures in the batches that are done.
    failures_done: usize,
    report: EpochReport,
    stats: Stats,
}

struct Running {
    workers: Pool,
    /// For remote catalogs: threads that only wait for the network.
    fetchers: Option<Pool>,
    jobs: VecDeque<Job>,
    /// From the next batch on.
    batches: VecDeque<OpenBatch>,
    recycler: Recycler,
}

struct Job {
    positions: Vec<usize>,
    first_position: usize,
    ticket: Ticket<(Vec<Filled>, Stats)>,
}

struct OpenBatch {
    buffers: Buffers,
    /// Those not yet given to a job.
    slots: Vec<Slots>,
    filled: Vec<Option<Filled>>,
}

impl Epoch {
    pub(super) fn start(dataset: &ClipDataset, epoch: u64, batches_done: usize, failures_done: usize) -> Self {
        let (parts, seed) = (&dataset.0, Seed { seed: dataset.0.seed, epoch });
        let schedule = Schedule::new(&parts.scheme, seed);
        let resumed_at = batches_done.saturating_mul(parts.scheme.batch_size).min(schedule.len());
        let mut this = Self {
            dataset: dataset.clone(),
            loader: Arc::new(Loader {
                recipe: parts.recipe.clone(),
                readers: Readers::new(parts.indexes.clone()),
                seed,
            }),
            report: EpochReport {
                epoch,
                planned_clips: schedule.len(),
                failed_clips: failures_done,
                ..Default::default()
            },
            schedule,
            running: None,
            resumed_at,
            admitted: resumed_at,
            batches_done,
            failures_done,
            stats: Stats::default(),
        };
        this.running = Some(Running::new(parts).map(|mut running| {
            this.admit(&mut running);
            running
        }));
        this
    }

    /// The number of batches in the whole epoch. In evaluation, one whose clips all fail is left out.
    pub fn batch_count(&self) -> usize {
        self.schedule.len().div_ceil(self.batch_size())
    }

    /// The failed and damaged videos among the batches taken so far.
    pub fn report(&self) -> &EpochReport {
        &self.report
    }

    /// Where the time has gone so far.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The place after the last batch that was taken.
    pub fn state(&self) -> ResumeState {
        ResumeState::new(self.dataset.identity(), self.report.epoch, self.batches_done, self.failures_done)
    }

    fn batch_size(&self) -> usize {
        self.dataset.0.scheme.batch_size
    }

    /// Starts every job that has a sample in one of the next `prefetch` batches.
    fn admit(&mut self, running: &mut Running) {
        let (size, len) = (self.batch_size(), self.schedule.len());
        let end = self.batches_done.saturating_add(self.dataset.0.prefetch).saturating_mul(size).min(len);
        for first_position in self.admitted..end {
            let (mut positions, mut targets, mut slots) = (Vec::new(), Vec::new(), Vec::new());
            for (position, draw) in self.schedule.group_at(first_position, self.resumed_at) {
                while running.batches.len() <= position / size - self.batches_done {
                    let clips = size.min(len - (self.batches_done + running.batches.len()) * size);
                    let (buffers, slots) = Buffers::new(&self.loader.recipe, clips, running.recycler.clone());
                    running.batches.push_back(OpenBatch { buffers, slots, filled: (0..clips).map(|_| None).collect() });
                }
                slots.push(std::mem::take(
                    &mut running.batches[position / size - self.batches_done].slots[position % size],
                ));
                targets.push(self.loader.recipe.target(draw));
                positions.push(position);
            }
            let Some(first) = targets.first() else { continue };
            let fetched =
                running.fetchers.as_ref().filter(|_| self.loader.source(first.entry).is_remote()).map(|fetchers| {
                    let (loader, targets) = (self.loader.clone(), targets.clone());
                    fetchers.start(move |duty| loader.fetch(&targets, duty))
                });
            let loader = self.loader.clone();
            let ticket = running.workers.start(move |duty| loader.load(&targets, slots, fetched, duty));
            running.jobs.push_back(Job { positions, first_position, ticket });
        }
        self.admitted = self.admitted.max(end);
    }

    fn next_batch(&mut self, running: &mut Running) -> Result<Option<Batch>> {
        let size = self.batch_size();
        while self.batches_done < self.batch_count() {
            while running.jobs.front().is_some_and(|job| job.first_position / size == self.batches_done) {
                let Some(job) = running.jobs.pop_front() else { break };
                let (filled, stats) = timed(&mut self.stats.waiting, || job.ticket.wait())?;
                self.stats += stats;
                for (position, filled) in job.positions.into_iter().zip(filled) {
                    running.batches[position / size - self.batches_done].filled[position % size] = Some(filled);
                }
            }
            let Some(OpenBatch { buffers, filled, .. }) = running.batches.pop_front() else { break };
            let filled: Vec<Filled> = filled.into_iter().flatten().collect();
            self.account(&filled)?;
            let clips = filled.into_iter().map(|filled| filled.clip).collect();
            let batch = timed(&mut self.stats.waiting, || collate(&self.loader.recipe, buffers, clips))?;
            batch.iter().flat_map(|batch| &batch.clips).for_each(|clip| self.report.note_delivery(clip));
            (self.batches_done, self.failures_done) = (self.batches_done + 1, self.report.failed_clips);
            self.admit(running);
            if batch.is_some() {
                return Ok(batch);
            }
        }
        Ok(None)
    }

    /// Failures are counted as batches are taken, so that timing cannot decide which one ends the epoch.
    fn account(&mut self, batch: &[Filled]) -> Result<()> {
        let mut verdict = Ok(());
        for Filled { clip, failures } in batch {
            failures.iter().for_each(|(entry, error)| self.report.note_failure(*entry, error));
            let (Some((_, planned)), Some((_, last))) = (failures.first(), failures.last()) else { continue };
            self.report.failed_clips += 1;
            let (failed, total, budget) =
                (self.report.failed_clips, self.schedule.len(), self.dataset.0.failure_budget);
            let too_many = |why: String| {
                let error = Error::new(ErrorKind::TooManyFaults, format!("{}; {why}", planned.message()));
                Err(error.in_file(planned.file().unwrap_or_default()).caused_by(planned.clone()))
            };
            verdict = verdict.and(if !is_tolerable(last) {
                Err(last.clone())
            } else if !budget.allows(failed, total) {
                too_many(format!(
                    "with that, {failed} of {total} clips have failed, which exceeds the failure budget ({budget})"
                ))
            } else if clip.is_none() && self.loader.recipe.mode == Mode::Training {
                too_many(format!("no substitute was found among {} other videos", failures.len() - 1))
            } else {
                Ok(())
            });
        }
        verdict
    }
}

impl Running {
    fn new(&Parts { workers, fetchers, prefetch, .. }: &Parts) -> Result<Self> {
        let fetchers = (fetchers > 0).then(|| Pool::new("tch-video-fetch", fetchers)).transpose()?;
        Ok(Self {
            workers: Pool::new("tch-video", workers)?,
            fetchers,
            jobs: VecDeque::new(),
            batches: VecDeque::new(),
            recycler: Recycler::new(prefetch.max(OUTPUTS), usize::MAX),
        })
    }
}

impl Drop for Running {
    /// Waits a moment, so that files are closed and no worker is inside FFmpeg when the program ends.
    fn drop(&mut self) {
        let patience = Instant::now() + Duration::from_secs(1);
        self.fetchers.iter().chain([&self.workers]).for_each(Pool::cancel);
        self.jobs.drain(..).for_each(|job| job.ticket.abandon(patience));
    }
}

impl Iterator for Epoch {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let step = self.running.take()?.and_then(|mut running| {
            let batch = self.next_batch(&mut running)?;
            self.running = batch.is_some().then_some(Ok(running));
            Ok(batch)
        });
        step.transpose()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.batch_count().saturating_sub(self.batches_done);
        (0, Some(self.running.as_ref().map_or(0, |running| left.max(usize::from(running.is_err())))))
    }
}

impl FusedIterator for Epoch {}

impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Epoch({}, {} of {} batches done)", self.report.epoch, self.batches_done, self.batch_count())
    }
}
