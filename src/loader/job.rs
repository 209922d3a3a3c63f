//! A worker's job: the samples of one video, and substitutes for those that fail.
//!
//! Its progress is kept where the epoch can reach it, so that a worker who is stuck takes nothing with it.

use std::sync::{Arc, Mutex};

use super::flat::FlatSample;
use super::sample_id::SampleId;
use super::slots::Slot;
use super::substitute::is_tolerable;
use super::videos::SampleVideos;
use super::worker::{Attempt, EpochContext, Stream, Worker};
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::stats::Stats;
use crate::base::workers::{TaskContext, Ticket};

/// One position in an epoch, and what has become of it.
pub(super) struct Place {
    pub position: usize,
    pub planned: SampleId,
    slot: Slot,
    /// `None` once it is filled or given up.
    pub pending: Option<SampleId>,
    pub is_filled: bool,
    /// The entries that were tried in vain: the planned one, and then substitutes.
    pub failures: Vec<(usize, Error)>,
}

impl Place {
    pub fn new(position: usize, planned: SampleId, slot: Slot) -> Self {
        Self { position, planned, slot, pending: Some(planned), is_filled: false, failures: Vec::new() }
    }

    /// Returns whether that has completed its batch.
    fn settle(&mut self, result: Result<FlatSample<Array>>, worker: &Worker, epoch: &EpochContext) -> bool {
        let Some(tried) = self.pending.take() else { return false };
        match result.and_then(|sample| self.slot.fill(self.planned, sample)) {
            Ok(()) => self.is_filled = true,
            Err(error) => {
                let may_substitute = is_tolerable(&error);
                self.failures.push((tried.entry, error.in_file(worker.settings.catalog.source(tried.entry))));
                if may_substitute {
                    let tried: Vec<usize> = self.failures.iter().map(|(entry, _)| *entry).collect();
                    self.pending = epoch.timetable.substitutes(&worker.settings).next(&self.planned, &tried);
                }
            }
        }
        self.pending.is_none() && self.slot.batch.settle_row()
    }
}

pub(super) struct Job {
    epoch: EpochContext,
    pub stream: Option<Arc<Stream>>,
    state: Mutex<JobState>,
}

#[derive(Default)]
struct JobState {
    places: Vec<Place>,
    /// The places that fail if the worker does not come back from its present step.
    at_stake: Vec<usize>,
    step: &'static str,
    stats: Stats,
}

impl Job {
    pub fn new(places: Vec<Place>, epoch: EpochContext, stream: Option<Arc<Stream>>) -> Self {
        Self { epoch, stream, state: Mutex::new(JobState { places, ..JobState::default() }) }
    }

    pub fn run(&self, worker: &Worker, fetch: Option<Ticket<Result<SampleVideos>>>, context: &TaskContext) {
        let mut fetched = fetch.map(|ticket| ticket.wait()?.unwrap_or_else(|| Err(blocked("a read", worker))));
        while !context.is_cancelled() {
            let (numbers, samples) = self.next_attempt();
            self.stake(numbers.clone(), "a read");
            if numbers.is_empty() {
                return;
            }
            let mut stats = Stats::default();
            let attempt = Attempt {
                samples: &samples,
                epoch: &self.epoch,
                fetched: fetched.take(),
                stream: self.stream.as_deref(),
            };
            let (results, spent_on_each) = worker.load(attempt, context, &mut stats);
            lock(&self.state).stats += stats;
            for ((number, (_, slot)), result) in numbers.into_iter().zip(samples).zip(results) {
                if context.is_cancelled() {
                    return;
                }
                self.stake(vec![number], "the hook");
                let result = result.and_then(|sample| worker.finish(sample, &slot, spent_on_each, context));
                let mut state = lock(&self.state);
                let place = state.places.get_mut(number).filter(|_| !context.is_cancelled());
                let completes_batch = place.is_some_and(|place| place.settle(result, worker, &self.epoch));
                drop(state);
                if completes_batch {
                    slot.batch.collate_ahead(&worker.collator);
                }
            }
        }
    }

    /// The places, out of the worker's reach. If the worker is stuck, those that it was at work on fail,
    /// and others may be pending.
    pub fn take_places(&self, worker: &Worker) -> (Vec<Place>, Stats) {
        let JobState { mut places, at_stake, step, stats } = std::mem::take(&mut *lock(&self.state));
        for number in at_stake {
            // This leaves a place alone that was settled.
            places[number].settle(Err(blocked(step, worker)), worker, &self.epoch);
        }
        (places, stats)
    }

    fn stake(&self, places: Vec<usize>, step: &'static str) {
        let mut state = lock(&self.state);
        state.at_stake = places;
        state.step = step;
    }

    /// The numbers and the samples of the places to try next: all the planned ones, and then each substitute alone.
    fn next_attempt(&self) -> (Vec<usize>, Vec<(SampleId, Slot)>) {
        let state = lock(&self.state);
        let places = state.places.iter().enumerate();
        let mut pending: Vec<_> =
            places.filter_map(|(number, place)| Some((number, (place.pending?, place.slot.clone())))).collect();
        if pending.iter().all(|(_, (id, _))| id.is_substitute) {
            pending.truncate(1);
        } else {
            pending.retain(|(_, (id, _))| !id.is_substitute);
        }
        pending.into_iter().unzip()
    }
}

fn blocked(step: &str, worker: &Worker) -> Error {
    let deadline = worker.settings.deadline;
    let message = format!("{step} has blocked for longer than the deadline of {deadline:?}, and cannot be interrupted");
    Error::new(ErrorKind::TimedOut, message)
}
