//! PNG has no grey of 9 to 14 bits, of limited range, or of floats. A prepared copy holds such samples unchanged, as
//! 16-bit grey or as the four bytes of RGBA, and a text chunk in each frame names their true format.

use std::ffi::{CStr, c_int};

use ffmpeg_next::ffi::{self, AVPixelFormat};

use super::frame::field;
use super::{Frame, Packet, check};
use crate::base::error::Result;

const KEYWORD: &CStr = c"tch-video samples";
pub(super) const FLOAT: &str = "float";
const LIMITED: &str = " limited";
/// The signature and the header chunk.
const HEADER_BYTES: usize = 33;

pub(super) fn for_gray(bits: u8, full_range: bool) -> String {
    format!("{bits}{}", if full_range { "" } else { LIMITED })
}

pub(super) fn with_note(png: &Packet, note: &str) -> Result<Packet> {
    let chunk = [b"tEXt", KEYWORD.to_bytes_with_nul(), note.as_bytes()].concat();
    let length = (chunk.len() as u32 - 4).to_be_bytes();
    let (header, rest) = png.data().split_at(HEADER_BYTES);
    png.with_data(&[header, &length, &chunk, &crc32(&chunk).to_be_bytes(), rest])
}

fn crc32(bytes: &[u8]) -> u32 {
    let shifted = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shifted))
}

impl Frame {
    /// Gives a picture that came with a note the format that this names.
    pub(super) fn follow_note(&mut self) -> Result<()> {
        let raw = self.raw;
        // SAFETY: the frame is live, and owns its metadata, whose values are terminated.
        let note = unsafe {
            let entry = ffi::av_dict_get((*raw).metadata, KEYWORD.as_ptr(), std::ptr::null(), 0);
            let Some(entry) = entry.as_ref() else { return Ok(()) };
            CStr::from_ptr(entry.value).to_string_lossy().into_owned()
        };
        let format = match (self.format_name()?, note.trim_end_matches(LIMITED)) {
            (b"rgba", FLOAT) => AVPixelFormat::AV_PIX_FMT_GRAYF32LE,
            (b"gray16be", "9") => AVPixelFormat::AV_PIX_FMT_GRAY9LE,
            (b"gray16be", "10") => AVPixelFormat::AV_PIX_FMT_GRAY10LE,
            (b"gray16be", "12") => AVPixelFormat::AV_PIX_FMT_GRAY12LE,
            (b"gray16be", "14") => AVPixelFormat::AV_PIX_FMT_GRAY14LE,
            (b"gray16be", "16") => AVPixelFormat::AV_PIX_FMT_GRAY16LE,
            _ => return Ok(()),
        };
        if format != AVPixelFormat::AV_PIX_FMT_GRAYF32LE {
            self.swap_byte_pairs()?;
        }
        // SAFETY: the frame is live, and the new format has one plane with as many bytes to a pixel as the old.
        unsafe {
            (*raw).format = format as c_int;
            if note.ends_with(LIMITED) {
                (*raw).color_range = ffi::AVColorRange::AVCOL_RANGE_MPEG;
            }
        }
        Ok(())
    }

    /// For one plane with two bytes to a pixel.
    fn swap_byte_pairs(&mut self) -> Result<()> {
        // SAFETY: the frame is live. Its memory is copied if the decoder still refers to it.
        check(unsafe { ffi::av_frame_make_writable(self.raw) }, "copy a picture")?;
        let (width, height) = self.size();
        let (plane, stride) = (field!(self, data)[0], field!(self, linesize)[0] as isize);
        for y in 0..height as isize {
            // SAFETY: the plane has this row, which the decoder has written and nothing shares.
            let row = unsafe { std::slice::from_raw_parts_mut(plane.offset(y * stride).cast::<[u8; 2]>(), width) };
            row.iter_mut().for_each(|pair| pair.reverse());
        }
        Ok(())
    }
}
