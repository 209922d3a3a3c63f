//! Puts each video in its bucket, from the catalog's columns where they tell enough, and else from its index.

use super::cameras::{Camera, common_extent};
use super::schedule::Bucketing;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::time::TimeBase;
use crate::catalog::folded;
use crate::config::{Settings, Shape};
use crate::media::sampling::Bucket;

const FRAME_COUNT_NAMES: &[&str] = &["num_frames", "frame_count", "nb_frames", "frames", "frame"];

/// What is known of a video, or of its segment.
struct Footage {
    size: [usize; 2],
    frame_count: Option<usize>,
    seconds: Option<f64>,
}

/// The catalog's spelling of each column that it has.
pub(super) struct StatedSizes<'a> {
    settings: &'a Settings,
    width: Option<&'a str>,
    height: Option<&'a str>,
    frame_count: Option<&'a str>,
    fps: Option<&'a str>,
    seconds: Option<&'a str>,
}

impl<'a> StatedSizes<'a> {
    pub fn of(settings: &'a Settings) -> Self {
        let known = settings.catalog.field_names();
        let find = |names: &[&str]| names.iter().find_map(|name| known.iter().copied().find(|it| folded(it) == *name));
        Self {
            settings,
            width: find(&["width"]),
            height: find(&["height"]),
            frame_count: find(FRAME_COUNT_NAMES),
            fps: find(&["fps", "frame_rate"]),
            seconds: find(&["duration", "seconds"]),
        }
    }

    /// `None` if the fields do not tell enough.
    pub fn bucket(&self, entry: usize) -> Option<u16> {
        self.footage(entry)?.bucket(self.settings, entry)
    }

    /// The entry's own video, if the fields tell all that planning needs.
    pub fn camera(&self, entry: usize) -> Option<Camera> {
        const TICKS_IN_A_FRAME: i32 = 1001;
        const MOST_FRAMES: f64 = 1e6;
        let Settings { catalog, video_names, .. } = self.settings;
        let frames = self.number(entry, self.frame_count).filter(|it| (1.0..MOST_FRAMES).contains(it))?;
        let period = TimeBase::new(
            TICKS_IN_A_FRAME,
            (self.number(entry, self.fps)? * f64::from(TICKS_IN_A_FRAME)).round() as i32,
        )?;
        let is_as_stated = video_names.is_empty() && catalog.copy_size(entry).is_none();
        let size = self.size(entry).filter(|size| is_as_stated && !size.contains(&0))?;
        Some(Camera::stated(catalog.source(entry), size, frames as usize, period))
    }

    fn number(&self, entry: usize, name: Option<&str>) -> Option<f64> {
        self.settings.catalog.field(entry, name?)?.as_f64().filter(|&it| it > 0.0 && it.is_finite())
    }

    fn size(&self, entry: usize) -> Option<[usize; 2]> {
        Some(match self.settings.catalog.copy_size(entry) {
            Some(size) => size.map(|side| side as usize),
            None => [self.number(entry, self.width)? as usize, self.number(entry, self.height)? as usize],
        })
    }

    fn footage(&self, entry: usize) -> Option<Footage> {
        let catalog = &self.settings.catalog;
        let number = |name: Option<&str>| self.number(entry, name);
        let size = self.size(entry)?;
        let mut frames = number(self.frame_count);
        let mut seconds = number(self.seconds);
        let fps = number(self.fps).or(frames.zip(seconds).map(|(frames, seconds)| frames / seconds));
        if let Some(segment) = catalog.segment(entry) {
            frames = None;
            seconds = Some(segment.end - segment.start);
        }
        Some(Footage {
            size,
            frame_count: frames.or(seconds.zip(fps).map(|(seconds, fps)| seconds * fps + 1e-6)).map(|it| it as usize),
            seconds: seconds.or(frames.zip(fps).map(|(frames, fps)| frames / fps)),
        })
    }
}

impl Footage {
    fn of_video(settings: &Settings, entry: usize, cameras: &[Camera]) -> Result<Self> {
        let extent = common_extent(cameras, settings.catalog.segment(entry))?;
        Ok(Self { size: extent.index.size, frame_count: Some(extent.frames.len()), seconds: Some(extent.duration()) })
    }

    /// `None` if that depends on what is not known.
    fn bucket(&self, settings: &Settings, entry: usize) -> Option<u16> {
        let nearest = self.nearest(settings, entry, &self.long_enough_for(settings, entry)?);
        Some(nearest.map_or(Bucketing::LEFT_OUT, |bucket| bucket as u16))
    }

    /// An entry or a request counts with the size of its crop.
    fn nearest(&self, settings: &Settings, entry: usize, is_long_enough: &[bool]) -> Option<usize> {
        let size = settings.crop(entry).map_or(self.size, |[_, size]| size);
        Bucket::nearest(&settings.buckets, size, is_long_enough)
    }

    /// For each bucket, whether its clips need no padding. A request that names its frames fills those with as many.
    fn long_enough_for(&self, settings: &Settings, entry: usize) -> Option<Vec<bool>> {
        if let Some(named) = settings.wanted(entry).and_then(|wanted| wanted.frames.as_ref()) {
            return Some(settings.buckets.iter().map(|bucket| bucket.frames == named.len()).collect());
        }
        let fills = |shape: &Shape| {
            let mut answers = shape.views.iter().map(|view| view.frames.is_filled_by(self.frame_count, self.seconds));
            answers.try_fold(true, |all, is_filled| Some(is_filled? && all))
        };
        settings.shapes.iter().map(fills).collect()
    }

    fn without_a_second(&self) -> Self {
        let seconds = self.seconds.map(|seconds| (seconds - 1.0).max(0.0));
        let kept_share = seconds.zip(self.seconds).map_or(0.0, |(kept, all)| kept / all);
        let frame_count = self.frame_count.map(|count| (count as f64 * kept_share) as usize);
        Self { size: self.size, frame_count, seconds }
    }
}

pub(super) fn measured(settings: &Settings, entry: usize, cameras: &[Camera]) -> Result<u16> {
    Ok(Footage::of_video(settings, entry, cameras)?.bucket(settings, entry).unwrap_or(Bucketing::LEFT_OUT))
}

/// Fails if the entry's fields have put it in another bucket than its video belongs in.
pub(super) fn check_fit(settings: &Settings, bucketing: &Bucketing, entry: usize, cameras: &[Camera]) -> Result<()> {
    let buckets = &settings.buckets;
    let assigned = bucketing.bucket_of(entry).ok_or_else(fills_none)?;
    let footage = Footage::of_video(settings, entry, cameras)?;
    let Some(mut is_candidate) = footage.long_enough_for(settings, entry) else { return Ok(()) };
    // Tables round their durations, so a longer bucket counts only if the video fills it with a second to spare.
    let is_amply_filled = footage.without_a_second().long_enough_for(settings, entry).unwrap_or_default();
    for ((is_candidate, is_ample), bucket) in is_candidate.iter_mut().zip(is_amply_filled).zip(buckets) {
        *is_candidate &= is_ample || bucket.frames <= buckets[assigned].frames;
    }
    if footage.nearest(settings, entry, &is_candidate) == Some(assigned) {
        return Ok(());
    }
    let Bucket { frames, width, height, .. } = buckets[assigned];
    Err(Error::data(format!(
        "its fields put it in the bucket of {frames} frames at {width}x{height}, but upright it is {}x{}, with {} \
         frames in {:.3} s: correct its width, height and length, or drop those fields to have it measured. Without \
         such fields, the file has changed since it was measured",
        footage.size[0],
        footage.size[1],
        footage.frame_count.unwrap_or_default(),
        footage.seconds.unwrap_or_default()
    )))
}

pub(super) fn fills_none() -> Error {
    Error::new(ErrorKind::TooSmall, "it is too small or too short for all the buckets, and is left out")
}

/// Videos that fill no bucket share the failure budget with the `missing` ones.
pub(super) fn check_left_out(settings: &Settings, bucketing: &Bucketing, missing: &[usize]) -> Result<()> {
    let Settings { catalog, failure_budget: budget, .. } = settings;
    let Some(first) = bucketing.left_out().next() else { return Ok(()) };
    let example = catalog.source(first);
    let count = bucketing.left_out().count();
    require!(
        count < catalog.len(),
        "every video, such as {example}, is too small or too short for all the buckets: Bucket::new takes the frames, \
         then the size in pixels, and then the batch size"
    );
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
