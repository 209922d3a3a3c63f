//! FFmpeg's functions whose bindings take an enum, declared again to take its number.
//!
//! The bindings' enums are Rust enums, so holding a value that they lack is undefined behaviour. A library
//! that is newer than the headers has such values.

use std::ffi::{c_char, c_int};

use ffmpeg_next::ffi;

unsafe extern "C" {
    pub fn avcodec_find_decoder(codec: c_int) -> *const ffi::AVCodec;
    pub fn avcodec_get_name(codec: c_int) -> *const c_char;
    pub fn avcodec_descriptor_get(codec: c_int) -> *const ffi::AVCodecDescriptor;
    pub fn av_get_bits_per_sample(codec: c_int) -> c_int;
    pub fn av_parser_init(codec: c_int) -> *mut ffi::AVCodecParserContext;
    pub fn av_packet_side_data_name(kind: c_int) -> *const c_char;
    pub fn av_pix_fmt_desc_get(format: c_int) -> *const ffi::AVPixFmtDescriptor;
    pub fn sws_getCachedContext(
        context: *mut ffi::SwsContext,
        source_width: c_int,
        source_height: c_int,
        source_format: c_int,
        width: c_int,
        height: c_int,
        format: c_int,
        flags: c_int,
        source_filter: *mut ffi::SwsFilter,
        filter: *mut ffi::SwsFilter,
        parameters: *const f64,
    ) -> *mut ffi::SwsContext;
    pub fn av_image_get_buffer_size(format: c_int, width: c_int, height: c_int, alignment: c_int) -> c_int;
    pub fn av_image_copy_to_buffer(
        buffer: *mut u8,
        size: c_int,
        planes: *const *const u8,
        strides: *const c_int,
        format: c_int,
        width: c_int,
        height: c_int,
        alignment: c_int,
    ) -> c_int;
}
