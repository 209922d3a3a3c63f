//! Re-encodes a dataset once into the shape that loads fastest.

mod copy;
mod exact;
mod folder;
mod line;
mod lines_file;
mod listing;
mod merge;
mod object;
mod owners;
mod playback;
mod privacy;
mod provenance;
mod quality;
mod sharing;
mod timing;
mod transcode;
mod workload;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use self::copy::{Copier, Destination, Placement};
use self::folder::Claim;
use self::listing::Listing;
use self::owners::{Owner, Owners, key_of};
use self::quality::CopySettings;
use self::workload::{Video, Workload};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::interrupt;
use crate::base::limits::Limits;
use crate::base::parallel::{self, cores};
use crate::base::source::{Source, refuse_tilde};
use crate::base::tolerance::Tolerance;
use crate::catalog::Catalog;
use crate::config::{LoaderTables, Rank};
use crate::media::decode::ReadSettings;

/// Re-encodes a dataset into H.264 with frequent keyframes and many frames that can be skipped.
///
/// Copies keep their frame count, times, orientation, audio sync and, but for HDR, colours. Each is read back
/// and compared before it gets its name. The output folder opens as a [`Catalog`] with the same
/// entries: their labels, segments, splits, fields, boxes, crops, named videos and views. Masks and depth are copied
/// losslessly. A second run makes only what is missing, damaged or outdated.
///
/// ```
/// use tch_video::{Catalog, Entry, Label, Preparation};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let out = folder.path();
/// # let video = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/no_audio.mp4");
/// let originals = Catalog::from_entries([Entry::new(video).with_label(Label::Class(3))])?;
/// let report = Preparation::new().short_side(48).run(&originals, out)?;
/// assert!(report.failures.is_empty());
///
/// let copies = Catalog::open(out)?;
/// assert_eq!(copies.get(0).unwrap().label(), &Label::Class(3));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone)]
pub struct Preparation {
    settings: CopySettings,
    /// As the user said it. `settings` has what holds if the dataset is silent too.
    tone_map: Option<bool>,
    workers: usize,
    rank: Rank,
    limits: Option<Limits>,
    on_progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

/// The outcome of [`Preparation::run`], for this rank's share of the videos.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PreparationReport {
    /// The copies, in the catalog's order.
    pub videos: Vec<PreparedVideo>,
    /// Why each of the other videos has none.
    pub failures: Vec<Error>,
}

/// One copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PreparedVideo {
    /// The original.
    pub source: Source,
    /// The copy.
    pub path: PathBuf,
    /// The original's size.
    pub source_bytes: u64,
    /// The copy's size.
    pub bytes: u64,
    /// In dB, over all frames in RGB, against the original at the copy's size. `None` if an earlier run made the copy.
    pub psnr: Option<f64>,
}

impl Default for Preparation {
    fn default() -> Self {
        Self {
            settings: CopySettings {
                short_side: None,
                crf: 20.0,
                min_psnr: 38.0,
                tolerance: Tolerance::Strict,
                tone_map: true,
            },
            tone_map: None,
            workers: cores(),
            rank: Rank::default(),
            limits: None,
            on_progress: None,
        }
    }
}

impl Preparation {
    /// The defaults: full size, and at least 38 dB.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scales larger videos down to this shorter side. The longer is rounded to an even number.
    pub fn short_side(mut self, pixels: usize) -> Self {
        self.settings.short_side = Some(pixels);
        self
    }

    /// x264's rate factor to try first, from 1 (best) to 51. The default is 20.
    pub fn crf(mut self, crf: f64) -> Self {
        self.settings.crf = crf;
        self
    }

    /// A copy below this PSNR is made again at a higher quality. The default is 38 dB.
    pub fn min_psnr(mut self, decibels: f64) -> Self {
        self.settings.min_psnr = decibels;
        self
    }

    /// Videos that are encoded at a time. The default is one for each core.
    pub fn workers(mut self, threads: usize) -> Self {
        self.workers = threads;
        self
    }

    /// Makes only this rank's share of the copies. The default is all of them.
    ///
    /// Give every rank the same catalog, settings and folder. They may run at once or in any order. The folder opens
    /// once the last is done, and is then as one process would have left it.
    pub fn rank(mut self, rank: Rank) -> Self {
        self.rank = rank;
        self
    }

    /// How many of a video's frames may have a damaged picture or damaged audio. The default is none, since a copy does
    /// not mark them.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// Whether HDR videos (HLG and PQ) are mapped to BT.709. By default they are, unless the dataset's `loader` table
    /// turns `tone_map` off. Otherwise a copy holds the stored signal, in 8 bits.
    pub fn tone_map(mut self, tone_map: bool) -> Self {
        self.tone_map = Some(tone_map);
        self
    }

    /// Bounds on frame size and frame count. The default is those of the dataset's `loader` table, if it has any.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Is called from a worker after each video, with the number that are done and the total.
    pub fn on_progress(mut self, callback: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Arc::new(callback));
        self
    }

    /// Writes each video to its relative path below `folder`, as `.mp4`. One that fails is reported and does not stop
    /// the others. Originals, other videos' copies and files that were not made this way are never replaced, and the
    /// rows of earlier runs stay. Until the run ends, the folder does not open as a dataset.
    ///
    /// # Errors
    ///
    /// Before any copy is written: if a setting is out of range, two videos would get one name, a copy would land on
    /// an original, the folder holds labels that do not go with these, or another run is using it. Later, if a
    /// file cannot be written, as on a full disk: the folder stays unfinished.
    pub fn run(&self, catalog: &Catalog, folder: impl AsRef<Path>) -> Result<PreparationReport> {
        let root = folder.as_ref();
        require!(Source::from(root).path().is_some(), "the output folder must be a local one, and not a URL");
        refuse_tilde(root)?;
        self.settings.validate()?;
        require!((1..=1024).contains(&self.workers), "there must be from 1 to 1024 workers, not {}", self.workers);
        let table = LoaderTables::config_of(catalog);
        let limits = self.limits.or(table.limits).unwrap_or_default();
        let tone_map = self.tone_map.or(table.tone_map).unwrap_or(self.settings.tone_map);
        let settings = CopySettings { tone_map, ..self.settings };
        let workload = Workload::plan(catalog, root, &settings.to_string())?;
        let (listed, owners) = folder::survey(root, &workload).map(|Listing { paths, owners, .. }| (paths, owners))?;
        let claim = Claim::take(root, &workload, self.rank)?;

        // x264's output depends on its threads, so their number goes by the whole workload and not by the share.
        let threads = (self.workers / workload.videos.len().max(1)).max(1);
        let reading = ReadSettings { threads, limits, tone_map, ..Default::default() };
        let share: Vec<&Video> =
            workload.videos.iter().skip(self.rank.index()).step_by(self.rank.world_size()).collect();
        let done = AtomicUsize::new(0);
        let write_failure = OnceLock::new();
        let outcomes = parallel::map(share.len(), self.workers, |number| {
            if write_failure.get().is_some() || interrupt::check().is_err() {
                return None;
            }
            let Video { source, path, clocks } = share[number];
            let destination = Destination {
                path: &root.join(path),
                has_lines: listed.contains(path),
                owner: owners.get(&key_of(path)),
            };
            let outcome = Copier::open(source, clocks, &settings, &reading)
                .and_then(|copier| prepare(&copier, source, &destination, root))
                .map_err(|error| error.in_file(source));
            if let Err(error) = &outcome
                && error.kind() == ErrorKind::Io
                && error.file() == Some(&destination.path.to_string_lossy())
            {
                write_failure.get_or_init(|| error.clone());
            }
            if let Some(tell) = &self.on_progress {
                tell(done.fetch_add(1, Ordering::Relaxed) + 1, share.len());
            }
            Some(outcome)
        });
        interrupt::check()?;
        // That is no fault of a video, so a folder without the rest would not be the dataset.
        if let Some(error) = write_failure.into_inner() {
            let message = format!("{}; the folder stays unfinished until `prepare` is run again", error.message());
            return Err(Error::new(error.kind(), message).in_file(error.file().unwrap_or_default()).quoting(error));
        }

        let mut report = PreparationReport::default();
        let mut made = Owners::new();
        for (video, outcome) in share.iter().zip(outcomes.into_iter().flatten()) {
            match outcome {
                Ok((copy, original)) => {
                    made.insert(key_of(&video.path), original);
                    report.videos.push(copy);
                }
                Err(error) => report.failures.push(error),
            }
        }
        claim.finish(&made)?;
        Ok(report)
    }
}

fn prepare(copier: &Copier, source: &Source, destination: &Destination, root: &Path) -> Result<(PreparedVideo, Owner)> {
    let path = destination.path;
    let psnr =
        if copier.can_keep(destination)? { None } else { Some(copier.make(path, privacy::limit_for(source, root))?) };
    let bytes = path.metadata().map_err(|cause| Error::io("read the copy", cause).in_file(path.display()))?.len();
    let source_bytes = copier.source_bytes();
    let copy = PreparedVideo { source: source.clone(), path: path.to_owned(), source_bytes, bytes, psnr };
    let sizes = Some(copier.sizes(destination.owner)?);
    let Placement { start_sec, unmatched } = copier.placement();
    Ok((copy, Owner { identity: copier.identity()?, sizes, start_sec, unmatched }))
}

impl fmt::Debug for Preparation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Preparation");
        fields
            .field("short_side", &self.settings.short_side)
            .field("crf", &self.settings.crf)
            .field("min_psnr", &self.settings.min_psnr)
            .finish_non_exhaustive()
    }
}
