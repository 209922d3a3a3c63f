//! The sound that comes with each clip.

use serde::{Deserialize, Serialize};

use crate::base::error::{Result, require};
use crate::media::decode::check_sample_rate;
use crate::media::mel::{LogMel, Spectrograph};

const MOST_CHANNELS: usize = 8;

/// Audio from the time of a clip's first frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WantedAudio {
    /// Without them, it lasts as long as its clip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    pub sample_rate: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct AudioRule {
    pub rate: u32,
    /// `None` for mono, without a dimension for channels.
    pub channels: Option<usize>,
    /// The samples of an output, unless that lasts as long as its clip.
    pub len: Option<usize>,
    /// How many of those may be sound. A bucket with fewer frames than another has as much less.
    pub heard: usize,
}

impl AudioRule {
    pub(super) fn new(wanted: Option<WantedAudio>, channels: Option<usize>, heard_share: f64) -> Result<Option<Self>> {
        let Some(WantedAudio { seconds, sample_rate: rate }) = wanted else {
            require!(channels.is_none(), "audio_channels needs audio: set audio or clip_audio");
            return Ok(None);
        };
        check_sample_rate(rate)?;
        if let Some(count) = channels {
            require!((1..=MOST_CHANNELS).contains(&count), "audio has from 1 to {MOST_CHANNELS} channels, not {count}");
        }
        let Some(seconds) = seconds else { return Ok(Some(Self { rate, channels, len: None, heard: usize::MAX })) };
        let samples = seconds * f64::from(rate);
        let len = samples.round() as usize;
        require!(seconds.is_finite() && len > 0, "audio must have a positive length, not {seconds} s");
        Ok(Some(Self { rate, channels, len: Some(len), heard: (samples * heard_share).round() as usize }))
    }
}

pub(super) fn spectrograph(log_mel: Option<LogMel>, audio: Option<AudioRule>) -> Result<Option<Spectrograph>> {
    require!(log_mel.is_none() || audio.is_some(), "log_mel needs audio: set audio or clip_audio");
    let Some((log_mel, audio)) = log_mel.zip(audio) else { return Ok(None) };
    let spectrograph = Spectrograph::new(log_mel, audio.rate)?;
    spectrograph.shape(audio.len.unwrap_or(0))?;
    Ok(Some(spectrograph))
}
