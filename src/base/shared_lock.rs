//! Locks that all of a dataset's workers share. What is done under them cannot be spread over cores, so it is timed.
//!
//! The time is the thread's CPU time, which holds true with more workers than cores.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use crate::base::machine::thread_cpu_time;
use crate::base::parallel::lock;

/// Reading the clock costs more than most work under a lock, so one turn in this many stands for them all. It is a prime,
/// lest it always be the same one of a clip's turns.
const TURNS_FOR_A_SAMPLE: u32 = 17;

thread_local! {
    static TIME_LOCKED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static TURNS: Cell<u32> = const { Cell::new(0) };
    static HOLDS_A_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// This thread's time under such locks, since the last call.
pub(crate) fn take_time_locked() -> Duration {
    TIME_LOCKED.take()
}

/// Counts the time until it is dropped. Within another, it counts nothing.
pub(crate) struct Turn {
    is_outermost: bool,
    /// When it began, and how many turns it stands for.
    sample: Option<(Duration, u32)>,
}

impl Turn {
    /// For work that is rare, and may be long.
    pub fn long() -> Self {
        Self::standing_for(1)
    }

    pub fn short() -> Self {
        TURNS.set((TURNS.get() + 1) % TURNS_FOR_A_SAMPLE);
        Self::standing_for(if TURNS.get() == 0 { TURNS_FOR_A_SAMPLE } else { 0 })
    }

    fn standing_for(turns: u32) -> Self {
        let is_outermost = !HOLDS_A_LOCK.replace(true);
        let sample = (is_outermost && turns > 0).then(|| {
            // The reading at the end takes as long as one of these, and is not counted.
            let [earlier, now] = [thread_cpu_time(), thread_cpu_time()];
            (now + now.saturating_sub(earlier), turns)
        });
        Self { is_outermost, sample }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some((start, turns)) = self.sample {
            TIME_LOCKED.set(TIME_LOCKED.get() + thread_cpu_time().saturating_sub(start) * turns);
        }
        if self.is_outermost {
            HOLDS_A_LOCK.set(false);
        }
    }
}

pub(crate) struct SharedGuard<'a, T> {
    // Declared first, so that the clock is read after the lock is let go.
    guard: MutexGuard<'a, T>,
    _turn: Turn,
}

/// As [`lock`], with the time counted.
pub(crate) fn lock_shared<T>(mutex: &Mutex<T>) -> SharedGuard<'_, T> {
    let turn = Turn::short();
    SharedGuard { guard: lock(mutex), _turn: turn }
}

impl<T> Deref for SharedGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for SharedGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_under_locks_is_counted_once_and_other_work_is_not() {
        const STEP: Duration = Duration::from_micros(500);
        let work = || {
            let start = thread_cpu_time();
            while thread_cpu_time() - start < STEP {}
        };
        let (outer, inner) = (Mutex::new(()), Mutex::new(()));
        for _ in 0..TURNS_FOR_A_SAMPLE * 4 {
            work();
            work();
            let _guards = (lock_shared(&outer), lock_shared(&inner));
            work();
        }
        let steps = take_time_locked().as_secs_f64() / (STEP * TURNS_FOR_A_SAMPLE * 4).as_secs_f64();
        assert!((0.8..1.9).contains(&steps), "{steps}");
    }
}
