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

    /// For a video that an entry with the video `own` has under a name.
    pub fn beside(named: &Camera, own: &Camera, may_be_labels: bool) -> Result<Self> {
        let as_pictures = Camera::new(named.source.clone(), named.index.clone(), 0.0, Some(own));
        let as_pictures = as_pictures.map(|camera| Self::whole(&camera.clock));
        if !may_be_labels {
            return as_pictures;
        }
        let (places, clock) = match label_places(named, own) {
            Ok((places, clock)) if !places.is_empty() => (places, clock),
            // It may as well be a grey camera that has stopped early.
            _ => {
                let warn = |_: &Self| {
                    log::warn!(
                        "{}: its frames cannot be matched with those of {} as labels, so its copy goes frame by frame \
                         from the start; if they are labels, state ImageSeries::fps or ImageSeries::numbers",
                        named.source,
                        own.source
                    );
                };
                return as_pictures.inspect(warn);
            }
        };
        // A frame that has no labels has none in the copy either, so that no view can take others for them.
        let as_labels = Self::placed(places, clock);
        let only_outlasts_pictures =
            |whole: &Self| as_labels.frames.len() == own.index.frame_count() && whole.starts_as(&as_labels);
        Ok(as_pictures.ok().filter(only_outlasts_pictures).unwrap_or(as_labels))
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
