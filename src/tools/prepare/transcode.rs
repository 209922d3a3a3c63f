//! Re-encodes one video, and checks the copy against it.

use std::fs::File;
use std::ops::Range;

use super::exact::ExactFormat;
use super::playback::Playback;
use super::quality::{CopySettings, Quality};
use super::timing::Timing;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Source;
use crate::media::av::{ColorTags, Encoder, Frame, MovieFormat, Scaler, VideoEncoding};
use crate::media::decode::{ReadSettings, Reader, Sound};
use crate::media::encode::{AudioEncoder, AudioFormat, Movie, YuvConverter};
use crate::media::pixels::Plane;
use crate::media::transform::{Element, Filter, Look, Transform};

/// Every eighth frame is a reference and the others can be skipped, so reaching a frame takes at
/// most five others. Four such runs fill a group exactly.
const X264_PARAMETERS: &str = "keyint=33:scenecut=0:bframes=7:b-adapt=0:b-pyramid=none:ref=1:open-gop=0";
const GROUP: usize = 33;
/// The samples that are read at a time.
const AUDIO_WINDOW: i64 = 256 << 10;
/// The PSNR of a copy that differs in nothing.
const IDENTICAL: f64 = 99.0;

pub(super) struct Transcoder<'a> {
    reader: Reader,
    look: Look,
    timing: Timing,
    /// For masks and depth.
    exact: Option<ExactFormat>,
    settings: &'a CopySettings,
    reading: &'a ReadSettings,
}

/// How one attempt at a copy is encoded.
#[derive(Clone, Copy)]
pub(super) enum Coding {
    H264(Quality),
    Png(ExactFormat),
}

impl<'a> Transcoder<'a> {
    pub fn new(
        reader: Reader,
        timing: Timing,
        exact: Option<ExactFormat>,
        settings: &'a CopySettings,
        reading: &'a ReadSettings,
    ) -> Result<Self> {
        let [width, height] = settings.size_of_copy(reader.index().size);
        let is_scaled = [width, height] != reader.index().size;
        let transform = if is_scaled { Transform::new().resize((width, height)) } else { Transform::new() };
        Ok(Self { look: Look::fixed(&transform, reader.index())?, reader, timing, exact, settings, reading })
    }

    pub fn is_hdr(&mut self) -> Result<bool> {
        let (first, _) = Playback::new(&mut self.reader, self.look.clone(), Element::U8).decoded(0)?;
        Ok(first.hdr().is_some())
    }

    pub fn first_coding(&self) -> Coding {
        self.exact.map_or(Coding::H264(Quality { crf: self.settings.crf, full_chroma: false }), Coding::Png)
    }

    /// Decodes all of it.
    pub fn has_damaged_audio(&mut self) -> Result<bool> {
        let Some(mut audio) = AudioTrack::of(&mut self.reader)? else { return Ok(false) };
        while audio.next_window(&mut self.reader, f64::INFINITY)?.is_some() {}
        Ok(audio.damaged_until > 0)
    }

    pub fn encode(&mut self, file: &File, coding: Coding, comment: &str) -> Result<()> {
        let index = self.reader.index().clone();
        let size = self.look.size();
        let mut playback = coding.playback(&mut self.reader, self.look.clone());
        let mut scaler = Scaler::default();
        let png_options = [(c"pred", "up".to_owned())];
        let plain = |layout| VideoEncoding {
            codec: c"png",
            size,
            layout,
            full_range: true,
            tags: ColorTags::UNSPECIFIED,
            pixel_aspect: index.pixel_aspect,
            ticks_per_second: self.timing.ticks_per_second,
            fps: self.timing.frames.len() as f64 / self.timing.duration(),
            threads: self.reading.threads,
            options: &png_options,
        };
        let output = Output { file, comment, timing: &self.timing, settings: self.settings };
        match coding {
            Coding::Png(format) => output.write(&mut playback, &plain(format.0), |playback, decoded, take| {
                format.with_planes(&format.frame(playback, decoded)?, size[1], take)
            }),
            Coding::H264(Quality { crf, full_chroma }) => {
                let (first, _) = playback.decoded(0)?;
                let picture = scaler.picture(&first)?;
                let mut converter =
                    YuvConverter::like(&picture, first.color_tags(), self.look.clone(), index.orientation, full_chroma);
                let options = [
                    (c"preset", "faster".into()),
                    (c"tune", "fastdecode,psnr".into()),
                    (c"crf", crf.to_string()),
                    (c"x264-params", X264_PARAMETERS.into()),
                ];
                let encoding = VideoEncoding {
                    codec: c"libx264",
                    full_range: converter.full_range,
                    tags: converter.tags,
                    options: &options,
                    ..plain(converter.layout())
                };
                output.write(&mut playback, &encoding, |_, decoded, take| {
                    converter.with_planes(&scaler.picture(decoded)?, take)
                })
            }
        }
    }

    /// Opens a copy, and checks its size and its frames' times.
    pub fn open_copy(&self, source: &Source) -> Result<Reader> {
        let copy = Reader::open(source, source.open()?, self.reading, None)?;
        if !self.timing.is_kept_by(copy.index()) {
            return Err(Error::new(ErrorKind::Unsupported, "its frame times cannot be kept in an MP4"));
        }
        if copy.index().size != self.look.size() {
            return Err(Error::new(ErrorKind::Unsupported, "its frame size cannot be kept in an MP4"));
        }
        Ok(copy)
    }

    /// A copy's PSNR in RGB over all frames. Fails if one that must be exact is not.
    pub fn compare(&mut self, source: &Source, coding: Coding) -> Result<f64> {
        let mut copy = self.open_copy(source)?;
        let whole = Look::fixed(&Transform::new(), copy.index())?;
        let mut copy = coding.playback(&mut copy, whole);
        let mut original = coding.playback(&mut self.reader, self.look.clone());
        let mut squares = 0;
        let mut samples = 0;
        for (position, &frame) in self.timing.frames.iter().enumerate() {
            let (wanted, got) = (original.decoded(frame)?.0, copy.decoded(position)?.0);
            let Coding::Png(format) = coding else {
                let (wanted, got) = (original.paint(&wanted)?, copy.paint(&got)?);
                let square = |(a, b): (&u8, &u8)| u64::from(u16::from(a.abs_diff(*b)).pow(2));
                squares += wanted.iter().zip(&got).map(square).sum::<u64>();
                samples += wanted.len();
                continue;
            };
            if !format.are_alike(&format.frame(&mut original, &wanted)?, &format.frame(&mut copy, &got)?) {
                let message = "it holds masks or depth, and no lossless copy could be made: store all its frames with \
                               one number of bits, or load the original";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        let psnr = 10.0 * (255.0 * 255.0 * samples as f64 / squares as f64).log10();
        Ok(if squares == 0 { IDENTICAL } else { psnr.min(IDENTICAL) })
    }
}

impl Coding {
    /// Any filter but the nearest would make up values between two objects' ids or distances.
    fn playback(self, reader: &mut Reader, look: Look) -> Playback<'_> {
        match self {
            Self::H264(_) => Playback::new(reader, look, Element::U8),
            Self::Png(_) => Playback::new(reader, Look { filter: Filter::Nearest, ..look }, Element::F32),
        }
    }
}

/// All that writing a copy needs, whatever its codec.
struct Output<'a> {
    file: &'a File,
    comment: &'a str,
    timing: &'a Timing,
    settings: &'a CopySettings,
}

impl Output<'_> {
    /// `convert` hands a frame's planes to its last argument.
    fn write(
        self,
        original: &mut Playback,
        encoding: &VideoEncoding,
        mut convert: impl FnMut(&mut Playback, &Frame, &mut dyn FnMut(&[Plane]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let count = self.timing.frames.len();
        let tolerance = self.settings.tolerance;
        let mut audio = AudioTrack::of(original.reader)?;
        let encoder =
            |audio: &AudioTrack| AudioEncoder::new(MovieFormat::Mp4, audio.format, |rate| (2 * rate).min(80_000));
        let audio_encoder = audio.as_ref().map(encoder).transpose()?;
        let mut movie = Movie::start(self.file, MovieFormat::Mp4, encoding, audio_encoder, (c"comment", self.comment))?;
        let mut damaged = 0;
        for (position, &frame) in self.timing.frames.iter().enumerate() {
            let shown = self.timing.times[position]..self.timing.times[position + 1];
            let (decoded, is_picture_damaged) = original.decoded(frame)?;
            // An MP4 states the length of the last frame decoded, so that must be the last one shown.
            let in_order = position + 2 >= count && position % GROUP != 0;
            convert(original, &decoded, &mut |planes| movie.write_picture(planes, shown.end, in_order))?;
            let mut is_audio_damaged = false;
            if let Some(audio) = &mut audio {
                while let Some(window) = audio.next_window(original.reader, shown.end)? {
                    movie.write_audio(&window.channels)?;
                }
                is_audio_damaged = audio.is_damaged(original.reader, shown.clone())?;
            }
            damaged += usize::from(is_picture_damaged || is_audio_damaged);
            if !tolerance.allows(damaged, count) {
                let fault = if is_picture_damaged { "are damaged" } else { "have damaged audio" };
                let message =
                    format!("more frames {fault} than the tolerance ({tolerance}) allows, and a copy would hide that");
                return Err(Error::new(ErrorKind::TooManyFaults, message).at(shown.start));
            }
        }
        movie.finish(self.timing.duration())
    }
}

/// Audio is taken as the reader places it, so gaps and offsets become plain samples.
struct AudioTrack {
    format: AudioFormat,
    /// The samples that are yet to be read.
    rest: Range<i64>,
    /// The end of the last window that had damage.
    damaged_until: i64,
}

impl AudioTrack {
    fn of(reader: &mut Reader) -> Result<Option<Self>> {
        let Some((rate, channels)) = reader.audio_format()? else { return Ok(None) };
        let channels = if matches!(channels, 1..=6 | 8) { channels } else { 1 };
        let format = AudioFormat { sample_rate: Encoder::aac_rate_for(rate), channels };
        Ok(Some(Self { format, rest: 0..sample_at(reader.index().duration(), format), damaged_until: 0 }))
    }

    /// `None` once all before this time has been read.
    fn next_window(&mut self, reader: &mut Reader, seconds: f64) -> Result<Option<Sound>> {
        if self.rest.start >= self.rest.end.min(sample_at(seconds, self.format)) {
            return Ok(None);
        }
        let end = self.rest.end.min(self.rest.start + AUDIO_WINDOW);
        let window = self.read(reader, self.rest.start..end)?;
        self.rest.start = end;
        if window.is_damaged {
            self.damaged_until = end;
        }
        Ok(Some(window))
    }

    /// For a stretch that has been read. Only one in a window with damage is decoded again.
    fn is_damaged(&self, reader: &mut Reader, seconds: Range<f64>) -> Result<bool> {
        let samples = sample_at(seconds.start, self.format)..sample_at(seconds.end, self.format);
        Ok(samples.start < self.damaged_until && self.read(reader, samples)?.is_damaged)
    }

    fn read(&self, reader: &mut Reader, samples: Range<i64>) -> Result<Sound> {
        let sound = reader.audio(samples, self.format.sample_rate, self.format.channels)?;
        sound.ok_or_else(|| Error::data("the audio has vanished"))
    }
}

fn sample_at(seconds: f64, format: AudioFormat) -> i64 {
    (seconds * f64::from(format.sample_rate)).round() as i64
}
