//! VP8, VP9 and AV1 packets. They are never reordered, but may hold a hidden reference frame.

use super::bits::Bits;
use super::traits::{Shows, Traits};

fn shown_if(is_shown: bool, is_key: bool) -> Option<Traits> {
    let shows = if is_shown { Shows::Frame } else { Shows::Nothing };
    Some(Traits { shows, is_entry: is_key && is_shown, ..Traits::default() })
}

pub(super) fn inspect_vp8(data: &[u8]) -> Option<Traits> {
    let is_key = data.first()? & 1 == 0;
    (!is_key || data.get(3..6)? == [0x9d, 0x01, 0x2a]).then_some(())?;
    shown_if(data[0] & 0x10 != 0, is_key)
}

pub(super) fn inspect_vp9(data: &[u8]) -> Option<Traits> {
    let mut header = Bits::new(data);
    (header.number(2)? == 2).then_some(())?;
    if header.number(2)? == 3 {
        header.flag()?;
    }
    let shows_earlier_frame = header.flag()?;
    if shows_earlier_frame {
        return shown_if(true, false);
    }
    let is_key = !header.flag()?;
    let is_shown = header.flag()?;
    // A superframe ends with an index, and with the frame that is shown.
    let marker = *data.last()?;
    let index_size = 2 + usize::from((marker >> 3 & 3) + 1) * usize::from((marker & 7) + 1);
    let is_superframe = marker >> 5 == 6 && data.len() > index_size && data[data.len() - index_size] == marker;
    shown_if(is_shown || is_superframe, is_key)
}

pub(super) fn inspect_av1(mut data: &[u8]) -> Option<Traits> {
    const SEQUENCE_HEADER: u8 = 1;
    const FRAME_HEADER: u8 = 3;
    const FRAME: u8 = 6;
    loop {
        let header = *data.first()?;
        let kind = header >> 3;
        let has_extension = header & 4 != 0;
        let has_size = header & 2 != 0;
        data = data.get(1 + usize::from(has_extension)..)?;
        let mut size = data.len();
        if has_size {
            let bytes = 1 + data.iter().take(4).position(|byte| byte & 0x80 == 0)?;
            size = data[..bytes].iter().rev().fold(0, |size, byte| size << 7 | usize::from(byte & 0x7f));
            data = &data[bytes..];
        }
        match kind {
            // A still picture, whose frame header lacks the bits read below.
            SEQUENCE_HEADER if data.first()? & 0x08 != 0 => return shown_if(true, true),
            // Not an earlier frame shown again; a keyframe; shown now.
            FRAME_HEADER | FRAME => return shown_if(true, data.first()? >> 4 == 0b0001),
            0 | 16.. => return None,
            _ => data = data.get(size..)?,
        }
    }
}
