//! H.264 and HEVC packets, which are sequences of NAL units.

use super::bits::{Bits, big_endian};
use super::sei::Messages;
use super::sequence;
use super::traits::{Codec, ParameterSet, Shows, Traits};
use super::units::{Content, Framing, configured_units, payload, without_padding};
use crate::base::error::Result;

pub(super) struct Syntax {
    codec: Codec,
    framing: Framing,
    /// HEVC's highest temporal layer. Its "non-reference" pictures in lower ones are referenced from above.
    top_layer: Option<u8>,
}

impl Syntax {
    pub fn new(codec: Codec, extradata: &[u8]) -> Self {
        let mut syntax = Self { codec, framing: Framing::new(codec, extradata), top_layer: None };
        if codec == Codec::Hevc {
            configured_units(codec, extradata).into_iter().for_each(|unit| syntax.note_layers(unit));
        }
        syntax
    }

    fn note_layers(&mut self, unit: &[u8]) {
        if self.codec == Codec::Hevc && Content::of(self.codec, unit) == Some(Content::SequenceParameters) {
            self.top_layer = self.top_layer.max(unit.get(2).map(|byte| byte >> 1 & 7));
        }
    }

    pub fn inspect(&mut self, data: &[u8]) -> Option<Traits> {
        let units = self.framing.split(self.codec, data)?;
        let mut traits = Traits {
            shows: Shows::Nothing,
            is_disposable: true,
            needs_repair: units.is_misframed,
            ..Traits::default()
        };
        let mut is_intra = true;
        let mut recovers_at_once = false;
        for unit in units.list {
            let payload = payload(self.codec, unit);
            match Content::of(self.codec, unit)? {
                Content::Slice => {
                    traits.shows = Shows::Frame;
                    traits.has_hole |= has_hole(payload);
                    if self.codec == Codec::Hevc {
                        let kind = unit[0] >> 1;
                        let layer = (unit[1] & 7) - 1;
                        traits.is_entry |= (16..=21).contains(&kind);
                        traits.is_disposable &= kind <= 14 && kind % 2 == 0 && Some(layer) == self.top_layer;
                    } else {
                        let mut header = Bits::new(payload);
                        let _first_macroblock = header.exp_golomb()?;
                        is_intra &= header.exp_golomb()? % 5 == 2;
                        traits.is_entry |= unit[0] & 0x1f == 5;
                        traits.is_disposable &= unit[0] & 0x60 == 0;
                    }
                }
                Content::Messages => {
                    let messages = Messages::read(payload);
                    recovers_at_once |= messages.recovers_at_once;
                    traits.states_orientation |= messages.states_orientation;
                    traits.needs_repair |= self.codec == Codec::Hevc && !messages.are_for_the_decoder();
                }
                content @ (Content::VideoParameters | Content::SequenceParameters | Content::PictureParameters) => {
                    self.note_layers(unit);
                    traits.headers.extend(self.parameter_set(content, unit));
                }
                Content::EndOfSequence => traits.is_disposable = false,
                Content::Other => {}
            }
        }
        // After an intra picture without a recovery point, frames may still refer to ones before it.
        traits.is_entry |= self.codec == Codec::H264 && traits.shows == Shows::Frame && is_intra && recovers_at_once;
        let has = |content: Content| traits.headers.iter().any(|set| set.kind == content as u8);
        traits.has_all_headers = has(Content::SequenceParameters)
            && has(Content::PictureParameters)
            && (self.codec == Codec::H264 || has(Content::VideoParameters));
        Some(traits)
    }

    fn parameter_set(&self, content: Content, unit: &[u8]) -> Option<ParameterSet> {
        // The sets of a second view, or of an alpha channel, must not replace those of the picture.
        let view = if self.codec == Codec::Hevc { big_endian(&unit[..2]) as u32 >> 3 & 0x3f } else { 0 };
        let id = view << 8 | sequence::id_of(self.codec, content, unit).unwrap_or(0);
        Some(ParameterSet { kind: content as u8, id, bytes: self.framing.framed(without_padding(unit))? })
    }

    /// Each unit with its own length, and without the messages that must not reach the decoder.
    pub fn repaired(&self, data: &[u8]) -> Option<Vec<u8>> {
        let units = self.framing.split(self.codec, data)?.list;
        let kept = units.into_iter().filter(|unit| !is_withheld(self.codec, unit));
        let framed: Vec<Vec<u8>> = kept.map(|unit| self.framing.framed(unit)).collect::<Option<_>>()?;
        Some(framed.concat())
    }

    /// The units of a packet that are neither slices nor messages, found without reading those.
    /// `None` if the packet must be read whole. `read` is given an offset in the packet and a length.
    pub fn without_slices(
        &self,
        size: usize,
        mut read: impl FnMut(usize, usize) -> Result<Vec<u8>>,
    ) -> Result<Option<Vec<u8>>> {
        let Framing::Lengths(length_size) = self.framing else { return Ok(None) };
        let mut kept = Vec::new();
        let mut offset = 0;
        let mut has_slice = false;
        while offset + length_size + 2 <= size {
            let start = read(offset, length_size + 2)?;
            let Some((length, header)) = start.split_at_checked(length_size) else { return Ok(None) };
            let end = offset + length_size + big_endian(length);
            match Content::of(self.codec, header) {
                _ if end > size => return Ok(None),
                None => return Ok(None),
                Some(Content::Slice) => has_slice = true,
                Some(Content::Messages) => {}
                Some(_) => kept.extend(read(offset, end - offset)?),
            }
            offset = end;
        }
        // Without a slice of its own, the picture is hidden in another unit, and parameter sets may be too.
        Ok(has_slice.then_some(kept))
    }

    pub fn has_square_pixels(&self, extradata: &[u8], packet: &[u8]) -> bool {
        let in_packet = self.framing.split(self.codec, packet).map(|units| units.list).unwrap_or_default();
        let units = configured_units(self.codec, extradata).into_iter().chain(in_packet);
        units
            .filter(|unit| Content::of(self.codec, unit) == Some(Content::SequenceParameters))
            .all(|unit| sequence::has_square_pixels(self.codec, unit) == Some(true))
    }
}

fn is_withheld(codec: Codec, unit: &[u8]) -> bool {
    codec == Codec::Hevc
        && Content::of(codec, unit) == Some(Content::Messages)
        && !Messages::read(payload(codec, unit)).are_for_the_decoder()
}

/// HEVC's configuration, with the messages that must not reach the decoder relabelled as filler.
pub(crate) fn repaired_hevc_extradata(extradata: &[u8]) -> Vec<u8> {
    const FILLER: u8 = 38;
    let mut repaired = extradata.to_vec();
    for unit in configured_units(Codec::Hevc, extradata).into_iter().filter(|unit| is_withheld(Codec::Hevc, unit)) {
        repaired[unit.as_ptr().addr() - extradata.as_ptr().addr()] = FILLER << 1;
    }
    repaired
}

/// Encoders escape runs of zeros, so one is legal only as padding: at the end, or before a start code.
fn has_hole(slice: &[u8]) -> bool {
    let after = memchr::memmem::find(slice, &[0; 16]).and_then(|at| slice[at..].iter().find(|&&byte| byte != 0));
    after.is_some_and(|&byte| byte != 1)
}

/// The version that x264 writes into its first packet.
pub(crate) fn x264_build(packet: &[u8]) -> Option<u32> {
    const MARK: &[u8] = b"x264 - core ";
    let rest = &packet[memchr::memmem::find(packet, MARK)? + MARK.len()..];
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&rest[..digits]).ok()?.parse().ok().filter(|&build| build > 0)
}
