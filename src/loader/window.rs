//! How many batches are loaded ahead, memory permitting.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::schedule::ScheduleSettings;
use crate::config::{Amount, Settings};

/// A clip may take about this many times as long as others before workers wait for it.
const MOST_JOBS_OF_A_WORKER: usize = 16;

/// It starts narrow, since most datasets need no more. What it gains for slow clips, it keeps.
pub(super) struct Window {
    batches: AtomicUsize,
    most_batches: usize,
    /// What is added while videos are fetched ahead of the workers.
    fetched_batches: usize,
}

impl Window {
    pub fn new(settings: &Settings, schedule: &ScheduleSettings) -> Self {
        if let Amount::Fixed(batches) = settings.prefetch {
            return Self { batches: batches.into(), most_batches: batches, fetched_batches: 0 };
        }
        let batch_size = schedule.smallest_batch();
        let batches_of = |jobs: usize| ((jobs * schedule.group_size as usize).div_ceil(batch_size) + 1).max(3);
        // With a cache, the other workers get through many hits while one is in a pass.
        let at_first = batches_of(settings.workers + settings.workers.div_ceil(2))
            * if settings.clip_cache.is_some() { 2 } else { 1 };
        // A lone worker that is slow leaves nobody idle.
        let most_batches = batches_of((settings.workers - 1) * MOST_JOBS_OF_A_WORKER).max(at_first);
        let fetched_batches = if settings.sampler.is_streaming() { 0 } else { settings.fetchers.div_ceil(batch_size) };
        Self { batches: at_first.into(), most_batches, fetched_batches }
    }

    pub fn batches(&self, is_storage_slow: bool) -> usize {
        self.batches.load(Relaxed) + if is_storage_slow { self.fetched_batches } else { 0 }
    }

    pub fn widest(&self) -> usize {
        self.most_batches + self.fetched_batches
    }

    /// Returns whether it could.
    pub fn widen(&self) -> bool {
        self.batches
            .fetch_update(Relaxed, Relaxed, |batches| (batches < self.most_batches).then(|| batches + 1))
            .is_ok()
    }
}
