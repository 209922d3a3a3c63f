//! Where each audio packet lies on the video's timeline, to the sample.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Place, Timeline};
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
        video: &Timeline,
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
fn spliced_times(packets: &[AudioPacket], time_base: TimeBase, rate: f64, video: &Timeline) -> Vec<Option<i64>> {
    let mut later = video.splices.iter().map(|&offset| video.time_base.seconds(offset)).peekable();
    let (origin, mut offset, mut previous) = (video.time_base.seconds(video.origin), 0.0, None::<f64>);
    let spliced = |packet: &AudioPacket| {
        let time = time_base.seconds(packet.time?) - origin;
        if let Some(previous) = previous {
            let fits_better = |next: &f64| (time + next - previous).abs() < (time + offset - previous).abs() - 0.1;
            offset = later.next_if(fits_better).unwrap_or(offset);
        }
        previous = Some(time + offset);
        Some(((time + offset) * rate).round().clamp(-1e17, 1e17) as i64)
    };
    packets.iter().map(spliced).collect()
}
