//! Jobs on a private thread pool, each with its own channel, so that results can be taken in order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

use crate::error::{Error, ErrorKind, Result};
use crate::interrupt::Cancel;

/// Starts jobs in the order given. Dropping it cancels them.
pub(crate) struct Pool {
    threads: rayon::ThreadPool,
    cancel: Cancel,
}

/// What a running job can see of its pool and tell its owner.
pub(crate) struct Duty {
    pub cancel: Cancel,
    due: Due,
}

/// When to stop waiting for a job, and the error to give then.
type Due = Arc<Mutex<Option<(Instant, Error)>>>;

/// The claim to one job's result.
pub(crate) struct Ticket<T> {
    result: Receiver<Result<T>>,
    due: Due,
}

impl Pool {
    pub fn new(name: &'static str, threads: usize) -> Result<Self> {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(move |number| format!("{name}-{number}"));
        let threads =
            builder.build().map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start threads: {cause}")))?;
        Ok(Self { threads, cancel: Cancel::default() })
    }

    pub fn start<T: Send + 'static>(&self, job: impl FnOnce(&Duty) -> T + Send + 'static) -> Ticket<T> {
        // Room for the result, so that a worker never waits for the consumer.
        let (sender, result) = crossbeam_channel::bounded(1);
        let duty = Duty { cancel: self.cancel.clone(), due: Due::default() };
        let ticket = Ticket { result, due: duty.due.clone() };
        self.threads.spawn_fifo(move || {
            if !duty.cancel.is_set() {
                let outcome = catch_unwind(AssertUnwindSafe(|| job(&duty)));
                // Nobody may be listening any more.
                let _ = sender.send(outcome.map_err(|payload| Error::panicked("a worker", &*payload)));
            }
        });
        ticket
    }

    pub fn cancel(&self) {
        self.cancel.set();
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Duty {
    /// Runs `work`. If it takes longer than `limit`, whoever waits for the job gets `error` instead.
    pub fn promise<T>(&self, limit: Duration, error: Error, work: impl FnOnce() -> T) -> T {
        let set = |due| *self.due.lock().unwrap_or_else(PoisonError::into_inner) = due;
        set(Instant::now().checked_add(limit).map(|due| (due, error)));
        let value = work();
        set(None);
        value
    }
}

impl<T> Ticket<T> {
    pub fn wait(self) -> Result<T> {
        loop {
            match self.result.recv_timeout(Duration::from_millis(100)) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::new(ErrorKind::Cancelled, "cancelled")),
                Err(RecvTimeoutError::Timeout) => match &*self.due.lock().unwrap_or_else(PoisonError::into_inner) {
                    Some((due, error)) if Instant::now() > *due => return Err(error.clone()),
                    _ => {}
                },
            }
        }
    }

    /// Gives a cancelled job until then to let go of what it holds.
    pub fn abandon(self, patience: Instant) {
        let _ = self.result.recv_deadline(patience);
    }
}
