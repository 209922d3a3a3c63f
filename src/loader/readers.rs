//! Opens videos for workers: remembers indexes between epochs, and decoders between clips.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt;
use crate::base::shared_lock::{lock_shared, take_time_locked};
use crate::base::source::{FrameFiles, ImageStamps, Source, Stamp, Storage};
use crate::base::spill::Spill;
use crate::base::stats::Stats;
use crate::media::decode::{Indexes, ReadSettings, Reader};
use crate::media::index::VideoIndex;

/// From half of this on, an index goes to a temporary file and only its description stays. Once it is all taken, no more
/// videos are remembered. Evicting would gain nothing, as every epoch visits every video.
const INDEX_MEMORY_BYTES: usize = 512 << 20;
/// How long to wait for another thread's scan of a file. That one may be stuck.
const PATIENCE_FOR_A_SCAN: Duration = Duration::from_secs(10);

/// When an epoch was handed to the caller. A file may change between epochs, but not during one.
#[derive(Clone, Copy, Default)]
pub(super) enum EpochStart {
    /// Its first batches are loaded while the epoch before it ends.
    #[default]
    NotYet,
    At {
        instant: Instant,
        since_1970: Duration,
    },
}

impl EpochStart {
    pub fn now() -> Self {
        Self::At { instant: Instant::now(), since_1970: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    /// Whether the epoch had begun when a file came to be `changed`, having last been seen otherwise at `confirmed`.
    fn precedes_change(self, confirmed: Instant, changed: Stamp) -> bool {
        let Self::At { instant, since_1970 } = self else { return false };
        let now = since_1970 + instant.elapsed();
        confirmed >= instant || (since_1970.as_nanos() as i128..=now.as_nanos() as i128).contains(&changed.modified)
    }
}

/// A video whose index is at hand. Its reader is made on first use, since a clip from the cache needs none.
pub(super) struct OpenVideo {
    source: Source,
    storage: Arc<dyn Storage>,
    indexes: Arc<Indexes>,
    lasting_name: LastingName,
    image_stamps: Option<Arc<ImageStamps>>,
    /// What the indexes were counted as, on opening.
    counted_bytes: usize,
    reader: Option<Reader>,
    opening: Duration,
    /// It was opened ahead of its worker.
    is_fetched: bool,
}

impl OpenVideo {
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn stamp(&self) -> Stamp {
        self.indexes.stamp
    }

    /// For a folder, whose own stamp does not cover what its images hold.
    pub fn image_stamps(&self) -> Option<&Arc<ImageStamps>> {
        self.image_stamps.as_ref()
    }

    /// See [`Source::lasting_name`].
    pub fn lasting_name(&self) -> Option<&[u8]> {
        self.lasting_name.get_or_init(|| self.source.lasting_name()).as_deref()
    }

    /// For a video that now waits for its worker, as do too many for each to keep its file open.
    pub fn close(&mut self) -> Result<()> {
        self.is_fetched = true;
        self.reader.iter().try_for_each(Reader::close)?;
        self.storage.close()
    }

    pub fn index(&self) -> &Arc<VideoIndex> {
        &self.indexes.video
    }

    pub fn frame_files(&self) -> Option<&Arc<FrameFiles>> {
        self.indexes.frame_files()
    }

    /// Those since the last call, with this thread's time under locks.
    pub fn take_stats(&mut self) -> Stats {
        let mut stats = self.reader.as_mut().map(|reader| std::mem::take(&mut reader.stats)).unwrap_or_default();
        stats.open += std::mem::take(&mut self.opening);
        stats.locked += take_time_locked();
        stats
    }
}

/// It is looked up once for each state of a file, as that takes a call for each folder on its path.
type LastingName = Arc<OnceLock<Option<Vec<u8>>>>;

#[derive(Clone)]
struct KnownVideo {
    indexes: Arc<Indexes>,
    lasting_name: LastingName,
    /// What is counted for it.
    bytes: usize,
    /// When the file was last found to be as the indexes describe it.
    confirmed: Instant,
}

pub(super) struct Readers {
    settings: ReadSettings,
    known: Mutex<HashMap<Source, KnownVideo>>,
    /// It changes only while `known` is locked.
    known_bytes: AtomicUsize,
    most_bytes: usize,
    spill: Arc<Spill>,
    /// The files that are being indexed.
    scans: Mutex<HashSet<Source>>,
    /// Each reader that is taken replaces one here, so there are never more than workers.
    idle: Mutex<VecDeque<Box<Reader>>>,
}

/// The sole right to index a file.
struct Scan<'a> {
    readers: &'a Readers,
    source: &'a Source,
}

impl Drop for Scan<'_> {
    fn drop(&mut self) {
        lock_shared(&self.readers.scans).remove(self.source);
    }
}

impl Readers {
    pub fn new(settings: ReadSettings) -> Self {
        Self {
            settings,
            known: Mutex::default(),
            known_bytes: AtomicUsize::new(0),
            most_bytes: INDEX_MEMORY_BYTES,
            spill: Arc::new(Spill::new(std::env::temp_dir())),
            scans: Mutex::default(),
            idle: Mutex::default(),
        }
    }

    /// Whether calls on local files have lately had to wait, as on a network file system.
    pub fn are_files_slow(&self) -> bool {
        self.settings.latency.is_high()
    }

    /// Whether this video is better read ahead of its worker.
    pub fn is_slow(&self, source: &Source) -> bool {
        source.is_remote() || self.are_files_slow() && source.container_path().is_some()
    }

    /// Finds out from one file whether they [are slow](Self::are_files_slow), before any is read.
    pub fn probe(&self, source: &Source) {
        if let Some(file) = source.container_path().map(Source::from) {
            // A failure shows when the video is loaded.
            let open = || drop(self.settings.latency.time(|| file.open()));
            open();
            open();
        }
    }

    /// It reads nothing if the video's index is known.
    pub fn open(&self, source: &Source, epoch_start: EpochStart) -> Result<OpenVideo> {
        let started = Instant::now();
        // Opened even if a reader is at hand, to see that the name still means the same file.
        let opened = match source.container_path() {
            Some(_) => self.settings.latency.time(|| source.open())?,
            None => source.open()?,
        };
        let storage = source.buffered(opened, self.settings.latency.clone());
        let (known, reader) = match self.recall(source, storage.stamp(), epoch_start)? {
            Some(known) => (known, None),
            None => self.scan(source, &storage, epoch_start)?,
        };
        let folder = source.path().zip(known.indexes.frame_files());
        Ok(OpenVideo {
            source: source.clone(),
            storage,
            image_stamps: folder.map(|(path, files)| Arc::new(ImageStamps::new(path, files.clone()))),
            indexes: known.indexes,
            lasting_name: known.lasting_name,
            counted_bytes: known.bytes,
            reader,
            opening: started.elapsed(),
            is_fetched: false,
        })
    }

    pub fn reader<'a>(&self, video: &'a mut OpenVideo) -> Result<&'a mut Reader> {
        let reader = match video.reader.take().or_else(|| self.take_idle(Some(&video.indexes))) {
            Some(reader) => reader,
            None => {
                let started = Instant::now();
                let reader = self.new_reader(&video.source, &video.storage, Some(video.indexes.clone()))?;
                video.opening += started.elapsed();
                reader
            }
        };
        Ok(video.reader.insert(reader))
    }

    pub fn give_back(&self, video: OpenVideo) {
        if video.counted_bytes != bytes_of(&video.indexes) {
            self.count_again(&video.source);
        }
        // The number of fetched readers is not bounded by the workers. One of a folder has no place in a stream to keep,
        // and may hold a picture of an image that changes.
        let is_worth_keeping = !video.is_fetched && !video.source.is_remote() && video.storage.images().is_none();
        if let Some(mut reader) = video.reader.filter(|_| is_worth_keeping).map(Box::new) {
            reader.stats = Stats::default();
            lock_shared(&self.idle).push_back(reader);
        }
    }

    /// Without a reader that has these indexes, it closes the oldest.
    fn take_idle(&self, indexes: Option<&Arc<Indexes>>) -> Option<Reader> {
        let mut idle = lock_shared(&self.idle);
        let same = indexes.and_then(|indexes| idle.iter().position(|reader| Arc::ptr_eq(reader.indexes(), indexes)));
        let reader = idle.remove(same.unwrap_or(0));
        drop(idle);
        reader.filter(|_| same.is_some()).map(|reader| *reader)
    }

    fn new_reader(&self, source: &Source, storage: &Arc<dyn Storage>, known: Option<Arc<Indexes>>) -> Result<Reader> {
        let bytes = self.known_bytes.load(Ordering::Relaxed);
        let is_kept = known.is_some() || bytes < self.most_bytes;
        let spill = (is_kept && bytes >= self.most_bytes / 2).then(|| self.spill.clone());
        let mut reader =
            Reader::open(source, storage.clone(), &ReadSettings { spill, ..self.settings.clone() }, known)?;
        reader.stats = Stats::default();
        Ok(reader)
    }

    /// Waits while another thread indexes this local file, if what that finds will be remembered.
    fn wait_to_scan<'a>(&'a self, source: &'a Source) -> Result<Option<Scan<'a>>> {
        let started = Instant::now();
        let is_shared = source.container_path().is_some() && self.known_bytes.load(Ordering::Relaxed) < self.most_bytes;
        while is_shared && started.elapsed() < PATIENCE_FOR_A_SCAN {
            if lock_shared(&self.scans).insert(source.clone()) {
                return Ok(Some(Scan { readers: self, source }));
            }
            interrupt::check()?;
            std::thread::sleep((started.elapsed() / 8).max(Duration::from_micros(100)));
        }
        Ok(None)
    }

    /// With the reader that made the indexes, unless another thread was first.
    fn scan(
        &self,
        source: &Source,
        storage: &Arc<dyn Storage>,
        epoch_start: EpochStart,
    ) -> Result<(KnownVideo, Option<Reader>)> {
        let _scan = self.wait_to_scan(source)?;
        if let Some(known) = self.recall(source, storage.stamp(), epoch_start)? {
            return Ok((known, None));
        }
        self.take_idle(None);
        let reader = self.new_reader(source, storage, None)?;
        Ok((self.remember(source, reader.indexes()), Some(reader)))
    }

    /// What is known of the file as it is `now`.
    fn recall(&self, source: &Source, now: Stamp, epoch_start: EpochStart) -> Result<Option<KnownVideo>> {
        let mut videos = lock_shared(&self.known);
        let Some(known) = videos.get_mut(source) else { return Ok(None) };
        let then = known.indexes.stamp;
        if then == now {
            known.confirmed = Instant::now();
            return Ok(Some(known.clone()));
        }
        if now.is_other_version_than(then) && epoch_start.precedes_change(known.confirmed, now) {
            let how = if now.len < then.len { "truncated or replaced" } else { "replaced" };
            return Err(Error::new(ErrorKind::Changed, format!("the file was {how} during the epoch")).in_file(source));
        }
        Ok(None)
    }

    /// For a video whose audio has been indexed since it was remembered.
    fn count_again(&self, source: &Source) {
        if let Some(known) = lock_shared(&self.known).get_mut(source) {
            let bytes = bytes_of(&known.indexes);
            self.known_bytes.fetch_add(bytes - std::mem::replace(&mut known.bytes, bytes), Ordering::Relaxed);
        }
    }

    fn remember(&self, source: &Source, indexes: &Arc<Indexes>) -> KnownVideo {
        let bytes = bytes_of(indexes);
        let video =
            KnownVideo { indexes: indexes.clone(), lasting_name: Arc::default(), bytes, confirmed: Instant::now() };
        let mut videos = lock_shared(&self.known);
        let outdated = videos.remove(source);
        let mut total = self.known_bytes.load(Ordering::Relaxed) - outdated.as_ref().map_or(0, |old| old.bytes);
        if total < self.most_bytes {
            total += bytes;
            videos.insert(source.clone(), video.clone());
        }
        self.known_bytes.store(total, Ordering::Relaxed);
        // The outdated indexes are freed without the lock.
        drop(videos);
        video
    }
}

fn bytes_of(indexes: &Indexes) -> usize {
    const BYTES_OF_AN_ENTRY: usize = 1024;
    indexes.heap_bytes() + BYTES_OF_AN_ENTRY
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::media::plan::{Afterwards, Plan};

    #[test]
    fn past_its_memory_for_indexes_it_still_scans_each_file_once_and_reads_the_same() {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/files");
        let folder = tempfile::tempdir().unwrap();
        let long = folder.path().join("long.mp4");
        let mut ffmpeg = std::process::Command::new("ffmpeg");
        ffmpeg.args("-nostdin -v error -stream_loop 39 -i".split(' ')).arg(corpus.join("h264_b_pyramid.mp4"));
        assert!(ffmpeg.args(["-c", "copy"]).arg(&long).status().expect("run the tests through ./dev").success());
        let links: Vec<_> = (0..8).map(|number| folder.path().join(format!("{number}.mp4"))).collect();
        links.iter().for_each(|link| std::fs::hard_link(&long, link).unwrap());

        let load = |readers: &Readers, path: &Path| {
            let mut video = readers.open(&path.into(), EpochStart::NotYet).unwrap();
            let was_scanned = video.reader.is_some();
            let reader = readers.reader(&mut video).unwrap();
            let plan = Plan::new(reader.index(), [2700], Afterwards::Nothing);
            let pixels = reader.frame(&plan, 2700).unwrap().picture.packed_bytes().unwrap();
            let sound = reader.audio(800_000..801_000, 8000, 1).unwrap().unwrap().channels;
            readers.give_back(video);
            (was_scanned, (pixels, sound))
        };
        let roomy = Readers::new(ReadSettings::default());
        let (_, expected) = load(&roomy, &long);
        let bytes_of_one = roomy.known_bytes.load(Ordering::Relaxed);
        assert!(bytes_of_one < 3000 * 20, "{bytes_of_one}");

        let readers = Readers { most_bytes: 4 * bytes_of_one, ..Readers::new(ReadSettings::default()) };
        for is_first_epoch in [true, false] {
            assert!(links.iter().all(|link| load(&readers, link) == (is_first_epoch, expected.clone())));
        }
        assert!(readers.known_bytes.load(Ordering::Relaxed) < readers.most_bytes);

        // With nowhere to spill, the files that do not fit are scanned again.
        let spill = Arc::new(Spill::new(folder.path().join("missing")));
        let readers = Readers { most_bytes: 2 * bytes_of_one, spill, ..Readers::new(ReadSettings::default()) };
        for scans in [4, 2] {
            let loaded: Vec<_> = links[..4].iter().map(|link| load(&readers, link)).collect();
            assert!(loaded.iter().all(|(_, clip)| *clip == expected));
            assert_eq!(loaded.iter().filter(|(was_scanned, _)| *was_scanned).count(), scans);
        }
    }
}
