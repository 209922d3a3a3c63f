//! One-off parallel work, on threads of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::base::interrupt::Cancel;

/// Not tied to the number of cores, because the threads mostly wait.
pub(crate) const STORAGE_THREADS: usize = 16;

/// A panic is reported where it happened, and is no reason for other threads to panic too.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// `work(0)`, `work(1)`, ... up to `count`, in order.
pub(crate) fn map<T: Send>(count: usize, threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
        std::iter::from_fn(claim).map(|index| (index, work(index))).collect::<Vec<_>>()
    };
    let cancel = Cancel::current();
    let mut results = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let help = || cancel.during(take_turns);
        let spawn = |_| thread::Builder::new().name("tch-video".into()).spawn_scoped(scope, help).ok();
        let helpers: Vec<_> = (1..count.min(threads)).filter_map(spawn).collect();
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
