//! What one run is asked to make: where each copy goes, and the lines that will list them.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::line::{CLASSES, LINES, Line, Places, Vocabulary};
use super::owners::{Owners, UNKNOWN_SIZES, key_of};
use super::sharing::Sharing;
use crate::base::error::{Result, require};
use crate::base::interrupt;
use crate::base::source::{ImageSeries, Source};
use crate::catalog::{Catalog, Entry, NamedVideo, is_listed_video, is_video};
use crate::config::{LoaderTables, View};

/// Holds the copies of named videos that are no entry's own.
const NAMED_VIDEOS: &str = "named";

/// It holds nothing for each entry: a line is worked out whenever it is needed.
pub(super) struct Workload {
    /// Each distinct video: the entries' own in the catalog's order, and then the named ones.
    pub videos: Vec<Video>,
    /// The same for all the ranks of a workload, and for a second run of it.
    pub id: String,
    pub sharing: Sharing,
    pub vocabulary: Vocabulary,
    /// As [`Line::label_kind`].
    pub label_kind: Option<&'static str>,
    catalog: Catalog,
    /// The copy that stands for a video where entries have it under a name.
    named_copies: HashMap<Source, PathBuf>,
}

pub(super) struct Video {
    pub source: Source,
    /// Of the copy, below the output folder.
    pub path: PathBuf,
    /// Those of the entries that have it.
    pub clocks: Vec<Clock>,
}

/// What gives a video its times in one entry.
#[derive(Clone, PartialEq)]
pub(super) struct Clock {
    /// The entry's own video. Where one of a pair has no stated rate, the other takes its times.
    pub own: Source,
    /// The videos that a view could take it as labels for, by name. The first is the one that its copy is made for.
    pub pictures: Vec<(String, Source)>,
}

impl Clock {
    fn of(own: &Source) -> Self {
        Self { own: own.clone(), pictures: Vec::new() }
    }

    /// `views` are those of the dataset's `loader` table.
    fn of_named(video: &NamedVideo, entry: &Entry, views: &[View]) -> Self {
        let shown_by = |view: &View| view.video.clone().unwrap_or_else(|| view.name.clone());
        let labelled =
            views.iter().filter(|view| shown_by(view) == video.name).find_map(|view| view.labels_for.as_ref());
        let labelled = views.iter().find(|view| Some(&view.name) == labelled).map(shown_by);
        let others = entry.videos().iter().filter(|other| other.name != video.name);
        let mut pictures = vec![(String::new(), entry.source().clone())];
        pictures.extend(others.map(|other| (other.name.clone(), other.source.clone())));
        pictures.sort_by_key(|(name, _)| Some(name) != labelled.as_ref());
        Self { own: entry.source().clone(), pictures }
    }
}

/// The copies that are planned so far.
struct Copies<'a> {
    root: &'a Path,
    videos: Vec<Video>,
    owners: HashMap<PathBuf, Source>,
    first_paths: HashMap<Source, PathBuf>,
}

impl Copies<'_> {
    fn add(&mut self, source: &Source, path: PathBuf) -> Result<()> {
        if let Some(owner) = self.owners.get(&path) {
            let shown = self.root.join(&path);
            require!(owner == source, "{owner} and {source} would both be written to {}; rename one", shown.display());
            return Ok(());
        }
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        require!(is_inside, "the copy of {source} would lie outside the output folder; list it by a path without `..`");
        require!(!is_reserved(&path), "the copy of {source} would get a name that the folder needs; rename it");
        self.owners.insert(path.clone(), source.clone());
        self.first_paths.entry(source.clone()).or_insert_with(|| path.clone());
        self.videos.push(Video { source: source.clone(), path, clocks: Vec::new() });
        Ok(())
    }

    fn add_all(&mut self, catalog: &Catalog) -> Result<()> {
        let mut clocks: HashMap<Source, Vec<Clock>> = HashMap::new();
        let views = LoaderTables::config_of(catalog).views.unwrap_or_default();
        let mut note_clock = |source: &Source, clock: Clock| {
            let clocks = clocks.entry(source.clone()).or_default();
            clocks.extend((clocks.last() != Some(&clock)).then_some(clock));
        };
        for (index, entry) in catalog.iter().enumerate().filter(|(_, entry)| entry.has_video()) {
            interrupt::check()?;
            for video in entry.videos() {
                let clock = match catalog.episode_row(index) {
                    _ if is_listed_video(&video.name) => Clock::of(&video.source),
                    // A robot's rows name the frames of each camera.
                    Some(_) => Clock::of(entry.source()),
                    None => Clock::of_named(video, &entry, &views),
                };
                note_clock(&video.source, clock);
            }
            note_clock(entry.source(), Clock::of(entry.source()));
            self.add(entry.source(), copy_path(catalog, index, entry.source(), entry.relative_path()))?;
        }
        for index in 0..catalog.len() {
            for (number, video) in catalog.videos(index).iter().enumerate() {
                if !self.first_paths.contains_key(&video.source) {
                    let path = Path::new(NAMED_VIDEOS).join(&catalog.relative_video_paths(index)[number]);
                    self.add(&video.source, copy_path(catalog, index, &video.source, &path))?;
                }
            }
        }
        for video in &mut self.videos {
            video.clocks = clocks[&video.source].clone();
        }
        Ok(())
    }
}

impl Workload {
    /// Writes nothing.
    pub fn plan(catalog: &Catalog, root: &Path, settings: &str) -> Result<Self> {
        let mut copies = Copies { root, videos: Vec::new(), owners: HashMap::new(), first_paths: HashMap::new() };
        copies.add_all(catalog)?;
        refuse_originals(&copies.videos, root)?;
        let mut workload = Self {
            videos: copies.videos,
            id: String::new(),
            sharing: Sharing::of(catalog)?,
            vocabulary: Vocabulary::new(&catalog.field_names()),
            label_kind: None,
            catalog: catalog.clone(),
            named_copies: copies.first_paths,
        };

        let class_ids: Vec<usize> = (0..catalog.classes().len()).collect();
        let mut hash = Xxh3::new();
        hash.update(serde_json::json!([settings, catalog.classes()]).to_string().as_bytes());
        for (index, entry) in catalog.iter().enumerate() {
            interrupt::check()?;
            Line::check(&entry)?;
            let line = Line::new(&entry, &workload.places(index, &entry), &class_ids);
            hash.update(line.to_string().as_bytes());
            workload.vocabulary.add(&line);
            workload.label_kind = workload.label_kind.or_else(|| line.label_kind());
        }
        Ok(Self { id: format!("{:016x}", hash.digest()), ..workload })
    }

    pub fn classes(&self) -> &[String] {
        self.catalog.classes()
    }

    pub fn entry_count(&self) -> usize {
        self.catalog.len()
    }

    /// With the catalog's class ids, and boxes as in the originals.
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        let class_ids: Vec<usize> = (0..self.classes().len()).collect();
        let line = move |(index, entry): (usize, Entry)| Line::new(&entry, &self.places(index, &entry), &class_ids);
        self.catalog.iter().enumerate().map(line)
    }

    /// An entry's line as the folder gets it. `None` unless all its copies were `made`.
    pub fn finished_line(&self, index: usize, class_ids: &[usize], made: &Owners) -> Option<Line> {
        let entry = self.catalog.get(index)?;
        let places = self.places(index, &entry);
        let mut line = Line::new(&entry, &places, class_ids);
        if !entry.has_video() {
            return Some(line);
        }
        let has_all_copies = places.named_copies.iter().all(|path| made.contains_key(&key_of(path)));
        let sizes = made.get(&key_of(&places.own_copy)).filter(|_| has_all_copies)?.sizes();
        line.resize(UNKNOWN_SIZES, sizes);
        let mut named_copies = places.named_copies.iter().map(|path| &made[&key_of(path)]);
        if named_copies.any(|copy| copy.start_sec.is_some() || !copy.unmatched.is_empty()) {
            line.place_videos(made);
        }
        // The fields of a copy's copy still refer to the first original.
        let first_size = self.catalog.original_size(index).map(|[height, width]| [width, height]);
        Some(line.with_original_size(first_size.or((!self.catalog.may_be_rescaled(index)).then_some(sizes[0]))))
    }

    fn places(&self, index: usize, entry: &Entry) -> Places<'_> {
        let own_copy =
            entry.has_video().then(|| copy_path(&self.catalog, index, entry.source(), entry.relative_path()));
        Places {
            own_copy: own_copy.unwrap_or_default(),
            named_copies: entry.videos().iter().map(|video| &*self.named_copies[&video.source]).collect(),
            shared: self.sharing.key_of(index),
            episode_row: self.catalog.episode_row(index).map(|place| place.row),
        }
    }
}

fn copy_path(catalog: &Catalog, entry: usize, source: &Source, relative_path: &Path) -> PathBuf {
    // Joined datasets may use the same names.
    let folder = catalog.root_number(entry).map(|number| number.to_string()).unwrap_or_default();
    Path::new(&folder).join(copy_name(source, relative_path))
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
