//! Decides what a pass leaves in the cache.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use super::keys::{VideoKeys, stored_outputs};
use super::pace::{LEAST_USEFUL_ROOM, Pace};
use crate::base::draws::Seed;
use crate::base::shared_lock::lock_shared;
use crate::base::size::ByteSize;
use crate::config::{Mode, Settings, ViewRule};
use crate::loader::cache_folder::{EntryKey, Store, Trouble};
use crate::loader::execute::{OpenClip, Pass};
use crate::loader::plan::PassPlanner;
use crate::loader::sample_id::SampleId;
use crate::loader::schedule::{ScheduleSettings, Sequence};
use crate::media::content::{Content, Shot};
use crate::media::pixels::{cutout_len, whole_cutout_len};
use crate::media::sampling::Length;

/// These bound a pass's memory. By then, decoding is a small part of a clip's cost.
const MOST_EPOCHS: u64 = 256;
const MOST_SAMPLES: usize = 1024;
/// For orders that need a table of each epoch.
const MOST_TABLE_BYTES: u64 = 64 << 20;
/// The videos whose clips are sized up, to learn what an epoch takes.
const MOST_SIZED_VIDEOS: u64 = 1024;

/// With room for more epochs than this, packing planes takes longer than the passes that it saves.
pub(super) const TIGHT_ROOM: f64 = 16.0;

/// An entry that a pass is to write.
pub(super) struct Wish {
    pub key: EntryKey,
    pub content: WishedContent,
    /// Its records' length, by estimate.
    pub bytes: u64,
}

#[expect(clippy::large_enum_variant, reason = "most are outputs")]
pub(super) enum WishedContent {
    /// With its frames rising, and each once.
    Output(Content),
    WholeFrames(Vec<usize>),
}

pub(super) struct Wishes {
    /// The best choice first. One is taken if there is room for its first entry.
    pub choices: Vec<Vec<Wish>>,
    /// The epochs whose entries may still be wanted.
    pub in_reach: RangeInclusive<u64>,
    /// What estimates must be multiplied by.
    pub correction: f64,
    pub packing: Packing,
    /// The share of their plain length that is reserved for the outputs' entries.
    pub packed_share: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// For entries that are read many times.
    Never,
    WhereFaster,
    Always,
}

/// The lengths of the entries that were written.
#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    /// From the estimate, which takes every source for 8-bit 4:2:0, to the length before any packing.
    pub plain: Growth,
    /// From that to the length on disk, for those that may be packed.
    pub packed: Growth,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Growth {
    pub from: u64,
    pub to: u64,
}

impl Growth {
    pub fn add(&mut self, other: Self) {
        self.from += other.from;
        self.to += other.to;
    }

    fn factor(self) -> f64 {
        if self.from == 0 { 1.0 } else { self.to as f64 / self.from as f64 }
    }
}

pub(super) struct Lookahead {
    schedule: ScheduleSettings,
    repeats: bool,
    stated_end: Option<u64>,
    samples_of_a_rank: usize,
    learnt: Mutex<Learnt>,
    sequences: Mutex<BTreeMap<u64, Arc<Sequence>>>,
}

#[derive(Default)]
struct Learnt {
    first_epoch: Option<u64>,
    /// The first epoch after the run.
    end: Option<u64>,
    /// For each entry that was sized up: the first view of each of its passes that was.
    sized_videos: BTreeMap<usize, BTreeSet<usize>>,
    /// The sum of each sized video's typical sample.
    sample_bytes: u64,
    written: Written,
    /// That share the folder.
    ranks: Vec<usize>,
}

impl Lookahead {
    pub fn new(settings: &Settings, schedule: &ScheduleSettings, stated_end: Option<u64>) -> Self {
        Self {
            schedule: schedule.clone(),
            repeats: repeats_every_epoch(settings),
            stated_end,
            samples_of_a_rank: schedule.total().div_ceil(schedule.rank.world_size() as u64) as usize,
            learnt: Mutex::default(),
            sequences: Mutex::default(),
        }
    }

    pub fn repeats(&self) -> bool {
        self.repeats
    }

    pub fn group_size(&self) -> u32 {
        self.schedule.group_size
    }

    /// Learns from a sample that is being loaded.
    pub fn observe(&self, planning: PassPlanner, id: &SampleId, range_end: Option<u64>) {
        let mut learnt = lock_shared(&self.learnt);
        learnt.first_epoch = Some(learnt.first_epoch.unwrap_or(u64::MAX).min(id.seed.epoch));
        learnt.end = self.stated_end.or(range_end);
        let is_sized =
            (learnt.sized_videos.len() as u64) < MOST_SIZED_VIDEOS || learnt.sized_videos.contains_key(&id.video);
        if is_sized && learnt.sized_videos.entry(id.video).or_default().insert(planning.views[0]) {
            learnt.sample_bytes += typical_sample_bytes(planning, id);
        }
    }

    pub fn correct(&self, written: Written) {
        let mut learnt = lock_shared(&self.learnt);
        learnt.written.plain.add(written.plain);
        learnt.written.packed.add(written.packed);
    }

    /// Whether there is room for enough to help. If not, it says so.
    pub fn is_worthwhile(&self, store: &Store) -> bool {
        let ranks = store.ranks(self.schedule.rank.world_size());
        lock_shared(&self.learnt).ranks = ranks;
        if self.room_in_epochs(store) >= LEAST_USEFUL_ROOM {
            return true;
        }
        let room = ByteSize(store.room());
        let needed = ByteSize(self.epoch_bytes() as u64);
        store.warn_once(
            Trouble::TooSmall,
            format!("is too small to help: it has room for {room}, and one epoch's clips take about {needed}"),
        );
        false
    }

    /// Then nothing is deleted, and a second run finds it all.
    pub fn whole_run_fits(&self, store: &Store) -> bool {
        let Learnt { first_epoch, end, .. } = *lock_shared(&self.learnt);
        end.is_some_and(|end| self.room_in_epochs(store) >= end.saturating_sub(first_epoch.unwrap_or(0)) as f64)
    }

    pub fn wishes(&self, store: &Store, keys: &VideoKeys, pass: &Pass) -> Wishes {
        let contents = |clip: &OpenClip| clip.canvases.iter().map(|canvas| canvas.content.clone()).collect();
        let present: Vec<(SampleId, Vec<Content>)> = pass.clips.iter().map(|clip| (clip.id, contents(clip))).collect();
        let first = pass.clips[0].id;
        let epoch = first.seed.epoch;
        let index = pass.video.index();
        let learnt = lock_shared(&self.learnt);
        let end = learnt.end.unwrap_or(u64::MAX);
        let is_first_epoch = learnt.first_epoch == Some(epoch);
        let Written { plain, packed } = learnt.written;
        let ranks = learnt.ranks.clone();
        drop(learnt);
        let epochs_left = if self.repeats { 0 } else { end.saturating_sub(epoch).saturating_sub(1) };
        let pace = Pace { room_in_epochs: self.room_in_epochs(store), epochs_left };
        let epochs_ahead = pace.epochs_ahead(first.video, epoch, is_first_epoch);

        // Whole frames stay to the end of the run, so they must fit in this video's part of the room.
        let visit_bytes =
            typical_sample_bytes(pass.planning, &first) * present.len().div_ceil(pass.planning.views.len()) as u64;
        let frame_bytes = whole_cutout_len(index.size) as u64 + 1;
        let most_frames = (visit_bytes as f64 * packed.factor() * pace.room_in_epochs / frame_bytes as f64) as usize;
        let keeps_present = self.repeats || epoch < end && self.whole_run_fits(store);
        let mut samples = if keeps_present { present } else { Vec::new() };
        let mut frames: BTreeSet<usize> = samples.iter().flat_map(|(_, clip)| all_frames(clip)).collect();
        for later in epoch..=epoch + epochs_left.min(self.reach()) {
            if samples.len() >= MOST_SAMPLES || later - epoch > epochs_ahead && frames.len() > most_frames {
                break;
            }
            for id in self.samples_after(pass.planning.planner.settings, &first, later, &ranks) {
                for clip in pass.planning.clips(id) {
                    frames.extend(all_frames(&clip));
                    samples.push((id, clip));
                }
            }
        }

        let mut choices = Vec::new();
        let bytes = frames.len() as u64 * frame_bytes;
        let outputs = || samples.iter().flat_map(|(id, clip)| stored_outputs(clip).map(move |output| (id, output)));
        let is_audio = |output: &Content| matches!(output, Content::Audio(_));
        let wish = |(id, output): (&SampleId, &Content)| {
            let stored = distinct(output);
            Wish { key: keys.output(id, output), bytes: stored_bytes(&stored), content: WishedContent::Output(stored) }
        };
        let shots = outputs().filter(|(_, output)| !is_audio(output));
        let shot_bytes: u64 = shots.map(|(_, shot)| stored_bytes(&distinct(shot))).sum();
        // Whole frames hold colours, and not samples as they are stored.
        let has_labels = outputs().any(|(_, output)| output.has_labels());
        if (frames.len() <= most_frames || self.repeats) && !has_labels && bytes < shot_bytes {
            let content = WishedContent::WholeFrames(frames.into_iter().collect());
            let audio = outputs().filter(|(_, output)| is_audio(output)).map(wish);
            choices.push([Wish { key: keys.frames(&first), content, bytes }].into_iter().chain(audio).collect());
        }
        choices.push(outputs().take_while(|(id, _)| id.seed.epoch - epoch <= epochs_ahead).map(wish).collect());
        // Other ranks may be an epoch behind, and an earlier estimate may have looked further.
        let furthest = epoch.saturating_add(((2.0 * pace.longest()) as u64).saturating_add(2).min(epochs_left + 1));
        let plain_room = pace.room_in_epochs * packed.factor();
        let is_tight = plain_room < if self.repeats { 1.0 } else { TIGHT_ROOM.min(epochs_left as f64) };
        let (packing, packed_share) = match (is_tight, self.repeats) {
            (true, _) => (Packing::Always, packed.factor()),
            (false, false) => (Packing::WhereFaster, 1.0),
            (false, true) => (Packing::Never, 1.0),
        };
        Wishes {
            choices,
            in_reach: epoch.saturating_sub(1)..=furthest,
            correction: plain.factor(),
            packing,
            packed_share,
        }
    }

    /// The samples of the same group that these ranks load in an epoch. In the sample's own, those of later visits.
    fn samples_after(&self, settings: &Settings, id: &SampleId, epoch: u64, ranks: &[usize]) -> Vec<SampleId> {
        let seed = Seed { epoch, ..id.seed };
        let sequence = {
            let mut sequences = lock_shared(&self.sequences);
            while sequences.first_key_value().is_some_and(|(&first, _)| first + 1 < id.seed.epoch) {
                sequences.pop_first();
            }
            sequences.entry(epoch).or_insert_with(|| Arc::new(Sequence::new(&self.schedule, seed))).clone()
        };
        let samples = sequence.samples_of(id.video, self.schedule.group_of(id.video, id.number), ranks);
        let later = samples.into_iter().filter(|sample| epoch > id.seed.epoch || sample.visit > id.visit);
        later.map(|sample| SampleId::new(settings, &self.schedule, sample, seed)).collect()
    }

    /// The most epochs that are looked ahead, whatever the room.
    fn reach(&self) -> u64 {
        (MOST_TABLE_BYTES / self.schedule.table_bytes().max(1)).clamp(1, MOST_EPOCHS)
    }

    /// The clips of all ranks in the folder.
    fn epoch_bytes(&self) -> f64 {
        let learnt = lock_shared(&self.learnt);
        let Written { plain, packed } = learnt.written;
        let sample_bytes =
            learnt.sample_bytes as f64 / learnt.sized_videos.len() as f64 * plain.factor() * packed.factor();
        sample_bytes * (self.samples_of_a_rank * learnt.ranks.len().max(1)) as f64
    }

    fn room_in_epochs(&self, store: &Store) -> f64 {
        store.room() as f64 / self.epoch_bytes().max(1.0)
    }
}

/// What the entries of a sample like this one take on disk for one video, on average over its random choices.
pub(super) fn typical_sample_bytes(planning: PassPlanner, id: &SampleId) -> u64 {
    const TRIES: u64 = 16;
    /// Half a block is lost to each file, on average.
    const FILE_BYTES: u64 = 2500;
    let mut total = 0;
    for epoch in 0..TRIES {
        for clip in planning.clips(SampleId { seed: Seed { epoch, ..id.seed }, ..*id }) {
            total += stored_outputs(&clip).map(|output| stored_bytes(&distinct(output)) + FILE_BYTES).sum::<u64>();
        }
    }
    total / TRIES
}

/// Whether a video's samples are the same in every epoch. A custom sampler is trusted to be so in evaluation.
pub(super) fn repeats_every_epoch(settings: &Settings) -> bool {
    let Settings { mode, sampler, requests, .. } = settings;
    let is_training = *mode == Mode::Training;
    let are_frames_named = requests.as_ref().is_some_and(|it| it.wanted.iter().all(|it| it.frames.is_some()));
    let are_starts_random = sampler.is_random() || is_training && sampler.is_custom();
    settings.all_views().all(|ViewRule { frames, transform, .. }| {
        let are_frames_random = are_starts_random && frames.length() != Length::Whole
            || is_training && frames.has_segments()
            || frames.has_random_timing();
        !transform.is_random() && (are_frames_named || !are_frames_random)
    })
}

pub(super) fn all_frames(clip: &[Content]) -> impl Iterator<Item = usize> {
    clip.iter().flat_map(Content::frames).copied()
}

/// With its frames rising, and each once.
fn distinct(output: &Content) -> Content {
    let mut output = output.clone();
    if let Content::Shot(Shot { frames, .. }) = &mut output {
        frames.sort_unstable();
        frames.dedup();
    }
    output
}

fn stored_bytes(output: &Content) -> u64 {
    match output {
        Content::Shot(Shot { frames, look, format, .. }) => (frames.len() * (cutout_len(look, *format) + 1)) as u64,
        Content::Audio(excerpt) => {
            (excerpt.samples.end - excerpt.samples.start) as u64 * 4 * excerpt.channels.unwrap_or(1) as u64 + 1
        }
    }
}
