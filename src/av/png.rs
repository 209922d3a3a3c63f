//! Still pictures, through FFmpeg's PNG encoder.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Packet, codec, encoder, frame};

use super::{check, initialise};
use crate::error::{Error, ErrorKind, Result};

/// The bytes of a PNG file, from rows of red, green and blue bytes.
pub(crate) fn encode_png(pixels: &[u8], [width, height]: [u32; 2]) -> Result<Vec<u8>> {
    initialise()?;
    let codec = encoder::find_by_name("png")
        .ok_or_else(|| Error::new(ErrorKind::Unsupported, "this FFmpeg was built without the \"png\" encoder"))?;
    let mut frame = frame::Video::new(Pixel::RGB24, width, height);
    // That is how a failed allocation shows.
    if frame.planes() == 0 {
        return Err(Error::new(ErrorKind::LimitExceeded, "out of memory"));
    }
    let stride = frame.stride(0);
    for (padded, row) in frame.data_mut(0).chunks_mut(stride).zip(pixels.chunks(3 * width as usize)) {
        padded[..row.len()].copy_from_slice(row);
    }

    let mut packet = Packet::empty();
    let mut encode = || {
        let mut settings = codec::Context::new_with_codec(codec).encoder().video()?;
        settings.set_width(width);
        settings.set_height(height);
        settings.set_format(Pixel::RGB24);
        settings.set_time_base((1, 1));
        let mut encoder = settings.open()?;
        encoder.send_frame(&frame)?;
        encoder.send_eof()?;
        encoder.receive_packet(&mut packet)
    };
    if let Err(error) = encode() {
        check(error.into(), "encode the picture")?;
    }
    Ok(packet.data().unwrap_or_default().to_vec())
}
