//! Finds the videos that are in more than one split.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::base::parallel::{self, STORAGE_THREADS};
use crate::base::source::{Source, Storage};
use crate::catalog::{Catalog, Entry};

/// Segments that merely touch may seem to share this much, as their times are rounded.
const ROUNDING_SEC: f64 = 1e-3;

/// A video that is in several splits, itself or through byte-identical copies. From [`Catalog::overlaps`].
#[derive(Clone, Debug)]
pub(super) struct Overlap {
    /// The video and its copies, each once for each split that it is in, with that split.
    pub videos: Vec<(Source, String)>,
    /// `false` if the splits take different segments or moments of it.
    pub shares_frames: bool,
}

struct Video {
    source: Source,
    /// The seconds that each split takes of it.
    uses: Vec<(Arc<str>, Range<f64>)>,
}

impl Catalog {
    /// The videos that are in several splits, named ones included, in the catalog's order.
    ///
    /// It looks up each video's size, and reads only those that have the size of one in another split: a few kilobytes
    /// first, and the rest if these agree too. A video that cannot be read is known by its name alone.
    pub(super) fn overlaps(&self) -> Vec<Overlap> {
        if self.splits().len() < 2 {
            return Vec::new();
        }
        let videos = videos_of(self);
        let mut groups = vec![(0..videos.len()).collect()];
        groups = divided(groups, &videos, size);
        groups = divided(groups, &videos, sample_hash);
        groups = divided(groups, &videos, contents_hash);
        groups.sort_unstable();
        groups.iter().map(|group| Overlap::of(group.iter().map(|&number| &videos[number]))).collect()
    }
}

impl Overlap {
    fn of<'a>(copies: impl Iterator<Item = &'a Video>) -> Self {
        let mut videos = Vec::new();
        let mut uses = Vec::new();
        for copy in copies {
            let mut splits: Vec<&str> = copy.uses.iter().map(|(split, _)| &**split).collect();
            splits.sort_unstable();
            splits.dedup();
            videos.extend(splits.into_iter().map(|split| (copy.source.clone(), split.to_owned())));
            uses.extend(&copy.uses);
        }
        uses.sort_by(|(_, one), (_, other)| one.start.total_cmp(&other.start));
        let mut latest_ends: BTreeMap<&str, f64> = BTreeMap::new();
        let shares_frames = uses.into_iter().any(|(split, seconds)| {
            let latest_end = latest_ends.entry(split).or_insert(seconds.end);
            *latest_end = latest_end.max(seconds.end);
            latest_ends.iter().any(|(other, end)| *other != &**split && end - seconds.start > ROUNDING_SEC)
        });
        Self { videos, shares_frames }
    }
}

fn videos_of(catalog: &Catalog) -> Vec<Video> {
    let splits: HashMap<&str, Arc<str>> = catalog.splits().into_iter().map(|name| (name, name.into())).collect();
    let mut videos: Vec<Video> = Vec::new();
    let mut numbers: HashMap<Source, usize> = HashMap::new();
    for entry in catalog.iter().filter(Entry::has_video) {
        let Some(split) = entry.split().and_then(|name| splits.get(name)) else { continue };
        let named = entry.videos().iter().map(|video| (&video.source, video.offset_sec));
        for (source, offset_sec) in [(entry.source(), 0.0)].into_iter().chain(named) {
            let (source, seconds) = footage(&entry, source, offset_sec);
            let number = *numbers.entry(source.clone()).or_insert(videos.len());
            if number == videos.len() {
                videos.push(Video { source, uses: Vec::new() });
            }
            // A robot's episode has an entry for each frame.
            let this_use = (split.clone(), seconds);
            if videos[number].uses.last() != Some(&this_use) {
                videos[number].uses.push(this_use);
            }
        }
    }
    videos
}

/// The video that an entry shows, and which seconds. A range of a folder's frames is a segment of that folder.
fn footage(entry: &Entry, source: &Source, offset_sec: f64) -> (Source, Range<f64>) {
    let around_moment = entry.moment().map(|moment| moment - ROUNDING_SEC..moment + ROUNDING_SEC);
    let seconds = entry.segment().or(around_moment).unwrap_or(0.0..f64::INFINITY);
    let seconds = seconds.start + offset_sec..seconds.end + offset_sec;
    let Some((series, numbers)) = source.image_series().and_then(|series| Some((series, series.file_numbers()?)))
    else {
        return (source.clone(), seconds);
    };
    let first_sec = numbers.start as f64 / series.frame_rate();
    let end_sec = numbers.end as f64 / series.frame_rate();
    let folder = Source::from_images(source, series.clone().without_numbers());
    (folder, first_sec + seconds.start..end_sec.min(first_sec + seconds.end))
}

/// Divides groups of videos by a key, and keeps those that are still in several splits. One without a key stays alone.
fn divided<K: Eq + Hash + Send>(
    groups: Vec<Vec<usize>>,
    videos: &[Video],
    key_of: fn(&dyn Storage) -> Option<K>,
) -> Vec<Vec<usize>> {
    let (mut parts, crowds): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| group.len() == 1);
    let members = crowds.iter().enumerate().flat_map(|(crowd, numbers)| numbers.iter().map(move |&it| (crowd, it)));
    let members: Vec<(usize, usize)> = members.collect();
    let keys = parallel::map(members.len(), STORAGE_THREADS, |place| {
        let (_, number) = members[place];
        key_of(&*videos[number].source.open().ok()?)
    });
    let mut alike: HashMap<(usize, K), Vec<usize>> = HashMap::new();
    for ((crowd, number), key) in members.into_iter().zip(keys) {
        match key {
            Some(key) => alike.entry((crowd, key)).or_default().push(number),
            None => parts.push(vec![number]),
        }
    }
    parts.extend(alike.into_values());
    parts.retain(|part| {
        let mut splits = part.iter().flat_map(|&number| &videos[number].uses).map(|(split, _)| split);
        splits.next().is_some_and(|first| splits.any(|split| split != first))
    });
    parts
}

/// Looks at a file, or at the image in the middle of a folder.
fn with_sample<T>(video: &dyn Storage, look: impl FnOnce(&dyn Storage) -> Option<T>) -> Option<T> {
    let Some(folder) = video.images() else { return look(video) };
    let files = folder.list().ok()?.files;
    let (_, name) = files.get(files.len() / 2)?;
    look(&*folder.open(name).ok()??)
}

fn size(video: &dyn Storage) -> Option<u64> {
    with_sample(video, |file| Some(file.len()).filter(|&len| len > 0))
}

/// Of bytes in the middle, since headers are much alike.
fn sample_hash(video: &dyn Storage) -> Option<u128> {
    with_sample(video, |file| {
        let mut bytes = [0; 4096];
        file.read_fully(file.len() / 2, &mut bytes).ok()?;
        Some(xxh3_128(&bytes))
    })
}

fn contents_hash(video: &dyn Storage) -> Option<u128> {
    let mut hash = Xxh3::new();
    video.read_contents(&mut |bytes| hash.update(bytes)).ok()?;
    Some(hash.digest128())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::{self, Cursor, Read, Seek, SeekFrom};
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::base::source::ImageSeries;

    struct Counting {
        bytes: Cursor<Vec<u8>>,
        bytes_read: Arc<AtomicUsize>,
    }

    impl Read for Counting {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.bytes.read(buffer).inspect(|&count| _ = self.bytes_read.fetch_add(count, Ordering::Relaxed))
        }
    }

    impl Seek for Counting {
        fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
            self.bytes.seek(place)
        }
    }

    #[test]
    fn videos_that_differ_are_hardly_read() {
        let bytes_read = Arc::new(AtomicUsize::new(0));
        let videos =
            [(1, 90_000, "train"), (2, 90_000, "val"), (3, 80_000, "val"), (3, 80_000, "val"), (4, 70_000, "train")];
        let entries = videos.map(|(byte, len, split)| {
            let reader = Counting { bytes: Cursor::new(vec![byte; len]), bytes_read: bytes_read.clone() };
            Entry::new(Source::from_reader("video", reader).unwrap()).with_split(split)
        });
        assert!(Catalog::from_entries(entries).unwrap().overlaps().is_empty());
        assert_eq!(bytes_read.load(Ordering::Relaxed), 2 * 4096);
    }

    #[test]
    fn folders_of_frames_their_ranges_moments_and_named_videos_are_compared_too() {
        let folder = tempfile::tempdir().unwrap();
        let [first, copy, other] = ["first", "copy", "other"].map(|name| folder.path().join(name));
        for (target, count) in [(&first, 9), (&copy, 9), (&other, 8)] {
            fs::create_dir(target).unwrap();
            (1..=count).for_each(|number| fs::write(target.join(format!("{number}.jpg")), [number; 9]).unwrap());
        }
        let range = |numbers| Entry::new(Source::from_images(&first, ImageSeries::new().numbers(numbers)));
        for (train, val, shares_frames) in [
            (Entry::new(&first), Entry::new(&copy), Some(true)),
            (Entry::new(&first), Entry::new(&other), None),
            (range(1..6), range(5..9), Some(true)),
            (range(1..6), range(6..9), Some(false)),
            (Entry::new(&first).with_moment(0.1), Entry::new(&copy).with_moment(0.1), Some(true)),
            (Entry::new(&first).with_moment(0.1), Entry::new(&copy).with_moment(0.2), Some(false)),
            (Entry::new(&first), Entry::new(&other).with_video("side", &copy, 0.0), Some(true)),
        ] {
            let overlaps =
                Catalog::from_entries([train.with_split("train"), val.with_split("val")]).unwrap().overlaps();
            assert_eq!(overlaps.first().map(|overlap| overlap.shares_frames), shares_frames, "{overlaps:?}");
        }
    }
}
