//! Encodes audio that arrives in stretches of any length.

use super::options::AudioFormat;
use crate::base::error::Result;
use crate::media::av::{Encoder, MovieFormat, Packet, Resampler};

pub(super) struct AudioEncoder {
    pub encoder: Encoder,
    format: AudioFormat,
    /// Where the codec lacks the rate that is given.
    resampler: Option<Resampler>,
    /// For each channel, what does not fill a packet yet.
    waiting: Vec<Vec<f32>>,
    /// At the given rate.
    samples_given: u64,
    /// At the codec's rate.
    samples_encoded: i64,
}

impl AudioEncoder {
    pub fn new(movie: MovieFormat, format: AudioFormat) -> Result<Self> {
        const BITS_FOR_A_CHANNEL: usize = 96_000;
        const OPUS_RATE: u32 = 48_000;
        let AudioFormat { sample_rate, channels } = format;
        let (rate, encoder) = match movie {
            MovieFormat::Mp4 => {
                let rate = Encoder::aac_rate_for(sample_rate);
                (rate, Encoder::aac(rate, channels, channels * BITS_FOR_A_CHANNEL.min(4 * rate as usize))?)
            }
            MovieFormat::WebM => (OPUS_RATE, Encoder::opus(OPUS_RATE, channels, channels * BITS_FOR_A_CHANNEL)?),
        };
        let resampler =
            (rate != sample_rate).then(|| Resampler::between_rates(channels, sample_rate, rate)).transpose()?;
        Ok(Self {
            encoder,
            format,
            resampler,
            waiting: vec![Vec::new(); channels],
            samples_given: 0,
            samples_encoded: 0,
        })
    }

    pub fn write(&mut self, channels: &[Vec<f32>]) -> Result<Vec<Packet>> {
        self.samples_given += channels[0].len() as u64;
        match &mut self.resampler {
            Some(resampler) => {
                resampler.convert(&channels.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut self.waiting)?
            }
            None => self.waiting.iter_mut().zip(channels).for_each(|(waiting, samples)| waiting.extend(samples)),
        }
        let packet_len = self.encoder.samples_in_a_packet();
        self.encode(self.waiting[0].len() / packet_len * packet_len)
    }

    /// Some of the silence that is lacking up to this time. `None` once none is.
    pub fn write_silence_towards(&mut self, seconds: f64) -> Result<Option<Vec<Packet>>> {
        let rate = self.format.sample_rate;
        let lacking = ((seconds * f64::from(rate)).round() as u64).saturating_sub(self.samples_given).min(rate.into());
        (lacking > 0).then(|| self.write(&vec![vec![0.0; lacking as usize]; self.format.channels])).transpose()
    }

    pub fn finish(&mut self) -> Result<Vec<Packet>> {
        if let Some(resampler) = &mut self.resampler {
            resampler.convert(&[], &mut self.waiting)?;
        }
        let mut packets = self.encode(self.waiting[0].len())?;
        packets.extend(self.encoder.finish()?);
        Ok(packets)
    }

    /// The first `len` samples that are waiting.
    fn encode(&mut self, len: usize) -> Result<Vec<Packet>> {
        let packet_len = self.encoder.samples_in_a_packet();
        let mut packets = Vec::new();
        for start in (0..len).step_by(packet_len) {
            let end = len.min(start + packet_len);
            let channels: Vec<&[f32]> = self.waiting.iter().map(|samples| &samples[start..end]).collect();
            packets.extend(self.encoder.encode_samples(&channels, self.samples_encoded)?);
            self.samples_encoded += (end - start) as i64;
        }
        for samples in &mut self.waiting {
            samples.drain(..len);
        }
        Ok(packets)
    }
}
