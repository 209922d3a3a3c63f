//! A dataset's rows, or a selection of them.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use super::classes::{Classes, LabelError};
use super::part::Part;
use super::rows::{Rows, StoredVideo};
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::base::source::Source;
use crate::catalog::entry::{Entry, NamedVideo, Original};
use crate::catalog::field::Field;
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::message::{listed, quoted};
use crate::catalog::spelling::folded;

/// The videos of a dataset, with their labels, segments, splits and fields. Cloning is cheap.
///
/// Loading opens no video. [`missing`](Self::missing) tells which files do not exist.
///
/// One line that says what was read is logged through the `log` crate.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let table = folder.path().join("clips.csv");
/// std::fs::write(&table, "path,label,split\na.mp4,cat,train\nb.mp4,dog,train\nc.mp4,dog,val\n")?;
///
/// let all = tch_video::Catalog::open(&table)?;
/// assert_eq!(all.classes(), ["cat", "dog"]);
/// assert_eq!(all.splits(), ["train", "val"]);
/// assert_eq!(all.split("train")?.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Catalog {
    /// At least one. Rows are numbered through all of them.
    pub(super) parts: Arc<[Part]>,
    pub(super) classes: Arc<Classes>,
    /// The rows in this catalog in rising order, unless all are.
    pub(super) selection: Option<Arc<[u32]>>,
    pub(super) label_kind: LabelKind,
    pub(super) origin_count: usize,
    /// The `loader` tables that it was opened with. It only carries them, so it does not know their type.
    pub(crate) loader_tables: Option<Arc<dyn Any + Send + Sync>>,
    /// The folded name of the split that was taken since.
    pub(crate) taken_split: Option<Arc<str>>,
}

impl Catalog {
    /// Sets the class names, in the order of their ids.
    ///
    /// Labels that are numbers keep their ids. Labels that are names get the id of that name. This goes for the labels
    /// of boxes and labelled segments too.
    ///
    /// # Errors
    ///
    /// If an entry's class is not among them, or is a name that is there twice, or if the labels are scores.
    pub fn with_classes(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        self.renamed(names.into_iter().map(Into::into).collect()).map_err(|error| match error.row {
            Some(index) => Error::argument(error.message).in_file(self.source(index)),
            None => Error::argument(error.message),
        })
    }

    /// The entries of one split, with the same class ids. The name's case does not matter.
    ///
    /// # Errors
    ///
    /// If no entry is in that split. The message lists the splits there are.
    pub fn split(&self, name: &str) -> Result<Self> {
        let wanted = folded(name);
        let split = self.select(|part, row| part.split(row) == Some(&wanted));
        if split.is_empty() {
            return Err(no_such_split(name, &self.splits()));
        }
        Ok(Self { taken_split: self.taken_split.clone().or(Some(wanted.into())), ..split })
    }

    /// The names of the splits that have entries, in lower case and sorted.
    pub fn splits(&self) -> Vec<&str> {
        self.split_sizes().into_iter().map(|(name, _)| name).collect()
    }

    /// The entries for which `keep` holds, with the same class ids.
    pub fn filter(&self, mut keep: impl FnMut(&Entry) -> bool) -> Self {
        self.select(|part, row| keep(&part.entry(row, &self.classes)))
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.selection.as_ref().map_or_else(|| self.parts.last().map_or(0, Part::end), |rows| rows.len())
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entry at an index.
    pub fn get(&self, index: usize) -> Option<Entry> {
        (index < self.len()).then(|| self.locate(index)).map(|(part, row)| part.entry(row, &self.classes))
    }

    /// The entries in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entry> + DoubleEndedIterator + '_ {
        self.located().map(|(part, row)| part.entry(row, &self.classes))
    }

    /// The class names by id. Where labels are bare numbers, these are `"0"`, `"1"`, ... up to the highest.
    pub fn classes(&self) -> &[String] {
        &self.classes.names
    }

    /// The names of the fields that any entry has, in the order of their columns.
    pub fn field_names(&self) -> Vec<&str> {
        each_once(self.by_part().flat_map(|(part, rows)| part.rows.fields.names(rows)))
    }

    /// The names of the further videos that any entry has.
    pub fn video_names(&self) -> Vec<&str> {
        each_once(self.by_part().filter(|(part, _)| !part.rows.video_names.is_empty()).flat_map(|(part, rows)| {
            let mut used = BTreeSet::new();
            used.extend(rows.flat_map(|row| part.rows.videos.get(row)).map(|video| video.name as usize));
            used.into_iter().map(|name| &*part.rows.video_names[name])
        }))
    }

    /// How many catalogs were [joined](Self::concat) into this one, or else 1. `split` and `filter` do not change it.
    pub fn origin_count(&self) -> usize {
        self.origin_count
    }

    /// The indices of the entries whose local file, or that of one of their named videos, does not exist, in order.
    ///
    /// URLs, members of shards and sources in memory are never missing.
    pub fn missing(&self) -> Vec<usize> {
        self.missing_among(|_| true)
    }

    /// As [`missing`](Self::missing), for the entries' own videos and the named ones that are in use.
    pub(crate) fn missing_among(&self, is_used: impl Fn(&str) -> bool + Sync) -> Vec<usize> {
        // On a network file system, even a small catalog is worth all the threads.
        let chunk_len = self.len().div_ceil(parallel::STORAGE_THREADS).clamp(8, 1024);
        let check = |chunk| {
            // Neighbours are often moments or segments of the same files.
            let mut last_sources = Vec::new();
            let mut lacks_one = false;
            let is_missing = |&index: &usize| {
                let named = self.videos(index).into_iter().filter(|video| is_used(&video.name));
                let sources: Vec<Source> = named.map(|video| video.source).chain([self.source(index)]).collect();
                if sources != last_sources {
                    lacks_one = sources.iter().filter_map(Source::path).any(|path| !path.exists());
                    last_sources = sources;
                }
                lacks_one
            };
            (chunk * chunk_len..self.len()).take(chunk_len).filter(is_missing).collect::<Vec<_>>()
        };
        parallel::map(self.len().div_ceil(chunk_len), parallel::STORAGE_THREADS, check).concat()
    }

    pub(crate) fn source(&self, index: usize) -> Source {
        let (part, row) = self.locate(index);
        part.rows.locations.source(row)
    }

    pub(crate) fn label(&self, index: usize) -> Label {
        let (part, row) = self.locate(index);
        part.label(row)
    }

    pub(crate) fn segment(&self, index: usize) -> Option<Range<f64>> {
        let (part, row) = self.locate(index);
        part.rows.segment(row)
    }

    pub(crate) fn moment(&self, index: usize) -> Option<f64> {
        let (part, row) = self.locate(index);
        part.rows.moments.get(row)
    }

    /// The width and height of a prepared copy, if its fields give those of the original.
    pub(crate) fn copy_size(&self, index: usize) -> Option<[u32; 2]> {
        let (part, row) = self.locate(index);
        part.rows.copy_sizes.get(row)
    }

    /// The height and width of the video that a prepared copy was made from, to which its fields' pixels refer.
    pub(crate) fn original_size(&self, index: usize) -> Option<[usize; 2]> {
        let (part, row) = self.locate(index);
        let Original::Sized([width, height]) = part.rows.originals.get(row) else { return None };
        Some([height as usize, width as usize])
    }

    /// Whether the entry has a prepared copy, and the size of the original is not known.
    pub(crate) fn may_be_rescaled(&self, index: usize) -> bool {
        let (part, row) = self.locate(index);
        part.rows.originals.get(row) == Original::Unknown
    }

    /// Whether the video `labels` is a prepared copy whose times are not those that it has as labels for `pictures`.
    pub(crate) fn is_unmatched(&self, index: usize, labels: &str, pictures: &str) -> bool {
        let (part, row) = self.locate(index);
        part.rows.unmatched.get(row).iter().any(|pair| *pair == [labels, pictures])
    }

    /// As `[[top, left], [height, width]]`, in pixels of the entry's own upright video. It is never empty, but may
    /// reach beyond the picture.
    pub(crate) fn crop(&self, index: usize) -> Option<[[usize; 2]; 2]> {
        let (part, row) = self.locate(index);
        part.rows.crop(row).map(|[left, top, right, bottom]| [[top, left], [bottom - top, right - left]])
    }

    pub(crate) fn field(&self, index: usize, name: &str) -> Option<Field> {
        let (part, row) = self.locate(index);
        part.rows.fields.get(row, name, &part.rows.locations)
    }

    pub(crate) fn episode_row(&self, index: usize) -> Option<crate::media::sampling::EpisodeRow<'_>> {
        let (part, row) = self.locate(index);
        part.rows.fields.episode_row(row).or_else(|| part.rows.share(row)?.place())
    }

    pub(crate) fn videos(&self, index: usize) -> Vec<NamedVideo> {
        let (part, row) = self.locate(index);
        part.rows.named_videos(row)
    }

    /// A path for each of an entry's named videos. It is the same in every selection of the dataset.
    pub(crate) fn relative_video_paths(&self, index: usize) -> Vec<PathBuf> {
        let (part, row) = self.locate(index);
        part.rows.described_videos(row).map(|(_, path, _)| path).collect()
    }

    pub(crate) fn origin(&self, index: usize) -> usize {
        let (part, row) = self.locate(index);
        part.origin(row)
    }

    /// Which root an entry's relative paths start at, if a concatenation has brought several together.
    pub(crate) fn root_number(&self, index: usize) -> Option<usize> {
        (self.parts.len() > 1).then(|| self.part_of(self.row(index)))
    }

    /// `None` if no entry has a label, even where other splits do.
    pub(crate) fn label_kind(&self) -> LabelKind {
        self.label_kind
    }

    /// Whether there is such a field, and all its numbers are whole ones in all that was read.
    pub(crate) fn has_whole_numbers(&self, name: &str) -> bool {
        self.parts.iter().flat_map(|part| part.rows.fields.wholeness(name)).reduce(|a, b| a && b) == Some(true)
    }

    pub(crate) fn has_boxes(&self) -> bool {
        self.located().any(|(part, row)| !part.rows.boxes.get(row).is_empty())
    }

    /// The corners of those of an entry's boxes that are in pixels.
    pub(crate) fn pixel_boxes(&self, index: usize) -> impl Iterator<Item = [f64; 4]> {
        let (part, row) = self.locate(index);
        let boxes = if part.rows.has_relative_boxes.get(row) { &[] } else { part.rows.boxes.get(row) };
        boxes.iter().map(|it| it.corners)
    }

    /// The left, top, right and bottom edge of each box that is in pixels.
    pub(crate) fn pixel_box_edges(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).flat_map(|index| self.pixel_boxes(index)).flatten()
    }

    pub(crate) fn has_labeled_segments(&self) -> bool {
        self.located().any(|(part, row)| !part.rows.labeled_segments.get(row).is_empty())
    }

    pub(crate) fn has_moments(&self) -> bool {
        self.located().any(|(part, row)| part.rows.moments.get(row).is_some())
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.located().any(|(part, row)| {
            let is_remote = |video: &StoredVideo| part.rows.video_locations.is_remote(video.location as usize);
            part.rows.locations.is_remote(row) || part.rows.videos.get(row).iter().any(is_remote)
        })
    }

    /// The runs of entries that lie in one tar, in member order. They end at the first entry that is in none.
    pub(crate) fn shards(&self) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut current = None;
        let shards = self.located().map_while(|(part, row)| Some((part.start, part.rows.locations.shard(row)?)));
        for (index, shard) in shards.enumerate() {
            match runs.last_mut() {
                Some(run) if current == Some(shard) => run.end += 1,
                _ => runs.push(index..index + 1),
            }
            current = Some(shard);
        }
        runs
    }

    pub(crate) fn split_sizes(&self) -> Vec<(&str, usize)> {
        let mut sizes = BTreeMap::new();
        for (part, rows) in self.by_part() {
            if part.held_out.is_some() {
                rows.filter_map(|row| part.split(row)).for_each(|name| *sizes.entry(name).or_default() += 1);
                continue;
            }
            let mut counts = vec![0; part.rows.split_names.len() + 1];
            rows.for_each(|row| counts[usize::from(part.rows.splits.get(row))] += 1);
            for (name, count) in part.rows.split_names.iter().zip(&counts[1..]).filter(|&(_, &count)| count > 0) {
                *sizes.entry(name.as_str()).or_default() += count;
            }
        }
        sizes.into_iter().collect()
    }

    /// As [`with_classes`](Self::with_classes). An error's row is the index of an entry.
    pub(crate) fn renamed(&self, names: Vec<String>) -> Result<Self, LabelError> {
        if self.classes().is_empty() && self.parts.iter().any(|part| part.label_kind == LabelKind::Score) {
            return Err(LabelError { row: None, message: "the labels are scores, which have no class names".into() });
        }
        let used =
            self.located().enumerate().flat_map(|(index, (part, row))| part.classes_of(row).map(move |id| (index, id)));
        let new_ids = self.classes.ids_among(&names, used)?;
        let parts = self.parts.iter().map(|part| part.renumbered(&new_ids)).collect();
        Ok(Self { parts, classes: Arc::new(Classes::named(names)), ..self.clone() })
    }

    /// Whether the classes have names other than their ids.
    pub(crate) fn has_class_names(&self) -> bool {
        !self.classes.is_numbered && !self.classes().is_empty()
    }

    /// `class_ids` has the class of each value in the rows' labels.
    pub(crate) fn new(rows: Rows, label_kind: LabelKind, class_ids: Vec<usize>, classes: Classes) -> Self {
        let origin_count = rows.origins.by_row.iter().max().map_or(1, |&last| last as usize + 1);
        let class_ids = class_ids.into();
        let part = Part { rows: Arc::new(rows), class_ids, label_kind, start: 0, origin: None, held_out: None };
        let catalog = Self {
            parts: [part].into(),
            classes: Arc::new(classes),
            selection: None,
            label_kind: LabelKind::None,
            origin_count,
            loader_tables: None,
            taken_split: None,
        };
        catalog.with_found_label_kind()
    }

    fn row(&self, index: usize) -> usize {
        self.selection.as_ref().map_or(index, |rows| rows[index] as usize)
    }

    fn part_of(&self, row: usize) -> usize {
        self.parts.partition_point(|part| part.start <= row) - 1
    }

    /// An entry's part, and its row in that part.
    pub(super) fn locate(&self, index: usize) -> (&Part, usize) {
        let row = self.row(index);
        let part = &self.parts[self.part_of(row)];
        (part, row - part.start)
    }

    pub(super) fn located(&self) -> impl ExactSizeIterator<Item = (&Part, usize)> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| self.locate(index))
    }

    /// Each part, with those of its rows that are selected.
    pub(super) fn by_part(&self) -> impl Iterator<Item = (&Part, impl ExactSizeIterator<Item = usize> + Clone)> {
        let entries_before = move |row: usize| match &self.selection {
            Some(rows) => rows.partition_point(|&selected| (selected as usize) < row),
            None => row,
        };
        self.parts.iter().map(move |part| {
            let indices = entries_before(part.start)..entries_before(part.end());
            (part, indices.map(move |index| self.row(index) - part.start))
        })
    }

    fn select(&self, mut keep: impl FnMut(&Part, usize) -> bool) -> Self {
        let kept = self.located().filter(|&(part, row)| keep(part, row));
        let selection = Some(kept.map(|(part, row)| (part.start + row) as u32).collect());
        Self { selection, ..self.clone() }.with_found_label_kind()
    }

    fn with_found_label_kind(self) -> Self {
        let first = self.located().map(|(part, row)| part.label(row).kind()).find(|&kind| kind != LabelKind::None);
        Self { label_kind: first.unwrap_or(LabelKind::None), ..self }
    }
}

pub(super) fn each_once<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    Vec::from_iter(IndexSet::<_>::from_iter(names))
}

pub(crate) fn no_such_split(name: &str, splits: &[&str]) -> Error {
    let name = quoted(name);
    Error::argument(match splits {
        [] => format!("there is no split {name}: the dataset has no split column and no split folders"),
        _ => format!("there is no split {name}; the splits are {}", listed(splits)),
    })
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog")
            .field("len", &self.len())
            .field("labels", &self.label_kind)
            .field("classes", &self.classes().len())
            .finish_non_exhaustive()
    }
}
