//! Calls into the engine without the GIL, and in reach of Ctrl-C.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crossbeam_channel::Receiver;
use pyo3::prelude::*;
use tch_video::engine::Cancel;

use crate::errors::{misuse, to_python};
use crate::exit::Visit;
use crate::logs;

/// How often a call that waits looks for a signal.
pub const PATIENCE: Duration = Duration::from_millis(100);
/// How long work that was called off is waited for, so that it is not inside FFmpeg if the program now ends.
const GRACE: Duration = Duration::from_millis(300);

/// For work that is short.
pub fn briefly<T: Send>(py: Python, work: impl FnOnce() -> tch_video::Result<T> + Send) -> PyResult<T> {
    let visit = Visit::begin();
    visit.check()?;
    logs::collect();
    let result = py.detach(work);
    visit.check()?;
    logs::pass_on(py)?;
    result.map_err(|error| to_python(py, &error))
}

/// Python handles signals only on its main thread, so the work gets a thread of its own. On Ctrl-C and at exit it is
/// called off, and left to end by itself.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> tch_video::Result<T> + Send + 'static,
) -> PyResult<T> {
    let visit = Visit::begin();
    visit.check()?;
    logs::collect();
    let cancel = Cancel::default();
    let watched = cancel.clone();
    let outcome = start(move || watched.during(work))?;
    loop {
        let received = py.detach(|| outcome.recv_timeout(PATIENCE));
        let noticed = visit.check().and_then(|()| logs::pass_on(py));
        if let Err(interrupt) = noticed.and_then(|()| if received.is_ok() { Ok(()) } else { py.check_signals() }) {
            cancel.set();
            py.detach(move || drop((received, outcome.recv_timeout(GRACE))));
            return Err(interrupt);
        }
        if let Ok(result) = received {
            return result.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|error| to_python(py, &error));
        }
    }
}

fn start<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Receiver<thread::Result<T>>> {
    let (sender, outcome) = crossbeam_channel::bounded(1);
    let run = move || drop(sender.send(catch_unwind(AssertUnwindSafe(work))));
    thread::Builder::new().name("tch-video-call".into()).spawn(run)?;
    Ok(outcome)
}

/// Something that may have threads. Those may be waiting for the GIL, so it is locked and dropped only without that.
/// A forked child has none of them, and neither uses it nor drops it.
pub struct Threaded<T: Send + 'static> {
    value: Option<Shared<T>>,
    process: u32,
}

/// It is empty once it is closed.
pub struct Shared<T>(Arc<Mutex<Option<T>>>);

impl<T> Shared<T> {
    /// Only without the GIL. `None` if it is closed.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work)
    }

    pub fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl<T: Send + 'static> Threaded<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(Shared(Arc::new(Mutex::new(Some(value))))), process: std::process::id() }
    }

    pub fn share(&self) -> PyResult<Shared<T>> {
        let own = self.value.as_ref().filter(|_| self.process == std::process::id());
        let inherited = || misuse("this was started before the process forked: start it again in the child");
        Ok(Shared(own.ok_or_else(inherited)?.0.clone()))
    }

    pub fn briefly<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut T) -> tch_video::Result<R> + Send,
    ) -> PyResult<R> {
        let shared = self.share()?;
        briefly(py, move || shared.with(work).transpose())?.ok_or_else(closed)
    }

    pub fn interruptibly<R: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut T) -> tch_video::Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let shared = self.share()?;
        interruptibly(py, move || shared.with(work).transpose())?.ok_or_else(closed)
    }

    /// A call that was interrupted may still have the value, and be stuck in a read. That is not waited out.
    pub fn close(&self, py: Python) {
        let Ok(shared) = self.share() else { return };
        py.detach(move || {
            if shared.0.try_lock().is_ok() {
                drop(shared.take());
            } else if let Ok(closed) = start(move || drop(shared.take())) {
                drop(closed.recv_timeout(GRACE));
            }
        });
    }
}

impl<T: Send + 'static> Drop for Threaded<T> {
    fn drop(&mut self) {
        let value = self.value.take();
        if self.process != std::process::id() {
            std::mem::forget(value);
            return;
        }
        Python::try_attach(|py| py.detach(move || drop(value)));
    }
}

pub fn closed() -> PyErr {
    misuse("it is closed")
}
