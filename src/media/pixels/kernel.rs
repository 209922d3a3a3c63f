//! The fused pass: resamples the planes a few rows at a time, converts them to RGB while they are in
//! the cache, and stores the result in its place in the tensor.

use std::ops::Range;

use super::lanes::{LANES, Lanes};
use super::picture::Plane;
use super::resample;
use super::taps::Taps;
use crate::media::transform::{ColorMap, Element, GRAY_WEIGHTS};

/// Stores mostly wait for memory, and the CPU's own prefetcher stops at every page.
pub(super) const PREFETCH_BYTES: usize = 2048;

/// What is done to a pixel after resampling.
#[derive(Clone, Copy)]
pub(super) struct ColorSteps {
    pub to_rgb: ColorMap,
    pub jitter: Option<ColorMap>,
    /// A gain and an offset for each output channel.
    pub scaling: [[f32; 2]; 3],
    pub is_gray: bool,
}

/// One frame's place in a clip. Offsets and strides count elements.
pub(super) struct FramePlace<'a> {
    pub clip: &'a mut [u8],
    pub element: Element,
    pub offset: usize,
    pub channel_stride: usize,
    pub row_stride: usize,
    pub pixel_stride: usize,
}

impl FramePlace<'_> {
    /// Whether to store vectors of this many floats past the caches, which spares the reading of each line. That takes
    /// offsets and lengths that are whole vectors, and a clip too large to be found in a core's cache afterwards.
    pub fn is_better_streamed(&self, lengths: &[usize], lanes: usize) -> bool {
        const SMALLEST_CLIP_BYTES: usize = 4 << 20;
        let is_aligned = self.clip.as_ptr().addr().is_multiple_of(lanes * size_of::<f32>())
            && lengths.iter().all(|floats| floats.is_multiple_of(lanes));
        self.element == Element::F32 && self.pixel_stride == 1 && is_aligned && self.clip.len() >= SMALLEST_CLIP_BYTES
    }

    /// Where the `nth` third of some rows goes: one channel, unless they are interleaved.
    #[inline(always)]
    fn third_of_rows(&self, top: usize, rows: usize, nth: usize) -> Range<*const u8> {
        let len = rows * self.row_stride / self.pixel_stride;
        let start = self.offset + top * self.row_stride + nth * self.channel_stride.max(len);
        let address = |element: usize| self.clip.as_ptr().cast::<u8>().wrapping_add(element * self.element.bytes());
        address(start)..address(start + len)
    }
}

#[derive(Default)]
pub(super) struct Scratch {
    resample: resample::Scratch,
    pub rows: [Vec<f32>; 3],
    #[cfg(target_arch = "x86_64")]
    pub wide_rows: Vec<super::windows::Aligned<f32>>,
}

/// What the kernel needs to paint an area of one frame.
pub(super) struct Painting<'a> {
    /// Without any, the area is filled with the offsets of `colors.to_rgb`.
    pub planes: &'a [(Plane<'a>, &'a [Taps; 2])],
    pub sample_bytes: usize,
    /// The output's columns and rows.
    pub area: [Range<usize>; 2],
    pub colors: ColorSteps,
    pub target: FramePlace<'a>,
    pub scratch: &'a mut Scratch,
}

#[inline(always)]
pub(super) fn paint<L: Lanes>(lanes: L, mut painting: Painting) {
    let width = painting.area[0].len();
    let height = painting.area[1].len();
    let row_len = width.next_multiple_of(LANES);
    for rows in &mut painting.scratch.rows {
        rows.resize(LANES * row_len, 0.0);
    }
    for top in (0..height).step_by(LANES) {
        for (number, ((plane, taps), rows)) in painting.planes.iter().zip(&mut painting.scratch.rows).enumerate() {
            let soon_written = painting.target.third_of_rows(painting.area[1].start + top, LANES, number);
            match painting.sample_bytes {
                1 => {
                    resample::block::<L, 1>(lanes, plane, taps, top, &mut painting.scratch.resample, rows, soon_written)
                }
                _ => {
                    resample::block::<L, 2>(lanes, plane, taps, top, &mut painting.scratch.resample, rows, soon_written)
                }
            }
        }
        for row in 0..LANES.min(height - top) {
            finish(lanes, &mut painting, row * row_len..(row + 1) * row_len, top + row);
        }
    }
}

/// Scales and stores levels that have the area's size: a plane for each output channel, of bytes or of floats.
#[inline(always)]
pub(super) fn paint_levels<L: Lanes, const BYTES: usize>(lanes: L, levels: &[u8], mut painting: Painting) {
    let FramePlace { offset, channel_stride, .. } = painting.target;
    let pixels = painting.area[0].len() * painting.area[1].len();
    match painting.target.element {
        Element::F32 if painting.target.is_better_streamed(&[offset, channel_stride, pixels], LANES) => {
            stream_levels::<L, BYTES>(lanes, levels, pixels, &mut painting)
        }
        Element::F32 => store_levels::<L, AsF32, BYTES>(lanes, levels, &mut painting),
        Element::U8 => store_levels::<L, AsU8, BYTES>(lanes, levels, &mut painting),
        Element::F16 => store_levels::<L, AsF16, BYTES>(lanes, levels, &mut painting),
        Element::Bf16 => store_levels::<L, AsBf16, BYTES>(lanes, levels, &mut painting),
    }
}

#[inline(always)]
fn stream_levels<L: Lanes, const BYTES: usize>(lanes: L, levels: &[u8], pixels: usize, painting: &mut Painting) {
    let FramePlace { offset, channel_stride, .. } = painting.target;
    for (channel, plane) in levels.chunks_exact(pixels * BYTES).enumerate() {
        let start = (offset + channel * channel_stride) * size_of::<f32>();
        let first = painting.target.clip[start..][..pixels * size_of::<f32>()].as_mut_ptr().cast::<f32>();
        for (chunk, levels) in plane.as_chunks::<BYTES>().0.as_chunks().0.iter().enumerate() {
            let values = scaled(lanes, load_levels(lanes, levels), painting.colors.scaling[channel]);
            // SAFETY: the chunk is within the plane, and the caller has checked its alignment. It is written once.
            unsafe { lanes.stream(first.add(chunk * LANES), values) };
        }
    }
    lanes.end_streaming();
}

#[inline(always)]
fn store_levels<L: Lanes, E: Encoding, const BYTES: usize>(lanes: L, levels: &[u8], painting: &mut Painting) {
    let pixels = painting.area[0].len() * painting.area[1].len();
    let FramePlace { offset, channel_stride, pixel_stride, .. } = painting.target;
    for (channel, plane) in levels.chunks_exact(pixels * BYTES).enumerate() {
        let start = offset + channel * channel_stride;
        assert!((start + (pixels - 1) * pixel_stride + 1) * size_of::<E::Value>() <= painting.target.clip.len());
        let first = painting.target.clip.as_mut_ptr().cast::<E::Value>().wrapping_add(start);
        let scaling = painting.colors.scaling[channel];
        let done = if pixel_stride == 1 { pixels / LANES * LANES } else { 0 };
        let plane = plane.as_chunks::<BYTES>().0;
        for (chunk, levels) in plane[..done].as_chunks().0.iter().enumerate() {
            let values = E::encode(lanes, scaled(lanes, load_levels(lanes, levels), scaling));
            lanes.prefetch(first.wrapping_add(chunk * LANES).wrapping_byte_add(PREFETCH_BYTES).cast());
            // SAFETY: the chunk is within the plane, whose last element was checked above.
            unsafe { first.add(chunk * LANES).cast::<[E::Value; LANES]>().write_unaligned(values) };
        }
        for (chunk, levels) in plane[done..].chunks(LANES).enumerate() {
            let mut padded = [[0; BYTES]; LANES];
            padded[..levels.len()].copy_from_slice(levels);
            let values = E::encode(lanes, scaled(lanes, load_levels(lanes, &padded), scaling));
            for (lane, value) in values.into_iter().enumerate().take(levels.len()) {
                // SAFETY: as above.
                unsafe { first.add((done + chunk * LANES + lane) * pixel_stride).write_unaligned(value) };
            }
        }
    }
}

#[inline(always)]
fn load_levels<L: Lanes, const BYTES: usize>(lanes: L, levels: &[[u8; BYTES]; LANES]) -> L::Vector {
    let bytes = levels.as_flattened();
    if BYTES == 1 {
        return lanes.load_u8(&bytes.as_chunks().0[0]);
    }
    let mut floats = [0.0; LANES];
    for (float, &bytes) in floats.iter_mut().zip(bytes.as_chunks().0) {
        *float = f32::from_ne_bytes(bytes);
    }
    lanes.load(&floats)
}

/// Converts and stores row `y` of the area, from this part of the scratch rows.
#[inline(always)]
pub(super) fn finish<L: Lanes>(lanes: L, painting: &mut Painting, within: Range<usize>, y: usize) {
    let [first, second, third] = &painting.scratch.rows;
    let sources = [&first[within.clone()], &second[within.clone()], &third[within]];
    let target = &mut painting.target;
    let width = painting.area[0].len();
    let start =
        target.offset + (painting.area[1].start + y) * target.row_stride + painting.area[0].start * target.pixel_stride;
    match target.element {
        Element::F32 => finish_row::<L, AsF32>(lanes, sources, &painting.colors, target, start, width),
        Element::U8 => finish_row::<L, AsU8>(lanes, sources, &painting.colors, target, start, width),
        Element::F16 => finish_row::<L, AsF16>(lanes, sources, &painting.colors, target, start, width),
        Element::Bf16 => finish_row::<L, AsBf16>(lanes, sources, &painting.colors, target, start, width),
    }
}

pub(super) trait Encoding {
    type Value: Copy;

    fn encode<L: Lanes>(lanes: L, vector: L::Vector) -> [Self::Value; LANES];
}

macro_rules! encodings {
    ($($name:ident: $value:ty = $method:ident;)*) => {$(
        pub(super) struct $name;

        impl Encoding for $name {
            type Value = $value;

            #[inline(always)]
            fn encode<L: Lanes>(lanes: L, vector: L::Vector) -> [$value; LANES] {
                lanes.$method(vector)
            }
        }
    )*};
}

encodings! {
    AsF32: f32 = to_f32;
    AsU8: u8 = to_u8;
    AsF16: u16 = to_f16;
    AsBf16: u16 = to_bf16;
}

#[inline(always)]
fn finish_row<L: Lanes, E: Encoding>(
    lanes: L,
    sources: [&[f32]; 3],
    colors: &ColorSteps,
    target: &mut FramePlace,
    start: usize,
    width: usize,
) {
    let channels = if colors.is_gray { 1 } else { 3 };
    let FramePlace { channel_stride, pixel_stride, .. } = *target;
    let last = start + (channels - 1) * channel_stride + (width - 1) * pixel_stride;
    assert!((last + 1) * size_of::<E::Value>() <= target.clip.len());
    let row = target.clip.as_mut_ptr().cast::<E::Value>().wrapping_add(start);
    // A copy, so that the compiler knows that the stores leave it alone.
    let colors = *colors;
    let [first, second, third] = [sources[0].as_chunks().0, sources[1].as_chunks().0, sources[2].as_chunks().0];

    // The usual case gets a loop of its own, free of branches.
    let is_usual = pixel_stride == 1 && !colors.is_gray && colors.jitter.is_none();
    let done = if is_usual { width / LANES } else { 0 };
    for (chunk, ((first, second), third)) in first[..done].iter().zip(second).zip(third).enumerate() {
        let rgb = mapped(lanes, &colors.to_rgb, [lanes.load(first), lanes.load(second), lanes.load(third)]);
        for (channel, value) in rgb.into_iter().enumerate() {
            let values = E::encode(lanes, scaled(lanes, value, colors.scaling[channel]));
            let first = row.wrapping_add(channel * channel_stride + chunk * LANES);
            lanes.prefetch(first.wrapping_byte_add(PREFETCH_BYTES).cast());
            // SAFETY: the chunk is within the row, whose last element was checked above.
            unsafe { first.cast::<[E::Value; LANES]>().write_unaligned(values) };
        }
    }

    for chunk in done..width.div_ceil(LANES) {
        let planes = [lanes.load(&first[chunk]), lanes.load(&second[chunk]), lanes.load(&third[chunk])];
        let mut rgb = mapped(lanes, &colors.to_rgb, planes);
        if let Some(jitter) = &colors.jitter {
            rgb = mapped(lanes, jitter, rgb);
        }
        if colors.is_gray {
            rgb[0] = weighted(lanes, &[GRAY_WEIGHTS[0], GRAY_WEIGHTS[1], GRAY_WEIGHTS[2], 0.0], rgb);
        }
        let count = LANES.min(width - chunk * LANES);
        for (channel, value) in rgb.into_iter().enumerate().take(channels) {
            let values = E::encode(lanes, scaled(lanes, value, colors.scaling[channel]));
            // SAFETY: these `count` pixels are within the row, whose last element was checked above.
            unsafe {
                let first = row.add(channel * channel_stride + chunk * LANES * pixel_stride);
                if pixel_stride == 1 && count == LANES {
                    first.cast::<[E::Value; LANES]>().write_unaligned(values);
                } else {
                    for (lane, value) in values.into_iter().enumerate().take(count) {
                        first.add(lane * pixel_stride).write_unaligned(value);
                    }
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn mapped<L: Lanes>(lanes: L, map: &ColorMap, inputs: [L::Vector; 3]) -> [L::Vector; 3] {
    [weighted(lanes, &map[0], inputs), weighted(lanes, &map[1], inputs), weighted(lanes, &map[2], inputs)]
}

#[inline(always)]
fn weighted<L: Lanes>(lanes: L, weights: &[f32; 4], [first, second, third]: [L::Vector; 3]) -> L::Vector {
    let sum = lanes.mul_add(first, lanes.splat(weights[0]), lanes.splat(weights[3]));
    let sum = lanes.mul_add(second, lanes.splat(weights[1]), sum);
    lanes.clamp(lanes.mul_add(third, lanes.splat(weights[2]), sum))
}

#[inline(always)]
pub(super) fn scaled<L: Lanes>(lanes: L, value: L::Vector, [gain, offset]: [f32; 2]) -> L::Vector {
    lanes.mul_add(value, lanes.splat(gain), lanes.splat(offset))
}
