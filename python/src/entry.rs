//! A row of a catalog.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use tch_video::LabeledSegment;

use crate::source::Source;
use crate::values::{self, Options, dict};

#[pyclass(frozen, module = "tch_video._native")]
pub struct Entry(pub tch_video::Entry);

#[pymethods]
impl Entry {
    #[staticmethod]
    fn of(source: &Source) -> Self {
        Self(tch_video::Entry::new(&source.0))
    }

    #[staticmethod]
    fn without_video() -> Self {
        Self(tch_video::Entry::without_video())
    }

    fn changed(&self, changes: Bound<PyDict>) -> PyResult<Self> {
        let mut entry = self.0.clone();
        if let Some(label) = changes.get_item("label")? {
            entry = entry.with_label(values::label(&label)?);
        }
        let changes = Options(changes);
        if let Some((start, end)) = changes.get("segment")? {
            entry = entry.with_segment(start, end);
        }
        if let Some(name) = changes.get::<String>("split")? {
            entry = entry.with_split(name);
        }
        if let Some(seconds) = changes.get("moment")? {
            entry = entry.with_moment(seconds);
        }
        if let Some((x, y, size)) = changes.get::<(usize, usize, (usize, usize))>("crop")? {
            entry = entry.with_crop(x, y, size);
        }
        if let Some(boxes) = changes.raw("boxes")? {
            entry = entry.with_boxes(values::boxes(&boxes)?);
        }
        if let Some(boxes) = changes.raw("relative_boxes")? {
            entry = entry.with_relative_boxes(values::boxes(&boxes)?);
        }
        if let Some(segments) = changes.get::<Vec<(f64, f64, usize)>>("labeled_segments")? {
            let segment = |(start, end, class)| LabeledSegment::new(start, end, class);
            entry = entry.with_labeled_segments(segments.into_iter().map(segment));
        }
        if let Some(fields) = changes.raw("fields")? {
            for (name, value) in fields.cast::<PyDict>()? {
                entry = entry.with_field(name.extract::<String>()?, values::field(&value)?);
            }
        }
        Ok(Self(entry))
    }

    fn with_video(&self, name: &str, source: &Source, offset_sec: f64) -> Self {
        Self(self.0.clone().with_video(name, &source.0, offset_sec))
    }

    /// The entry's own video, or one of its named ones.
    fn source(&self, video: Option<usize>) -> Source {
        Source(video.and_then(|number| self.0.videos().get(number)).map_or(self.0.source(), |it| &it.source).clone())
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.fields())?)
    }

    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let entry = &self.0;
        Ok(dict!(py,
            label: pythonize(py, entry.label())?,
            segment: entry.segment().map(|segment| (segment.start, segment.end)),
            split: entry.split(),
            relative_path: entry.relative_path().as_os_str(),
            boxes: pythonize(py, entry.boxes())?,
            has_relative_boxes: entry.has_relative_boxes(),
            labeled_segments: values::segment_rows(entry.labeled_segments()),
            moment: entry.moment(),
            crop: entry.crop(),
            has_video: entry.has_video(),
            videos: entry.videos().iter().map(|video| (&video.name, video.offset_sec)).collect::<Vec<_>>(),
            origin: entry.origin(),
        ))
    }
}
