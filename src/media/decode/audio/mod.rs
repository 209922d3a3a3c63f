//! A reader's audio, which is opened on first use.

mod entry_points;
mod hidden_rates;
mod mix;
mod scan;
mod whole;
mod window;

use std::ops::Range;
use std::sync::Arc;

pub use whole::WholeAudio;
pub(crate) use whole::whole_audio;
pub(super) use window::AudioReader;
pub(crate) use window::{Sound, check_sample_rate};

use self::mix::Mixer;
use super::{Indexes, OpenFile, ReadSettings, Reader};
use crate::base::error::Result;
use crate::base::stats::timed;
use crate::media::av::{Media, Track, TrackDescription};
use crate::media::index::AudioIndex;

/// What spares the next reader the file's header, and a scan of its audio.
pub(super) struct KnownAudio {
    index: Arc<AudioIndex>,
    track: Arc<TrackDescription>,
}

impl KnownAudio {
    pub fn heap_bytes(&self) -> usize {
        self.index.heap_bytes() + self.track.heap_bytes()
    }
}

impl OpenFile {
    fn open_audio(&self, indexes: &Indexes) -> Result<Option<AudioReader>> {
        let ReadSettings { video_stream, audio_stream, limits, .. } = self.settings;
        if let Some(known) = indexes.audio.get() {
            return Ok(known.as_ref().map(|KnownAudio { index, track }| AudioReader {
                index: index.clone(),
                track: Track::reopen(&self.storage, track.clone(), limits),
            }));
        }
        let Some(mut track) = Track::open(&self.storage, Media::Audio, audio_stream, limits)? else { return Ok(None) };
        let subject = format!("audio {} beside video {video_stream:?}", track.stream.number);
        let is_usable = |index: &Option<AudioIndex>| index.as_ref().is_none_or(AudioIndex::is_consistent);
        let scan = || Ok(scan::scan_audio(&mut track, Some(&indexes.video), limits)?.map(|scanned| scanned.index));
        let mut index = self.cached(&subject, is_usable, scan)?;
        if let (Some(index), Some(spill)) = (&mut index, &self.settings.spill) {
            index.move_to(spill);
        }
        let index = index.map(Arc::new);
        indexes.audio.get_or_init(|| index.clone().map(|index| KnownAudio { index, track: track.description.clone() }));
        Ok(index.map(|index| AudioReader { index, track }))
    }
}

impl Reader {
    /// The sample rate and the number of channels with which the audio begins; `None` without audio.
    pub fn audio_format(&mut self) -> Result<Option<(u32, usize)>> {
        if self.audio.is_none() && self.index().has_audio && !matches!(self.indexes.audio.get(), Some(None)) {
            let opened = timed(&mut self.stats.open, || self.file.open_audio(&self.indexes));
            self.audio = self.checked(opened)?;
        }
        Ok(self.audio.as_ref().map(|audio| (audio.index.sample_rate, audio.index.channels)))
    }

    /// `samples` count at `rate` from the first frame.
    pub fn audio(&mut self, samples: Range<i64>, rate: u32, channels: usize) -> Result<Option<Sound>> {
        self.audio_format()?;
        let Some(index) = self.audio.as_ref().map(|audio| audio.index.clone()) else { return Ok(None) };
        let mut mixer = Mixer::new(&index, channels, self.file.settings.downmix);
        self.checked(window::check_size(&index, &samples, rate, &mixer, self.file.settings.limits))?;
        let read = |audio: &mut AudioReader| audio.read(samples, rate, &mut mixer);
        let sound = timed(&mut self.stats.decode, || self.audio.as_mut().map(read));
        self.checked(sound.transpose())
    }
}
