//! One video, read on demand.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tch_video::VideoOptions;
use tch_video::engine::{ClipOf, FrameCursor, VideoOf};

use crate::calls::{Threaded, closed, interruptibly};
use crate::dlpack::Array;
use crate::geometry::Geometry;
use crate::source::Source;
use crate::values::{self, Options, dict, set_options, spelled};

#[pyclass(frozen, module = "tch_video._native")]
pub struct Video(Threaded<VideoOf>);

#[pyclass(frozen, module = "tch_video._native")]
pub struct Cursor(Threaded<FrameCursor>);

#[pymethods]
impl Video {
    #[staticmethod]
    fn open(py: Python, source: &Source, options: Bound<PyDict>) -> PyResult<Self> {
        let given = Options(options);
        let mut options = VideoOptions::new();
        set_options!(
            options, given, audio, sample_rate, mono, downmix, width, height, transform, seed, tone_map, threads,
            video_stream, audio_stream, tolerance, limits, index_cache: PathBuf,
        );
        if given.get("native_sample_rate")? == Some(true) {
            options = options.native_sample_rate();
        }
        let source = source.0.clone();
        interruptibly(py, move || VideoOf::open_with(source, &options)).map(|video| Self(Threaded::new(video)))
    }

    /// What is known without decoding.
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (name, codec, has_audio, [duration, fps, pixel_aspect], [frame_count, absent_frames, width, height]) =
            self.0.briefly(py, |video| {
                let numbers = [video.duration(), video.fps(), video.pixel_aspect()];
                let counts = [video.frame_count(), video.absent_frames(), video.width(), video.height()];
                Ok((video.name().to_owned(), video.codec().to_owned(), video.has_audio(), numbers, counts))
            })?;
        Ok(dict!(py,
            name: name, codec: codec, has_audio: has_audio, duration: duration, fps: fps, pixel_aspect: pixel_aspect,
            frame_count: frame_count, absent_frames: absent_frames, width: width, height: height,
        ))
    }

    fn frame_times(&self, py: Python) -> PyResult<Vec<f64>> {
        self.0.briefly(py, |video| Ok(video.frame_times()))
    }

    fn keyframes(&self, py: Python) -> PyResult<Vec<usize>> {
        self.0.briefly(py, |video| Ok(video.keyframes()))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        values::stats(py, self.0.briefly(py, |video| Ok(video.stats()))?)
    }

    fn sample_rate(&self, py: Python) -> PyResult<Option<u32>> {
        self.0.interruptibly(py, VideoOf::sample_rate)
    }

    fn hdr(&self, py: Python) -> PyResult<Option<String>> {
        Ok(self.0.interruptibly(py, VideoOf::hdr)?.map(|hdr| hdr.to_string()))
    }

    fn is_interlaced(&self, py: Python) -> PyResult<bool> {
        self.0.interruptibly(py, VideoOf::is_interlaced)
    }

    fn reseed(&self, py: Python, seed: u64) -> PyResult<()> {
        self.0.briefly(py, |video| video.reseed(seed))
    }

    fn indices_between(&self, py: Python, start_sec: f64, end_sec: f64) -> PyResult<(usize, usize)> {
        self.0.briefly(py, |video| video.indices_between(start_sec, end_sec)).map(|range| (range.start, range.end))
    }

    fn sample_indices(&self, frames: &Bound<PyAny>, start_sec: f64, end_sec: f64) -> PyResult<Vec<usize>> {
        let rule = spelled("frames", frames)?;
        self.0.briefly(frames.py(), |video| video.sample_indices(&rule, start_sec, end_sec))
    }

    fn get_clip<'py>(&self, py: Python<'py>, start_sec: f64, end_sec: f64) -> PyResult<Bound<'py, PyDict>> {
        clip(py, self.0.interruptibly(py, move |video| video.get_clip(start_sec, end_sec))?)
    }

    fn get_audio(&self, py: Python, start_sec: f64, end_sec: f64) -> PyResult<Option<Array>> {
        Ok(self.0.interruptibly(py, move |video| video.get_audio(start_sec, end_sec))?.map(Array))
    }

    fn get_audio_clip<'py>(&self, py: Python<'py>, start_sec: f64, end_sec: f64) -> PyResult<Bound<'py, PyDict>> {
        clip(py, self.0.interruptibly(py, move |video| video.get_audio_clip(start_sec, end_sec))?)
    }

    fn get_frames<'py>(&self, indices: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
        let py = indices.py();
        let indices: Vec<usize> = spelled("indices", indices)?;
        clip(py, self.0.interruptibly(py, move |video| video.get_frames(&indices))?)
    }

    fn get_frames_shown_at<'py>(&self, py: Python<'py>, seconds: Vec<f64>) -> PyResult<Bound<'py, PyDict>> {
        clip(py, self.0.interruptibly(py, move |video| video.get_frames_shown_at(&seconds))?)
    }

    fn get_frames_nearest<'py>(
        &self,
        py: Python<'py>,
        seconds: Vec<f64>,
        tolerance_sec: f64,
    ) -> PyResult<Bound<'py, PyDict>> {
        clip(py, self.0.interruptibly(py, move |video| video.get_frames_nearest(&seconds, tolerance_sec))?)
    }

    fn anchor_windows<'py>(&self, windows: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
        let py = windows.py();
        let windows = spelled("anchor windows", windows)?;
        let found = self.0.interruptibly(py, move |video| video.anchor_windows(windows))?;
        Ok(dict!(py,
            anchors: clip(py, found.anchors)?,
            windows: Array(found.windows),
            window_indices: found.window_indices,
            window_damaged: found.window_damaged,
        ))
    }

    fn cursor(&self, py: Python, start: usize, stop: Option<usize>, step: usize) -> PyResult<Cursor> {
        let indices = start..stop.unwrap_or(usize::MAX);
        self.0
            .briefly(py, |video| Ok(video.iter_frames(indices, step)?.into_cursor()))
            .map(|it| Cursor(Threaded::new(it)))
    }

    fn next_frame<'py>(&self, py: Python<'py>, cursor: &Cursor) -> PyResult<Option<Bound<'py, PyDict>>> {
        let cursor = cursor.0.share()?;
        let next = move |video: &mut VideoOf| cursor.with(|cursor| video.next_frame(cursor).transpose()).transpose();
        let Some(frame) = self.0.interruptibly(py, next)?.ok_or_else(closed)? else { return Ok(None) };
        Ok(Some(dict!(py,
            image: Array(frame.image),
            gray: frame.gray.map(Array),
            index: frame.index,
            time: frame.time,
            damaged: frame.damaged,
        )))
    }

    fn close(&self, py: Python) {
        self.0.close(py);
    }
}

fn clip(py: Python, clip: ClipOf) -> PyResult<Bound<PyDict>> {
    Ok(dict!(py,
        video: Array(clip.video),
        gray: clip.gray.map(Array),
        audio: clip.audio.map(Array),
        audio_damaged: clip.audio_damaged,
        indices: clip.indices,
        times: clip.times,
        damaged: clip.damaged,
        geometry: Geometry(clip.geometry),
    ))
}
