//! Which of an original's frames its copy has, and when: at the times that the loader gives them in their entry.

use crate::base::error::Result;
use crate::loader::{Camera, label_places};
use crate::media::index::VideoIndex;

/// What an MP4's ticks may move a time by.
const ROUNDING_SECONDS: f64 = 5e-4;

pub(super) struct Timing {
    pub frames: Vec<usize>,
    /// The start of each frame, from 0, and then the end of the last.
    pub times: Vec<f64>,
    /// When the first frame comes in the original. Only labels start after 0.
    pub start_sec: f64,
    pub ticks_per_second: i32,
}

impl Timing {
    /// All frames, at the times of those of the `clock`.
    pub fn whole(clock: &VideoIndex) -> Self {
        Self::placed((0..clock.frame_count()).map(|frame| [frame; 2]).collect(), clock)
    }

    /// For a video that an entry with the video `own` has under a name. It may be the labels of the `pictures`.
    pub fn beside(named: &Camera, own: &Camera, pictures: Option<&Camera>) -> Result<Self> {
        let as_pictures = Camera::new(named.source.clone(), named.index.clone(), 0.0, Some(own));
        let as_pictures = as_pictures.map(|camera| Self::whole(&camera.clock));
        let Some(pictures) = pictures else { return as_pictures };
        let Some(as_labels) = Self::of_labels(named, pictures) else {
            // It may as well be a grey camera that has stopped early.
            let warn = |_: &Self| {
                log::warn!(
                    "{}: its frames cannot be matched with those of {}, so a view of labels will refuse its copy; if \
                     they are labels, state ImageSeries::fps or ImageSeries::numbers",
                    named.source,
                    pictures.source
                );
            };
            return as_pictures.inspect(warn);
        };
        Ok(as_pictures.ok().filter(|whole| whole.only_outlasts(&as_labels, pictures)).unwrap_or(as_labels))
    }

    /// Whether a copy at these times gives the labels for the `pictures` that its original does.
    pub fn matches(&self, named: &Camera, pictures: &Camera) -> bool {
        Self::of_labels(named, pictures).is_some_and(|it| self.is_same_as(&it) || self.only_outlasts(&it, pictures))
    }

    /// A frame that has no labels has none in the copy either, so that no view can take others for them.
    fn of_labels(named: &Camera, pictures: &Camera) -> Option<Self> {
        let (places, clock) = label_places(named, pictures).ok()?;
        (!places.is_empty()).then(|| Self::placed(places, clock))
    }

    fn only_outlasts(&self, labels: &Self, pictures: &Camera) -> bool {
        labels.frames.len() == pictures.index.frame_count() && self.starts_as(labels)
    }

    /// The other frames keep their times. `dropped` is in order, and leaves at least one.
    pub fn without(self, dropped: &[usize]) -> Self {
        let is_kept = |&position: &usize| dropped.binary_search(&self.frames[position]).is_err();
        let kept: Vec<usize> = (0..self.frames.len()).filter(is_kept).collect();
        let delay = self.times[kept[0]];
        let bounds = kept.iter().copied().chain([kept[kept.len() - 1] + 1]);
        Self {
            times: bounds.map(|position| self.times[position] - delay).collect(),
            frames: kept.iter().map(|&position| self.frames[position]).collect(),
            start_sec: self.start_sec + delay,
            ticks_per_second: self.ticks_per_second,
        }
    }

    /// Each place is a frame, and the one of the `clock` whose time it gets. There is at least one.
    fn placed(places: Vec<[usize; 2]>, clock: &VideoIndex) -> Self {
        let start_sec = clock.time(places[0][1]);
        let bounds = places.iter().map(|&[_, at]| at).chain([places[places.len() - 1][1] + 1]);
        Self {
            times: bounds.map(|at| clock.time(at) - start_sec).collect(),
            frames: places.into_iter().map(|[frame, _]| frame).collect(),
            start_sec,
            // A multiple of the clock's, where an MP4 can hold that.
            ticks_per_second: match clock.timeline.time_base.denominator {
                2_000_001.. => 1_000_000,
                ticks => (90_000 + ticks - 1) / ticks * ticks,
            },
        }
    }

    pub fn duration(&self) -> f64 {
        self.times[self.frames.len()]
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.frames.len() == other.frames.len() && self.starts_as(other)
    }

    pub fn is_kept_by(&self, copy: &VideoIndex) -> bool {
        copy.frame_count() == self.frames.len() && are_close(&self.times, &Self::whole(copy).times)
    }

    fn starts_as(&self, other: &Self) -> bool {
        self.frames.starts_with(&other.frames)
            && are_close(&[self.start_sec], &[other.start_sec])
            && are_close(&self.times, &other.times)
    }
}

/// As far as both go.
fn are_close(times: &[f64], others: &[f64]) -> bool {
    times.iter().zip(others).all(|(time, other)| (time - other).abs() <= ROUNDING_SECONDS)
}
