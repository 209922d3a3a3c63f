//! Runs requests on one shared runtime, for threads that know nothing of it.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt;
use crate::base::process::PerProcess;

static RUNTIME: PerProcess<Result<Runtime>> = PerProcess::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(2).thread_name("tch-video-net").enable_all().build();
    runtime.map_err(|cause| Error::io("start the network threads", cause))
});

/// Work under way. Dropping it calls the work off.
pub(super) struct Transfer<T> {
    outcome: Arc<OnceLock<Result<T>>>,
    /// Disconnects when the work ends, which wakes every waiter.
    running: Receiver<Infallible>,
    handle: AbortHandle,
}

impl<T: Clone + Send + Sync + 'static> Transfer<T> {
    pub fn start(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<Self> {
        let outcome = Arc::new(OnceLock::new());
        let (alive, running) = crossbeam_channel::bounded(0);
        let slot = outcome.clone();
        let spawned = RUNTIME.as_ref().map_err(Error::clone)?.spawn(async move {
            let _ = slot.set(work.await);
            drop(alive);
        });
        Ok(Self { outcome, running, handle: spawned.abort_handle() })
    }

    /// Not `block_on`, which panics inside the application's own runtime.
    pub fn wait(&self) -> Result<T> {
        while self.running.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            interrupt::check()?;
        }
        self.outcome.get().cloned().unwrap_or_else(|| Err(Error::new(ErrorKind::Panicked, "a request panicked")))
    }

    pub fn has_succeeded(&self) -> bool {
        self.outcome.get().is_some_and(Result::is_ok)
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}
