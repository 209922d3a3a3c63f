//! Decodes TIFF, in which depth maps come. FFmpeg's own decoder does not read grey of 32-bit floats.

use std::ffi::c_int;
use std::io::Cursor;

use ffmpeg_next::ffi::{self, AVPixelFormat};
use tiff::decoder::{Decoder, DecodingResult};
use tiff::{ColorType, TiffError};

use super::{Frame, check};
use crate::base::error::{Error, ErrorKind, Result};

impl Frame {
    /// `size` is the one that the file states, and is within the limits. `None` if the file is damaged.
    pub(super) fn of_tiff(bytes: &[u8], size: [usize; 2]) -> Result<Option<Self>> {
        let read = || {
            let mut decoder = Decoder::new(Cursor::new(bytes))?;
            Ok((decoder.colortype()?, decoder.more_images(), decoder.read_image()?))
        };
        let (color, mut samples) = match read() {
            Ok((_, true, _)) => return Err(unsupported("it has several pages, and each frame needs a file")),
            Ok((color, false, samples)) => (color, samples),
            Err(TiffError::UnsupportedError(cause)) => return Err(unsupported(&cause.to_string())),
            Err(_) => return Ok(None),
        };
        let (format, pixel_bytes) = match (color, &samples) {
            (ColorType::Gray(8), DecodingResult::U8(_)) => (AVPixelFormat::AV_PIX_FMT_GRAY8, 1),
            (ColorType::Gray(16), DecodingResult::U16(_)) => (AVPixelFormat::AV_PIX_FMT_GRAY16LE, 2),
            (ColorType::Gray(32), DecodingResult::F32(_)) => (AVPixelFormat::AV_PIX_FMT_GRAYF32LE, 4),
            (ColorType::RGB(8), DecodingResult::U8(_)) => (AVPixelFormat::AV_PIX_FMT_RGB24, 3),
            (ColorType::RGB(16), DecodingResult::U16(_)) => (AVPixelFormat::AV_PIX_FMT_RGB48LE, 6),
            (ColorType::RGBA(8), DecodingResult::U8(_)) => (AVPixelFormat::AV_PIX_FMT_RGBA, 4),
            _ => return Err(unsupported("it is not grey of uint8, uint16 or float32, nor RGB of uint8 or uint16")),
        };
        let samples = samples.as_buffer(0);
        let [width, height] = size;
        if samples.byte_len() != width * height * pixel_bytes || width * height == 0 {
            return Err(unsupported("its channels are stored apart"));
        }
        let frame = Self::empty()?;
        let raw = frame.raw;
        // SAFETY: the frame is allocated with one plane of this size and format, and no copy exceeds its rows.
        unsafe {
            (*raw).width = width as c_int;
            (*raw).height = height as c_int;
            (*raw).format = format as c_int;
            check(ffi::av_frame_get_buffer(raw, 0), "allocate a picture")?;
            for (y, row) in samples.as_bytes().chunks_exact(width * pixel_bytes).enumerate() {
                (*raw).data[0].add(y * (*raw).linesize[0] as usize).copy_from_nonoverlapping(row.as_ptr(), row.len());
            }
        }
        Ok(Some(frame))
    }
}

fn unsupported(cause: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("a TIFF image cannot be read: {cause}"))
}
