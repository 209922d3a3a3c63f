//! Draws videos in proportion to their weights.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use crate::base::draws::Draws;
use crate::base::error::{Result, require};

/// The running totals of the videos' weights.
#[derive(Clone, Debug)]
pub(crate) struct Weights(Arc<[f64]>);

impl Weights {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        let mut totals = Vec::new();
        let mut total = 0.0;
        for weight in weights {
            total += weight;
            totals.push(total);
        }
        require!(total > 0.0 && total.is_finite(), "the weights must have a positive, finite sum");
        Ok(Self(totals.into()))
    }

    pub fn of(&self, video: usize) -> f64 {
        self.0[video] - self.total_before(video)
    }

    pub fn draw(&self, draws: &mut Draws) -> usize {
        self.video_at(draws.between(0.0, self.total_before(self.0.len())))
    }

    /// As [`draw`](Self::draw), as if the `excluded` videos had no weight. `None` if no other has any.
    pub fn draw_other(&self, excluded: &[usize], draws: &mut Draws) -> Option<usize> {
        let mut ends = [excluded, &[self.0.len()]].concat();
        ends.sort_unstable();
        // The stretches of the running total that lie between the excluded videos.
        let mut gaps = Vec::new();
        let mut first = 0;
        for end in ends {
            gaps.push(self.total_before(first)..self.total_before(end));
            first = (end + 1).min(self.0.len());
        }
        gaps.retain(|gap| !gap.is_empty());
        let mut offset = draws.between(0.0, gaps.iter().map(|gap| gap.end - gap.start).sum());
        for gap in &gaps {
            if gap.start + offset < gap.end {
                return Some(self.video_at(gap.start + offset));
            }
            offset = (offset - (gap.end - gap.start)).max(0.0);
        }
        // Rounding can carry the offset just past the last gap.
        gaps.last().map(|gap| self.video_at(gap.start))
    }

    /// Resume states hold this, so it must never change.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        for total in self.0.iter() {
            hasher.update(&total.to_le_bytes());
        }
        hasher.digest()
    }

    fn total_before(&self, video: usize) -> f64 {
        video.checked_sub(1).map_or(0.0, |previous| self.0[previous])
    }

    fn video_at(&self, point: f64) -> usize {
        self.0.partition_point(|&total| total <= point).min(self.0.len() - 1)
    }
}
