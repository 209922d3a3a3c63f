//! Calls into the engine without the GIL, and in reach of Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use tch_video::engine::Cancel;

use crate::errors::{misuse, to_python};
use crate::logs;

/// How often a call that waits looks for a signal.
pub const PATIENCE: Duration = Duration::from_millis(100);

/// For work that is short.
pub fn briefly<T: Send>(py: Python, work: impl FnOnce() -> tch_video::Result<T> + Send) -> PyResult<T> {
    logs::collect();
    let result = py.detach(work);
    logs::pass_on(py)?;
    result.map_err(|error| to_python(py, &error))
}

/// Python handles signals only on its main thread, so the work gets a thread of its own. On Ctrl-C it is called off,
/// and left to end by itself.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> tch_video::Result<T> + Send + 'static,
) -> PyResult<T> {
    logs::collect();
    let cancel = Cancel::default();
    let watched = cancel.clone();
    let (sender, outcome) = crossbeam_channel::bounded(1);
    std::thread::Builder::new()
        .name("tch-video-call".into())
        .spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| watched.during(work))))))?;
    loop {
        let received = py.detach(|| outcome.recv_timeout(PATIENCE));
        let noticed = logs::pass_on(py).and_then(|()| if received.is_ok() { Ok(()) } else { py.check_signals() });
        if let Err(interrupt) = noticed {
            cancel.set();
            // So that it is not inside FFmpeg if the program now ends.
            py.detach(move || drop((received, outcome.recv_timeout(3 * PATIENCE))));
            return Err(interrupt);
        }
        if let Ok(result) = received {
            return result.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|error| to_python(py, &error));
        }
    }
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

    pub fn close(&self, py: Python) {
        if let Ok(shared) = self.share() {
            py.detach(move || drop(shared.take()));
        }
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
