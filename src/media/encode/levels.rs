//! Notices floats that are on another scale than the options state.

use crate::base::error::{Result, require};

/// Of all the frames so far, before they are clamped. Black is 0 and white is 255.
#[derive(Default)]
pub(super) struct Levels {
    /// At most 0.
    lowest: f32,
    /// At least 0.
    highest: f32,
    count: u64,
    far_above_white: u64,
}

impl Levels {
    pub fn add(&mut self, levels: &[f32]) -> Result<()> {
        const FAR_ABOVE_WHITE: f32 = 4.0 * 255.0;
        require!(!levels.iter().any(|level| level.is_nan()), "a frame holds NaN");
        self.lowest = levels.iter().copied().fold(self.lowest, f32::min);
        self.highest = levels.iter().copied().fold(self.highest, f32::max);
        self.count += levels.len() as u64;
        self.far_above_white += levels.iter().filter(|&&level| level > FAR_ABOVE_WHITE).count() as u64;
        Ok(())
    }

    /// For floats that were taken as they are.
    pub fn check_plain(&self) -> Result<()> {
        /// On either scale, less than this is black.
        const NEGLIGIBLE: f32 = 0.5 / 255.0;
        /// A model may overshoot 1 a little. The darkest grey of limited-range video is 1.16.
        const HIGHEST_UNIT_VALUE: f32 = 1.15;
        const HIGHEST_NORMALIZED_VALUE: f32 = 8.0;
        let Self { lowest, highest, .. } = *self;
        let is_black = highest - lowest < NEGLIGIBLE;
        let looks_normalized = highest <= HIGHEST_NORMALIZED_VALUE && -lowest > highest / 10.0;
        require!(
            is_black || highest > HIGHEST_UNIT_VALUE && !looks_normalized,
            "the video would be black, as all values are between {lowest} and {highest}, and white is 255: for values \
             from 0 to 1 use WriteOptions::denormalize(UNIT_RANGE), and for normalised ones their normalisation. If \
             it is meant to be this dark, give the frames as bytes"
        );
        Ok(())
    }

    /// For floats whose normalisation was undone.
    pub fn check_denormalized(&self) -> Result<()> {
        require!(
            self.far_above_white <= self.count / 2,
            "the video would be white, as most values are far above that once WriteOptions::denormalize is applied: \
             leave it out for values from 0 to 255"
        );
        Ok(())
    }
}
