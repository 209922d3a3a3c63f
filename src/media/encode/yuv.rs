//! From RGB to the planes that encoders take: BT.709 in 8 bits, at the limited range.

use super::tensors::RgbFrame;
use crate::media::pixels::{ColorModel, Plane};

pub(super) struct YuvFrame {
    /// Chroma is subsampled by two to this power, across and down.
    chroma_shift: u8,
    planes: [Vec<u8>; 3],
}

impl YuvFrame {
    pub fn new(full_chroma: bool) -> Self {
        Self { chroma_shift: u8::from(!full_chroma), planes: Default::default() }
    }

    pub fn convert(&mut self, frame: &RgbFrame) -> [Plane<'_>; 3] {
        let shifts = [0, self.chroma_shift, self.chroma_shift];
        let encoding = ColorModel::BT709.encoding(false);
        for ((plane, [red, green, blue, offset]), shift) in self.planes.iter_mut().zip(encoding).zip(shifts) {
            let sample = |[r, g, b]: [f32; 3]| (r * red + g * green + b * blue + offset + 0.5) as u8;
            plane.clear();
            if shift == 0 {
                plane.extend(frame.pixels.iter().copied().map(sample));
            } else {
                plane.extend(halved(frame).map(sample));
            }
        }
        std::array::from_fn(|number| {
            let size = frame.size.map(|side| side.div_ceil(1 << shifts[number]));
            Plane::packed(&self.planes[number], size[0], size, [shifts[number]; 2])
        })
    }
}

/// The mean of each square of four pixels. At an odd edge, the last row or column counts twice.
fn halved(frame: &RgbFrame) -> impl Iterator<Item = [f32; 3]> {
    let width = frame.size[0];
    frame.pixels.chunks(2 * width).flat_map(move |rows| {
        let (upper, lower) = (&rows[..width], &rows[rows.len() - width..]);
        upper.chunks(2).zip(lower.chunks(2)).map(|(upper, lower)| {
            let corners = [upper[0], upper[upper.len() - 1], lower[0], lower[lower.len() - 1]];
            [0, 1, 2].map(|channel| corners.iter().map(|pixel| pixel[channel]).sum::<f32>() / 4.0)
        })
    })
}
