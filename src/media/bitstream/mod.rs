//! What a packet's first bytes say about it: containers' flags are claims, and these are facts.

mod bits;
mod image;
mod mpeg;
mod nal;
mod sei;
mod sequence;
mod traits;
mod units;
mod vpx;

pub(crate) use bits::big_endian;
pub(crate) use image::{ImageKind, ImageOutline};
pub(crate) use mpeg::{LARGEST_PLACEHOLDER, Unpacker};
pub(crate) use nal::{repaired_hevc_extradata, x264_build};
pub(crate) use traits::{Codec, ParameterSet, Shows, Traits};

use crate::base::error::Result;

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
            Codec::H264 | Codec::Hevc => self.nal.inspect(data),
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

    /// What to decode in place of a packet whose traits ask for repair. `None` if it cannot be repaired.
    pub fn repaired(&self, data: &[u8]) -> Option<Vec<u8>> {
        matches!(self.codec, Codec::H264 | Codec::Hevc).then(|| self.nal.repaired(data))?
    }

    /// The traits of a packet as far as they concern parameter sets, from as few of its `size` bytes as
    /// possible. `read` is given an offset in the packet and a length.
    pub fn read_headers(
        &mut self,
        size: usize,
        mut read: impl FnMut(usize, usize) -> Result<Vec<u8>>,
    ) -> Result<Traits> {
        let part = match self.codec {
            Codec::H264 | Codec::Hevc => self.nal.without_slices(size, &mut read)?,
            _ => mpeg::through_picture_header(self.codec, size, &mut read)?,
        };
        let bytes = match part {
            Some(part) => part,
            None => read(0, size)?,
        };
        Ok(self.inspect(&bytes))
    }

    /// `false` if the stream may give its pixels another shape, which a decoded frame then tells.
    pub fn has_square_pixels(&self, extradata: &[u8], first_packet: &[u8]) -> bool {
        match self.codec {
            Codec::H264 | Codec::Hevc => self.nal.has_square_pixels(extradata, first_packet),
            Codec::Mpeg4 => mpeg::has_square_pixels(extradata) && mpeg::has_square_pixels(first_packet),
            Codec::Vp8 | Codec::Vp9 | Codec::Av1 => true,
            Codec::Mpeg2 | Codec::IntraOnly | Codec::Other => false,
        }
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
                let mut inspector = Inspector::new(codec, extradata);
                let traits = inspector.inspect(&data);
                assert!(traits.headers.len() <= data.len());
                for set in &traits.headers {
                    assert!(memchr::memmem::find(&data, set.bytes.get(4..).unwrap_or_default()).is_some());
                }
                if let Some(repaired) = inspector.repaired(&data).filter(|_| traits.shows == Shows::Frame) {
                    assert_eq!(inspector.inspect(&repaired).is_entry, traits.is_entry, "{data:?}");
                }
                inspector.has_square_pixels(extradata, &data);
                inspector.read_headers(data.len(), |at, len| Ok(data[at..at + len].to_vec())).unwrap();
                assert_eq!(repaired_hevc_extradata(&data).len(), data.len());
            }
        }
    }
}
