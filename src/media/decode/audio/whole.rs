//! All of a file's audio at once, whether or not it has a video.

use std::sync::Arc;

use super::mix::Mixer;
use super::scan::{ScannedAudio, scan_audio};
use super::window::{AudioReader, check_sample_rate, check_size};
use crate::base::array::{Allocator, Array, Dtype, Heap};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Source;
use crate::media::av::{Media, Track};
use crate::media::decode::{OpenFile, ReadSettings};

/// What [`read_audio`](crate::engine::read_audio) gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct WholeAudio {
    /// `[C, S]` in `f32`, from the stream's first sample to its last. Gaps are silent, and what precedes a video's
    /// first frame is left out.
    pub samples: Array,
    /// The rate of the samples, in hertz.
    pub sample_rate: u32,
    /// How many samples after the video's first frame they start; 0 without a video.
    pub delay: usize,
    /// Whether some of the audio could not be decoded, and is silent.
    pub damaged: bool,
}

/// At the stream's own rate, unless `rate` is given.
pub(crate) fn whole_audio(
    source: Source,
    settings: &ReadSettings,
    rate: Option<u32>,
    mono: bool,
) -> Result<WholeAudio> {
    rate.map(check_sample_rate).transpose()?;
    let settings = ReadSettings { cache_folder: None, ..settings.clone() };
    let file = OpenFile { storage: source.open()?, source, settings };
    let audio = file.whole_audio(rate, mono);
    file.storage.check_unchanged().and(audio).map_err(|error| error.in_file(&file.source))
}

impl OpenFile {
    fn whole_audio(&self, rate: Option<u32>, mono: bool) -> Result<WholeAudio> {
        let ReadSettings { audio_stream, downmix, limits, .. } = self.settings;
        let no_audio = || Error::data("the file has no audio stream");
        if self.storage.images().is_some() {
            return Err(no_audio());
        }
        let mut track = Track::open(&self.storage, Media::Audio, audio_stream, limits)?.ok_or_else(no_audio)?;
        let video = match self.index_main_video() {
            Ok((_, video)) => Some(video.index),
            Err(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Unsupported) => None,
            Err(error) => return Err(error),
        };
        let ScannedAudio { index, seconds } = scan_audio(&mut track, video.as_ref(), limits)?.ok_or_else(no_audio)?;

        let sample_rate = rate.unwrap_or(index.sample_rate);
        let sample_at = |seconds: f64| (seconds * f64::from(sample_rate)).round().clamp(0.0, 1e17) as i64;
        let start = sample_at(seconds.start);
        let samples = start..sample_at(seconds.end).max(start);
        let mut mixer = Mixer::new(&index, if mono { 1 } else { index.channels }, downmix);
        let shape = [mixer.channels(), (samples.end - samples.start) as usize];
        check_size(&index, &samples, sample_rate, &mixer, limits)?;
        let sound = AudioReader { index: Arc::new(index), track }.read(samples, sample_rate, &mut mixer)?;

        let mut array = Heap.allocate(&shape, Dtype::F32)?;
        let rows = array.bytes_mut()?.chunks_mut((shape[1] * size_of::<f32>()).max(1));
        rows.zip(sound.channels).for_each(|(row, channel)| row.copy_from_slice(bytemuck::cast_slice(&channel)));
        let delay = if video.is_some() { start as usize } else { 0 };
        Ok(WholeAudio { samples: array, sample_rate, delay, damaged: sound.is_damaged })
    }
}
