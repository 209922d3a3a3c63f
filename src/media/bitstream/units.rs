//! How H.264 and HEVC packets and configuration records are divided into NAL units.

use super::bits::{big_endian, start_codes};
use super::traits::Codec;

/// What a NAL unit holds, as far as that matters here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    VideoParameters,
    SequenceParameters,
    PictureParameters,
    Slice,
    /// Supplemental enhancement information.
    Messages,
    EndOfSequence,
    Other,
}

impl Content {
    /// `None` if no unit can start like this.
    pub fn of(codec: Codec, unit: &[u8]) -> Option<Self> {
        Some(match (codec, unit) {
            (Codec::Hevc, &[first, second, ..]) if second & 7 != 0 => match first >> 1 {
                0..=31 => Self::Slice,
                32 => Self::VideoParameters,
                33 => Self::SequenceParameters,
                34 => Self::PictureParameters,
                36 | 37 => Self::EndOfSequence,
                39 | 40 => Self::Messages,
                64.. => return None,
                _ => Self::Other,
            },
            (Codec::H264, &[first, ..]) => match first & 0x9f {
                1 | 2 | 5 => Self::Slice,
                6 => Self::Messages,
                7 => Self::SequenceParameters,
                8 => Self::PictureParameters,
                10 | 11 => Self::EndOfSequence,
                0 | 0x80.. => return None,
                _ => Self::Other,
            },
            _ => return None,
        })
    }
}

/// What follows a unit's header.
pub(super) fn payload(codec: Codec, unit: &[u8]) -> &[u8] {
    unit.get(if codec == Codec::Hevc { 2 } else { 1 }..).unwrap_or_default()
}

/// Takes out the bytes that encoders put in so that no start code arises by chance.
pub(super) fn unescaped(payload: &[u8]) -> Vec<u8> {
    let is_escape = |offset: usize| offset >= 2 && payload[offset - 2..=offset] == [0, 0, 3];
    (0..payload.len()).filter(|&offset| !is_escape(offset)).map(|offset| payload[offset]).collect()
}

pub(super) fn without_padding(unit: &[u8]) -> &[u8] {
    &unit[..unit.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// What separates the units of a packet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// A length of this many bytes precedes each.
    Lengths(usize),
    StartCodes,
}

pub(super) struct Units<'a> {
    pub list: Vec<&'a [u8]>,
    /// The packet has start codes, although its container promises lengths.
    pub is_misframed: bool,
}

impl Framing {
    pub fn new(codec: Codec, extradata: &[u8]) -> Self {
        let has_start_code = extradata.starts_with(&[0, 0, 1]) || extradata.starts_with(&[0, 0, 0, 1]);
        match extradata.get(if codec == Codec::Hevc { 21 } else { 4 }) {
            Some(byte) if !has_start_code => Self::Lengths(usize::from(byte & 3) + 1),
            _ => Self::StartCodes,
        }
    }

    /// `None` if the packet is malformed.
    pub fn split(self, codec: Codec, data: &[u8]) -> Option<Units<'_>> {
        let by_length = match self {
            Self::Lengths(size) => split_by_length(data, size),
            Self::StartCodes => None,
        };
        let Some(covered) = by_length else {
            return Some(Units { list: split_by_start_code(data)?, is_misframed: self != Self::StartCodes });
        };
        let mut units = Units { list: Vec::with_capacity(covered.len()), is_misframed: false };
        for bytes in covered {
            match nested_units(codec, bytes) {
                Some(nested) => {
                    units.list.extend(nested);
                    units.is_misframed = true;
                }
                None => units.list.push(bytes),
            }
        }
        Some(units)
    }

    /// `None` if the unit is too long for this framing.
    pub fn framed(self, unit: &[u8]) -> Option<Vec<u8>> {
        let length = (unit.len() as u64).to_be_bytes();
        let prefix = match self {
            Self::Lengths(size) if (unit.len() as u64) >> (8 * size) > 0 => return None,
            Self::Lengths(size) => &length[length.len() - size..],
            Self::StartCodes => &[0, 0, 0, 1],
        };
        Some([prefix, unit].concat())
    }
}

fn split_by_length(mut data: &[u8], length_size: usize) -> Option<Vec<&[u8]>> {
    let mut units = Vec::new();
    // Some encoders pad a packet with zeros.
    while data.iter().any(|&byte| byte != 0) {
        let (length, rest) = data.split_at_checked(length_size)?;
        let (unit, rest) = rest.split_at_checked(big_endian(length)).filter(|(unit, _)| !unit.is_empty())?;
        units.push(unit);
        data = rest;
    }
    (!units.is_empty()).then_some(units)
}

/// What comes before the first start code, and after each. Nothing if there is none.
fn pieces(data: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for next in start_codes(data) {
        pieces.push(&data[start..next - 3]);
        start = next;
    }
    if start > 0 {
        pieces.push(&data[start..]);
    }
    pieces
}

fn split_by_start_code(data: &[u8]) -> Option<Vec<&[u8]>> {
    let mut units = pieces(data);
    if !without_padding(units.first()?).is_empty() {
        return None;
    }
    units.remove(0);
    units.retain(|unit| !unit.is_empty());
    Some(units)
}

/// Some phones write one length for several units, and leave the start codes between them.
fn nested_units(codec: Codec, bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let units: Vec<&[u8]> = pieces(bytes).into_iter().map(without_padding).filter(|unit| !unit.is_empty()).collect();
    (!units.is_empty() && units.iter().all(|unit| Content::of(codec, unit).is_some())).then_some(units)
}

/// The units in an `avcC` or `hvcC` record, as far as it is well formed, or in a stream's first bytes.
pub(super) fn configured_units(codec: Codec, extradata: &[u8]) -> Vec<&[u8]> {
    if Framing::new(codec, extradata) == Framing::StartCodes {
        return split_by_start_code(extradata).unwrap_or_default();
    }
    let mut units = Vec::new();
    read_record(codec, extradata, &mut units);
    units
}

fn read_record<'a>(codec: Codec, record: &'a [u8], units: &mut Vec<&'a [u8]>) -> Option<()> {
    let is_hevc = codec == Codec::Hevc;
    let arrays = if is_hevc { *record.get(22)? } else { 2 };
    let mut rest = record.get(if is_hevc { 23 } else { 5 }..)?;
    for array in 0..arrays {
        let (header, entries) = rest.split_at_checked(if is_hevc { 3 } else { 1 })?;
        let count = match array {
            _ if is_hevc => big_endian(&header[1..]),
            0 => usize::from(header[0] & 0x1f),
            _ => usize::from(header[0]),
        };
        rest = entries;
        for _ in 0..count {
            let (unit, following) = rest.get(2..)?.split_at_checked(big_endian(&rest[..2]))?;
            units.push(unit);
            rest = following;
        }
    }
    Some(())
}
