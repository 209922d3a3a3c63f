//! A file's audio alone.

use super::VideoOptions;
use crate::base::error::Result;
use crate::base::source::Source;
use crate::media::decode::{WholeAudio, whole_audio};

/// Reads all the audio of a video, or an audio file such as WAV, MP3 or FLAC. Of the options, those for audio count,
/// and the limits.
///
/// # Errors
///
/// If the file cannot be read or has no audio, or a limit would be exceeded.
pub fn read_audio(source: impl Into<Source>, options: &VideoOptions) -> Result<WholeAudio> {
    whole_audio(source.into(), &options.read, options.sample_rate, options.mono)
}
