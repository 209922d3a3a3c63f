//! Where a video's bytes are.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use tch_video::ImageSeries;

use crate::calls::briefly;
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
    fn from_reader(py: Python, name: &str, file: Py<PyAny>, length: u64) -> PyResult<Self> {
        briefly(py, || tch_video::Source::from_reader(name, PythonFile { file, length, position: 0 })).map(Self)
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

struct PythonFile {
    file: Py<PyAny>,
    length: u64,
    position: u64,
}

impl Read for PythonFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = |py: Python| -> PyResult<usize> {
            let data: PyBackedBytes =
                self.file.bind(py).call_method1("read_at", (self.position, buffer.len()))?.extract()?;
            let count = data.len().min(buffer.len());
            buffer[..count].copy_from_slice(&data[..count]);
            Ok(count)
        };
        let count =
            Python::try_attach(read).ok_or_else(|| io::Error::other("Python is exiting"))?.map_err(io::Error::other)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for PythonFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
