//! MPEG-1, MPEG-2 and MPEG-4 Part 2 packets. Their B-frames are never references.

use std::borrow::Cow;

use super::{Shows, Traits, start_codes};

const MPEG4_PICTURE: u8 = 0xb6;

/// An MPEG-4 picture this small may be "not coded", which only the stream's other headers would tell.
pub(crate) const LARGEST_PLACEHOLDER: usize = 9;

/// Where the first start code with one of these values begins.
fn find_code(data: &[u8], codes: &[u8]) -> Option<usize> {
    start_codes(data).find(|&at| data.get(at).is_some_and(|code| codes.contains(code))).map(|at| at - 3)
}

pub(super) fn inspect_mpeg2(data: &[u8]) -> Option<Traits> {
    const PICTURE: u8 = 0x00;
    const GROUP: u8 = 0xb8;
    let Some(picture) = find_code(data, &[PICTURE]) else {
        return data.starts_with(&[0, 0, 1]).then(|| Traits { shows: Shows::Nothing, ..Traits::default() });
    };
    let kind = data.get(picture + 5)? >> 3 & 7;
    let headers = headers_before(data, &[PICTURE, GROUP]);
    (1..=3).contains(&kind).then(|| Traits { is_disposable: kind == 3, headers, ..Traits::frame(kind == 1) })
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
        has_hole: false,
    })
}

fn headers_before(data: &[u8], codes: &[u8]) -> Vec<u8> {
    let headers = &data[..find_code(data, codes).unwrap_or(0)];
    if start_codes(headers).next().is_some() { headers.to_vec() } else { Vec::new() }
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
