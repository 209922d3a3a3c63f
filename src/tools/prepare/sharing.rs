//! Gathers what a catalog's entries share: a robot's cameras and episodes, and the views of a `loader` table.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

use xxhash_rust::xxh3::xxh3_128;

use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, Shared, for_each_shared};
use crate::config::{Config, LoaderTables};

/// The tables of the folder's file, as they are written, by their keys.
#[derive(Clone, Default)]
pub(super) struct SharedFile(BTreeMap<String, SharedTable>);

#[derive(Clone)]
struct SharedTable {
    text: String,
    robot_of: Option<String>,
}

impl SharedFile {
    pub fn parse(text: &str) -> Option<Self> {
        let mut file = Self::default();
        for_each_shared(text, |key, shared| file.insert(key, shared))?;
        Some(file)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(key, table)| (key.clone(), table.clone())));
    }

    /// Keeps these tables, and those that they refer to.
    pub fn retain(&mut self, mut keys: HashSet<String>) {
        let robots: Vec<String> = keys.iter().filter_map(|key| self.0.get(key)?.robot_of.clone()).collect();
        keys.extend(robots);
        self.0.retain(|key, _| keys.contains(key));
    }

    pub fn text(&self) -> String {
        self.0.values().map(|table| &*table.text).collect::<Vec<_>>().join("\n")
    }

    /// Gives its key, unless it holds nothing.
    fn add(&mut self, shared: Shared) -> Option<String> {
        let text = toml::to_string(&shared).ok().filter(|text| !text.is_empty())?;
        let key = format!("{:032x}", xxh3_128(text.as_bytes()));
        self.insert(key.clone(), shared);
        Some(key)
    }

    fn insert(&mut self, key: String, shared: Shared) {
        let text = toml::to_string(&BTreeMap::from([(&key, &shared)])).unwrap_or_default();
        self.0.insert(key, SharedTable { text, robot_of: shared.robot_of });
    }
}

pub(super) struct Sharing {
    pub file: SharedFile,
    /// Each key holds from its entry up to that of the next.
    runs: Vec<(usize, Option<String>)>,
}

impl Sharing {
    pub fn of(catalog: &Catalog) -> Result<Self> {
        catalog.check_statistics()?;
        let mut loaders = HashMap::from([(None, kept_settings(catalog)?)]);
        let has_tables = catalog.loader_tables.is_some() || catalog.shared(0).is_some();
        for name in catalog.splits().into_iter().filter(|_| has_tables) {
            loaders.insert(Some(name), kept_settings(&catalog.split(name)?)?);
        }
        let mut file = SharedFile::default();
        let mut runs: Vec<(usize, Option<String>)> = Vec::new();
        let mut robot_keys = HashMap::new();
        let mut key_by_address = HashMap::new();
        for index in 0..catalog.len() {
            let episode = catalog.episode_row(index).map(|row| row.episode);
            let robot = catalog.robot_sample_of(index);
            let loader = loaders.get(&catalog.split_of(index)).unwrap_or(&loaders[&None]);
            let addresses = (episode.map(ptr::from_ref), robot.map(ptr::from_ref), ptr::from_ref(loader));
            let key = key_by_address.entry(addresses).or_insert_with(|| {
                let alone = || Shared { robot: robot.cloned().map(Into::into), ..Shared::default() };
                let robot_of = robot_keys.entry(addresses.1).or_insert_with(|| file.add(alone())).clone();
                file.add(Shared { robot: None, robot_of, episode: episode.cloned(), loader: loader.clone() })
            });
            if runs.last().is_none_or(|(_, last)| last != key) {
                runs.push((index, key.clone()));
            }
        }
        Ok(Self { file, runs })
    }

    pub fn key_of(&self, entry: usize) -> Option<&str> {
        self.runs[self.runs.partition_point(|&(first, _)| first <= entry) - 1].1.as_deref()
    }
}

fn kept_settings(catalog: &Catalog) -> Result<Option<toml::Table>> {
    let as_table = |config: &Config| toml::Table::try_from(config).map_err(|cause| Error::argument(cause.to_string()));
    LoaderTables::stored_with(catalog)?;
    let config = LoaderTables::config_of(catalog);
    let all = serde_json::to_value(&config).unwrap_or_default();
    let kept = as_table(&LoaderTables::kept_by_prepare(config))?;
    let others: Vec<&str> = all
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys())
        .filter(|key| !kept.contains_key(*key))
        .map(String::as_str)
        .collect();
    if !others.is_empty() {
        log::info!(
            "the prepared folder does not keep these loader settings, so give them again: {}",
            others.join(", ")
        );
    }
    Ok(Some(kept).filter(|kept| !kept.is_empty()))
}
