//! From a caller's array back to a picture that can be looked at.

use half::{bf16, f16};

use crate::base::array::{Array, Dtype};
use crate::base::error::{Error, Result};
use crate::media::index::Orientation;
use crate::media::pixels::{ColorModel, Painter, Picture, Plane, Scratch};
use crate::media::transform::{Element, Layout, Look, Normalization, PixelFormat, Transform};

/// One frame of a clip.
pub(crate) struct Still {
    pub size: [usize; 2],
    /// One plane or three. Black is 0 and white is 255, and nothing is clamped yet.
    pub levels: Vec<f32>,
}

impl Still {
    /// `frame` has the layout's four dimensions, with one time and 1 or 3 channels. Bytes are never normalised.
    pub fn new(frame: &Array, layout: Layout, normalization: Option<Normalization>) -> Result<Self> {
        let [channels, _, height, width] = as_cthw(frame.shape(), layout);
        let mut levels = floats(frame)?;
        if layout == Layout::Thwc {
            levels = (0..channels).flat_map(|channel| levels[channel..].iter().step_by(channels)).copied().collect();
        }
        if let Some(Normalization { mean, std }) = normalization.filter(|_| frame.dtype() != Dtype::U8) {
            for (channel, plane) in levels.chunks_mut(width * height).enumerate() {
                let level =
                    |rgb: [f32; 3]| 255.0 * if channels == 1 { rgb.iter().sum::<f32>() / 3.0 } else { rgb[channel] };
                let gain = level(std);
                let offset = level(mean);
                plane.iter_mut().for_each(|value| *value = *value * gain + offset);
            }
        }
        Ok(Self { size: [width, height], levels })
    }

    /// In 16 bits. What is beyond black and white is clamped, and NaN is black.
    pub(super) fn with_picture<R>(&self, take: impl FnOnce(&Picture) -> R) -> R {
        let [width, height] = self.size;
        let samples: Vec<[u8; 2]> = self.levels.iter().map(|it| ((it * 257.0 + 0.5) as u16).to_le_bytes()).collect();
        let plane = |samples| Plane::packed(samples, 2 * width, self.size, [0, 0]);
        let planes: Vec<Plane> = samples.as_flattened().chunks(2 * width * height).map(plane).collect();
        let model = if planes.len() == 1 { ColorModel::Grey } else { ColorModel::Rgb };
        take(&Picture { planes, depth: 16, model, full_range: true, chroma_siting: [0.5; 2], is_deep: false })
    }

    /// Rows of red, green and blue bytes, at this size.
    pub fn to_rgb(&self, size: [usize; 2]) -> Vec<u8> {
        let mut look = Look::whole(&Transform::new(), self.size);
        look.axes.iter_mut().zip(size).for_each(|(axis, len)| axis.resize(len));
        let format = PixelFormat { is_gray: false, element: Element::U8, layout: Layout::Thwc };
        let mut painter = Painter::new(look, format, Orientation::default());
        self.with_picture(|picture| painter.paint_alone(picture, &mut Scratch::default()))
    }
}

/// Those of the channels, the time, the height and the width, from a clip's four.
pub(crate) fn as_cthw(shape: &[usize], layout: Layout) -> [usize; 4] {
    let mut lengths = [0; 4];
    for (place, &len) in layout.arrange(0, 1, 2, 3).into_iter().zip(shape) {
        lengths[place] = len;
    }
    lengths
}

/// The elements of an array of real numbers, in order.
pub(crate) fn floats(array: &Array) -> Result<Vec<f32>> {
    fn each<const N: usize>(array: &Array, read: impl Fn([u8; N]) -> f32) -> Result<Vec<f32>> {
        Ok(array.bytes().as_chunks().0.iter().map(|&bytes| read(bytes)).collect())
    }
    match array.dtype() {
        Dtype::Bool | Dtype::U8 => each(array, |[byte]| byte.into()),
        Dtype::I8 => each(array, |bytes| i8::from_ne_bytes(bytes).into()),
        Dtype::I16 => each(array, |bytes| i16::from_ne_bytes(bytes).into()),
        Dtype::I32 => each(array, |bytes| i32::from_ne_bytes(bytes) as f32),
        Dtype::I64 => each(array, |bytes| i64::from_ne_bytes(bytes) as f32),
        Dtype::F16 => each(array, |bytes| f16::from_ne_bytes(bytes).into()),
        Dtype::Bf16 => each(array, |bytes| bf16::from_ne_bytes(bytes).into()),
        Dtype::F32 => each(array, f32::from_ne_bytes),
        Dtype::F64 => each(array, |bytes| f64::from_ne_bytes(bytes) as f32),
        other => Err(Error::argument(format!("pixels cannot be {other:?}"))),
    }
}
