//! Gathers what a catalog's entries share: a robot's cameras and episodes, and the views of a `loader` table.

use std::collections::HashMap;
use std::ptr;

use xxhash_rust::xxh3::xxh3_128;

use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, Shared, SharedFile};
use crate::config::{Config, LoaderTables};

/// With each entry's key.
pub(super) fn gather(catalog: &Catalog) -> Result<(SharedFile, Vec<Option<String>>)> {
    let mut loaders = HashMap::from([(None, kept_settings(catalog)?)]);
    for name in catalog.splits().into_iter().filter(|_| catalog.loader_tables.is_some() || catalog.shared(0).is_some())
    {
        loaders.insert(Some(name), kept_settings(&catalog.split(name)?)?);
    }
    let mut file = SharedFile::new();
    let mut key_by_address = HashMap::new();
    let key_of = |index| {
        let episode = catalog.episode_row(index).map(|row| row.episode);
        let robot = catalog.robot_sample_of(index);
        let loader = loaders.get(&catalog.split_of(index)).unwrap_or(&loaders[&None]);
        let addresses = (episode.map(ptr::from_ref), robot.map(ptr::from_ref), ptr::from_ref(loader));
        let add = || {
            let shared = Shared {
                episode: episode.cloned(),
                robot: robot.cloned().map(Into::into),
                robot_of: None,
                loader: loader.clone(),
            };
            let text = toml::to_string(&shared).ok().filter(|text| !text.is_empty())?;
            let key = format!("{:032x}", xxh3_128(text.as_bytes()));
            file.insert(key.clone(), shared);
            Some(key)
        };
        key_by_address.entry(addresses).or_insert_with(add).clone()
    };
    let keys = (0..catalog.len()).map(key_of).collect();
    Ok((file, keys))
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
