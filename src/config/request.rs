//! Clips that the user names one by one.

use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::source::Source;
use crate::catalog::{Catalog, Entry, Field, Label};
use crate::media::index::VideoIndex;
use crate::media::sampling::frames_nearest;
use crate::media::transform::{Size, Step};

/// One clip for [`ClipDataset::from_requests`](crate::engine::DatasetOf::from_requests).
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
    wanted: Wanted,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Wanted {
    pub frames: Option<RequestedFrames>,
    /// Its corner and its size.
    pub crop: Option<[[usize; 2]; 2]>,
}

impl Wanted {
    pub fn crop_step(&self) -> Option<Step> {
        self.crop.map(|[corner, size]| Step::Crop(corner, size))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum RequestedFrames {
    Indices(Vec<usize>),
    Nearest { seconds: Vec<f64>, tolerance_sec: f64 },
}

impl RequestedFrames {
    pub fn indices(&self, index: &VideoIndex) -> Result<Vec<usize>> {
        let lacking = |message: String| Error::new(ErrorKind::TooShort, message);
        match self {
            Self::Indices(frames) => match frames.iter().max().filter(|&&last| last >= index.frame_count()) {
                Some(last) => Err(lacking(format!("there is no frame {last}: the video has {}", index.frame_count()))),
                None => Ok(frames.clone()),
            },
            Self::Nearest { seconds, tolerance_sec } => frames_nearest(index, seconds, *tolerance_sec).map_err(lacking),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Indices(frames) => frames.len(),
            Self::Nearest { seconds, .. } => seconds.len(),
        }
    }

    fn check(&self, number: usize) -> Result<()> {
        require!(self.len() > 0, "request {number} names no frame");
        if let Self::Nearest { seconds, tolerance_sec } = self {
            require!(seconds.iter().all(|it| it.is_finite()), "request {number} has a time that is not finite");
            require!(*tolerance_sec >= 0.0, "request {number} has a tolerance of {tolerance_sec} s");
        }
        Ok(())
    }
}

impl ClipRequest {
    /// Exactly these frames, in any order and with any repeats.
    pub fn frames(source: impl Into<Source>, indices: impl IntoIterator<Item = usize>) -> Self {
        Self::exactly(source.into(), RequestedFrames::Indices(indices.into_iter().collect()))
    }

    /// The frames whose times are nearest to these. The clip fails if one is further off than `tolerance_sec`.
    pub fn timestamps(source: impl Into<Source>, seconds: impl IntoIterator<Item = f64>, tolerance_sec: f64) -> Self {
        Self::exactly(source.into(), RequestedFrames::Nearest { seconds: seconds.into_iter().collect(), tolerance_sec })
    }

    fn exactly(source: Source, frames: RequestedFrames) -> Self {
        Self { entry: Entry::new(source), wanted: Wanted { frames: Some(frames), crop: None } }
    }

    /// The frames in `[start_sec, end_sec)`: all of them, or those that the dataset's
    /// [`Frames`](crate::Frames) pick there.
    pub fn times(source: impl Into<Source>, start_sec: f64, end_sec: f64) -> Self {
        Self { entry: Entry::new(source).with_segment(start_sec, end_sec), wanted: Wanted::default() }
    }

    /// Keeps only this box, before the dataset's transform.
    pub fn with_crop(mut self, x: usize, y: usize, size: impl Into<Size>) -> Self {
        self.wanted.crop = Some([[x, y], size.into().0]);
        self
    }

    /// The clip's label.
    pub fn with_label(mut self, label: Label) -> Self {
        self.entry = self.entry.with_label(label);
        self
    }

    /// As [`Entry::with_field`].
    pub fn with_field(mut self, name: impl Into<String>, value: impl Into<Field>) -> Self {
        self.entry = self.entry.with_field(name.into(), value);
        self
    }

    /// As [`Entry::with_video`]. A view of that video gets its frames at the times of the requested ones.
    pub fn with_video(mut self, name: impl Into<String>, source: impl Into<Source>, offset_sec: f64) -> Self {
        self.entry = self.entry.with_video(name.into(), source, offset_sec);
        self
    }
}

/// What requests say beyond the catalog that is made of them.
pub(crate) struct Requests {
    pub wanted: Vec<Wanted>,
    /// The first request of each run that is loaded in one pass, and then the number of requests.
    pub run_starts: Vec<usize>,
}

impl Requests {
    /// With `join`, neighbours that name the same videos form a run.
    pub fn new(requests: &[ClipRequest], join: bool) -> Result<(Catalog, Self)> {
        for (number, request) in requests.iter().enumerate() {
            request.wanted.frames.as_ref().map(|frames| frames.check(number)).transpose()?;
            request.wanted.crop_step().as_ref().map(Step::check).transpose()?;
        }
        let videos = |number: usize| (requests[number].entry.source(), requests[number].entry.videos());
        let continues = |number: usize| join && number > 0 && videos(number - 1) == videos(number);
        let run_starts = (0..requests.len()).filter(|&number| !continues(number)).chain([requests.len()]).collect();
        let catalog = Catalog::from_entries(requests.iter().map(|request| request.entry.clone()))?;
        Ok((catalog, Self { wanted: requests.iter().map(|request| request.wanted.clone()).collect(), run_starts }))
    }

    /// Whether any neighbours are loaded in one pass.
    pub fn has_runs(&self) -> bool {
        self.run_starts.len() <= self.wanted.len()
    }

    /// The number of frames, if it is the same for all. Requests that name none get `by_rule`.
    pub fn frame_count(&self, by_rule: Option<usize>) -> Option<usize> {
        let mut counts = self.wanted.iter().map(|wanted| wanted.frames.as_ref().map(RequestedFrames::len).or(by_rule));
        let first = counts.next()?;
        first.filter(|_| counts.all(|count| count == first))
    }
}
