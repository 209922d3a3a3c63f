//! Encodes audio that arrives in stretches of any length.

use crate::base::error::Result;
use crate::media::av::{Encoder, MovieFormat, Packet, Resampler};

#[derive(Clone, Copy, Debug)]
pub(crate) struct AudioFormat {
    pub sample_rate: u32,
    pub channels: usize,
}

pub(crate) struct AudioEncoder {
    pub(super) encoder: Encoder,
    /// Encoded, and not yet stored.
    pub(super) packets: Vec<Packet>,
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
    /// `channel_bits` gives a channel's bits a second for the codec's sample rate.
    pub fn new(movie: MovieFormat, format: AudioFormat, channel_bits: fn(usize) -> usize) -> Result<Self> {
        const OPUS_RATE: u32 = 48_000;
        let AudioFormat { sample_rate, channels } = format;
        let rate = if movie == MovieFormat::Mp4 { Encoder::aac_rate_for(sample_rate) } else { OPUS_RATE };
        let open = if movie == MovieFormat::Mp4 { Encoder::aac } else { Encoder::opus };
        let resampler = (rate != sample_rate).then(|| Resampler::between_rates(channels, sample_rate, rate));
        Ok(Self {
            encoder: open(rate, channels, channels * channel_bits(rate as usize))?,
            packets: Vec::new(),
            format,
            resampler: resampler.transpose()?,
            waiting: vec![Vec::new(); channels],
            samples_given: 0,
            samples_encoded: 0,
        })
    }

    pub(super) fn write(&mut self, channels: &[Vec<f32>]) -> Result<()> {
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
    pub(super) fn silence_towards(&self, seconds: f64) -> Option<Vec<Vec<f32>>> {
        let rate = self.format.sample_rate;
        let lacking = ((seconds * f64::from(rate)).round() as u64).saturating_sub(self.samples_given).min(rate.into());
        (lacking > 0).then(|| vec![vec![0.0; lacking as usize]; self.format.channels])
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if let Some(resampler) = &mut self.resampler {
            resampler.convert(&[], &mut self.waiting)?;
        }
        self.encode(self.waiting[0].len())?;
        self.packets.extend(self.encoder.finish()?);
        Ok(())
    }

    /// The first `len` samples that are waiting.
    fn encode(&mut self, len: usize) -> Result<()> {
        let packet_len = self.encoder.samples_in_a_packet();
        for start in (0..len).step_by(packet_len) {
            let end = len.min(start + packet_len);
            let channels: Vec<&[f32]> = self.waiting.iter().map(|samples| &samples[start..end]).collect();
            self.packets.extend(self.encoder.encode_samples(&channels, self.samples_encoded)?);
            self.samples_encoded += (end - start) as i64;
        }
        for samples in &mut self.waiting {
            samples.drain(..len);
        }
        Ok(())
    }
}
