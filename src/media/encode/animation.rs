//! Writes GIF. Each frame gets a palette of its own.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::frame::Still;
use super::options::MARK;
use crate::base::error::{Error, ErrorKind, Result};

/// Players and FFmpeg show a shorter frame for a tenth of a second.
pub(crate) const SHORTEST_GIF_FRAME_SEC: f64 = 0.02;
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Default)]
pub(super) struct Animation {
    /// The file's header needs the size of the frames.
    encoder: Option<gif::Encoder<BufWriter<File>>>,
    /// Where the last frame ends, in ticks.
    end: u64,
}

fn failed(cause: impl Into<gif::EncodingError>) -> Error {
    match cause.into() {
        gif::EncodingError::Io(cause) => Error::io("write the video", cause),
        cause => Error::new(ErrorKind::Io, format!("cannot write the video: {cause}")),
    }
}

impl Animation {
    /// The frame is shown from where the last one ended until `end_sec`.
    pub fn write_frame(&mut self, file: &File, frame: &Still, end_sec: f64) -> Result<()> {
        const PIXELS_TO_LEARN_FROM: usize = 30_000;
        let [width, height] = frame.size.map(|side| side as u16);
        let encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None => Self::start(file, width, height).map_err(failed)?,
        };
        let bytes = frame.to_rgb(frame.size);
        let sampling_step = (bytes.len() / 3 / PIXELS_TO_LEARN_FROM).clamp(1, 30);
        let mut indexed = gif::Frame::from_rgb_speed(width, height, &bytes, sampling_step as i32);
        let shortest_end = self.end + (SHORTEST_GIF_FRAME_SEC * TICKS_PER_SECOND) as u64;
        let end = ((end_sec * TICKS_PER_SECOND).round() as u64).max(shortest_end);
        indexed.delay = (end - self.end) as u16;
        self.end = end;
        self.encoder.insert(encoder).write_frame(&indexed).map_err(failed)
    }

    fn start(file: &File, width: u16, height: u16) -> Result<gif::Encoder<BufWriter<File>>, gif::EncodingError> {
        let mut encoder = gif::Encoder::new(BufWriter::new(file.try_clone()?), width, height, &[])?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        encoder.write_raw_extension(gif::Extension::Comment.into(), &[MARK.as_bytes()])?;
        Ok(encoder)
    }

    pub fn finish(self) -> Result<()> {
        let Some(encoder) = self.encoder else { return Ok(()) };
        encoder.into_inner().map_err(failed)?.flush().map_err(failed)
    }
}
