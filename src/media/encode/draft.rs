//! A video while it is being written, in a hidden file.

use std::path::Path;

use tch::Tensor;

use super::animation::{self, Animation};
use super::levels::Levels;
use super::options::WriteOptions;
use super::recording::Recording;
use super::tensors::{AudioTensor, FrameTensor, RgbFrame};
use crate::base::atomic_file::AtomicFile;
use crate::base::error::{Error, Result, require};
use crate::base::time::SNAP_SECONDS;
use crate::media::av::MovieFormat;

enum Sink {
    Movie(Box<Recording>),
    Animation(Animation),
}

pub(super) struct Draft {
    sink: Sink,
    output: AtomicFile,
    options: WriteOptions,
    /// The one that was written last.
    frame: RgbFrame,
    pub frame_count: usize,
    end_sec: f64,
    /// Of the frames that were given as floats.
    levels: Levels,
}

impl Draft {
    pub fn new(path: &Path, options: &WriteOptions) -> Result<Self> {
        options.check()?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let movie = |format| Recording::new(format, options).map(|movie| Sink::Movie(Box::new(movie)));
        let sink = match extension.to_str() {
            Some("mp4") => movie(MovieFormat::Mp4)?,
            Some("webm") => movie(MovieFormat::WebM)?,
            Some("gif") => {
                require!(options.audio.is_none(), "a GIF has no audio");
                Sink::Animation(Animation::default())
            }
            _ => return Err(Error::argument("the name must end in .mp4, .webm or .gif")),
        };
        require!(!path.is_dir(), "this is a folder");
        let output = AtomicFile::create(path).map_err(|cause| Error::io("create a file in its folder", cause))?;
        let frame = RgbFrame::default();
        let levels = Levels::default();
        Ok(Self { sink, output, options: options.clone(), frame, frame_count: 0, end_sec: 0.0, levels })
    }

    /// Each is shown for `seconds`, or else at the stated rate.
    pub fn write_frames(&mut self, tensor: &Tensor, seconds: Option<f64>) -> Result<()> {
        let seconds = seconds.unwrap_or(1.0 / self.options.fps);
        self.check_duration(seconds)?;
        let frames = FrameTensor::new(tensor, &self.options)?;
        let ([width, height], [first_width, first_height]) = (frames.size, self.frame.size);
        require!(
            self.frame_count == 0 || frames.size == self.frame.size,
            "frames of {width}x{height} cannot follow those of {first_width}x{first_height}"
        );
        for number in 0..frames.count {
            frames.read(number, &mut self.frame, &mut self.levels).map_err(|error| error.at(self.end_sec))?;
            self.end_sec += seconds;
            match &mut self.sink {
                Sink::Movie(movie) => {
                    movie.write_frame(self.output.file(), &self.options, &self.frame.picture(), self.end_sec)?
                }
                Sink::Animation(animation) => animation.write_frame(self.output.file(), &self.frame, self.end_sec)?,
            }
            self.frame_count += 1;
        }
        Ok(())
    }

    fn check_duration(&self, seconds: f64) -> Result<()> {
        require!((0.0..=600.0).contains(&seconds), "a frame can last from 0 to 600 s, not {seconds} s");
        require!(
            matches!(self.sink, Sink::Movie(_)) || seconds + SNAP_SECONDS >= animation::SHORTEST_FRAME_SEC,
            "a GIF shows at most 50 frames a second, not {:.1}; leave frames out, or write an MP4 or a WebM",
            1.0 / seconds
        );
        Ok(())
    }

    pub fn write_audio(&mut self, tensor: &Tensor) -> Result<()> {
        let Sink::Movie(movie) = &mut self.sink else { return Err(Error::argument("a GIF has no audio")) };
        let Some(format) = self.options.audio else {
            return Err(Error::argument("the audio's sample rate is unknown: state it with WriteOptions::audio"));
        };
        AudioTensor::new(tensor, format.channels)?.pieces().try_for_each(|piece| movie.write_audio(&piece?))
    }

    pub fn publish(self) -> Result<()> {
        require!(self.frame_count > 0, "a video needs at least one frame");
        match self.options.normalization {
            Some(_) => self.levels.check_denormalized()?,
            None => self.levels.check_plain()?,
        }
        match self.sink {
            Sink::Movie(movie) => movie.finish(self.end_sec)?,
            Sink::Animation(animation) => animation.finish()?,
        }
        self.output.commit().map_err(|cause| Error::io("write the video", cause))
    }
}
