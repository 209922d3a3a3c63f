//! Which sample is meant.

use super::schedule::{ScheduleSettings, ScheduledSample};
use crate::base::draws::{Draws, Purpose, Seed};
use crate::config::Settings;

/// All that one sample depends on, beside the dataset's settings and its videos.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleId {
    /// As the schedule counts: the video, and the sample's number among those of the visit.
    pub video: usize,
    pub number: u32,
    pub entry: usize,
    pub clip: usize,
    pub crop: usize,
    /// Under repeated augmentation.
    pub copy: usize,
    /// 0 without buckets.
    pub bucket: usize,
    pub seed: Seed,
    /// With `part`, the place in the epoch that its random choices are keyed by.
    pub visit: u64,
    pub part: u32,
    pub is_repeat: bool,
    pub is_substitute: bool,
    /// It shows nothing, and keeps the row of a stream whose clip has failed.
    pub is_blank: bool,
    /// No clip of its video has come before it.
    pub is_first: bool,
    /// In place of random choices, it makes those that give the most frames and pixels.
    pub is_largest: bool,
}

impl SampleId {
    pub fn new(settings: &Settings, schedule: &ScheduleSettings, sample: ScheduledSample, seed: Seed) -> Self {
        let number = sample.number as usize;
        let part = number / settings.samples_per_clip();
        let entry = settings.requests.as_ref().map_or(sample.video, |it| it.run_starts[sample.video] + part);
        Self {
            video: sample.video,
            number: sample.number,
            entry,
            clip: if settings.requests.is_some() { 0 } else { part },
            crop: number % settings.crops(),
            copy: number / settings.crops() % settings.copies,
            bucket: schedule.bucket_of(entry).unwrap_or(0),
            seed,
            visit: sample.visit,
            part: part as u32,
            is_repeat: sample.is_repeat,
            is_substitute: false,
            is_blank: false,
            is_first: part == 0 || settings.requests.is_some(),
            is_largest: false,
        }
    }

    /// An entry's first sample, as if it came first in epoch 0.
    pub fn example(settings: &Settings, entry: usize, bucket: usize) -> Self {
        Self {
            video: entry,
            number: 0,
            entry,
            clip: 0,
            crop: 0,
            copy: 0,
            bucket,
            seed: Seed { seed: settings.seed, epoch: 0 },
            visit: 0,
            part: 0,
            is_repeat: false,
            is_substitute: false,
            is_blank: false,
            is_first: true,
            is_largest: false,
        }
    }

    /// The numbers of one view in this copy of the sample.
    pub fn draws_of_view(&self, view: usize, purpose: Purpose, part: u32) -> Draws {
        self.seed.draws_in((self.copy << 8 | view) as u16, purpose, self.visit, part)
    }
}
