//! A video while it is being written, in a hidden file.

use std::path::Path;

use super::animation::{self, Animation};
use super::frame::{Still, as_cthw, floats};
use super::levels::Levels;
use super::options::WriteOptions;
use super::recording::Recording;
use crate::base::array::{Dtype, Framework};
use crate::base::atomic_file::AtomicFile;
use crate::base::error::{Error, Result, require};
use crate::base::limits::Limits;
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
    /// That of the first frame.
    size: [usize; 2],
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
        let levels = Levels::default();
        Ok(Self { sink, output, options: options.clone(), size: [0; 2], frame_count: 0, end_sec: 0.0, levels })
    }

    /// Each is shown for `seconds`, or else at the stated rate.
    pub fn write_frames(&mut self, frames: &impl Framework, seconds: Option<f64>) -> Result<()> {
        let seconds = seconds.unwrap_or(1.0 / self.options.fps);
        self.check_duration(seconds)?;
        let WriteOptions { layout, normalization, .. } = self.options;
        let shape = frames.lengths()?;
        let [channels, count, height, width] = self.checked_lengths(&shape)?;
        for number in 0..count {
            let frame = if shape.len() == 3 {
                frames.to_array()?
            } else {
                frames.part(layout.time_dimension(), number..number + 1)?
            };
            let dtype = frame.dtype();
            require!(dtype == Dtype::U8 || is_float(dtype), "frames must be bytes or floats, not {dtype:?}");
            require!(is_float(dtype) || normalization.is_none(), "bytes have no normalisation to undo");
            let still =
                Still::new(&frame.reshaped(&layout.arrange(channels, 1, height, width)), layout, normalization)?;
            if is_float(dtype) {
                self.levels.add(&still.levels).map_err(|error| error.at(self.end_sec))?;
            }
            self.end_sec += seconds;
            let file = self.output.file();
            match &mut self.sink {
                Sink::Movie(movie) => {
                    still.with_picture(|it| movie.write_frame(file, &self.options, it, self.end_sec))?
                }
                Sink::Animation(animation) => animation.write_frame(file, &still, self.end_sec)?,
            }
            self.frame_count += 1;
        }
        Ok(())
    }

    /// The channels, frames, height and width of a clip, or of one frame: a clip without its time dimension.
    fn checked_lengths(&mut self, shape: &[usize]) -> Result<[usize; 4]> {
        const LONGEST_SIDE: usize = 16_384;
        let layout = self.options.layout;
        let names = layout.arrange("C", "T", "H", "W").join(", ");
        let mut clip = shape.to_vec();
        if clip.len() == 3 {
            clip.insert(layout.time_dimension(), 1);
        }
        require!(
            clip.len() == 4,
            "frames must be [{names}], or one frame without T, not {shape:?}; write a batch's clips one by one"
        );
        let lengths @ [channels, _, height, width] = as_cthw(&clip, layout);
        require!(
            matches!(channels, 1 | 3),
            "frames of {shape:?} have {channels} channels as [{names}], and not 1 or 3; state their layout with \
             WriteOptions::layout"
        );
        require!(
            [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side))
                && (width * height) as u64 <= Limits::new().frame_pixels,
            "frames of {width}x{height} cannot be written: each side must be from 1 to {LONGEST_SIDE}, and the area \
             at most that of 8192x8192"
        );
        let [first_width, first_height] = if self.frame_count > 0 { self.size } else { [width, height] };
        require!(
            [width, height] == [first_width, first_height],
            "frames of {width}x{height} cannot follow those of {first_width}x{first_height}"
        );
        self.size = [width, height];
        Ok(lengths)
    }

    fn check_duration(&self, seconds: f64) -> Result<()> {
        require!((0.0..=600.0).contains(&seconds), "a frame can last from 0 to 600 s, not {seconds} s");
        require!(
            matches!(self.sink, Sink::Movie(_)) || seconds + SNAP_SECONDS >= animation::SHORTEST_GIF_FRAME_SEC,
            "a GIF shows at most 50 frames a second, not {:.1}; leave frames out, or write an MP4 or a WebM",
            1.0 / seconds
        );
        Ok(())
    }

    pub fn write_audio(&mut self, samples: &impl Framework) -> Result<()> {
        const PIECE: usize = 1 << 16;
        let Sink::Movie(movie) = &mut self.sink else { return Err(Error::argument("a GIF has no audio")) };
        let Some(format) = self.options.audio else {
            return Err(Error::argument("the audio's sample rate is unknown: state it with WriteOptions::audio"));
        };
        let channels = format.channels;
        let shape = samples.lengths()?;
        require!(
            matches!(shape[..], [rows, _] if rows == channels) || shape.len() == 1 && channels == 1,
            "WriteOptions::audio states {channels} channels, so the audio must be [{channels}, S], not {shape:?}"
        );
        let time = shape.len() - 1;
        for start in (0..shape[time]).step_by(PIECE) {
            let piece = samples.part(time, start..shape[time].min(start + PIECE))?;
            require!(is_float(piece.dtype()), "audio must be floats from -1 to 1, not {:?}", piece.dtype());
            let values = floats(&piece)?;
            require!(values.iter().all(|value| value.is_finite()), "the audio holds NaN or infinity");
            movie.write_audio(&values.chunks(values.len() / channels).map(<[f32]>::to_vec).collect::<Vec<_>>())?;
        }
        Ok(())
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

fn is_float(dtype: Dtype) -> bool {
    matches!(dtype, Dtype::F16 | Dtype::Bf16 | Dtype::F32 | Dtype::F64)
}
