//! Which packets a read needs, and so which it can pass over.

use std::ops::Range;

use crate::media::index::VideoIndex;

/// What the reader will be asked for after this plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Afterwards {
    /// Nothing is decoded past the last wanted frame.
    Nothing,
    /// The decoder is left able to go on without a seek.
    PerhapsMore,
}

pub(crate) struct Plan {
    /// The packets of the wanted frames, in decoding order.
    packets: Vec<u32>,
    last_frame: usize,
    afterwards: Afterwards,
}

impl Plan {
    pub fn new(index: &VideoIndex, frames: impl IntoIterator<Item = usize>, afterwards: Afterwards) -> Self {
        let mut last_frame = 0;
        let frames = frames.into_iter().inspect(|&frame| last_frame = last_frame.max(frame));
        let mut packets: Vec<u32> = frames.filter_map(|frame| index.timeline.packets.at(frame)).collect();
        packets.sort_unstable();
        packets.dedup();
        Self { packets, last_frame, afterwards }
    }

    /// Those of the wanted frames, in decoding order.
    pub fn packets(&self) -> impl Iterator<Item = usize> {
        self.packets.iter().map(|&packet| packet as usize)
    }

    /// Whether a packet that no other depends on must be decoded all the same.
    pub fn wants(&self, packet: usize, frame: usize) -> bool {
        let may_be_next = frame > self.last_frame && self.afterwards == Afterwards::PerhapsMore;
        may_be_next || self.packets.binary_search(&(packet as u32)).is_ok()
    }

    /// Whether the run of decoding should end before this packet, as nothing wanted depends on it.
    /// A keyframe within `reach` packets is not worth a seek.
    pub fn ends_run(&self, index: &VideoIndex, packet: usize, reach: usize) -> bool {
        match self.packets.get(self.packets.partition_point(|&wanted| (wanted as usize) < packet)) {
            Some(&wanted) => index.entries_for(wanted as usize).next().is_some_and(|entry| entry > packet + reach),
            None => self.afterwards == Afterwards::Nothing,
        }
    }

    /// For each wanted frame, the stretch of the file that is read to decode it.
    pub fn byte_ranges(&self, index: &VideoIndex) -> Vec<Range<u64>> {
        let from_entry =
            |packet: usize| index.places.at(index.entries_for(packet).next()?).bytes_through(index.places.at(packet));
        self.packets.iter().filter_map(|&packet| from_entry(packet as usize)).collect()
    }
}
