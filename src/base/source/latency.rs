//! Tells a network file system or a slow disk from the system's cache, by how long calls wait.

use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use crate::base::machine::{Switches, thread_cpu_time};

const NOTICEABLE_WAIT: Duration = Duration::from_micros(250);
/// A call that waited outweighs this many that did not, since a client answers some calls from its own cache.
const WEIGHT: u8 = 4;
const HIGHEST_SCORE: u8 = 8 * WEIGHT;

/// Whether calls on some files have lately had to wait. It decides only how bytes are read, and never which count.
#[derive(Debug, Default)]
pub(crate) struct Latency {
    score: AtomicU8,
}

impl Latency {
    /// It takes two slow calls in short order. One may be chance.
    pub fn is_high(&self) -> bool {
        self.score.load(Ordering::Relaxed) > WEIGHT
    }

    pub fn time<T>(&self, call: impl FnOnce() -> T) -> T {
        let cpu_time_before = thread_cpu_time();
        let before = Switches::so_far();
        let started = Instant::now();
        let value = call();
        let elapsed = started.elapsed();
        // Copying and unpacking are work, and not waiting.
        let was_idle = elapsed > NOTICEABLE_WAIT && elapsed > NOTICEABLE_WAIT + (thread_cpu_time() - cpu_time_before);
        let was_only_displaced =
            |now: Switches| now.to_wait == before.to_wait && now.for_another_thread > before.for_another_thread;
        let has_waited = was_idle && !was_only_displaced(Switches::so_far());
        let score = self.score.load(Ordering::Relaxed);
        let new_score = if has_waited { (score + WEIGHT).min(HIGHEST_SCORE) } else { score.saturating_sub(1) };
        if new_score != score {
            self.score.store(new_score, Ordering::Relaxed);
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_what_calls_have_lately_done() {
        let latency = Latency::default();
        let wait = || latency.time(|| std::thread::sleep(4 * NOTICEABLE_WAIT));
        wait();
        assert!(!latency.is_high());
        wait();
        assert!(latency.is_high());
        (0..HIGHEST_SCORE).for_each(|_| latency.time(|| ()));
        assert!(!latency.is_high());
    }
}
