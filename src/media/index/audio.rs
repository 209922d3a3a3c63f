//! Where each audio packet lies on the video's timeline, to the sample.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Place, VideoIndex};
use crate::base::column::Column;
use crate::base::spill::Spill;
use crate::base::time::TimeBase;

/// An audio packet as the scan found it.
pub(crate) struct AudioPacket {
    pub place: Place,
    pub time: Option<i64>,
    pub samples: u32,
    /// Whether a fresh decoder can begin here.
    pub is_entry: bool,
}

/// A run of packets with one sample rate and one set of codec settings. Joined recordings have several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AudioPart {
    pub first_packet: usize,
    pub sample_rate: u32,
    /// The codec's settings, if they are not the stream's own.
    pub extradata: Option<Vec<u8>>,
}

/// An audio stream as the scan found it.
pub(crate) struct AudioListing {
    pub packets: Vec<AudioPacket>,
    pub parts: Vec<AudioPart>,
    pub channels: usize,
    pub layout: String,
    pub time_base: TimeBase,
    /// A packet's time may be off by as much as a packet lasts.
    pub has_coarse_times: bool,
    /// The samples that the encoder added before the sound, and after it.
    pub added_samples: [u32; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AudioIndex {
    /// At the stream's start, as are `channels` and `layout`.
    pub sample_rate: u32,
    pub channels: usize,
    pub places: Column<Place>,
    /// Each packet's first sample, counted at its part's rate from the first video frame; never going back in time.
    pub starts: Column<i64>,
    /// FFmpeg's name for the channels, such as `5.1(side)`.
    pub layout: String,
    /// At least one, and none without packets.
    pub parts: Vec<AudioPart>,
    /// Whether a fresh decoder can begin at each packet.
    is_entry: Column<bool>,
    /// The seconds in which the sound is at another rate than its decoder is told.
    pub misrated: Vec<Range<f64>>,
}

impl AudioIndex {
    /// Without a video, samples are counted on the file's own clock.
    pub fn new(listing: AudioListing, misrated: Vec<Range<f64>>, video: Option<&VideoIndex>) -> Self {
        const MOST_COARSENESS_SECONDS: f64 = 0.1;
        let AudioListing { packets, parts, channels, layout, time_base, has_coarse_times, .. } = listing;
        let times = match video {
            Some(video) => spliced_times(&packets, time_base, video),
            None => packets.iter().map(|packet| Some(time_base.seconds(packet.time?))).collect(),
        };
        let mut index = Self {
            sample_rate: parts[0].sample_rate,
            channels,
            places: packets.iter().map(|packet| packet.place).collect(),
            starts: Column::default(),
            layout,
            parts,
            is_entry: packets.iter().map(|packet| packet.is_entry).collect(),
            misrated,
        };
        let mut all_starts: Vec<i64> = Vec::with_capacity(packets.len());
        // The start and the end of the packet before, in seconds.
        let mut previous: Option<Range<f64>> = None;
        for part in 0..index.parts.len() {
            let rate = f64::from(index.parts[part].sample_rate);
            let in_samples = |seconds: f64| (seconds * rate).round().clamp(-1e17, 1e17) as i64;
            let packets = &packets[index.packets_of(part)];
            let stamps: Vec<_> = times[index.packets_of(part)].iter().map(|time| time.map(in_samples)).collect();
            let lengths: Vec<i64> = packets.iter().map(|packet| packet.samples.into()).collect();
            let mut slack = (time_base.seconds(1).max(0.001) * 1.5 * rate) as i64;
            if has_coarse_times {
                slack += lengths.iter().copied().max().unwrap_or(0).min(in_samples(MOST_COARSENESS_SECONDS));
            }
            let first_stamp = stamps.iter().enumerate().find_map(|(at, stamp)| Some((at, (*stamp)?)));
            let stated_start = first_stamp.map(|(at, stamp)| stamp - lengths[..at].iter().sum::<i64>());
            let start = stated_start.or(previous.as_ref().map(|packet| in_samples(packet.end))).unwrap_or(0);
            let earliest = previous.as_ref().map_or(i64::MIN, |packet| in_samples(packet.start));
            let starts = end_to_end(start, &lengths, &stamps, slack);
            all_starts.extend(starts.into_iter().map(|start| start.max(earliest)));
            previous =
                all_starts.last().zip(lengths.last()).map(|(&at, len)| at as f64 / rate..(at + len) as f64 / rate);
        }
        index.starts = Column::new(&all_starts);
        index
    }

    pub fn packets_of(&self, part: usize) -> Range<usize> {
        self.parts[part].first_packet..self.parts.get(part + 1).map_or(self.places.len(), |next| next.first_packet)
    }

    /// The samples, counted at `rate`, from a part's start to that of the next. The last part has no end.
    pub fn span_of(&self, part: usize, rate: u32) -> Range<i64> {
        let start_of = |part: &AudioPart| {
            (self.starts.at(part.first_packet) as f64 * f64::from(rate) / f64::from(part.sample_rate)).round() as i64
        };
        start_of(&self.parts[part])..self.parts.get(part + 1).map_or(i64::MAX, start_of)
    }

    /// The part's packets that cover these of its samples, after those that let the decoder settle.
    pub fn packets_for(&self, part: usize, samples: &Range<i64>) -> Range<usize> {
        const SETTLING_SECONDS: f64 = 0.4;
        let packets = self.packets_of(part);
        let settled = samples.start - (SETTLING_SECONDS * f64::from(self.parts[part].sample_rate)) as i64;
        let settling = self.starts.partition_point(packets.clone(), |start| start <= settled).saturating_sub(2);
        let first = (packets.start..=settling).rfind(|&packet| self.is_entry.at(packet)).unwrap_or(packets.start);
        first..self.starts.partition_point(packets, |start| start < samples.end)
    }

    /// The stretch of the file that is read for this stretch of time.
    pub fn byte_range(&self, seconds: &Range<f64>) -> Option<Range<u64>> {
        let packets_in = |part: usize| {
            let rate = self.parts[part].sample_rate;
            let [start, end] = [seconds.start, seconds.end].map(|time| (time * f64::from(rate)) as i64);
            (start < self.span_of(part, rate).end).then(|| self.packets_for(part, &(start..end)))
        };
        let needed = (0..self.parts.len()).filter_map(packets_in).filter(|packets| !packets.is_empty());
        let packets = needed.reduce(|earlier, later| earlier.start..later.end)?;
        self.places.at(packets.start).bytes_through(self.places.at(packets.end - 1))
    }

    pub fn is_consistent(&self) -> bool {
        let is_whole = |part: usize| {
            let packets = self.packets_of(part);
            let has_packets = !packets.is_empty() && packets.end <= self.starts.len();
            self.parts[part].sample_rate > 0 && has_packets && self.starts.rows(packets).is_sorted()
        };
        self.channels > 0
            && self.places.len() == self.starts.len()
            && self.places.len() == self.is_entry.len()
            && self.parts.first().is_some_and(|part| part.first_packet == 0 && part.sample_rate == self.sample_rate)
            && (0..self.parts.len()).all(is_whole)
    }

    /// Moves all that grows with the audio's length out of memory.
    pub fn move_to(&mut self, spill: &Spill) {
        self.places.move_to(spill);
        self.starts.move_to(spill);
        self.is_entry.move_to(spill);
    }

    pub fn heap_bytes(&self) -> usize {
        self.places.heap_bytes()
            + self.starts.heap_bytes()
            + self.is_entry.heap_bytes()
            + size_of_val(&self.parts[..])
            + size_of_val(&self.misrated[..])
    }
}

/// Each packet's first sample; never decreasing.
///
/// Timestamps are often rounded to milliseconds, or jitter. So packets are laid end to end, and a timestamp overrules
/// that only when it is off by more than `slack` and the next several agree with it.
fn end_to_end(first_start: i64, lengths: &[i64], stamps: &[Option<i64>], slack: i64) -> Vec<i64> {
    const WITNESSES: usize = 8;
    let mut starts: Vec<i64> = Vec::with_capacity(lengths.len());
    let mut next = first_start;
    for (number, length) in lengths.iter().enumerate() {
        let error = stamps[number].map_or(0, |stamp| stamp - next);
        let mut expected = next;
        let agrees = |(length, stamp): (&i64, &Option<i64>)| {
            let agrees = stamp.is_none_or(|stamp| (stamp - expected) * error.signum() > slack);
            expected += length;
            agrees
        };
        if error.abs() > slack && lengths[number..].iter().zip(&stamps[number..]).take(WITNESSES).all(agrees) {
            next += error;
        }
        starts.push(next.max(starts.last().copied().unwrap_or(i64::MIN)));
        next += length;
    }
    starts
}

/// Timestamps in seconds, moved across breaks in the clock just as the video's were.
///
/// A part of a joined file may have no audio, so after a break the audio takes the offset that puts
/// it nearest to the video beside it in the file.
fn spliced_times(packets: &[AudioPacket], time_base: TimeBase, video: &VideoIndex) -> Vec<Option<f64>> {
    const LEAST_BREAK_SECONDS: f64 = 0.1;
    const MOST_SILENT_PARTS: usize = 256;
    let timeline = &video.timeline;
    let offsets: Vec<f64> =
        [0].iter().chain(&timeline.splices).map(|&ticks| timeline.time_base.seconds(ticks)).collect();
    let landmarks = if timeline.splices.is_empty() { Vec::new() } else { times_by_position(video) };
    let origin = timeline.time_base.seconds(timeline.origin);
    let mut part = 0;
    let mut position = 0;
    let mut previous: Option<f64> = None;
    let spliced = |packet: &AudioPacket| {
        position = packet.place.position.max(position);
        let time = time_base.seconds(packet.time?) - origin;
        let breaks = previous.replace(time).is_none_or(|previous| (time - previous).abs() > LEAST_BREAK_SECONDS);
        let beside = landmarks.get(landmarks.partition_point(|&(offset, _)| offset <= position).saturating_sub(1));
        if let Some(&(_, video_time)) = beside.filter(|_| breaks) {
            let distance = |part: &usize| (time + offsets[*part] - video_time).abs();
            let candidates = (part..offsets.len()).take(MOST_SILENT_PARTS);
            part = candidates.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(part);
        }
        Some(time + offsets[part])
    };
    packets.iter().map(spliced).collect()
}

/// Each frame's offset in the file and its time, by offset.
fn times_by_position(video: &VideoIndex) -> Vec<(i64, f64)> {
    let placed = |frame| Some((video.places.at(video.packet_of(frame)?).position, video.time(frame)));
    let mut times: Vec<_> =
        (0..video.frame_count()).filter_map(placed).filter(|&(position, _)| position >= 0).collect();
    times.sort_by_key(|&(position, _)| position);
    times
}
