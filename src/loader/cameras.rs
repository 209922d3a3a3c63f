//! The videos of one sample, aligned in time. The first is the entry's own, and its clock is the sample's.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{FrameFiles, Source};
use crate::base::time::{SNAP_SECONDS, TimeBase};
use crate::media::index::{Orientation, Timeline, VideoIndex};
use crate::media::sampling::{Extent, Picked};

pub(crate) struct Camera {
    pub source: Source,
    pub index: Arc<VideoIndex>,
    /// What gives its frames their times: `index`, or that of the entry's own video if it has a frame for each of those.
    pub clock: Arc<VideoIndex>,
    /// Added to a time of the sample, it gives the time in this video.
    pub offset_sec: f64,
    pub tie: Tie,
    /// For a folder of images.
    pub files: Option<Arc<FrameFiles>>,
}

/// How a video belongs to its sample.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tie {
    /// It must show all the times that the sample does.
    InStep,
    /// It has labels for some of the pictures' frames.
    Labels,
    /// It has nothing to do with the others' times.
    OwnClock,
    /// The entry has no such video, and its views are blank.
    Absent,
}

/// The part of the entry's segment that all the videos show.
pub(super) fn common_extent(cameras: &[Camera], segment: Option<Range<f64>>) -> Result<Extent<'_>> {
    let own = &cameras[0];
    let mut extent = Extent::new(&own.index, segment)?;
    for camera in cameras[1..].iter().filter(|camera| camera.tie == Tie::InStep) {
        let Range { start, end } = extent.seconds;
        let shown = -camera.offset_sec..camera.clock.duration() - camera.offset_sec;
        // Videos of one length often differ by a rounding of their timestamps.
        let slack = camera.half_frame(own);
        if shown.start <= start + slack && end - slack <= shown.end {
            continue;
        }
        let common = start.max(shown.start)..end.min(shown.end);
        if common.is_empty() {
            return Err(camera.lacks(start));
        }
        extent = Extent::new(&own.index, Some(common))?;
    }
    Ok(extent)
}

/// Fails where a table's start and end tell where a trimmed video was cut from, and not which part of it to take.
pub(super) fn check_is_part(own: &Camera, Range { start, end }: Range<f64>) -> Result<()> {
    let duration = own.index.duration();
    let two_frames = 2.0 / own.index.fps();
    let overshoot = end - duration;
    // A cut at keyframes leaves a video somewhat longer than was asked for.
    let is_as_long = duration - (end - start) <= overshoot.min(0.1 * duration).max(two_frames);
    if start < duration && !(start > 0.0 && overshoot > two_frames && is_as_long) {
        return Ok(());
    }
    let message = format!(
        "the segment starts at {start} s and ends at {end} s, but the video ends at {duration:.3} s. If the videos \
         are already trimmed, take no segment: `segment_columns(\"\", \"\")`, or `columns = {{ start = \"\", end = \"\" }}`"
    );
    Err(Error::new(ErrorKind::TooShort, message))
}

/// Fails for a box that lies wholly outside the picture, as those do that were drawn on a larger copy of the video.
pub(super) fn check_boxes_within(own: &Camera, mut boxes: impl Iterator<Item = [f64; 4]>) -> Result<()> {
    let [width, height] = own.index.size.map(|side| side as f64);
    let is_outside = |&[left, top, right, bottom]: &[f64; 4]| left > width || top > height || right.min(bottom) < 0.0;
    let Some(corners) = boxes.find(is_outside) else { return Ok(()) };
    Err(Error::data(format!(
        "its box {corners:?} lies outside its upright picture of {width}x{height}: if the boxes were drawn at another \
         size, give them as relative boxes"
    )))
}

/// As [`common_extent`], where the moment stands for one frame and the segment for an episode among others.
pub(super) fn episode_extent(cameras: &[Camera], segment: Option<Range<f64>>, moment: f64) -> Result<Extent<'_>> {
    // Joining episodes into one file leaves their frames a few ticks from the stated times.
    const SLACK_SECONDS: f64 = 1e-3;
    let ends_before = |camera: &&Camera| camera.clock.duration() - SLACK_SECONDS <= moment + camera.offset_sec;
    if let Some(camera) = cameras.iter().filter(|camera| camera.tie == Tie::InStep).find(ends_before) {
        return Err(camera.lacks(moment));
    }
    let earlier = |seconds: f64| (seconds - SLACK_SECONDS).max(0.0);
    common_extent(cameras, segment.map(|Range { start, end }| earlier(start)..earlier(end)))
}

impl Camera {
    /// `own` is the entry's own video, if this is another that is matched to it by time.
    ///
    /// Where one of the two is a folder whose rate nobody has stated, they go frame by frame. If their lengths differ,
    /// the rate that is assumed must at least make sense of that.
    pub fn new(source: Source, index: Arc<VideoIndex>, offset_sec: f64, own: Option<&Self>) -> Result<Self> {
        let mut clock = index.clone();
        if let Some(own) = own.map(|own| &own.index).filter(|own| own.has_assumed_rate || index.has_assumed_rate) {
            let have_one_rate = (own.fps() / index.fps() - 1.0).abs() < 1e-4;
            let last_as_long = (own.duration() - index.duration()).abs() <= 1.0 / own.fps().min(index.fps());
            if own.frame_count() == index.frame_count() {
                clock = own.clone();
            } else if !have_one_rate && !last_as_long {
                let message = format!(
                    "it has {} frames and the entry's own video {}, and one of them is a folder with no rate to match \
                     them by: give each frame a picture, or state the rate with ImageSeries::fps or `images.fps`",
                    index.frame_count(),
                    own.frame_count()
                );
                return Err(Error::data(message).in_file(&source));
            }
        }
        Ok(Self { source, index, clock, offset_sec, tie: Tie::InStep, files: None })
    }

    /// For planning alone: a video of this size and length, whose file is not opened.
    pub(super) fn stated(source: Source, [width, height]: [usize; 2], frames: usize, frame_period: TimeBase) -> Self {
        let timeline = Timeline::of_images(&vec![true; frames], frame_period);
        let index = Arc::new(VideoIndex::of_images("", (width, height), Orientation::default(), timeline));
        Self { source, clock: index.clone(), index, offset_sec: 0.0, tie: Tie::InStep, files: None }
    }

    pub(super) fn absent(source: Source) -> Self {
        Self { tie: Tie::Absent, ..Self::stated(source, [1, 1], 1, TimeBase { numerator: 1, denominator: 30 }) }
    }

    /// This video's frames at the times of those that were picked from the sample's `own`.
    pub fn matching(&self, own: &Self, mut picked: Picked) -> Result<Picked> {
        if self.is_in_step_with(own) {
            return Ok(picked);
        }
        let slack = self.half_frame(own);
        for frame in picked.frames.iter_mut().chain(&mut picked.slow).chain(&mut picked.windows) {
            let own_seconds = own.index.time(*frame);
            // At equal rates this is the nearest frame; in a slower video, the one on screen.
            let seconds = own_seconds + self.offset_sec + slack;
            if !(-SNAP_SECONDS..self.clock.duration() + 2.0 * slack).contains(&seconds) {
                return Err(self.lacks(own_seconds));
            }
            // At a variable rate, the frame after the right one can start within the slack.
            let nearest = self.clock.frame_nearest(seconds - slack);
            let is_near = (self.clock.time(nearest) - (seconds - slack)).abs() < slack - SNAP_SECONDS;
            *frame = if is_near { nearest } else { self.clock.frame_on_screen(seconds.max(0.0)) };
        }
        Ok(picked)
    }

    /// Whether the two are one video, without an offset between them.
    pub fn is_in_step_with(&self, own: &Self) -> bool {
        Arc::ptr_eq(&self.index, &own.index) && self.offset_sec == 0.0
    }

    fn half_frame(&self, own: &Self) -> f64 {
        0.5 / self.clock.fps().max(own.index.fps())
    }

    fn lacks(&self, own_seconds: f64) -> Error {
        let message = format!(
            "its sample needs it at {:.3} s, with an offset of {} s, but it lasts {:.3} s",
            own_seconds + self.offset_sec,
            self.offset_sec,
            self.clock.duration()
        );
        Error::new(ErrorKind::TooShort, message).in_file(&self.source)
    }
}
