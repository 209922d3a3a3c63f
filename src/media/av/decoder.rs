//! Turns packets into frames.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi::{self, AVCodecID};

pub(super) use super::context::CodecContext;
use super::stream::Crop;
use super::{EAGAIN, Frame, Packet, Stream, by_number, check, initialise};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::time::TimeBase;
use crate::media::bitstream::{self, Codec, ImageKind};

#[derive(Default)]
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

impl DecoderSettings<'_> {
    /// FFmpeg counts row padding against this; the exact limit is applied to each frame.
    fn max_pixels(&self) -> i64 {
        self.limits.frame_pixels.saturating_mul(2).clamp(1 << 16, i32::MAX as u64) as i64
    }
}

enum Received {
    Frame(Frame),
    NeedsInput,
    Ended,
    /// Some packet could not be decoded.
    Failed,
}

/// Gives pictures as they are to be shown, but for their orientation: with every crop applied.
pub(crate) struct Decoder {
    context: CodecContext,
    crop: Crop,
    tone_map: bool,
}

impl Decoder {
    pub fn open(stream: &Stream, settings: &DecoderSettings) -> Result<Self> {
        // SAFETY: FFmpeg's codecs are static, and the context is fresh and not yet open.
        unsafe {
            let codec = by_number::avcodec_find_decoder(stream.codec_id());
            if codec.is_null() {
                let message = format!("this FFmpeg has no decoder for the codec `{}`", stream.codec_name());
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            let mut context = CodecContext::new(codec)?;
            context.describe(stream.parameters())?;
            let raw = context.0;
            (*raw).thread_count = settings.threads.clamp(1, 64) as c_int;
            // Slice threads would turn off H.264's error concealment, and the flags that come with it.
            (*raw).thread_type = ffi::FF_THREAD_FRAME;
            (*raw).max_pixels = settings.max_pixels();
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
            if stream.codec() == Codec::Hevc {
                let extradata = settings.extradata.unwrap_or(stream.extradata());
                context.set_extradata(&bitstream::repaired_hevc_extradata(extradata))?;
            } else if let Some(extradata) = settings.extradata {
                context.set_extradata(extradata)?;
            }
            check(ffi::avcodec_open2(raw, codec, ptr::null_mut()), "start the decoder")?;
            Ok(Self { context, crop: stream.crop, tone_map: settings.tone_map })
        }
    }

    /// On one thread. It refuses an image with any fault that it notices.
    pub(super) fn for_images(kind: ImageKind, settings: &DecoderSettings) -> Result<Self> {
        initialise()?;
        let id = if kind == ImageKind::Jpeg { AVCodecID::AV_CODEC_ID_MJPEG } else { AVCodecID::AV_CODEC_ID_PNG };
        // SAFETY: FFmpeg's codecs are static, and the context is fresh and not yet open.
        unsafe {
            let codec = ffi::avcodec_find_decoder(id);
            if codec.is_null() {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("this FFmpeg has no decoder for {kind:?} images"),
                ));
            }
            let context = CodecContext::new(codec)?;
            (*context.0).thread_count = 1;
            (*context.0).max_pixels = settings.max_pixels();
            (*context.0).err_recognition = ffi::AV_EF_EXPLODE | ffi::AV_EF_CRCCHECK;
            check(ffi::avcodec_open2(context.0, codec, ptr::null_mut()), "start the decoder")?;
            Ok(Self { context, crop: Crop::default(), tone_map: settings.tone_map })
        }
    }

    /// Whether the decoder accepted the packet. All frames must have been received before.
    fn send(&mut self, packet: &Packet) -> bool {
        // SAFETY: the decoder is open and the packet live. An empty one would end the stream.
        !packet.data().is_empty() && unsafe { ffi::avcodec_send_packet(self.context.0, packet.0) } >= 0
    }

    /// Asks for the frames that are held back. `false` if some packet turned out to be undecodable.
    fn send_end(&mut self) -> bool {
        // SAFETY: the decoder is open.
        matches!(unsafe { ffi::avcodec_send_packet(self.context.0, ptr::null()) }, 0.. | ffi::AVERROR_EOF)
    }

    fn receive(&mut self) -> Result<Received> {
        let mut frame = Frame::empty()?;
        // SAFETY: the decoder is open and the frame live.
        Ok(match unsafe { ffi::avcodec_receive_frame(self.context.0, frame.0) } {
            0.. => {
                frame.crop(self.crop)?;
                frame.1.tone_map = self.tone_map;
                Received::Frame(frame)
            }
            EAGAIN => Received::NeedsInput,
            ffi::AVERROR_EOF => Received::Ended,
            _ => Received::Failed,
        })
    }

    /// Sends a packet, or the end, and collects what comes out. The flag says whether all went well.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<(Vec<Frame>, bool)> {
        const MOST_FAILURES: usize = 64;
        let accepted = match packet {
            Some(packet) => self.send(packet),
            None => self.send_end(),
        };
        let mut frames = Vec::new();
        let mut failures = usize::from(!accepted);
        while failures < MOST_FAILURES {
            crate::base::interrupt::check()?;
            match self.receive()? {
                Received::Frame(frame) => frames.push(frame),
                Received::Failed => failures += 1,
                Received::NeedsInput | Received::Ended => break,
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
