//! Turns pictures into the upright 8-bit planes that H.264 and VP9 take.

use crate::base::error::Result;
use crate::media::av::{ColorTags, PixelLayout};
use crate::media::index::Orientation;
use crate::media::pixels::{ColorModel, Painter, Picture, Plane, Scratch};
use crate::media::transform::{Element, Layout, Look, PixelFormat};

const PLANAR_BYTES: PixelFormat = PixelFormat { is_gray: false, element: Element::U8, layout: Layout::Cthw };

const IDENTITY: i32 = 0;
const BT601: i32 = 6;
const CENTRED_CHROMA: i32 = 2;

pub(crate) struct YuvConverter {
    pub tags: ColorTags,
    pub full_range: bool,
    full_chroma: bool,
    model: ColorModel,
    size: [usize; 2],
    /// The first picture needed no conversion, so others like it are passed through.
    passed_siting: Option<[f64; 2]>,
    painter: Painter,
    scratch: Scratch,
}

impl YuvConverter {
    /// At the limited range.
    pub fn to_bt709(look: Look, full_chroma: bool) -> Self {
        Self::new(look, Orientation::default(), ColorModel::BT709, false, full_chroma)
    }

    /// Keeps the matrix and the range of `first`, which has these tags, as far as H.264 in 8 bits can.
    pub fn like(
        first: &Picture,
        tags: ColorTags,
        look: Look,
        orientation: Orientation,
        wants_full_chroma: bool,
    ) -> Self {
        let model = if let ColorModel::YCbCr(..) = first.model { first.model } else { ColorModel::BT601 };
        let full_range = first.full_range && !matches!(first.model, ColorModel::Rgb | ColorModel::YCgCo);
        let is_resized = look.size() != look.source_size;
        let is_odd = look.size().iter().any(|side| side % 2 == 1);
        let has_full_chroma = first.planes.get(1).is_some_and(|plane| plane.shift[1] == 0);
        let full_chroma = wants_full_chroma || has_full_chroma && !is_resized || is_odd;
        let plain = Self::new(look, orientation, model, full_range, full_chroma);
        let mut converter = Self { tags, passed_siting: Some(first.chroma_siting), ..plain };
        // Subsampled video with the identity's tag is read as BT.601, but a copy in 4:4:4 would not be.
        if model != first.model || tags.matrix == IDENTITY {
            converter.tags.matrix = BT601;
        }
        if orientation != Orientation::default() || !converter.passes(first) {
            converter.passed_siting = None;
            converter.tags.chroma_location = CENTRED_CHROMA;
        }
        converter
    }

    fn new(mut look: Look, orientation: Orientation, model: ColorModel, full_range: bool, full_chroma: bool) -> Self {
        look.jitter = Some(model.encoding(full_range));
        Self {
            tags: ColorTags::BT709,
            full_range,
            full_chroma,
            model,
            size: look.size(),
            passed_siting: None,
            painter: Painter::new(look, PLANAR_BYTES, orientation),
            scratch: Scratch::default(),
        }
    }

    pub fn layout(&self) -> PixelLayout {
        if self.full_chroma { PixelLayout::Yuv444 } else { PixelLayout::Yuv420 }
    }

    fn passes(&self, picture: &Picture) -> bool {
        let shift = [u8::from(!self.full_chroma); 2];
        (picture.model, picture.full_range, picture.depth) == (self.model, self.full_range, 8)
            && (picture.planes[0].size, picture.planes[1].shift) == (self.size, shift)
            && self.passed_siting == Some(picture.chroma_siting)
    }

    pub fn with_planes(&mut self, picture: &Picture, take: impl FnOnce(&[Plane]) -> Result<()>) -> Result<()> {
        if self.passes(picture) {
            return take(&picture.planes);
        }
        let bytes = self.painter.paint_alone(picture, &mut self.scratch);
        let [width, height] = self.size;
        let mut planes: Vec<Plane> =
            bytes.chunks(width * height).map(|data| Plane::packed(data, width, self.size, [0, 0])).collect();
        let halves: Vec<Vec<u8>> = bytes
            .chunks(width * height)
            .skip(1)
            .filter(|_| !self.full_chroma)
            .map(|plane| halved(plane, width))
            .collect();
        let size = self.size.map(|side| side.div_ceil(2));
        for (plane, data) in planes[1..].iter_mut().zip(&halves) {
            *plane = Plane::packed(data, size[0], size, [1, 1]);
        }
        take(&planes)
    }
}

/// The mean of each square of four. At an odd edge, the last row or column counts twice.
fn halved(plane: &[u8], width: usize) -> Vec<u8> {
    let mean = |corners: [u8; 4]| ((corners.into_iter().map(u16::from).sum::<u16>() + 2) / 4) as u8;
    let mut half = Vec::with_capacity(plane.len() / 4 + width);
    for rows in plane.chunks(2 * width) {
        let (upper, upper_rest) = rows[..width].as_chunks::<2>();
        let (lower, lower_rest) = rows[rows.len() - width..].as_chunks::<2>();
        half.extend(upper.iter().zip(lower).map(|(&[a, b], &[c, d])| mean([a, b, c, d])));
        half.extend(upper_rest.iter().zip(lower_rest).map(|(&a, &b)| mean([a, a, b, b])));
    }
    half
}
