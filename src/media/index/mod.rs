//! What is known about a video without decoding it: its frames, their times and their packets.
//!
//! Packets are numbered in decoding order and frames in display order. These types are what the
//! index cache stores, so a change to their fields needs a new version of that format.

mod audio;
mod clock;
mod images;
mod listed;
mod timeline;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use audio::{AudioIndex, AudioListing, AudioPacket, AudioPart};
pub(crate) use clock::{Clock, usual_step};
pub(crate) use listed::Listed;
pub(crate) use timeline::{Showing, Timeline, display_order};

use crate::base::column::{Column, Packed};
use crate::base::spill::Spill;
use crate::base::time::{SNAP_SECONDS, TimeBase};

/// What identifies a packet after a seek.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The offset in the file, or -1.
    pub position: i64,
    /// The container's timestamp, or `i64::MIN`.
    pub time: i64,
    pub size: u32,
}

impl Place {
    /// From the start of this packet to the end of a later one, if both offsets are known.
    pub fn bytes_through(self, last: Self) -> Option<Range<u64>> {
        (0..=last.position)
            .contains(&self.position)
            .then(|| self.position as u64..last.position as u64 + u64::from(last.size))
    }
}

impl Packed for Place {
    const FIELDS: usize = 3;

    fn field(self, number: usize) -> i64 {
        [self.position, self.time, self.size.into()][number]
    }

    fn from_fields(field: impl Fn(usize) -> i64) -> Self {
        Self { position: field(0), time: field(1), size: field(2) as u32 }
    }
}

/// What a packet is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Role {
    pub frame: Option<u32>,
    /// Flagged as a keyframe, which its data may yet contradict.
    pub is_key: bool,
    /// Shown before the keyframe that precedes it, so it may need the group before that.
    pub is_leading: bool,
    /// Decodes to a picture that an edit list hides.
    pub is_trimmed: bool,
    /// Listed in the header, but beyond the end of the file.
    pub is_absent: bool,
    /// The container found part of it missing.
    pub is_corrupt: bool,
    /// The container lost packets just before it.
    pub follows_loss: bool,
}

impl Packed for Role {
    const FIELDS: usize = 2;

    fn field(self, number: usize) -> i64 {
        let Self { frame, is_key, is_leading, is_trimmed, is_absent, is_corrupt, follows_loss } = self;
        if number == 0 {
            return frame.field(0);
        }
        // The common ones take the lowest bits.
        let flags = [follows_loss, is_corrupt, is_absent, is_trimmed, is_leading, is_key];
        flags.into_iter().fold(0, |bits, flag| bits << 1 | i64::from(flag))
    }

    fn from_fields(field: impl Fn(usize) -> i64) -> Self {
        let bits = field(1);
        let [is_key, is_leading, is_trimmed, is_absent, is_corrupt, follows_loss] =
            std::array::from_fn(|bit| bits >> bit & 1 == 1);
        Self { frame: Packed::from_fields(field), is_key, is_leading, is_trimmed, is_absent, is_corrupt, follows_loss }
    }
}

/// How the stored picture is turned upright: transposed first, then flipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Orientation {
    pub transpose: bool,
    /// Horizontally, then vertically.
    pub flip: [bool; 2],
}

impl Orientation {
    /// The quarter turn or mirror image nearest to a display matrix.
    pub fn from_matrix(bytes: &[u8]) -> Self {
        let (entries, _) = bytes.as_chunks::<4>();
        let &[a, b, _, c, d, ..] = entries else { return Self::default() };
        let [a, b, c, d] = [a, b, c, d].map(i32::from_ne_bytes);
        let transpose = b.unsigned_abs() > a.unsigned_abs();
        Self { transpose, flip: if transpose { [c < 0, b < 0] } else { [a < 0, d < 0] } }
    }

    /// The turn after which `other` does what this one does.
    pub fn relative_to(self, other: Self) -> Self {
        let [across, down] = [0, 1].map(|axis| self.flip[axis] != other.flip[axis]);
        let flip = if other.transpose { [down, across] } else { [across, down] };
        Self { transpose: self.transpose != other.transpose, flip }
    }
}

/// Codec settings that hold from a packet on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub packet: usize,
    pub bytes: Vec<u8>,
}

/// The last change at or before this packet.
pub(crate) fn in_force(changes: &[Change], packet: usize) -> Option<&Change> {
    changes[..changes.partition_point(|change| change.packet <= packet)].last()
}

/// What a decoder must be told when it starts midway.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CodecState {
    pub x264_build: Option<u32>,
    /// All the parameter sets from inside packets that are in force at a keyframe, its own included.
    pub headers: Vec<Change>,
    /// Settings from the container.
    pub extradata: Vec<Change>,
    /// Packets and frames could be matched only by decoding, so every packet is decoded.
    pub is_irregular: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VideoIndex {
    pub codec_name: String,
    pub has_audio: bool,
    /// Width and height of the first frame, upright.
    pub size: [usize; 2],
    pub orientation: Orientation,
    /// A pixel's width over its height, upright.
    pub pixel_aspect: f64,
    pub codec_state: CodecState,
    pub places: Column<Place>,
    pub timeline: Timeline,
    /// A folder of images whose rate nobody stated. The index of a folder is never stored.
    #[serde(skip)]
    pub has_assumed_rate: bool,
}

impl VideoIndex {
    pub fn frame_count(&self) -> usize {
        self.timeline.packets.len()
    }

    fn time_base(&self) -> TimeBase {
        self.timeline.time_base
    }

    /// The start of a frame in seconds; one past the last gives the duration.
    pub fn time(&self, frame: usize) -> f64 {
        self.time_base().seconds(self.timeline.times.at(frame))
    }

    pub fn duration(&self) -> f64 {
        self.time(self.frame_count())
    }

    pub fn fps(&self) -> f64 {
        // In this order, whole rates come out whole.
        let base = self.time_base();
        let ticks = self.timeline.times.at(self.frame_count());
        self.frame_count() as f64 * f64::from(base.denominator) / (ticks as f64 * f64::from(base.numerator))
    }

    /// How much longer these frames last than they would at the mean rate. It is 0 where the rate is steady.
    pub fn overrun(&self, frames: std::ops::Range<usize>) -> f64 {
        /// Matroska rounds each time to a millisecond.
        const ROUNDING_SECONDS: f64 = 1.5e-3;
        let [start, end] = [frames.start, frames.end].map(|frame| frame.min(self.frame_count()));
        let seconds = self.time(end) - self.time(start) - (end - start) as f64 / self.fps();
        if seconds.abs() < ROUNDING_SECONDS { 0.0 } else { seconds }
    }

    /// The first frame that starts at or after this time, or the frame count.
    pub fn frame_from(&self, seconds: f64) -> usize {
        let tick = self.time_base().tick_at_or_after(seconds);
        self.timeline.times.partition_point(0..self.frame_count(), |time| time < tick)
    }

    pub fn frames_between(&self, start: f64, end: f64) -> Range<usize> {
        self.frame_from(start)..self.frame_from(end)
    }

    /// The last frame that starts at or before this time.
    pub fn frame_on_screen(&self, seconds: f64) -> usize {
        let tick = self.time_base().tick_at_or_before(seconds);
        self.timeline.times.partition_point(0..self.frame_count(), |time| time <= tick).saturating_sub(1)
    }

    /// The earlier one, of two that are equally near.
    pub fn frame_nearest(&self, seconds: f64) -> usize {
        let before = self.frame_on_screen(seconds);
        let after = (before + 1).min(self.frame_count() - 1);
        if self.time(after) - seconds < seconds - self.time(before) - SNAP_SECONDS { after } else { before }
    }

    /// `None` for a frame that was lost in transit.
    pub fn packet_of(&self, frame: usize) -> Option<usize> {
        self.timeline.packets.at(frame).map(|packet| packet as usize)
    }

    pub fn role(&self, packet: usize) -> Role {
        self.timeline.roles.at(packet)
    }

    /// Whether the file lacks this frame's packet.
    pub fn is_absent(&self, frame: usize) -> bool {
        self.packet_of(frame).is_none_or(|packet| self.role(packet).is_absent)
    }

    /// How many frames are known to be lost without decoding any, such as those that a truncated MP4 lacks.
    pub fn absent_frames(&self) -> usize {
        (0..self.frame_count()).filter(|&frame| self.is_absent(frame)).count()
    }

    /// The frames that are flagged as keyframes, in order.
    pub fn keyframes(&self) -> Vec<usize> {
        self.keyframes_in(0..self.frame_count()).collect()
    }

    /// Those among these frames.
    pub fn keyframes_in(&self, frames: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        let keyframes = self.timeline.keyframes();
        let row_of = |frame: usize| keyframes.partition_point(0..keyframes.len(), |key| (key as usize) < frame);
        keyframes.rows(row_of(frames.start)..row_of(frames.end)).map(|frame| frame as usize)
    }

    /// The packets from which decoding might start to get this one right: nearest first, and last of all 0.
    pub fn entries_for(&self, packet: usize) -> impl Iterator<Item = usize> {
        let keys = &self.timeline.keys;
        let earlier = keys.rows(0..keys.partition_point(0..keys.len(), |key| key as usize <= packet));
        let usable = earlier.rev().skip(usize::from(self.role(packet).is_leading));
        usable.map(|key| key as usize).filter(|&key| key > 0).chain([0])
    }

    /// Whether every number in it points at something. A stored index is trusted no further.
    pub fn is_consistent(&self) -> bool {
        let Timeline { times, packets, roles, keys, time_base, .. } = &self.timeline;
        let owns =
            |frame: usize, packet: u32| roles.get(packet as usize).is_some_and(|it| it.frame == Some(frame as u32));
        !packets.is_empty()
            && self.size.iter().all(|&side| side > 0)
            && TimeBase::new(time_base.numerator, time_base.denominator).is_some()
            && (times.len(), roles.len()) == (packets.len() + 1, self.places.len())
            && times.iter().is_sorted()
            && times.at(0) == 0
            && keys.iter().is_sorted()
            && keys.iter().all(|key| (key as usize) < roles.len())
            && roles.iter().all(|role| role.frame.is_none_or(|frame| (frame as usize) < packets.len()))
            && packets.iter().enumerate().all(|(frame, packet)| packet.is_none_or(|packet| owns(frame, packet)))
    }

    /// Moves all that grows with the video's length out of memory.
    pub fn move_to(&mut self, spill: &Spill) {
        let Timeline { times, packets, roles, keys, .. } = &mut self.timeline;
        self.places.move_to(spill);
        times.move_to(spill);
        packets.move_to(spill);
        roles.move_to(spill);
        keys.move_to(spill);
    }

    pub fn heap_bytes(&self) -> usize {
        let Timeline { times, packets, roles, keys, .. } = &self.timeline;
        let changes = self.codec_state.headers.iter().chain(&self.codec_state.extradata);
        self.places.heap_bytes()
            + times.heap_bytes()
            + packets.heap_bytes()
            + roles.heap_bytes()
            + keys.heap_bytes()
            + changes.map(|change| size_of::<Change>() + change.bytes.len()).sum::<usize>()
    }
}

#[cfg(test)]
impl VideoIndex {
    /// A video without reordering, with a keyframe every `gop` frames.
    pub fn regular(frames: usize, fps: i32, gop: usize) -> Self {
        let listed = (0..frames).map(|frame| Listed {
            pts: Some(frame as i64),
            role: Role { is_key: frame % gop == 0, ..Role::default() },
            has_picture: true,
            ..Listed::default()
        });
        let order: Vec<usize> = (0..frames).collect();
        Self {
            codec_name: "test".into(),
            has_audio: false,
            size: [320, 240],
            orientation: Orientation::default(),
            pixel_aspect: 1.0,
            codec_state: CodecState::default(),
            places: Column::new(&vec![Place { position: -1, time: 0, size: 1 }; frames]),
            timeline: Timeline::new(listed.collect(), &order, 0, TimeBase::new(1, fps).unwrap(), Vec::new()).unwrap(),
            has_assumed_rate: false,
        }
    }
}
