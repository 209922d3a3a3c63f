//! Warns of settings that are legal, but nearly always a mistake.

use super::core::DatasetCore;
use super::plan::Planner;
use crate::sample::Length;
use crate::settings::Mode;

const HELD_OUT_SPLITS: [&str; 8] = ["val", "valid", "validation", "dev", "test", "testing", "eval", "evaluation"];

pub(super) fn warn(core: &DatasetCore) {
    let planner = &core.loader.planner;
    planner.transform.warn_of_slips();
    if let Some(clips) = identical_clips(planner) {
        log::warn!(
            "the {clips} clips of each video are identical, since the frames span the whole video: give a clip a \
             length with Frames::within, or take one clip"
        );
    }
    if core.clip_count == 0 {
        let schedule = &core.schedule;
        let cause = match schedule.drop_last {
            true => format!("a share that does not fill a batch of {} is dropped by drop_last", schedule.batch_size),
            false => "there are too few videos for all ranks".to_owned(),
        };
        log::warn!("an epoch has no batches on rank {}: {cause}", schedule.rank.index());
    }
    if planner.mode == Mode::Training
        && let Some(split) = planner.catalog.splits().into_iter().find(|split| HELD_OUT_SPLITS.contains(split))
    {
        log::warn!(
            "the split `{split}` is loaded in training mode, which samples at random and replaces clips that fail: \
             set Mode::Evaluation, or choose another split"
        );
    }
}

fn identical_clips(planner: &Planner) -> Option<usize> {
    let frames_are_the_same = planner.frames.length() == Length::Whole && !planner.frames.has_segments();
    let clips = planner.sampler.clips_per_video()?;
    (clips > 1 && frames_are_the_same && !planner.transform.is_random()).then_some(clips)
}
