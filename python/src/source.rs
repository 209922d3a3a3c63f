//! Where a video's bytes are.

use std::io;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use tch_video::ImageSeries;

use crate::exit;
use crate::values::{Options, set_options};

#[pyclass(frozen, eq, hash, module = "tch_video._native")]
#[derive(PartialEq, Hash)]
pub struct Source(pub tch_video::Source);

#[pymethods]
impl Source {
    #[staticmethod]
    fn from_path(path: PathBuf) -> Self {
        Self(path.into())
    }

    #[staticmethod]
    fn from_bytes(name: &str, data: PyBackedBytes) -> Self {
        Self(tch_video::Source::from_bytes(name, data))
    }

    /// `file` has `read_at(offset, count)`.
    #[staticmethod]
    fn from_reader(name: &str, file: Py<PyAny>, length: u64) -> Self {
        Self(tch_video::Source::from_read_at(name, length, move |offset, buffer| read_at(&file, offset, buffer)))
    }

    #[staticmethod]
    fn from_images(location: &Self, series: Bound<PyDict>) -> PyResult<Self> {
        Ok(Self(tch_video::Source::from_images(&location.0, image_series(series)?)))
    }

    #[getter]
    fn name(&self) -> String {
        self.0.name()
    }

    #[getter]
    fn path(&self) -> Option<PathBuf> {
        self.0.path().map(PathBuf::from)
    }
}

pub fn image_series(options: Bound<PyDict>) -> PyResult<ImageSeries> {
    let options = Options(options);
    let mut series = ImageSeries::new();
    set_options!(series, options, fps, numbers, frames);
    if let Some(pattern) = options.get::<String>("pattern")? {
        series = series.pattern(&pattern);
    }
    Ok(series)
}

fn read_at(file: &Py<PyAny>, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let read = |py: Python| -> PyResult<usize> {
        let data: PyBackedBytes = exit::call(&file.bind(py).getattr("read_at")?, (offset, buffer.len()))?.extract()?;
        let count = data.len().min(buffer.len());
        buffer[..count].copy_from_slice(&data[..count]);
        Ok(count)
    };
    exit::attach(read).ok_or_else(|| io::Error::other("Python is exiting"))?.map_err(io::Error::other)
}
