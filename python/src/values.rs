//! Plain Python values as the engine's, and back.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use pythonize::depythonize;
use serde::de::DeserializeOwned;
use tch_video::{Field, Label, LabeledBox, LabeledSegment, Stats};

use crate::errors::misuse;

/// Makes a `dict` of these keys and values.
macro_rules! dict {
    ($py:expr, $($key:ident: $value:expr),* $(,)?) => {{
        let dict = pyo3::types::PyDict::new($py);
        $(dict.set_item(pyo3::intern!($py, stringify!($key)), $value)?;)*
        dict
    }};
}
pub(crate) use dict;

/// A value in the spelling of `datasets.toml`.
pub fn spelled<T: DeserializeOwned>(name: &str, value: &Bound<PyAny>) -> PyResult<T> {
    depythonize(value).map_err(|error| misuse(format!("{name}: {error}")))
}

/// Keyword arguments, of which those that are `None` count as not given.
pub struct Options<'py>(pub Bound<'py, PyDict>);

impl<'py> Options<'py> {
    pub fn raw(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.get_item(name)?.filter(|value| !value.is_none()))
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> PyResult<Option<T>> {
        self.raw(name)?.map(|value| spelled(name, &value)).transpose()
    }
}

/// Calls each of a builder's methods whose name is among the options.
macro_rules! set_options {
    ($builder:ident, $options:expr, $($name:ident $(: $type:ty)?),* $(,)?) => {$(
        if let Some(value) = $options.get$(::<$type>)?(stringify!($name))? {
            $builder = $builder.$name(value);
        }
    )*};
}
pub(crate) use set_options;

pub fn label(value: &Bound<PyAny>) -> PyResult<Label> {
    if value.is_none() {
        Ok(Label::None)
    } else if value.is_instance_of::<PyFloat>() {
        value.extract().map(Label::Score)
    } else {
        let classes = value.extract().map(Label::Class).or_else(|_| value.extract().map(Label::Classes));
        classes.map_err(|_: PyErr| {
            misuse(format!("a label is a class's number, a list of those, a float or None, not {value:?}"))
        })
    }
}

pub fn field(value: &Bound<PyAny>) -> PyResult<Field> {
    if value.is_instance_of::<PyBool>() {
        value.extract().map(Field::Bool)
    } else if value.is_instance_of::<PyInt>() {
        value.extract().map(Field::Integer).or_else(|_| value.extract::<u64>().map(Field::from))
    } else if value.is_instance_of::<PyFloat>() {
        value.extract().map(Field::Float)
    } else if value.is_instance_of::<PyString>() {
        value.extract().map(Field::Text)
    } else if let Ok(items) = value.cast::<PyList>() {
        // As JSON's null is, for a point or a frame without annotation.
        let of_item = |item: Bound<PyAny>| if item.is_none() { Ok(Field::Float(f64::NAN)) } else { field(&item) };
        items.iter().map(of_item).collect::<PyResult<_>>().map(Field::Array)
    } else {
        Err(misuse(format!("a field is text, a number, a boolean or a list of those, not {}", value.get_type())))
    }
}

/// From a list of `[corners, label]`.
pub fn boxes(value: &Bound<PyAny>) -> PyResult<Vec<LabeledBox>> {
    let labeled =
        |item: Bound<PyAny>| Ok(LabeledBox::new(spelled("a box", &item.get_item(0)?)?, label(&item.get_item(1)?)?));
    value.try_iter()?.map(|item| labeled(item?)).collect()
}

/// As `(start, end, class)`.
pub fn segment_rows(segments: &[LabeledSegment]) -> Vec<(f64, f64, usize)> {
    segments.iter().map(|segment| (segment.start, segment.end, segment.class)).collect()
}

/// With times in seconds.
pub fn stats(py: Python, stats: Stats) -> PyResult<Bound<PyDict>> {
    Ok(dict!(py,
        open: stats.open.as_secs_f64(),
        decode: stats.decode.as_secs_f64(),
        pixels: stats.pixels.as_secs_f64(),
        waiting: stats.waiting.as_secs_f64(),
        elapsed: stats.elapsed.as_secs_f64(),
        cache: stats.cache.as_secs_f64(),
        locked: stats.locked.as_secs_f64(),
        frames_decoded: stats.frames_decoded,
        frames_delivered: stats.frames_delivered,
        clips: stats.clips,
        cache_hits: stats.cache_hits,
        cache_misses: stats.cache_misses,
        cache_bytes_read: stats.cache_bytes_read,
        cache_bytes_written: stats.cache_bytes_written,
        clips_per_second: stats.clips_per_second(),
    ))
}
