//! What one run is asked to make: where each copy goes, and the lines that will list them.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::line::{CLASSES, LINES, Line, Places, Sizes, UNKNOWN_SIZES, Vocabulary};
use super::sharing;
use crate::base::error::{Result, require};
use crate::base::source::{ImageSeries, Source};
use crate::catalog::{Catalog, SharedFile, is_video};

/// Holds the copies of named videos that are no entry's own.
const NAMED_VIDEOS: &str = "named";

pub(super) struct Workload {
    /// Each distinct video: the entries' own in the catalog's order, and then the named ones.
    pub videos: Vec<Video>,
    /// With the catalog's class ids, and boxes as in the originals.
    pub lines: Vec<Line>,
    /// The same for all the ranks of a workload, and for a second run of it.
    pub id: String,
    pub shared: SharedFile,
    catalog: Catalog,
    /// For each entry.
    places: Vec<Places>,
}

pub(super) struct Video {
    pub source: Source,
    /// Of the copy, below the output folder.
    pub path: PathBuf,
    /// The own videos of the entries that have it. Where one of a pair has no stated rate, it takes their times.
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

impl Workload {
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
            Line::check(&entry)?;
            for source in entry.videos().iter().map(|video| &video.source).chain([entry.source()]) {
                let clocks = clocks.entry(source.clone()).or_default();
                clocks.extend((clocks.last() != Some(entry.source())).then(|| entry.source().clone()));
            }
            own_paths.push(copies.add(entry.source(), copy_path(index, entry.source(), entry.relative_path()))?);
        }

        let class_ids: Vec<usize> = (0..catalog.classes().len()).collect();
        let mut lines = Vec::with_capacity(catalog.len());
        let mut all_places = Vec::with_capacity(catalog.len());
        let (shared, keys) = sharing::gather(catalog)?;
        for (index, (entry, (own_copy, shared))) in catalog.iter().zip(own_paths.into_iter().zip(keys)).enumerate() {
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
            let episode_row = catalog.episode_row(index).map(|place| place.row);
            let places = Places { own_copy, named_copies: paths, shared, episode_row };
            lines.push(Line::new(&entry, &places, &class_ids));
            all_places.push(places);
        }
        for video in &mut copies.videos {
            video.clocks = clocks[&video.source].clone();
        }
        refuse_originals(&copies.videos, root)?;

        let mut hash = Xxh3::new();
        hash.update(serde_json::json!([settings, catalog.classes()]).to_string().as_bytes());
        for line in &lines {
            hash.update(line.to_string().as_bytes());
        }
        let id = format!("{:016x}", hash.digest());
        Ok(Self { videos: copies.videos, lines, id, shared, catalog: catalog.clone(), places: all_places })
    }

    pub fn classes(&self) -> &[String] {
        self.catalog.classes()
    }

    /// The lines as the folder gets them. `sizes_of` gives `None` for a copy that failed, whose lines are left out.
    pub fn finished_lines(&self, class_ids: &[usize], sizes_of: impl Fn(&Path) -> Option<Sizes>) -> Vec<Line> {
        let finished = |(entry, places): (_, &Places)| {
            let has_all_copies = places.named_copies.iter().all(|path| sizes_of(path).is_some());
            let sizes = sizes_of(&places.own_copy).filter(|_| has_all_copies)?;
            let mut line = Line::new(&entry, places, class_ids);
            line.resize(UNKNOWN_SIZES, sizes);
            Some(line)
        };
        self.catalog.iter().zip(&self.places).filter_map(finished).collect()
    }

    pub fn vocabulary(&self) -> Vocabulary {
        Vocabulary::new(&self.catalog.field_names(), &self.lines)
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
    [LINES, CLASSES, "metadata.csv"].iter().any(|name| path.starts_with(name))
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
