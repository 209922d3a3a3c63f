//! A dataset, and the epochs that it gives.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::builder::BuilderOf;
use super::clip_info::ClipInfo;
use super::collate::converted;
use super::core::DatasetCore;
use super::epoch::{Delivery, EpochOf, EpochsOf};
use super::resume::{Progress, ResumeState};
use crate::base::array::{Array, Framework};
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Label, quoted};
use crate::config::{ClipRequest, Settings, Videos, View};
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
pub struct DatasetOf<T = Array> {
    pub(super) core: Arc<DatasetCore>,
    pub(super) delivery: Delivery<T>,
}

impl<T> Clone for DatasetOf<T> {
    fn clone(&self) -> Self {
        Self { core: self.core.clone(), delivery: self.delivery.clone() }
    }
}

impl<T: Framework> BuilderOf<T> {
    /// Checks the settings and makes the dataset.
    ///
    /// # Errors
    ///
    /// As [`resolve`](Self::resolve). Also if there are no batches, the device is not available, or more videos are
    /// missing or fill no bucket than the failure budget allows. With several ranks, also if a video that must be
    /// opened to count its clips or to find its bucket cannot be read.
    pub fn build(self) -> Result<DatasetOf<T>> {
        let settings = self.resolve()?;
        let delivery = self.delivery?;
        let allocator = delivery.as_ref().and_then(|destination| destination.allocator());
        // A copy to a device must be queued by the thread that uses it.
        let conversion = if delivery.is_some() { converted::<Array> } else { converted::<T> };
        let core = DatasetCore::new(settings, self.hooks, self.counter, allocator, conversion)?;
        Ok(DatasetOf { core: Arc::new(core), delivery })
    }
}

impl<T: Framework> DatasetOf<T> {
    /// A dataset that samples clips from a catalog's videos.
    pub fn builder(catalog: Catalog) -> BuilderOf<T> {
        BuilderOf::new(Videos::Catalog(catalog))
    }

    /// A dataset of these clips, in this order unless shuffled. Without buckets, neighbours that name one video are
    /// decoded in one pass.
    ///
    /// A request that fails is reported and left out, within the failure budget. Only if you set [`Mode::Training`](crate::Mode::Training) is
    /// it replaced by another, which is marked `is_substitute`. Several ranks and MixUp need every row, so without a
    /// mode it ends their epoch with an error.
    pub fn from_requests(requests: impl IntoIterator<Item = ClipRequest>) -> BuilderOf<T> {
        BuilderOf::new(Videos::Requests(requests.into_iter().collect()))
    }

    /// Starts loading an epoch, and no other. Its number, with the seed, decides every random choice.
    pub fn epoch(&self, epoch: u64) -> EpochOf<T> {
        EpochOf::alone(&self.core, self.delivery.clone(), Progress::start_of(epoch, &self.core.timetable))
    }

    /// These epochs in turn, with the batches that [`epoch`](Self::epoch) gives. Workers go straight on from one to
    /// the next, so that its first batches are ready when they are wanted.
    pub fn epochs(&self, epochs: Range<u64>) -> EpochsOf<T> {
        EpochsOf::new(
            &self.core,
            self.delivery.clone(),
            Progress::start_of(epochs.start, &self.core.timetable),
            epochs.end,
        )
    }

    /// The state before an epoch's first batch. Nothing is loaded.
    pub fn state_before(&self, epoch: u64) -> ResumeState {
        Progress::start_of(epoch, &self.core.timetable).state(&self.core.settings)
    }

    /// Goes on with an epoch: the batches are those that were still to come, at any worker count.
    ///
    /// Training can go on with another number of ranks, and then with another batch size too. The ranks share the
    /// samples that were still to come.
    ///
    /// # Errors
    ///
    /// If the state comes from a later release, or from a dataset with another catalog, seed, order, weights,
    /// cameras, number of clips or `drop_last`. With as many ranks, also for another batch size or shuffle buffer.
    pub fn resume(&self, state: &ResumeState) -> Result<EpochOf<T>> {
        Ok(EpochOf::alone(
            &self.core,
            self.delivery.clone(),
            state.progress_in(&self.core.settings, &self.core.timetable)?,
        ))
    }

    /// As [`epochs`](Self::epochs), for the rest of a state's epoch and then those before epoch `end`.
    ///
    /// # Errors
    ///
    /// As [`resume`](Self::resume).
    pub fn resume_epochs(&self, state: &ResumeState, end: u64) -> Result<EpochsOf<T>> {
        Ok(EpochsOf::new(
            &self.core,
            self.delivery.clone(),
            state.progress_in(&self.core.settings, &self.core.timetable)?,
            end,
        ))
    }

    /// How much faster a run of this many epochs would load with a [`ClipCache`](crate::ClipCache), for some sizes.
    ///
    /// It is a rough estimate from the indexes of up to 16 videos, and decodes nothing. It is empty if none of those
    /// can be opened, or for fewer than two epochs.
    #[cfg(feature = "cli")]
    pub(crate) fn forecast_clip_cache(&self, epochs: u64) -> Vec<super::CacheForecast> {
        if epochs < 2 {
            return Vec::new();
        }
        super::caching::forecast(self.settings(), &self.core.worker.readers, &self.core.timetable.schedule, epochs)
    }

    /// The number of batches in an epoch on this rank. It can vary a little between epochs with streams, a token
    /// budget, or buckets in a weighted order: this is for epoch 0, and [`EpochOf::batch_count`] for any.
    pub fn batch_count(&self) -> usize {
        self.core.batch_count
    }

    /// The number of clips in an epoch on this rank. Each crop and copy of a clip counts, but a sample's views count once.
    /// With buckets, it is for epoch 0.
    pub fn clip_count(&self) -> usize {
        self.core.clip_count
    }

    /// What it does.
    pub fn settings(&self) -> &Settings {
        &self.core.settings
    }

    /// The videos, with their labels and class names.
    pub fn catalog(&self) -> &Catalog {
        &self.settings().catalog
    }

    /// The number of outputs that a classifier needs. It vouches that [`labels`](crate::engine::BatchOf::labels) suits a cross-entropy loss.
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
        &self.settings().frames
    }

    /// The transform, as the builder or `datasets.toml` set it.
    pub fn transform(&self) -> &Transform {
        &self.settings().transform
    }

    /// The views, as the builder or `datasets.toml` set them.
    pub fn views(&self) -> &[View] {
        &self.settings().views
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
        self.core
            .worker
            .dry_run(video_id, &self.core.timetable)
            .map_err(|error| error.in_file(self.catalog().source(video_id)))
    }

    /// The buckets, as the builder or `datasets.toml` set them.
    pub fn buckets(&self) -> &[Bucket] {
        &self.settings().buckets
    }

    /// The bucket of the entry with this index. `None` if it fills none, or there are none.
    pub fn bucket_of(&self, video_id: usize) -> Option<Bucket> {
        let bucketing = self.core.timetable.schedule.buckets.as_ref().filter(|_| video_id < self.catalog().len())?;
        Some(self.buckets()[bucketing.bucket_of(video_id)?])
    }

    /// The scale and the offset that undo [`normalize_fields`](BuilderOf::normalize_fields) for a field of the entry with
    /// this index: `value * scale + offset`. Keep them with a policy, for when there is no batch.
    ///
    /// # Errors
    ///
    /// If there is no such entry, or the field is not normalised.
    pub fn scale_and_offset(&self, field: &str, video_id: usize) -> Result<(T, T)> {
        let catalog = self.catalog();
        require!(video_id < catalog.len(), "there is no entry {video_id}: the catalog has {}", catalog.len());
        let inverse = self.settings().field(field).map(|it| it.inverse(catalog, video_id)).transpose()?.flatten();
        let [scale, offset] =
            inverse.ok_or_else(|| Error::argument(format!("normalize_fields has no {}", quoted(field))))?;
        Ok((T::from_array(scale)?, T::from_array(offset)?))
    }

    /// The indices of the entries whose file was missing when the dataset was built.
    pub fn missing(&self) -> &[usize] {
        &self.core.missing
    }
}

impl<T: Framework> fmt::Debug for DatasetOf<T> {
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
