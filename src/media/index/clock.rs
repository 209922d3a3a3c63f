//! Timestamps that restart, leap or are given only now and then, made into one time for each frame.

use super::listed::Listed;
use crate::base::time::TimeBase;

/// How a container's clock may misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Steady,
    /// Joined files start again from an earlier time.
    MayRestart,
    /// Broadcasts also leap ahead.
    MayJump,
}

impl Clock {
    /// Makes timestamps continuous, and returns the offset that was added after each break.
    pub fn splice(self, packets: &mut [Listed], time_base: TimeBase) -> Vec<i64> {
        let mut offsets = Vec::new();
        if self == Self::Steady {
            return offsets;
        }
        let step = step_between(&known(packets.iter().map(|packet| packet.dts)))
            .or_else(|| usual_step(packets.iter().filter_map(|packet| packet.pts)))
            .or_else(|| stated_step(packets))
            .unwrap_or(1)
            .min(LONGEST_STEP);
        let longest_gap = (time_base.ticks(10.0) as i64).max(step * 50);
        let is_latest_sure = packets.iter().all(|packet| packet.pts.is_some());
        // `due` is the decoding time that this packet should have.
        let mut due: Option<i64> = None;
        let mut latest: Option<i64> = None;
        let mut offset = 0i64;
        for packet in packets {
            let pts = packet.pts.map(|pts| pts + offset);
            let dts = packet.dts.map(|dts| dts + offset);
            let shown_late = pts.zip(latest).map(|(pts, latest)| pts - latest - step);
            // Display times go back and forth between keyframes, so only like is compared with like.
            let late = match dts {
                Some(dts) => due.map(|due| dts - due),
                None => shown_late.filter(|_| packet.role.is_key),
            };
            if let Some(late) = late.filter(|&it| it < -2 * step || self == Self::MayJump && it + step > longest_gap) {
                offset = (offset - shown_late.filter(|_| is_latest_sure).unwrap_or(late)).clamp(-(1 << 59), 1 << 59);
                offsets.push(offset);
                due = None;
            }
            packet.pts = packet.pts.map(|pts| pts + offset);
            packet.dts = packet.dts.map(|dts| dts + offset);
            due = packet.dts.or(due).map(|dts| dts + step);
            latest = latest.max(packet.pts);
        }
        offsets
    }
}

const LONGEST_STEP: i64 = 1 << 32;

fn median(mut steps: Vec<i64>) -> Option<i64> {
    steps.retain(|&step| step > 0);
    let middle = steps.len().checked_sub(1)? / 2;
    let (_, median, _) = steps.select_nth_unstable(middle);
    Some(*median)
}

/// The median distance between distinct neighbouring times.
pub(crate) fn usual_step(times: impl Iterator<Item = i64>) -> Option<i64> {
    let mut times: Vec<i64> = times.collect();
    times.sort_unstable();
    median(times.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

/// A time that is given, and its position among those that may be.
#[derive(Clone, Copy, Default)]
struct Anchor {
    position: i64,
    time: i64,
}

fn known(times: impl Iterator<Item = Option<i64>>) -> Vec<Anchor> {
    (0..).zip(times).filter_map(|(position, time)| Some(Anchor { position, time: time? })).collect()
}

fn step_between(known: &[Anchor]) -> Option<i64> {
    median(known.windows(2).map(|pair| (pair[1].time - pair[0].time) / (pair[1].position - pair[0].position)).collect())
}

fn stated_step(packets: &[Listed]) -> Option<i64> {
    packets.iter().map(|packet| packet.duration).find(|&duration| duration > 0)
}

/// The container's time for each shown packet, never decreasing.
pub(super) fn frame_starts(listed: &[Listed], shown: &[usize], reorder_depth: usize) -> Vec<i64> {
    let mut anchors = known(shown.iter().map(|&packet| listed[packet].pts));
    // Sorted already, unless a muxer wrote decoding times in their place.
    let mut times: Vec<i64> = anchors.iter().map(|anchor| anchor.time).collect();
    times.sort_unstable();
    anchors.iter_mut().zip(times).for_each(|(anchor, time)| anchor.time = time);
    if anchors.is_empty() {
        // A frame is shown when the decoder lets it go, `reorder_depth` packets after its turn.
        let mut decoded = shown.to_vec();
        decoded.sort_unstable();
        anchors = known(decoded.iter().skip(reorder_depth).map(|&packet| listed[packet].dts));
    }
    let step = step_between(&anchors).or_else(|| stated_step(listed)).unwrap_or(1).min(LONGEST_STEP);
    let mut previous = i64::MIN;
    let start = |frame: i64| {
        let next = anchors.partition_point(|anchor| anchor.position <= frame);
        let Anchor { position: from, time } = anchors.get(next.saturating_sub(1)).copied().unwrap_or_default();
        // Frames are spread evenly up to the next time, unless that would hide a gap.
        let span = anchors.get(next).map(|next| (i128::from(next.position - from), i128::from(next.time - time)));
        let (frames, ticks) = span
            .filter(|&(frames, ticks)| frames > 0 && ticks < (frames + 1) * i128::from(step))
            .unwrap_or((1, step.into()));
        previous = previous.max(time + (i128::from(frame - from) * ticks / frames) as i64);
        previous
    };
    (0..shown.len() as i64).map(start).collect()
}
