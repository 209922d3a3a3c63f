//! Names entries by everything that decides their content.

use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::base::downmix::Downmix;
use crate::base::source::ImageStamps;
use crate::config::Settings;
use crate::loader::cache_folder::{EntryKey, Lifetime};
use crate::loader::readers::OpenVideo;
use crate::loader::sample_id::SampleId;
use crate::loader::schedule::ScheduleSettings;
use crate::media::content::{Content, Excerpt, Shot};
use crate::media::decode::ReadSettings;
use crate::media::scan::SCAN_REVISION;

/// Raise it when a cutout's form changes, or the pixels or the audio that a file gives.
const REVISION: u32 = 3;

/// What tells one run's entries from another's. It only sorts them: no entry's content relies on it.
pub(super) fn run_settings(settings: &Settings, schedule: &ScheduleSettings) -> String {
    let Settings { catalog, mode, sampler, shapes, copies, max_keyframe_shift, seed, .. } = settings;
    let videos = (catalog.fingerprint(), catalog.source(0).lasting_name());
    let samples: Vec<_> = shapes.iter().map(|shape| (&shape.views, shape.audio)).collect();
    let order = std::mem::discriminant(&schedule.order);
    format!("{:?}", (videos, mode, sampler, samples, copies, max_keyframe_shift, order, seed))
}

/// The outputs of a clip that have entries of their own. The slow pathway is painted from that of `video`.
pub(super) fn stored_outputs(clip: &[Content]) -> impl Iterator<Item = &Content> {
    clip.iter().filter(|&output| !output.is_blank() && std::ptr::eq(stored_for(clip.iter(), output), output))
}

/// The first output of a clip that shows the same look of all of this one's frames.
pub(super) fn stored_for<'a>(mut clip: impl Iterator<Item = &'a Content>, output: &'a Content) -> &'a Content {
    let Content::Shot(shot) = output else { return output };
    let covers = |other: &Shot| {
        (&other.look, other.format) == (&shot.look, shot.format)
            && (other.frames == shot.frames || shot.frames.iter().all(|frame| other.frames.contains(frame)))
    };
    clip.find(|other| matches!(other, Content::Shot(other) if covers(other))).unwrap_or(output)
}

/// Makes the keys of one video, as it is now.
pub(super) struct VideoKeys {
    name: Vec<u8>,
    state: u128,
    /// A folder's state is told for each frame, so that a hit examines only its own images.
    images: Option<Arc<ImageStamps>>,
    downmix: Downmix,
    group_size: u32,
    /// Every epoch has the same samples.
    repeats: bool,
}

impl VideoKeys {
    /// `None` for a video that has no name to be known by.
    pub fn new(read: &ReadSettings, video: &OpenVideo, group_size: u32, repeats: bool) -> Option<Self> {
        let ffmpeg = (ffmpeg_next::format::version(), ffmpeg_next::codec::version());
        let software =
            (REVISION, SCAN_REVISION, env!("CARGO_PKG_VERSION"), ffmpeg, crate::media::pixels::kernel_name());
        let mut name = video.lasting_name()?.to_vec();
        if read.tone_map {
            name.extend(b"\0tone-mapped");
        }
        let images = video.image_stamps().cloned();
        let state = match images {
            // The first image gives these to all the others.
            Some(_) => format!("{:?}", (video.index().size, video.index().orientation, software)),
            None => format!("{:?}", (video.stamp(), software)),
        };
        Some(Self { name, state: xxh3_128(state.as_bytes()), images, downmix: read.downmix, group_size, repeats })
    }

    /// The number of a frame's record. These rise as the frames do, and an image that has changed has another.
    pub fn record_of(&self, frame: usize) -> usize {
        self.images.as_ref().map_or(frame, |images| frame << 32 | images.hash_of(frame) as u32 as usize)
    }

    /// A damaged image shows another in its place, whose state its record does not tell.
    pub fn vouches_for_damaged_frames(&self) -> bool {
        self.images.is_none()
    }

    pub fn group_of(&self, id: &SampleId) -> u32 {
        id.number / self.group_size
    }

    pub fn output(&self, id: &SampleId, output: &Content) -> EntryKey {
        let what = match output {
            Content::Shot(Shot { frames, look, format, .. }) => format!("output {:?}", (frames, look, format.is_gray)),
            Content::Audio(Excerpt { samples, rate, channels, .. }) => {
                format!("audio {:?}", (samples, rate, channels, self.downmix))
            }
        };
        self.key(self.lifetime(id), what)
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
