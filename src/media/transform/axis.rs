//! Any chain of crops, resizes and flips, reduced to one resampling of the source.

use std::ops::Range;

/// How one axis of the output maps onto the upright source.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Axis {
    /// The source coordinate of the output's leading edge.
    pub origin: f64,
    /// Source pixels for each output pixel; negative when flipped.
    pub step: f64,
    pub len: usize,
    /// The output pixels that show the source. The others are padding.
    pub content: Range<usize>,
    /// The source pixels that a filter may read: it sees past a later crop, but not past an earlier one.
    pub bounds: Range<usize>,
}

impl Axis {
    pub fn whole(len: usize) -> Self {
        Self { origin: 0.0, step: 1.0, len, content: 0..len, bounds: 0..len }
    }

    pub fn crop(&mut self, offset: usize, len: usize) {
        self.origin += self.step * offset as f64;
        let moved = |edge: usize| edge.saturating_sub(offset).min(len);
        (self.content, self.len) = (moved(self.content.start)..moved(self.content.end), len);
    }

    pub fn resize(&mut self, len: usize) {
        if len == self.len {
            return;
        }
        let [a, b] = [self.content.start, self.content.end].map(|edge| self.origin + self.step * edge as f64);
        let start = ((a.min(b) + 1e-6).floor() as usize).clamp(self.bounds.start, self.bounds.end - 1);
        self.bounds = start..((a.max(b) - 1e-6).ceil() as usize).clamp(start + 1, self.bounds.end);
        let scaled = |edge: usize| (edge as f64 * len as f64 / self.len as f64).round() as usize;
        self.content = scaled(self.content.start)..scaled(self.content.end);
        (self.step, self.len) = (self.step * self.len as f64 / len as f64, len);
    }

    /// Centres the axis in a longer one.
    pub fn pad(&mut self, len: usize) {
        let before = (len - self.len) / 2;
        self.origin -= self.step * before as f64;
        (self.content, self.len) = (self.content.start + before..self.content.end + before, len);
    }

    pub fn flip(&mut self) {
        self.origin += self.step * self.len as f64;
        self.step = -self.step;
        self.content = self.len - self.content.end..self.len - self.content.start;
    }
}
