//! Turns packets into frames.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi::{self, AVCodecID};

pub(super) use super::context::CodecContext;
use super::stream::Crop;
use super::{EAGAIN, Frame, Packet, Stream, by_number, check, initialise, text};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::time::TimeBase;
use crate::media::bitstream::{self, Codec, ImageKind};

#[derive(Clone, Copy, Default)]
pub(crate) struct DecoderSettings<'a> {
    /// 0 counts as 1.
    pub threads: usize,
    pub limits: Limits,
    /// Told in advance, since the H.264 decoder drops a frame each time it has to find this out.
    pub reorder_depth: u32,
    /// Old x264 versions need workarounds, and name themselves in the first packet only.
    pub x264_build: Option<u32>,
    /// Replaces the stream's own.
    pub extradata: Option<&'a [u8]>,
    /// Whether HDR frames are to be tone-mapped when their pixels are read.
    pub tone_map: bool,
}

/// Gives pictures as they are to be shown, but for their orientation: with every crop applied.
pub(crate) struct Decoder {
    context: CodecContext,
    crop: Crop,
    tone_map: bool,
}

impl Decoder {
    /// On one thread, and yet to be started.
    fn for_codec(codec_id: c_int, settings: &DecoderSettings) -> Result<Self> {
        initialise()?;
        // SAFETY: any id may be looked up, FFmpeg's codecs and their names are static, and the context is fresh.
        unsafe {
            let codec = by_number::avcodec_find_decoder(codec_id);
            if codec.is_null() {
                let name = text(by_number::avcodec_get_name(codec_id));
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("this FFmpeg has no decoder for the codec `{name}`"),
                ));
            }
            let context = CodecContext::new(codec)?;
            (*context.0).thread_count = 1;
            // FFmpeg counts row padding against this; the exact limit is applied to each frame.
            (*context.0).max_pixels =
                settings.limits.frame_pixels.saturating_mul(2).clamp(1 << 16, i32::MAX as u64) as i64;
            Ok(Self { context, crop: Crop::default(), tone_map: settings.tone_map })
        }
    }

    fn started(self) -> Result<Self> {
        // SAFETY: the context was made for its codec.
        check(unsafe { ffi::avcodec_open2(self.context.0, ptr::null(), ptr::null_mut()) }, "start the decoder")?;
        Ok(self)
    }

    pub fn open(stream: &Stream, settings: &DecoderSettings) -> Result<Self> {
        let mut decoder = Self { crop: stream.crop, ..Self::for_codec(stream.codec_id(), settings)? };
        let raw = decoder.context.0;
        // SAFETY: the stream's parameters are live, and the context is not yet open.
        unsafe {
            decoder.context.describe(stream.parameters())?;
            (*raw).thread_count = settings.threads.clamp(1, 64) as c_int;
            // Slice threads would turn off H.264's error concealment, and the flags that come with it.
            (*raw).thread_type = ffi::FF_THREAD_FRAME;
            // Without this a crop on the left is ignored.
            (*raw).flags |= ffi::AV_CODEC_FLAG_UNALIGNED as c_int;
            // Audio is placed by timestamp, so priming samples must not be cut off.
            (*raw).flags2 |= ffi::AV_CODEC_FLAG2_SKIP_MANUAL;

            match stream.codec() {
                // Its concealment flags get lost between threads, and strict errors abort FFmpeg 5.1 there.
                Codec::Mpeg4 => (*raw).thread_count = 1,
                Codec::H264 => {
                    // Concealment flags can get lost between threads; errors do not.
                    (*raw).err_recognition |= if settings.threads > 1 { ffi::AV_EF_EXPLODE } else { 0 };
                    (*raw).has_b_frames = settings.reorder_depth.min(15) as c_int;
                    if let Some(build) = settings.x264_build {
                        ffi::av_opt_set_int((*raw).priv_data, c"x264_build".as_ptr(), build.into(), 0);
                    }
                }
                // These swallow errors otherwise, and flag no frame.
                codec if codec == Codec::Hevc || stream.is(AVCodecID::AV_CODEC_ID_MJPEG) => {
                    (*raw).err_recognition |= ffi::AV_EF_EXPLODE;
                }
                _ => {}
            }
        }
        if stream.codec() == Codec::Hevc {
            let extradata = settings.extradata.unwrap_or(stream.extradata());
            decoder.context.set_extradata(&bitstream::repaired_hevc_extradata(extradata))?;
        } else if let Some(extradata) = settings.extradata {
            decoder.context.set_extradata(extradata)?;
        }
        decoder.started()
    }

    /// It refuses an image with any fault that it notices.
    pub(super) fn for_images(kind: ImageKind, settings: &DecoderSettings) -> Result<Self> {
        let id = if kind == ImageKind::Jpeg { AVCodecID::AV_CODEC_ID_MJPEG } else { AVCodecID::AV_CODEC_ID_PNG };
        let decoder = Self::for_codec(id as c_int, settings)?;
        // SAFETY: the context is live, and not yet open.
        unsafe { (*decoder.context.0).err_recognition = ffi::AV_EF_EXPLODE | ffi::AV_EF_CRCCHECK };
        decoder.started()
    }

    /// Sends a packet, or the end, and collects what comes out. The flag says whether all went well.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<(Vec<Frame>, bool)> {
        const MOST_FAILURES: usize = 64;
        // SAFETY: the decoder is open, and the packet null or live.
        let send = |packet| unsafe { ffi::avcodec_send_packet(self.context.0, packet) };
        let is_accepted = match packet {
            // An empty one would end the stream.
            Some(packet) => !packet.data().is_empty() && send(packet.0) >= 0,
            None => matches!(send(ptr::null()), 0.. | ffi::AVERROR_EOF),
        };
        let mut frames = Vec::new();
        let mut failures = usize::from(!is_accepted);
        while failures < MOST_FAILURES {
            crate::base::interrupt::check()?;
            let mut frame = Frame::empty()?;
            // SAFETY: the decoder is open and the frame live.
            match unsafe { ffi::avcodec_receive_frame(self.context.0, frame.raw) } {
                0.. => {
                    frame.follow_note()?;
                    frame.crop(self.crop)?;
                    frame.pending.tone_map = self.tone_map;
                    frames.push(frame);
                }
                EAGAIN | ffi::AVERROR_EOF => break,
                _ => failures += 1,
            }
        }
        Ok((frames, failures == 0))
    }

    /// Forgets all frames, to go on from a keyframe.
    pub fn reset(&mut self) {
        // SAFETY: the decoder is open.
        unsafe { ffi::avcodec_flush_buffers(self.context.0) };
    }

    /// Whether the stream's headers say that frames may be shown out of decoding order.
    pub fn may_reorder(&self) -> bool {
        // SAFETY: the context is live.
        unsafe { (*self.context.0).has_b_frames > 0 }
    }

    /// The length of a frame according to the stream's headers.
    pub fn frame_period(&self) -> Option<TimeBase> {
        // SAFETY: the context is live.
        let rate = unsafe { (*self.context.0).framerate };
        TimeBase::new(rate.den, rate.num)
    }
}
