//! What a dataset delivers.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use tch_video::engine::{self, BatchOf};

use crate::dlpack::Array;
use crate::geometry::Geometry;
use crate::values::{dict, segment_rows};

/// A batch with all its views.
#[pyclass(frozen, module = "tch_video._native")]
pub struct Batch(pub BatchOf);

impl Batch {
    /// The batch itself is the first, with or without a name.
    pub fn views(&self) -> impl Iterator<Item = (Option<&str>, &BatchOf)> {
        let mut named = self.0.views().map(|(name, view)| (Some(name), view));
        std::iter::once(named.next().unwrap_or((None, &self.0))).chain(named)
    }
}

#[pymethods]
impl Batch {
    /// For each view.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let shared = |array: &engine::Array| Array(array.clone());
        let arrays = |(name, view): (Option<&str>, &BatchOf)| {
            let masks = view.masks.iter().map(|mask| [&mask.hidden, &mask.context, &mask.target].map(shared));
            Ok(dict!(py,
                name: name,
                video: shared(&view.video),
                slow: view.slow.as_ref().map(shared),
                gray: view.gray.as_ref().map(shared),
                audio: view.audio.as_ref().map(shared),
                has_audio: view.has_audio.as_ref().map(shared),
                labels: shared(&view.labels),
                soft_labels: view.soft_labels.as_ref().map(shared),
                frame_labels: view.frame_labels.as_ref().map(shared),
                boxes: view.boxes.as_ref().map(shared),
                box_labels: view.box_labels.as_ref().map(shared),
                padding: shared(&view.padding),
                damaged: shared(&view.damaged),
                masks: masks.collect::<Vec<_>>(),
                tensors: view.tensors().map(|(name, array)| (name, shared(array))).collect::<Vec<_>>(),
                clips: view.clips.iter().cloned().map(ClipInfo).collect::<Vec<_>>(),
            ))
        };
        self.views().map(arrays).collect()
    }
}

#[pyclass(frozen, module = "tch_video._native")]
pub struct ClipInfo(pub tch_video::ClipInfo);

#[pymethods]
impl ClipInfo {
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let clip = &self.0;
        Ok(dict!(py,
            source: clip.source.name(),
            video_id: clip.video_id,
            clip_id: clip.clip_id,
            crop_id: clip.crop_id,
            copy_id: clip.copy_id,
            origin: clip.origin,
            label: pythonize(py, &clip.label)?,
            fields: pythonize(py, &clip.fields)?,
            geometry: Geometry(clip.geometry.clone()),
            boxes: pythonize(py, &clip.boxes)?,
            indices: &clip.indices,
            times: &clip.times,
            padding: &clip.padding,
            damaged: &clip.damaged,
            audio_damaged: clip.audio_damaged,
            is_reversed: clip.is_reversed,
            is_substitute: clip.is_substitute,
            is_repeat: clip.is_repeat,
            segments: segment_rows(&clip.segments()),
            frame_labels: clip.frame_labels(),
        ))
    }
}
