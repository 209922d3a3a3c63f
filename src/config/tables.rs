//! The `loader` tables of `datasets.toml`, which a catalog that was opened by name carries along.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::said::{Config, Mode};
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;

/// A dataset's table, and what each split changes in it.
pub(crate) struct LoaderTables {
    pub dataset: Config,
    /// By the splits' folded names.
    pub splits: BTreeMap<String, Config>,
}

impl LoaderTables {
    pub fn attach_to(self, catalog: &mut Catalog) {
        catalog.loader_tables = Some(Arc::new(self));
        catalog.taken_split = None;
    }

    /// What they say for this catalog, or for the split of it that was taken.
    pub fn config_of(catalog: &Catalog) -> Config {
        // `resolve` refuses a table that cannot be read.
        let stored = Self::stored_with(catalog).unwrap_or_default();
        let Some(tables) = Self::of(catalog) else { return stored };
        let split = catalog.taken_split.as_ref().and_then(|name| tables.splits.get(&**name));
        stored.overlaid(&tables.dataset).overlaid(split.unwrap_or(&Config::default()))
    }

    /// What a prepared folder has kept of the table of its first entry's original.
    pub fn stored_with(catalog: &Catalog) -> Result<Config> {
        let table = catalog.shared(0).and_then(|shared| shared.loader.clone()).unwrap_or_default();
        let unreadable = |cause| Error::data(format!("the loader table in .tch-video-shared.toml is damaged: {cause}"));
        table.try_into().map(Self::kept_by_prepare).map_err(unreadable)
    }

    /// The settings that say which of its videos and fields a sample holds. The others are a recipe, and not data.
    pub fn kept_by_prepare(config: Config) -> Config {
        let Config { views, collate_fields, box_fields, frame_fields, keypoints, normalize_fields, .. } = config;
        Config { views, collate_fields, box_fields, frame_fields, keypoints, normalize_fields, ..Config::default() }
    }

    /// The mode that a split's own table sets.
    pub fn mode_of_split(catalog: &Catalog, name: &str) -> Option<Mode> {
        Self::of(catalog)?.splits.get(name)?.mode
    }

    fn of(catalog: &Catalog) -> Option<&Self> {
        catalog.loader_tables.as_ref()?.downcast_ref()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_split_lays_its_loader_settings_over_the_datasets() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("datasets.toml");
        fs::write(folder.path().join("l.csv"), "path,split\na.mp4,train\nb.mp4,val\n").unwrap();
        fs::write(&file, "[datasets.d]\npath='l.csv'\nloader={batch_size=4,seed=1}\nsplits.val.loader.seed=2").unwrap();
        let shown = |catalog: Catalog| format!("{:?}", LoaderTables::config_of(&catalog));
        let expected = |text| format!("{:?}", toml::from_str::<Config>(text).unwrap());
        let all = Catalog::from_toml(&file, "d", "").unwrap();
        assert_eq!(shown(all.split("train").unwrap()), expected("batch_size=4\nseed=1"));
        assert_eq!(shown(all.split("val").unwrap()), expected("batch_size=4\nseed=2"));
        assert_eq!(shown(Catalog::from_toml(&file, "d", "val").unwrap()), expected("batch_size=4\nseed=2"));
    }

    #[test]
    fn a_path_in_a_loader_table_starts_at_the_files_folder() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("datasets.toml");
        fs::write(folder.path().join("l.csv"), "path,split\na.mp4,train\nb.mp4,val\n").unwrap();
        let cache = |path| format!("loader.clip_cache = {{ folder = '{path}', size = '1GB' }}");
        fs::write(&file, format!("[datasets.d]\npath = 'l.csv'\n{}\nsplits.val.{}", cache("clips"), cache("~/clips")))
            .unwrap();
        let cache_of = |split| {
            LoaderTables::config_of(&Catalog::from_toml(&file, "d", split).unwrap())
                .clip_cache
                .unwrap()
                .cache()
                .unwrap()
                .folder
                .clone()
        };
        assert_eq!(cache_of("train"), folder.path().join("clips"));
        assert_eq!(cache_of("val"), std::env::home_dir().unwrap().join("clips"));
    }
}
