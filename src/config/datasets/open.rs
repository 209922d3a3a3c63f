//! Tells what kind of dataset a name stands for.

use std::io;
use std::path::Path;

use super::file::DatasetsFile;
use crate::base::error::{Error, Result};
use crate::base::source::mistaken_path;
use crate::catalog::{Catalog, Format, FormatInput, Location, TableOptions, has_extension, is_parquet};

const DATASETS_FILE: &str = "datasets.toml";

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
        open(dataset.as_ref())
    }

    /// As [`open`](Self::open) for a path or a URL, with what you know of its columns, its classes or its subset.
    ///
    /// # Errors
    ///
    /// As for `open`.
    pub fn open_with(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        Ok(read_path(path.as_ref(), options)?.announce(Location::new(path).source()))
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
        DatasetsFile::read(path.as_ref())?.open(name, split)
    }
}

fn open(dataset: &Path) -> Result<Catalog> {
    let location = Location::new(dataset);
    if location.local().is_none() {
        return Catalog::open_with(dataset, &TableOptions::new());
    }
    let text = dataset.to_str().unwrap_or_default();
    // The colon of a scheme that is not read, such as `hf://`, starts no split.
    let (name, split) = text.rsplit_once(':').filter(|(_, split)| !split.starts_with("//")).unwrap_or((text, ""));
    let may_be_in_file = !name.is_empty() && !name.contains('/') && Path::new(DATASETS_FILE).is_file();
    // A malformed file matters only once the name turns out to be no path.
    let datasets_file = may_be_in_file.then(|| DatasetsFile::read(Path::new(DATASETS_FILE)));
    if let Some(Ok(file)) = &datasets_file
        && file.has(name)
    {
        return file.open(name, split);
    }
    if dataset.exists() {
        return Catalog::open_with(dataset, &TableOptions::new());
    }
    if !split.is_empty() && Path::new(name).exists() {
        let part =
            read_path(Path::new(name), &TableOptions::new())?.split(split).map_err(|error| error.in_file(name))?;
        return Ok(part.announce(location.source()));
    }
    if text.contains(['{', '*']) {
        if is_parquet(location.file_name()) || has_extension(location.file_name(), &["csv", "tsv", "json", "jsonl"]) {
            return Catalog::from_table(dataset, &TableOptions::new());
        }
        return Catalog::from_shards(dataset);
    }
    if let Some(file) = datasets_file.filter(|_| !name.contains('.')) {
        return file?.open(name, split);
    }
    if let Some(mistake) = mistaken_path(Path::new(name)) {
        return Err(mistake.in_file(location.source()));
    }
    let cause = dataset.metadata().err().unwrap_or_else(|| io::ErrorKind::NotFound.into());
    let is_bare_name = !name.contains(['/', '.']);
    let action = if is_bare_name { "open this as a path, and there is no ./datasets.toml" } else { "open the dataset" };
    Err(Error::io(action, cause).in_file(location.source()))
}

fn read_path(path: &Path, options: &TableOptions) -> Result<Catalog> {
    let location = Location::new(path);
    if has_extension(location.file_name(), &["toml"]) {
        let message = "give a dataset's name, as NAME or NAME:SPLIT, in the folder of datasets.toml";
        return Err(Error::argument(message).in_file(location.source()));
    }
    Format::detect(&location).read_alone(&FormatInput::at(path, options))
}
