//! Builds an audio index: finds how many samples each packet holds, and at which rate.
//!
//! Decoding a long track takes seconds, so lengths are first taken from headers and timestamps. They are measured by
//! decoding only if some are unknown, or if a spot check finds one wrong or the rate changed.

use std::ops::Range;

use super::entry_points::EntryPoints;
use super::hidden_rates::{self, Timed};
use super::window::SAMPLE_RATES;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::time::TimeBase;
use crate::media::av::{Container, Decoder, DecoderSettings, Demuxed, Frame, Packet, Parser, Stream, Track};
use crate::media::index::{AudioIndex, AudioListing, AudioPacket, AudioPart, VideoIndex};

pub(super) struct ScannedAudio {
    pub index: AudioIndex,
    /// From the first sample to the end of the last, without those that the encoder added.
    pub seconds: Range<f64>,
}

/// `None` if the stream has no packets.
pub(super) fn scan_audio(
    track: &mut Track,
    video: Option<&VideoIndex>,
    limits: Limits,
) -> Result<Option<ScannedAudio>> {
    let Some(time_base) = track.stream.time_base else { return Ok(None) };
    let Some((mut listing, is_certain)) = list_packets(track, time_base, limits)? else { return Ok(None) };
    if !is_certain {
        track.rewind()?;
        measure_packets(track, &mut listing)?;
    }
    let misrated = video.map(|video| misrated_stretches(track, &listing, video)).unwrap_or_default();
    weigh_timestamps(track, &mut listing, !is_certain);
    let [before, after] = listing.added_samples.map(f64::from);
    let last_length = listing.packets.last().map_or(0.0, |packet| f64::from(packet.samples));
    let index = AudioIndex::new(listing, misrated, video);
    let last_rate = f64::from(index.parts[index.parts.len() - 1].sample_rate);
    let start = (index.starts.at(0) as f64 + before) / f64::from(index.sample_rate);
    let end = (index.starts.at(index.starts.len() - 1) as f64 + last_length - after) / last_rate;
    Ok(Some(ScannedAudio { index, seconds: start..end }))
}

/// Where a track whose rate is stated only once holds sound of another rate.
fn misrated_stretches(track: &Track, listing: &AudioListing, video: &VideoIndex) -> Vec<Range<f64>> {
    let states_rate_once = match (&*track.stream.codec_name(), track.container()) {
        // Its times are only counted.
        (_, Container::Avi) => false,
        ("aac" | "alac", _) => !track.stream.extradata().is_empty(),
        (codec, container) => codec.starts_with("pcm_") && container == Container::Matroska,
    };
    let timeline = &video.timeline;
    if !states_rate_once || listing.parts.len() > 1 || !timeline.splices.is_empty() {
        return Vec::new();
    }
    let rate = listing.parts[0].sample_rate;
    let origin = timeline.time_base.seconds(timeline.origin);
    let mut timed: Vec<Timed> = Vec::with_capacity(listing.packets.len());
    for packet in listing.packets.iter().filter(|packet| packet.samples > 0) {
        let length = f64::from(packet.samples) / f64::from(rate);
        match (packet.time, timed.last_mut()) {
            (Some(time), _) => timed.push(Timed { start: listing.time_base.seconds(time) - origin, length }),
            (None, Some(earlier)) => earlier.length += length,
            (None, None) => {}
        }
    }
    hidden_rates::stretches(&timed, rate, video.duration())
}

/// What the decoder made of one packet.
struct Decoded {
    sample_rate: u32,
    samples: u32,
}

impl Decoded {
    fn of(frames: &[Frame]) -> Option<Self> {
        let sample_rate = frames.first()?.sample_rate();
        let samples = frames.iter().map(Frame::sample_count).fold(0, u32::saturating_add);
        (SAMPLE_RATES.contains(&sample_rate) && samples > 0).then_some(Self { sample_rate, samples })
    }
}

/// Lists the packets with the lengths that their headers suggest, and says whether those can be relied on.
fn list_packets(track: &mut Track, time_base: TimeBase, limits: Limits) -> Result<Option<(AudioListing, bool)>> {
    const MOST_UNDECODABLE: usize = 200;
    const PACKETS_PER_SPOT_CHECK: usize = 8;
    let codec = track.stream.codec_name();
    let is_mp4 = track.container() == Container::Mp4;
    let mut decoder = Decoder::open(&track.stream, &DecoderSettings::default())?;
    let parser_knows_length = !is_mp4 && matches!(&*codec, "opus" | "vorbis" | "flac");
    let mut parser = if parser_knows_length { Parser::new(&track.stream)? } else { None };
    // The rate of these cannot change without new settings. An MP4's packets are not even read.
    let needs_spot_checks = !is_mp4 && !matches!(&*codec, "opus" | "vorbis");
    let mut entry_points = EntryPoints::of_codec(&codec, !is_mp4);
    let mut packets = Vec::new();
    let mut durations = Vec::new();
    let mut spot_checks = Vec::new();
    let mut first: Option<(Decoded, Frame)> = None;
    let mut settings_change = false;
    let mut added_samples = [0, 0];
    let mut next_check = PACKETS_PER_SPOT_CHECK;
    while let Some(Demuxed { packet, .. }) = track.read()? {
        let number = packets.len();
        // Audio has a few packets for each video frame.
        limits.check_frame_count(number / 8)?;
        let place = track.place_of(&packet);
        let is_entry = entry_points.is_next_an_entry(&packet);
        // The container's rate and channels are wrong for HE-AAC, so the decoder is asked.
        if first.is_none() && number < MOST_UNDECODABLE && !track.lacks(&place) {
            let (frames, _) = decoder.decode(Some(&packet))?;
            first = Decoded::of(&frames).zip(frames.into_iter().next());
            if first.is_some() && is_mp4 {
                track.list_only(true);
            }
        } else if needs_spot_checks && is_entry && number >= next_check {
            spot_checks.extend(Decoded::of(&decoder.decode(Some(&packet))?.0).map(|decoded| (number, decoded)));
            next_check = number + PACKETS_PER_SPOT_CHECK;
        }
        let [before, after] = packet.added_samples();
        // Only what is added at the two ends counts. That at the end may fill several packets.
        added_samples = [
            if number == 0 { before } else { added_samples[0] },
            if after == 0 { 0 } else { after.saturating_add(added_samples[1]) },
        ];
        settings_change |= brings_other_settings(&packet, track.stream.extradata());
        let parsed = parser.as_mut().map(|parser| parser.parse(&packet).audio_samples);
        let samples = track.stream.samples_in(place.size).or(parsed).unwrap_or(0);
        packets.push(AudioPacket { place, time: packet.pts().or(packet.dts()), samples, is_entry });
        durations.push(time_base.seconds(packet.duration()));
    }
    if is_mp4 {
        track.list_only(false);
    }
    let Some((first, first_frame)) = first else {
        let is_empty = packets.iter().all(|packet| track.lacks(&packet.place));
        let undecodable = Error::data("the audio cannot be decoded; turn audio off to read the video");
        return if is_empty { Ok(None) } else { Err(undecodable) };
    };

    let pace_changes = is_mp4 && codec != "opus" && packets[0].samples == 0 && pace_changes(&durations, &first);
    let rounded_lengths = fill_lengths(&mut packets, &durations, &first, &track.stream, time_base);
    // The last packet is often short, and its length places no other.
    let lacks_lengths = needs_spot_checks && rounded_lengths > 1;
    let passes_checks = spot_checks.iter().all(|(number, decoded)| {
        decoded.sample_rate == first.sample_rate && decoded.samples == packets[*number].samples
    });
    let listing = AudioListing {
        packets,
        parts: vec![AudioPart { first_packet: 0, sample_rate: first.sample_rate, extradata: None }],
        channels: first_frame.channel_count(),
        layout: first_frame.channel_setup().layout,
        time_base,
        has_coarse_times: false,
        added_samples,
    };
    Ok(Some((listing, passes_checks && !settings_change && !pace_changes && !lacks_lengths)))
}

fn brings_other_settings(packet: &Packet, extradata: &[u8]) -> bool {
    packet.changes_audio_format() || !packet.new_extradata().is_empty() && packet.new_extradata() != extradata
}

/// Gives a length to the packets whose size and headers tell none. `durations` are in seconds.
/// Returns how many lengths rest on a duration alone, which may be rounded or missing.
fn fill_lengths(
    packets: &mut [AudioPacket],
    durations: &[f64],
    first: &Decoded,
    stream: &Stream,
    time_base: TimeBase,
) -> usize {
    let mut rounded_lengths = 0;
    let is_fixed = stream.has_fixed_packet_length();
    let rate = f64::from(first.sample_rate);
    for (packet, duration) in packets.iter_mut().zip(durations).filter(|(packet, _)| packet.samples == 0) {
        // Durations are rounded to ticks, so one within a tick of the first packet's length is that length.
        let is_as_first = is_fixed || (duration - f64::from(first.samples) / rate).abs() < time_base.seconds(1);
        packet.samples = if is_as_first { first.samples } else { (duration * rate).round() as u32 };
        rounded_lengths += usize::from(!is_as_first && packet.place.size > 0);
    }
    rounded_lengths
}

/// Whether an MP4's packets get longer or shorter for a while, as at another rate. Jitter goes both ways.
fn pace_changes(durations: &[f64], first: &Decoded) -> bool {
    const PACKETS_IN_A_ROW: usize = 6;
    let usual = f64::from(first.samples) / f64::from(first.sample_rate);
    durations.windows(PACKETS_IN_A_ROW).any(|run| {
        run.iter().all(|&duration| duration > usual * 1.03) || run.iter().all(|&duration| duration < usual * 0.97)
    })
}

/// Decodes every packet for its length, and begins a part wherever the rate or the codec's settings change.
fn measure_packets(track: &mut Track, listing: &mut AudioListing) -> Result<()> {
    let mut decoder = Decoder::open(&track.stream, &DecoderSettings::default())?;
    let mut part = listing.parts[0].clone();
    let mut last_length = None;
    for (number, listed) in listing.packets.iter_mut().enumerate() {
        let Some(Demuxed { packet, .. }) = track.read()? else { break };
        if track.lacks(&listed.place) || listed.place.size == 0 {
            continue;
        }
        let extradata = packet.new_extradata();
        if !extradata.is_empty() && extradata != part.extradata.as_deref().unwrap_or(track.stream.extradata()) {
            // Few decoders heed new settings, so they get a new one.
            let settings = DecoderSettings { extradata: Some(extradata), ..DecoderSettings::default() };
            if let Ok(fresh) = Decoder::open(&track.stream, &settings) {
                decoder = fresh;
                part = AudioPart { first_packet: number, extradata: Some(extradata.to_vec()), ..part };
            }
        }
        let (frames, is_intact) = decoder.decode(Some(&packet))?;
        match Decoded::of(&frames) {
            Some(Decoded { sample_rate, samples }) => {
                if sample_rate != part.sample_rate {
                    part = AudioPart { first_packet: number, sample_rate, ..part };
                }
                listed.samples = samples;
                last_length = Some(samples);
            }
            // The decoder keeps these samples for later, so the packet's time is not that of any output.
            None if is_intact => (listed.samples, listed.time) = (0, None),
            None => listed.samples = last_length.unwrap_or(listed.samples),
        }
        if listing.parts.last() != Some(&part) {
            listing.parts.pop_if(|last| last.first_packet == part.first_packet);
            listing.parts.push(part.clone());
        }
    }
    Ok(())
}

/// Forgets the timestamps that say nothing, and notes whether the others are only roughly right.
fn weigh_timestamps(track: &Track, listing: &mut AudioListing, is_measured: bool) {
    let codec = track.stream.codec_name();
    let packets = &mut listing.packets;
    // RealMedia gives one time to many packets.
    let mut last_time = None;
    for packet in packets.iter_mut().filter(|packet| packet.time.is_some() && packet.samples > 0) {
        if std::mem::replace(&mut last_time, packet.time) == packet.time {
            packet.time = None;
        }
    }
    match track.container() {
        // AVI has no times: FFmpeg counts chunks or bytes. That shows gaps if every chunk lasts one tick. Otherwise
        // it only drifts, since the header's rate is nominal.
        Container::Avi => {
            let tick = listing.time_base.seconds(1) * f64::from(listing.parts[0].sample_rate);
            let lasts_a_tick = |packet: &AudioPacket| (f64::from(packet.samples) - tick).abs() < 1.0;
            let counts_packets = packets.iter().filter(|packet| packet.samples > 0).all(lasts_a_tick)
                && !times_contradict_lengths(packets, listing.parts[0].sample_rate, listing.time_base);
            if listing.parts.len() > 1 || !counts_packets {
                keep_first_time(packets);
            }
        }
        // One time is stored for several frames. FFmpeg works out the others, at the rate that it first saw.
        Container::TransportStream | Container::ProgramStream if listing.parts.len() > 1 => {
            packets.iter_mut().filter(|packet| packet.place.position < 0).for_each(|packet| packet.time = None);
        }
        // FFmpeg's concat copies a later part's times without converting them to the first part's unit.
        _ => {
            for (number, part) in listing.parts.iter().enumerate().skip(1) {
                let end = listing.parts.get(number + 1).map_or(packets.len(), |next| next.first_packet);
                let packets = &mut packets[part.first_packet..end];
                if times_contradict_lengths(packets, part.sample_rate, listing.time_base) {
                    keep_first_time(packets);
                }
            }
        }
    }
    // These are cut into packets by size, and a packet's time is that of the first frame to begin within it.
    let is_cut_by_size = track.container() == Container::ProgramStream && codec.starts_with("pcm_");
    let has_frames_of_its_own = track.stream.has_fixed_packet_length() || track.container() == Container::Mp4;
    listing.has_coarse_times = is_cut_by_size || is_measured && !has_frames_of_its_own && listing.parts.len() == 1;
}

fn keep_first_time(packets: &mut [AudioPacket]) {
    packets.iter_mut().filter(|packet| packet.time.is_some()).skip(1).for_each(|packet| packet.time = None);
}

/// Whether most steps between times differ from the packets' lengths by more than rounding.
fn times_contradict_lengths(packets: &[AudioPacket], sample_rate: u32, time_base: TimeBase) -> bool {
    let contradicts = |pair: &&[AudioPacket]| {
        let length = f64::from(pair[0].samples) / f64::from(sample_rate);
        let step = pair[0].time.zip(pair[1].time).map(|(time, next)| time_base.seconds(next - time));
        step.is_some_and(|step| (step - length).abs() > f64::max(0.75 * time_base.seconds(1), 0.03 * length))
    };
    packets.windows(2).filter(contradicts).count() * 2 > packets.len()
}
