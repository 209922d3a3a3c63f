//! Refuses settings that are each valid, but together cannot be meant.

use super::Mode;
use super::settings::{Amount, OrderRule, Settings};
use super::shape::{OutputName, ViewRule};
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Entry};
use crate::media::sampling::Length;
use crate::media::transform::Layout;

/// `asks_for_mixup` is false for a preset's own, which at a small batch size does what its source does. A hook may
/// change any shape, so with one, shapes are checked only as samples come.
pub(super) fn check(settings: &Settings, has_hooks: bool, asks_for_mixup: bool) -> Result<()> {
    check_sampling(settings)?;
    check_clips_differ(settings)?;
    check_streams(settings)?;
    check_packing(settings)?;
    check_own_video_is_shown(settings)?;
    check_box_units(&settings.catalog)?;
    check_batch_bytes(settings, has_hooks)?;
    if settings.targets.mixup.is_some() {
        check_mixable(settings, has_hooks, asks_for_mixup)?;
    }
    for view in settings.all_views().filter(|_| !has_hooks) {
        if let Some((frames, size)) = view.frames.count().zip(view.transform.fixed_size()) {
            settings.targets.maskings.iter().try_for_each(|masking| masking.grid(frames, size).map(drop))?;
        }
    }
    Ok(())
}

fn check_sampling(settings: &Settings) -> Result<()> {
    let Settings { sampler, catalog, shapes, .. } = settings;
    sampler.check(shapes[0].views[0].frames.length())?;
    let clips = sampler.clips_per_video();
    require!(settings.requests.is_none() || clips == Some(1), "each request is one clip, so the sampler must take one");
    require!(
        clips.is_some() || !matches!(settings.order, OrderRule::Weighted { .. }),
        "a weighted order needs as many clips from every video"
    );
    for ViewRule { frames, has_own_moment, .. } in settings.all_views() {
        require!(
            !frames.needs_moment() || !has_own_moment && catalog.has_moments(),
            "Frames::at_offsets counts from an entry's moment, so it needs Entry::with_moment, and no own_moment"
        );
        require!(
            !frames.has_speed_jitter() || clips.is_some(),
            "speed_jitter changes how many clips fit, so the sampler must take a fixed number"
        );
        require!(
            !frames.changes_timing() || shapes[0].audio.is_none(),
            "audio is neither reversed nor sped up, so it would not match the frames: drop one of the two"
        );
    }
    if let Some(shift) = settings.max_keyframe_shift {
        require!(shift >= 0.0, "the shift to a keyframe cannot be bounded by {shift} s");
    }
    Ok(())
}

fn check_streams(settings: &Settings) -> Result<()> {
    if !settings.sampler.is_streaming() {
        return Ok(());
    }
    require!(
        settings.shapes[0].views[0].frames.length() != Length::Whole,
        "a stream needs clips that have a length: strided or at_fps frames, or `within`"
    );
    let breaches = [
        (!settings.buckets.is_empty() || settings.token_budget().is_some(), "buckets or a token budget"),
        (settings.targets.mixup.is_some(), "mixup"),
        (settings.max_keyframe_shift.is_some(), "align_keyframes"),
        (settings.all_views().any(|view| view.frames.changes_timing()), "a reversal or another speed"),
    ];
    let Some((_, setting)) = breaches.iter().find(|(is_set, _)| *is_set) else { return Ok(()) };
    Err(Error::argument(format!("each row of a stream goes on where its last clip ended, which rules out {setting}")))
}

fn check_packing(settings: &Settings) -> Result<()> {
    let Some(packing) = settings.packing else { return Ok(()) };
    let has_budget = packing.token_budget.is_some();
    require!(!has_budget || settings.buckets.is_empty(), "buckets and a token budget each make the batches: take one");
    require!(
        !has_budget || !matches!(settings.shuffle_buffer, Amount::Fixed(2..)),
        "shuffle_buffer would move clips between batches that are packed to a token budget: drop it"
    );
    let mut outputs = settings.shapes.iter().flat_map(|shape| shape.outputs());
    require!(
        settings.targets.mixup.is_none()
            && settings.targets.maskings.is_empty()
            && !outputs.any(|output| matches!(output.name, OutputName::Slow | OutputName::Gray)),
        "with a token budget or patches, clips are not stacked, as mixup, masks, a slow pathway and a second, grey clip need"
    );
    require!(
        packing.patches.is_none() || settings.all_views().all(|view| view.format.layout != Layout::Thwc),
        "patches have an order of their own: drop the transform's layout"
    );
    Ok(())
}

fn check_own_video_is_shown(settings: &Settings) -> Result<()> {
    require!(
        settings.keypoints.is_empty() && settings.frame_fields.is_empty()
            || settings.all_views().any(|it| it.camera == 0),
        "keypoints and frame_fields are those of an entry's own video, but no view shows that"
    );
    Ok(())
}

fn check_clips_differ(settings: &Settings) -> Result<()> {
    const FOR_COPIES: &str = "for copies of a clip, set repeated_augmentation";
    let Some(clips) = settings.sampler.clips_per_video().filter(|&clips| clips > 1) else { return Ok(()) };
    let spans_video = |ViewRule { frames, transform, .. }: &ViewRule| {
        let is_fixed = !frames.has_segments() && !frames.has_random_timing() && !transform.is_random();
        frames.length() == Length::Whole && is_fixed
    };
    require!(
        !settings.all_views().all(spans_video),
        "the {clips} clips of each video would be identical, since the frames span the whole video: give a clip a \
         length with Frames::within, or use a sampler that takes one clip; {FOR_COPIES}"
    );
    let keeps_to_moment = |ViewRule { frames, has_own_moment, .. }: &ViewRule| {
        let is_drawn = frames.has_random_timing() || frames.has_segments() && settings.mode == Mode::Training;
        !has_own_moment && !is_drawn
    };
    require!(
        !(settings.all_views().all(keeps_to_moment) && settings.catalog.has_moments()),
        "the {clips} clips of an entry with a moment would all have the same frames: use a sampler that takes one \
         clip; {FOR_COPIES}"
    );
    Ok(())
}

/// Shares of the picture that are given as pixels lie within its first pixel, or overshoot it a little.
fn check_box_units(catalog: &Catalog) -> Result<()> {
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

fn check_batch_bytes(settings: &Settings, has_hooks: bool) -> Result<()> {
    for shape in &settings.shapes {
        for output in shape.outputs() {
            let (samples, advice) = match output.name {
                _ if settings.token_budget().is_some() => (1, "use smaller clips"),
                OutputName::Audio => (shape.batch_size, "ask for less audio"),
                _ => (if has_hooks { 1 } else { shape.batch_size }, "use smaller batches"),
            };
            settings.read.limits.check_output(&[output.bytes.unwrap_or(0), samples], advice)?;
        }
    }
    Ok(())
}

fn check_mixable(settings: &Settings, has_hooks: bool, asks_for_mixup: bool) -> Result<()> {
    const WAY_OUT: &str = "turn mixup off with a probability of 0";
    let Settings { catalog, shapes, copies, .. } = settings;
    require!(!catalog.has_boxes(), "mixup cannot mix the entries' boxes: {WAY_OUT}");
    require!(settings.keypoints.is_empty(), "mixup cannot mix keypoints: {WAY_OUT}");
    require!(
        settings.all_views().all(|view| view.labels.is_none()) || settings.targets.mixup.is_some_and(|it| !it.blends()),
        "mixup cannot blend a view of labels: set mixup_alpha to 0 for CutMix alone, or {WAY_OUT}"
    );
    require!(
        has_hooks || shapes.iter().flat_map(|shape| shape.outputs()).all(|output| output.has_fixed_length),
        "mixup needs clips of one shape: fix the number of frames and the length of any audio, or {WAY_OUT}"
    );
    let keeps_copies_together =
        matches!(settings.order, OrderRule::Listed) || matches!(settings.shuffle_buffer, Amount::Fixed(0 | 1));
    let holds_one_clip = |size: usize| size == 1 || copies.is_multiple_of(size) && keeps_copies_together;
    require!(
        !(asks_for_mixup && settings.batch_sizes().into_iter().all(holds_one_clip)),
        "every batch holds one clip or its copies, so mixup has no other to mix it with: raise the batch size above \
         {copies}, or {WAY_OUT}"
    );
    Ok(())
}
