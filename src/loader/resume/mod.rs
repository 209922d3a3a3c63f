//! What an epoch goes on from.

mod stored;
mod version_1;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::run::{Run, check_unchanged, damaged};
use super::schedule::Leg;
use super::timetable::Timetable;
use crate::base::error::{Error, Result, require};
use crate::config::{Mode, Settings};

const VERSION: u32 = 2;
/// These only keep a damaged state from taking all memory.
const MOST_LEGS: usize = 4096;
const MOST_RANKS: usize = 1 << 20;

/// A place in an epoch, from [`state`](crate::engine::EpochOf::state), for
/// [`resume`](crate::engine::DatasetOf::resume). Store it with any serde format.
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResumeState {
    version: u32,
    epoch: u64,
    /// In all legs.
    batches_done: usize,
    failed_clips: usize,
    origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    Version1(version_1::Plan),
    Version2(History),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct History {
    run: Run,
    /// The last is the one that the state was taken in.
    legs: Vec<Leg>,
}

/// How far an epoch has come.
#[derive(Clone)]
pub(super) struct Progress {
    pub timetable: Arc<Timetable>,
    pub epoch: u64,
    /// The parts of the epoch that other numbers of ranks have loaded.
    pub earlier: Vec<Leg>,
    /// Since those.
    pub batches_done: usize,
    /// In all batches that are done.
    pub failed_clips: usize,
}

impl Progress {
    pub fn start_of(epoch: u64, timetable: &Arc<Timetable>) -> Self {
        Self { timetable: timetable.clone(), epoch, earlier: Vec::new(), batches_done: 0, failed_clips: 0 }
    }

    pub fn earlier_batches(&self) -> usize {
        self.earlier.iter().map(|leg| leg.batches_done).fold(0, usize::saturating_add)
    }

    pub fn state(&self, settings: &Settings) -> ResumeState {
        let mut legs = self.earlier.clone();
        legs.push(self.timetable.schedule.leg(self.batches_done));
        ResumeState {
            version: VERSION,
            epoch: self.epoch,
            batches_done: self.earlier_batches().saturating_add(self.batches_done),
            failed_clips: self.failed_clips,
            origin: Origin::Version2(History { run: self.timetable.run(settings).clone(), legs }),
        }
    }
}

impl ResumeState {
    /// The epoch's number.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// How many of the epoch's batches are behind it.
    pub fn batches_done(&self) -> usize {
        self.batches_done
    }

    /// Fails unless the state's epoch had the samples that it has with these settings.
    pub(super) fn progress_in(&self, settings: &Settings, own: &Arc<Timetable>) -> Result<Progress> {
        let (mut legs, kept_measures) = match (self.version, &self.origin) {
            (1, Origin::Version1(plan)) => (vec![plan.leg(&own.schedule, self.batches_done)], None),
            (VERSION, Origin::Version2(History { run, legs })) => (legs.clone(), run.kept_measures(settings)?),
            (1 | VERSION, _) => return Err(damaged()),
            (version, _) => {
                let message = format!("the resume state has version {version}; this tch-video reads 1 and {VERSION}");
                return Err(Error::argument(message));
            }
        };
        let is_sound = |leg: &Leg| (1..=MOST_RANKS).contains(&leg.world_size) && !leg.batch_sizes.contains(&0);
        let can_count_on = isize::try_from(self.failed_clips).is_ok();
        if !(1..=MOST_LEGS).contains(&legs.len()) || !legs.iter().all(is_sound) || !can_count_on {
            return Err(damaged());
        }

        let measures = kept_measures.map_or_else(|| own.measures.clone(), |kept| own.measures.restored(&kept));
        let began_on = legs[0].world_size;
        let timetable = match measures == own.measures && began_on == settings.rank.world_size() {
            true => own.clone(),
            false => Arc::new(Timetable::new(settings, measures, began_on)?),
        };
        let now = timetable.run(settings);
        match &self.origin {
            Origin::Version1(plan) => plan.run(now, &timetable.schedule, &settings.catalog)?.check_is(now)?,
            Origin::Version2(history) => history.run.check_is(now)?,
            Origin::Unknown => {}
        }

        let current = timetable.schedule.leg(0);
        for leg in &legs {
            check_unchanged("the number of buckets", leg.batch_sizes.len(), current.batch_sizes.len())?;
        }
        let mut batches_done = 0;
        // With another number of ranks the batches are others anyway, so they may have another size too.
        if let Some(last) =
            legs.pop_if(|last| last.world_size == current.world_size || settings.mode == Mode::Evaluation)
        {
            check_unchanged("the world size", last.world_size, current.world_size)?;
            for (then, now) in last.batch_sizes.iter().zip(&current.batch_sizes) {
                check_unchanged("the batch size", then, now)?;
            }
            check_unchanged("the shuffle buffer", last.shuffle_buffer, current.shuffle_buffer)?;
            require!(legs.is_empty() || settings.mode == Mode::Training, "{}", damaged());
            batches_done = last.batches_done;
        }
        Ok(Progress { timetable, epoch: self.epoch, earlier: legs, batches_done, failed_clips: self.failed_clips })
    }
}
