//! Many videos, loaded ahead into batches.

mod assemble;
mod batch;
mod builder;
mod collate;
mod epoch;
mod load;
mod readers;
mod recipe;
mod report;
mod request;
mod resume;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use batch::{Batch, ClipInfo, Sample};
pub use builder::ClipDatasetBuilder;
pub use epoch::Epoch;
pub use report::{EpochReport, Fault};
pub use request::ClipRequest;
pub use resume::ResumeState;

use self::builder::Videos;
use self::resume::PlanIdentity;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::sample::{Frames, Order, Scheme};
use crate::settings::{LoaderSettings, Mode};
use crate::tolerance::Tolerance;
use crate::transform::Transform;

/// Batches of clips, loaded ahead on worker threads. Cloning is cheap, and clones share their indexes.
///
/// A batch depends on the seed, the epoch and its position alone, never on workers or timing.
///
/// ```no_run
/// use tch_video::{Catalog, ClipDataset, Frames, KINETICS, Transform};
///
/// let dataset = ClipDataset::builder(Catalog::open("videos/train")?)
///     .frames(Frames::strided(16, 4))
///     .transform(Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS))
///     .batch_size(8)
///     .build()?;
/// for batch in dataset.epoch(0) {
///     let batch = batch?;
///     println!("{:?} {:?}", batch.video.size(), batch.labels.size());
/// }
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone)]
pub struct ClipDataset(Arc<Parts>);

struct Parts {
    recipe: Arc<recipe::Recipe>,
    scheme: Scheme,
    indexes: Arc<readers::IndexStore>,
    seed: u64,
    workers: usize,
    fetchers: usize,
    prefetch: usize,
    failure_budget: Tolerance,
    clip_count: usize,
    missing: Vec<usize>,
    /// Computed on first use, since it reads the whole catalog.
    fingerprint: OnceLock<u64>,
}

impl ClipDataset {
    /// A dataset that samples clips from a catalog's videos.
    pub fn builder(catalog: Catalog) -> ClipDatasetBuilder {
        let settings = catalog.settings().clone();
        ClipDatasetBuilder::new(Videos::Catalog(catalog), settings)
    }

    /// A dataset of exactly these clips, in this order unless shuffled. Neighbours that name one
    /// video are decoded in one pass.
    pub fn from_requests(requests: impl IntoIterator<Item = ClipRequest>) -> ClipDatasetBuilder {
        ClipDatasetBuilder::new(Videos::Requests(requests.into_iter().collect()), LoaderSettings::default())
    }

    /// Starts loading an epoch. Its number, with the seed, decides every random choice.
    pub fn epoch(&self, epoch: u64) -> Epoch {
        Epoch::start(self, epoch, 0, 0)
    }

    /// Goes on with an epoch: the batches are those that were still to come, at any worker count.
    ///
    /// # Errors
    ///
    /// If the state comes from a later release, or from a dataset with another catalog, seed, order,
    /// number of clips, batch size or world size.
    pub fn resume(&self, state: &ResumeState) -> Result<Epoch> {
        state.check_fits(&self.identity())?;
        Ok(Epoch::start(self, state.epoch, state.batches_done, state.failed_clips))
    }

    /// The number of batches in an epoch on this rank.
    pub fn batch_count(&self) -> usize {
        self.clip_count().div_ceil(self.0.scheme.batch_size)
    }

    /// The number of clips in an epoch on this rank. Each crop of a clip counts.
    pub fn clip_count(&self) -> usize {
        self.0.clip_count
    }

    /// The videos, with their labels and class names.
    pub fn catalog(&self) -> &Catalog {
        &self.0.recipe.catalog
    }

    /// The rule for a clip's frames, as the builder or `datasets.toml` set it.
    pub fn frames(&self) -> &Frames {
        &self.0.recipe.frames
    }

    /// The transform, as the builder or `datasets.toml` set it.
    pub fn transform(&self) -> &Transform {
        &self.0.recipe.transform
    }

    /// The indices of the entries whose file was missing when the dataset was built.
    pub fn missing(&self) -> &[usize] {
        &self.0.missing
    }

    fn identity(&self) -> PlanIdentity {
        let Parts { recipe, scheme, seed, fingerprint, .. } = &*self.0;
        let order = match scheme.order {
            Order::Listed => "listed",
            Order::Shuffled => "shuffled",
            Order::ByShard(_) => "by shard",
            Order::Weighted(_) => "weighted",
        };
        PlanIdentity {
            seed: seed.to_string(),
            catalog: format!("{:016x}", fingerprint.get_or_init(|| recipe.catalog.fingerprint())),
            clips: scheme.counts.total(),
            order: order.to_owned(),
            batch_size: scheme.batch_size,
            shuffle_buffer: scheme.spread,
            world_size: scheme.rank.world_size(),
            evaluation_rank: (recipe.mode == Mode::Evaluation).then_some(scheme.rank.index()),
        }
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
