//! Estimates from the videos' indexes how much room buys what speed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::lookahead::{TIGHT_ROOM, all_frames, repeats_every_epoch, typical_sample_bytes};
use super::pace::PLANNED_SHARE;
use crate::base::draws::Seed;
use crate::config::Settings;
use crate::loader::readers::{EpochStart, Readers};
use crate::loader::sample_id::SampleId;
use crate::loader::schedule::{ScheduleSettings, ScheduledSample};
use crate::loader::videos::SampleVideos;
use crate::media::content::Content;
use crate::media::index::VideoIndex;
use crate::media::pixels::whole_cutout_len;

const MOST_VIDEOS: usize = 16;
/// Longer runs are taken to go on as they began.
const MOST_EPOCHS: u64 = 64;

// Rough costs in nanoseconds, fitted to H.264 on one x86-64 core. Only their ratios matter.
const DECODING_A_PIXEL: f64 = 1.7;
const DECODING_A_BYTE: f64 = 200.0;
/// Of the frames on the way to a wanted one, the share that cannot be skipped.
const DECODED_ON_THE_WAY: f64 = 0.7;
const PAINTING_A_VALUE: f64 = 1.4;
const CACHING_A_BYTE: f64 = 1.5;
/// What packing leaves of typical footage.
const PACKED_SHARE: f64 = 0.5;

/// What a [`ClipCache`](crate::ClipCache) of one size would gain, by estimate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct CacheForecast {
    /// The cache's size, for all ranks together.
    pub bytes: u64,
    /// How many epochs one pass over a video serves.
    pub epochs_per_pass: u64,
    /// The run's loading time without the cache, over that with it.
    pub speedup: f64,
}

/// One video's samples in each of the first epochs.
struct VideoRun<'a> {
    index: &'a VideoIndex,
    epochs: Vec<Vec<Content>>,
    visit_bytes: f64,
}

/// By rising size. Empty if none of the videos that were tried can be opened.
pub(in crate::loader) fn forecast(
    settings: &Settings,
    readers: &Readers,
    schedule: &ScheduleSettings,
    epochs: u64,
) -> Vec<CacheForecast> {
    let repeats = repeats_every_epoch(settings);
    let doublings =
        (1..u64::BITS).map(|power| 1 << power).take_while(|&served| served < epochs.min(MOST_EPOCHS) && !repeats);
    let choices: Vec<u64> = doublings.chain([epochs]).collect();
    let mut totals = vec![(0.0, 0.0); choices.len()];
    let mut uncached = 0.0;
    let mut samples_seen = 0;
    let videos = schedule.counts.videos();
    for video in (0..videos).step_by(videos.div_ceil(MOST_VIDEOS)) {
        let ids = |epoch| {
            let sample = move |number| ScheduledSample { visit: video as u64, video, number, is_repeat: false };
            schedule
                .group_of(video, 0)
                .map(move |number| SampleId::new(settings, schedule, sample(number), Seed { seed: 0, epoch }))
        };
        let Some(first) = ids(0).next().filter(|id| schedule.bucket_of(id.entry).is_some()) else { continue };
        let Ok(mut opened) = SampleVideos::open(settings, readers, first.entry, EpochStart::now()) else { continue };
        samples_seen += ids(0).len();
        for (video, planning) in opened.passes(settings) {
            let plans = |epoch| ids(epoch).flat_map(|id| planning.clips(id)).flatten().collect();
            let run = VideoRun {
                index: video.index(),
                epochs: (0..epochs.min(MOST_EPOCHS)).map(plans).collect(),
                visit_bytes: (typical_sample_bytes(planning, &first) * ids(0).len() as u64) as f64,
            };
            uncached += epochs as f64 * (run.pass_cost(1) + run.painting_cost());
            for (&served, (bytes, cost)) in choices.iter().zip(&mut totals) {
                let (room, cached_cost) = run.room_and_cost(served, epochs, repeats);
                *bytes += room;
                *cost += cached_cost;
            }
        }
    }
    let scale = schedule.total() as f64 / samples_seen as f64;
    let mut rows: Vec<CacheForecast> = Vec::new();
    for (epochs_per_pass, (bytes, cost)) in choices.into_iter().zip(totals).filter(|_| uncached > 0.0) {
        let row = CacheForecast { bytes: (bytes * scale) as u64, epochs_per_pass, speedup: uncached / cost };
        // Whole frames can serve more epochs in less room.
        rows.retain(|fewer_epochs| fewer_epochs.bytes < row.bytes);
        rows.push(row);
    }
    rows
}

impl VideoRun<'_> {
    /// For a run of `epochs`, if each pass serves `served` of them.
    fn room_and_cost(&self, served: u64, epochs: u64, repeats: bool) -> (f64, f64) {
        let (passes, room) = match served == epochs {
            true => (1.0, self.whole_frames_bytes().min(self.visit_bytes * if repeats { 1.0 } else { epochs as f64 })),
            false => (1.0 + (epochs - 1) as f64 / served as f64, self.waiting_bytes((served - 1) as f64 / 2.0)),
        };
        let delivery = self.painting_cost() + self.visit_bytes * CACHING_A_BYTE;
        (room / PLANNED_SHARE, passes * self.pass_cost(served) + epochs as f64 * delivery)
    }

    /// What the clips of this many epochs take, in a cache that does not hold the run.
    fn waiting_bytes(&self, epochs: f64) -> f64 {
        self.visit_bytes * epochs * if epochs * PACKED_SHARE < TIGHT_ROOM { PACKED_SHARE } else { 1.0 }
    }

    /// The mean cost of decoding the frames of this many epochs at once.
    fn pass_cost(&self, epochs: u64) -> f64 {
        let passes = self.epochs.chunks_exact((epochs as usize).min(self.epochs.len()));
        let count = passes.len() as f64;
        passes.map(|epochs| self.decoding_cost(&frames_of(epochs))).sum::<f64>() / count
    }

    fn decoding_cost(&self, frames: &BTreeSet<usize>) -> f64 {
        let wanted: BTreeSet<usize> = frames.iter().filter_map(|&frame| self.index.packet_of(frame)).collect();
        let pixels = (self.index.size[0] * self.index.size[1]) as f64;
        let cost_of =
            |packet: usize| pixels * DECODING_A_PIXEL + f64::from(self.index.places.at(packet).size) * DECODING_A_BYTE;
        let mut cost = 0.0;
        let mut next = 0;
        for packet in wanted {
            let start = self.index.entries_for(packet).next().unwrap_or(0).max(next);
            cost += (start..packet).map(cost_of).sum::<f64>() * DECODED_ON_THE_WAY + cost_of(packet);
            next = packet + 1;
        }
        cost
    }

    fn painting_cost(&self) -> f64 {
        let shots = self.epochs[0].iter().filter_map(|it| if let Content::Shot(shot) = it { Some(shot) } else { None });
        let values = shots.map(|it| it.format.shape(it.frames.len(), it.look.size()).iter().product::<usize>());
        values.sum::<usize>() as f64 * PAINTING_A_VALUE
    }

    fn whole_frames_bytes(&self) -> f64 {
        (frames_of(&self.epochs).len() * whole_cutout_len(self.index.size)) as f64
    }
}

fn frames_of(epochs: &[Vec<Content>]) -> BTreeSet<usize> {
    epochs.iter().flat_map(|outputs| all_frames(outputs)).collect()
}
