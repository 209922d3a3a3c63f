//! What a dataset delivers.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use tch_video::engine::{self, BatchOf};

use crate::dlpack::Array;
use crate::errors::misuse;
use crate::geometry::Geometry;
use crate::values::{dict, segment_rows};

/// A batch with all its views. It gives each part when that is asked for, since most loops use few of them.
#[pyclass(frozen, module = "tch_video._native")]
pub struct Batch(pub BatchOf);

impl Batch {
    /// The batch itself is the first, with or without a name.
    pub fn view(&self, number: usize) -> &BatchOf {
        self.0.views().nth(number).map_or(&self.0, |(_, view)| view)
    }
}

fn shared(array: &engine::Array) -> Array {
    Array(array.clone())
}

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.clips.len()
    }

    fn view_names(&self) -> Vec<&str> {
        self.0.views().map(|(name, _)| name).collect()
    }

    fn array(&self, view: usize, name: &str) -> PyResult<Option<Array>> {
        let view = self.view(view);
        let array = match name {
            "video" => Some(&view.video),
            "grid_thw" => view.grid_thw.as_ref(),
            "slow" => view.slow.as_ref(),
            "gray" => view.gray.as_ref(),
            "audio" => view.audio.as_ref(),
            "has_audio" => view.has_audio.as_ref(),
            "audio_lengths" => view.audio_lengths.as_ref(),
            "labels" => Some(&view.labels),
            "soft_labels" => view.soft_labels.as_ref(),
            "frame_labels" => view.frame_labels.as_ref(),
            "boxes" => view.boxes.as_ref(),
            "box_labels" => view.box_labels.as_ref(),
            "padding" => Some(&view.padding),
            "damaged" => Some(&view.damaged),
            "absent" => Some(&view.absent),
            _ => return Err(misuse(format!("a batch has no {name}"))),
        };
        Ok(array.map(shared))
    }

    fn videos(&self, view: usize) -> Vec<Array> {
        self.view(view).videos.iter().map(shared).collect()
    }

    fn masks(&self, view: usize) -> Vec<[Array; 3]> {
        self.view(view).masks.iter().map(|mask| [&mask.hidden, &mask.context, &mask.target].map(shared)).collect()
    }

    fn tensors(&self, view: usize) -> Vec<(&str, Array)> {
        self.view(view).tensors().map(|(name, array)| (name, shared(array))).collect()
    }

    fn tensor_masks(&self, view: usize) -> Vec<(&str, Array)> {
        let view = self.view(view);
        view.tensors().filter_map(|(name, _)| Some((name, shared(view.tensor_mask(name).ok()?)))).collect()
    }

    fn clips(&self, view: usize) -> Vec<ClipInfo> {
        self.view(view).clips.iter().cloned().map(ClipInfo).collect()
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
            absent: &clip.absent,
            is_first: clip.is_first,
            audio_damaged: clip.audio_damaged,
            is_reversed: clip.is_reversed,
            is_substitute: clip.is_substitute,
            is_repeat: clip.is_repeat,
            segments: segment_rows(&clip.segments()),
            frame_labels: clip.frame_labels(),
        ))
    }
}
