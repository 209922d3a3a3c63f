//! Writing, previews, preparing, and the command.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tch_video::engine::{self, WriterOf};
use tch_video::{Preparation, Rank, WriteOptions};

use crate::batch::Batch;
use crate::calls::{Threaded, briefly, closed, interruptibly};
use crate::catalog::Catalog;
use crate::dlpack::Array;
use crate::errors::{Raising, to_python};
use crate::exit;
use crate::values::{Options, dict, set_options};

fn write_options(fps: f64, options: Bound<PyDict>) -> PyResult<WriteOptions> {
    let given = Options(options);
    let mut options = WriteOptions::new(fps);
    set_options!(options, given, layout, denormalize, crf, pixel_aspect);
    if let Some((sample_rate, channels)) = given.get("audio")? {
        options = options.audio(sample_rate, channels);
    }
    Ok(options)
}

#[pyfunction]
pub fn write_video(
    path: PathBuf,
    video: &Array,
    audio: Option<&Array>,
    fps: f64,
    options: Bound<PyDict>,
) -> PyResult<()> {
    let py = options.py();
    let options = write_options(fps, options)?;
    let video = video.0.clone();
    let audio = audio.map(|audio| audio.0.clone());
    interruptibly(py, move || engine::write_video(path, &video, audio.as_ref(), &options))
}

#[pyclass(frozen, module = "tch_video._native")]
pub struct Writer(Threaded<WriterOf>);

#[pymethods]
impl Writer {
    #[staticmethod]
    fn create(path: PathBuf, fps: f64, options: Bound<PyDict>) -> PyResult<Self> {
        let py = options.py();
        let options = write_options(fps, options)?;
        briefly(py, || WriterOf::create(path, &options)).map(|writer| Self(Threaded::new(writer)))
    }

    fn write(&self, py: Python, frames: &Array, seconds: Option<f64>) -> PyResult<()> {
        let frames = frames.0.clone();
        self.0.interruptibly(py, move |writer| match seconds {
            Some(seconds) => writer.write_for(&frames, seconds),
            None => writer.write(&frames),
        })
    }

    fn write_audio(&self, py: Python, samples: &Array) -> PyResult<()> {
        let samples = samples.0.clone();
        self.0.interruptibly(py, move |writer| writer.write_audio(&samples))
    }

    fn finish(&self, py: Python) -> PyResult<()> {
        let writer = self.0.share()?;
        interruptibly(py, move || writer.take().map(WriterOf::finish).transpose())?.ok_or_else(closed)
    }

    /// Leaves no file.
    fn close(&self, py: Python) {
        self.0.close(py);
    }
}

#[pyclass(frozen, module = "tch_video._native")]
pub struct Preview(Threaded<tch_video::Preview>);

#[pymethods]
impl Preview {
    #[staticmethod]
    fn of(options: Bound<PyDict>) -> PyResult<Self> {
        let options = Options(options);
        let mut preview = tch_video::Preview::new();
        set_options!(preview, options, clips, columns, height);
        for name in options.get::<Vec<String>>("field")?.unwrap_or_default() {
            preview = preview.field(name);
        }
        Ok(Self(Threaded::new(preview)))
    }

    fn add(&self, py: Python, batch: &Batch, view: usize) -> PyResult<()> {
        self.0.briefly(py, |preview| preview.add(batch.view(view)))
    }

    fn to_png(&self, py: Python) -> PyResult<Vec<u8>> {
        self.0.briefly(py, |preview| preview.to_png())
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.0.briefly(py, |preview| preview.save(path))
    }
}

/// The copies, and an exception for each video that has none.
#[pyfunction]
pub fn prepare<'py>(
    catalog: &Catalog,
    folder: PathBuf,
    options: Bound<'py, PyDict>,
) -> PyResult<(Vec<Bound<'py, PyDict>>, Vec<PyErr>)> {
    let py = options.py();
    let options = Options(options);
    let mut preparation = Preparation::new();
    set_options!(preparation, options, short_side, crf, min_psnr, workers, tolerance, tone_map, limits);
    if let Some((index, world_size)) = options.get("rank")? {
        preparation = preparation.rank(Rank::new(index, world_size).raising(py)?);
    }
    if let Some(callback) = options.raw("on_progress")?.map(Bound::unbind) {
        preparation = preparation.on_progress(move |done, total| {
            exit::attach(|py| {
                exit::call(callback.bind(py), (done, total)).map(drop).map_err(|error| error.write_unraisable(py, None))
            });
        });
    }
    let catalog = catalog.0.clone();
    let report = interruptibly(py, move || preparation.run(&catalog, folder))?;
    let copy = |video: tch_video::PreparedVideo| {
        Ok(dict!(py,
            source: video.source.name(), path: video.path, source_bytes: video.source_bytes, bytes: video.bytes,
            psnr: video.psnr,
        ))
    };
    let failures = report.failures.iter().map(|error| to_python(py, error)).collect();
    Ok((report.videos.into_iter().map(copy).collect::<PyResult<_>>()?, failures))
}

#[pyfunction]
pub fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| tch_video::run_command(arguments))
}
