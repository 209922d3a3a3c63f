//! Statics that a forked child makes anew.
//!
//! A child has only the thread that forked. What the others had locked, were running or were still making stays so for
//! good, and a connection would be shared with the parent.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

/// Tells a process from its ancestors. Unlike an id, it takes no system call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Generation(u32);

impl Generation {
    pub fn current() -> Self {
        static FORKS: AtomicU32 = AtomicU32::new(0);
        // Not a `Once`, which a fork could leave half done. It does no harm if a fork is counted twice.
        static IS_COUNTING: AtomicBool = AtomicBool::new(false);
        extern "C" fn count() {
            FORKS.fetch_add(1, Relaxed);
        }
        if !IS_COUNTING.load(Acquire) {
            // SAFETY: the handler only adds to an atomic, which a child may do.
            unsafe { libc::pthread_atfork(None, None, Some(count)) };
            IS_COUNTING.store(true, Release);
        }
        Self(FORKS.load(Relaxed))
    }
}

/// As `LazyLock`, for a static that a forked child must not inherit. The parent's value is neither used nor dropped
/// there.
pub struct PerProcess<T> {
    latest: AtomicPtr<Slot<T>>,
    make: fn() -> T,
    shares: PhantomData<OnceLock<T>>,
}

struct Slot<T> {
    generation: Generation,
    value: OnceLock<T>,
}

impl<T> PerProcess<T> {
    /// Each process calls `make` on first use.
    pub const fn new(make: fn() -> T) -> Self {
        Self { latest: AtomicPtr::new(std::ptr::null_mut()), make, shares: PhantomData }
    }
}

impl<T> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let generation = Generation::current();
        loop {
            let latest = self.latest.load(Acquire);
            // SAFETY: it is null or was leaked below, and no slot is ever freed.
            if let Some(slot) = unsafe { latest.as_ref() }.filter(|slot| slot.generation == generation) {
                return slot.value.get_or_init(self.make);
            }
            // Of threads that race here, one wins, and the others leak an empty slot.
            let empty = Box::leak(Box::new(Slot { generation, value: OnceLock::new() }));
            let _ = self.latest.compare_exchange(latest, empty, AcqRel, Acquire);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn a_child_does_not_inherit_a_lock_that_is_held() {
        static NUMBER: PerProcess<Mutex<i32>> = PerProcess::new(|| Mutex::new(7));
        let mut held = NUMBER.lock().unwrap();
        *held = 8;
        let mut status = 0;
        // SAFETY: the child only allocates, which the C library allows after a fork, and exits.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(NUMBER.try_lock().map_or(1, |number| *number)),
                child => libc::waitpid(child, &mut status, 0),
            }
        };
        drop(held);
        assert_eq!((libc::WEXITSTATUS(status), *NUMBER.lock().unwrap()), (7, 8));
    }
}
