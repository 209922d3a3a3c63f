//! A dataset's rows, or a selection of them.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::labels::Labels;
use super::rows::Rows;
use crate::catalog::entry::{Entry, Label, LabelKind};
use crate::catalog::message::{listed, quoted};
use crate::catalog::spelling::folded;
use crate::error::{Error, Result};
use crate::parallel;
use crate::settings::LoaderSettings;

/// The videos of a dataset, with their labels, segments and splits. Cloning is cheap.
///
/// Loading opens no video. [`missing`](Self::missing) tells which files do not exist.
///
/// What was read, and what was assumed, is logged through the `log` crate.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let table = folder.path().join("clips.csv");
/// std::fs::write(&table, "path,label,split\na.mp4,cat,train\nb.mp4,dog,train\nc.mp4,dog,val\n")?;
///
/// let all = tch_video::Catalog::open(&table)?;
/// assert_eq!(all.classes(), ["cat", "dog"]);
/// assert_eq!(all.splits(), ["train", "val"]);
/// assert_eq!(all.split("train")?.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Catalog {
    rows: Arc<Rows>,
    labels: Arc<Labels>,
    /// The rows in this catalog, unless all are.
    selection: Option<Arc<[u32]>>,
    label_kind: LabelKind,
    settings: Arc<LoaderTables>,
}

/// A dataset's loader settings, and what each split changes in them.
#[derive(Default)]
pub(crate) struct LoaderTables {
    pub dataset: LoaderSettings,
    /// By the splits' folded names.
    pub splits: BTreeMap<String, LoaderSettings>,
}

impl LoaderTables {
    fn of_split(&self, name: &str) -> Self {
        let dataset = self.splits.get(name).map_or_else(|| self.dataset.clone(), |split| self.dataset.overlaid(split));
        Self { dataset, splits: BTreeMap::new() }
    }
}

impl Catalog {
    /// Sets the class names, in the order of their ids.
    ///
    /// Labels that are numbers keep their ids. Labels that are names get the id of that name.
    ///
    /// # Errors
    ///
    /// If a name is given twice, an entry's class is not among them, or the labels are scores.
    pub fn with_classes(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names = names.into_iter().map(Into::into).collect();
        let labels = self.labels.with_names(names, self.selected_rows()).map_err(|error| match error.row {
            Some(row) => Error::argument(error.message).in_file(self.rows.locations.source(row)),
            None => Error::argument(error.message),
        })?;
        Ok(Self { labels: Arc::new(labels), ..self.clone() })
    }

    /// The entries of one split, with the same class ids. The name's case does not matter.
    ///
    /// # Errors
    ///
    /// If no entry is in that split. The message lists the splits there are.
    pub fn split(&self, name: &str) -> Result<Self> {
        let wanted = folded(name);
        let mut part = self.select(|row| self.rows.splits.get(row) == Some(&wanted));
        if part.is_empty() {
            return Err(no_such_split(name, &self.splits()));
        }
        part.settings = Arc::new(self.settings.of_split(&wanted));
        Ok(part)
    }

    /// The names of the splits that have entries, in lower case and sorted.
    pub fn splits(&self) -> Vec<&str> {
        self.split_sizes().into_iter().map(|(name, _)| name).collect()
    }

    /// The entries for which `keep` holds, with the same class ids.
    pub fn filter(&self, mut keep: impl FnMut(&Entry) -> bool) -> Self {
        self.select(|row| keep(&self.entry(row)))
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.selection.as_ref().map_or(self.rows.locations.len(), |rows| rows.len())
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entry at an index.
    pub fn get(&self, index: usize) -> Option<Entry> {
        (index < self.len()).then(|| self.entry(self.row(index)))
    }

    /// The entries in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entry> + DoubleEndedIterator + '_ {
        self.selected_rows().map(|row| self.entry(row))
    }

    /// The class names by id. Where labels are bare numbers, these are `"0"`, `"1"`, ... up to the highest.
    pub fn classes(&self) -> &[String] {
        self.labels.names()
    }

    /// The indices of the entries whose local file does not exist, in order.
    ///
    /// URLs, members of shards and sources in memory are never missing.
    pub fn missing(&self) -> Vec<usize> {
        const CHUNK: usize = 1024;
        let is_missing =
            |&index: &usize| self.rows.locations.source(self.row(index)).path().is_some_and(|path| !path.exists());
        let check = |chunk| (chunk * CHUNK..self.len()).take(CHUNK).filter(is_missing).collect::<Vec<_>>();
        parallel::map(self.len().div_ceil(CHUNK), parallel::STORAGE_THREADS, check).concat()
    }

    pub(crate) fn label(&self, index: usize) -> Label {
        self.labels.get(self.row(index))
    }

    /// `None` if no entry has a label, even where other splits do.
    pub(crate) fn label_kind(&self) -> LabelKind {
        self.label_kind
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.rows.locations.any_remote(self.selected_rows())
    }

    /// The runs of entries that lie in one tar, in member order. Empty unless the catalog is made of shards.
    pub(crate) fn shards(&self) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut current = None;
        for (index, shard) in self.selected_rows().map_while(|row| self.rows.locations.shard(row)).enumerate() {
            match runs.last_mut() {
                Some(run) if current == Some(shard) => run.end += 1,
                _ => runs.push(index..index + 1),
            }
            current = Some(shard);
        }
        runs
    }

    /// A hash of the relative paths and segments. Resume states hold it, so it must never change.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        for row in self.selected_rows() {
            let path = self.rows.locations.relative_path(row);
            let path = path.as_os_str().as_encoded_bytes();
            let segment = self.rows.segment(row).unwrap_or(0.0..0.0);
            hasher.update(&(path.len() as u64).to_le_bytes());
            hasher.update(path);
            hasher.update(&segment.start.to_le_bytes());
            hasher.update(&segment.end.to_le_bytes());
        }
        hasher.digest()
    }

    pub(crate) fn settings(&self) -> &LoaderSettings {
        &self.settings.dataset
    }

    pub(crate) fn with_loader_tables(self, tables: LoaderTables) -> Self {
        Self { settings: Arc::new(tables), ..self }
    }

    pub(crate) fn split_sizes(&self) -> Vec<(&str, usize)> {
        self.rows.splits.sizes(self.selected_rows())
    }

    /// How many videos the entries are parts of, if any entry is a segment.
    pub(crate) fn videos_in_segments(&self) -> Option<usize> {
        let has_segments = self.selected_rows().any(|row| self.rows.segment(row).is_some());
        has_segments.then(|| self.rows.locations.count_videos(self.selected_rows()))
    }

    pub(crate) fn new(rows: Rows, labels: Labels) -> Self {
        let label_kind = labels.kind_of(0..rows.locations.len());
        Self { rows: Arc::new(rows), labels: Arc::new(labels), selection: None, label_kind, settings: Arc::default() }
    }

    fn row(&self, index: usize) -> usize {
        self.selection.as_ref().map_or(index, |rows| rows[index] as usize)
    }

    fn selected_rows(&self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + Clone + '_ {
        (0..self.len()).map(|index| self.row(index))
    }

    fn select(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let rows: Arc<[u32]> = self.selected_rows().filter(|&row| keep(row)).map(|row| row as u32).collect();
        let label_kind = self.labels.kind_of(rows.iter().map(|&row| row as usize));
        Self { selection: Some(rows), label_kind, ..self.clone() }
    }

    fn entry(&self, row: usize) -> Entry {
        Entry {
            source: self.rows.locations.source(row),
            relative_path: self.rows.locations.relative_path(row),
            label: self.labels.get(row),
            segment: self.rows.segment(row),
            split: self.rows.splits.get(row).map(str::to_owned),
        }
    }
}

pub(crate) fn no_such_split(name: &str, splits: &[&str]) -> Error {
    let name = quoted(name);
    Error::argument(match splits {
        [] => format!("there is no split {name}: the dataset has no split column and no split folders"),
        _ => format!("there is no split {name}; the splits are {}", listed(splits)),
    })
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog")
            .field("len", &self.len())
            .field("labels", &self.label_kind)
            .field("classes", &self.classes().len())
            .finish_non_exhaustive()
    }
}
