//! Masks and depth: pictures whose values are data, so that a copy must keep each of them.

use std::collections::HashSet;

use super::playback::Playback;
use crate::base::error::Result;
use crate::media::av::{Frame, PixelLayout, Scaler, is_lossless};
use crate::media::decode::Reader;
use crate::media::pixels::{ColorModel, Plane};
use crate::media::transform::{Element, Filter, Look, Transform};

/// What an 8-bit level is multiplied by, to reach 16 bits.
const WIDENING: u16 = 257;
/// A palette's, and those of 8-bit grey. An 8-bit picture with more is a photograph.
const MOST_COLORS: usize = 256;

/// The least that a PNG needs to hold every frame of a video.
#[derive(Clone, Copy)]
pub(super) struct ExactFormat(pub PixelLayout);

/// A frame at its copy's size, in both of the ways that a view can show it.
pub(super) struct ExactFrame {
    /// RGB, from 0 to 65535.
    levels: Vec<u16>,
    /// What a view of labels gives. It is empty for a video in colour.
    samples: Vec<f32>,
}

impl ExactFormat {
    /// `None` for ordinary video, which its first frame mostly shows it to be.
    pub fn of(reader: &mut Reader) -> Result<Option<Self>> {
        let index = reader.index().clone();
        // GIF is lossless for what its palettes have left of a video.
        let is_stored_exactly = is_lossless(&index.codec_name) && index.codec_name != "gif";
        let frames = || (0..index.frame_count()).filter(|&frame| !index.is_absent(frame));
        let mut playback =
            Playback::new(reader, Look::fixed(&Transform::new().filter(Filter::Nearest), &index)?, Element::F32);
        let (first, _) = playback.decoded(frames().next().unwrap_or(0))?;
        let (model, depth) = Scaler::default().picture(&first).map(|picture| (picture.model, picture.depth))?;
        let is_deep_gray = model == ColorModel::Grey && depth > 8;
        if !is_stored_exactly && !is_deep_gray || first.hdr().is_some() {
            return Ok(None);
        }

        let mut widest = Some(PixelLayout::Gray8);
        for frame in frames() {
            let own = playback.decoded(frame)?.0.layout_of_samples();
            widest = widest.zip(own).map(|(earlier, own)| earlier.max(own));
            if widest.is_none() {
                break;
            }
        }
        if widest.is_some() || ![ColorModel::Rgb, ColorModel::Grey].contains(&model) {
            return Ok(widest.map(Self));
        }
        let mut has_16_bits = false;
        for frame in frames() {
            let (decoded, _) = playback.decoded(frame)?;
            // A copy has no transparency, and would pass for empty masks.
            if decoded.is_drawn_in_alpha()? {
                return Ok(None);
            }
            let levels = wide_levels(&playback.paint(&decoded)?);
            has_16_bits |= levels.iter().any(|level| level % WIDENING != 0);
            if !has_16_bits && has_many_colors(levels.as_chunks().0) {
                return Ok(None);
            }
        }
        Ok(Some(Self(if has_16_bits { PixelLayout::Rgb16 } else { PixelLayout::Rgb8 })))
    }

    /// The playback paints floats.
    pub fn frame(self, playback: &mut Playback, decoded: &Frame) -> Result<ExactFrame> {
        let is_color = matches!(self.0, PixelLayout::Rgb8 | PixelLayout::Rgb16);
        let samples = if is_color { Vec::new() } else { playback.samples(decoded)? };
        Ok(ExactFrame { levels: wide_levels(&playback.paint(decoded)?), samples })
    }

    /// Hands the planes of a frame with this many rows to `take`.
    pub fn with_planes(self, frame: &ExactFrame, rows: usize, take: impl FnOnce(&[Plane]) -> Result<()>) -> Result<()> {
        let narrowed = |level: u16| ((u32::from(level) + u32::from(WIDENING / 2)) / u32::from(WIDENING)) as u8;
        let (levels, samples) = (frame.levels.iter().copied(), frame.samples.iter().copied());
        let pixels: Vec<u8> = match self.0 {
            PixelLayout::Rgb8 => levels.map(narrowed).collect(),
            PixelLayout::Rgb16 => levels.flat_map(u16::to_be_bytes).collect(),
            PixelLayout::FloatGray => samples.flat_map(f32::to_le_bytes).collect(),
            PixelLayout::DeepGray { .. } => samples.flat_map(|sample| (sample as u16).to_be_bytes()).collect(),
            _ => samples.map(|sample| sample as u8).collect(),
        };
        let stride = pixels.len() / rows;
        let picture = Plane::packed(&pixels, stride, [stride, rows], [0, 0]);
        if self.0 != PixelLayout::Palette {
            return take(&[picture]);
        }
        let mut palette = [[0, 0, 0, u8::MAX]; MOST_COLORS];
        for (&index, color) in pixels.iter().zip(frame.levels.as_chunks::<3>().0) {
            let [red, green, blue] = color.map(narrowed);
            palette[usize::from(index)] = [blue, green, red, u8::MAX];
        }
        let palette = palette.as_flattened();
        take(&[picture, Plane::packed(palette, palette.len(), [palette.len(), 1], [0, 0])])
    }

    pub fn are_alike(self, one: &ExactFrame, other: &ExactFrame) -> bool {
        // A palette has 8 bits, also for grey whose limited range was stretched.
        let rounding = if self.0 == PixelLayout::Palette { WIDENING.div_ceil(2) } else { 0 };
        one.samples.iter().map(|it| it.to_bits()).eq(other.samples.iter().map(|it| it.to_bits()))
            && one.levels.iter().zip(&other.levels).all(|(a, b)| a.abs_diff(*b) <= rounding)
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
