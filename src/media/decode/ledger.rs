//! Follows packets through the decoder, and decides which frames are damaged.
//!
//! Damage spreads in decoding order, but shows only when a picture comes out, in display order. So a
//! frame's outcome is settled only once every packet before it has given its picture, or failed to.

use std::collections::{BTreeMap, VecDeque};

use crate::media::index::Role;

/// A picture that has not come out this many packets later never will.
const LONGEST_DELAY: usize = 80;

pub(super) struct Sent {
    pub packet: usize,
    pub role: Role,
    /// The container's timestamp, which orders trimmed pictures.
    pub time: i64,
    /// A true keyframe: it ends the spread of damage.
    pub is_entry: bool,
    pub is_reference: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Outcome<P> {
    pub picture: Option<P>,
    pub is_damaged: bool,
}

struct Pending<P> {
    sent: Sent,
    picture: Option<P>,
    is_awaited: bool,
    is_faulty: bool,
}

pub(super) struct Ledger<P> {
    pending: VecDeque<Pending<P>>,
    settled: BTreeMap<usize, Outcome<P>>,
    is_tainted: bool,
    /// The taint for the leading frames of the last keyframe, if that was a true one.
    leading_taint: Option<bool>,
    pub has_damaged_frames: bool,
}

impl<P> Ledger<P> {
    pub fn new(is_tainted: bool) -> Self {
        let pending = VecDeque::new();
        let settled = BTreeMap::new();
        Self { pending, settled, is_tainted, leading_taint: None, has_damaged_frames: false }
    }

    pub fn sent(&mut self, sent: Sent, was_accepted: bool) {
        let is_awaited = !sent.role.is_absent && (sent.role.frame.is_some() || sent.role.is_trimmed);
        let is_faulty = !was_accepted || sent.role.is_corrupt;
        self.pending.push_back(Pending { sent, picture: None, is_awaited, is_faulty });
    }

    pub fn came_out(&mut self, packet: usize, picture: P, is_concealed: bool) {
        let Some(at) = self.pending.iter().rposition(|it| it.sent.packet == packet && it.is_awaited) else { return };
        let frame = self.pending[at].sent.role.frame;
        let time = self.pending[at].sent.time;
        let entry = &mut self.pending[at];
        entry.picture = frame.and(Some(picture));
        entry.is_awaited = false;
        entry.is_faulty |= is_concealed;
        // Whatever should have come out before this picture is not coming.
        for other in self.pending.iter_mut().filter(|it| it.is_awaited) {
            let is_overtaken = match other.sent.role.frame {
                Some(own) => frame.is_some_and(|frame| own < frame),
                None => other.sent.packet < packet && other.sent.time < time,
            };
            other.is_awaited = !is_overtaken && other.sent.packet + LONGEST_DELAY > packet;
        }
    }

    /// No more pictures are coming.
    pub fn ended(&mut self) {
        self.pending.iter_mut().for_each(|it| it.is_awaited = false);
    }

    pub fn settle(&mut self) {
        while self.pending.front().is_some_and(|it| !it.is_awaited) {
            let Some(Pending { sent, picture, is_faulty, .. }) = self.pending.pop_front() else { break };
            let role = sent.role;
            let is_faulty = is_faulty || role.frame.is_some() && picture.is_none();
            if role.follows_loss {
                self.is_tainted = true;
                self.leading_taint = self.leading_taint.map(|_| true);
            }
            if role.is_key {
                self.leading_taint = sent.is_entry.then_some(self.is_tainted || is_faulty);
                self.is_tainted &= !sent.is_entry;
            }
            // Later frames never refer to leading ones, or the keyframe would be no place to start.
            let taint = self.leading_taint.as_mut().filter(|_| role.is_leading).unwrap_or(&mut self.is_tainted);
            let is_damaged = *taint || is_faulty;
            *taint |= is_faulty && sent.is_reference;

            if let Some(frame) = role.frame {
                self.has_damaged_frames |= is_damaged;
                self.settled.insert(frame as usize, Outcome { picture, is_damaged });
            }
        }
    }

    pub fn outcome(&self, frame: usize) -> Option<&Outcome<P>> {
        self.settled.get(&frame)
    }

    /// Whether this frame's outcome is settled, or will be.
    pub fn holds(&self, frame: usize) -> bool {
        self.settled.contains_key(&frame) || self.pending.iter().any(|it| it.sent.role.frame == Some(frame as u32))
    }

    /// Removes the earliest settled frame, if it comes before `frame`.
    pub fn take_before(&mut self, frame: usize) -> Option<(usize, Outcome<P>)> {
        self.settled.first_entry().filter(|entry| *entry.key() < frame).map(|entry| entry.remove_entry())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packets in decoding order, as kind and frame: `I` keyframe, `P` reference, `b` disposable, `l` leading.
    fn damaged_frames(packets: &[(char, u32)], concealed: u32) -> Vec<usize> {
        let mut ledger = Ledger::new(false);
        for (packet, &(kind, frame)) in packets.iter().enumerate() {
            let role = Role { frame: Some(frame), is_key: kind == 'I', is_leading: kind == 'l', ..Role::default() };
            ledger.sent(Sent { packet, role, time: 0, is_entry: kind == 'I', is_reference: kind.is_uppercase() }, true);
        }
        for frame in 0..packets.len() as u32 {
            ledger.came_out(packets.iter().position(|&(_, own)| own == frame).unwrap(), (), frame == concealed);
            ledger.settle();
        }
        (0..packets.len()).filter(|&frame| ledger.outcome(frame).unwrap().is_damaged).collect()
    }

    #[test]
    fn damage_reaches_exactly_the_frames_that_can_depend_on_it() {
        let packets = [('I', 0), ('P', 3), ('b', 1), ('b', 2), ('I', 5), ('l', 4), ('P', 6)];
        assert_eq!(damaged_frames(&packets, 1), [1]);
        assert_eq!(damaged_frames(&packets, 3), [1, 2, 3, 4]);
        assert_eq!(damaged_frames(&packets, 4), [4]);
        assert_eq!(damaged_frames(&packets, 5), [4, 5, 6]);
    }
}
