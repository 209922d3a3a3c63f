//! Writes arrays as video.

mod animation;
mod audio;
mod draft;
mod frame;
mod levels;
mod movie;
mod options;
mod recording;
mod yuv;

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

pub use options::WriteOptions;

#[cfg(feature = "cli")]
pub(crate) use self::animation::SHORTEST_GIF_FRAME_SEC;
pub(crate) use self::audio::{AudioEncoder, AudioFormat};
use self::draft::Draft;
pub(crate) use self::frame::{Still, as_cthw, floats};
pub(crate) use self::movie::Movie;
pub(crate) use self::options::MARK;
pub(crate) use self::yuv::YuvConverter;
use crate::base::array::{Array, Framework};
use crate::base::error::{Error, Result};

/// Writes a clip as MP4, WebM or GIF, by the path's extension. It is a [`WriterOf`] in one call.
///
/// Without `audio` the file has none, whatever the options state.
///
/// # Errors
///
/// As the methods of [`WriterOf`].
pub fn write_video<T: Framework>(
    path: impl AsRef<Path>,
    video: &T,
    audio: Option<&T>,
    options: &WriteOptions,
) -> Result<()> {
    let options = WriteOptions { audio: options.audio.filter(|_| audio.is_some()), ..options.clone() };
    let mut writer = WriterOf::create(path, &options)?;
    if let Some(audio) = audio {
        writer.write_audio(audio)?;
    }
    writer.write(video)?;
    writer.finish()
}

/// Writes a video a few frames at a time, at constant memory.
///
/// The file appears, whole, only on [`finish`](Self::finish). Until then a file of that name is untouched, and it
/// stays so if the writer is dropped or any of its methods has failed.
pub struct WriterOf<T = Array> {
    path: PathBuf,
    /// Or the error that ended it.
    draft: Result<Draft>,
    takes: PhantomData<fn(&T)>,
}

impl<T: Framework> WriterOf<T> {
    /// The extension chooses the format: `.mp4` for H.264 and AAC, `.webm` for VP9 and Opus, or `.gif`.
    ///
    /// # Errors
    ///
    /// For any other extension, an option that is out of range, audio for a GIF, or a folder that cannot be written to.
    pub fn create(path: impl AsRef<Path>, options: &WriteOptions) -> Result<Self> {
        let path = path.as_ref();
        let draft = Draft::new(path, options).map_err(|error| error.in_file(path.display()))?;
        Ok(Self { path: path.to_owned(), draft: Ok(draft), takes: PhantomData })
    }

    /// Appends a clip in the options' layout, or one frame: the same without its time dimension.
    ///
    /// It has 3 channels or 1, and is of bytes or floats on any device. Values beyond black and white are clamped.
    ///
    /// # Errors
    ///
    /// If the array is not such frames, holds NaN, or has another size than the first. If a GIF would have over 50
    /// frames a second, FFmpeg lacks the encoder, or writing fails.
    pub fn write(&mut self, frames: &T) -> Result<()> {
        self.advance(|draft| draft.write_frames(frames, None))
    }

    /// As [`write`](Self::write), but each of the frames is shown for this long. That gives a variable frame rate.
    ///
    /// # Errors
    ///
    /// As `write`, and if the time is not from 0 to 600 s.
    pub fn write_for(&mut self, frames: &T, seconds: f64) -> Result<()> {
        self.advance(|draft| draft.write_frames(frames, Some(seconds)))
    }

    /// Appends audio: `[S]` or `[C, S]`, floats from -1 to 1. The first sample is heard with the first frame.
    ///
    /// Whichever of audio and video is ahead waits in memory, compressed. Audio that ends early is filled up with silence.
    ///
    /// # Errors
    ///
    /// If the array is not what [`WriteOptions::audio`] states or is not finite, or if writing fails.
    pub fn write_audio(&mut self, samples: &T) -> Result<()> {
        self.advance(|draft| draft.write_audio(samples))
    }

    /// Completes the file and gives it its name, in place of any file that has it, whose permissions it keeps.
    ///
    /// # Errors
    ///
    /// If no frame was written, an earlier call failed, or writing does. If floats are on another scale than the options
    /// state, so that the video would be black or white: as those from 0 to 1 are without [`WriteOptions::denormalize`].
    pub fn finish(self) -> Result<()> {
        self.draft?.publish().map_err(|error| error.in_file(self.path.display()))
    }

    fn advance(&mut self, step: impl FnOnce(&mut Draft) -> Result<()>) -> Result<()> {
        let draft = self.draft.as_mut().map_err(|error| Error::clone(error))?;
        let outcome = step(draft).map_err(|error| error.in_file(self.path.display()));
        outcome.inspect_err(|error| self.draft = Err(error.clone()))
    }
}

impl<T> fmt::Debug for WriterOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.draft {
            Ok(draft) => write!(f, "VideoWriter({:?}, {} frames)", self.path, draft.frame_count),
            Err(_) => write!(f, "VideoWriter({:?}, failed)", self.path),
        }
    }
}
