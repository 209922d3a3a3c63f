//! The videos' buckets.

use std::sync::Arc;

/// Which bucket each video is in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bucketing(pub Arc<[u16]>);

impl Bucketing {
    pub const LEFT_OUT: u16 = u16::MAX;

    pub fn bucket_of(&self, video: usize) -> Option<usize> {
        Some(self.0[video]).filter(|&bucket| bucket != Self::LEFT_OUT).map(usize::from)
    }

    pub fn left_out(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&video| self.bucket_of(video).is_none())
    }
}
