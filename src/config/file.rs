//! The file `datasets.toml`: its version, and the datasets in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::dataset::DatasetTable;
use crate::catalog::{Catalog, Location, at_line, line_of, listed, quoted, redacted, with_small_text};
use crate::error::{Error, ErrorKind, Result};

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct VersionOnly {
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopTable {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    datasets: BTreeMap<String, DatasetTable>,
}

pub(super) struct DatasetsFile {
    location: Location,
    datasets: BTreeMap<String, DatasetTable>,
}

impl DatasetsFile {
    pub fn read(path: &Path) -> Result<Self> {
        let location = Location::new(path);
        let datasets = with_small_text(&location, parse)?;
        Ok(Self { location, datasets })
    }

    pub fn has(&self, name: &str) -> bool {
        self.datasets.contains_key(name)
    }

    /// All splits, if `split` is empty.
    pub fn open(&self, name: &str, split: &str) -> Result<Catalog> {
        let file = self.location.source();
        let Some(table) = self.datasets.get(name) else {
            let names: Vec<&String> = self.datasets.keys().collect();
            let known =
                if names.is_empty() { "it has none".into() } else { format!("the datasets are {}", listed(&names)) };
            let message = format!("there is no dataset {}; {known}", quoted(name));
            return Err(Error::new(ErrorKind::NotFound, message).in_file(file));
        };
        let dataset = table.read(&self.location.parent(), split).map_err(|error| match error.file() {
            Some(_) => error,
            None => Error::new(error.kind(), format!("dataset {}: {}", quoted(name), error.message())).in_file(file),
        })?;
        Ok(dataset.announce(if split.is_empty() { name.to_owned() } else { format!("{name}:{split}") }))
    }
}

fn parse(text: &str) -> Result<BTreeMap<String, DatasetTable>> {
    // First, because a newer file may have keys that are unknown here.
    match from_toml::<VersionOnly>(text)?.version.unwrap_or(VERSION) {
        VERSION => Ok(from_toml::<TopTable>(text)?.datasets),
        0 => Err(Error::data("versions start at 1")),
        newer => Err(Error::new(
            ErrorKind::Unsupported,
            format!("the file has version {newer}, but this tch-video reads version {VERSION}: upgrade it"),
        )),
    }
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    // The error's own text quotes the whole line, and its message a value. Either may hold a URL's credentials.
    toml::from_str(text).map_err(|error| {
        let message = redacted(error.message());
        let Some(span) = error.span() else { return Error::data(message) };
        let line = line_of(text.as_bytes(), span.start);
        // It comes with text that is copied from a web page, and cannot be seen.
        let has_no_break_space = text.lines().nth(line - 1).is_some_and(|content| content.contains('\u{a0}'));
        at_line(line, message + if has_no_break_space { " (the line has a no-break space: retype it)" } else { "" })
    })
}
