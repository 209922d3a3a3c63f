//! MPEG-1, MPEG-2 and MPEG-4 Part 2 packets. Their B-frames are never references.

use std::borrow::Cow;

use super::bits::{Bits, start_codes};
use super::traits::{Codec, ParameterSet, Shows, Traits};
use crate::base::error::Result;

const MPEG2_PICTURE: u8 = 0x00;
const MPEG2_SEQUENCE: u8 = 0xb3;
const MPEG4_PICTURE: u8 = 0xb6;

/// An MPEG-4 picture this small may be "not coded", which only the stream's other headers would tell.
pub(crate) const LARGEST_PLACEHOLDER: usize = 9;

/// Where the first start code with one of these values begins.
fn find_code(data: &[u8], codes: &[u8]) -> Option<usize> {
    start_codes(data).find(|&at| data.get(at).is_some_and(|code| codes.contains(code))).map(|at| at - 3)
}

pub(super) fn inspect_mpeg2(data: &[u8]) -> Option<Traits> {
    const GROUP: u8 = 0xb8;
    let Some(picture) = find_code(data, &[MPEG2_PICTURE]) else {
        return data.starts_with(&[0, 0, 1]).then(|| Traits { shows: Shows::Nothing, ..Traits::default() });
    };
    let kind = data.get(picture + 5)? >> 3 & 7;
    let headers = headers_before(data, &[MPEG2_PICTURE, GROUP]);
    let has_all_headers = find_code(&data[..picture], &[MPEG2_SEQUENCE]).is_some();
    (1..=3).contains(&kind).then(|| Traits {
        is_disposable: kind == 3,
        headers,
        has_all_headers,
        ..Traits::frame(kind == 1)
    })
}

pub(super) fn inspect_mpeg4(data: &[u8]) -> Option<Traits> {
    const GROUP: u8 = 0xb3;
    let Some(picture) = find_code(data, &[MPEG4_PICTURE]) else {
        // Xvid and DivX write one byte for a frame that they hold back.
        let shows = if data.len() == 1 { Shows::Nothing } else { Shows::Unsure };
        return (data.len() == 1 || data.starts_with(&[0, 0, 1])).then(|| Traits { shows, ..Traits::default() });
    };
    let kind = data.get(picture + 4)? >> 6;
    let shows = if data.len() - picture <= LARGEST_PLACEHOLDER { Shows::Unsure } else { Shows::Frame };
    let headers = headers_before(data, &[MPEG4_PICTURE, GROUP]);
    Some(Traits {
        shows,
        is_entry: kind == 0 && shows == Shows::Frame,
        is_disposable: kind == 2,
        headers,
        has_all_headers: mpeg4_layer_header(&data[..picture]).is_some(),
        ..Traits::default()
    })
}

/// All that precedes the picture counts as one set, which its first start code names.
fn headers_before(data: &[u8], codes: &[u8]) -> Vec<ParameterSet> {
    let headers = &data[..find_code(data, codes).unwrap_or(0)];
    let first_code = start_codes(headers).next().and_then(|at| headers.get(at));
    first_code.map(|&code| ParameterSet { kind: 0, id: code.into(), bytes: headers.to_vec() }).into_iter().collect()
}

/// The start of a packet, if that shows where its picture begins.
pub(super) fn through_picture_header(
    codec: Codec,
    size: usize,
    mut read: impl FnMut(usize, usize) -> Result<Vec<u8>>,
) -> Result<Option<Vec<u8>>> {
    const PICTURE_HEADER_BYTES: usize = 6;
    let code = if codec == Codec::Mpeg4 { MPEG4_PICTURE } else { MPEG2_PICTURE };
    for length in [16, 128, 1024] {
        let start = read(0, length.min(size))?;
        if find_code(&start, &[code]).is_some_and(|picture| picture + PICTURE_HEADER_BYTES <= start.len()) {
            return Ok(Some(start));
        }
    }
    Ok(None)
}

/// The data from the video object layer's header on.
fn mpeg4_layer_header(data: &[u8]) -> Option<&[u8]> {
    let code = start_codes(data).find(|&at| data.get(at).is_some_and(|code| (0x20..=0x2f).contains(code)))?;
    Some(&data[code + 1..])
}

/// For MPEG-4. True also if the data says nothing of it.
pub(super) fn has_square_pixels(data: &[u8]) -> bool {
    let aspect_code = |header| {
        let mut bits = Bits::new(header);
        bits.skip(9)?;
        let has_identifier = bits.flag()?;
        bits.skip(if has_identifier { 7 } else { 0 })?;
        bits.number(4)
    };
    mpeg4_layer_header(data).and_then(aspect_code).is_none_or(|code| code <= 1)
}

/// Undoes the "packed bitstream" of Xvid and DivX, so that each packet holds one picture.
///
/// There a B-frame shares the packet of the reference before it, further B-frames come one packet
/// early, and a placeholder ends the run. FFmpeg's decoder copes, but not with skipping.
#[derive(Default)]
pub(crate) struct Unpacker {
    carried: Option<Vec<u8>>,
}

impl Unpacker {
    /// The data to decode in place of this packet's.
    pub fn unpack<'a>(&mut self, data: &'a [u8]) -> Cow<'a, [u8]> {
        const LARGEST_STUB: usize = 19;
        let is_b_frame = |data: &[u8], picture: usize| data.get(picture + 4).is_some_and(|byte| byte >> 6 == 2);
        let Some(first) = find_code(data, &[MPEG4_PICTURE]) else { return Cow::Borrowed(data) };
        if let Some(carried) = self.carried.take()
            && (is_b_frame(data, first) || data.len() <= LARGEST_STUB)
        {
            self.carried = (is_b_frame(data, first) && data.len() > 7).then(|| data.to_vec());
            return Cow::Owned(carried);
        }
        let second = find_code(&data[first + 4..], &[MPEG4_PICTURE]).map(|offset| first + 4 + offset);
        match second.filter(|&second| is_b_frame(data, second)) {
            Some(second) => {
                self.carried = Some(data[second..].to_vec());
                Cow::Owned(data[..second].to_vec())
            }
            None => Cow::Borrowed(data),
        }
    }
}
