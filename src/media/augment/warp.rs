//! Rotations, shears and shifts, with Pillow's bicubic interpolation.

use std::ops::Range;

use super::bicubic::{Bicubic, Pixel, Weights, weights, widened};
use crate::base::process::PerProcess;
use crate::media::transform::Affine;

/// The level of pixels that read from outside the frame.
const FILL: u8 = 128;
/// How far taps reach beyond the frame, where they find its edge repeated.
const MARGIN: usize = 2;

#[derive(Default)]
pub(super) struct Scratch {
    copy: Vec<u8>,
    /// The frame within its margin.
    pixels: Vec<Pixel>,
    row: Vec<[u8; 4]>,
}

#[inline(always)]
pub(super) fn warp(
    bicubic: impl Bicubic,
    planes: [&mut [u8]; 3],
    size: [usize; 2],
    map: Affine,
    scratch: &mut Scratch,
) {
    match map.0 {
        [[1.0, _, _], [0.0, 1.0, 0.0]] => shift_each_row(bicubic, planes, size, map, &mut scratch.copy),
        [[1.0, 0.0, 0.0], [0.0, 1.0, offset]] => shift_vertically(bicubic, planes, size, offset, &mut scratch.copy),
        _ => resample(bicubic, planes, size, map, scratch),
    }
}

/// Each pixel takes the level that is under its centre.
#[inline(always)]
pub(super) fn move_nearest(plane: &mut [u8], size: [usize; 2], map: Affine, fill: u8, scratch: &mut Scratch) {
    scratch.copy.clear();
    scratch.copy.extend_from_slice(plane);
    for (y, row) in plane.chunks_exact_mut(size[0]).enumerate() {
        row.fill(fill);
        for x in columns_inside(map, size, y) {
            let [across, down] = map.apply([x as f64 + 0.5, y as f64 + 0.5]);
            row[x] = scratch.copy[(down as usize).min(size[1] - 1) * size[0] + (across as usize).min(size[0] - 1)];
        }
    }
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
fn shift_each_row(
    bicubic: impl Bicubic,
    mut planes: [&mut [u8]; 3],
    [width, height]: [usize; 2],
    map: Affine,
    padded: &mut Vec<u8>,
) {
    for y in 0..height {
        let inside = columns_inside(map, [width, height], y);
        let tap = first_tap(map.apply([inside.start as f64 + 0.5, y as f64 + 0.5])[0]);
        let weights = weights(tap.fract());
        for plane in &mut planes {
            let row = &mut plane[y * width..][..width];
            if !inside.is_empty() {
                padded.clear();
                padded.extend([row[0]; MARGIN]);
                padded.extend_from_slice(row);
                padded.extend([row[width - 1]; MARGIN]);
                let taps = &padded[tap as usize..];
                bicubic.interpolate_row(&mut row[inside.clone()], [taps, &taps[1..], &taps[2..], &taps[3..]], &weights);
            }
            fill_outside(row, &inside);
        }
    }
}

#[inline(always)]
fn shift_vertically(
    bicubic: impl Bicubic,
    planes: [&mut [u8]; 3],
    [width, height]: [usize; 2],
    offset: f64,
    copy: &mut Vec<u8>,
) {
    for plane in planes {
        copy.clear();
        copy.extend_from_slice(plane);
        for (y, row) in plane.chunks_exact_mut(width).enumerate() {
            let down = y as f64 + 0.5 + offset;
            if (0.0..height as f64).contains(&down) {
                let tap = first_tap(down);
                let source_row = |nth: usize| (tap as usize + nth).saturating_sub(MARGIN).min(height - 1);
                let runs = [0, 1, 2, 3].map(|nth| &copy[source_row(nth) * width..]);
                bicubic.interpolate_row(row, runs, &weights(tap.fract()));
            } else {
                row.fill(FILL);
            }
        }
    }
}

/// Positions are stepped in fixed point, and weights are looked up by the top bits of their fraction.
const POSITION_BITS: u32 = 32;
const PHASE_BITS: u32 = 10;
const PHASES: usize = 1 << PHASE_BITS;

static WEIGHTS: PerProcess<[Weights; PHASES]> =
    PerProcess::new(|| std::array::from_fn(|phase| weights(phase as f64 / PHASES as f64)));

/// For any map.
#[inline(always)]
fn resample(
    bicubic: impl Bicubic,
    mut planes: [&mut [u8]; 3],
    [width, height]: [usize; 2],
    map: Affine,
    scratch: &mut Scratch,
) {
    let Scratch { pixels, row, .. } = scratch;
    interleave(&planes, [width, height], pixels);
    let stride = width + 2 * MARGIN;
    // The taps of each row of a block, by the place of the block's corner.
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|row| &pixels[row * stride..][..pixels.len() - 3 * stride]);
    let weights = &*WEIGHTS;
    let fixed = |value: f64| (value * (1u64 << POSITION_BITS) as f64) as i64;
    let phase = |position: i64| (position >> (POSITION_BITS - PHASE_BITS)) as usize % PHASES;
    let steps = [fixed(map.0[0][0]), fixed(map.0[1][0])];
    row.resize(width, [0; 4]);
    for y in 0..height {
        let inside = columns_inside(map, [width, height], y);
        let start = map.apply([inside.start as f64 + 0.5, y as f64 + 0.5]);
        // Half a phase more selects the nearest one.
        let [mut across, mut down] = start.map(|coordinate| fixed(first_tap(coordinate) + 0.5 / PHASES as f64));
        for levels in &mut row[inside.clone()] {
            let corner = (down >> POSITION_BITS) as usize * stride + (across >> POSITION_BITS) as usize;
            let block = [four(first, corner), four(second, corner), four(third, corner), four(fourth, corner)];
            *levels = bicubic.interpolate_block(block, &weights[phase(across)], &weights[phase(down)]);
            across += steps[0];
            down += steps[1];
        }
        let [red, green, blue] = planes.each_mut().map(|plane| &mut plane[y * width..][..width]);
        for (((red, green), blue), levels) in red.iter_mut().zip(&mut *green).zip(&mut *blue).zip(&*row) {
            let channels = u32::from_le_bytes(*levels);
            [*red, *green, *blue] = [channels as u8, (channels >> 8) as u8, (channels >> 16) as u8];
        }
        for channel in [red, green, blue] {
            fill_outside(channel, &inside);
        }
    }
}

#[inline(always)]
fn four(pixels: &[Pixel], first: usize) -> &[Pixel; 4] {
    pixels[first..].first_chunk().expect("the margin holds every tap")
}

#[inline(always)]
fn interleave([red, green, blue]: &[&mut [u8]; 3], [width, height]: [usize; 2], pixels: &mut Vec<Pixel>) {
    let stride = width + 2 * MARGIN;
    pixels.resize(stride * (height + 2 * MARGIN), [0; 4]);
    for (y, row) in pixels.chunks_exact_mut(stride).enumerate() {
        let start = y.saturating_sub(MARGIN).min(height - 1) * width;
        let channels = red[start..].iter().zip(&green[start..]).zip(&blue[start..]);
        for (pixel, ((&red, &green), &blue)) in row[MARGIN..][..width].iter_mut().zip(channels) {
            *pixel = [widened(red), widened(green), widened(blue), 0];
        }
        let [first, last] = [row[MARGIN], row[MARGIN + width - 1]];
        row[..MARGIN].fill(first);
        row[MARGIN + width..].fill(last);
    }
}
