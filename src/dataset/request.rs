//! Clips that the user names one by one.

use crate::catalog::{Catalog, Entry, Label};
use crate::error::{Result, require};
use crate::source::Source;
use crate::transform::{Size, Step};

/// One clip for [`ClipDataset::from_requests`](crate::ClipDataset::from_requests).
///
/// ```
/// use tch_video::{ClipDataset, ClipRequest, Mode};
/// # let path = "tests/corpus/files/h264_baseline.mp4";
///
/// let request = ClipRequest::frames(path, [10, 20, 30]).with_crop(8, 8, (64, 48));
/// let dataset = ClipDataset::from_requests([request]).mode(Mode::Evaluation).build()?;
/// assert_eq!(dataset.epoch(0).next().unwrap()?.video.size(), [1, 3, 3, 48, 64]);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ClipRequest {
    entry: Entry,
    details: RequestDetails,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RequestDetails {
    pub frames: Option<Vec<usize>>,
    pub crop: Option<Step>,
}

impl ClipRequest {
    /// Exactly these frames, in any order and with any repeats.
    pub fn frames(source: impl Into<Source>, indices: impl IntoIterator<Item = usize>) -> Self {
        Self {
            entry: Entry::new(source),
            details: RequestDetails { frames: Some(indices.into_iter().collect()), crop: None },
        }
    }

    /// The frames in `[start_sec, end_sec)`: all of them, or those that the dataset's
    /// [`Frames`](crate::Frames) pick there.
    pub fn times(source: impl Into<Source>, start_sec: f64, end_sec: f64) -> Self {
        Self { entry: Entry::new(source).with_segment(start_sec, end_sec), details: RequestDetails::default() }
    }

    /// Keeps only this box, before the dataset's transform.
    pub fn with_crop(mut self, x: usize, y: usize, size: impl Into<Size>) -> Self {
        self.details.crop = Some(Step::Crop([x, y], size.into().0));
        self
    }

    /// The clip's label.
    pub fn with_label(mut self, label: Label) -> Self {
        self.entry = self.entry.with_label(label);
        self
    }
}

/// What requests say beyond the catalog that is made of them.
pub(super) struct Requests {
    pub details: Vec<RequestDetails>,
    /// The first request of each run that is loaded in one pass, and then the number of requests.
    pub run_starts: Vec<usize>,
}

impl Requests {
    /// With `join`, neighbours that name one video form a run.
    pub fn new(requests: Vec<ClipRequest>, join: bool) -> Result<(Catalog, Self)> {
        for (number, request) in requests.iter().enumerate() {
            require!(
                request.details.frames.as_ref().is_none_or(|it| !it.is_empty()),
                "request {number} names no frame"
            );
            request.details.crop.as_ref().map(Step::check).transpose()?;
        }
        let continues = |number: usize| {
            join && number > 0 && requests[number - 1].entry.source() == requests[number].entry.source()
        };
        let run_starts = (0..requests.len()).filter(|&number| !continues(number)).chain([requests.len()]).collect();
        let (entries, details): (Vec<_>, _) =
            requests.into_iter().map(|request| (request.entry, request.details)).unzip();
        Ok((Catalog::from_entries(entries)?, Self { details, run_starts }))
    }

    /// Whether any neighbours are loaded in one pass.
    pub fn has_runs(&self) -> bool {
        self.run_starts.len() <= self.details.len()
    }

    /// The number of frames, if it is the same for all. Requests that name none get `by_rule`.
    pub fn frame_count(&self, by_rule: Option<usize>) -> Option<usize> {
        let mut counts = self.details.iter().map(|details| details.frames.as_ref().map(Vec::len).or(by_rule));
        let first = counts.next()?;
        first.filter(|_| counts.all(|count| count == first))
    }
}
