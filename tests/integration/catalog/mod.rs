//! Catalogs, on trees of empty files.

mod annotations;
mod class_files;
mod class_ids;
mod concat;
mod config;
mod copies;
mod entries;
mod fields;
mod folders;
mod frames;
#[cfg(feature = "parquet")]
mod hub;
mod limits;
mod links;
mod lists;
mod localization;
mod mistakes;
mod recipes;
mod resuming;
mod shards;
mod spellings;
mod splits;
mod summary;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};

use tch_video::{Catalog, Label, Result};
use tempfile::TempDir;

struct Tree(TempDir);

impl Tree {
    fn with(files: &[&str]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        for file in files {
            tree.write(file, "");
        }
        tree
    }

    fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}

fn open_text(name: &str, contents: impl AsRef<[u8]>) -> Result<Catalog> {
    Catalog::open(Tree::with(&[]).write(name, contents))
}

/// Each entry as `path [id=class] [score] [segment] [@split]`.
fn rows(catalog: &Catalog) -> Vec<String> {
    let describe = |entry: tch_video::Entry| {
        let label = match entry.label() {
            Label::Class(id) => format!(" {id}={}", catalog.classes()[*id]),
            Label::Classes(ids) => format!(" {ids:?}"),
            Label::Score(score) => format!(" {score:?}"),
            _ => String::new(),
        };
        let segment = entry.segment().map(|segment| format!(" {segment:?}")).unwrap_or_default();
        let split = entry.split().map(|split| format!(" @{split}")).unwrap_or_default();
        format!("{}{label}{segment}{split}", entry.relative_path().display())
    };
    catalog.iter().map(describe).collect()
}

#[track_caller]
fn assert_rows(catalog: Result<Catalog>, expected: &[&str]) {
    assert_eq!(rows(&catalog.unwrap()), expected);
}

#[track_caller]
fn assert_refused(catalog: Result<Catalog>, fragments: &[&str]) {
    let message = match catalog {
        Ok(catalog) => panic!("expected {fragments:?}, but read {:?}", rows(&catalog)),
        Err(error) => error.to_string(),
    };
    assert!(fragments.iter().all(|fragment| message.contains(fragment)), "expected {fragments:?} in: {message}");
}
