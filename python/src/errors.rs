//! The engine's errors as the package's exceptions.

use std::error::Error as _;

use pyo3::prelude::*;
use pythonize::pythonize;
use tch_video::{Error, ErrorKind};

/// An exception from the user's own code, such as a hook, becomes the cause.
pub fn to_python(py: Python, error: &Error) -> PyErr {
    let errno = error.io_error().and_then(std::io::Error::raw_os_error);
    let exception =
        exception(py, error.kind(), (error.to_string(), error.message(), error.file(), error.time(), errno));
    let from_reader = error.io_error().and_then(|cause| cause.get_ref()?.downcast_ref::<PyErr>());
    let from_hook = std::iter::successors(error.source(), |&cause| cause.source()).find_map(|it| it.downcast_ref());
    if let Some(cause) = from_reader.or(from_hook) {
        exception.set_cause(py, Some(cause.clone_ref(py)));
    }
    exception
}

/// For a wrong argument or call that never reaches the engine.
pub fn misuse(message: impl Into<String>) -> PyErr {
    let message = message.into();
    Python::attach(|py| exception(py, ErrorKind::InvalidArgument, (message.clone(), &message, None, None, None)))
}

/// Its whole text, its message, file and time, and the system's error number.
type Details<'a> = (String, &'a str, Option<&'a str>, Option<f64>, Option<i32>);

fn exception(py: Python, kind: ErrorKind, details: Details) -> PyErr {
    let made = || py.import("tch_video._errors")?.call_method1("of_kind", (pythonize(py, &kind)?, details));
    made().map_or_else(|failure| failure, PyErr::from_value)
}

pub trait Raising<T> {
    fn raising(self, py: Python) -> PyResult<T>;
}

impl<T> Raising<T> for tch_video::Result<T> {
    fn raising(self, py: Python) -> PyResult<T> {
        self.map_err(|error| to_python(py, &error))
    }
}
