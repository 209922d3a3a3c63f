//! Datasets and their epochs.

use std::sync::PoisonError;
use std::task::Poll;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use tch_video::engine::{BuilderOf, DatasetOf, EpochOf, EpochsOf};
use tch_video::{ClipRequest, Rank, ResumeState, Sampler};

use crate::batch::{Batch, ClipInfo};
use crate::calls::{PATIENCE, Threaded, briefly, interruptibly};
use crate::catalog::Catalog;
use crate::dlpack::Array;
use crate::errors::{Raising, misuse};
use crate::hooks::{PythonSampler, SamplerFailure, count_tokens, run_hook};
use crate::source::Source;
use crate::values::{self, Options, dict, spelled};

#[pyclass(frozen, module = "tch_video._native")]
pub struct Request(ClipRequest);

#[pymethods]
impl Request {
    /// `clip` has `frames`, `timestamps` with `tolerance_sec`, or `times`.
    #[staticmethod]
    fn of(source: &Source, clip: Bound<PyDict>, videos: Vec<(String, Py<Source>, f64)>) -> PyResult<Self> {
        let clip = Options(clip);
        let source = &source.0;
        let mut request = if let Some(frames) = clip.get::<Vec<usize>>("frames")? {
            ClipRequest::frames(source, frames)
        } else if let Some(seconds) = clip.get::<Vec<f64>>("timestamps")? {
            ClipRequest::timestamps(source, seconds, clip.get("tolerance_sec")?.unwrap_or_default())
        } else {
            let (start, end) = clip.get("times")?.unwrap_or_default();
            ClipRequest::times(source, start, end)
        };
        if let Some((x, y, size)) = clip.get::<(usize, usize, (usize, usize))>("crop")? {
            request = request.with_crop(x, y, size);
        }
        if let Some(label) = clip.raw("label")? {
            request = request.with_label(values::label(&label)?);
        }
        if let Some(fields) = clip.raw("fields")? {
            for (name, value) in fields.cast::<PyDict>()? {
                request = request.with_field(name.extract::<String>()?, values::field(&value)?);
            }
        }
        let add = |request: ClipRequest, (name, source, offset): (String, Py<Source>, f64)| {
            request.with_video(name, &source.get().0, offset)
        };
        Ok(Self(videos.into_iter().fold(request, add)))
    }
}

#[pyclass(frozen, module = "tch_video._native")]
pub struct Builder {
    builder: BuilderOf,
    failure: SamplerFailure,
}

#[pymethods]
impl Builder {
    /// `videos` is a catalog or a list of requests. `sampler` is a custom one, with its number of clips.
    #[staticmethod]
    fn of(
        videos: &Bound<PyAny>,
        config: &Bound<PyDict>,
        rank: (usize, usize),
        hooks: Vec<Py<PyAny>>,
        sampler: Option<(Py<PyAny>, Option<usize>)>,
        counter: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let py = videos.py();
        let mut builder = match videos.cast::<Catalog>() {
            Ok(catalog) => DatasetOf::builder(catalog.get().0.clone()),
            Err(_) => {
                DatasetOf::from_requests(videos.extract::<Vec<Py<Request>>>()?.iter().map(|it| it.get().0.clone()))
            }
        };
        // One at a time, so that an error has its setting's name.
        for (name, value) in config {
            let one = PyDict::new(py);
            one.set_item(&name, value)?;
            builder = builder.config(spelled(&name.to_string(), &one)?);
        }
        builder = builder.rank(Rank::new(rank.0, rank.1).raising(py)?);
        for hook in hooks {
            builder = builder.hook(move |sample| run_hook(&hook, sample));
        }
        if let Some(counter) = counter {
            builder = builder.count_tokens(move |clips| count_tokens(&counter, clips));
        }
        let failure = SamplerFailure::default();
        if let Some((starts, clips_per_video)) = sampler {
            builder =
                builder.sampler(Sampler::custom(PythonSampler { starts, clips_per_video, failure: failure.clone() }));
        }
        Ok(Self { builder, failure })
    }

    fn to_config<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        pythonize(py, &self.builder.to_config()).map_err(|error| misuse(error.to_string()))
    }

    fn build(&self, py: Python) -> PyResult<Dataset> {
        let builder = self.builder.clone();
        let dataset = or_samplers_own(interruptibly(py, || builder.build()), &self.failure)?;
        Ok(Dataset { dataset: Threaded::new(dataset), failure: self.failure.clone() })
    }
}

/// An exception of a custom sampler takes the place of the error that it has led to.
fn or_samplers_own<T>(result: PyResult<T>, failure: &SamplerFailure) -> PyResult<T> {
    result.map_err(|error| failure.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or(error))
}

#[pyclass(frozen, module = "tch_video._native")]
pub struct Dataset {
    dataset: Threaded<DatasetOf>,
    failure: SamplerFailure,
}

impl Dataset {
    fn get(&self, py: Python) -> PyResult<DatasetOf> {
        self.dataset.briefly(py, |dataset| Ok(dataset.clone()))
    }

    fn interruptibly<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(DatasetOf) -> tch_video::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let dataset = self.get(py)?;
        or_samplers_own(interruptibly(py, || work(dataset)), &self.failure)
    }
}

#[pymethods]
impl Dataset {
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let dataset = self.get(py)?;
        let settings = dataset.settings();
        Ok(dict!(py,
            batch_count: dataset.batch_count(),
            clip_count: dataset.clip_count(),
            missing: dataset.missing(),
            mode: pythonize(py, &settings.mode())?,
            frames: pythonize(py, settings.frames())?,
            transform: pythonize(py, settings.transform())?,
            views: pythonize(py, settings.views())?,
            buckets: pythonize(py, settings.buckets())?,
            workers: settings.workers(),
        ))
    }

    fn catalog(&self, py: Python) -> PyResult<Catalog> {
        Ok(Catalog(self.get(py)?.catalog().clone()))
    }

    fn class_count(&self, py: Python) -> PyResult<usize> {
        self.dataset.briefly(py, |dataset| dataset.class_count())
    }

    fn bucket_of<'py>(&self, py: Python<'py>, video_id: usize) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.get(py)?.bucket_of(video_id))?)
    }

    fn scale_and_offset(&self, py: Python, field: &str, video_id: usize) -> PyResult<[Array; 2]> {
        let (scale, offset) = self.dataset.briefly(py, |dataset| dataset.scale_and_offset(field, video_id))?;
        Ok([scale, offset].map(Array))
    }

    fn dry_run(&self, py: Python, video_id: usize) -> PyResult<Vec<ClipInfo>> {
        Ok(self.interruptibly(py, move |dataset| dataset.dry_run(video_id))?.into_iter().map(ClipInfo).collect())
    }

    fn state_before<'py>(&self, py: Python<'py>, epoch: u64) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.interruptibly(py, move |dataset| Ok(dataset.state_before(epoch)))?)?)
    }

    /// `start` is an epoch's number, or a state.
    fn epoch(&self, start: &Bound<PyAny>) -> PyResult<Epoch> {
        let epoch = match state_in(start)? {
            Ok(state) => self.interruptibly(start.py(), move |dataset| dataset.resume(&state)),
            Err(number) => self.interruptibly(start.py(), move |dataset| Ok(dataset.epoch(number))),
        };
        Ok(Epoch { epoch: Threaded::new(epoch?), failure: self.failure.clone() })
    }

    fn epochs(&self, start: &Bound<PyAny>, end: u64) -> PyResult<Epochs> {
        let epochs = match state_in(start)? {
            Ok(state) => self.interruptibly(start.py(), move |dataset| dataset.resume_epochs(&state, end))?,
            Err(first) => self.get(start.py())?.epochs(first..end),
        };
        Ok(Epochs { epochs: Threaded::new(epochs), failure: self.failure.clone() })
    }
}

/// The state, or else the epoch's number.
fn state_in(start: &Bound<PyAny>) -> PyResult<Result<ResumeState, u64>> {
    if start.is_instance_of::<PyDict>() {
        spelled("the state", start).map(Ok)
    } else {
        spelled("the epoch", start).map(Err)
    }
}

#[pyclass(frozen, weakref, module = "tch_video._native")]
pub struct Epochs {
    epochs: Threaded<EpochsOf>,
    failure: SamplerFailure,
}

#[pymethods]
impl Epochs {
    fn next(&self, py: Python) -> PyResult<Option<Epoch>> {
        let epoch = self.epochs.interruptibly(py, |epochs| Ok(epochs.next()))?;
        Ok(epoch.map(|epoch| Epoch { epoch: Threaded::new(epoch), failure: self.failure.clone() }))
    }

    fn close(&self, py: Python) {
        self.epochs.close(py);
    }
}

#[pyclass(frozen, weakref, module = "tch_video._native")]
pub struct Epoch {
    epoch: Threaded<EpochOf>,
    failure: SamplerFailure,
}

#[pymethods]
impl Epoch {
    /// Ctrl-C loses no batch that is still awaited.
    fn next(&self, py: Python) -> PyResult<Option<Batch>> {
        loop {
            match self.epoch.briefly(py, |epoch| Ok(epoch.next_within(PATIENCE)))? {
                Poll::Ready(batch) => {
                    return or_samplers_own(batch.transpose().raising(py), &self.failure).map(|it| it.map(Batch));
                }
                Poll::Pending => py.check_signals()?,
            }
        }
    }

    /// Its number, and its number of batches.
    fn extent(&self, py: Python) -> PyResult<(u64, usize)> {
        self.epoch.briefly(py, |epoch| Ok((epoch.number(), epoch.batch_count())))
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.epoch.briefly(py, |epoch| Ok(epoch.state()))?)?)
    }

    fn has_faults(&self, py: Python) -> PyResult<bool> {
        self.epoch.briefly(py, |epoch| Ok(!epoch.report().faults.is_empty()))
    }

    /// With its summary.
    fn report<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, String)> {
        let report = self.epoch.briefly(py, |epoch| Ok(epoch.report().clone()))?;
        Ok((pythonize(py, &report)?, report.to_string()))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        values::stats(py, self.epoch.briefly(py, |epoch| Ok(epoch.stats()))?)
    }

    fn close(&self, py: Python) {
        self.epoch.close(py);
    }
}

#[pyfunction]
pub fn rank_from_env(py: Python) -> PyResult<(usize, usize)> {
    briefly(py, Rank::from_env).map(|rank| (rank.index(), rank.world_size()))
}
