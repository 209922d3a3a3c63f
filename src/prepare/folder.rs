//! The output folder: who may write there, where each copy goes, and the labels beside them.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::atomic_file;
use crate::catalog::{Catalog, Entry, Label, PREPARED_MARKER};
use crate::error::{Error, Result, require};
use crate::source::Source;

const LABELS: &str = "metadata.jsonl";
const CLASSES: &str = "classes.json";

pub(super) struct OutputFolder {
    root: PathBuf,
    classes: Vec<String>,
    _lock: File,
}

fn relative_output(entry: &Entry) -> PathBuf {
    entry.relative_path().with_extension("mp4")
}

/// Each distinct video, with the path of its copy. Nothing is written before this has passed.
pub(super) fn destinations(catalog: &Catalog, root: &Path) -> Result<Vec<(Source, PathBuf)>> {
    let (mut owners, mut videos) = (HashMap::<PathBuf, Source>::new(), Vec::new());
    for entry in catalog.iter() {
        let (source, path) = (entry.source(), root.join(relative_output(&entry)));
        match owners.get(&path) {
            Some(owner) => {
                require!(
                    owner == source,
                    "{owner} and {source} would both be written to {}; rename one",
                    path.display()
                );
            }
            None => {
                owners.insert(path.clone(), source.clone());
                videos.push((source.clone(), path));
            }
        }
    }
    let originals: HashSet<PathBuf> =
        videos.iter().filter_map(|(source, _)| source.path()?.canonicalize().ok()).collect();
    for (_, path) in &videos {
        let is_original = path.canonicalize().is_ok_and(|real| originals.contains(&real));
        require!(!is_original, "{} is one of the videos to prepare; choose another output folder", path.display());
    }
    Ok(videos)
}

impl OutputFolder {
    pub fn claim(root: &Path, catalog: &Catalog) -> Result<Self> {
        let failed = |cause| Error::io("use the output folder", cause).in_file(root.display());
        // The marker says that the label files are ours to replace. It is also what a run locks.
        for name in [LABELS, "metadata.csv", CLASSES] {
            let is_foreign = root.join(name).exists() && !root.join(PREPARED_MARKER).exists();
            require!(!is_foreign, "{} already has a {name} of its own; choose another output folder", root.display());
        }
        fs::create_dir_all(root).map_err(failed)?;
        let lock = File::options().append(true).create(true).open(root.join(PREPARED_MARKER)).map_err(failed)?;
        // A file system without locks is no reason to stop.
        require!(
            !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)),
            "another run is writing to {}",
            root.display()
        );
        atomic_file::remove_leftovers(root);

        // Splits may be prepared one after another into one folder.
        let earlier: Vec<String> =
            serde_json::from_slice(&fs::read(root.join(CLASSES)).unwrap_or_default()).unwrap_or_default();
        let agrees = earlier.iter().zip(catalog.classes()).all(|(earlier, now)| earlier == now);
        require!(agrees, "{} holds a dataset with other classes; choose another output folder", root.display());
        let classes = if earlier.len() > catalog.classes().len() { earlier } else { catalog.classes().to_vec() };
        Ok(Self { root: root.to_owned(), classes, _lock: lock })
    }

    /// Lists the entries whose copy was made, after those of earlier runs over other videos.
    pub fn write_labels(&self, catalog: &Catalog, made: &HashSet<&Path>) -> Result<()> {
        let name_of = |entry: &Entry| relative_output(entry).to_string_lossy().into_owned();
        let names: HashSet<String> = catalog.iter().map(|entry| name_of(&entry)).collect();
        let earlier = fs::read_to_string(self.root.join(LABELS)).unwrap_or_default();
        let earlier = earlier.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let earlier = earlier.filter(|row| row["file_name"].as_str().is_some_and(|name| !names.contains(name)));
        let row = |entry: Entry| {
            let mut row = json!({ "file_name": name_of(&entry) });
            match entry.label() {
                label @ (Label::Class(_) | Label::Classes(_)) => row["label"] = json!(label),
                Label::Score(score) => row["score"] = json!(score),
                Label::None => {}
            }
            if let Some(segment) = entry.segment() {
                (row["start"], row["end"]) = (json!(segment.start), json!(segment.end));
            }
            entry.split().into_iter().for_each(|split| row["split"] = json!(split));
            row
        };
        let rows = catalog.iter().filter(|entry| made.contains(&*self.root.join(relative_output(entry)))).map(row);
        let labels: String = earlier.chain(rows).map(|row| format!("{row}\n")).collect();
        if !self.classes.is_empty() {
            atomic_file::write(&self.root.join(CLASSES), json!(self.classes).to_string().as_bytes())?;
        }
        atomic_file::write(&self.root.join(LABELS), labels.as_bytes())
    }
}
