//! Decodes a window of audio, placed on the video's timeline.

use std::ops::Range;
use std::sync::Arc;

use crate::av::{self, Container, Decoder, DecoderSettings, Parser, Read};
use crate::decode::track::Track;
use crate::error::{Error, Result, require};
use crate::index::{AudioIndex, AudioPacket, VideoIndex};
use crate::limits::Limits;

const SAMPLE_RATES: std::ops::RangeInclusive<u32> = 100..=768_000;

pub(crate) fn check_sample_rate(hertz: u32) -> Result<()> {
    require!(SAMPLE_RATES.contains(&hertz), "a sample rate must be within {SAMPLE_RATES:?} Hz, not {hertz}");
    Ok(())
}

pub(crate) struct Sound {
    pub channels: Vec<Vec<f32>>,
    /// Some packet could not be decoded, and left silence.
    pub is_damaged: bool,
}

pub(super) fn index_audio(track: &mut Track, video: &VideoIndex, limits: Limits) -> Result<Option<AudioIndex>> {
    const MOST_UNDECODABLE: usize = 200;
    let Some(time_base) = track.stream.time_base else { return Ok(None) };
    let mut decoder = Decoder::open(&track.stream, &DecoderSettings::default())?;
    let is_mp4 = track.container() == Container::Mp4;
    let parser_knows_length = !is_mp4 && matches!(&*track.stream.codec_name(), "opus" | "vorbis" | "flac");
    let mut parser = if parser_knows_length { Parser::new(&track.stream)? } else { None };
    let (mut packets, mut durations, mut format) = (Vec::new(), Vec::new(), None);
    while let Read::Packet { packet, .. } = track.read()? {
        // Audio has a few packets for each video frame.
        limits.check_frame_count(packets.len() / 8)?;
        let place = track.place_of(&packet);
        // The container's rate and channels are wrong for HE-AAC, so the decoder is asked.
        if format.is_none() && packets.len() < MOST_UNDECODABLE && !track.lacks(&place) {
            let first =
                decoder.decode(Some(&packet))?.0.into_iter().map(|frame| (frame.sample_rate(), frame.samples()));
            let mut usable = first.filter(|(rate, channels)| SAMPLE_RATES.contains(rate) && !channels.is_empty());
            format = usable.next().map(|(rate, channels)| (rate, channels.len(), channels[0].len() as u32));
            if format.is_some() && is_mp4 {
                track.list_only(true);
            }
        }
        let parsed = parser.as_mut().map(|parser| parser.parse(&packet).audio_samples);
        let samples = track.stream.samples_in(place.size).or(parsed).unwrap_or(0);
        packets.push(AudioPacket { place, time: packet.pts().or(packet.dts()), samples });
        durations.push(packet.duration());
    }
    if is_mp4 {
        track.list_only(false);
    }
    let Some((rate, channels, first_length)) = format else {
        let is_empty = packets.iter().all(|packet| track.lacks(&packet.place));
        return if is_empty {
            Ok(None)
        } else {
            Err(Error::data("the audio cannot be decoded; turn audio off to read the video"))
        };
    };
    let is_fixed = track.stream.has_fixed_packet_length();
    for (packet, duration) in packets.iter_mut().zip(durations).filter(|(packet, _)| packet.samples == 0) {
        // Durations are rounded to ticks, so one within a tick of the first packet's length is that length.
        let [stated, tick] = [duration, 1].map(|ticks| time_base.seconds(ticks) * f64::from(rate));
        let is_as_first = is_fixed || (stated - f64::from(first_length)).abs() < tick;
        packet.samples = if is_as_first { first_length } else { stated.round() as u32 };
    }
    Ok(Some(AudioIndex::new(&packets, time_base, rate, channels, video)))
}

pub(in crate::decode) struct AudioReader {
    pub index: Arc<AudioIndex>,
    pub track: Track,
}

impl AudioReader {
    /// `samples` count at `rate`. Mono is the mean of all channels.
    pub fn read(&mut self, samples: Range<i64>, rate: u32, mono: bool) -> Result<Sound> {
        let native = self.index.sample_rate;
        if rate == native {
            return self.read_native(samples, mono);
        }
        // Starting on an instant that both rates share makes each sample independent of the window.
        let shared = greatest_common_divisor(rate, native);
        let (output_period, input_period) = (i64::from(rate / shared), i64::from(native / shared));
        let filter_margin = 128 * i64::from(rate.div_ceil(native));
        let first = (samples.start - filter_margin).div_euclid(output_period);
        let last = (samples.end + filter_margin).div_euclid(output_period) + 1;
        let mut sound = self.read_native(first * input_period..last * input_period, mono)?;
        for channel in &mut sound.channels {
            *channel = av::resample(channel, native, rate)?;
            channel.resize((samples.end - first * output_period) as usize, 0.0);
            channel.drain(..(samples.start - first * output_period) as usize);
        }
        Ok(sound)
    }

    fn read_native(&mut self, window: Range<i64>, mono: bool) -> Result<Sound> {
        let index = self.index.clone();
        let silence = vec![0.0; (window.end - window.start) as usize];
        let mut sound = Sound { channels: vec![silence; if mono { 1 } else { index.channels }], is_damaged: false };
        // A fresh decoder, since a reset one keeps the state of its noise generator.
        let mut decoder = Decoder::open(&self.track.stream, &DecoderSettings::default())?;
        for number in index.packets_for(&window) {
            let (frames, is_sound) = match index.places[number] {
                place if self.track.lacks(&place) => (Vec::new(), false),
                place if place.size == 0 => continue,
                _ => decoder.decode(Some(&self.track.packet(&index.places, number)?))?,
            };
            let reaches_window = index.starts.get(number + 1).is_none_or(|&end| end > window.start);
            sound.is_damaged |= !is_sound && reaches_window;
            let mut start = index.starts[number];
            for frame in frames.iter().filter(|frame| SAMPLE_RATES.contains(&frame.sample_rate())) {
                let mut channels = frame.samples();
                if mono || channels.len() != index.channels {
                    channels = vec![mean(&channels); sound.channels.len()];
                }
                let mut length = 0;
                for (mut samples, destination) in channels.into_iter().zip(&mut sound.channels) {
                    if frame.sample_rate() != index.sample_rate {
                        samples = av::resample(&samples, frame.sample_rate(), index.sample_rate)?;
                    }
                    place(&samples, start - window.start, destination);
                    length = samples.len();
                }
                start += length as i64;
            }
        }
        Ok(sound)
    }
}

fn mean(channels: &[Vec<f32>]) -> Vec<f32> {
    let mut sum = vec![0.0; channels.first().map_or(0, Vec::len)];
    for channel in channels {
        sum.iter_mut().zip(channel).for_each(|(sum, sample)| *sum += sample);
    }
    sum.iter().map(|sum| sum / channels.len() as f32).collect()
}

/// Copies the part of `samples` that falls inside `destination` when it starts at `offset`.
fn place(samples: &[f32], offset: i64, destination: &mut [f32]) {
    let samples = samples.get((-offset).max(0) as usize..).unwrap_or_default();
    let destination = destination.get_mut(offset.max(0) as usize..).unwrap_or_default();
    let count = samples.len().min(destination.len());
    destination[..count].copy_from_slice(&samples[..count]);
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
