//! H.264 and HEVC packets, which are sequences of NAL units.

use super::{Bits, Codec, Shows, Traits, start_codes};

pub(super) struct Syntax {
    /// Bytes in the length before each unit; `None` where start codes separate them.
    length_size: Option<usize>,
    /// HEVC's highest temporal layer. Its "non-reference" pictures in lower ones are referenced from above.
    top_layer: Option<u8>,
}

struct Unit<'a> {
    /// With its length or start code.
    framed: &'a [u8],
    bytes: &'a [u8],
}

const HEVC_SEQUENCE_PARAMETERS: u8 = 33;

impl Syntax {
    pub fn new(codec: Codec, extradata: &[u8]) -> Self {
        let size_offset = if codec == Codec::Hevc { 21 } else { 4 };
        let has_start_code = extradata.starts_with(&[0, 0, 1]) || extradata.starts_with(&[0, 0, 0, 1]);
        let length_size = extradata.get(size_offset).filter(|_| !has_start_code).map(|byte| usize::from(byte & 3) + 1);
        let mut syntax = Self { length_size, top_layer: None };
        if codec == Codec::Hevc && has_start_code {
            syntax.inspect_hevc(extradata);
        } else if codec == Codec::Hevc {
            syntax.top_layer = configured_top_layer(extradata);
        }
        syntax
    }

    fn units<'a>(&self, data: &'a [u8]) -> Option<Vec<Unit<'a>>> {
        // Some muxers put start codes where the header promises lengths.
        self.length_size.and_then(|size| split_by_length(data, size)).or_else(|| split_by_start_code(data))
    }

    pub fn inspect_h264(&self, data: &[u8]) -> Option<Traits> {
        let mut traits = Traits { shows: Shows::Nothing, is_disposable: true, ..Traits::default() };
        let (mut is_idr, mut is_intra, mut recovers_at_once) = (false, true, false);
        for unit in self.units(data)? {
            let (&header, payload) = unit.bytes.split_first()?;
            match header & 0x9f {
                kind @ (1 | 2 | 5) => {
                    let mut slice = Bits::new(payload);
                    let (_first_macroblock, slice_type) = (slice.exp_golomb()?, slice.exp_golomb()?);
                    traits.shows = Shows::Frame;
                    traits.is_disposable &= header & 0x60 == 0;
                    traits.has_hole |= has_hole(payload);
                    is_idr |= kind == 5;
                    is_intra &= slice_type % 5 == 2;
                }
                6 => recovers_at_once |= recovery_frames(payload) == Some(0),
                7 | 8 => traits.headers.extend(unit.framed),
                // The end of a sequence.
                10 | 11 => traits.is_disposable = false,
                0 | 0x80.. => return None,
                _ => {}
            }
        }
        // After an intra picture without a recovery point, frames may still refer to ones before it.
        traits.is_entry = traits.shows == Shows::Frame && (is_idr || is_intra && recovers_at_once);
        Some(traits)
    }

    pub fn inspect_hevc(&mut self, data: &[u8]) -> Option<Traits> {
        let mut traits = Traits { shows: Shows::Nothing, is_disposable: true, ..Traits::default() };
        for unit in self.units(data)? {
            let &[first, second, ref payload @ ..] = unit.bytes else { return None };
            let (kind, layer) = (first >> 1, (second & 7).checked_sub(1)?);
            match kind {
                0..=31 => {
                    traits.shows = Shows::Frame;
                    traits.has_hole |= has_hole(payload);
                    traits.is_entry |= (16..=21).contains(&kind);
                    traits.is_disposable &= kind <= 14 && kind % 2 == 0 && Some(layer) == self.top_layer;
                }
                32..=34 => {
                    traits.headers.extend(unit.framed);
                    if kind == HEVC_SEQUENCE_PARAMETERS {
                        self.top_layer = self.top_layer.max(Some(payload.first()? >> 1 & 7));
                    }
                }
                // The end of a sequence.
                36 | 37 => traits.is_disposable = false,
                64.. => return None,
                _ => {}
            }
        }
        Some(traits)
    }
}

/// Encoders escape runs of zeros, so one is legal only as padding: at the end, or before a start code.
fn has_hole(slice: &[u8]) -> bool {
    let after = memchr::memmem::find(slice, &[0; 16]).and_then(|at| slice[at..].iter().find(|&&byte| byte != 0));
    after.is_some_and(|&byte| byte != 1)
}

pub(crate) fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

fn split_by_length(mut data: &[u8], length_size: usize) -> Option<Vec<Unit<'_>>> {
    let mut units = Vec::new();
    // Some encoders pad a packet with zeros.
    while data.iter().any(|&byte| byte != 0) {
        let length = big_endian(data.get(..length_size)?);
        let (framed, rest) = data.split_at_checked(length_size + length).filter(|_| length > 0)?;
        units.push(Unit { framed, bytes: &framed[length_size..] });
        data = rest;
    }
    (!units.is_empty()).then_some(units)
}

fn split_by_start_code(data: &[u8]) -> Option<Vec<Unit<'_>>> {
    let starts: Vec<usize> = start_codes(data).collect();
    data[..starts.first()? - 3].iter().all(|&byte| byte == 0).then_some(())?;
    let ends = starts.iter().skip(1).map(|next| next - 3).chain([data.len()]);
    let units =
        starts.iter().zip(ends).map(|(&start, end)| Unit { framed: &data[start - 3..end], bytes: &data[start..end] });
    Some(units.filter(|unit| !unit.bytes.is_empty()).collect())
}

/// Looks for the sequence parameter set in an `hvcC` record.
fn configured_top_layer(record: &[u8]) -> Option<u8> {
    let mut rest = record.get(23..)?;
    loop {
        let (kind, count) = (rest.first()? & 0x3f, big_endian(rest.get(1..3)?));
        rest = &rest[3..];
        for _ in 0..count {
            if kind == HEVC_SEQUENCE_PARAMETERS {
                return Some(rest.get(4)? >> 1 & 7);
            }
            rest = rest.get(2 + big_endian(rest.get(..2)?)..)?;
        }
    }
}

/// The frames after which output is right, if these SEI messages include a recovery point.
fn recovery_frames(escaped: &[u8]) -> Option<u32> {
    const RECOVERY_POINT: usize = 6;
    let is_escape = |offset: usize| offset >= 2 && escaped[offset - 2..=offset] == [0, 0, 3];
    let bytes: Vec<u8> =
        (0..escaped.len()).filter(|&offset| !is_escape(offset)).map(|offset| escaped[offset]).collect();
    let take_number = |rest: &mut &[u8]| {
        let run = rest.iter().take_while(|&&byte| byte == 0xff).count();
        let value = 255 * run + usize::from(*rest.get(run)?);
        *rest = &rest[run + 1..];
        Some(value)
    };
    let mut rest = bytes.as_slice();
    loop {
        let (kind, size) = (take_number(&mut rest)?, take_number(&mut rest)?);
        if kind == RECOVERY_POINT {
            return Bits::new(rest).exp_golomb();
        }
        rest = rest.get(size..)?;
    }
}

/// The version that x264 writes into its first packet.
pub(crate) fn x264_build(packet: &[u8]) -> Option<u32> {
    const MARK: &[u8] = b"x264 - core ";
    let rest = &packet[memchr::memmem::find(packet, MARK)? + MARK.len()..];
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&rest[..digits]).ok()?.parse().ok().filter(|&build| build > 0)
}
