//! Writes MP4 and WebM.

use std::collections::HashMap;
use std::fs::File;

use super::audio::AudioEncoder;
use super::options::WriteOptions;
use super::tensors::RgbFrame;
use super::yuv::YuvFrame;
use crate::base::error::Result;
use crate::media::av::{self, ColorTags, Encoder, MovieFormat, Muxer, Packet, VideoEncoding};

const VIDEO_STREAM: usize = 0;
const AUDIO_STREAM: usize = 1;

pub(super) struct Movie {
    format: MovieFormat,
    options: WriteOptions,
    mark: &'static str,
    audio: Option<AudioEncoder>,
    /// The file's header needs the size of the frames, so audio that comes before them waits here.
    early_audio: Vec<Packet>,
    video: Option<VideoTrack>,
}

struct VideoTrack {
    muxer: Muxer,
    encoder: Encoder,
    yuv: YuvFrame,
    ticks_per_second: i32,
    /// Where the last frame ends, in ticks.
    end: i64,
    /// Of the frames that the encoder holds, by their start.
    durations: HashMap<i64, i64>,
}

impl Movie {
    pub fn new(format: MovieFormat, options: &WriteOptions, mark: &'static str) -> Result<Self> {
        let audio = options.audio.map(|audio| AudioEncoder::new(format, audio)).transpose()?;
        Ok(Self { format, options: options.clone(), mark, audio, early_audio: Vec::new(), video: None })
    }

    /// The frame is shown from where the last one ended until `end_sec`.
    pub fn write_frame(&mut self, file: &File, frame: &RgbFrame, end_sec: f64) -> Result<()> {
        let video = match self.video.take() {
            Some(video) => video,
            None => self.start(file, frame.size)?,
        };
        self.video.insert(video).write(frame, end_sec)
    }

    pub fn write_audio(&mut self, channels: &[Vec<f32>]) -> Result<()> {
        let Some(audio) = &mut self.audio else { return Ok(()) };
        let packets = audio.write(channels)?;
        match &mut self.video {
            Some(video) => video.write_audio(packets)?,
            None => self.early_audio.extend(packets),
        }
        Ok(())
    }

    /// Audio that is shorter than the video is filled up with silence.
    pub fn finish(self, end_sec: f64) -> Result<()> {
        let Some(mut video) = self.video else { return Ok(()) };
        let held_back = video.encoder.finish()?;
        video.write_pictures(held_back)?;
        if let Some(mut audio) = self.audio {
            while let Some(packets) = audio.write_silence_towards(end_sec)? {
                video.write_audio(packets)?;
            }
            video.write_audio(audio.finish()?)?;
        }
        video.muxer.finish()
    }

    fn start(&mut self, file: &File, size: [usize; 2]) -> Result<VideoTrack> {
        // H.264 has no odd sizes in 4:2:0.
        let full_chroma = self.format == MovieFormat::Mp4 && size.iter().any(|side| side % 2 == 1);
        let ticks_per_second = self.ticks_per_second();
        let encoder = self.video_encoder(size, full_chroma, ticks_per_second)?;
        let encoders: Vec<&Encoder> = [&encoder].into_iter().chain(self.audio.as_ref().map(|it| &it.encoder)).collect();
        // Unlike a comment, this tag does not pass to the files that other programs make from this one.
        let muxer = Muxer::start(self.format, file, &encoders, (c"encoding_tool", self.mark))?;
        let yuv = YuvFrame::new(full_chroma);
        let mut video = VideoTrack { muxer, encoder, yuv, ticks_per_second, end: 0, durations: HashMap::new() };
        video.write_audio(std::mem::take(&mut self.early_audio))?;
        Ok(video)
    }

    /// In an MP4, a frame at the stated rate is a whole number of ticks. WebM counts milliseconds.
    fn ticks_per_second(&self) -> i32 {
        const LEAST: u32 = 90_000;
        match self.format {
            MovieFormat::Mp4 => LEAST.next_multiple_of(av::frame_period(self.options.fps).denominator as u32) as i32,
            MovieFormat::WebM => 1000,
        }
    }

    fn video_encoder(&self, size: [usize; 2], full_chroma: bool, ticks_per_second: i32) -> Result<Encoder> {
        const MOST_THREADS: usize = 8;
        const KEYFRAME_SPACING: usize = 60;
        let WriteOptions { fps, crf, pixel_aspect, .. } = self.options;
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
        let encoding = VideoEncoding {
            size,
            full_chroma,
            full_range: false,
            tags: ColorTags::BT709,
            pixel_aspect,
            ticks_per_second,
            fps,
            threads: crate::base::parallel::cores().min(MOST_THREADS),
            options: &options,
        };
        match self.format {
            MovieFormat::Mp4 => Encoder::h264(&encoding),
            MovieFormat::WebM => Encoder::vp9(&encoding),
        }
    }
}

impl VideoTrack {
    fn write(&mut self, frame: &RgbFrame, end_sec: f64) -> Result<()> {
        let start = self.end;
        self.end = ((end_sec * f64::from(self.ticks_per_second)).round() as i64).max(start + 1);
        self.durations.insert(start, self.end - start);
        let packets = self.encoder.encode_picture(&self.yuv.convert(frame), start, false)?;
        self.write_pictures(packets)
    }

    fn write_pictures(&mut self, packets: Vec<Packet>) -> Result<()> {
        for packet in packets {
            let duration = packet.pts().and_then(|start| self.durations.remove(&start));
            self.muxer.write(VIDEO_STREAM, packet, duration)?;
        }
        Ok(())
    }

    fn write_audio(&mut self, packets: Vec<Packet>) -> Result<()> {
        packets.into_iter().try_for_each(|packet| self.muxer.write(AUDIO_STREAM, packet, None))
    }
}
