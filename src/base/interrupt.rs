//! Cancellation and deadlines for the current thread's work.
//!
//! The state is per thread because it must reach FFmpeg's I/O callbacks, and because an open
//! reader outlives the clip that it was opened for.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::base::error::{Error, ErrorKind, Result};

/// Calls work off from another thread, as a front end does on Ctrl-C. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Runs `work`. Reading a video, building a dataset and preparing one then end soon after [`set`](Self::set), with
    /// [`ErrorKind::Cancelled`].
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let _scope = Scope::enter(self, None);
        work()
    }

    /// Calls the work off, for good.
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// That of the current thread's work.
    pub(crate) fn current() -> Self {
        WATCH.with_borrow(|watch| watch.as_ref().map(|watch| watch.cancel.clone()).unwrap_or_default())
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

struct Watch {
    cancel: Cancel,
    started: Instant,
    allowed: Option<Duration>,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Makes [`check`] fail on this thread, until dropped, after cancellation or when time is up.
pub(crate) struct Scope(Option<Watch>);

impl Scope {
    pub fn enter(cancel: &Cancel, allowed: Option<Duration>) -> Self {
        Self(WATCH.replace(Some(Watch { cancel: cancel.clone(), started: Instant::now(), allowed })))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        WATCH.set(self.0.take());
    }
}

/// The time that the current thread's work was given in all, if it has a deadline.
#[cfg(feature = "remote")]
pub(crate) fn time_allowed() -> Option<Duration> {
    WATCH.with_borrow(|watch| watch.as_ref()?.allowed)
}

/// Called between reads and between packets.
pub(crate) fn check() -> Result<()> {
    WATCH.with_borrow(|watch| match watch {
        Some(watch) if watch.cancel.is_set() => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
        Some(Watch { started, allowed: Some(allowed), .. }) if started.elapsed() > *allowed => {
            Err(Error::new(ErrorKind::TimedOut, format!("loading took longer than the deadline of {allowed:?}")))
        }
        _ => Ok(()),
    })
}
