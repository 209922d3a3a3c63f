//! What one run is asked to make: where each copy goes, and the rows that will list them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::row::{CLASSES, ROWS, Row};
use crate::catalog::Catalog;
use crate::error::{Result, require};
use crate::source::Source;

pub(super) struct Job {
    /// Each distinct video, in the catalog's order.
    pub videos: Vec<Video>,
    pub rows: Vec<Row>,
    pub classes: Vec<String>,
    /// The same for all the ranks of a job, and for a second run of it.
    pub id: String,
}

pub(super) struct Video {
    pub source: Source,
    /// Of the copy, below the output folder.
    pub path: PathBuf,
}

impl Job {
    /// Writes nothing.
    pub fn plan(catalog: &Catalog, root: &Path, settings: &str) -> Result<Self> {
        let mut owners = HashMap::<PathBuf, Source>::new();
        let mut videos = Vec::new();
        let mut rows = Vec::with_capacity(catalog.len());
        for entry in catalog.iter() {
            let source = entry.source();
            let path = entry.relative_path().with_extension("mp4");
            rows.push(Row::new(&path, &entry));
            if let Some(owner) = owners.get(&path) {
                let shown = root.join(&path);
                require!(
                    owner == source,
                    "{owner} and {source} would both be written to {}; rename one",
                    shown.display()
                );
                continue;
            }
            require!(!is_reserved(&path), "the copy of {source} would get a name that the folder needs; rename it");
            owners.insert(path.clone(), source.clone());
            videos.push(Video { source: source.clone(), path });
        }
        refuse_originals(&videos, root)?;

        let mut hash = Xxh3::new();
        hash.update(serde_json::json!([settings, catalog.classes()]).to_string().as_bytes());
        for row in &rows {
            hash.update(row.to_line().as_bytes());
        }
        Ok(Self { videos, rows, classes: catalog.classes().to_vec(), id: format!("{:016x}", hash.digest()) })
    }
}

fn is_reserved(path: &Path) -> bool {
    [ROWS, CLASSES, "metadata.csv"].iter().any(|name| path.starts_with(name))
        || path.iter().any(|name| name.as_encoded_bytes().starts_with(b".tch-video-"))
}

fn refuse_originals(videos: &[Video], root: &Path) -> Result<()> {
    let existing = videos.iter().filter_map(|video| root.join(&video.path).canonicalize().ok());
    let existing: HashSet<PathBuf> = existing.collect();
    if existing.is_empty() {
        return Ok(());
    }
    for original in videos.iter().filter_map(|video| video.source.path()) {
        let is_in_the_way = original.canonicalize().is_ok_and(|real| existing.contains(&real));
        require!(
            !is_in_the_way,
            "{} is one of the videos to prepare; choose another output folder",
            original.display()
        );
    }
    Ok(())
}
