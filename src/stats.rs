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
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.open += other.open;
        self.decode += other.decode;
        self.pixels += other.pixels;
        self.waiting += other.waiting;
        self.frames_decoded += other.frames_decoded;
        self.frames_delivered += other.frames_delivered;
    }
}

/// Adds the time that `work` takes to `total`.
pub(crate) fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let value = work();
    *total += start.elapsed();
    value
}
