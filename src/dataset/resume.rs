//! The few numbers from which an epoch goes on.

use serde::{Deserialize, Serialize};

use crate::error::{Result, require};

const VERSION: u32 = 1;

/// A place in an epoch, from [`Epoch::state`](crate::Epoch::state), for
/// [`ClipDataset::resume`](crate::ClipDataset::resume). Store it with any serde format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResumeState {
    version: u32,
    pub(super) epoch: u64,
    pub(super) batches_done: usize,
    pub(super) failed_clips: usize,
    plan: PlanIdentity,
}

/// What decides which clips are in which batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PlanIdentity {
    /// Text, since JSON and TOML readers lose the top bits of large numbers.
    pub seed: String,
    pub catalog: String,
    /// Over all ranks.
    pub clips: u64,
    pub order: String,
    pub batch_size: usize,
    pub shuffle_buffer: usize,
    pub world_size: usize,
    /// In training all ranks move in step, so one state serves them all.
    pub evaluation_rank: Option<usize>,
}

impl ResumeState {
    pub(super) fn new(plan: PlanIdentity, epoch: u64, batches_done: usize, failed_clips: usize) -> Self {
        Self { version: VERSION, epoch, batches_done, failed_clips, plan }
    }

    /// The epoch's number.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// How many of the epoch's batches are behind it.
    pub fn batches_done(&self) -> usize {
        self.batches_done
    }

    pub(super) fn check_fits(&self, plan: &PlanIdentity) -> Result<()> {
        require!(
            self.version == VERSION,
            "the resume state has version {}; this tch-video reads {VERSION}",
            self.version
        );
        macro_rules! compare {
            ($($field:ident: $name:literal),*) => {$(
                let (saved, now) = (&self.plan.$field, &plan.$field);
                require!(saved == now, "cannot resume: {} was {saved:?} and is now {now:?}", $name);
            )*};
        }
        compare!(
            catalog: "the catalog's fingerprint", seed: "the seed", clips: "the number of clips", order: "the order",
            batch_size: "the batch size", shuffle_buffer: "the shuffle buffer", world_size: "the world size",
            evaluation_rank: "the evaluating rank"
        );
        Ok(())
    }
}
