//! Decodes JPEG, PNG and TIFF files.

use super::{Decoder, DecoderSettings, Frame, Packet};
use crate::base::error::Result;
use crate::media::bitstream::{ImageKind, ImageOutline};

pub(crate) struct ImageDecoder {
    settings: DecoderSettings<'static>,
    /// With the kind and the structure of the image that it last decoded.
    used: Option<(Decoder, ImageKind, u64)>,
}

impl ImageDecoder {
    pub fn new(settings: DecoderSettings<'static>) -> Self {
        Self { settings, used: None }
    }

    /// `None` if the image is damaged. The result does not depend on what was decoded before.
    pub fn decode(&mut self, bytes: &[u8], outline: &ImageOutline) -> Result<Option<Frame>> {
        self.settings.limits.check_frame_size(outline.size[0], outline.size[1])?;
        if outline.kind == ImageKind::Tiff {
            return Frame::of_tiff(bytes, outline.size);
        }
        let mut decoder = match self.used.take() {
            Some((decoder, kind, structure)) if (kind, structure) == (outline.kind, outline.structure) => decoder,
            _ => Decoder::for_images(outline.kind, &self.settings)?,
        };
        let mut packet = Packet::from_data(&bytes[..outline.len], 0)?;
        // Otherwise FFmpeg takes a PNG for the difference from the one before.
        packet.mark_as_key();
        let (mut frames, is_intact) = decoder.decode(Some(&packet))?;
        let frame = frames.pop().filter(|frame| is_intact && !frame.is_concealed());
        if frame.is_some() {
            self.used = Some((decoder, outline.kind, outline.structure));
        }
        Ok(frame)
    }
}
