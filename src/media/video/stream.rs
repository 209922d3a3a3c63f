//! Frames one at a time, at constant memory.

use std::iter::{FusedIterator, StepBy};
use std::ops::Range;

use super::appearance::Appearance;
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
    pub(super) cursor: FrameCursor,
}

/// What is left of a [`FrameIterOf`], for a front end whose iterators cannot borrow their video.
pub struct FrameCursor {
    pub(super) plan: Plan,
    pub(super) indices: StepBy<Range<usize>>,
    pub(super) appearance: Appearance,
}

impl<T> FrameIterOf<'_, T> {
    /// Lets go of the video. [`VideoOf::next_frame`] goes on from here.
    pub fn into_cursor(self) -> FrameCursor {
        self.cursor
    }
}

impl<T: Framework> VideoOf<T> {
    /// The next frame of a cursor, which must be of this video. There is none after an error.
    pub fn next_frame(&mut self, cursor: &mut FrameCursor) -> Option<Result<FrameOf<T>>> {
        let index = cursor.indices.next()?;
        Some(self.frame(cursor, index).inspect_err(|_| cursor.indices = (0..0).step_by(1)))
    }

    fn frame(&mut self, cursor: &FrameCursor, index: usize) -> Result<FrameOf<T>> {
        let time = cursor.appearance.format.layout.time_dimension();
        let without_time = |canvas: Canvas| {
            let mut shape = canvas.array.shape().to_vec();
            shape.remove(time);
            T::from_array(canvas.array.reshaped(&shape))
        };
        let mut canvases = self.outputs.fill(Some(&cursor.plan), cursor.appearance.shots(&[index]))?;
        Ok(FrameOf {
            damaged: canvases[0].damaged[0],
            image: without_time(canvases.remove(0))?,
            gray: canvases.pop().map(without_time).transpose()?,
            index,
            time: self.index().time(index),
        })
    }
}

impl<T: Framework> Iterator for FrameIterOf<'_, T> {
    type Item = Result<FrameOf<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.video.next_frame(&mut self.cursor)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.cursor.indices.len();
        (left.min(1), Some(left))
    }
}

impl<T: Framework> FusedIterator for FrameIterOf<'_, T> {}

impl<T: Framework> std::fmt::Debug for FrameIterOf<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameIter").field("video", &self.video).field("indices", &self.cursor.indices).finish()
    }
}
