//! What a packet's first bytes say about it: containers' flags are claims, and these are facts.

mod mpeg;
mod nal;
mod vpx;

pub(crate) use mpeg::{LARGEST_PLACEHOLDER, Unpacker};
pub(crate) use nal::{big_endian, x264_build};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    H264,
    Hevc,
    /// MPEG-1 too.
    Mpeg2,
    Mpeg4,
    Vp8,
    Vp9,
    Av1,
    /// Every packet is a picture that stands alone.
    IntraOnly,
    /// Only decoding tells what a packet holds.
    Other,
}

/// Whether decoding a packet gives a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shows {
    Frame,
    Nothing,
    /// Only decoding tells.
    Unsure,
    /// The packet is malformed: presumably a damaged frame.
    #[default]
    Garbage,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    pub shows: Shows,
    /// Decoding can start here, and frames shown from here on come out exact.
    pub is_entry: bool,
    /// No other frame is predicted from this one.
    pub is_disposable: bool,
    /// Some of the picture was overwritten with zeros.
    pub has_hole: bool,
    /// Parameter sets that later packets may rely on, framed as in the packet.
    pub headers: Vec<u8>,
}

pub(crate) struct Inspector {
    codec: Codec,
    nal: nal::Syntax,
}

impl Inspector {
    pub fn new(codec: Codec, extradata: &[u8]) -> Self {
        Self { codec, nal: nal::Syntax::new(codec, extradata) }
    }

    pub fn inspect(&mut self, data: &[u8]) -> Traits {
        if data.is_empty() {
            return Traits { shows: Shows::Nothing, is_disposable: true, ..Traits::default() };
        }
        let traits = match self.codec {
            Codec::H264 => self.nal.inspect_h264(data),
            Codec::Hevc => self.nal.inspect_hevc(data),
            Codec::Mpeg2 => mpeg::inspect_mpeg2(data),
            Codec::Mpeg4 => mpeg::inspect_mpeg4(data),
            Codec::Vp8 => vpx::inspect_vp8(data),
            Codec::Vp9 => vpx::inspect_vp9(data),
            Codec::Av1 => vpx::inspect_av1(data),
            Codec::IntraOnly => Some(Traits { is_disposable: true, ..Traits::frame(true) }),
            Codec::Other => Some(Traits { shows: Shows::Unsure, ..Traits::frame(true) }),
        };
        let mut traits = traits.unwrap_or_default();
        // Only in these codecs does a packet that shows nothing hold a picture all the same.
        traits.is_disposable |= traits.shows == Shows::Nothing && !matches!(self.codec, Codec::Vp8 | Codec::Vp9);
        traits
    }
}

impl Traits {
    fn frame(is_entry: bool) -> Self {
        Self { shows: Shows::Frame, is_entry, ..Self::default() }
    }
}

/// The offsets just after each `00 00 01`.
fn start_codes(data: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(data, &[0, 0, 1]).map(|offset| offset + 3)
}

struct Bits<'a> {
    data: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    fn new(data: &'a [u8]) -> Self {
        Self { data, position: 0 }
    }

    fn flag(&mut self) -> Option<bool> {
        let bit = self.data.get(self.position / 8)? >> (7 - self.position % 8) & 1;
        self.position += 1;
        Some(bit == 1)
    }

    fn number(&mut self, bits: usize) -> Option<u32> {
        (0..bits).try_fold(0, |value, _| Some(value << 1 | u32::from(self.flag()?)))
    }

    fn exp_golomb(&mut self) -> Option<u32> {
        let mut zeros = 0;
        while !self.flag()? {
            zeros += 1;
        }
        (zeros < 31).then_some(())?;
        Some((1 << zeros) - 1 + self.number(zeros)?)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn zeroed_packets_are_never_entries_or_disposable() {
        for codec in [Codec::H264, Codec::Hevc, Codec::Mpeg2, Codec::Mpeg4, Codec::Vp8, Codec::Vp9, Codec::Av1] {
            assert_eq!(Inspector::new(codec, &[]).inspect(&[0; 64]), Traits::default(), "{codec:?}");
        }
    }

    #[test]
    fn headers_of_random_packets_come_from_the_packet() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            let alphabet = [0, 0, 0, 1, 2, 6, 7, 0x42, 0x65, 0xb3, 0xb6, 0xff, random.random()];
            let data: Vec<u8> = (0..random.random_range(0..40)).map(|_| alphabet[random.random_range(0..13)]).collect();
            for codec in [Codec::H264, Codec::Hevc, Codec::Mpeg2, Codec::Mpeg4, Codec::Vp8, Codec::Vp9, Codec::Av1] {
                let extradata = &data[..data.len().min(random.random_range(0..30))];
                assert!(Inspector::new(codec, extradata).inspect(&data).headers.len() <= data.len());
            }
        }
    }
}
