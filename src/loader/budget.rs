//! Bounds the memory of the batches that are loaded ahead.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::schedule::ScheduleSettings;
use crate::base::array::Allocator;
use crate::config::{Settings, Shape};

/// Counts the open batches of all of a dataset's epochs.
pub(super) struct MemoryBudget {
    bytes: usize,
    /// What the largest batch so far would take, or 0 while there is nothing to go by.
    batch_bytes: AtomicUsize,
    /// What may be open until then.
    batches_on_trust: usize,
    open_batches: AtomicUsize,
}

/// One open batch's part of the budget.
pub(super) struct Reservation(Arc<MemoryBudget>);

impl MemoryBudget {
    pub fn new(settings: &Settings, schedule: &ScheduleSettings, allocator: &dyn Allocator) -> Arc<Self> {
        let batch_bytes = |shape: &Shape| {
            let footprint = |bytes: usize| allocator.footprint(bytes.saturating_mul(shape.batch_size));
            shape.outputs().try_fold(0, |sum: usize, output| Some(sum.saturating_add(footprint(output.bytes?))))
        };
        // It is not known if it depends on the videos.
        let largest = settings.shapes.iter().try_fold(0, |most, shape| Some(batch_bytes(shape)?.max(most)));
        let largest = largest.filter(|_| settings.token_budget().is_none());
        let smallest_batch = schedule.smallest_batch();
        let under_way =
            (settings.workers * schedule.group_size as usize + smallest_batch).saturating_add(schedule.spread);
        Arc::new(Self {
            bytes: usize::try_from(settings.memory_budget).unwrap_or(usize::MAX),
            batch_bytes: AtomicUsize::new(largest.unwrap_or(0)),
            batches_on_trust: under_way / smallest_batch,
            open_batches: AtomicUsize::new(0),
        })
    }

    pub fn note_batch(&self, bytes: usize) {
        self.batch_bytes.fetch_max(bytes, Relaxed);
    }

    /// How many more batches fit.
    pub fn room(&self) -> usize {
        let batches = self.bytes.checked_div(self.batch_bytes.load(Relaxed)).unwrap_or(self.batches_on_trust);
        batches.saturating_sub(self.open_batches.load(Relaxed))
    }

    /// It is granted whether or not there is room, since an epoch must always be able to load its next batch.
    pub fn reserve(self: &Arc<Self>) -> Reservation {
        self.open_batches.fetch_add(1, Relaxed);
        Reservation(self.clone())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.open_batches.fetch_sub(1, Relaxed);
    }
}
