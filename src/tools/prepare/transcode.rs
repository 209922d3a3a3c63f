//! Re-encodes one video, and checks the copy against it.

use std::fs::File;
use std::ops::Range;

use super::quality::Quality;
use super::yuv::{BYTES, Converter};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Source;
use crate::base::tolerance::Tolerance;
use crate::media::av::{Encoder, MovieFormat, Muxer, Packet, Scaler, VideoEncoding};
use crate::media::decode::{ReadSettings, Reader, Sound};
use crate::media::index::VideoIndex;
use crate::media::pixels::{Painter, Scratch};
use crate::media::plan::{Afterwards, Plan};
use crate::media::transform::{Look, Transform};

/// Every eighth frame is a reference and the others can be skipped, so reaching a frame takes at
/// most five others. Four such runs fill a group exactly.
const X264_PARAMETERS: &str = "keyint=33:scenecut=0:bframes=7:b-adapt=0:b-pyramid=none:ref=1:open-gop=0";
const GROUP: usize = 33;
const AUDIO_PACKET: usize = 1024;
/// The samples that are read at a time.
const AUDIO_WINDOW: i64 = 256 * AUDIO_PACKET as i64;

pub(super) struct Transcoder {
    reader: Reader,
    look: Look,
    settings: ReadSettings,
    tolerance: Tolerance,
}

impl Transcoder {
    pub fn new(
        reader: Reader,
        settings: ReadSettings,
        short_side: Option<usize>,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let [width, height] = reader.index().size;
        let mut transform = Transform::new();
        if let Some(short) = short_side.filter(|&short| short < width.min(height)) {
            let long = (width.max(height) as f64 / width.min(height) as f64 * short as f64 / 2.0).round() as usize * 2;
            transform =
                transform.resize(if width < height { (short, long.max(short)) } else { (long.max(short), short) });
        }
        Ok(Self { look: Look::fixed(&transform, reader.index())?, reader, settings, tolerance })
    }

    /// The width and height of the upright original, and those of its copy.
    pub fn sizes(&self) -> [[usize; 2]; 2] {
        [self.reader.index().size, self.look.size()]
    }

    pub fn is_hdr(&mut self) -> Result<bool> {
        let plan = Plan::new(self.reader.index(), 0..1, Afterwards::Nothing);
        Ok(self.reader.frame(&plan, 0)?.picture.hdr().is_some())
    }

    /// Decodes all of it.
    pub fn has_damaged_audio(&mut self) -> Result<bool> {
        let Some((rate, _)) = self.reader.audio_format()? else { return Ok(false) };
        let total = samples_in(self.reader.index().duration(), rate);
        for start in (0..total).step_by(AUDIO_WINDOW as usize) {
            if read_audio(&mut self.reader, start..total.min(start + AUDIO_WINDOW), rate, true)?.is_damaged {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn encode(&mut self, file: &File, quality: Quality, comment: &str) -> Result<()> {
        let index = self.reader.index().clone();
        let count = index.frame_count();
        let (ticks_per_second, times) = times_in_ticks(&index);
        let plan = Plan::new(&index, 0..count, Afterwards::Nothing);
        let mut converter = Converter::new(
            &self.reader.frame(&plan, 0)?.picture,
            self.look.clone(),
            index.orientation,
            quality.full_chroma,
        )?;
        let options = [
            (c"preset", "faster".into()),
            (c"tune", "fastdecode,psnr".into()),
            (c"crf", quality.crf.to_string()),
            (c"x264-params", X264_PARAMETERS.into()),
        ];
        let mut video = Encoder::h264(&VideoEncoding {
            size: self.look.size(),
            full_chroma: converter.full_chroma,
            full_range: converter.full_range,
            tags: converter.tags,
            pixel_aspect: index.pixel_aspect,
            ticks_per_second,
            fps: index.fps(),
            threads: self.settings.threads,
            options: &options,
        })?;
        let mut audio =
            self.reader.audio_format()?.map(|format| AudioTrack::new(format, index.duration())).transpose()?;
        let encoders: Vec<&Encoder> = [&video].into_iter().chain(audio.as_ref().map(|audio| &audio.encoder)).collect();
        let mut muxer = Muxer::start(MovieFormat::Mp4, file, &encoders, (c"comment", comment))?;
        let write = |muxer: &mut Muxer, packets: Vec<Packet>| {
            packets.into_iter().try_for_each(|packet| {
                let frame = times.binary_search(&packet.pts().unwrap_or(0)).unwrap_or(0);
                muxer.write(0, packet, Some(times[frame + 1] - times[frame]))
            })
        };

        let mut damaged = 0;
        for (frame, &time) in times[..count].iter().enumerate() {
            let delivered = self.reader.frame(&plan, frame)?;
            let is_picture_damaged = delivered.is_damaged;
            // An MP4 states the length of the last frame decoded, so that must be the last one shown.
            let in_order = frame + 2 >= count && frame % GROUP != 0;
            write(
                &mut muxer,
                converter.with_planes(&delivered.picture, |planes| video.encode_picture(planes, time, in_order))?,
            )?;
            let mut is_audio_damaged = false;
            if let Some(audio) = &mut audio {
                audio.catch_up(&mut self.reader, &mut muxer, index.time(frame + 1))?;
                is_audio_damaged = audio.is_damaged(&mut self.reader, index.time(frame)..index.time(frame + 1))?;
            }
            damaged += usize::from(is_picture_damaged || is_audio_damaged);
            if !self.tolerance.allows(damaged, count) {
                let fault = if is_picture_damaged { "are damaged" } else { "have damaged audio" };
                let message = format!(
                    "more frames {fault} than the tolerance ({}) allows, and a copy would hide that",
                    self.tolerance
                );
                return Err(Error::new(ErrorKind::TooManyFaults, message).at(index.time(frame)));
            }
        }
        write(&mut muxer, video.finish()?)?;
        if let Some(audio) = &mut audio {
            audio.encoder.finish()?.into_iter().try_for_each(|packet| muxer.write(1, packet, None))?;
        }
        muxer.finish()
    }

    /// Reads a copy, checks its frames and times, and gives its PSNR in RGB over all frames.
    pub fn compare(&mut self, source: &Source) -> Result<f64> {
        let mut copy = Reader::open(source, source.open()?, &self.settings, None)?;
        let index = self.reader.index().clone();
        let copy_index = copy.index().clone();
        let count = index.frame_count();
        if copy_index.frame_count() != count
            || (0..=count).any(|frame| (index.time(frame) - copy_index.time(frame)).abs() > 5e-4)
        {
            return Err(Error::new(ErrorKind::Unsupported, "its frame times cannot be kept in an MP4"));
        }
        let copy_look = Look::fixed(&Transform::new(), &copy_index)?;
        if copy_look.size() != self.look.size() {
            return Err(Error::new(ErrorKind::Unsupported, "its frame size cannot be kept in an MP4"));
        }
        let mut sides = [(&mut self.reader, self.look.clone()), (&mut copy, copy_look)].map(|(reader, look)| {
            let plan = Plan::new(reader.index(), 0..count, Afterwards::Nothing);
            let orientation = reader.index().orientation;
            (reader, plan, Painter::new(look, BYTES, orientation))
        });
        let mut scaler = Scaler::default();
        let mut scratch = Scratch::default();
        let mut squares = 0;
        let mut samples = 0;
        for frame in 0..count {
            let [original, copied] = sides.each_mut().map(|(reader, plan, painter)| -> Result<Vec<u8>> {
                Ok(painter.paint_alone(&scaler.picture(&reader.frame(plan, frame)?.picture)?, &mut scratch))
            });
            let original = original?;
            squares +=
                original.iter().zip(&copied?).map(|(a, b)| u64::from(u16::from(a.abs_diff(*b)).pow(2))).sum::<u64>();
            samples += original.len();
        }
        const IDENTICAL: f64 = 99.0;
        Ok((10.0 * (255.0 * 255.0 * samples as f64 / squares as f64).log10()).min(IDENTICAL))
    }
}

/// The ticks in a second, and each frame's start and then the end. An MP4 needs them all distinct.
fn times_in_ticks(index: &VideoIndex) -> (i32, Vec<i64>) {
    let base = index.timeline.time_base;
    let ticks_per_second = if base.denominator > 2_000_000 {
        1_000_000
    } else {
        base.denominator * (90_000 + base.denominator - 1).div_euclid(base.denominator)
    };
    let mut previous = -1;
    let tick = |frame| {
        previous = ((index.time(frame) * f64::from(ticks_per_second)).round() as i64).max(previous + 1);
        previous
    };
    (ticks_per_second, (0..=index.frame_count()).map(tick).collect())
}

/// Audio is taken as the reader places it, so gaps and offsets become plain samples.
struct AudioTrack {
    encoder: Encoder,
    rate: u32,
    is_mono: bool,
    written: i64,
    total: i64,
    /// The end of the last window that had damage.
    damaged_until: i64,
}

impl AudioTrack {
    fn new((rate, channels): (u32, usize), duration: f64) -> Result<Self> {
        let rate = Encoder::aac_rate_for(rate);
        let channels = if matches!(channels, 1..=6 | 8) { channels } else { 1 };
        let encoder = Encoder::aac(rate, channels, channels * (rate as usize * 2).min(80_000))?;
        Ok(Self {
            encoder,
            rate,
            is_mono: channels == 1,
            written: 0,
            total: samples_in(duration, rate),
            damaged_until: 0,
        })
    }

    fn catch_up(&mut self, reader: &mut Reader, muxer: &mut Muxer, seconds: f64) -> Result<()> {
        while self.written < self.total.min(samples_in(seconds, self.rate)) {
            let window = self.written..self.total.min(self.written + AUDIO_WINDOW);
            let audio = read_audio(reader, window.clone(), self.rate, self.is_mono)?;
            if audio.is_damaged {
                self.damaged_until = window.end;
            }
            for (offset, pts) in (0..).step_by(AUDIO_PACKET).zip(window.clone().step_by(AUDIO_PACKET)) {
                let channels: Vec<&[f32]> =
                    audio.channels.iter().map(|it| &it[offset..it.len().min(offset + AUDIO_PACKET)]).collect();
                self.encoder
                    .encode_samples(&channels, pts)?
                    .into_iter()
                    .try_for_each(|packet| muxer.write(1, packet, None))?;
            }
            self.written = window.end;
        }
        Ok(())
    }

    /// For the stretch that was last caught up with. Only one in a window with damage is decoded again.
    fn is_damaged(&self, reader: &mut Reader, seconds: Range<f64>) -> Result<bool> {
        let samples = samples_in(seconds.start, self.rate)..samples_in(seconds.end, self.rate);
        Ok(samples.start < self.damaged_until && read_audio(reader, samples, self.rate, self.is_mono)?.is_damaged)
    }
}

fn samples_in(seconds: f64, rate: u32) -> i64 {
    (seconds * f64::from(rate)).round() as i64
}

fn read_audio(reader: &mut Reader, samples: Range<i64>, rate: u32, is_mono: bool) -> Result<Sound> {
    reader.audio(samples, rate, is_mono)?.ok_or_else(|| Error::data("the audio has vanished"))
}
