//! What went wrong in an epoch.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::batch::BatchOf;
use super::clip_info::ClipInfo;
use crate::base::error::{Error, ErrorKind};

/// What an epoch has delivered so far, and every video that failed or was damaged.
///
/// It prints as a summary, and serialises with serde.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EpochReport {
    /// The epoch's number.
    pub epoch: u64,
    /// The clips planned for this rank, and its part of those of the videos that fill no bucket, which count as failed.
    pub planned_clips: usize,
    /// The clips in batches so far, substitutes included. A resumed epoch counts from where it resumed.
    pub delivered_clips: usize,
    /// The planned clips that failed, which is what the failure budget limits. It carries over a resume.
    pub failed_clips: usize,
    /// One for each video and kind of fault, ordered by video.
    pub faults: Vec<Fault>,
}

/// One kind of trouble with one video.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// The video's index in the catalog.
    pub video_id: usize,
    /// The video's name.
    pub file: String,
    /// Why its clips failed; `None` if they were delivered, with damage within the tolerance.
    pub error: Option<ErrorKind>,
    /// The first occurrence, in plain words.
    pub cause: String,
    /// The clips concerned.
    pub clips: usize,
}

impl EpochReport {
    pub(super) fn note_failure(&mut self, video_id: usize, error: &Error, clips: usize) {
        let file = error.file().unwrap_or_default().to_owned();
        let cause = error.message().to_owned();
        self.note(Fault { video_id, file, error: Some(error.kind()), cause, clips });
    }

    pub(super) fn note_delivery<T>(&mut self, batch: &BatchOf<T>) {
        self.delivered_clips += batch.clips.len();
        for view in std::iter::once(batch).chain(&batch.later_views) {
            for clip in &view.clips {
                self.note_damage(clip);
            }
        }
    }

    fn note_damage(&mut self, clip: &ClipInfo) {
        let cause = match clip.damaged.iter().filter(|&&is_damaged| is_damaged).count() {
            0 if !clip.audio_damaged => return,
            0 => "some of a clip's audio cannot be decoded".to_owned(),
            count => format!("{count} of a clip's {} frames are damaged", clip.damaged.len()),
        };
        self.note(Fault { video_id: clip.video_id, file: clip.source.name(), error: None, cause, clips: 1 });
    }

    fn note(&mut self, fault: Fault) {
        fn key(fault: &Fault) -> (usize, Option<u8>, &str) {
            (fault.video_id, fault.error.map(|kind| kind as u8), &fault.file)
        }
        match self.faults.binary_search_by(|known| key(known).cmp(&key(&fault))) {
            Ok(known) => self.faults[known].clips += fault.clips,
            Err(place) => self.faults.insert(place, fault),
        }
    }
}

impl fmt::Display for EpochReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LINES: usize = 20;
        let Self { epoch, planned_clips, delivered_clips, failed_clips, faults } = self;
        write!(f, "epoch {epoch}: {delivered_clips} of {planned_clips} clips delivered, {failed_clips} failed")?;
        for Fault { file, cause, error, clips, .. } in faults.iter().take(MOST_LINES) {
            write!(f, "\n  {file}: {cause} ({clips} {})", if error.is_some() { "failed" } else { "delivered" })?;
        }
        if faults.len() > MOST_LINES {
            write!(f, "\n  and {} more", faults.len() - MOST_LINES)?;
        }
        Ok(())
    }
}
