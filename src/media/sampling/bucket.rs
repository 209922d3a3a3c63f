//! A shape of batches, and which of several suits a video.

use crate::base::error::{Result, require};
use crate::media::transform::Size;

/// One shape of clips with its own batch size, for [`buckets`](crate::engine::BuilderOf::buckets).
///
/// ```
/// use tch_video::Bucket;
///
/// let images = Bucket::new(1, (336, 192), 45);
/// let short_clips = Bucket::new(33, (336, 192), 12);
/// assert_eq!((short_clips.frames, short_clips.width, short_clips.height), (33, 336, 192));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Bucket {
    /// Frames in a clip.
    pub frames: usize,
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// Clips in a batch.
    pub batch_size: usize,
}

impl Bucket {
    /// `size` is one number for a square, or `(width, height)`.
    pub fn new(frames: usize, size: impl Into<Size>, batch_size: usize) -> Self {
        let [width, height] = size.into().0;
        Self { frames, width, height, batch_size }
    }

    pub(crate) fn check_all(buckets: &[Self]) -> Result<()> {
        const MOST: usize = 4096;
        require!(buckets.len() <= MOST, "there can be at most {MOST} buckets");
        for (number, &Self { frames, width, height, batch_size }) in buckets.iter().enumerate() {
            let shape = format!("the bucket of {frames} frames at {width}x{height}");
            require!(
                ![frames, width, height, batch_size].contains(&0),
                "{shape} needs a size and a batch size above 0"
            );
            require!(
                !buckets[number].looks_swapped(),
                "{shape}, in batches of {batch_size}, seems to have its numbers swapped: Bucket::new takes the frames, \
                 then the size in pixels, and then the batch size"
            );
            let is_twin = |other: &Self| (other.frames, other.width, other.height) == (frames, width, height);
            require!(!buckets[..number].iter().any(is_twin), "{shape} is given twice");
        }
        Ok(())
    }

    /// Whether its size is one that no model takes, while another of its numbers would be a usual size.
    fn looks_swapped(&self) -> bool {
        let side = self.width;
        let is_usual_size = |number: usize| number >= 64 && number.is_multiple_of(16);
        // Models for generation take 4k + 1 frames.
        let is_frame_count = side <= 32 && self.frames >= 7 * side || side % 4 == 1 && self.frames > side;
        let is_batch_size = side <= 16 && self.batch_size >= 7 * side;
        side == self.height
            && (is_frame_count && is_usual_size(self.frames) || is_batch_size && is_usual_size(self.batch_size))
    }

    /// Among the buckets that are no larger than the picture and for which `is_long_enough` holds, the one with the
    /// most frames. Of several, the one with the most pixels, where cropping counts against it twice over.
    pub(crate) fn nearest(buckets: &[Self], size: [usize; 2], is_long_enough: &[bool]) -> Option<usize> {
        let aspect = size[0] as f64 / size[1] as f64;
        let merit = |bucket: &Self| {
            let stretch = bucket.width as f64 / bucket.height as f64 / aspect;
            let kept_share = stretch.min(1.0 / stretch);
            (bucket.width * bucket.height) as f64 * kept_share * kept_share
        };
        let is_filled = |&(number, bucket): &(usize, &Self)| {
            is_long_enough[number] && bucket.width <= size[0] && bucket.height <= size[1]
        };
        // Reversed, so that the first of equals wins.
        let filled = buckets.iter().enumerate().rev().filter(is_filled);
        let best = filled.max_by(|(_, a), (_, b)| a.frames.cmp(&b.frames).then(merit(a).total_cmp(&merit(b))));
        best.map(|(number, _)| number)
    }
}
