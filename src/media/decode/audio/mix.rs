//! Brings each decoded frame to the channels that were asked for, whichever it has itself.

use crate::base::downmix::Downmix;
use crate::base::error::Result;
use crate::media::av::{self, Frame};
use crate::media::index::AudioIndex;

pub(super) struct Mixer {
    channels: usize,
    layout: String,
    downmix: Downmix,
    /// The weights that were last needed, and the input that they are for.
    last_weights: Option<(av::ChannelSetup, Vec<Vec<f32>>)>,
}

impl Mixer {
    /// As many channels as the stream begins with are those very ones. Any other number has FFmpeg's usual layout.
    pub fn new(index: &AudioIndex, channels: usize, downmix: Downmix) -> Self {
        let layout = match channels {
            1 => "mono".to_owned(),
            _ if channels == index.channels => index.layout.clone(),
            _ => format!("{channels}c"),
        };
        Self { channels, layout, downmix, last_weights: None }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn mix(&mut self, frame: &Frame) -> Result<Vec<Vec<f32>>> {
        let input = frame.samples();
        if input.len() <= 1 {
            return Ok(vec![input.into_iter().next().unwrap_or_default(); self.channels]);
        }
        if self.channels == 1 && self.downmix == Downmix::Mean {
            let sum = weighted_sum(&input, &vec![1.0; input.len()]);
            return Ok(vec![sum.into_iter().map(|sum| sum / input.len() as f32).collect()]);
        }
        let setup = frame.channel_setup();
        if setup.layout == self.layout {
            return Ok(input);
        }
        let weights = match self.last_weights.take() {
            Some((known, weights)) if known == setup => weights,
            _ => av::mixing_weights(&setup, &self.layout)?,
        };
        let output = weights.iter().map(|weights| weighted_sum(&input, weights)).collect();
        self.last_weights = Some((setup, weights));
        Ok(output)
    }
}

fn weighted_sum(channels: &[Vec<f32>], weights: &[f32]) -> Vec<f32> {
    let mut sum = vec![0.0; channels[0].len()];
    for (channel, weight) in channels.iter().zip(weights) {
        sum.iter_mut().zip(channel).for_each(|(sum, sample)| *sum += sample * weight);
    }
    sum
}
