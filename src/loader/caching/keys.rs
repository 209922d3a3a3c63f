//! Names entries by everything that decides their content.

use std::ops::Range;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::loader::cache_folder::{EntryKey, Lifetime};
use crate::loader::plan::{ClipPlan, OutputPlan, Planner, SampleId};
use crate::loader::readers::OpenVideo;
use crate::loader::schedule::ScheduleSettings;
use crate::media::scan::SCAN_REVISION;

/// Raise it when a cutout's form changes, or the pixels or the audio that a file gives.
const REVISION: u32 = 1;

/// What tells one run's entries from another's. It only sorts them: no entry's content relies on it.
pub(super) fn run_settings(planner: &Planner, schedule: &ScheduleSettings, seed: u64) -> String {
    let Planner { catalog, mode, sampler, shapes, copies, max_keyframe_shift, audio, .. } = planner;
    let videos = (catalog.fingerprint(), catalog.source(0).lasting_name());
    let order = std::mem::discriminant(&schedule.order);
    format!("{:?}", (videos, mode, sampler, shapes, copies, max_keyframe_shift, audio, order, seed))
}

/// The outputs of a clip that have entries of their own. The slow pathway is painted from that of `video`.
pub(super) fn stored_outputs(plan: &ClipPlan) -> impl Iterator<Item = &OutputPlan> {
    plan.outputs.iter().filter(|&output| std::ptr::eq(stored_for(plan, output), output))
}

/// The first output that shows the same look of all of this one's frames.
pub(super) fn stored_for<'a>(plan: &'a ClipPlan, output: &'a OutputPlan) -> &'a OutputPlan {
    let covers = |other: &&OutputPlan| {
        (&other.look, other.format) == (&output.look, output.format)
            && (other.frames == output.frames || output.frames.iter().all(|frame| other.frames.contains(frame)))
    };
    plan.outputs.iter().find(covers).unwrap_or(output)
}

/// Makes the keys of one video, as it is now.
pub(super) struct VideoKeys {
    name: Vec<u8>,
    state: u128,
    audio_settings: String,
    group_size: u32,
    /// Every epoch has the same samples.
    repeats: bool,
}

impl VideoKeys {
    /// `None` for a video that has no name to be known by.
    pub fn new(
        audio_settings: &str,
        tone_map: bool,
        video: &OpenVideo,
        group_size: u32,
        repeats: bool,
    ) -> Option<Self> {
        let stamp = video.contents_stamp().ok()?;
        let ffmpeg = (ffmpeg_next::format::version(), ffmpeg_next::codec::version());
        let software =
            (REVISION, SCAN_REVISION, env!("CARGO_PKG_VERSION"), ffmpeg, crate::media::pixels::kernel_name());
        let mut name = video.source().lasting_name()?;
        if tone_map {
            name.extend(b"\0tone-mapped");
        }
        Some(Self {
            name,
            state: xxh3_128(format!("{:?}", (stamp, software)).as_bytes()),
            audio_settings: audio_settings.to_owned(),
            group_size,
            repeats,
        })
    }

    pub fn group_of(&self, id: &SampleId) -> u32 {
        id.number / self.group_size
    }

    pub fn output(&self, id: &SampleId, output: &OutputPlan) -> EntryKey {
        self.key(self.lifetime(id), format!("output {:?}", (&output.frames, &output.look, output.format.is_gray)))
    }

    pub fn audio(&self, id: &SampleId, samples: &Range<i64>) -> EntryKey {
        self.key(self.lifetime(id), format!("audio {samples:?} {}", self.audio_settings))
    }

    /// For the whole frames that serve this sample's group in every epoch.
    pub fn frames(&self, id: &SampleId) -> EntryKey {
        self.key(Lifetime::EveryEpoch, format!("frames {} {}", id.video, self.group_of(id)))
    }

    fn lifetime(&self, id: &SampleId) -> Lifetime {
        if self.repeats { Lifetime::EveryEpoch } else { Lifetime::Epoch(id.seed.epoch) }
    }

    fn key(&self, lifetime: Lifetime, what: String) -> EntryKey {
        let mut hasher = Xxh3::new();
        hasher.update(&self.name.len().to_le_bytes());
        hasher.update(&self.name);
        hasher.update(what.as_bytes());
        EntryKey { lifetime, subject: hasher.digest128(), state: self.state }
    }
}
