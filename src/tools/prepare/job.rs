//! What one run is asked to make: where each copy goes, and the rows that will list them.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::row::{CLASSES, ROWS, Row};
use super::sample::{self, Sizes, Translation, UNKNOWN_SIZES};
use crate::base::error::{Result, require};
use crate::base::source::{ImageSeries, Source};
use crate::catalog::{Catalog, is_video};

/// Holds the copies of named videos that are no entry's own.
const NAMED_VIDEOS: &str = "named";

pub(super) struct Job {
    /// Each distinct video: the entries' own in the catalog's order, and then the named ones.
    pub videos: Vec<Video>,
    /// With the catalog's class ids, and boxes as in the originals.
    pub rows: Vec<Row>,
    /// The same for all the ranks of a job, and for a second run of it.
    pub id: String,
    catalog: Catalog,
    /// For each row, the copies of its named videos.
    video_paths: Vec<Vec<PathBuf>>,
}

pub(super) struct Video {
    pub source: Source,
    /// Of the copy, below the output folder.
    pub path: PathBuf,
    /// The own videos of the entries that have it. A folder of images with no stated rate takes its times from them.
    pub clocks: Vec<Source>,
}

/// The copies that are planned so far.
struct Copies<'a> {
    root: &'a Path,
    videos: Vec<Video>,
    owners: HashMap<PathBuf, Source>,
    first_paths: HashMap<Source, PathBuf>,
}

impl Copies<'_> {
    fn add(&mut self, source: &Source, path: PathBuf) -> Result<PathBuf> {
        if let Some(owner) = self.owners.get(&path) {
            let shown = self.root.join(&path);
            require!(owner == source, "{owner} and {source} would both be written to {}; rename one", shown.display());
            return Ok(path);
        }
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        require!(is_inside, "the copy of {source} would lie outside the output folder; list it by a path without `..`");
        require!(!is_reserved(&path), "the copy of {source} would get a name that the folder needs; rename it");
        self.owners.insert(path.clone(), source.clone());
        self.first_paths.entry(source.clone()).or_insert_with(|| path.clone());
        self.videos.push(Video { source: source.clone(), path: path.clone(), clocks: Vec::new() });
        Ok(path)
    }
}

impl Job {
    /// Writes nothing.
    pub fn plan(catalog: &Catalog, root: &Path, settings: &str) -> Result<Self> {
        let copy_path = |index: usize, source: &Source, relative_path: &Path| {
            // Joined datasets may use the same names.
            let folder = catalog.root_number(index).map(|number| number.to_string()).unwrap_or_default();
            Path::new(&folder).join(copy_name(source, relative_path))
        };
        let mut copies = Copies { root, videos: Vec::new(), owners: HashMap::new(), first_paths: HashMap::new() };
        let mut clocks: HashMap<Source, Vec<Source>> = HashMap::new();
        let mut own_paths = Vec::with_capacity(catalog.len());
        for (index, entry) in catalog.iter().enumerate() {
            sample::check(&entry)?;
            for source in entry.videos().iter().map(|video| &video.source).chain([entry.source()]) {
                let clocks = clocks.entry(source.clone()).or_default();
                clocks.extend((clocks.last() != Some(entry.source())).then(|| entry.source().clone()));
            }
            own_paths.push(copies.add(entry.source(), copy_path(index, entry.source(), entry.relative_path()))?);
        }

        let class_ids: Vec<usize> = (0..catalog.classes().len()).collect();
        let mut rows = Vec::with_capacity(catalog.len());
        let mut video_paths = Vec::with_capacity(catalog.len());
        for (index, entry) in catalog.iter().enumerate() {
            let mut paths = Vec::new();
            for (video, relative_path) in entry.videos().iter().zip(catalog.relative_video_paths(index)) {
                paths.push(match copies.first_paths.get(&video.source) {
                    Some(path) => path.clone(),
                    None => copies.add(
                        &video.source,
                        copy_path(index, &video.source, &Path::new(NAMED_VIDEOS).join(relative_path)),
                    )?,
                });
            }
            let translation = Translation { video_paths: &paths, class_ids: &class_ids, sizes: UNKNOWN_SIZES };
            rows.push(Row::new(&own_paths[index], &entry, &translation));
            video_paths.push(paths);
        }
        for video in &mut copies.videos {
            video.clocks = clocks[&video.source].clone();
        }
        refuse_originals(&copies.videos, root)?;

        let mut hash = Xxh3::new();
        hash.update(serde_json::json!([settings, catalog.classes()]).to_string().as_bytes());
        for row in &rows {
            hash.update(row.to_line().as_bytes());
        }
        let id = format!("{:016x}", hash.digest());
        Ok(Self { videos: copies.videos, rows, id, catalog: catalog.clone(), video_paths })
    }

    pub fn classes(&self) -> &[String] {
        self.catalog.classes()
    }

    /// The rows as the folder gets them. `sizes_of` gives `None` for a copy that failed, whose rows are left out.
    pub fn finished_rows(&self, class_ids: &[usize], sizes_of: impl Fn(&Path) -> Option<Sizes>) -> Vec<Row> {
        let finished = |((entry, row), video_paths): ((_, &Row), &Vec<PathBuf>)| {
            let sizes = sizes_of(row.path()).filter(|_| video_paths.iter().all(|path| sizes_of(path).is_some()))?;
            Some(Row::new(row.path(), &entry, &Translation { video_paths, class_ids, sizes }))
        };
        self.catalog.iter().zip(&self.rows).zip(&self.video_paths).filter_map(finished).collect()
    }
}

/// A dot in a folder's name starts no extension, and each range of a folder's frames is a video of its own.
fn copy_name(source: &Source, relative_path: &Path) -> PathBuf {
    let numbers = source.image_series().and_then(ImageSeries::file_numbers);
    let is_file = is_video(relative_path.as_os_str().as_encoded_bytes()) || !source.path().is_some_and(Path::is_dir);
    // Not `with_extension`, which makes `..` of `..mp4`.
    let stem = if numbers.is_none() && is_file { relative_path.file_stem() } else { relative_path.file_name() };
    let mut name = stem.unwrap_or_default().to_owned();
    if let Some(numbers) = numbers {
        name.push(format!(".{}-{}", numbers.start, numbers.end.saturating_sub(1)));
    }
    name.push(".mp4");
    relative_path.with_file_name(name)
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
