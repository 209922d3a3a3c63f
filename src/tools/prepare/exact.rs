//! Masks and depth: pictures whose values are data, so that a copy must keep each of them.

use std::collections::HashSet;

use super::playback::Playback;
use crate::base::error::Result;
use crate::media::av::{PixelLayout, Scaler, is_lossless};
use crate::media::decode::Reader;
use crate::media::pixels::ColorModel;
use crate::media::transform::{Element, Filter, Look, Transform};

/// What an 8-bit level is multiplied by, to reach 16 bits.
const WIDENING: u16 = 257;
/// A palette's, and those of 8-bit grey. An 8-bit picture with more is a photograph.
const MOST_COLORS: usize = 256;

/// The least that a PNG needs to hold every frame of a video.
#[derive(Clone, Copy)]
pub(super) struct ExactFormat {
    is_gray: bool,
    has_16_bits: bool,
}

impl ExactFormat {
    /// `None` for ordinary video, which its first frame mostly shows it to be.
    pub fn of(reader: &mut Reader) -> Result<Option<Self>> {
        let index = reader.index().clone();
        // GIF is lossless for what its palettes have left of a video.
        let is_stored_exactly = is_lossless(&index.codec_name) && index.codec_name != "gif";
        let mut playback =
            Playback::new(reader, Look::fixed(&Transform::new().filter(Filter::Nearest), &index)?, Element::F32);
        let (first, _) = playback.decoded(0)?;
        let is_candidate = match Scaler::default().picture(&first)? {
            picture if picture.model == ColorModel::Grey => is_stored_exactly || picture.depth > 8,
            picture => is_stored_exactly && picture.model == ColorModel::Rgb,
        };
        if !is_candidate || first.hdr().is_some() {
            return Ok(None);
        }
        let mut format = Self { is_gray: true, has_16_bits: false };
        for frame in 0..index.frame_count() {
            let levels = wide_levels(&playback.painted(frame)?);
            let pixels = levels.as_chunks::<3>().0;
            format.is_gray &= pixels.iter().all(|[red, green, blue]| red == green && green == blue);
            format.has_16_bits |= levels.iter().any(|level| level % WIDENING != 0);
            if !format.is_gray && !format.has_16_bits && has_many_colors(pixels) {
                return Ok(None);
            }
        }
        Ok(Some(format))
    }

    pub fn layout(self) -> PixelLayout {
        match (self.is_gray, self.has_16_bits) {
            (true, false) => PixelLayout::Gray8,
            (true, true) => PixelLayout::Gray16,
            (false, false) => PixelLayout::Rgb8,
            (false, true) => PixelLayout::Rgb16,
        }
    }

    /// A frame that was painted as floats, in that layout.
    pub fn packed(self, painted: &[u8]) -> Vec<u8> {
        let levels = wide_levels(painted).into_iter().step_by(if self.is_gray { 3 } else { 1 });
        levels.flat_map(|level| level.to_be_bytes().into_iter().take(1 + usize::from(self.has_16_bits))).collect()
    }
}

/// From 0 to 65535, of a frame that was painted as floats.
fn wide_levels(painted: &[u8]) -> Vec<u16> {
    let widened = |bytes: &[u8; 4]| (f32::from_ne_bytes(*bytes) * f32::from(WIDENING) + 0.5) as u16;
    painted.as_chunks().0.iter().map(widened).collect()
}

fn has_many_colors(pixels: &[[u16; 3]]) -> bool {
    let mut seen = HashSet::new();
    pixels.chunk_by(PartialEq::eq).any(|run| seen.insert(run[0]) && seen.len() > MOST_COLORS)
}
