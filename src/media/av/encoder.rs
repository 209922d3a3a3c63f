//! H.264, VP9, PNG, AAC and Opus encoders.

use std::ffi::{CStr, CString, c_int};
use std::ptr;

use ffmpeg_next::ffi::{self, AVPixelFormat, AVSampleFormat};

use super::decoder::CodecContext;
use super::{EAGAIN, Frame, Packet, check, enum_value, initialise, png_note};
use crate::base::error::{Error, ErrorKind, Result};
use crate::media::pixels::Plane;

/// A picture's colour description, in FFmpeg's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColorTags {
    pub matrix: i32,
    pub primaries: i32,
    pub transfer: i32,
    pub chroma_location: i32,
}

impl ColorTags {
    /// With each chroma sample amid its luma samples.
    pub const BT709: Self = Self { matrix: 1, primaries: 1, transfer: 1, chroma_location: 2 };
    pub const UNSPECIFIED: Self = Self { matrix: 2, primaries: 2, transfer: 2, chroma_location: 0 };
}

/// YUV has three planes of bytes. The others have one, whose width counts bytes, with the high byte of 16 bits first.
/// Each grey one holds the samples of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PixelLayout {
    Yuv420,
    Yuv444,
    Gray8,
    /// A second plane has 256 colours, as BGRA.
    Palette,
    DeepGray {
        bits: u8,
        full_range: bool,
    },
    /// With the low byte first.
    FloatGray,
    Rgb8,
    Rgb16,
}

impl PixelLayout {
    /// `None` for one that its codec has.
    fn note(self) -> Option<String> {
        match self {
            Self::DeepGray { bits: 16, full_range: true } => None,
            Self::DeepGray { bits, full_range } => Some(png_note::for_gray(bits, full_range)),
            Self::FloatGray => Some(png_note::FLOAT.into()),
            _ => None,
        }
    }

    /// FFmpeg's name for it, and the bytes in a row and the rows of each plane.
    fn describe(self, size @ [width, height]: [usize; 2]) -> (AVPixelFormat, Vec<[usize; 2]>) {
        let half = size.map(|side| side.div_ceil(2));
        match self {
            Self::Yuv420 => (AVPixelFormat::AV_PIX_FMT_YUV420P, vec![size, half, half]),
            Self::Yuv444 => (AVPixelFormat::AV_PIX_FMT_YUV444P, vec![size; 3]),
            Self::Gray8 => (AVPixelFormat::AV_PIX_FMT_GRAY8, vec![size]),
            Self::Palette => (AVPixelFormat::AV_PIX_FMT_PAL8, vec![size, [4 * 256, 1]]),
            Self::DeepGray { .. } => (AVPixelFormat::AV_PIX_FMT_GRAY16BE, vec![[2 * width, height]]),
            Self::FloatGray => (AVPixelFormat::AV_PIX_FMT_RGBA, vec![[4 * width, height]]),
            Self::Rgb8 => (AVPixelFormat::AV_PIX_FMT_RGB24, vec![[3 * width, height]]),
            Self::Rgb16 => (AVPixelFormat::AV_PIX_FMT_RGB48BE, vec![[6 * width, height]]),
        }
    }
}

/// Whether a codec, by FFmpeg's name for it, can store nothing but the very values that it was given.
pub(crate) fn is_lossless(codec_name: &str) -> bool {
    let name = CString::new(codec_name).unwrap_or_default();
    // SAFETY: the name is terminated, and a descriptor is static. Only its flags are read.
    let properties = unsafe {
        let descriptor = ffi::avcodec_descriptor_get_by_name(name.as_ptr());
        if descriptor.is_null() { 0 } else { (*descriptor).props }
    };
    properties & (ffi::AV_CODEC_PROP_LOSSLESS | ffi::AV_CODEC_PROP_LOSSY) == ffi::AV_CODEC_PROP_LOSSLESS
}

pub(crate) struct VideoEncoding<'a> {
    /// FFmpeg's name for the encoder.
    pub codec: &'a CStr,
    pub size: [usize; 2],
    pub layout: PixelLayout,
    pub full_range: bool,
    pub tags: ColorTags,
    pub pixel_aspect: f64,
    pub ticks_per_second: i32,
    pub fps: f64,
    pub threads: usize,
    /// Options of FFmpeg's wrapper for the encoder.
    pub options: &'a [(&'a CStr, String)],
}

pub(crate) struct Encoder {
    pub(super) context: CodecContext,
    /// Of the pictures that it takes.
    plane_sizes: Vec<[usize; 2]>,
    /// For each PNG that it gives.
    note: Option<String>,
}

impl Encoder {
    fn named(name: &CStr) -> Result<Self> {
        initialise()?;
        // SAFETY: FFmpeg's codecs are static, and the context is fresh.
        unsafe {
            let codec = ffi::avcodec_find_encoder_by_name(name.as_ptr());
            if codec.is_null() {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("this FFmpeg was built without the {name:?} encoder"),
                ));
            }
            let context = CodecContext::new(codec)?;
            (*context.0).flags |= ffi::AV_CODEC_FLAG_GLOBAL_HEADER as c_int;
            Ok(Self { context, plane_sizes: Vec::new(), note: None })
        }
    }

    fn set(&mut self, name: &CStr, value: impl ToString) -> Result<()> {
        let value = CString::new(value.to_string()).unwrap_or_default();
        // SAFETY: the context is live, and FFmpeg copies the value.
        let status = unsafe {
            ffi::av_opt_set(self.context.0.cast(), name.as_ptr(), value.as_ptr(), ffi::AV_OPT_SEARCH_CHILDREN)
        };
        check(status, &format!("set the encoder's option {name:?}")).map(drop)
    }

    fn opened(self) -> Result<Self> {
        // SAFETY: the context was made for its codec.
        check(unsafe { ffi::avcodec_open2(self.context.0, ptr::null(), ptr::null_mut()) }, "start the encoder")?;
        Ok(self)
    }

    pub fn video(encoding: &VideoEncoding) -> Result<Self> {
        let mut encoder = Self::named(encoding.codec)?;
        let (format, plane_sizes) = encoding.layout.describe(encoding.size);
        encoder.plane_sizes = plane_sizes;
        encoder.note = encoding.layout.note();
        let ColorTags { matrix, primaries, transfer, chroma_location } = encoding.tags;
        encoder.set(c"colorspace", matrix)?;
        encoder.set(c"color_primaries", primaries)?;
        encoder.set(c"color_trc", transfer)?;
        encoder.set(c"chroma_sample_location", chroma_location)?;
        encoder.set(c"color_range", if encoding.full_range { "pc" } else { "tv" })?;
        encoder.set(c"threads", encoding.threads)?;
        encoding.options.iter().try_for_each(|(name, value)| encoder.set(name, value))?;
        let raw = encoder.context.0;
        // SAFETY: the context is live and not yet open.
        unsafe {
            (*raw).width = encoding.size[0] as c_int;
            (*raw).height = encoding.size[1] as c_int;
            (*raw).pix_fmt = format;
            (*raw).time_base = ffi::AVRational { num: 1, den: encoding.ticks_per_second };
            (*raw).framerate = ffi::av_d2q(encoding.fps, 1 << 20);
            (*raw).sample_aspect_ratio = ffi::av_d2q(encoding.pixel_aspect, 4096);
        }
        encoder.opened()
    }

    /// The lowest rate of AAC that loses nothing, or else its highest.
    pub fn aac_rate_for(sample_rate: u32) -> u32 {
        const RATES: [u32; 11] = [8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 64_000, 88_200];
        RATES.into_iter().find(|&supported| supported >= sample_rate).unwrap_or(96_000)
    }

    pub fn aac(sample_rate: u32, channels: usize, bits_per_second: usize) -> Result<Self> {
        let mut encoder = Self::named(c"aac")?;
        // The default search takes longer than encoding the video does.
        encoder.set(c"aac_coder", "fast")?;
        encoder.for_audio(AVSampleFormat::AV_SAMPLE_FMT_FLTP, sample_rate, channels, bits_per_second)
    }

    pub fn opus(sample_rate: u32, channels: usize, bits_per_second: usize) -> Result<Self> {
        Self::named(c"libopus")?.for_audio(AVSampleFormat::AV_SAMPLE_FMT_FLT, sample_rate, channels, bits_per_second)
    }

    fn for_audio(
        mut self,
        format: AVSampleFormat,
        sample_rate: u32,
        channels: usize,
        bits_per_second: usize,
    ) -> Result<Self> {
        self.set(c"b", bits_per_second)?;
        let raw = self.context.0;
        // SAFETY: the context is live and not yet open.
        unsafe {
            (*raw).sample_fmt = format;
            (*raw).sample_rate = sample_rate as c_int;
            (*raw).time_base = ffi::AVRational { num: 1, den: sample_rate as c_int };
            ffi::av_channel_layout_default(&raw mut (*raw).ch_layout, channels as c_int);
        }
        self.opened()
    }

    pub fn samples_in_a_packet(&self) -> usize {
        // SAFETY: the context is live.
        unsafe { (*self.context.0).frame_size.max(1) as usize }
    }

    /// `in_order` keeps the frame from becoming a B-frame.
    pub fn encode_picture(&mut self, planes: &[Plane], pts: i64, in_order: bool) -> Result<Vec<Packet>> {
        assert!(planes.iter().map(|plane| &plane.size).eq(&self.plane_sizes), "the planes must fit the encoder");
        let frame = Frame::empty()?;
        let raw = frame.raw;
        let context = self.context.0;
        // SAFETY: the frame is allocated with the encoder's format, and no copy exceeds its rows. Its fresh memory is
        // only written, through pointers.
        unsafe {
            (*raw).width = (*context).width;
            (*raw).height = (*context).height;
            (*raw).format = enum_value(&raw const (*context).pix_fmt);
            (*raw).pts = pts;
            if in_order {
                (*raw).pict_type = ffi::AVPictureType::AV_PICTURE_TYPE_P;
            }
            check(ffi::av_frame_get_buffer(raw, 0), "allocate a picture")?;
            for (number, plane) in planes.iter().enumerate() {
                for y in 0..plane.size[1] {
                    let row = &plane.row(y)[..plane.size[0]];
                    (*raw).data[number]
                        .add(y * (*raw).linesize[number] as usize)
                        .copy_from_nonoverlapping(row.as_ptr(), row.len());
                }
            }
        }
        self.encode(frame.raw)
    }

    /// One slice for each of the encoder's channels, all of one length: that of a packet, or less at the end.
    pub fn encode_samples(&mut self, channels: &[&[f32]], pts: i64) -> Result<Vec<Packet>> {
        let frame = Frame::empty()?;
        let context = self.context.0;
        // SAFETY: the frame is allocated with room for this many floats of each channel.
        unsafe {
            assert!(
                channels.len() == (*context).ch_layout.nb_channels as usize
                    && channels.iter().all(|it| it.len() == channels[0].len())
            );
            let raw = frame.raw;
            (*raw).format = enum_value(&raw const (*context).sample_fmt);
            let is_planar = (*raw).format == AVSampleFormat::AV_SAMPLE_FMT_FLTP as c_int;
            assert!(
                is_planar || (*raw).format == AVSampleFormat::AV_SAMPLE_FMT_FLT as c_int,
                "the encoder must be for audio"
            );
            (*raw).nb_samples = c_int::try_from(channels[0].len()).expect("a packet has few samples");
            (*raw).pts = pts;
            (*raw).sample_rate = (*context).sample_rate;
            check(
                ffi::av_channel_layout_copy(&raw mut (*raw).ch_layout, &raw const (*context).ch_layout),
                "copy a layout",
            )?;
            check(ffi::av_frame_get_buffer(raw, 0), "allocate audio")?;
            for (number, samples) in channels.iter().enumerate() {
                let (plane, first, step) = if is_planar { (number, 0, 1) } else { (0, number, channels.len()) };
                let plane = (*(*raw).extended_data.add(plane)).cast::<f32>();
                for (at, &sample) in samples.iter().enumerate() {
                    plane.add(first + at * step).write(sample);
                }
            }
        }
        self.encode(frame.raw)
    }

    /// The packets that were held back.
    pub fn finish(&mut self) -> Result<Vec<Packet>> {
        self.encode(ptr::null())
    }

    fn encode(&mut self, frame: *const ffi::AVFrame) -> Result<Vec<Packet>> {
        // SAFETY: the encoder is open, and the frame is null or live.
        check(unsafe { ffi::avcodec_send_frame(self.context.0, frame) }, "encode")?;
        let mut packets = Vec::new();
        loop {
            let packet = Packet::empty()?;
            // SAFETY: the encoder is open and the packet blank.
            match unsafe { ffi::avcodec_receive_packet(self.context.0, packet.0) } {
                EAGAIN | ffi::AVERROR_EOF => return Ok(packets),
                status => check(status, "encode")?,
            };
            packets.push(match &self.note {
                Some(note) => png_note::with_note(&packet, note)?,
                None => packet,
            });
        }
    }
}
