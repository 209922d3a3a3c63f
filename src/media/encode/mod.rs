//! Writes tensors as video.

mod animation;
mod audio;
mod draft;
mod levels;
mod movie;
mod options;
mod recording;
mod tensors;
mod yuv;

use std::fmt;
use std::path::{Path, PathBuf};

use tch::Tensor;

pub use options::WriteOptions;

pub(crate) use self::audio::{AudioEncoder, AudioFormat};
use self::draft::Draft;
pub(crate) use self::movie::Movie;
pub(crate) use self::options::MARK;
pub(crate) use self::yuv::YuvConverter;
use crate::base::error::{Error, Result};

/// Writes a clip as MP4, WebM or GIF, by the path's extension. It is a [`VideoWriter`] in one call.
///
/// Without `audio` the file has none, whatever the options state.
///
/// ```
/// use tch_video::{EncodedVideo, WriteOptions, write_video};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/h264_baseline.mp4");
/// # let folder = tempfile::tempdir().unwrap();
/// # let out = folder.path().join("cut.mp4");
/// let mut video = EncodedVideo::open(path)?;
/// let clip = video.get_clip(1.0, 2.0)?;
/// write_video(&out, &clip.video, clip.audio.as_ref(), &WriteOptions::new(video.fps()).audio(44_100, 1))?;
/// assert_eq!(EncodedVideo::open(out)?.frame_count(), 25);
/// # Ok::<(), tch_video::Error>(())
/// ```
///
/// # Errors
///
/// As the methods of [`VideoWriter`].
pub fn write_video(
    path: impl AsRef<Path>,
    video: &Tensor,
    audio: Option<&Tensor>,
    options: &WriteOptions,
) -> Result<()> {
    let options = WriteOptions { audio: options.audio.filter(|_| audio.is_some()), ..options.clone() };
    let mut writer = VideoWriter::create(path, &options)?;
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
///
/// ```
/// use tch_video::tch::{Device, Kind, Tensor};
/// use tch_video::{EncodedVideo, UNIT_RANGE, VideoWriter, WriteOptions};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let out = folder.path().join("fade.webm");
/// let mut writer = VideoWriter::create(&out, &WriteOptions::new(10.0).denormalize(UNIT_RANGE))?;
/// for step in 0..20 {
///     writer.write(&Tensor::full([3, 45, 81], f64::from(step) / 19.0, (Kind::Float, Device::Cpu)))?;
/// }
/// writer.finish()?;
/// assert_eq!(EncodedVideo::open(out)?.duration(), 2.0);
/// # Ok::<(), tch_video::Error>(())
/// ```
pub struct VideoWriter {
    path: PathBuf,
    /// Or the error that ended it.
    draft: Result<Draft>,
}

impl VideoWriter {
    /// The extension chooses the format: `.mp4` for H.264 and AAC, `.webm` for VP9 and Opus, or `.gif`.
    ///
    /// # Errors
    ///
    /// For any other extension, an option that is out of range, audio for a GIF, or a folder that cannot be written to.
    pub fn create(path: impl AsRef<Path>, options: &WriteOptions) -> Result<Self> {
        let path = path.as_ref();
        let draft = Draft::new(path, options).map_err(|error| error.in_file(path.display()))?;
        Ok(Self { path: path.to_owned(), draft: Ok(draft) })
    }

    /// Appends a clip in the options' layout, or one frame: the same without its time dimension.
    ///
    /// It has 3 channels or 1, and is of bytes or floats on any device. Values beyond black and white are clamped.
    ///
    /// # Errors
    ///
    /// If the tensor is not such frames, holds NaN, or has another size than the first. If a GIF would have over 50
    /// frames a second, FFmpeg lacks the encoder, or writing fails.
    pub fn write(&mut self, frames: &Tensor) -> Result<()> {
        self.advance(|draft| draft.write_frames(frames, None))
    }

    /// As [`write`](Self::write), but each of the frames is shown for this long. That gives a variable frame rate.
    ///
    /// # Errors
    ///
    /// As `write`, and if the time is not from 0 to 600 s.
    pub fn write_for(&mut self, frames: &Tensor, seconds: f64) -> Result<()> {
        self.advance(|draft| draft.write_frames(frames, Some(seconds)))
    }

    /// Appends audio: `[S]` or `[C, S]`, floats from -1 to 1. The first sample is heard with the first frame.
    ///
    /// Whichever of audio and video is ahead waits in memory, compressed. Audio that ends early is filled up with silence.
    ///
    /// # Errors
    ///
    /// If the tensor is not what [`WriteOptions::audio`] states or is not finite, or if writing fails.
    pub fn write_audio(&mut self, samples: &Tensor) -> Result<()> {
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

impl fmt::Debug for VideoWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.draft {
            Ok(draft) => write!(f, "VideoWriter({:?}, {} frames)", self.path, draft.frame_count),
            Err(_) => write!(f, "VideoWriter({:?}, failed)", self.path),
        }
    }
}
