//! From packets in decoding order, with whatever timestamps they have, to frames in display order.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Role;
use super::clock::{frame_starts, usual_step};
use super::listed::Listed;
use crate::base::column::Column;
use crate::base::time::TimeBase;

/// No codec shows a picture further than this from its place in decoding order.
const FURTHEST_REORDERING: usize = 64;

/// The shown packets in display order: by timestamp, or else by the rule for MPEG B-frames.
pub(crate) fn display_order(packets: &[Listed]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..packets.len()).filter(|&number| packets[number].is_shown()).collect();
    if order.iter().all(|&number| packets[number].pts.is_some()) {
        order.sort_by_key(|&number| packets[number].pts);
    } else {
        // Each reference waits for the B-frames that follow it.
        order.chunk_by_mut(|_, &next| packets[next].is_b_frame).for_each(|group| {
            group.rotate_left(usize::from(!packets[group[0]].is_b_frame));
        });
    }
    order
}

/// How long a picture is shown.
#[derive(Clone, Copy)]
pub(crate) struct Showing {
    pub frame_period: TimeBase,
    /// Each lasts half a period. Pulldown shows a picture for more than two.
    pub fields: u32,
}

/// A frame's start, and its packet unless that was lost.
#[derive(Clone, Copy)]
struct Shown {
    time: i64,
    packet: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Timeline {
    pub time_base: TimeBase,
    /// The container's time for the first frame.
    pub origin: i64,
    /// What was added to the container's times after each break in its clock.
    pub splices: Vec<i64>,
    /// Each frame's start, from 0, and then the end of the last.
    pub times: Column<i64>,
    /// Each frame's packet.
    pub packets: Column<Option<u32>>,
    /// Each packet's role.
    pub roles: Column<Role>,
    /// The packets flagged as keyframes.
    pub keys: Column<u32>,
    /// The most pictures that are decoded before one, and shown after it.
    pub reorder_depth: u32,
    /// The frames of `keys`, once they are asked for.
    #[serde(skip)]
    pub(super) keyframes: OnceLock<Column<u32>>,
}

impl Timeline {
    /// `order` lists packets in display order; its first `unshown` never come out of a decoder.
    /// `None` if that leaves no frame.
    pub fn new(
        mut listed: Vec<Listed>,
        order: &[usize],
        unshown: usize,
        time_base: TimeBase,
        splices: Vec<i64>,
    ) -> Option<Self> {
        let mut ranks = vec![None; listed.len()];
        order.iter().enumerate().for_each(|(rank, &packet)| ranks[packet] = Some(rank));
        mark_leading(&mut listed, &ranks);
        let reorder_depth = reorder_depth(&ranks.iter().flatten().copied().collect::<Vec<_>>());
        distrust_uncertain_order(&mut listed, &ranks, reorder_depth);
        let shown = order.get(unshown..).filter(|shown| !shown.is_empty())?;

        let starts = frame_starts(&listed, shown, reorder_depth);
        let step = usual_step(starts.iter().copied());
        let mut frames: Vec<Shown> =
            starts.into_iter().zip(shown).map(|(time, &it)| Shown { time, packet: Some(it as u32) }).collect();
        if let Some(step) = step {
            frames = with_lost_frames(frames, &listed, step);
        }

        let origin = frames[0].time;
        let last = frames[frames.len() - 1].time;
        let last_step = frames.iter().rev().map(|frame| last - frame.time).find(|&step| step > 0);
        let stated = Some(listed[shown[shown.len() - 1]].duration).filter(|&duration| duration > 0);
        let end = last + stated.or(last_step).unwrap_or((time_base.ticks(0.04) as i64).max(1));

        let mut roles: Vec<Role> = listed.iter().map(|packet| packet.role).collect();
        for (frame, packet) in frames.iter().enumerate().filter_map(|(frame, it)| Some((frame, it.packet?))) {
            roles[packet as usize].frame = Some(frame as u32);
        }
        Some(Self {
            time_base,
            origin,
            splices,
            times: frames.iter().map(|frame| frame.time).chain([end]).map(|time| time - origin).collect(),
            packets: frames.iter().map(|frame| frame.packet).collect(),
            keys: (0..roles.len() as u32).filter(|&packet| roles[packet as usize].is_key).collect(),
            roles: Column::new(&roles),
            reorder_depth: reorder_depth as u32,
            keyframes: OnceLock::new(),
        })
    }

    /// In order.
    pub(super) fn keyframes(&self) -> &Column<u32> {
        self.keyframes.get_or_init(|| {
            let mut frames: Vec<u32> = self.keys.iter().filter_map(|key| self.roles.at(key as usize).frame).collect();
            frames.sort_unstable();
            Column::new(&frames)
        })
    }

    /// For a stream without timestamps: lays the frames end to end, each for as long as its packet says.
    pub fn retime(&mut self, showing_of: impl Fn(usize) -> Showing) {
        /// A field of any usual rate is a whole number of these.
        const COMMON_TICK: TimeBase = TimeBase { numerator: 1, denominator: 1_200_000 };
        let showings: Vec<Showing> =
            self.packets.iter().map(|packet| showing_of(packet.unwrap_or(0) as usize)).collect();
        let first_period = showings[0].frame_period;
        let is_steady = showings.iter().all(|showing| showing.frame_period == first_period && showing.fields == 2);
        self.time_base = if is_steady { first_period } else { COMMON_TICK };
        self.origin = 0;
        let mut seconds = 0.0;
        let mut times = vec![0];
        for (frame, showing) in showings.iter().enumerate() {
            seconds += showing.frame_period.seconds(showing.fields.into()) / 2.0;
            let end = if is_steady { frame as i64 + 1 } else { COMMON_TICK.ticks(seconds).round().min(1e17) as i64 };
            times.push(end.max(times[frame] + 1));
        }
        self.times = Column::new(&times);
    }
}

fn mark_leading(listed: &mut [Listed], ranks: &[Option<usize>]) {
    let mut key = None;
    for number in 0..listed.len() {
        match key {
            _ if listed[number].role.is_key => key = Some(number),
            Some(key) => {
                listed[number].role.is_leading = match (ranks[number], ranks[key]) {
                    (Some(rank), Some(key_rank)) => rank < key_rank,
                    _ => listed[number].pts.zip(listed[key].pts).is_some_and(|(pts, key_pts)| pts < key_pts),
                };
            }
            None => {}
        }
    }
}

/// Without timestamps, an unreadable picture could belong before any that the decoder was holding
/// back then. Those may be one place off, so they count as damaged.
fn distrust_uncertain_order(listed: &mut [Listed], ranks: &[Option<usize>], reorder_depth: usize) {
    for number in 0..listed.len() {
        if !listed[number].is_garbage || listed[number].pts.is_some() {
            continue;
        }
        let Some(&rank) = ranks[number..].iter().take(FURTHEST_REORDERING).flatten().min() else { continue };
        for earlier in number.saturating_sub(FURTHEST_REORDERING)..number {
            listed[earlier].role.is_corrupt |= ranks[earlier].is_some_and(|earlier| earlier + reorder_depth >= rank);
        }
    }
}

fn reorder_depth(ranks: &[usize]) -> usize {
    let overtaken = |at: usize| {
        let earlier = &ranks[at.saturating_sub(FURTHEST_REORDERING)..at];
        earlier.iter().filter(|&&rank| rank > ranks[at]).count()
    };
    (0..ranks.len()).map(overtaken).max().unwrap_or(0)
}

/// Where the container reports a loss, the gaps are frames. At a variable rate their number cannot
/// be known, and one stands for them all.
fn with_lost_frames(mut frames: Vec<Shown>, listed: &[Listed], step: i64) -> Vec<Shown> {
    const NEARBY_PACKETS: usize = 8;
    const MOST_LOST: i64 = 1 << 16;
    const MOST_LOST_AT_THE_START: i64 = 1000;
    if !listed.iter().any(|packet| packet.role.follows_loss) {
        return frames;
    }
    let is_usual = |pair: &[Shown]| (pair[1].time - pair[0].time - step).abs() <= (step / 10).max(1);
    let is_steady = frames.windows(2).filter(|pair| is_usual(pair)).count() * 5 >= frames.len() * 4;
    // Only Matroska and FLV report a loss before their first packet, and they start at 0 as a rule.
    if listed[0].role.follows_loss && (1..=MOST_LOST_AT_THE_START).contains(&(frames[0].time / step)) {
        let first = frames[0].packet.map_or(listed[0], |packet| listed[packet as usize]);
        let delay = first.pts.zip(first.dts).map_or(0, |(pts, dts)| pts - dts);
        frames.insert(0, Shown { time: delay.clamp(0, frames[0].time - step), packet: None });
    }
    let holds_loss = |[before, after]: [Option<u32>; 2]| {
        let packet = after.unwrap_or(0) as usize;
        let nearby = match before {
            None => 0..1,
            Some(_) if is_steady => packet.saturating_sub(NEARBY_PACKETS)..listed.len().min(packet + NEARBY_PACKETS),
            Some(before) => (before as usize + 1).max(packet.saturating_sub(FURTHEST_REORDERING))..packet + 1,
        };
        listed.get(nearby).unwrap_or_default().iter().any(|packet| packet.role.follows_loss)
    };
    let mut complete = vec![frames[0]];
    let mut allowance = MOST_LOST;
    for pair in frames.windows(2) {
        let gap = pair[1].time - pair[0].time;
        let lost = ((gap + step / 2) / step - 1).min(if is_steady { i64::MAX } else { 1 });
        if (1..=allowance).contains(&lost) && holds_loss([pair[0].packet, pair[1].packet]) {
            let spread = |nth: i64| (i128::from(gap) * i128::from(nth) / i128::from(lost + 1)) as i64;
            let time = |nth| pair[0].time + if is_steady { spread(nth) } else { step };
            complete.extend((1..=lost).map(|nth| Shown { time: time(nth), packet: None }));
            allowance -= lost;
        }
        complete.push(pair[1]);
    }
    complete
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::media::index::Clock;

    fn timeline(mut listed: Vec<Listed>, clock: Clock) -> Timeline {
        let time_base = TimeBase::new(1, 25).unwrap();
        let splices = clock.splice(&mut listed, time_base);
        let order = display_order(&listed);
        Timeline::new(listed, &order, 0, time_base, splices).unwrap()
    }

    fn at(time: i64) -> Listed {
        Listed { pts: Some(time), dts: Some(time), has_picture: true, ..Listed::default() }
    }

    #[test]
    fn a_clock_that_restarts_or_leaps_is_made_continuous() {
        let joined = timeline([100, 101, 102, 7, 8, 9, 90_000, 90_001].map(at).into(), Clock::MayJump);
        assert_eq!(joined.times, (0..=8).collect());
        assert_eq!(joined.packets, (0..8).map(Some).collect());
    }

    #[test]
    fn b_frames_without_timestamps_are_shown_before_their_reference() {
        let listed =
            "IPBBPB".chars().zip(0..).map(|(kind, dts)| Listed { pts: None, is_b_frame: kind == 'B', ..at(dts) });
        let timeline = timeline(listed.collect(), Clock::Steady);
        assert_eq!(timeline.packets, Column::new(&[0, 2, 3, 1, 5, 4].map(Some)));
        assert_eq!((timeline.reorder_depth, timeline.times), (1, (0..=6).collect()));
    }

    #[test]
    fn a_gap_holds_frames_only_where_a_loss_was_reported() {
        let mut listed: Vec<Listed> = (0..10).chain(13..20).map(at).collect();
        assert_eq!(timeline(listed.clone(), Clock::Steady).packets.len(), 17);
        listed[10].role.follows_loss = true;
        assert_eq!(
            timeline(listed, Clock::Steady).packets.rows(9..14).collect::<Vec<_>>(),
            [Some(9), None, None, None, Some(10)]
        );
    }
}
