//! Reads a packet's headers without decoding it.

use std::ptr;

use ffmpeg_next::ffi;

use super::decoder::CodecContext;
use super::{Packet, Stream, enum_value};
use crate::error::Result;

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
        // SAFETY: a context needs no codec, and the parser is checked for null.
        unsafe {
            let mut context = CodecContext::new(ptr::null())?;
            context.describe(stream)?;
            // The argument is an enum in some versions and an integer in others.
            #[allow(clippy::unnecessary_cast)]
            let raw = ffi::av_parser_init(stream.codec_id() as _);
            if raw.is_null() {
                return Ok(None);
            }
            (*raw).flags |= ffi::PARSER_FLAG_COMPLETE_FRAMES;
            Ok(Some(Self { raw, context }))
        }
    }

    pub fn parse(&mut self, packet: &Packet) -> Parsed {
        use ffi::AVPictureStructure::{AV_PICTURE_STRUCTURE_BOTTOM_FIELD, AV_PICTURE_STRUCTURE_TOP_FIELD};
        let (mut output, mut output_size, none) = (ptr::null_mut(), 0, ffi::AV_NOPTS_VALUE);
        let (data, size) = (packet.raw().data, packet.raw().size);
        // SAFETY: parser and context are live, and a packet's data is padded as parsers require.
        unsafe {
            if size > 0 {
                ffi::av_parser_parse2(
                    self.raw,
                    self.context.0,
                    &mut output,
                    &mut output_size,
                    data,
                    size,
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
