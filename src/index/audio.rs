//! Where each audio packet lies on the video's timeline, to the sample.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Place, VideoIndex};
use crate::time::TimeBase;

/// An audio packet as the scan found it.
pub(crate) struct AudioPacket {
    pub place: Place,
    pub time: Option<i64>,
    pub samples: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AudioIndex {
    pub sample_rate: u32,
    pub channels: usize,
    pub places: Vec<Place>,
    /// Each packet's first sample, counted from the first video frame; never decreasing.
    pub starts: Vec<i64>,
}

impl AudioIndex {
    /// Timestamps are often rounded to milliseconds, or jitter. So packets are laid end to end, and
    /// a timestamp overrules that only when the next several agree with it.
    pub fn new(
        packets: &[AudioPacket],
        time_base: TimeBase,
        sample_rate: u32,
        channels: usize,
        video: &VideoIndex,
    ) -> Self {
        const WITNESSES: usize = 8;
        let rate = f64::from(sample_rate);
        let slack = (time_base.seconds(1).max(0.001) * 1.5 * rate) as i64;
        let stamps = spliced_times(packets, time_base, rate, video);
        let (mut starts, mut next) = (Vec::with_capacity(packets.len()), stamps.iter().find_map(|it| *it).unwrap_or(0));
        for (number, packet) in packets.iter().enumerate() {
            let error = stamps[number].map_or(0, |stamp| stamp - next);
            let mut expected = next;
            let agrees = |(packet, stamp): (&AudioPacket, &Option<i64>)| {
                let agrees = stamp.is_none_or(|stamp| (stamp - expected) * error.signum() > slack);
                expected += i64::from(packet.samples);
                agrees
            };
            if error.abs() > slack && packets[number..].iter().zip(&stamps[number..]).take(WITNESSES).all(agrees) {
                next += error;
            }
            starts.push(next.max(starts.last().copied().unwrap_or(i64::MIN)));
            next += i64::from(packet.samples);
        }
        Self { sample_rate, channels, places: packets.iter().map(|packet| packet.place).collect(), starts }
    }

    /// The packets that cover these samples, after those that let the decoder settle.
    pub fn packets_for(&self, samples: &Range<i64>) -> Range<usize> {
        const SETTLING_SECONDS: f64 = 0.4;
        let settled = samples.start - (SETTLING_SECONDS * f64::from(self.sample_rate)) as i64;
        let first = self.starts.partition_point(|&start| start <= settled).saturating_sub(2);
        first..self.starts.partition_point(|&start| start < samples.end)
    }

    /// The stretch of the file that is read for this stretch of time.
    pub fn byte_range(&self, seconds: &Range<f64>) -> Option<Range<u64>> {
        let [start, end] = [seconds.start, seconds.end].map(|time| (time * f64::from(self.sample_rate)) as i64);
        let places = self.places.get(self.packets_for(&(start..end)))?;
        places.first()?.bytes_through(*places.last()?)
    }

    pub fn is_consistent(&self) -> bool {
        self.sample_rate > 0 && self.channels > 0 && self.places.len() == self.starts.len() && self.starts.is_sorted()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.places[..]) + size_of_val(&self.starts[..])
    }
}

/// Timestamps in samples, moved across breaks in the clock just as the video's were.
///
/// A part of a joined file may have no audio, so after a break the audio takes the offset that puts
/// it nearest to the video beside it in the file.
fn spliced_times(packets: &[AudioPacket], time_base: TimeBase, rate: f64, video: &VideoIndex) -> Vec<Option<i64>> {
    const LEAST_BREAK_SECONDS: f64 = 0.1;
    const MOST_SILENT_PARTS: usize = 256;
    let timeline = &video.timeline;
    let offsets: Vec<f64> =
        [0].iter().chain(&timeline.splices).map(|&ticks| timeline.time_base.seconds(ticks)).collect();
    let landmarks = if timeline.splices.is_empty() { Vec::new() } else { times_by_position(video) };
    let (origin, mut part, mut position, mut previous) =
        (timeline.time_base.seconds(timeline.origin), 0, 0, None::<f64>);
    let spliced = |packet: &AudioPacket| {
        position = packet.place.position.max(position);
        let time = time_base.seconds(packet.time?) - origin;
        let breaks = previous.replace(time).is_none_or(|previous| (time - previous).abs() > LEAST_BREAK_SECONDS);
        let beside = landmarks.get(landmarks.partition_point(|landmark| landmark.0 <= position).saturating_sub(1));
        if let Some(&(_, video_time)) = beside.filter(|_| breaks) {
            let distance = |part: &usize| (time + offsets[*part] - video_time).abs();
            let candidates = (part..offsets.len()).take(MOST_SILENT_PARTS);
            part = candidates.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(part);
        }
        Some(((time + offsets[part]) * rate).round().clamp(-1e17, 1e17) as i64)
    };
    packets.iter().map(spliced).collect()
}

/// Each frame's offset in the file and its time, by offset.
fn times_by_position(video: &VideoIndex) -> Vec<(i64, f64)> {
    let placed = |frame| Some((video.places[video.packet_of(frame)?].position, video.time(frame)));
    let mut times: Vec<_> =
        (0..video.frame_count()).filter_map(placed).filter(|&(position, _)| position >= 0).collect();
    times.sort_by_key(|&(position, _)| position);
    times
}
