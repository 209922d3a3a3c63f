//! Warns of settings that are legal, but nearly always a mistake.

use super::core::DatasetCore;
use super::plan::Planner;
use super::views::ViewRule;
use crate::sample::Length;
use crate::settings::Mode;

const HELD_OUT_SPLITS: [&str; 8] = ["val", "valid", "validation", "dev", "test", "testing", "eval", "evaluation"];

pub(super) fn warn(core: &DatasetCore) {
    let planner = &core.loader.planner;
    for view in planner.views_of_bucket(0) {
        view.transform.warn_of_slips();
    }
    if let Some(clips) = identical_clips(planner) {
        log::warn!(
            "the {clips} clips of each video are identical, since the frames span the whole video: give a clip a \
             length with Frames::within, or take one clip"
        );
    }
    if core.clip_count == 0 {
        let schedule = &core.schedule;
        let cause = match schedule.drop_last {
            true if schedule.buckets.is_some() => "buckets that do not fill a step are dropped by drop_last".to_owned(),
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
    let is_fixed = |ViewRule { frames, transform, .. }: &ViewRule| {
        frames.length() == Length::Whole && !frames.has_segments() && !transform.is_random()
    };
    planner.sampler.clips_per_video().filter(|&clips| clips > 1 && planner.all_views().all(is_fixed))
}
