//! Compares the container's timestamps with the order that H.264 and HEVC give their pictures.

use crate::media::bitstream::Codec;
use crate::media::index::Listed;

#[derive(Clone, Copy)]
struct Picture {
    pts: i64,
    count: i32,
}

/// The numbers that the codec gave the pictures whose headers were read.
#[derive(Default)]
pub(super) struct PictureCounts {
    counted: Vec<Counted>,
    keyframe: Option<Picture>,
}

struct Counted {
    packet: usize,
    count: i32,
    is_entry: bool,
}

impl PictureCounts {
    pub fn note(&mut self, packet: usize, pts: Option<i64>, count: i32, is_entry: bool) {
        self.counted.push(Counted { packet, count, is_entry });
        if is_entry {
            self.keyframe = pts.map(|pts| Picture { pts, count });
        }
    }

    pub fn compare(&self, packets: &[Listed]) -> OrderCheck {
        let mut check = OrderCheck::default();
        let mut last_count = 0;
        let mut last_timed: Option<Picture> = None;
        for &Counted { packet, count, is_entry } in &self.counted {
            if is_entry {
                // The count starts afresh at some keyframes.
                last_timed = None;
            } else {
                check.reorderings += usize::from(count < last_count);
            }
            last_count = count;
            let Some(pts) = packets[packet].pts else { continue };
            if last_timed.is_some_and(|last| (pts < last.pts) != (count < last.count)) {
                check.contradictions.push(packet);
            }
            last_timed = Some(Picture { pts, count });
        }
        check
    }

    /// For a leading picture whose time was negative, which Matroska does not keep.
    pub fn time_before_keyframe(&self, count: i32, duration: i64, codec: Codec) -> Option<i64> {
        let keyframe = self.keyframe.filter(|keyframe| count < keyframe.count)?;
        let counts_per_frame = if codec == Codec::H264 { 2 } else { 1 };
        let frames = (i64::from(keyframe.count) - i64::from(count)).min(64);
        Some(keyframe.pts - (frames * duration.min(u32::MAX.into()) / counts_per_frame).max(frames))
    }
}

#[derive(Default)]
pub(super) struct OrderCheck {
    /// Packets that timestamps and counts put on different sides of the one before.
    contradictions: Vec<usize>,
    /// Pictures that the codec shows before the previous one.
    reorderings: usize,
}

impl OrderCheck {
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
}
