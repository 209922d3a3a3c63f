//! The file `datasets.toml`: its version, and the datasets in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::dataset::{DatasetTable, EpisodeSplit};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::catalog::{
    Catalog, Location, SplitRole, at_line, folded, line_of, listed, quoted, redacted, split_role, with_small_text,
};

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
        let dataset = self.read_with_split(name, split, &[])?;
        if split.is_empty() {
            return Ok(dataset.announce(name));
        }
        Ok(dataset.split(split).map_err(|error| self.in_dataset(name, error))?.announce(format!("{name}:{split}")))
    }

    /// Other splits may come with it. `enclosing` has the concatenations that this is a member of.
    fn read_with_split(&self, name: &str, split: &str, enclosing: &[&str]) -> Result<Catalog> {
        let table = self.table(name)?;
        let split = if table.split_by_episode.is_some() { "" } else { split };
        let dataset = match &table.concat {
            Some(members) => self.join(table, members, split, &[enclosing, &[name]].concat()),
            None => table.read(&self.location.parent(), split),
        };
        let divided = dataset.and_then(|dataset| match &table.split_by_episode {
            Some(EpisodeSplit { val_share, seed }) => dataset.with_episode_splits(*val_share, *seed),
            None => Ok(dataset),
        });
        divided.map_err(|error| self.in_dataset(name, error))
    }

    fn table(&self, name: &str) -> Result<&DatasetTable> {
        self.datasets.get(name).ok_or_else(|| {
            let names: Vec<&String> = self.datasets.keys().collect();
            let known =
                if names.is_empty() { "it has none".into() } else { format!("the datasets are {}", listed(&names)) };
            let message = format!("there is no dataset {}; {known}", quoted(name));
            Error::new(ErrorKind::NotFound, message).in_file(self.location.source())
        })
    }

    fn join(&self, table: &DatasetTable, members: &[String], split: &str, enclosing: &[&str]) -> Result<Catalog> {
        const DEEPEST: usize = 8;
        table.check_has_only_loaders()?;
        require!(enclosing.len() <= DEEPEST, "concatenations lie over {DEEPEST} deep in one another");
        let mut catalogs = Vec::new();
        let mut names = Vec::new();
        for member in members {
            let (name, own_split) = member.rsplit_once(':').filter(|_| !self.has(member)).unwrap_or((member, ""));
            require!(!enclosing.contains(&name), "{} is a member of itself", quoted(name));
            // A member without the split is still read, so that class ids agree among the splits of the whole.
            let member_split =
                if !own_split.is_empty() || self.table(name)?.lacks_split(split) { own_split } else { split };
            let mut dataset = self.read_with_split(name, member_split, enclosing)?;
            if !own_split.is_empty() {
                dataset = dataset.split(own_split).map_err(|error| self.in_dataset(name, error))?;
            }
            if !split.is_empty() && own_split.is_empty() {
                check_may_lack(member, split, &dataset.splits())?;
            }
            names.push(name);
            catalogs.push(dataset);
        }
        let mut catalog = Catalog::joined(&catalogs, |first, second| names[first] == names[second])?;
        table.loader_tables(&self.location.parent())?.attach_to(&mut catalog);
        Ok(catalog)
    }

    fn in_dataset(&self, name: &str, error: Error) -> Error {
        if error.file().is_some() {
            return error;
        }
        Error::new(error.kind(), format!("dataset {}: {}", quoted(name), error.message()))
            .in_file(self.location.source())
    }
}

/// A member may have nothing to evaluate on. But it must not drop out because its splits are named otherwise.
fn check_may_lack(member: &str, split: &str, splits: &[&str]) -> Result<()> {
    let role = split_role(split.as_bytes());
    let is_for_training = |name: &&str| split_role(name.as_bytes()) == Some(SplitRole::Training);
    require!(
        splits.contains(&&*folded(split))
            || (role.is_some_and(|role| role != SplitRole::Training) && splits.iter().all(is_for_training)),
        "its member {} has no split {}: name what to take in a `concat` for that split, as in [\"a:train\", \"b\"]",
        quoted(member),
        quoted(split)
    );
    Ok(())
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
        let line = line_of(text, span.start);
        // It comes with text that is copied from a web page, and cannot be seen.
        let has_no_break_space = text.lines().nth(line - 1).is_some_and(|content| content.contains('\u{a0}'));
        at_line(line, message + if has_no_break_space { " (the line has a no-break space: retype it)" } else { "" })
    })
}
