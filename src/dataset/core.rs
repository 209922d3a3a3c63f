//! What a dataset owns, and its epochs share.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::budget::MemoryBudget;
use super::collate::Collator;
use super::loader::Loader;
use super::resume::PlanIdentity;
use crate::sample::{Bucket, Frames};
use crate::schedule::ScheduleSettings;
use crate::settings::{Mode, View};
use crate::tolerance::Tolerance;
use crate::transform::Transform;
use crate::workers::Pool;

pub(super) struct DatasetCore {
    pub schedule: ScheduleSettings,
    pub seed: u64,
    pub loader: Arc<Loader>,
    pub collator: Collator,
    pub workers: Pool,
    /// For remote catalogs: threads that only wait for the network.
    pub fetchers: Option<Pool>,
    /// The most batches that are loaded ahead, memory permitting.
    pub prefetch: usize,
    pub memory: Arc<MemoryBudget>,
    pub failure_budget: Tolerance,
    /// On this rank, in epoch 0.
    pub clip_count: usize,
    pub batch_count: usize,
    /// As they were set, for views that have none of their own.
    pub frames: Frames,
    pub transform: Transform,
    pub buckets: Vec<Bucket>,
    pub views: Vec<View>,
    pub has_warned_of_misfit: AtomicBool,
    pub missing: Vec<usize>,
    /// Computed on first use, since it reads the whole catalog.
    pub identity: OnceLock<PlanIdentity>,
}

impl DatasetCore {
    pub fn identity(&self) -> &PlanIdentity {
        let planner = &self.loader.planner;
        let is_evaluation = planner.mode == Mode::Evaluation;
        self.identity.get_or_init(|| PlanIdentity::new(&self.schedule, self.seed, &planner.catalog, is_evaluation))
    }
}
