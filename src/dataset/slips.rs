//! Warns of settings that are legal, but nearly always a mistake.

use std::sync::atomic::Ordering::Relaxed;

use super::batch::Batch;
use super::clip_info::ClipInfo;
use super::core::DatasetCore;
use super::plan::Planner;
use super::views::ViewRule;
use crate::sample::{Bucket, Length};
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
    let has_one_moment = planner.catalog.has_moments() && planner.all_views().all(|view| !view.has_own_moment);
    if let Some(clips) = planner.sampler.clips_per_video().filter(|&clips| clips > 1 && has_one_moment) {
        log::warn!("the {clips} clips of an entry with a moment all show that moment: take one clip");
    }
    if planner.catalog.pixel_box_edges().reduce(f64::max).is_some_and(|furthest| furthest < 2.0) {
        log::warn!(
            "the boxes are taken for pixels, but all lie in the first two: if they are shares of the picture, give them \
             as relative boxes"
        );
    }
    if core.collator.targets.mixes() && core.buckets.is_empty() && core.schedule.batch_size <= planner.copies {
        log::warn!("a batch holds only copies of one clip, so mixup has no other to mix it with: raise the batch size");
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

/// Once for a dataset: a video does not suit the bucket that its fields chose for it.
pub(super) fn warn_of_misfit(core: &DatasetCore, batch: &Batch) {
    let planner = &core.loader.planner;
    if core.buckets.is_empty() || planner.views_of_bucket(0)[0].camera != 0 {
        return;
    }
    let is_misfit = |clip: &&ClipInfo| {
        let Some(bucket) = planner.bucket_of(clip.video_id).filter(|_| !clip.is_substitute) else { return false };
        let is_as_long: Vec<bool> = core.buckets.iter().map(|it| it.frames == core.buckets[bucket].frames).collect();
        let is_short = clip.padding.contains(&true) && planner.catalog.moment(clip.video_id).is_none();
        is_short || Bucket::nearest(&core.buckets, clip.geometry.source_size(), &is_as_long) != Some(bucket)
    };
    if let Some(clip) = batch.clips.iter().find(is_misfit)
        && !core.has_warned_of_misfit.swap(true, Relaxed)
    {
        log::warn!(
            "{} has another size or length than its entry states, so it is in the wrong bucket, and is cropped, \
             enlarged or padded; other videos may be too",
            clip.source
        );
    }
}

fn identical_clips(planner: &Planner) -> Option<usize> {
    let is_fixed = |ViewRule { frames, transform, .. }: &ViewRule| {
        frames.length() == Length::Whole && !frames.has_segments() && !transform.is_random()
    };
    planner.sampler.clips_per_video().filter(|&clips| clips > 1 && planner.all_views().all(is_fixed))
}
