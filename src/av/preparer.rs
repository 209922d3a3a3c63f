//! What happens to a video packet between the demuxer and the decoder.

use std::borrow::Cow;

use super::Packet;
use crate::bitstream::{Codec, Inspector, Traits, Unpacker};
use crate::error::Result;

/// Puts a stream's packets into the form that is decoded, and inspects them.
pub(crate) struct Preparer {
    inspector: Inspector,
    unpacker: Option<Unpacker>,
}

impl Preparer {
    pub fn new(codec: Codec, extradata: &[u8]) -> Self {
        Self { inspector: Inspector::new(codec, extradata), unpacker: (codec == Codec::Mpeg4).then(Unpacker::default) }
    }

    pub fn prepare(&mut self, packet: Packet) -> Result<(Packet, Traits)> {
        let packet = match self.unpacker.as_mut().map(|unpacker| unpacker.unpack(packet.data())) {
            Some(Cow::Owned(data)) => packet.with_data(&[&data])?,
            _ => packet,
        };
        let traits = self.inspector.inspect(packet.data());
        Ok((packet, traits))
    }
}
