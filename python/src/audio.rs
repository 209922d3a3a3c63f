//! All of a file's audio at once.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tch_video::{VideoOptions, engine};

use crate::calls::interruptibly;
use crate::dlpack::Array;
use crate::source::Source;
use crate::values::{Options, dict, set_options};

/// At the file's own rate, unless the options have one.
#[pyfunction]
pub fn read_audio<'py>(py: Python<'py>, source: &Source, options: Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
    let given = Options(options);
    let mut options = VideoOptions::new().native_sample_rate();
    set_options!(options, given, sample_rate, mono, downmix, limits);
    let source = source.0.clone();
    let audio = interruptibly(py, move || engine::read_audio(source, &options))?;
    Ok(dict!(py,
        samples: Array(audio.samples),
        sample_rate: audio.sample_rate,
        delay: audio.delay,
        damaged: audio.damaged,
    ))
}
