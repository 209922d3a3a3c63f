//! Shortcuts for the commonest case outside training: whole 8-bit 4:2:0 frames.
//!
//! Chroma is interpolated as in the kernel, exactly, but in 16-bit integers. RGB bytes are also
//! converted in integers, and may differ from the kernel's by one level. The loops are plain so
//! that the compiler vectorises them for whichever CPU.

use super::kernel::{self, FramePlace, Painting};
use super::lanes::{CACHE_LINE, FRACTION_BITS, LANES, Lanes, SubsampledRow};
use super::picture::Picture;

/// The painting's area is as large as the picture, which stands in for its planes.
#[inline(always)]
pub(super) fn paint<L: Lanes>(lanes: L, picture: &Picture, mut painting: Painting) {
    let luma = &picture.planes[0];
    let [width, height] = picture.planes[0].size;
    let chroma_width = picture.planes[1].size[0];
    let mut blended = vec![0; chroma_width + 2];
    let mut chroma = vec![[0; 2]; chroma_width];
    let row_len = width.next_multiple_of(LANES);
    painting.scratch.rows.iter_mut().for_each(|row| row.resize(row_len, 0.0));
    for y in 0..height {
        for (value, &sample) in painting.scratch.rows[0].iter_mut().zip(luma.row(y)) {
            *value = sample.into();
        }
        for number in 1..3 {
            blend_rows(picture, number, y, &mut blended);
            widen(&blended, neighbour_shares(picture), &mut chroma);
            for (value, &sample) in painting.scratch.rows[number].iter_mut().zip(chroma.as_flattened()) {
                *value = f32::from(sample) / 256.0 + 128.0;
            }
        }
        kernel::finish(lanes, &mut painting, 0..row_len, y);
    }
}

/// The target is as large as the picture, and holds RGB bytes.
#[inline(always)]
pub(super) fn paint_bytes<L: Lanes>(lanes: L, picture: &Picture, target: FramePlace) {
    let luma = &picture.planes[0];
    let [width, height] = picture.planes[0].size;
    let chroma_width = picture.planes[1].size[0];
    // Samples enter shifted by 8 bits, and the products keep their upper 16.
    let weights = picture.to_rgb().map(|[luma, blue, red, offset]| {
        // Half a level rounds the result, and one unit makes up for the truncated products.
        let offset = (offset + 128.0 * (blue + red) + 0.5) * 32.0 + 1.0;
        [luma * 8192.0, blue * 8192.0, red * 8192.0, offset].map(|weight| weight.round() as i16)
    });
    let mut blended = [vec![0; chroma_width + 2], vec![0; chroma_width + 2]];
    let mut chroma = [vec![[0; 2]; chroma_width], vec![[0; 2]; chroma_width]];
    let neighbour_shares = neighbour_shares(picture);
    let mut planar = vec![0; if target.pixel_stride == 1 { 0 } else { 3 * width }];
    for y in 0..height {
        for (number, row) in blended.iter_mut().enumerate() {
            blend_rows(picture, number + 1, y, row);
            let plane = &picture.planes[number + 1];
            for x in (0..chroma_width).step_by(CACHE_LINE) {
                lanes.prefetch(plane.address_of_row(y / 2 + 2).wrapping_add(x));
            }
        }
        let luma = luma.row(y);
        let start = target.offset + y * target.row_stride;
        let stride = if target.pixel_stride == 1 { target.channel_stride } else { width };
        let rows = if target.pixel_stride == 1 { &mut target.clip[start..] } else { &mut planar[..] };
        let (first, rest) = rows.split_at_mut(stride);
        let (second, third) = rest.split_at_mut(stride);
        let row = SubsampledRow { luma, chroma: [&blended[0], &blended[1]], neighbour_shares, weights: &weights };
        let done = lanes.convert_start_of_row(&row, [first, second, third]);
        for (blended, chroma) in blended.iter().zip(&mut chroma) {
            widen(&blended[done / 2..], neighbour_shares, chroma);
        }
        let blue = chroma[0].as_flattened();
        let red = chroma[1].as_flattened();
        let rest = done..width;
        convert(
            &luma[done..],
            blue,
            red,
            &weights,
            &mut first[rest.clone()],
            &mut second[rest.clone()],
            &mut third[rest],
        );
        if target.pixel_stride != 1 {
            for (x, pixel) in target.clip[start..][..3 * width].as_chunks_mut::<3>().0.iter_mut().enumerate() {
                *pixel = [planar[x], planar[width + x], planar[2 * width + x]];
            }
        }
    }
}

pub(super) fn neighbour_shares(picture: &Picture) -> [i16; 2] {
    let before = (2.0 * picture.chroma_siting[0]) as i16;
    [before, 2 - before]
}

/// A chroma plane at luma row `y`, as in [`SubsampledRow`].
#[inline(always)]
pub(super) fn blend_rows(picture: &Picture, number: usize, y: usize, blended: &mut [i16]) {
    let plane = &picture.planes[number];
    let [width, height] = picture.planes[number].size;
    // Positions are in quarters of a chroma sample.
    let top = (2.0 * picture.chroma_siting[1]) as usize;
    let position = (2 * y).saturating_sub(top);
    let upper = position / 4;
    let lower = (position / 4 + 1).min(height - 1);
    let share = (position % 4 * 16) as i16;
    let rows = plane.row(upper).iter().zip(plane.row(lower));
    for (value, (&upper, &lower)) in blended[1..].iter_mut().zip(rows) {
        *value = i16::from(upper) * (64 - share) + i16::from(lower) * share - 128 * 64;
    }
    blended[0] = blended[1];
    blended[width + 1] = blended[width];
}

/// Blended chroma at full width, less 128 and shifted by 8 bits.
#[inline(always)]
pub(super) fn widen(blended: &[i16], [before, after]: [i16; 2], output: &mut [[i16; 2]]) {
    for (pair, ((&previous, &own), &next)) in
        output.iter_mut().zip(blended.iter().zip(&blended[1..]).zip(&blended[2..]))
    {
        *pair = [previous * before + own * (4 - before), own * (4 - after) + next * after];
    }
}

#[inline(always)]
fn convert(
    luma: &[u8],
    blue: &[i16],
    red: &[i16],
    weights: &[[i16; 4]; 3],
    first: &mut [u8],
    second: &mut [u8],
    third: &mut [u8],
) {
    let [
        [gain, _, red_to_first, first_offset],
        [_, blue_to_second, red_to_second, second_offset],
        [_, blue_to_third, _, third_offset],
    ] = *weights;
    let [whole_gain, part_gain] = gain.to_be_bytes().map(u16::from);
    let outputs = first.iter_mut().zip(second).zip(third);
    for (((first, second), third), ((&luma, &blue), &red)) in outputs.zip(luma.iter().zip(blue).zip(red)) {
        // In two halves, or the compiler would multiply in 32 bits.
        let luma = (u16::from(luma) * whole_gain + ((u16::from(luma) * part_gain) >> 8)).cast_signed();
        *first = level(luma + first_offset + upper_half(red, red_to_first));
        *second = level(luma + second_offset + upper_half(blue, blue_to_second) + upper_half(red, red_to_second));
        *third = level(luma + third_offset + upper_half(blue, blue_to_third));
    }
}

#[inline(always)]
fn upper_half(a: i16, b: i16) -> i16 {
    ((i32::from(a) * i32::from(b)) >> 16) as i16
}

#[inline(always)]
fn level(sum: i16) -> u8 {
    (sum >> FRACTION_BITS).clamp(0, 255) as u8
}
