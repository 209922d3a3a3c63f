//! Sizes chosen by a number of pixels, as video-language models take them.

use std::ops::RangeInclusive;

use super::format::{LONGEST_SIDE, Size};
use crate::base::error::{Error, ErrorKind, Result, require};

/// Bounds on a frame's number of pixels, for [`Transform::pixel_budget`](super::Transform::pixel_budget). The aspect
/// ratio is kept as nearly as sides in whole patches allow.
///
/// ```
/// use tch_video::QWEN2_5_VL;
///
/// assert_eq!(QWEN2_5_VL.size((1920, 1080), 20)?, [1008, 560]);
/// assert_eq!(QWEN2_5_VL.size((1920, 1080), 768)?, [644, 336]);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PixelBudget {
    multiple: usize,
    /// The least and the most in a frame.
    pixels: [usize; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    per_clip: Option<usize>,
}

/// The sizes that Qwen2.5-VL's preprocessing gives to a video. It resamples with [`Bicubic`](super::Filter::Bicubic).
pub const QWEN2_5_VL: PixelBudget = PixelBudget::new(28, 100_352..=602_112).per_clip(180_633_600);

impl PixelBudget {
    /// Sides are rounded to a multiple of `multiple`. A frame whose pixels are then outside the range is scaled into it.
    pub const fn new(multiple: usize, pixels: RangeInclusive<usize>) -> Self {
        Self { multiple, pixels: [*pixels.start(), *pixels.end()], per_clip: None }
    }

    /// Also bounds the pixels of all frames together, so that a longer clip has smaller frames. This never takes a
    /// frame's bound below 1.05 times its least.
    pub const fn per_clip(mut self, pixels: usize) -> Self {
        self.per_clip = Some(pixels);
        self
    }

    /// Lowers the bound on a frame's pixels, as Qwen's `max_pixels` does.
    pub fn at_most(mut self, pixels: usize) -> Self {
        self.pixels = self.pixels.map(|bound| bound.min(pixels));
        self
    }

    /// The width and height for a clip of this many frames from a source of this size.
    ///
    /// # Errors
    ///
    /// If the budget is senseless, or one side of the source is over 200 times the other.
    pub fn size(&self, source_size: impl Into<Size>, frames: usize) -> Result<[usize; 2]> {
        const MOST_ASPECT: usize = 200;
        self.check()?;
        let [width, height] = source_size.into().0;
        if width.min(height) == 0 || width.max(height) > width.min(height).saturating_mul(MOST_ASPECT) {
            let message = format!(
                "{width}x{height} is too narrow for a pixel budget: one side may be up to {MOST_ASPECT} times the other"
            );
            return Err(Error::new(ErrorKind::TooSmall, message));
        }
        // The order of these operations is Qwen's, since it decides on which side of a multiple a length falls.
        let sides = [width as f64, height as f64];
        let multiple = self.multiple as f64;
        let mut patches = sides.map(|side| (side / multiple).round_ties_even().max(1.0));
        let rounded_pixels = patches[0] * patches[1] * multiple * multiple;
        let [least, _] = self.pixels;
        let most = self.most_for(frames);
        if rounded_pixels > most {
            let shrinking = (sides[0] * sides[1] / most).sqrt();
            patches = sides.map(|side| (side / shrinking / multiple).floor().max(1.0));
        } else if rounded_pixels < least as f64 {
            let growth = (least as f64 / (sides[0] * sides[1])).sqrt();
            patches = sides.map(|side| (side * growth / multiple).ceil());
        }
        Ok(patches.map(|count| count as usize * self.multiple))
    }

    fn most_for(&self, frames: usize) -> f64 {
        let [least, most] = self.pixels;
        let share = self.per_clip.map_or(f64::INFINITY, |pixels| pixels as f64 / frames.max(1) as f64);
        share.max((least as f64 * 1.05).trunc()).min(most as f64)
    }

    pub(super) fn depends_on_frame_count(&self) -> bool {
        self.per_clip.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { multiple, pixels: [least, most], per_clip } = *self;
        require!(
            (1..=LONGEST_SIDE).contains(&multiple),
            "a pixel budget's multiple must be from 1 to {LONGEST_SIDE}, not {multiple}"
        );
        require!(least <= most, "a pixel budget's range {least}..={most} is empty");
        require!(least <= LONGEST_SIDE * LONGEST_SIDE, "a frame cannot have {least} pixels or more");
        let lowest_bound = per_clip.map_or(most, |pixels| pixels.min(most));
        require!(
            lowest_bound >= multiple * multiple,
            "a budget of {lowest_bound} pixels is less than one patch of {multiple}x{multiple}; it counts pixels, not tokens"
        );
        Ok(())
    }
}
