//! How the code of published recipes spreads a clip's frames, down to its rounding.

/// SlowFast counts a stride in frames of a video at this rate.
pub(super) const SLOWFAST_FPS: f64 = 30.0;

/// A code base that spreads `count` frames over `count * stride`, so that their steps are uneven.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Spreading {
    SlowFast,
    /// In training. Its tests are plainly strided.
    VideoMae,
}

/// `count` frames over `size` of them, from a `start` that may lie between two. They may lie past the video's end.
pub(super) fn slowfast(start: f64, size: f64, count: usize) -> impl Iterator<Item = usize> {
    // As torch's `linspace`, which has 32 bits and works from both ends.
    let first = start as f32;
    let last = (start + size.max(1.0) - 1.0) as f32;
    let step = (last - first) / (count - 1).max(1) as f32;
    (0..count).map(move |nth| match nth < count / 2 || count == 1 {
        true => step.mul_add(nth as f32, first) as usize,
        false => step.mul_add(-((count - 1 - nth) as f32), last) as usize,
    })
}

/// `count` frames over the `size` from `start` on. A video of no more than that, `len`, gives a frame for each stride
/// that it has, and then lacks the others.
pub(super) fn videomae(start: usize, size: usize, count: usize, len: usize) -> impl Iterator<Item = usize> {
    let (start, size, got) = match (len > size, len * count / size) {
        (true, _) => (start, size, count),
        (false, 0) => (len - 1, 1, 1),
        (false, strides) => (0, len, strides),
    };
    let step = size as f64 / (got - 1).max(1) as f64;
    (0..count).map(move |nth| if nth < got { start + ((nth as f64 * step) as usize).min(size - 1) } else { len + nth })
}
