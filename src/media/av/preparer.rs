//! What happens to a video packet between the demuxer and the decoder.

use std::borrow::Cow;

use super::Packet;
use crate::base::error::Result;
use crate::media::bitstream::{self, Codec, Inspector, Traits, Unpacker};

/// Puts a stream's packets into the form that is decoded, and inspects them.
pub(crate) struct Preparer {
    codec: Codec,
    pub inspector: Inspector,
    unpacker: Option<Unpacker>,
}

impl Preparer {
    pub fn new(codec: Codec, extradata: &[u8]) -> Self {
        let unpacker = (codec == Codec::Mpeg4).then(Unpacker::default);
        Self { codec, inspector: Inspector::new(codec, extradata), unpacker }
    }

    pub fn prepare(&mut self, mut packet: Packet) -> Result<(Packet, Traits)> {
        if !packet.new_extradata().is_empty() {
            self.inspector = Inspector::new(self.codec, packet.new_extradata());
            if self.codec == Codec::Hevc {
                packet.set_new_extradata(&bitstream::repaired_hevc_extradata(packet.new_extradata()))?;
            }
        }
        if let Some(Cow::Owned(unpacked)) = self.unpacker.as_mut().map(|unpacker| unpacker.unpack(packet.data())) {
            packet = packet.with_data(&[&unpacked])?;
        }
        let traits = self.inspector.inspect(packet.data());
        if traits.needs_repair
            && let Some(repaired) = self.inspector.repaired(packet.data())
        {
            packet = packet.with_data(&[&repaired])?;
        }
        Ok((packet, traits))
    }
}
