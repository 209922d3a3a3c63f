//! Safe wrappers around FFmpeg.
//!
//! They use the raw bindings because ffmpeg-next's own wrappers hide read errors, packet flags and
//! where a seek landed. Only calls that exist unchanged from FFmpeg 5.1 to 9 appear here.
#![allow(unsafe_code)]

mod by_number;
mod container;
mod context;
mod decoder;
mod demuxer;
mod encoder;
mod frame;
mod image;
mod io;
mod jpeg;
mod log;
mod losses;
mod mp4;
mod muxer;
mod packet;
mod parser;
mod picture;
mod png_note;
mod preparer;
mod resampler;
mod samples;
mod scaler;
mod stored;
mod stream;
mod tiff_image;
mod track;
mod window;

use std::ffi::{CStr, c_char, c_int};

use ffmpeg_next::ffi;

pub(crate) use container::Container;
pub(crate) use decoder::{Decoder, DecoderSettings};
pub(crate) use demuxer::{Demuxed, Demuxer};
pub(crate) use encoder::{ColorTags, Encoder, PixelLayout, VideoEncoding, is_lossless};
pub(crate) use frame::Frame;
pub(crate) use image::ImageDecoder;
#[cfg(fuzzing)]
pub(crate) use mp4::Mp4Outline;
pub(crate) use muxer::{MovieFormat, Muxer};
pub(crate) use packet::Packet;
pub(crate) use parser::Parser;
pub(crate) use preparer::Preparer;
pub(crate) use resampler::{ChannelSetup, Resampler, mixing_weights, resample};
pub(crate) use scaler::Scaler;
pub(crate) use stream::{Crop, Media, Stream};
pub(crate) use track::{Track, TrackDescription, are_stills};
pub(crate) use window::Window;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::process::PerProcess;
use crate::base::time::TimeBase;

const EAGAIN: c_int = -libc::EAGAIN;

/// Takes over FFmpeg's messages, and refuses libraries other than the ones this crate was compiled against.
fn initialise() -> Result<()> {
    static MATCHES: PerProcess<bool> = PerProcess::new(|| {
        log::install();
        format_version() == ffi::LIBAVFORMAT_VERSION_MAJOR as u32
            && ffmpeg_next::codec::version() >> 16 == ffi::LIBAVCODEC_VERSION_MAJOR as u32
    });
    let mismatch = "the FFmpeg libraries found at run time differ in version from those used for building";
    if *MATCHES { Ok(()) } else { Err(Error::new(ErrorKind::Unsupported, mismatch)) }
}

/// The major version of libavformat. Versions can split a file into packets differently.
pub(crate) fn format_version() -> u32 {
    ffmpeg_next::format::version() >> 16
}

/// The length of a frame as a fraction, which is exact for rates such as 30000/1001. The rate is positive.
pub(crate) fn frame_period(fps: f64) -> TimeBase {
    // SAFETY: no preconditions.
    let rate = unsafe { ffi::av_d2q(fps, 1 << 20) };
    TimeBase { numerator: rate.den.max(1), denominator: rate.num.max(1) }
}

/// Turns a negative status into an error. `action` completes "cannot ...".
fn check(status: c_int, action: &str) -> Result<c_int> {
    if status >= 0 {
        return Ok(status);
    }
    let mut buffer = [0 as c_char; 128];
    // SAFETY: FFmpeg writes a terminated string of at most the given length.
    let cause = unsafe {
        ffi::av_strerror(status, buffer.as_mut_ptr(), buffer.len());
        text(buffer.as_ptr())
    };
    Err(Error::data(format!("cannot {action}: {}", cause.to_lowercase())))
}

fn allocated<T>(pointer: *mut T) -> Result<*mut T> {
    if pointer.is_null() { Err(Error::new(ErrorKind::LimitExceeded, "out of memory")) } else { Ok(pointer) }
}

/// # Safety
///
/// `pointer` is null or a terminated string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: guaranteed by the caller.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// # Safety
///
/// `data` is null or points to `len` values that outlive the slice.
unsafe fn slice<'a, T>(data: *const T, len: usize) -> &'a [T] {
    // SAFETY: guaranteed by the caller.
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data, len) } }
}

/// Reads a C enum as a number: a file can put values there that the Rust enum lacks.
///
/// # Safety
///
/// `field` points to a live C enum.
unsafe fn enum_value<T>(field: *const T) -> c_int {
    const { assert!(size_of::<T>() == size_of::<c_int>()) };
    // SAFETY: guaranteed by the caller, and the sizes agree.
    unsafe { field.cast::<c_int>().read() }
}
