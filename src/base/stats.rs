//! Where loading spends its time.

use std::ops::AddAssign;
use std::time::{Duration, Instant};

use serde::Serialize;

/// Counters for a reader or an epoch. Times are summed over workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Opening and indexing files.
    pub open: Duration,
    /// Reading and decoding video and audio.
    pub decode: Duration,
    /// Cropping, resizing and converting pixels into tensors.
    pub pixels: Duration,
    /// How long the consumer of an epoch waited for batches.
    pub waiting: Duration,
    /// Frames given to the decoder, wanted or not.
    pub frames_decoded: u64,
    /// Frames written into tensors.
    pub frames_delivered: u64,
    /// Clips in the batches that an epoch has delivered.
    pub clips: u64,
    /// From when the caller got an epoch until it took the latest batch.
    pub elapsed: Duration,
    /// Reading and writing the clip cache.
    pub cache: Duration,
    /// Clips that came wholly from the clip cache.
    pub cache_hits: u64,
    /// Clips that the clip cache lacked.
    pub cache_misses: u64,
    /// Bytes read from the clip cache.
    pub cache_bytes_read: u64,
    /// Bytes written to the clip cache.
    pub cache_bytes_written: u64,
    /// CPU time under locks that all workers share, which more cores cannot shorten. It is estimated from samples.
    pub locked: Duration,
}

impl Stats {
    /// An epoch's rate so far, as its consumer saw it; 0 before the first batch.
    pub fn clips_per_second(&self) -> f64 {
        if self.clips == 0 { 0.0 } else { self.clips as f64 / self.elapsed.as_secs_f64() }
    }
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.open += other.open;
        self.decode += other.decode;
        self.pixels += other.pixels;
        self.waiting += other.waiting;
        self.frames_decoded += other.frames_decoded;
        self.frames_delivered += other.frames_delivered;
        self.clips += other.clips;
        self.elapsed += other.elapsed;
        self.cache += other.cache;
        self.cache_hits += other.cache_hits;
        self.cache_misses += other.cache_misses;
        self.cache_bytes_read += other.cache_bytes_read;
        self.cache_bytes_written += other.cache_bytes_written;
        self.locked += other.locked;
    }
}

/// Adds the time that `work` takes to `total`.
pub(crate) fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let value = work();
    *total += start.elapsed();
    value
}
