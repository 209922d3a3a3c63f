//! Python functions that the workers call: hooks, counts of tokens, and custom samplers.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tch_video::engine::SampleOf;
use tch_video::{ClipSampler, SamplerInput};

use crate::batch::ClipInfo;
use crate::dlpack::Array;
use crate::errors::{Raising, misuse};
use crate::exit;
use crate::values::{self, dict, spelled};

/// The sample that a hook is running on. It is empty once the hook has returned.
#[pyclass(frozen, module = "tch_video._native")]
pub struct Sample(Mutex<Option<Lent>>);

struct Lent(*mut SampleOf);

// SAFETY: a sample can be sent, and the mutex gives it to one thread at a time.
unsafe impl Send for Lent {}

/// Takes the sample back, also when unwinding.
struct Loan<'py>(Bound<'py, Sample>);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.get().0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub fn run_hook(hook: &Py<PyAny>, sample: &mut SampleOf) -> Result<(), Failure> {
    let run = |py: Python| -> PyResult<()> {
        let loan = Loan(Bound::new(py, Sample(Mutex::new(Some(Lent(sample)))))?);
        exit::call(hook.bind(py), (&loan.0,)).map(drop)
    };
    Ok(exit::attach(run).ok_or("Python is exiting")??)
}

pub fn count_tokens(count: &Py<PyAny>, clips: &[tch_video::ClipInfo]) -> Result<usize, Failure> {
    let clips: Vec<ClipInfo> = clips.iter().cloned().map(ClipInfo).collect();
    let run = |py: Python| -> PyResult<usize> { exit::call(count.bind(py), (clips,))?.extract() };
    Ok(exit::attach(run).ok_or("Python is exiting")??)
}

impl Sample {
    /// `work` must not run Python code, which could let another thread wait for the lock with the GIL.
    fn with<T>(
        &self,
        py: Python,
        view: Option<&str>,
        work: impl FnOnce(&mut SampleOf) -> tch_video::Result<T>,
    ) -> PyResult<T> {
        let done = self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(|Lent(sample)| {
            // SAFETY: the pointer is here only while `run_hook` has the sample, and that does not touch it meanwhile.
            let sample = unsafe { &mut **sample };
            match view {
                Some(name) => work(sample.view(name)?),
                None => work(sample),
            }
        });
        done.ok_or_else(|| misuse("a sample can be used only while its hook runs"))?.raising(py)
    }
}

#[pymethods]
impl Sample {
    fn epoch(&self, py: Python, view: Option<&str>) -> PyResult<u64> {
        self.with(py, view, |sample| Ok(sample.epoch))
    }

    /// Whether the sample itself is the view of this name. Fails if there is none.
    fn is_first(&self, py: Python, view: &str) -> PyResult<bool> {
        self.with(py, None, |sample| {
            let own: *const SampleOf = sample;
            Ok(std::ptr::eq(sample.view(view)?, own))
        })
    }

    /// `video`, `slow`, `gray` or `audio`.
    fn pathway(&self, py: Python, view: Option<&str>, name: &str) -> PyResult<Option<Array>> {
        let array = self.with(py, view, |sample| {
            Ok(match name {
                "slow" => sample.slow.clone(),
                "gray" => sample.gray.clone(),
                "audio" => sample.audio.clone(),
                _ => Some(sample.video.clone()),
            })
        });
        Ok(array?.map(Array))
    }

    fn set_pathway(&self, py: Python, view: Option<&str>, name: &str, array: Option<&Array>) -> PyResult<()> {
        let array = array.map(|array| array.0.clone());
        // What is replaced is dropped without the lock, since its owner may be Python's.
        let replaced = self.with(py, view, |sample| {
            Ok(match name {
                "slow" => std::mem::replace(&mut sample.slow, array),
                "gray" => std::mem::replace(&mut sample.gray, array),
                "audio" => std::mem::replace(&mut sample.audio, array),
                _ => array.map(|array| std::mem::replace(&mut sample.video, array)),
            })
        });
        replaced.map(drop)
    }

    fn tensor(&self, py: Python, view: Option<&str>, name: &str) -> PyResult<Array> {
        self.with(py, view, |sample| sample.tensor(name).cloned()).map(Array)
    }

    fn insert(&self, py: Python, view: Option<&str>, name: &str, array: &Array) -> PyResult<()> {
        let replace = |sample: &mut SampleOf| {
            let replaced = sample.tensor(name).ok().cloned();
            sample.insert(name, array.0.clone());
            Ok(replaced)
        };
        self.with(py, view, replace).map(drop)
    }

    fn select_frames(&self, py: Python, view: Option<&str>, positions: Vec<usize>) -> PyResult<()> {
        let select = |sample: &mut SampleOf| {
            let replaced = (sample.video.clone(), sample.gray.clone());
            sample.select_frames(&positions).map(|()| replaced)
        };
        self.with(py, view, select).map(drop)
    }

    fn info(&self, py: Python, view: Option<&str>) -> PyResult<ClipInfo> {
        self.with(py, view, |sample| Ok(sample.info.clone())).map(ClipInfo)
    }

    /// The parts of `info` that a batch's tensors are made from.
    fn set_info(&self, py: Python, view: Option<&str>, facts: &Bound<PyAny>) -> PyResult<()> {
        let mut info = self.info(py, view)?.0;
        info.label = values::label(&facts.get_item("label")?)?;
        info.boxes = values::boxes(&facts.get_item("boxes")?)?;
        info.indices = spelled("indices", &facts.get_item("indices")?)?;
        info.times = spelled("times", &facts.get_item("times")?)?;
        info.padding = spelled("padding", &facts.get_item("padding")?)?;
        info.damaged = spelled("damaged", &facts.get_item("damaged")?)?;
        if let Some(fields) = facts.cast::<PyDict>()?.get_item("fields")? {
            let mut holder = tch_video::Entry::new("");
            for (name, value) in fields.cast::<PyDict>()? {
                holder = holder.with_field(name.extract::<String>()?, values::field(&value)?);
            }
            info.fields = holder.fields().clone();
        }
        self.with(py, view, |sample| Ok(std::mem::replace(&mut sample.info, info))).map(drop)
    }

    fn bits(&self, py: Python, view: Option<&str>) -> PyResult<u64> {
        self.with(py, view, |sample| Ok(sample.random.bits()))
    }

    fn up_to(&self, py: Python, view: Option<&str>, most: usize) -> PyResult<usize> {
        self.with(py, view, |sample| Ok(sample.random.up_to(most)))
    }

    fn between(&self, py: Python, view: Option<&str>, low: f64, high: f64) -> PyResult<f64> {
        self.with(py, view, |sample| Ok(sample.random.between(low..high)))
    }

    fn chance(&self, py: Python, view: Option<&str>, probability: f64) -> PyResult<bool> {
        self.with(py, view, |sample| Ok(sample.random.chance(probability)))
    }
}

/// The last exception of a custom sampler. Its trait cannot fail, so it gives an impossible start, which is an error.
pub type SamplerFailure = Arc<Mutex<Option<PyErr>>>;

pub struct PythonSampler {
    pub starts: Py<PyAny>,
    pub clips_per_video: Option<usize>,
    pub failure: SamplerFailure,
}

impl ClipSampler for PythonSampler {
    fn starts(&self, video: &SamplerInput) -> Vec<f64> {
        let call = |py: Python| -> PyResult<Vec<f64>> {
            let input = dict!(py,
                video_id: video.video_id, duration: video.duration, frame_count: video.frame_count, fps: video.fps,
                clip_duration: video.clip_duration, seed: video.seed,
            );
            exit::call(self.starts.bind(py), (input,))?.extract()
        };
        match exit::attach(call) {
            Some(Ok(starts)) => return starts,
            Some(Err(error)) => drop(self.failure.lock().unwrap_or_else(PoisonError::into_inner).replace(error)),
            None => {}
        }
        vec![f64::NAN]
    }

    fn clips_per_video(&self) -> Option<usize> {
        self.clips_per_video
    }
}
