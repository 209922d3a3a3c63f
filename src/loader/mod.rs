//! Many videos, loaded ahead into batches.
//!
//! A sample is one or more `views`, each a clip of one of its `cameras`.
//! It goes through four stages: `crate::loader::schedule`, `plan`, `execute` and `collate`. An `epoch` takes batches
//! from its `feed`, which starts a `job` for each video. A job has the `loader` plan and execute its samples, and
//! asks `substitute` what to try when one fails. With a clip cache, `caching` stands between the plan and the pass.

mod batch;
mod box_fields;
mod buckets;
mod budget;
mod build;
mod builder;
mod cache_folder;
mod caching;
mod cameras;
mod clip_info;
mod collate;
mod core;
mod count;
mod epoch;
mod execute;
mod feed;
mod hook;
mod job;
mod mode;
mod order;
mod plan;
mod readers;
mod report;
mod request;
mod resume;
mod sample;
mod schedule;
mod slips;
mod substitute;
mod videos;
mod views;
mod worker;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use batch::{Batch, Mask};
pub use builder::ClipDatasetBuilder;
pub use caching::CacheForecast;
pub use clip_info::ClipInfo;
pub use epoch::{Epoch, Epochs};
pub use report::{EpochReport, Fault};
pub use request::ClipRequest;
pub use resume::ResumeState;
pub use sample::{Generator, Sample};

use self::builder::Videos;
use self::core::DatasetCore;
use self::resume::Progress;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Label};
use crate::config::{Config, Mode, View};
use crate::media::sampling::{Bucket, Frames};
use crate::media::transform::Transform;

/// Batches of clips, loaded ahead on worker threads. Cloning is cheap, and clones share their
/// workers, memory and indexes.
///
/// A batch depends on the seed, the epoch and its position alone, never on workers or timing.
///
/// ```
/// use tch_video::{Catalog, ClipDataset, Frames, KINETICS, Transform};
/// # let videos = "tests/corpus/files/h264_baseline.mp4";
///
/// let dataset = ClipDataset::builder(Catalog::open(videos)?)
///     .frames(Frames::strided(16, 4))
///     .transform(Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS))
///     .batch_size(8)
///     .build()?;
/// for epoch in dataset.epochs(0..3) {
///     for batch in epoch {
///         let batch = batch?;
///         println!("{:?} {:?}", batch.video.size(), batch.labels.size());
///     }
/// }
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone)]
pub struct ClipDataset(Arc<DatasetCore>);

impl ClipDatasetBuilder {
    /// Checks the settings and makes the dataset.
    ///
    /// # Errors
    ///
    /// If a setting is out of range or contradicts another, the splits leave the [mode](Self::resolved_mode) open,
    /// there are no videos or no batches, the device is not available, or more videos are missing or fill no bucket
    /// than the failure budget allows. With several ranks, also if a video that must be opened to count its clips or
    /// to find its bucket cannot be read.
    pub fn build(self) -> Result<ClipDataset> {
        Ok(ClipDataset(Arc::new(build::build(self)?)))
    }

    /// The mode that the dataset will have: the one that is set, or else evaluation for held-out splits such as `val`
    /// and `test`, and training for anything else.
    ///
    /// # Errors
    ///
    /// If none is set, and the catalog has splits that may be for different ends, such as `train` and `val`.
    pub fn resolved_mode(&self) -> Result<Mode> {
        match (self.settings.mode, &self.videos) {
            (Some(mode), _) => Ok(mode),
            (None, Videos::Catalog(catalog)) => mode::of_splits(catalog),
            (None, Videos::Requests(_)) => Ok(Mode::Training),
        }
    }
}

impl ClipDataset {
    /// A dataset that samples clips from a catalog's videos.
    pub fn builder(catalog: Catalog) -> ClipDatasetBuilder {
        let settings = crate::config::LoaderTables::config_of(&catalog);
        ClipDatasetBuilder::new(Videos::Catalog(catalog), settings)
    }

    /// A dataset of these clips, in this order unless shuffled. Neighbours that name one video are decoded in one pass.
    ///
    /// A request that fails is reported and left out, within the failure budget. Only if you set [`Mode::Training`] is
    /// it replaced by another, which is marked `is_substitute`. Several ranks and MixUp need every row, so without a
    /// mode it ends their epoch with an error.
    pub fn from_requests(requests: impl IntoIterator<Item = ClipRequest>) -> ClipDatasetBuilder {
        ClipDatasetBuilder::new(Videos::Requests(requests.into_iter().collect()), Config::default())
    }

    /// Starts loading an epoch, and no other. Its number, with the seed, decides every random choice.
    pub fn epoch(&self, epoch: u64) -> Epoch {
        Epoch::alone(&self.0, Progress::start_of(epoch))
    }

    /// These epochs in turn, with the batches that [`epoch`](Self::epoch) gives. Workers go straight on from one to
    /// the next, so that its first batches are ready when they are wanted.
    pub fn epochs(&self, epochs: Range<u64>) -> Epochs {
        Epochs::new(&self.0, Progress::start_of(epochs.start), epochs.end)
    }

    /// Goes on with an epoch: the batches are those that were still to come, at any worker count.
    ///
    /// # Errors
    ///
    /// If the state comes from a later release, or from a dataset with another catalog, seed, order, weights,
    /// number of clips, batch size, `drop_last` or world size.
    pub fn resume(&self, state: &ResumeState) -> Result<Epoch> {
        Ok(Epoch::alone(&self.0, state.progress_in(self.0.identity(), &self.0.loader.planner.catalog)?))
    }

    /// As [`epochs`](Self::epochs), for the rest of a state's epoch and then those before epoch `end`.
    ///
    /// # Errors
    ///
    /// As [`resume`](Self::resume).
    pub fn resume_epochs(&self, state: &ResumeState, end: u64) -> Result<Epochs> {
        Ok(Epochs::new(&self.0, state.progress_in(self.0.identity(), &self.0.loader.planner.catalog)?, end))
    }

    /// How much faster a run of this many epochs would load with a [`ClipCache`](crate::ClipCache), for some sizes.
    ///
    /// It is a rough estimate from the indexes of up to 16 videos, and decodes nothing. It is empty if none of those
    /// can be opened, or for fewer than two epochs.
    pub fn forecast_clip_cache(&self, epochs: u64) -> Vec<CacheForecast> {
        if epochs < 2 {
            return Vec::new();
        }
        caching::forecast(&self.0.loader.planner, &self.0.loader.readers, &self.0.schedule, epochs)
    }

    /// The number of batches in an epoch on this rank. With buckets it can vary a little between epochs in a
    /// weighted order: this is for epoch 0, and [`Epoch::batch_count`] for any.
    pub fn batch_count(&self) -> usize {
        self.0.batch_count
    }

    /// The number of clips in an epoch on this rank. Each crop and copy of a clip counts, but a sample's views count once.
    /// With buckets, it is for epoch 0.
    pub fn clip_count(&self) -> usize {
        self.0.clip_count
    }

    /// The videos, with their labels and class names.
    pub fn catalog(&self) -> &Catalog {
        &self.0.loader.planner.catalog
    }

    /// The number of outputs that a classifier needs. It vouches that [`Batch::labels`] suits a cross-entropy loss.
    ///
    /// # Errors
    ///
    /// Unless every video has exactly one class, and there are at least two. For other labels, see [`Catalog::classes`].
    pub fn class_count(&self) -> Result<usize> {
        const ADVICE: &str = "put each class's videos in a subfolder of its own, or list them with a `label` column";
        let catalog = self.catalog();
        for index in 0..catalog.len() {
            let problem = match catalog.label(index) {
                Label::Class(_) => continue,
                Label::None => "no class",
                Label::Classes(_) => "a list of classes",
                Label::Score(_) => "a score",
            };
            let message = format!("a classifier needs one class for each video, but this has {problem}: {ADVICE}");
            return Err(Error::argument(message).in_file(catalog.source(index)));
        }
        let classes = catalog.classes().len();
        require!(classes > 1, "a classifier needs at least two classes, but the videos have {classes}: {ADVICE}");
        Ok(classes)
    }

    /// The rule for a clip's frames, as the builder or `datasets.toml` set it.
    pub fn frames(&self) -> &Frames {
        &self.0.frames
    }

    /// The transform, as the builder or `datasets.toml` set it.
    pub fn transform(&self) -> &Transform {
        &self.0.transform
    }

    /// The views, as the builder or `datasets.toml` set them.
    pub fn views(&self) -> &[View] {
        &self.0.views
    }

    /// What a sample of the entry with this index could be, with a clip for each view. Its videos are opened, but
    /// nothing is decoded, so no frame is marked as damaged.
    ///
    /// # Errors
    ///
    /// If there is no such entry, it fills no bucket or is in the wrong one, one of its videos cannot be opened, or one is too small or too
    /// short for the random choices that were tried.
    pub fn dry_run(&self, video_id: usize) -> Result<Vec<ClipInfo>> {
        require!(
            video_id < self.catalog().len(),
            "there is no entry {video_id}: the catalog has {}",
            self.catalog().len()
        );
        self.0.loader.dry_run(video_id, self.0.seed).map_err(|error| error.in_file(self.catalog().source(video_id)))
    }

    /// The buckets, as the builder or `datasets.toml` set them.
    pub fn buckets(&self) -> &[Bucket] {
        &self.0.loader.buckets
    }

    /// The bucket of the entry with this index. `None` if it fills none, or there are none.
    pub fn bucket_of(&self, video_id: usize) -> Option<Bucket> {
        let bucketing = self.0.schedule.buckets.as_ref().filter(|_| video_id < self.catalog().len())?;
        Some(self.buckets()[bucketing.bucket_of(video_id)?])
    }

    /// The indices of the entries whose file was missing when the dataset was built.
    pub fn missing(&self) -> &[usize] {
        &self.0.missing
    }
}

impl fmt::Debug for ClipDataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ClipDataset({} videos, {} clips, {} batches)",
            self.catalog().len(),
            self.clip_count(),
            self.batch_count()
        )
    }
}
