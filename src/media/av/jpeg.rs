//! Tells a bare MJPEG stream from a photo. FFmpeg's probe takes both for images.

use super::window::Window;
use crate::base::error::Result;
use crate::base::source::Storage;
use crate::media::bitstream::big_endian;

/// Whether a second picture follows the first, and is not a photo's preview, depth map or gain map.
pub(super) fn is_stream(storage: &dyn Storage) -> Result<bool> {
    const LONGEST_PICTURE: usize = 32 << 20;
    let mut window = Window::new(0);
    let mut len = 256 << 10;
    loop {
        match has_second_picture(window.get(storage, 0, len)?) {
            None if (len as u64) < storage.len() && len < LONGEST_PICTURE => len *= 4,
            answer => return Ok(answer == Some(true)),
        }
    }
}

/// `None` if the bytes end too early to tell.
fn has_second_picture(bytes: &[u8]) -> Option<bool> {
    const MULTI_PICTURE: u8 = 0xe2;
    const START_OF_SCAN: u8 = 0xda;
    const LONGEST_PADDING: usize = 4096;
    // The segments before the scan are passed over by their lengths, as one may hold a thumbnail.
    let mut rest = bytes.get(2..)?;
    loop {
        rest = match *rest {
            [0xff, START_OF_SCAN, ..] => break,
            [0xff, MULTI_PICTURE, _, _, b'M', b'P', b'F', 0, ..] => return Some(false),
            [0xff, 0xff, ..] => &rest[1..],
            [0xff, _, high, low, ..] => rest.get(2 + big_endian(&[high, low])..)?,
            [_, _, _, _, ..] => return Some(false),
            _ => return None,
        };
    }
    let after = &rest[memchr::memmem::find(rest, &[0xff, 0xd9])? + 2..];
    let is_followed = memchr::memmem::find(&after[..after.len().min(LONGEST_PADDING)], &[0xff, 0xd8, 0xff]).is_some();
    (is_followed || after.len() >= LONGEST_PADDING).then_some(is_followed)
}
