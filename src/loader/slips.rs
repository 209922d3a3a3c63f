//! Refuses settings that are each valid, but together cannot be meant.

use super::core::DatasetCore;
use super::plan::Planner;
use super::views::ViewRule;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Entry};
use crate::config::Mode;
use crate::media::sampling::Length;

pub(super) fn check_clips_differ(planner: &Planner) -> Result<()> {
    const FOR_COPIES: &str = "for copies of a clip, set repeated_augmentation";
    let Some(clips) = planner.sampler.clips_per_video().filter(|&clips| clips > 1) else { return Ok(()) };
    let spans_video = |ViewRule { frames, transform, .. }: &ViewRule| {
        let is_fixed = !frames.has_segments() && !frames.has_random_timing() && !transform.is_random();
        frames.length() == Length::Whole && is_fixed
    };
    require!(
        !planner.all_views().all(spans_video),
        "the {clips} clips of each video would be identical, since the frames span the whole video: give a clip a \
         length with Frames::within, or use a sampler that takes one clip; {FOR_COPIES}"
    );
    let keeps_to_moment = |ViewRule { frames, has_own_moment, .. }: &ViewRule| {
        let is_drawn = frames.has_random_timing() || frames.has_segments() && planner.mode == Mode::Training;
        !has_own_moment && !is_drawn
    };
    require!(
        !(planner.all_views().all(keeps_to_moment) && planner.catalog.has_moments()),
        "the {clips} clips of an entry with a moment would all have the same frames: use a sampler that takes one \
         clip; {FOR_COPIES}"
    );
    Ok(())
}

/// Shares of the picture that are given as pixels lie within its first pixel, or overshoot it a little.
pub(super) fn check_box_units(catalog: &Catalog) -> Result<()> {
    let is_within_a_pixel = |corners: [f64; 4]| {
        let [left, top, right, bottom] = corners;
        left < right && top < bottom && right.max(bottom) <= 1.0 && corners.iter().any(|edge| edge.fract() != 0.0)
    };
    let Some(furthest) = catalog.pixel_box_edges().reduce(f64::max) else { return Ok(()) };
    let are_all_tiny = 0.0 < furthest && furthest < 2.0;
    let mut edges = catalog.pixel_box_edges();
    let mut boxes = std::iter::from_fn(|| Some([edges.next()?, edges.next()?, edges.next()?, edges.next()?]));
    if !are_all_tiny && !boxes.any(is_within_a_pixel) {
        return Ok(());
    }
    let tiny_box = |entry: Entry| {
        let mut boxes = entry.boxes().iter().filter(|_| !entry.has_relative_boxes()).map(|it| it.corners);
        Some((boxes.find(|&corners| are_all_tiny || is_within_a_pixel(corners))?, entry.source().clone()))
    };
    let Some((corners, source)) = catalog.iter().find_map(tiny_box) else { return Ok(()) };
    let message = format!(
        "its box {corners:?} is given in pixels, but shows nothing: if these are shares of the picture, give them as \
         relative boxes, with Entry::with_relative_boxes or a `relative_boxes` column; otherwise drop the box"
    );
    Err(Error::argument(message).in_file(source))
}

/// `asks_for_mixup` is false for a preset's own, which at a small batch size does what its source does.
pub(super) fn check_batches(core: &DatasetCore, asks_for_mixup: bool) -> Result<()> {
    let DatasetCore { schedule, loader, .. } = core;
    let copies = loader.planner.copies;
    let holds_one_clip = |size: usize| size == 1 || copies.is_multiple_of(size) && schedule.spread <= 1;
    let are_batches_lone = match &schedule.buckets {
        Some(bucketing) => bucketing.batch_sizes.iter().copied().all(holds_one_clip),
        None => holds_one_clip(schedule.batch_size),
    };
    require!(
        !(asks_for_mixup && core.collator.targets.mixes() && are_batches_lone),
        "every batch holds one clip or its copies, so mixup has no other to mix it with: raise the batch size above \
         {copies}, or turn mixup off with a probability of 0"
    );
    // An evaluating rank may be idle, since the others have all the clips.
    require!(
        core.clip_count > 0 || loader.planner.mode == Mode::Evaluation,
        "an epoch would have no batches, since its {} clips do not fill {} on each of {} ranks, and drop_last drops \
         the rest: lower the batch size, or turn drop_last off",
        schedule.total(),
        match schedule.buckets {
            Some(_) => "a bucket's batch".to_owned(),
            None => format!("a batch of {}", schedule.batch_size),
        },
        schedule.rank.world_size()
    );
    Ok(())
}
