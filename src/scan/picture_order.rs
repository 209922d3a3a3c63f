//! Compares the container's timestamps with the order that H.264 and HEVC give their pictures.

use crate::bitstream::Codec;
use crate::index::Listed;

#[derive(Clone, Copy)]
struct Picture {
    pts: i64,
    count: i32,
}

#[derive(Default)]
pub(super) struct OrderCheck {
    last_count: i32,
    last_timed: Option<Picture>,
    keyframe: Option<Picture>,
    /// Packets that the two put on different sides of the one before.
    contradictions: Vec<usize>,
    /// Pictures that the codec shows before the previous one.
    reorderings: usize,
}

impl OrderCheck {
    pub fn note(&mut self, packet: usize, pts: Option<i64>, count: i32, is_entry: bool) {
        let picture = pts.map(|pts| Picture { pts, count });
        if is_entry {
            // The count starts afresh at some keyframes.
            (self.keyframe, self.last_timed) = (picture, None);
        } else {
            self.reorderings += usize::from(count < self.last_count);
        }
        let differs = |(own, last): (Picture, Picture)| (own.pts < last.pts) != (own.count < last.count);
        self.contradictions.extend(picture.zip(self.last_timed).is_some_and(differs).then_some(packet));
        (self.last_count, self.last_timed) = (count, picture.or(self.last_timed));
    }

    /// Whether only a decoder can put the pictures in order.
    pub fn needs_decoding(&self, packets: &[Listed]) -> bool {
        let lacks_times = packets.iter().any(|packet| packet.is_shown() && packet.pts.is_none());
        self.reorderings > 0 && lacks_times || !self.contradictions.is_empty() && !self.has_lost_keyframes(packets)
    }

    /// The count also starts afresh at a keyframe that was lost, and a decoder then mixes two groups up.
    pub fn has_lost_keyframes(&self, packets: &[Listed]) -> bool {
        let is_near_loss = |packet: usize| {
            let nearby = &packets[packet.saturating_sub(2)..packets.len().min(packet + 3)];
            nearby.iter().any(|it| it.role.follows_loss || it.role.is_corrupt || it.is_garbage)
        };
        let unexplained = self.contradictions.iter().filter(|&&packet| !is_near_loss(packet)).count();
        // Decoding times in the place of display times contradict every reordering, not one in a while.
        let are_strays =
            unexplained * 8 < self.reorderings && self.contradictions.windows(2).all(|pair| pair[1] - pair[0] > 8);
        !self.contradictions.is_empty() && (unexplained == 0 || are_strays)
    }

    /// For a leading picture whose time was negative, which Matroska does not keep.
    pub fn time_before_keyframe(&self, count: i32, duration: i64, codec: Codec) -> Option<i64> {
        let keyframe = self.keyframe.filter(|keyframe| count < keyframe.count)?;
        let counts_per_frame = if codec == Codec::H264 { 2 } else { 1 };
        let frames = (i64::from(keyframe.count) - i64::from(count)).min(64);
        Some(keyframe.pts - (frames * duration.min(u32::MAX.into()) / counts_per_frame).max(frames))
    }
}
