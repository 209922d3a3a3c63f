//! Rotations, shears and shifts, with Pillow's bicubic interpolation.

use std::ops::Range;
use std::sync::LazyLock;

use crate::transform::Affine;

/// The level of pixels that read from outside the frame.
const FILL: u8 = 128;
/// How far taps reach beyond the frame, where they find its edge repeated.
const MARGIN: usize = 2;

#[derive(Default)]
pub(super) struct Scratch {
    copy: Vec<u8>,
    /// The frame within its margin. A fourth, unused channel makes four taps one vector.
    pixels: Vec<[u8; 4]>,
    row: Vec<[f32; 4]>,
}

#[inline(always)]
pub(super) fn warp(planes: [&mut [u8]; 3], size: [usize; 2], map: Affine, scratch: &mut Scratch) {
    match map.0 {
        [[1.0, _, _], [0.0, 1.0, 0.0]] => shift_each_row(planes, size, map, &mut scratch.copy),
        [[1.0, 0.0, 0.0], [0.0, 1.0, offset]] => shift_vertically(planes, size, offset, &mut scratch.copy),
        _ => resample(planes, size, map, scratch),
    }
}

/// The weights of four taps, for a position that is this far from the second to the third.
#[inline(always)]
fn cubic(share: f64) -> [f64; 4] {
    let rest = 1.0 - share;
    [-share * rest * rest, rest * (1.0 + share * rest), share * (1.0 + share * rest), -share * share * rest]
}

/// The columns of row `y` that read from within the frame.
#[inline(always)]
fn columns_inside(map: Affine, [width, height]: [usize; 2], y: usize) -> Range<usize> {
    let is_inside = |x: &usize| {
        let [across, down] = map.apply([*x as f64 + 0.5, y as f64 + 0.5]);
        (0.0..width as f64).contains(&across) && (0.0..height as f64).contains(&down)
    };
    let Some(first) = (0..width).find(is_inside) else { return 0..0 };
    first..(first..width).rfind(is_inside).unwrap_or(first) + 1
}

#[inline(always)]
fn fill_outside(row: &mut [u8], inside: &Range<usize>) {
    row[..inside.start].fill(FILL);
    row[inside.end..].fill(FILL);
}

/// Where the first of four taps is, counted from the start of the margin, with the share of a pixel beyond it.
#[inline(always)]
fn first_tap(coordinate: f64) -> f64 {
    coordinate - 1.5 + MARGIN as f64
}

/// For maps that keep every pixel in its row, and move a whole row alike.
#[inline(always)]
fn shift_each_row(mut planes: [&mut [u8]; 3], [width, height]: [usize; 2], map: Affine, padded: &mut Vec<u8>) {
    for y in 0..height {
        let inside = columns_inside(map, [width, height], y);
        let tap = first_tap(map.apply([inside.start as f64 + 0.5, y as f64 + 0.5])[0]);
        for plane in &mut planes {
            let row = &mut plane[y * width..][..width];
            if !inside.is_empty() {
                padded.clear();
                padded.extend([row[0]; MARGIN]);
                padded.extend_from_slice(row);
                padded.extend([row[width - 1]; MARGIN]);
                let taps = &padded[tap as usize..];
                interpolate(&mut row[inside.clone()], [taps, &taps[1..], &taps[2..], &taps[3..]], tap.fract());
            }
            fill_outside(row, &inside);
        }
    }
}

#[inline(always)]
fn shift_vertically(planes: [&mut [u8]; 3], [width, height]: [usize; 2], offset: f64, copy: &mut Vec<u8>) {
    for plane in planes {
        copy.clear();
        copy.extend_from_slice(plane);
        for (y, row) in plane.chunks_exact_mut(width).enumerate() {
            let down = y as f64 + 0.5 + offset;
            if (0.0..height as f64).contains(&down) {
                let tap = first_tap(down);
                let source_row = |nth: usize| (tap as usize + nth).saturating_sub(MARGIN).min(height - 1);
                interpolate(row, [0, 1, 2, 3].map(|nth| &copy[source_row(nth) * width..]), tap.fract());
            } else {
                row.fill(FILL);
            }
        }
    }
}

/// Sums four runs of levels with one set of weights, in 16 bits.
#[inline(always)]
fn interpolate(output: &mut [u8], [first, second, third, fourth]: [&[u8]; 4], share: f64) {
    // Levels enter with 7 bits of fraction and weights with 14. The products keep their upper half, and so 5.
    let weights = cubic(share).map(|weight| (weight * 16_384.0 + 16_384.5) as i32 - 16_384).map(|it| it as i16);
    let product = |level: u8, weight: i16| ((i32::from(i16::from(level) << 7) * i32::from(weight)) >> 16) as i16;
    let taps = first.iter().zip(second).zip(third.iter().zip(fourth));
    for (level, ((&first, &second), (&third, &fourth))) in output.iter_mut().zip(taps) {
        let outer = product(first, weights[0]) + product(fourth, weights[3]);
        let inner = product(second, weights[1]) + product(third, weights[2]);
        // Half a level rounds the sum, and two units make up for the truncated products.
        *level = ((outer + inner + 18) >> 5).clamp(0, 255) as u8;
    }
}

/// Positions are stepped in fixed point, and weights are looked up by the top bits of their fraction.
const POSITION_BITS: u32 = 32;
const PHASE_BITS: u32 = 10;
const PHASES: usize = 1 << PHASE_BITS;

static WEIGHTS: LazyLock<[[f32; 4]; PHASES]> =
    LazyLock::new(|| std::array::from_fn(|phase| cubic(phase as f64 / PHASES as f64).map(|weight| weight as f32)));

/// For any map.
#[inline(always)]
fn resample(mut planes: [&mut [u8]; 3], [width, height]: [usize; 2], map: Affine, scratch: &mut Scratch) {
    let Scratch { pixels, row: sums, .. } = scratch;
    interleave(&planes, [width, height], pixels);
    let stride = width + 2 * MARGIN;
    let weights = &*WEIGHTS;
    let fixed = |value: f64| (value * (1u64 << POSITION_BITS) as f64) as i64;
    let weights_at = |position: i64| &weights[(position >> (POSITION_BITS - PHASE_BITS)) as usize % PHASES];
    let steps = [fixed(map.0[0][0]), fixed(map.0[1][0])];
    sums.resize(width, [0.0; 4]);
    for y in 0..height {
        let inside = columns_inside(map, [width, height], y);
        let start = map.apply([inside.start as f64 + 0.5, y as f64 + 0.5]);
        // Half a phase more selects the nearest one.
        let [mut across, mut down] = start.map(|coordinate| fixed(first_tap(coordinate) + 0.5 / PHASES as f64));
        for sum in &mut sums[inside.clone()] {
            let corner = (down >> POSITION_BITS) as usize * stride + (across >> POSITION_BITS) as usize;
            *sum = sum_taps(&pixels[corner..][..3 * stride + 4], stride, weights_at(across), weights_at(down));
            across += steps[0];
            down += steps[1];
        }
        let [red, green, blue] = planes.each_mut().map(|plane| &mut plane[y * width..][..width]);
        for (((red, green), blue), sum) in red.iter_mut().zip(&mut *green).zip(&mut *blue).zip(&*sums) {
            [*red, *green, *blue] = [rounded(sum[0]), rounded(sum[1]), rounded(sum[2])];
        }
        for row in [red, green, blue] {
            fill_outside(row, &inside);
        }
    }
}

#[inline(always)]
fn interleave([red, green, blue]: &[&mut [u8]; 3], [width, height]: [usize; 2], pixels: &mut Vec<[u8; 4]>) {
    let stride = width + 2 * MARGIN;
    pixels.resize(stride * (height + 2 * MARGIN), [0; 4]);
    for (y, row) in pixels.chunks_exact_mut(stride).enumerate() {
        let start = y.saturating_sub(MARGIN).min(height - 1) * width;
        let channels = red[start..].iter().zip(&green[start..]).zip(&blue[start..]);
        for (pixel, ((&red, &green), &blue)) in row[MARGIN..][..width].iter_mut().zip(channels) {
            *pixel = (u32::from(red) | u32::from(green) << 8 | u32::from(blue) << 16).to_le_bytes();
        }
        let [first, last] = [row[MARGIN], row[MARGIN + width - 1]];
        row[..MARGIN].fill(first);
        row[MARGIN + width..].fill(last);
    }
}

/// The weighted sum of the 4x4 pixels that `pixels` starts with.
#[inline(always)]
fn sum_taps(pixels: &[[u8; 4]], stride: usize, across: &[f32; 4], down: &[f32; 4]) -> [f32; 4] {
    let mut columns = [0.0; 16];
    for (row, weight) in down.iter().enumerate() {
        let levels = pixels[row * stride..][..4].as_flattened();
        for (sum, &level) in columns.iter_mut().zip(levels) {
            *sum += f32::from(level) * weight;
        }
    }
    let mut sum = [0.0; 4];
    for (column, weight) in columns.as_chunks::<4>().0.iter().zip(across) {
        for channel in 0..4 {
            sum[channel] += column[channel] * weight;
        }
    }
    sum
}

/// A cast would not be vectorised. Adding 2^23 leaves the rounded value in the lowest bits.
#[inline(always)]
fn rounded(value: f32) -> u8 {
    (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}
