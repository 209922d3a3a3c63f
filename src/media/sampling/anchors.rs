//! Anchor windows, as video quality models take them.

use super::spread;
use crate::base::error::{Result, require};

/// Evenly spread anchor frames, each the start of a short window.
///
/// With `span = (window - 1) * step + 1`, anchors spread over `0..=total - span` if the video has at
/// least `anchors + span` frames, and over all frames if it has at least `anchors`. Otherwise they
/// are every frame, and then the last repeated. Windows stop at the last frame and repeat it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnchorWindows {
    pub(crate) anchors: usize,
    window: usize,
    step: usize,
}

impl AnchorWindows {
    /// `anchors` windows of `window` frames, `step` frames apart.
    pub fn new(anchors: usize, window: usize, step: usize) -> Self {
        Self { anchors, window, step }
    }

    /// The anchors for a video of `total` frames.
    pub fn anchor_indices(&self, total: usize) -> Vec<usize> {
        let span = self.window.saturating_sub(1).saturating_mul(self.step).saturating_add(1);
        if total >= self.anchors.saturating_add(span) {
            spread(total - span, self.anchors).collect()
        } else if total >= self.anchors {
            spread(total.saturating_sub(1), self.anchors).collect()
        } else {
            (0..self.anchors).map(|nth| nth.min(total.saturating_sub(1))).collect()
        }
    }

    /// One anchor's window. A window of one is given twice, so that differences exist.
    pub fn window_indices(&self, anchor: usize, total: usize) -> Vec<usize> {
        let offset = |nth: usize| nth.min(self.window.saturating_sub(1)).saturating_mul(self.step);
        (0..self.window_len()).map(|nth| anchor.saturating_add(offset(nth)).min(total.saturating_sub(1))).collect()
    }

    pub(crate) fn window_len(&self) -> usize {
        self.window.max(2)
    }

    pub(crate) fn check(&self) -> Result<()> {
        const MOST_FRAMES: usize = 1 << 24;
        require!(self.anchors > 0 && self.window > 0 && self.step > 0, "anchors, window and step must be at least 1");
        require!(
            self.anchors.saturating_mul(self.window) <= MOST_FRAMES,
            "anchor windows can hold {MOST_FRAMES} frames"
        );
        Ok(())
    }
}
