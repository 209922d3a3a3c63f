//! Re-encodes a dataset once into the shape that loads fastest.

mod folder;
mod transcode;
mod yuv;

use std::collections::HashSet;
use std::fmt;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::folder::OutputFolder;
use self::transcode::{Quality, Transcoder};
use crate::atomic_file;
use crate::av::{Demuxer, Media};
use crate::catalog::Catalog;
use crate::decode::{ReadSettings, Reader};
use crate::error::{Error, Result, require};
use crate::limits::Limits;
use crate::parallel::{self, cores};
use crate::source::Source;
use crate::tolerance::Tolerance;

/// Starts the comment in every copy. The rest says what it was made from, and how.
const SIGNATURE: &str = "tch-video prepare";

/// Re-encodes a dataset into H.264 with frequent keyframes and many frames that can be skipped.
///
/// Copies keep their frame count, times, colours, orientation and audio sync, and each is read back
/// and compared before it gets its name. The output folder opens as a [`Catalog`] with the same
/// labels, segments and splits. A second run makes only what is missing or outdated.
///
/// ```no_run
/// use tch_video::{Catalog, Preparation};
///
/// let report = Preparation::new().short_side(360).run(&Catalog::open("videos")?, "prepared")?;
/// println!("{} copies, {} failures", report.videos.len(), report.failures.len());
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone)]
pub struct Preparation {
    short_side: Option<usize>,
    crf: f64,
    min_psnr: f64,
    workers: usize,
    tolerance: Tolerance,
    limits: Limits,
    on_progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

/// The outcome of [`Preparation::run`].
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
        let (tolerance, limits) = (Tolerance::Strict, Limits::default());
        Self { short_side: None, crf: 20.0, min_psnr: 38.0, workers: cores(), tolerance, limits, on_progress: None }
    }
}

impl Preparation {
    /// The defaults: full size, and at least 38 dB.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scales larger videos down to this shorter side. The longer is rounded to an even number.
    pub fn short_side(mut self, pixels: usize) -> Self {
        self.short_side = Some(pixels);
        self
    }

    /// x264's rate factor to try first, from 1 (best) to 51. The default is 20.
    pub fn crf(mut self, crf: f64) -> Self {
        self.crf = crf;
        self
    }

    /// A copy below this PSNR is made again at a higher quality. The default is 38 dB.
    pub fn min_psnr(mut self, decibels: f64) -> Self {
        self.min_psnr = decibels;
        self
    }

    /// Videos that are encoded at a time. The default is one for each core.
    pub fn workers(mut self, threads: usize) -> Self {
        self.workers = threads;
        self
    }

    /// How many of a video's frames may be damaged. The default is none, since a copy does not mark them.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Bounds on frame size and frame count.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Is called from a worker after each video, with the number that are done and the total.
    pub fn on_progress(mut self, callback: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Arc::new(callback));
        self
    }

    /// Writes each video to its relative path below `folder`, as `.mp4`. One that fails is reported
    /// and does not stop the others. Originals, and files that were not made this way, are never replaced.
    ///
    /// # Errors
    ///
    /// Before anything is written: if a setting is out of range, two videos would get one name, a
    /// copy would land on an original, or another run is using the folder.
    pub fn run(&self, catalog: &Catalog, folder: impl AsRef<Path>) -> Result<PreparationReport> {
        require!(self.short_side.is_none_or(|side| side >= 2), "the short side must be at least 2 pixels");
        require!((1.0..=51.0).contains(&self.crf), "the rate factor must be from 1 to 51, not {}", self.crf);
        require!(
            (0.0..=99.0).contains(&self.min_psnr),
            "the least PSNR must be from 0 to 99 dB, not {}",
            self.min_psnr
        );
        require!((1..=1024).contains(&self.workers), "there must be from 1 to 1024 workers, not {}", self.workers);
        self.tolerance.validated()?;
        let videos = folder::destinations(catalog, folder.as_ref())?;
        let output = OutputFolder::claim(folder.as_ref(), catalog)?;
        let settings = ReadSettings {
            threads: (self.workers / videos.len().max(1)).max(1),
            limits: self.limits,
            ..Default::default()
        };
        let done = AtomicUsize::new(0);
        let outcomes = parallel::map(videos.len(), self.workers, |number| {
            let (source, path) = &videos[number];
            let outcome = self.prepare(source, path, &settings).map_err(|error| error.in_file(source));
            self.on_progress.iter().for_each(|tell| tell(done.fetch_add(1, Ordering::Relaxed) + 1, videos.len()));
            outcome
        });
        let mut report = PreparationReport::default();
        for outcome in outcomes {
            match outcome {
                Ok(video) => report.videos.push(video),
                Err(error) => report.failures.push(error),
            }
        }
        output.write_labels(catalog, &report.videos.iter().map(|video| &*video.path).collect::<HashSet<_>>())?;
        Ok(report)
    }

    fn prepare(&self, source: &Source, path: &Path, settings: &ReadSettings) -> Result<PreparedVideo> {
        let storage = source.open()?;
        let (stamp, Self { short_side, crf, min_psnr, tolerance, .. }) = (storage.stamp(), self);
        let comment = format!(
            "{SIGNATURE} 1: {} bytes of {}; short side {}, crf {crf}, psnr {min_psnr}, tolerance {tolerance}",
            stamp.len,
            stamp.modified,
            short_side.unwrap_or(0)
        );
        let failed = |cause| Error::io(&format!("write {}", path.display()), cause);
        let made = |psnr| {
            let bytes = path.metadata().map_err(failed)?.len();
            Ok(PreparedVideo { source: source.clone(), path: path.to_owned(), source_bytes: stamp.len, bytes, psnr })
        };
        if path.symlink_metadata().is_ok() {
            let existing = Source::from(path).open().and_then(|copy| Demuxer::open(&copy, Media::Video, &self.limits));
            let found = existing.map(|demuxer| demuxer.comment()).unwrap_or_default();
            require!(
                found.starts_with(SIGNATURE),
                "{} exists and is not a prepared copy; move it away",
                path.display()
            );
            if found == comment {
                return made(None);
            }
        }
        let reader = Reader::open(source, storage, settings, None)?;
        let mut transcoder = Transcoder::new(reader, settings.clone(), self.short_side, self.tolerance)?;
        let mut quality = Quality { crf: self.crf, full_chroma: false };
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder).map_err(failed)?;
        loop {
            // It has no name, so a kill leaves nothing behind.
            let mut draft = tempfile::tempfile_in(folder).map_err(failed)?;
            transcoder.encode(&draft, quality, &comment)?;
            let psnr = transcoder.verify(&draft)?;
            match self.improved(quality, psnr) {
                Some(better) => quality = better,
                None => {
                    draft.rewind().map_err(failed)?;
                    atomic_file::write(path, draft)?;
                    return made(Some(psnr));
                }
            }
        }
    }

    /// `None` if the quality is enough, or cannot be raised.
    fn improved(&self, quality: Quality, psnr: f64) -> Option<Quality> {
        const CRF_FOR_A_DECIBEL: f64 = 1.8;
        // Beyond this it is the subsampled colour that holds the PSNR down.
        const LOWEST_USEFUL_CRF: f64 = 8.0;
        let crf = (quality.crf - (self.min_psnr + 0.3 - psnr) * CRF_FOR_A_DECIBEL).floor();
        match quality {
            _ if psnr >= self.min_psnr || quality.crf <= 1.0 && quality.full_chroma => None,
            Quality { crf: tried, full_chroma: false } if tried <= LOWEST_USEFUL_CRF => {
                Some(Quality { crf: self.crf, full_chroma: true })
            }
            Quality { full_chroma, .. } => {
                Some(Quality { crf: crf.max(if full_chroma { 1.0 } else { LOWEST_USEFUL_CRF }), full_chroma })
            }
        }
    }
}

impl fmt::Debug for Preparation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Preparation");
        fields
            .field("short_side", &self.short_side)
            .field("crf", &self.crf)
            .field("min_psnr", &self.min_psnr)
            .finish_non_exhaustive()
    }
}
