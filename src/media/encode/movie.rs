//! Writes pictures and audio into an MP4 or a WebM, for prepared copies and for users' videos alike.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::File;

use super::audio::AudioEncoder;
use crate::base::error::Result;
use crate::media::av::{Encoder, MovieFormat, Muxer, Packet, VideoEncoding};
use crate::media::pixels::Plane;

const VIDEO_STREAM: usize = 0;
const AUDIO_STREAM: usize = 1;

pub(crate) struct Movie {
    muxer: Muxer,
    video: Encoder,
    audio: Option<AudioEncoder>,
    ticks_per_second: f64,
    /// Where the last frame ends, in ticks.
    end: i64,
    /// Of the frames that the encoder holds, by their start.
    durations: HashMap<i64, i64>,
}

impl Movie {
    /// `audio` may have been given samples already. The tag is a key and its value.
    pub fn start(
        file: &File,
        format: MovieFormat,
        encoding: &VideoEncoding,
        audio: Option<AudioEncoder>,
        tag: (&CStr, &str),
    ) -> Result<Self> {
        let video = Encoder::video(encoding)?;
        let encoders: Vec<&Encoder> = [&video].into_iter().chain(audio.as_ref().map(|it| &it.encoder)).collect();
        let muxer = Muxer::start(format, file, &encoders, tag)?;
        let ticks_per_second = encoding.ticks_per_second.into();
        Ok(Self { muxer, video, audio, ticks_per_second, end: 0, durations: HashMap::new() })
    }

    /// It is shown from where the last one ended until `end_sec`, and for a tick at least. `in_order` keeps it from
    /// becoming a B-frame.
    pub fn write_picture(&mut self, planes: &[Plane], end_sec: f64, in_order: bool) -> Result<()> {
        let start = self.end;
        self.end = ((end_sec * self.ticks_per_second).round() as i64).max(start + 1);
        self.durations.insert(start, self.end - start);
        let packets = self.video.encode_picture(planes, start, in_order)?;
        self.store(packets)
    }

    pub fn write_audio(&mut self, channels: &[Vec<f32>]) -> Result<()> {
        self.audio.as_mut().map(|audio| audio.write(channels)).transpose()?;
        self.store(Vec::new())
    }

    /// Audio that ends before `end_sec` is filled up with silence.
    pub fn finish(mut self, end_sec: f64) -> Result<()> {
        let held_back = self.video.finish()?;
        self.store(held_back)?;
        while let Some(silence) = self.audio.as_ref().and_then(|audio| audio.silence_towards(end_sec)) {
            self.write_audio(&silence)?;
        }
        self.audio.as_mut().map(AudioEncoder::finish).transpose()?;
        self.store(Vec::new())?;
        self.muxer.finish()
    }

    /// With all the audio that is encoded.
    fn store(&mut self, pictures: Vec<Packet>) -> Result<()> {
        for packet in pictures {
            let duration = packet.pts().and_then(|start| self.durations.remove(&start));
            self.muxer.write(VIDEO_STREAM, packet, duration)?;
        }
        let mut audio = self.audio.iter_mut().flat_map(|audio| audio.packets.drain(..));
        audio.try_for_each(|packet| self.muxer.write(AUDIO_STREAM, packet, None))
    }
}
