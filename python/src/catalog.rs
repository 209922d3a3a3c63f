//! Lists of videos.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tch_video::{Catalog as Inner, LeRobotOptions, TableOptions};

use crate::calls::{briefly, interruptibly};
use crate::entry::Entry;
use crate::errors::misuse;
use crate::source::image_series;
use crate::values::{Options, set_options};

#[pyclass(frozen, module = "tch_video._native")]
pub struct Catalog(pub Inner);

#[pymethods]
impl Catalog {
    /// By the name of a constructor that takes only a path.
    #[staticmethod]
    fn open(py: Python, constructor: &str, path: PathBuf) -> PyResult<Self> {
        let open: fn(PathBuf) -> tch_video::Result<Inner> = match constructor {
            "open" => Inner::open,
            "from_folder" => Inner::from_folder,
            "from_video_files" => Inner::from_video_files,
            "from_folder_with_images" => Inner::from_folder_with_images,
            "from_list" => Inner::from_list,
            "from_shards" => Inner::from_shards,
            "from_shards_with_images" => Inner::from_shards_with_images,
            _ => return Err(misuse(format!("there is no constructor {constructor}"))),
        };
        interruptibly(py, move || open(path)).map(Self)
    }

    #[staticmethod]
    fn open_with(py: Python, path: PathBuf, options: Bound<PyDict>) -> PyResult<Self> {
        let options = table_options(options)?;
        interruptibly(py, move || Inner::open_with(path, &options)).map(Self)
    }

    #[staticmethod]
    fn from_table(py: Python, path: PathBuf, options: Bound<PyDict>) -> PyResult<Self> {
        let options = table_options(options)?;
        interruptibly(py, move || Inner::from_table(path, &options)).map(Self)
    }

    #[staticmethod]
    fn from_frame_folders(py: Python, path: PathBuf, series: Bound<PyDict>) -> PyResult<Self> {
        let series = image_series(series)?;
        interruptibly(py, move || Inner::from_frame_folders(path, series)).map(Self)
    }

    #[staticmethod]
    fn from_lerobot(py: Python, path: PathBuf, delta_timestamps: BTreeMap<String, Vec<f64>>) -> PyResult<Self> {
        let add = |options: LeRobotOptions, (name, seconds)| options.delta_timestamps(name, seconds);
        let options = delta_timestamps.into_iter().fold(LeRobotOptions::new(), add);
        interruptibly(py, move || Inner::from_lerobot(path, &options)).map(Self)
    }

    #[staticmethod]
    fn from_toml(py: Python, path: PathBuf, name: String, split: String) -> PyResult<Self> {
        interruptibly(py, move || Inner::from_toml(path, &name, &split)).map(Self)
    }

    #[staticmethod]
    fn from_entries(py: Python, entries: Vec<Py<Entry>>) -> PyResult<Self> {
        briefly(py, || Inner::from_entries(entries.iter().map(|entry| entry.get().0.clone()))).map(Self)
    }

    #[staticmethod]
    fn concat(py: Python, catalogs: Vec<Py<Self>>) -> PyResult<Self> {
        briefly(py, || Inner::concat(catalogs.iter().map(|catalog| &catalog.get().0))).map(Self)
    }

    fn split(&self, py: Python, name: &str) -> PyResult<Self> {
        briefly(py, || self.0.split(name)).map(Self)
    }

    fn split_by_episode(&self, py: Python, val_share: f64, seed: u64) -> PyResult<(Self, Self)> {
        briefly(py, || self.0.split_by_episode(val_share, seed)).map(|(train, val)| (Self(train), Self(val)))
    }

    fn with_classes(&self, py: Python, names: Vec<String>) -> PyResult<Self> {
        briefly(py, || self.0.with_classes(names)).map(Self)
    }

    /// `kept` has a byte for each entry.
    fn filter(&self, py: Python, kept: &[u8]) -> PyResult<Self> {
        if kept.len() != self.0.len() {
            return Err(misuse(format!(
                "the catalog had {} entries when it was filtered, and now has {}",
                kept.len(),
                self.0.len()
            )));
        }
        let mut kept = kept.iter();
        Ok(Self(py.detach(|| self.0.filter(|_| kept.next() != Some(&0)))))
    }

    fn get(&self, index: usize) -> PyResult<Entry> {
        self.0.get(index).map(Entry).ok_or_else(|| PyIndexError::new_err("there is no such entry"))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn splits(&self) -> Vec<&str> {
        self.0.splits()
    }

    fn field_names(&self) -> Vec<&str> {
        self.0.field_names()
    }

    fn video_names(&self) -> Vec<&str> {
        self.0.video_names()
    }

    fn origin_count(&self) -> usize {
        self.0.origin_count()
    }

    fn missing(&self, py: Python) -> PyResult<Vec<usize>> {
        let catalog = self.0.clone();
        interruptibly(py, move || Ok(catalog.missing()))
    }
}

fn table_options(options: Bound<PyDict>) -> PyResult<TableOptions> {
    let given = Options(options);
    let mut options = TableOptions::new();
    set_options!(
        options, given,
        path_column: String, label_column: String, split_column: String, boxes_column: String,
        relative_boxes_column: String, labeled_segments_column: String, moment_column: String, subset: String,
        field_columns: Vec<String>, ignore_columns: Vec<String>, classes: Vec<String>, delimiter,
    );
    if let Some(root) = given.raw("root")? {
        options = options.root(root.extract::<PathBuf>()?);
    }
    if let Some((start, end)) = given.get::<(String, String)>("segment_columns")? {
        options = options.segment_columns(start, end);
    }
    if let Some((column, order)) = given.get::<(String, [String; 4])>("crop_column")? {
        options = options.crop_column(column, order.each_ref().map(String::as_str));
    }
    for (video, column) in given.get::<BTreeMap<String, String>>("video_columns")?.unwrap_or_default() {
        options = options.video_column(video, column);
    }
    for (video, seconds) in given.get::<BTreeMap<String, f64>>("video_offsets")?.unwrap_or_default() {
        options = options.video_offset(video, seconds);
    }
    for (video, column) in given.get::<BTreeMap<String, String>>("video_offset_columns")?.unwrap_or_default() {
        options = options.video_offset_column(video, column);
    }
    if let Some(series) = given.raw("images")? {
        options = options.images(image_series(series.cast_into()?)?);
    }
    match given.get::<String>("label_kind")?.as_deref() {
        None => Ok(options),
        Some("class") => Ok(options.single_label()),
        Some("classes") => Ok(options.multi_label()),
        Some("score") => Ok(options.scores()),
        Some(other) => Err(misuse(format!("label_kind is \"class\", \"classes\" or \"score\", not {other:?}"))),
    }
}
