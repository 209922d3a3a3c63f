//! Accuracy by video.

use pyo3::prelude::*;
use pythonize::pythonize;
use tch_video::engine::ScoredClip;

use crate::errors::Raising;
use crate::values::{self, spelled};

#[pyclass(module = "tch_video._native")]
pub struct Accuracy(tch_video::Accuracy);

#[pymethods]
impl Accuracy {
    #[new]
    fn new(stored: Option<&Bound<PyAny>>) -> PyResult<Self> {
        Ok(Self(stored.map(|stored| spelled("the accuracy", stored)).transpose()?.unwrap_or_default()))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((pythonize(py, &self.0)?,))
    }

    fn add(&mut self, py: Python, clips: Vec<Bound<PyAny>>, shape: Vec<usize>, logits: Vec<f64>) -> PyResult<()> {
        let clips: Vec<ScoredClip> = clips.iter().map(scored).collect::<PyResult<_>>()?;
        self.0.add_logits(&clips, &shape, &logits).raising(py)
    }

    fn merge(&mut self, py: Python, other: &Self) -> PyResult<()> {
        self.0.merge(other.0.clone()).raising(py)
    }

    fn video_count(&self) -> usize {
        self.0.video_count()
    }

    fn top(&self, k: usize) -> f64 {
        self.0.top(k)
    }

    fn confusion(&self) -> Vec<Vec<usize>> {
        self.0.confusion()
    }
}

fn scored(clip: &Bound<PyAny>) -> PyResult<ScoredClip> {
    Ok(ScoredClip {
        source: clip.getattr("source")?.extract()?,
        video_id: clip.getattr("video_id")?.extract()?,
        label: values::label(&clip.getattr("label")?)?,
        is_repeat: clip.getattr("is_repeat")?.extract()?,
        is_substitute: clip.getattr("is_substitute")?.extract()?,
    })
}
