//! Decodes a window of audio, placed on the video's timeline.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::mix::Mixer;
use crate::base::error::{Result, require};
use crate::base::limits::Limits;
use crate::media::av::{self, Container, Decoder, DecoderSettings, Track};
use crate::media::index::AudioIndex;

pub(super) const SAMPLE_RATES: RangeInclusive<u32> = 100..=768_000;

pub(crate) fn check_sample_rate(hertz: u32) -> Result<()> {
    require!(SAMPLE_RATES.contains(&hertz), "a sample rate must be within {SAMPLE_RATES:?} Hz, not {hertz}");
    Ok(())
}

/// The samples are decoded at the stream's own rates first, which may be higher than `rate`.
pub(super) fn check_size(
    index: &AudioIndex,
    samples: &Range<i64>,
    rate: u32,
    mixer: &Mixer,
    limits: Limits,
) -> Result<()> {
    let highest_rate = index.parts.iter().map(|part| part.sample_rate).fold(rate, u32::max);
    let longest = (samples.end - samples.start) as f64 * f64::from(highest_rate) / f64::from(rate);
    limits.check_output(&[longest as usize, mixer.channels(), size_of::<f32>()], "ask for a shorter stretch of audio")
}

pub(crate) struct Sound {
    pub channels: Vec<Vec<f32>>,
    /// Some packet could not be decoded, and left silence.
    pub is_damaged: bool,
}

impl Sound {
    fn silence(channels: usize, samples: &Range<i64>) -> Self {
        Self { channels: vec![vec![0.0; (samples.end - samples.start) as usize]; channels], is_damaged: false }
    }
}

pub(in crate::media::decode) struct AudioReader {
    pub index: Arc<AudioIndex>,
    pub track: Track,
}

impl AudioReader {
    /// `samples` count at `rate`.
    pub(super) fn read(&mut self, samples: Range<i64>, rate: u32, mixer: &mut Mixer) -> Result<Sound> {
        let mut sound = self.read_parts(samples.clone(), rate, mixer)?;
        let offset_of = |seconds: f64| {
            (((seconds * f64::from(rate)) as i64).clamp(samples.start, samples.end) - samples.start) as usize
        };
        let misrated = self.index.misrated.iter().map(|seconds| offset_of(seconds.start)..offset_of(seconds.end));
        for offsets in misrated.filter(|offsets| !offsets.is_empty()) {
            sound.channels.iter_mut().for_each(|channel| channel[offsets.clone()].fill(0.0));
            sound.is_damaged = true;
        }
        Ok(sound)
    }

    /// Each part of the stream is resampled on its own, from its own rate.
    fn read_parts(&mut self, samples: Range<i64>, rate: u32, mixer: &mut Mixer) -> Result<Sound> {
        if self.index.parts.len() == 1 {
            return self.read_resampled(0, samples, rate, mixer);
        }
        let mut sound = Sound::silence(mixer.channels(), &samples);
        for part in 0..self.index.parts.len() {
            let margin = filter_margin(self.index.parts[part].sample_rate, rate);
            let span = self.index.span_of(part, rate);
            let start = samples.start.max(span.start.saturating_sub(margin));
            let end = samples.end.min(span.end.saturating_add(margin));
            if start >= end {
                continue;
            }
            let piece = self.read_resampled(part, start..end, rate, mixer)?;
            sound.is_damaged |= piece.is_damaged;
            for (channel, piece) in sound.channels.iter_mut().zip(piece.channels) {
                let sums = &mut channel[(start - samples.start) as usize..];
                sums.iter_mut().zip(piece).for_each(|(sum, sample)| *sum += sample);
            }
        }
        Ok(sound)
    }

    fn read_resampled(&mut self, part: usize, samples: Range<i64>, rate: u32, mixer: &mut Mixer) -> Result<Sound> {
        let native = self.index.parts[part].sample_rate;
        if rate == native {
            return self.read_native(part, samples, mixer);
        }
        // Starting on an instant that both rates share makes each sample independent of the window.
        let shared = greatest_common_divisor(rate, native);
        let output_period = i64::from(rate / shared);
        let input_period = i64::from(native / shared);
        let first = (samples.start - filter_margin(native, rate)).div_euclid(output_period);
        let last = (samples.end + filter_margin(native, rate)).div_euclid(output_period) + 1;
        let mut sound = self.read_native(part, first * input_period..last * input_period, mixer)?;
        for channel in &mut sound.channels {
            *channel = av::resample(channel, native, rate)?;
            channel.resize((samples.end - first * output_period) as usize, 0.0);
            channel.drain(..(samples.start - first * output_period) as usize);
        }
        Ok(sound)
    }

    /// `window` counts at the part's own rate. What belongs to other parts is silent.
    fn read_native(&mut self, part: usize, window: Range<i64>, mixer: &mut Mixer) -> Result<Sound> {
        let index = self.index.clone();
        let rate = index.parts[part].sample_rate;
        let mut sound = Sound::silence(mixer.channels(), &window);
        let own_window = window.start..window.end.min(index.span_of(part, rate).end);
        let own_len = (own_window.end - own_window.start).max(0) as usize;
        // FLV states the rate of PCM and its kin itself, and FFmpeg passes it on only where it changes.
        let frames_know_rate = self.track.container() != Container::Flv || self.track.stream.has_fixed_packet_length();
        // A fresh decoder, since a reset one keeps the state of its noise generator.
        let settings = DecoderSettings { extradata: index.parts[part].extradata.as_deref(), ..Default::default() };
        let mut decoder = Decoder::open(&self.track.stream, &settings)?;
        for number in index.packets_for(part, &own_window) {
            let (mut frames, mut is_intact) = match index.places.at(number) {
                place if self.track.lacks(&place) => (Vec::new(), false),
                place if place.size == 0 => continue,
                _ => decoder.decode(Some(&self.track.packet(&index.places, number)?))?,
            };
            let is_last = number + 1 == index.packets_of(part).end;
            if is_last && is_intact {
                frames.extend(decoder.decode(None)?.0);
            }
            let mut start = index.starts.at(number);
            for frame in frames {
                // A change of rate too brief for the scan to notice.
                if frames_know_rate && frame.sample_rate() != rate {
                    is_intact = false;
                    break;
                }
                for (samples, destination) in mixer.mix(&frame)?.iter().zip(&mut sound.channels) {
                    place(samples, start - window.start, &mut destination[..own_len]);
                }
                start += i64::from(frame.sample_count());
            }
            let reaches_window = is_last || index.starts.at(number + 1) > window.start;
            sound.is_damaged |= !is_intact && reaches_window;
        }
        Ok(sound)
    }
}

/// How many output samples away the resampler's filter can reach.
fn filter_margin(from_rate: u32, to_rate: u32) -> i64 {
    128 * i64::from(to_rate.div_ceil(from_rate))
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
