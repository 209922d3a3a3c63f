//! Turns a decoded frame into the upright 8-bit planes that the encoder takes.

use crate::base::error::Result;
use crate::media::av::{ColorTags, Frame, Scaler};
use crate::media::index::Orientation;
use crate::media::pixels::{ColorModel, Painter, Picture, Plane, Scratch};
use crate::media::transform::{Element, Layout, Look, PixelFormat};

pub(super) const BYTES: PixelFormat = PixelFormat { is_gray: false, element: Element::U8, layout: Layout::Cthw };

const IDENTITY: i32 = 0;
const BT601: i32 = 6;
const CENTRED_CHROMA: i32 = 2;

pub(super) struct Converter {
    pub tags: ColorTags,
    pub full_range: bool,
    pub full_chroma: bool,
    model: ColorModel,
    size: [usize; 2],
    /// The first frame needed no conversion, so others like it are passed through.
    passed_siting: Option<[f64; 2]>,
    painter: Painter,
    scaler: Scaler,
    scratch: Scratch,
}

impl Converter {
    /// The copy keeps the matrix and the range of `first`, as far as H.264 in 8 bits can.
    pub fn new(first: &Frame, mut look: Look, orientation: Orientation, wants_full_chroma: bool) -> Result<Self> {
        let size = look.size();
        let mut scaler = Scaler::default();
        let picture = scaler.picture(first)?;
        let (model, full_range) = match picture.model {
            ColorModel::YCbCr(..) => (picture.model, picture.full_range),
            ColorModel::Grey => (ColorModel::BT601, picture.full_range),
            ColorModel::Rgb | ColorModel::YCgCo => (ColorModel::BT601, false),
        };
        let mut tags = first.color_tags();
        // Subsampled video with the identity's tag is read as BT.601, but a copy in 4:4:4 would not be.
        if model != picture.model || tags.matrix == IDENTITY {
            tags.matrix = BT601;
        }
        let is_resized = size != look.source_size;
        let has_full_chroma = picture.planes.get(1).is_some_and(|plane| plane.shift[1] == 0);
        let full_chroma = wants_full_chroma || has_full_chroma && !is_resized || size.iter().any(|side| side % 2 == 1);
        look.jitter = Some(model.encoding(full_range));
        let mut converter = Self {
            tags,
            full_range,
            full_chroma,
            model,
            size,
            passed_siting: Some(picture.chroma_siting),
            painter: Painter::new(look, BYTES, orientation),
            scaler: Scaler::default(),
            scratch: Scratch::default(),
        };
        if orientation != Orientation::default() || !converter.passes(&picture) {
            converter.passed_siting = None;
            converter.tags.chroma_location = CENTRED_CHROMA;
        }
        Ok(converter)
    }

    fn passes(&self, picture: &Picture) -> bool {
        let shift = [u8::from(!self.full_chroma); 2];
        (picture.model, picture.full_range, picture.depth) == (self.model, self.full_range, 8)
            && (picture.planes[0].size, picture.planes[1].shift) == (self.size, shift)
            && self.passed_siting == Some(picture.chroma_siting)
    }

    pub fn with_planes<T>(&mut self, frame: &Frame, take: impl FnOnce(&[Plane]) -> Result<T>) -> Result<T> {
        let mut scaler = std::mem::take(&mut self.scaler);
        let picture = scaler.picture(frame)?;
        if self.passes(&picture) {
            return take(&picture.planes);
        }
        let bytes = self.painter.paint_alone(&picture, &mut self.scratch);
        let [width, height] = self.size;
        self.scaler = scaler;
        let mut planes: Vec<Plane> =
            bytes.chunks(width * height).map(|data| Plane::packed(data, width, self.size, [0, 0])).collect();
        let halves: Vec<Vec<u8>> = bytes
            .chunks(width * height)
            .skip(1)
            .filter(|_| !self.full_chroma)
            .map(|plane| halved(plane, width))
            .collect();
        for (plane, data) in planes[1..].iter_mut().zip(&halves) {
            *plane = Plane::packed(data, width / 2, [width / 2, height / 2], [1, 1]);
        }
        take(&planes)
    }
}

/// The mean of each square of four.
fn halved(plane: &[u8], width: usize) -> Vec<u8> {
    let mut half = Vec::with_capacity(plane.len() / 4);
    for (upper, lower) in plane.chunks(2 * width).map(|rows| rows.split_at(width)) {
        let pairs = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
        half.extend(
            pairs.map(|(a, b)| ((u16::from(a[0]) + u16::from(a[1]) + u16::from(b[0]) + u16::from(b[1]) + 2) / 4) as u8),
        );
    }
    half
}
