//! The few numbers from which an epoch goes on.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::plan::Planner;
use crate::base::error::{Result, require};
use crate::catalog::Catalog;
use crate::config::Mode;
use crate::loader::schedule::{Order, SampleCounts, ScheduleSettings};

const VERSION: u32 = 1;
const FINGERPRINT: &str = "the catalog's fingerprint";
const CLIP_COUNT: &str = "the number of clips";
/// Marks the state of a catalog whose rows are not those that version 0.1 read.
const CORRECTED_ROWS: &str = "; the catalog's rules: 2";

/// A place in an epoch, from [`Epoch::state`](crate::Epoch::state), for
/// [`ClipDataset::resume`](crate::ClipDataset::resume). Store it with any serde format.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Frames, ResumeState};
/// # let videos = Catalog::from_entries(["tests/corpus/files/h264_baseline.mp4"; 3].map(Entry::new))?;
/// # let dataset = ClipDataset::builder(videos).frames(Frames::strided(2, 1)).build()?;
/// let mut epoch = dataset.epoch(5); // of three batches
/// epoch.next().unwrap()?;
/// let saved = serde_json::to_string(&epoch.state())?;
///
/// let state: ResumeState = serde_json::from_str(&saved)?;
/// assert_eq!(dataset.resume(&state)?.count(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResumeState {
    version: u32,
    epoch: u64,
    batches_done: usize,
    failed_clips: usize,
    plan: PlanIdentity,
}

/// How far an epoch has come.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub epoch: u64,
    pub batches_done: usize,
    /// In the batches that are done.
    pub failed_clips: usize,
}

impl Progress {
    pub fn start_of(epoch: u64) -> Self {
        Self { epoch, batches_done: 0, failed_clips: 0 }
    }
}

/// What decides which clips are in which batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PlanIdentity {
    /// Text, since JSON and TOML readers lose the top bits of large numbers.
    seed: String,
    catalog: String,
    /// Over all ranks.
    clips: u64,
    /// Its name, and then any number of `; DETAIL: VALUE`. A detail that a state lacks is not compared. They are no
    /// fields of their own, since formats such as bincode cannot read a struct that has grown.
    order: String,
    batch_size: usize,
    shuffle_buffer: usize,
    world_size: usize,
    /// In training all ranks move in step, so one state serves them all.
    evaluation_rank: Option<usize>,
}

impl PlanIdentity {
    pub fn new(schedule: &ScheduleSettings, seed: u64, planner: &Planner) -> Self {
        let Planner { catalog, video_names, mode, .. } = planner;
        let mut order = match &schedule.order {
            Order::Listed => "listed".to_owned(),
            Order::Shuffled => "shuffled".to_owned(),
            Order::ByShard(_) => "by shard".to_owned(),
            Order::ByRank(_) => "by rank".to_owned(),
            Order::Weighted(weights) => format!("weighted; the weights' fingerprint: {:016x}", weights.fingerprint()),
        };
        if let Some(buckets) = &schedule.buckets {
            order = format!("in buckets, {order}; the buckets' fingerprint: {:016x}", buckets.fingerprint());
        }
        order += &format!("; drop_last: {}; the clips in a pass: {}", schedule.drop_last, schedule.group_size);
        if let SampleCounts::Varying(counts) = &schedule.counts {
            let bytes: Vec<u8> = counts.iter().flat_map(|count| count.to_le_bytes()).collect();
            order += &format!("; the fingerprint of the videos' clip counts: {:016x}", xxh3_64(&bytes));
        }
        if !video_names.is_empty() {
            order += &format!("; the shown videos' fingerprint: {:016x}", catalog.fingerprint_of_videos(video_names));
        }
        if catalog.has_corrected_rows() {
            order += CORRECTED_ROWS;
        }
        Self {
            seed: seed.to_string(),
            catalog: format!("{:016x}", catalog.fingerprint()),
            clips: schedule.total(),
            order,
            batch_size: schedule.batch_size,
            shuffle_buffer: schedule.spread,
            world_size: schedule.rank.world_size(),
            evaluation_rank: (*mode == Mode::Evaluation).then_some(schedule.rank.index()),
        }
    }

    /// Each part's name and value, in the order in which they are compared.
    fn parts(&self) -> Vec<(&str, String)> {
        let mut order = self.order.split("; ");
        let mut parts = vec![
            (FINGERPRINT, format!("{:?}", self.catalog)),
            ("the seed", format!("{:?}", self.seed)),
            (CLIP_COUNT, self.clips.to_string()),
            ("the order", format!("{:?}", order.next().unwrap_or_default())),
            ("the batch size", self.batch_size.to_string()),
            ("the shuffle buffer", self.shuffle_buffer.to_string()),
            ("the world size", self.world_size.to_string()),
            ("the evaluating rank", format!("{:?}", self.evaluation_rank)),
        ];
        parts.extend(order.filter_map(|detail| detail.split_once(": ")).map(|(name, value)| (name, value.to_owned())));
        parts
    }
}

impl ResumeState {
    pub(super) fn new(plan: PlanIdentity, Progress { epoch, batches_done, failed_clips }: Progress) -> Self {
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

    /// Fails unless the state comes from this plan, or from the one that version 0.1 made of the same files.
    pub(super) fn progress_in(&self, plan: &PlanIdentity, catalog: &Catalog) -> Result<Progress> {
        require!(
            self.version == VERSION,
            "the resume state has version {}; this tch-video reads {VERSION}",
            self.version
        );
        require!(
            self.plan.evaluation_rank.is_some() || plan.evaluation_rank.is_none(),
            "cannot resume: the state is from training, but this dataset is evaluated, as a held-out split is by \
             default: set Mode::Training"
        );
        let had_other_rows = catalog.has_corrected_rows() && !self.plan.order.contains(CORRECTED_ROWS);
        let is_excused = |name: &str| match name {
            _ if had_other_rows && (name.contains("fingerprint") || name == CLIP_COUNT) => true,
            FINGERPRINT => u64::from_str_radix(&self.plan.catalog, 16).is_ok_and(|it| catalog.had_fingerprint(it)),
            _ => false,
        };
        let current = plan.parts();
        for (name, saved) in self.plan.parts() {
            if let Some((_, now)) = current.iter().find(|(other, _)| *other == name) {
                require!(saved == *now || is_excused(name), "cannot resume: {name} was {saved} and is now {now}");
            }
        }
        Ok(Progress { epoch: self.epoch, batches_done: self.batches_done, failed_clips: self.failed_clips })
    }
}
