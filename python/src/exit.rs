//! The interpreter's exit, with threads still in the engine or called back by it.
//!
//! Before version 3.14, Python ends any other thread that then asks for the GIL by unwinding its stack. That aborts the
//! process if it meets frames of ours or of torch's.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::exceptions::PySystemExit;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tch_video::engine::PerProcess;

/// How long the exit waits for a hook.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Traffic {
    visits: AtomicUsize,
    exiting_thread: OnceLock<ThreadId>,
}

static TRAFFIC: PerProcess<Traffic> = PerProcess::new(Traffic::default);

/// A call from Python into the engine, or the reverse. The exit waits for it.
pub struct Visit(&'static Traffic);

impl Visit {
    pub fn begin() -> Self {
        TRAFFIC.visits.fetch_add(1, SeqCst);
        Self(&TRAFFIC)
    }

    /// Once another thread has begun the exit, this gives the one exception that ends a thread silently.
    pub fn check(&self) -> PyResult<()> {
        let is_late = self.0.exiting_thread.get().is_some_and(|&exiting| exiting != thread::current().id());
        if is_late { Err(PySystemExit::new_err("Python is exiting")) } else { Ok(()) }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.visits.fetch_sub(1, SeqCst);
    }
}

/// Turns other threads away from now on, and gives those that are under way a moment.
#[pyfunction]
pub fn begin_exit(py: Python) {
    TRAFFIC.exiting_thread.get_or_init(|| thread::current().id());
    let started = Instant::now();
    py.detach(|| {
        while TRAFFIC.visits.load(SeqCst) > 0 && started.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(2));
        }
    });
}

/// Takes the GIL on one of the engine's threads. `None` if Python is exiting.
pub fn attach<R>(work: impl FnOnce(Python) -> R) -> Option<R> {
    let visit = Visit::begin();
    visit.check().ok()?;
    Python::try_attach(work)
}

/// Calls the user's code from one of the engine's threads. If that outlasts the interpreter, the thread sleeps for good.
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Target = PyTuple, Output = Bound<'py, PyTuple>, Error = PyErr>,
) -> PyResult<Bound<'py, PyAny>> {
    // PyO3 declares it as a function that never unwinds.
    unsafe extern "C-unwind" {
        fn PyObject_CallObject(function: *mut PyObject, arguments: *mut PyObject) -> *mut PyObject;
    }

    struct SleepIfUnwound;

    impl Drop for SleepIfUnwound {
        fn drop(&mut self) {
            loop {
                thread::park();
            }
        }
    }

    let arguments = arguments.into_pyobject(function.py())?;
    let guard = SleepIfUnwound;
    // SAFETY: the thread has the GIL, both objects are alive, and the second is a tuple.
    let result = unsafe { PyObject_CallObject(function.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(guard);
    // SAFETY: it is a new reference, or null with an exception.
    unsafe { Bound::from_owned_ptr_or_err(function.py(), result) }
}
