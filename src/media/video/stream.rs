//! Frames one at a time, at constant memory.

use std::iter::{FusedIterator, StepBy};
use std::ops::Range;

use super::{EncodedVideo, Frame};
use crate::base::error::Result;
use crate::media::plan::Plan;

/// The iterator of [`EncodedVideo::iter_frames`]. It ends after an error.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// let mut video = tch_video::EncodedVideo::open(path)?;
/// let mut times = Vec::new();
/// for frame in video.iter_frames(.., 25)? {
///     let frame = frame?;
///     assert_eq!(frame.image.size(), [3, 96, 160]);
///     times.push(frame.time);
/// }
/// assert_eq!(times, [0.0, 1.0, 2.0]);
/// # Ok::<(), tch_video::Error>(())
/// ```
pub struct FrameIter<'a> {
    pub(super) video: &'a mut EncodedVideo,
    pub(super) plan: Plan,
    pub(super) indices: StepBy<Range<usize>>,
}

impl FrameIter<'_> {
    fn read(&mut self, index: usize) -> Result<Frame> {
        let EncodedVideo { output, painters, .. } = &mut *self.video;
        let time_dimension = painters.video.format().layout.time_dimension() as i64;
        let (clip, ..) = output.clip(&self.plan, &[index], painters, None)?;
        Ok(Frame {
            image: clip.video.f_squeeze_dim(time_dimension)?,
            gray: clip.gray.map(|gray| gray.f_squeeze_dim(time_dimension)).transpose()?,
            index,
            time: clip.times[0],
            damaged: clip.damaged[0],
        })
    }
}

impl Iterator for FrameIter<'_> {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        Some(self.read(index).inspect_err(|_| self.indices = (0..0).step_by(1)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.indices.len().min(1), Some(self.indices.len()))
    }
}

impl FusedIterator for FrameIter<'_> {}

impl std::fmt::Debug for FrameIter<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameIter").field("video", &self.video).field("indices", &self.indices).finish()
    }
}
