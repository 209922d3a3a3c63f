//! Puts each video in its bucket, from the catalog's columns where they tell enough, and else from its index.

use std::collections::HashMap;

use super::cameras::{Camera, common_extent};
use super::count::Counter;
use super::plan::Planner;
use super::views::ViewRule;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::parallel;
use crate::base::tolerance::Tolerance;
use crate::catalog::{Catalog, folded};
use crate::loader::schedule::{Bucketing, Order, ScheduleSettings};
use crate::media::sampling::Bucket;

const FRAME_COUNT_NAMES: &[&str] = &["num_frames", "frame_count", "nb_frames", "frames", "frame"];

/// What is known of a video, or of its segment.
struct Measures {
    size: [usize; 2],
    frame_count: Option<usize>,
    seconds: Option<f64>,
}

/// The catalog's spelling of each column that it has.
struct Columns<'a> {
    width: Option<&'a str>,
    height: Option<&'a str>,
    frame_count: Option<&'a str>,
    fps: Option<&'a str>,
    seconds: Option<&'a str>,
}

impl<'a> Columns<'a> {
    fn of(catalog: &'a Catalog) -> Self {
        let known = catalog.field_names();
        let find = |names: &[&str]| names.iter().find_map(|name| known.iter().copied().find(|it| folded(it) == *name));
        Self {
            width: find(&["width"]),
            height: find(&["height"]),
            frame_count: find(FRAME_COUNT_NAMES),
            fps: find(&["fps", "frame_rate"]),
            seconds: find(&["duration", "seconds"]),
        }
    }

    fn measures(&self, catalog: &Catalog, entry: usize) -> Option<Measures> {
        let number =
            |name: Option<&str>| catalog.field(entry, name?)?.as_f64().filter(|&it| it > 0.0 && it.is_finite());
        let size = match catalog.copy_size(entry) {
            Some(size) => size.map(|side| side as usize),
            None => [number(self.width)? as usize, number(self.height)? as usize],
        };
        let (mut frames, mut seconds) = (number(self.frame_count), number(self.seconds));
        let fps = number(self.fps).or(frames.zip(seconds).map(|(frames, seconds)| frames / seconds));
        if let Some(segment) = catalog.segment(entry) {
            (frames, seconds) = (None, Some(segment.end - segment.start));
        }
        Some(Measures {
            size,
            frame_count: frames.or(seconds.zip(fps).map(|(seconds, fps)| seconds * fps + 1e-6)).map(|it| it as usize),
            seconds: seconds.or(frames.zip(fps).map(|(frames, fps)| frames / fps)),
        })
    }
}

impl Measures {
    fn of_video(catalog: &Catalog, entry: usize, cameras: &[Camera]) -> Result<Self> {
        let extent = common_extent(cameras, catalog.segment(entry))?;
        Ok(Self { size: extent.index.size, frame_count: Some(extent.frames.len()), seconds: Some(extent.duration()) })
    }

    /// For each bucket, whether its clips need no padding. `None` if that depends on what is not known.
    fn long_enough_for(&self, planner: &Planner) -> Option<Vec<bool>> {
        let fills = |views: &Vec<ViewRule>| {
            let mut answers = views.iter().map(|view| view.frames.is_filled_by(self.frame_count, self.seconds));
            answers.try_fold(true, |all, is_filled| Some(is_filled? && all))
        };
        planner.shapes.iter().map(fills).collect()
    }

    fn without_a_second(&self) -> Self {
        let seconds = self.seconds.map(|seconds| (seconds - 1.0).max(0.0));
        let kept_share = seconds.zip(self.seconds).map_or(0.0, |(kept, all)| kept / all);
        let frame_count = self.frame_count.map(|count| (count as f64 * kept_share) as usize);
        Self { size: self.size, frame_count, seconds }
    }
}

/// With the error of each video that could not be measured. It stands in the first bucket, as a clip that fails.
pub(super) fn assign(counter: &Counter, buckets: &[Bucket]) -> Result<(Bucketing, HashMap<usize, Error>)> {
    let planner = counter.planner;
    let catalog = &planner.catalog;
    let columns = Columns::of(catalog);
    let choose = |measures: Measures| -> Option<u16> {
        let nearest = Bucket::nearest(buckets, measures.size, &measures.long_enough_for(planner)?);
        Some(nearest.map_or(Bucketing::LEFT_OUT, |bucket| bucket as u16))
    };
    let chosen = parallel::map(catalog.len(), counter.threads, |entry| -> Result<u16> {
        if let Some(bucket) = columns.measures(catalog, entry).and_then(choose) {
            return Ok(bucket);
        }
        let measures = counter.examine(entry, |cameras| Measures::of_video(catalog, entry, cameras))?;
        Ok(choose(measures).unwrap_or(Bucketing::LEFT_OUT))
    });

    let mut of_video = Vec::with_capacity(chosen.len());
    let mut unmeasured = HashMap::new();
    for (entry, bucket) in chosen.into_iter().enumerate() {
        of_video.push(*bucket.as_ref().unwrap_or(&0));
        if let Err(error) = bucket {
            unmeasured.insert(entry, counter.tolerate(error)?);
        }
    }
    let batch_sizes = buckets.iter().map(|bucket| bucket.batch_size).collect();
    Ok((Bucketing { of_video: of_video.into(), batch_sizes }, unmeasured))
}

/// Fails if the entry's fields have put it in another bucket than its video belongs in.
pub(super) fn check_fit(planner: &Planner, buckets: &[Bucket], entry: usize, cameras: &[Camera]) -> Result<()> {
    let assigned = planner.bucket_of(entry).ok_or_else(fills_none)?;
    let measures = Measures::of_video(&planner.catalog, entry, cameras)?;
    let Some(mut is_candidate) = measures.long_enough_for(planner) else { return Ok(()) };
    // Tables round their durations, so a longer bucket counts only if the video fills it with a second to spare.
    let is_amply_filled = measures.without_a_second().long_enough_for(planner).unwrap_or_default();
    for ((is_candidate, is_ample), bucket) in is_candidate.iter_mut().zip(is_amply_filled).zip(buckets) {
        *is_candidate &= is_ample || bucket.frames <= buckets[assigned].frames;
    }
    if Bucket::nearest(buckets, measures.size, &is_candidate) == Some(assigned) {
        return Ok(());
    }
    let Bucket { frames, width, height, .. } = buckets[assigned];
    Err(Error::data(format!(
        "its fields put it in the bucket of {frames} frames at {width}x{height}, but upright it is {}x{}, with {} \
         frames in {:.3} s: correct its width, height and length, or drop those fields to have it measured",
        measures.size[0],
        measures.size[1],
        measures.frame_count.unwrap_or_default(),
        measures.seconds.unwrap_or_default()
    )))
}

pub(super) fn fills_none() -> Error {
    Error::new(ErrorKind::TooSmall, "it is too small or too short for all the buckets, and is left out")
}

/// Videos that fill no bucket share the failure budget with the `missing` ones.
pub(super) fn check_left_out(
    catalog: &Catalog,
    bucketing: &Bucketing,
    missing: &[usize],
    budget: Tolerance,
) -> Result<()> {
    let Some(first) = bucketing.left_out().next() else { return Ok(()) };
    let example = catalog.source(first);
    let count = bucketing.left_out().count();
    require!(count < catalog.len(), "every video, such as {example}, is too small or too short for all the buckets");
    let others = missing.iter().filter(|&&entry| bucketing.bucket_of(entry).is_some()).count();
    if budget.allows(count + others, catalog.len()) {
        return Ok(());
    }
    let message = format!(
        "{count} of {} videos, such as {example}, are too small or too short for all the buckets{}, which exceeds the \
         failure budget ({budget}): add a smaller bucket, filter them out, or raise failure_budget",
        catalog.len(),
        if others > 0 { format!(", and {others} more are missing") } else { String::new() }
    );
    Err(Error::new(ErrorKind::TooManyFaults, message))
}

/// The videos that fill no bucket are dealt to the ranks, each with its number of clips, so that reports add up.
/// A weighted order never plans to draw them.
pub(super) fn left_out_on_rank(schedule: &ScheduleSettings) -> Vec<(usize, usize)> {
    let ScheduleSettings { buckets, order, rank, counts, .. } = schedule;
    let left_out = buckets.iter().filter(|_| !matches!(order, Order::Weighted(_))).flat_map(Bucketing::left_out);
    let own = left_out.skip(rank.index()).step_by(rank.world_size());
    own.map(|video| (video, counts.of(video).max(1) as usize)).collect()
}
