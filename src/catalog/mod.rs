//! Which videos a dataset has, and their labels.
//!
//! A reader for each format adds rows to a `Draft`. Labels and relative paths depend on all the
//! rows, so they are settled last, when the draft becomes a [`Catalog`].

mod braces;
mod cells;
mod class_file;
mod columns;
mod config;
mod detect;
mod draft;
mod entry;
mod folder;
mod labels;
mod list;
mod locations;
mod names;
mod native;
mod paths;
mod records;
mod shards;
mod strings;
mod table;
mod text;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use self::config::Settings;
use self::draft::{Draft, Rows};
pub(crate) use self::entry::LabelKind;
pub use self::entry::{Entry, Label};
pub(crate) use self::folder::PREPARED_MARKER;
use self::labels::Labels;
use self::paths::Location;
pub use self::table::TableOptions;
use crate::error::{Error, Result};
use crate::parallel;
use crate::settings::LoaderSettings;

/// The videos of a dataset, with their labels, segments and splits. Cloning is cheap.
///
/// Loading opens no video. [`missing`](Self::missing) tells which files do not exist.
///
/// ```no_run
/// # fn main() -> tch_video::Result<()> {
/// let train = tch_video::Catalog::open("clips.csv")?.split("train")?;
/// println!("{} videos in {} classes", train.len(), train.classes().len());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Catalog {
    rows: Arc<Rows>,
    labels: Arc<Labels>,
    /// The rows in this catalog, unless all are.
    selection: Option<Arc<[u32]>>,
    label_kind: LabelKind,
    settings: Arc<Settings>,
}

impl Catalog {
    /// Opens a folder, a list, a table, tar shards, a single video, or `NAME[:SPLIT]` in `./datasets.toml`.
    ///
    /// All but a folder may be a URL. `PATH:SPLIT` takes one split of a local folder or table. Where
    /// a dataset and a folder have one name, `./NAME` means the folder.
    ///
    /// # Errors
    ///
    /// If there is no such file or dataset, and as for the constructor of that kind of dataset.
    pub fn open(dataset: impl AsRef<Path>) -> Result<Self> {
        detect::open(dataset.as_ref())
    }

    /// The videos below a folder, in sorted order.
    ///
    /// The layout is `class/x.mp4`, `split/class/x.mp4` or flat, or is given by a `metadata.csv` or
    /// `metadata.jsonl`. Class ids follow the sorted class names.
    ///
    /// # Errors
    ///
    /// If a folder cannot be read, there is no video, or a metadata file is malformed.
    pub fn from_folder(path: impl AsRef<Path>) -> Result<Self> {
        Draft::collect(|draft| folder::read(draft, path.as_ref(), &TableOptions::new()))
    }

    /// A list with a line `path`, `path label` or `path label label ...` for each video.
    ///
    /// Relative paths start at the list's folder.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or names no video, or a line is malformed or ambiguous.
    pub fn from_list(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_table(path, &TableOptions::new())
    }

    /// A CSV, TSV, JSON Lines or JSON file with named columns.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or names no video, a column is absent, or a row is malformed or ambiguous.
    pub fn from_table(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        let file = Location::new(path.as_ref());
        let root = options.root.as_deref().map_or_else(|| file.parent(), |root| Location::new(root).into_folder());
        Draft::collect(|draft| {
            (draft.label_kind, draft.classes) = (options.label_kind, options.classes.clone());
            table::read(draft, &file, &root, options)
        })
    }

    /// WebDataset tar shards: one file, or a pattern such as `shard-{000..123}.tar` or `{a,b}.tar`.
    ///
    /// Only headers and labels (`.cls` or `.json`) are read. Videos are later read in place.
    ///
    /// # Errors
    ///
    /// If the pattern is malformed, or a shard is absent, compressed, truncated or malformed.
    pub fn from_shards(pattern: impl AsRef<Path>) -> Result<Self> {
        let shards = shards::named_by(pattern.as_ref(), &Location::default())?;
        Draft::collect(|draft| shards::read(draft, &shards, &TableOptions::new()))
    }

    /// One split of a dataset in a `datasets.toml` file, or all its splits if `split` is empty.
    ///
    /// The catalog carries the file's loader settings.
    ///
    /// # Errors
    ///
    /// If the file is malformed, has an unknown key or a newer version, or lacks the dataset or the
    /// split; if an environment variable is not set; or if the dataset cannot be read.
    pub fn from_toml(path: impl AsRef<Path>, name: &str, split: &str) -> Result<Self> {
        config::Config::read(path.as_ref())?.load(name, split)
    }

    /// A catalog of your own entries. Their relative paths start at their common ancestor, or at
    /// the working directory where they are relative already.
    ///
    /// # Errors
    ///
    /// If classes and scores are mixed, a score is not finite, a class id is a million or more, or a
    /// segment does not satisfy `0 <= start < end`.
    pub fn from_entries(entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        Draft::collect(|draft| entries.into_iter().try_for_each(|entry| draft.push_entry(&entry)))
    }

    /// Sets the class names, in the order of their ids.
    ///
    /// Labels that are numbers keep their ids. Labels that are names get the id of that name.
    ///
    /// # Errors
    ///
    /// If a name is given twice, an entry's class is not among them, or the labels are scores.
    pub fn with_classes(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names = names.into_iter().map(Into::into).collect();
        let labels = self.labels.with_names(names, self.selected_rows()).map_err(|fault| match fault.row {
            Some(row) => Error::argument(fault.message).in_file(self.rows.locations.source(row)),
            None => Error::argument(fault.message),
        })?;
        Ok(Self { labels: Arc::new(labels), ..self.clone() })
    }

    /// The entries of one split, with the same class ids. The name's case does not matter.
    ///
    /// # Errors
    ///
    /// If no entry is in that split. The message lists the splits there are.
    pub fn split(&self, name: &str) -> Result<Self> {
        let wanted = text::folded(name);
        let mut part = self.select(|row| self.rows.split(row) == Some(&wanted));
        if part.is_empty() {
            return Err(no_such_split(name, &self.splits()));
        }
        part.settings = Arc::new(self.settings.of_split(&wanted));
        Ok(part)
    }

    /// The names of the splits that have entries, in lower case and sorted.
    pub fn splits(&self) -> Vec<&str> {
        self.rows.splits_of(self.selected_rows())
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
        &self.settings.loader
    }

    fn new(rows: Rows, labels: Labels) -> Self {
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
            split: self.rows.split(row).map(str::to_owned),
        }
    }
}

fn no_such_split(name: &str, splits: &[&str]) -> Error {
    Error::argument(match splits {
        [] => format!("there is no split `{name}`: the dataset has no split column and no split folders"),
        _ => format!("there is no split `{name}`; the splits are {}", text::listed(splits)),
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

#[cfg(test)]
mod tests;
