//! Small values whose arithmetic is the engine's.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use tch_video::{AnchorWindows, IMAGENET, KINETICS, OPENAI_CLIP, PixelBudget, QWEN2_5_VL, UNIT_RANGE};

use crate::errors::Raising;
use crate::values::{dict, spelled};

/// How a clip relates to its video: the crop, scale, flip and padding that its transform chose.
///
/// Coordinates are in pixels from the top left corner, and name edges. Points are `[x, y]`, boxes `[x1, y1, x2, y2]`,
/// and sizes `[width, height]`.
#[pyclass(frozen, eq, module = "tch_video._native")]
#[derive(PartialEq)]
pub struct Geometry(pub tch_video::Geometry);

#[pymethods]
impl Geometry {
    /// From what it is pickled as.
    #[new]
    fn new(stored: &Bound<PyAny>) -> PyResult<Self> {
        spelled("a geometry", stored).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((pythonize(py, &self.0)?,))
    }

    /// The size of the upright video.
    #[getter]
    fn source_size(&self) -> [usize; 2] {
        self.0.source_size()
    }

    /// The size of the clip's frames.
    #[getter]
    fn size(&self) -> [usize; 2] {
        self.0.size()
    }

    /// The box of the source that was kept.
    #[getter]
    fn crop(&self) -> [f64; 4] {
        self.0.crop()
    }

    /// The clip's pixels for each pixel of the source, across and down.
    #[getter]
    fn scale(&self) -> [f64; 2] {
        self.0.scale()
    }

    #[getter]
    fn is_flipped(&self) -> bool {
        self.0.is_flipped()
    }

    /// On the left, top, right and bottom.
    #[getter]
    fn padding(&self) -> [usize; 4] {
        self.0.padding()
    }

    /// Whether augmentation then rotated, sheared or moved the picture.
    #[getter]
    fn is_warped(&self) -> bool {
        self.0.is_warped()
    }

    /// The whole map from the source to the clip. Its rows give x and y, from `[x, y, 1]`.
    #[getter]
    fn matrix(&self) -> [[f64; 3]; 2] {
        self.0.matrix()
    }

    fn point_to_clip(&self, point: [f64; 2]) -> [f64; 2] {
        self.0.point_to_clip(point)
    }

    fn point_to_source(&self, point: [f64; 2]) -> [f64; 2] {
        self.0.point_to_source(point)
    }

    fn box_to_clip(&self, source_box: [f64; 4]) -> [f64; 4] {
        self.0.box_to_clip(source_box)
    }

    fn box_to_source(&self, clip_box: [f64; 4]) -> [f64; 4] {
        self.0.box_to_source(clip_box)
    }

    /// What the clip shows of a box of the source, or `None`.
    fn visible_box(&self, source_box: [f64; 4]) -> Option<[f64; 4]> {
        self.0.visible_box(source_box)
    }

    fn __repr__(&self) -> String {
        let flipped = if self.is_flipped() { "True" } else { "False" };
        format!("Geometry(crop={:.1?}, size={:?}, is_flipped={flipped})", self.crop(), self.size())
    }
}

#[pyfunction]
pub fn constants(py: Python) -> PyResult<Bound<PyDict>> {
    Ok(dict!(py,
        KINETICS: pythonize(py, &KINETICS)?,
        IMAGENET: pythonize(py, &IMAGENET)?,
        OPENAI_CLIP: pythonize(py, &OPENAI_CLIP)?,
        UNIT_RANGE: pythonize(py, &UNIT_RANGE)?,
        QWEN2_5_VL: pythonize(py, &QWEN2_5_VL)?,
    ))
}

#[pyfunction]
pub fn budget_size(budget: &Bound<PyAny>, source_size: (usize, usize), frames: usize) -> PyResult<[usize; 2]> {
    spelled::<PixelBudget>("a pixel budget", budget)?.size(source_size, frames).raising(budget.py())
}

#[pyfunction]
pub fn anchor_indices(windows: &Bound<PyAny>, total: usize) -> PyResult<Vec<usize>> {
    Ok(spelled::<AnchorWindows>("anchor windows", windows)?.anchor_indices(total))
}

#[pyfunction]
pub fn window_indices(windows: &Bound<PyAny>, anchor: usize, total: usize) -> PyResult<Vec<usize>> {
    Ok(spelled::<AnchorWindows>("anchor windows", windows)?.window_indices(anchor, total))
}
