//! What a dataset owns, and its epochs share.

use std::sync::{Arc, OnceLock};

use super::budget::MemoryBudget;
use super::collate::Collator;
use super::resume::PlanIdentity;
use super::worker::Loader;
use crate::base::tolerance::Tolerance;
use crate::base::workers::Pool;
use crate::config::View;
use crate::loader::schedule::ScheduleSettings;
use crate::media::sampling::Frames;
use crate::media::transform::Transform;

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
    /// A sample that fails cannot just be left out: ranks would fall out of step, or a clip lack its partner.
    pub needs_every_row: bool,
    /// This rank's part of the entries that fill no bucket, each with the clips that it would have given.
    pub left_out: Vec<(usize, usize)>,
    /// On this rank, in epoch 0.
    pub clip_count: usize,
    pub batch_count: usize,
    /// As they were set, for views that have none of their own.
    pub frames: Frames,
    pub transform: Transform,
    pub views: Vec<View>,
    pub missing: Vec<usize>,
    /// Computed on first use, since it reads the whole catalog.
    pub identity: OnceLock<PlanIdentity>,
}

impl DatasetCore {
    pub fn identity(&self) -> &PlanIdentity {
        self.identity.get_or_init(|| PlanIdentity::new(&self.schedule, self.seed, &self.loader.planner))
    }
}
