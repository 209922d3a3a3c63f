//! A worker's job: the samples of one video, and substitutes for those that fail.
//!
//! Its progress is kept where the epoch can reach it, so that a worker who is stuck takes nothing with it.

use std::sync::Mutex;

use super::collate::{Partner, Row};
use super::execute::{LoadedSample, SampleSlots};
use super::plan::SampleId;
use super::substitute::is_tolerable;
use super::videos::SampleVideos;
use super::worker::{Attempt, EpochContext, Loader};
use crate::base::buffer::LentSlot;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::stats::Stats;
use crate::base::workers::{TaskContext, Ticket};

/// One position in an epoch, and what has become of it.
pub(super) struct Place {
    pub position: usize,
    planned: SampleId,
    slots: SampleSlots,
    partner: Option<Partner>,
    /// `None` once it is filled or given up.
    pending: Option<SampleId>,
    pub loaded: Option<LoadedSample>,
    /// The entries that were tried in vain: the planned one, and then substitutes.
    pub failures: Vec<(usize, Error)>,
}

impl Place {
    pub fn new(position: usize, planned: SampleId, Row { slots, partner }: Row) -> Self {
        Self { position, planned, slots, partner, pending: Some(planned), loaded: None, failures: Vec::new() }
    }

    pub fn pending(&self) -> Option<SampleId> {
        self.pending
    }

    fn settle(&mut self, result: Result<LoadedSample>, loader: &Loader) {
        let Some(tried) = self.pending.take() else { return };
        match result {
            Ok(loaded) => self.loaded = Some(loaded),
            Err(error) => {
                let may_substitute = is_tolerable(&error);
                self.failures.push((tried.entry, error.in_file(loader.planner.catalog.source(tried.entry))));
                if may_substitute {
                    let tried: Vec<usize> = self.failures.iter().map(|(entry, _)| *entry).collect();
                    self.pending = loader.substitutes.next(&self.planned, &tried);
                }
            }
        }
    }
}

pub(super) struct Job {
    epoch: EpochContext,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    places: Vec<Place>,
    /// The places that fail if the worker does not come back from its present step, and what that step is.
    at_stake: (Vec<usize>, &'static str),
    stats: Stats,
}

impl Job {
    pub fn new(places: Vec<Place>, epoch: EpochContext) -> Self {
        Self { epoch, progress: Mutex::new(Progress { places, ..Progress::default() }) }
    }

    pub fn run(&self, loader: &Loader, fetch: Option<Ticket<Result<SampleVideos>>>, context: &TaskContext) {
        let mut fetched = fetch.map(|ticket| ticket.wait()?.unwrap_or_else(|| Err(blocked("a read", loader))));
        while !context.is_cancelled() {
            let (numbers, samples) = self.next_attempt();
            if numbers.is_empty() {
                return;
            }
            let mut stats = Stats::default();
            let ids: Vec<SampleId> = samples.iter().map(|(id, _)| *id).collect();
            let attempt = Attempt { samples, epoch: self.epoch, fetched: fetched.take() };
            let (results, spent_on_each) = loader.load(attempt, context, &mut stats);
            lock(&self.progress).stats += stats;
            for ((number, id), result) in numbers.into_iter().zip(ids).zip(results) {
                if context.is_cancelled() {
                    return;
                }
                lock(&self.progress).at_stake = (vec![number], "the hook");
                let result = result.and_then(|sample| loader.run_hooks(&id, sample, spent_on_each, context));
                let result = result.and_then(|sample| self.mix(number, &id, loader).map(|()| sample));
                if let Some(place) = lock(&self.progress).places.get_mut(number).filter(|_| !context.is_cancelled()) {
                    place.settle(result, loader);
                }
            }
        }
    }

    /// The places, out of the worker's reach. If the worker is stuck, those that it was at work on fail,
    /// and others may be pending.
    pub fn take_places(&self, loader: &Loader) -> (Vec<Place>, Stats) {
        let Progress { mut places, at_stake: (numbers, step), stats } = std::mem::take(&mut *lock(&self.progress));
        for number in numbers {
            // This leaves a place alone that was settled.
            places[number].settle(Err(blocked(step, loader)), loader);
        }
        for place in &mut places {
            for slot in place.slots.iter_mut().flatten() {
                let taken = slot.as_ref().and_then(LentSlot::take_back);
                *slot = taken.filter(|_| place.pending.is_some()).map(LentSlot::new);
            }
        }
        (places, stats)
    }

    /// For a place whose sample has just been loaded.
    fn mix(&self, number: usize, id: &SampleId, loader: &Loader) -> Result<()> {
        let progress = lock(&self.progress);
        match progress.places.get(number) {
            Some(Place { partner: Some(partner), slots, .. }) => {
                partner.arrive(slots, loader.planner.views_of_bucket(id.bucket))
            }
            _ => Ok(()),
        }
    }

    /// The numbers and the samples of the places to try next: all the planned ones, and then each substitute alone.
    fn next_attempt(&self) -> (Vec<usize>, Vec<(SampleId, SampleSlots)>) {
        let mut progress = lock(&self.progress);
        let places = progress.places.iter().enumerate();
        let mut pending: Vec<_> =
            places.filter_map(|(number, place)| Some((number, (place.pending?, place.slots.clone())))).collect();
        if pending.iter().all(|(_, (id, _))| id.is_substitute) {
            pending.truncate(1);
        } else {
            pending.retain(|(_, (id, _))| !id.is_substitute);
        }
        let (numbers, samples): (Vec<_>, Vec<_>) = pending.into_iter().unzip();
        progress.at_stake = (numbers.clone(), "a read");
        (numbers, samples)
    }
}

fn blocked(step: &str, loader: &Loader) -> Error {
    let deadline = loader.deadline;
    let message = format!("{step} has blocked for longer than the deadline of {deadline:?}, and cannot be interrupted");
    Error::new(ErrorKind::TimedOut, message)
}
