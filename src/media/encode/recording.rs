//! A user's MP4 or WebM.

use std::fs::File;

use super::audio::AudioEncoder;
use super::movie::Movie;
use super::options::MARK;
use super::options::WriteOptions;
use super::yuv::YuvConverter;
use crate::base::error::Result;
use crate::media::av::{self, MovieFormat, VideoEncoding};
use crate::media::pixels::Picture;
use crate::media::transform::{Look, Transform};

pub(super) struct Recording {
    format: MovieFormat,
    /// The file's header needs the size of the frames, so audio that comes before them waits here.
    early_audio: Option<AudioEncoder>,
    started: Option<(Movie, YuvConverter)>,
}

impl Recording {
    pub fn new(format: MovieFormat, options: &WriteOptions) -> Result<Self> {
        let encoder = |audio| AudioEncoder::new(format, audio, |rate| (4 * rate).min(96_000));
        Ok(Self { format, early_audio: options.audio.map(encoder).transpose()?, started: None })
    }

    /// It is shown from where the last one ended until `end_sec`.
    pub fn write_frame(&mut self, file: &File, options: &WriteOptions, frame: &Picture, end_sec: f64) -> Result<()> {
        let started = self.started.take().map_or_else(|| self.start(file, options, frame.planes[0].size), Ok)?;
        let (movie, converter) = self.started.insert(started);
        converter.with_planes(frame, |planes| movie.write_picture(planes, end_sec, false))
    }

    pub fn write_audio(&mut self, channels: &[Vec<f32>]) -> Result<()> {
        match &mut self.started {
            Some((movie, _)) => movie.write_audio(channels),
            None => self.early_audio.as_mut().map_or(Ok(()), |audio| audio.write(channels)),
        }
    }

    pub fn finish(self, end_sec: f64) -> Result<()> {
        self.started.map_or(Ok(()), |(movie, _)| movie.finish(end_sec))
    }

    fn start(&mut self, file: &File, options: &WriteOptions, size: [usize; 2]) -> Result<(Movie, YuvConverter)> {
        const MOST_THREADS: usize = 8;
        const KEYFRAME_SPACING: usize = 60;
        const LEAST_TICKS: u32 = 90_000;
        let WriteOptions { fps, crf, pixel_aspect, .. } = *options;
        let is_mp4 = self.format == MovieFormat::Mp4;
        let mut options = vec![(c"g", KEYFRAME_SPACING.to_string())];
        match self.format {
            // An MP4 states the length of the last frame decoded. Without B-frames, that is the last one shown.
            MovieFormat::Mp4 => {
                options.extend([(c"crf", crf.to_string()), (c"preset", "fast".into()), (c"bf", "0".into())])
            }
            MovieFormat::WebM => options.extend([
                (c"crf", (crf * 63.0 / 51.0).round().to_string()),
                (c"b", "0".into()),
                (c"cpu-used", "4".into()),
                (c"row-mt", "1".into()),
            ]),
        }
        // H.264 has no odd sizes in 4:2:0.
        let full_chroma = is_mp4 && size.iter().any(|side| side % 2 == 1);
        let converter = YuvConverter::to_bt709(Look::whole(&Transform::new(), size), full_chroma);
        // In an MP4, a frame at the stated rate is a whole number of ticks. WebM counts milliseconds.
        let whole_frames = LEAST_TICKS.next_multiple_of(av::frame_period(fps).denominator as u32);
        let encoding = VideoEncoding {
            codec: if is_mp4 { c"libx264" } else { c"libvpx-vp9" },
            size,
            layout: converter.layout(),
            full_range: converter.full_range,
            tags: converter.tags,
            pixel_aspect,
            ticks_per_second: if is_mp4 { whole_frames as i32 } else { 1000 },
            fps,
            threads: crate::base::parallel::cores().min(MOST_THREADS),
            options: &options,
        };
        // Unlike a comment, this tag does not pass to the files that other programs make from this one.
        let movie = Movie::start(file, self.format, &encoding, self.early_audio.take(), (c"encoding_tool", MARK))?;
        Ok((movie, converter))
    }
}
