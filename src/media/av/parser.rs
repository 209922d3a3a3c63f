//! Reads a packet's headers without decoding it.

use std::ptr;

use ffmpeg_next::ffi;

use super::context::CodecContext;
use super::{Packet, Stream, by_number, enum_value};
use crate::base::error::Result;

/// What the headers say; fields that the codec lacks are zero.
pub(crate) struct Parsed {
    pub size: (usize, usize),
    /// Rises in display order between keyframes, in H.264 and HEVC.
    pub picture_order: i32,
    /// Half of an interlaced frame.
    pub is_field: bool,
    pub audio_samples: u32,
}

pub(crate) struct Parser {
    raw: *mut ffi::AVCodecParserContext,
    context: CodecContext,
}

impl Parser {
    /// `None` if FFmpeg has no parser for the codec.
    pub fn new(stream: &Stream) -> Result<Option<Self>> {
        Self::with_extradata(stream, stream.extradata())
    }

    pub fn with_extradata(stream: &Stream, extradata: &[u8]) -> Result<Option<Self>> {
        // SAFETY: a context needs no codec, the stream's parameters are live, and the parser is checked for null.
        unsafe {
            let mut context = CodecContext::new(ptr::null())?;
            context.describe(stream.parameters())?;
            if extradata != stream.extradata() {
                context.set_extradata(extradata)?;
            }
            let raw = by_number::av_parser_init(stream.codec_id());
            if raw.is_null() {
                return Ok(None);
            }
            (*raw).flags |= ffi::PARSER_FLAG_COMPLETE_FRAMES;
            Ok(Some(Self { raw, context }))
        }
    }

    pub fn parse(&mut self, packet: &Packet) -> Parsed {
        use ffi::AVPictureStructure::{AV_PICTURE_STRUCTURE_BOTTOM_FIELD, AV_PICTURE_STRUCTURE_TOP_FIELD};
        let mut output = ptr::null_mut();
        let mut output_size = 0;
        let none = ffi::AV_NOPTS_VALUE;
        let data = packet.data();
        // SAFETY: parser and context are live, and a packet's data is padded as parsers require.
        unsafe {
            if !data.is_empty() {
                ffi::av_parser_parse2(
                    self.raw,
                    self.context.0,
                    &mut output,
                    &mut output_size,
                    data.as_ptr(),
                    data.len() as i32,
                    none,
                    none,
                    -1,
                );
            }
            let structure = enum_value(&raw const (*self.raw).picture_structure);
            let (width, height) = match ((*self.raw).width, (*self.raw).height) {
                (0, _) | (_, 0) => ((*self.context.0).width, (*self.context.0).height),
                size => size,
            };
            Parsed {
                size: (width.max(0) as usize, height.max(0) as usize),
                picture_order: (*self.raw).output_picture_number,
                is_field: structure == AV_PICTURE_STRUCTURE_TOP_FIELD as i32
                    || structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD as i32,
                audio_samples: (*self.raw).duration.max(0) as u32,
            }
        }
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: opened in `new` and not closed before.
        unsafe { ffi::av_parser_close(self.raw) };
    }
}
