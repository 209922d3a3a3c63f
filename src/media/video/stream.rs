//! Frames one at a time, at constant memory.

use std::iter::{FusedIterator, StepBy};
use std::ops::Range;

use super::{FrameOf, VideoOf};
use crate::base::array::{Array, Framework};
use crate::base::error::Result;
use crate::media::canvas::Canvas;
use crate::media::plan::Plan;

/// The iterator of [`VideoOf::iter_frames`]. It ends after an error.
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
pub struct FrameIterOf<'a, T = Array> {
    pub(super) video: &'a mut VideoOf<T>,
    pub(super) plan: Plan,
    pub(super) indices: StepBy<Range<usize>>,
}

impl<T: Framework> FrameIterOf<'_, T> {
    fn read(&mut self, index: usize) -> Result<FrameOf<T>> {
        let time = self.video.appearance.format.layout.time_dimension();
        let without_time = |canvas: Canvas| {
            let mut shape = canvas.array.shape().to_vec();
            shape.remove(time);
            T::from_array(canvas.array.reshaped(&shape))
        };
        let mut canvases = self.video.outputs.fill(Some(&self.plan), self.video.appearance.shots(&[index]))?;
        Ok(FrameOf {
            damaged: canvases[0].damaged[0],
            image: without_time(canvases.remove(0))?,
            gray: canvases.pop().map(without_time).transpose()?,
            index,
            time: self.video.index().time(index),
        })
    }
}

impl<T: Framework> Iterator for FrameIterOf<'_, T> {
    type Item = Result<FrameOf<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        Some(self.read(index).inspect_err(|_| self.indices = (0..0).step_by(1)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.indices.len().min(1), Some(self.indices.len()))
    }
}

impl<T: Framework> FusedIterator for FrameIterOf<'_, T> {}

impl<T: Framework> std::fmt::Debug for FrameIterOf<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameIter").field("video", &self.video).field("indices", &self.indices).finish()
    }
}
