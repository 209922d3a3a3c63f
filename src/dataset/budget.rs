//! Bounds the memory of the batches that are loaded ahead.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Counts the samples in the open batches of all of a dataset's epochs.
pub(super) struct MemoryBudget {
    bytes: usize,
    /// The largest sample so far, or 0 while there is nothing to go by.
    sample_bytes: AtomicUsize,
    /// What may be open until then.
    samples_on_trust: usize,
    open_samples: AtomicUsize,
}

/// One open batch's part of the budget.
pub(super) struct Reservation {
    budget: Arc<MemoryBudget>,
    samples: usize,
}

impl MemoryBudget {
    pub fn new(bytes: u64, sample_bytes: Option<usize>, samples_on_trust: usize) -> Arc<Self> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        let sample_bytes = AtomicUsize::new(sample_bytes.unwrap_or(0));
        Arc::new(Self { bytes, sample_bytes, samples_on_trust, open_samples: AtomicUsize::new(0) })
    }

    pub fn note_sample(&self, bytes: usize) {
        self.sample_bytes.fetch_max(bytes, Relaxed);
    }

    /// How many more samples fit.
    pub fn room(&self) -> usize {
        let samples = self.bytes.checked_div(self.sample_bytes.load(Relaxed)).unwrap_or(self.samples_on_trust);
        samples.saturating_sub(self.open_samples.load(Relaxed))
    }

    /// It is granted whether or not there is room, since an epoch must always be able to load its next batch.
    pub fn reserve(self: &Arc<Self>, samples: usize) -> Reservation {
        self.open_samples.fetch_add(samples, Relaxed);
        Reservation { budget: self.clone(), samples }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.open_samples.fetch_sub(self.samples, Relaxed);
    }
}
