//! The fused pass for the usual case, sixteen floats at a time. Its values are those of the AVX2 kernel, bit for bit.
//!
//! Nothing is transposed: the samples under sixteen outputs lie in a few registers, and each tap is a permutation of those.

use std::arch::x86_64::*;
use std::array::from_mut;

use super::avx2::Avx2;
use super::kernel::{self, AsBf16, AsF16, AsF32, AsU8, ColorSteps, Encoding, FramePlace, Painting};
use super::lanes::Lanes;
use super::picture::Plane;
use super::taps::Taps;
use super::windows::{Aligned, WIDE, Windows};
use crate::media::transform::{ColorMap, Element};

/// They share the loading of each tap. It divides `LANES`, to which the vertical taps are padded.
const ROWS: usize = 4;
/// The vectors across that share the loading of a row's weight.
const STRIP: usize = 4;
/// The most samples that four registers hold.
const WIDEST_WINDOW: usize = 4 * WIDE;

/// Proof that the CPU has the instructions.
#[derive(Clone, Copy)]
pub(super) struct Avx512(Avx2);

impl Avx512 {
    /// CPUs from before VBMI2 slow their clock for these instructions, which would cost the decoder more than is gained.
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi2");
        Avx2::detect().filter(|_| has_all).map(Self)
    }

    /// Three planes of bytes, shrunk to no less than about a quarter, into a plane for each colour.
    pub fn suits(painting: &Painting) -> bool {
        let is_plain = painting.sample_bytes == 1 && painting.target.pixel_stride == 1 && !painting.colors.is_gray;
        is_plain
            && painting.planes.len() == 3
            && painting.planes.iter().all(|(_, [across, _])| across.windows().width <= WIDEST_WINDOW)
    }

    pub fn paint(self, painting: Painting) {
        assert!(Self::suits(&painting));
        let Painting { target, area: [columns, _], .. } = &painting;
        let lengths = [target.offset, target.channel_stride, target.row_stride, columns.start, columns.end];
        // SAFETY: `self` exists only after detection.
        unsafe {
            match painting.target.element {
                Element::F32 if target.is_better_streamed(&lengths, WIDE) => paint::<AsF32, true>(self.0, painting),
                Element::F32 => paint::<AsF32, false>(self.0, painting),
                Element::U8 => paint::<AsU8, false>(self.0, painting),
                Element::F16 => paint::<AsF16, false>(self.0, painting),
                Element::Bf16 => paint::<AsBf16, false>(self.0, painting),
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,f16c")]
fn paint<E: Encoding, const IS_STREAMED: bool>(
    lanes: Avx2,
    Painting { planes, area, colors, target, scratch, .. }: Painting,
) {
    let [width, height] = [area[0].len(), area[1].len()];
    let FramePlace { offset, channel_stride, row_stride, .. } = target;
    let corner = offset + area[1].start * row_stride + area[0].start;
    let end = corner + 2 * channel_stride + (height - 1) * row_stride + width;
    assert!(end * size_of::<E::Value>() <= target.clip.len());
    let corner = target.clip.as_mut_ptr().cast::<E::Value>().wrapping_add(corner);

    // Both planes of chroma have the same taps.
    let [luma, chroma] = [planes[0].1[0].windows(), planes[1].1[0].windows()];
    let longest = planes.iter().map(|(_, [across, _])| across.span().len()).max().unwrap_or(0);
    // An odd number of cache lines keeps the rows from competing for a few of the cache's sets.
    let row_len = (longest + WIDEST_WINDOW).div_ceil(WIDE) | 1;
    scratch.wide_rows.resize(3 * ROWS * row_len, Default::default());
    for top in (0..height).step_by(ROWS) {
        for ((plane, taps), rows) in planes.iter().zip(scratch.wide_rows.chunks_exact_mut(ROWS * row_len)) {
            match taps[1].count() {
                2 => sum_down::<2>(plane, taps, top, rows),
                3 => sum_down::<3>(plane, taps, top, rows),
                4 => sum_down::<4>(plane, taps, top, rows),
                _ => sum_down::<ANY>(plane, taps, top, rows),
            }
        }
        let (first, second) = scratch.wide_rows.split_at(ROWS * row_len);
        for (group, x) in (0..width).step_by(WIDE).enumerate() {
            // SAFETY: a window starts within its span, and each row has room for the widest beyond that.
            let luma: [_; ROWS] = unsafe { sum_across(luma, group, first, row_len) };
            // SAFETY: as above.
            let chroma: [_; 2 * ROWS] = unsafe { sum_across(chroma, group, second, row_len) };
            for row in 0..ROWS {
                if top + row == height {
                    break;
                }
                let rgb = colored(&colors, [luma[row], chroma[row], chroma[ROWS + row]]);
                for (channel, values) in rgb.into_iter().enumerate() {
                    let place = corner.wrapping_add(channel * channel_stride + (top + row) * row_stride + x);
                    // SAFETY: these pixels lie in the area, whose end was checked above. The caller has checked any alignment.
                    unsafe {
                        match IS_STREAMED {
                            true => _mm512_stream_ps(place.cast(), values),
                            false => store::<E>(lanes, place, values, width - x),
                        }
                    }
                }
            }
        }
    }
    lanes.end_streaming();
}

/// In place of a number of taps that is known when compiling, and for which loops are unrolled.
const ANY: usize = 0;

/// `ROWS` output rows of the plane, over the span of its horizontal taps.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl")]
fn sum_down<const TAPS: usize>(plane: &Plane, [across, down]: &[Taps; 2], top: usize, rows: &mut [Aligned<f32>]) {
    let count = if TAPS == ANY { down.count() } else { TAPS };
    let span = across.span();
    assert!(count == down.count() && span.end <= plane.row(down.span().end - 1).len());
    let stride = plane.address_of_row(1).addr() - plane.address_of_row(0).addr();
    let last = (span.len() - 1) / WIDE;
    let last_mask = u16::MAX >> ((last + 1) * WIDE - span.len());
    let row_len = rows.len() / ROWS;
    for (y, sums) in (top..).zip(rows.chunks_exact_mut(row_len)) {
        let first = plane.address_of_row(down.starts()[y]).wrapping_add(span.start);
        let weights = &down.weights()[y * count..][..count];
        // A copy stays in registers, since no store can reach it.
        let copied: [f32; TAPS] = std::array::from_fn(|tap| weights[tap]);
        let weights = if TAPS == ANY { weights } else { &copied };
        let (strips, rest) = sums[..last].as_chunks_mut::<STRIP>();
        let (first_of_rest, first_of_last) = (strips.len() * STRIP * WIDE, last * WIDE);
        // SAFETY: the masks keep the loads within the span, and that lies in the rows, as asserted.
        unsafe {
            for (nth, strip) in strips.iter_mut().enumerate() {
                sum_strip(first.add(nth * STRIP * WIDE), stride, weights, u16::MAX, strip);
            }
            for (nth, vector) in rest.iter_mut().enumerate() {
                sum_strip(first.add(first_of_rest + nth * WIDE), stride, weights, u16::MAX, from_mut(vector));
            }
            sum_strip(first.add(first_of_last), stride, weights, last_mask, from_mut(&mut sums[last]));
        }
    }
}

/// # Safety
///
/// There is a row for each weight, which holds the samples that the mask takes of each vector.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl")]
unsafe fn sum_strip<const N: usize>(
    first: *const u8,
    stride: usize,
    weights: &[f32],
    mask: u16,
    strip: &mut [Aligned<f32>; N],
) {
    let mut sums = [_mm512_setzero_ps(); N];
    for (tap, &weight) in weights.iter().enumerate() {
        for (nth, sum) in sums.iter_mut().enumerate() {
            // SAFETY: as the caller vouches.
            let bytes = unsafe { _mm_maskz_loadu_epi8(mask, first.add(tap * stride + nth * WIDE).cast()) };
            *sum = _mm512_fmadd_ps(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes)), _mm512_set1_ps(weight), *sum);
        }
    }
    for (stored, sum) in strip.iter_mut().zip(sums) {
        // SAFETY: `Aligned` has a vector's size and alignment.
        unsafe { _mm512_store_ps(stored.0.as_mut_ptr(), sum) };
    }
}

/// One group of outputs, from each of `N` rows.
///
/// # Safety
///
/// There are that many rows, and each has [`WIDEST_WINDOW`] floats from the group's start.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn sum_across<const N: usize>(
    windows: &Windows,
    group: usize,
    rows: &[Aligned<f32>],
    row_len: usize,
) -> [__m512; N] {
    let (start, offsets, weights) = windows.group(group);
    let first = rows.as_ptr().cast::<f32>().wrapping_add(start);
    // SAFETY: as the caller vouches.
    let load = |row: usize, nth: usize| unsafe { _mm512_loadu_ps(first.add((row * row_len + nth) * WIDE)) };
    let from_two = |row, nth, offsets| _mm512_permutex2var_ps(load(row, nth), offsets, load(row, nth + 1));
    match windows.width.div_ceil(WIDE) {
        1 => sum_taps(offsets, weights, |row, offsets| _mm512_permutexvar_ps(offsets, load(row, 0))),
        2 => sum_taps(offsets, weights, |row, offsets| from_two(row, 0, offsets)),
        _ => sum_taps(offsets, weights, |row, offsets| {
            let is_beyond = _mm512_test_epi32_mask(offsets, _mm512_set1_epi32(2 * WIDE as i32));
            _mm512_mask_blend_ps(is_beyond, from_two(row, 0, offsets), from_two(row, 2, offsets))
        }),
    }
}

/// `pick` gives a row's samples at these offsets.
#[inline]
#[target_feature(enable = "avx512f")]
fn sum_taps<const N: usize>(
    offsets: &Aligned<i32>,
    weights: &[Aligned<f32>],
    pick: impl Fn(usize, __m512i) -> __m512,
) -> [__m512; N] {
    let mut sums = [_mm512_setzero_ps(); N];
    // SAFETY: `Aligned` has a vector's size and alignment.
    let mut offsets = unsafe { _mm512_load_si512(offsets.0.as_ptr().cast()) };
    for weights in weights {
        // SAFETY: as above.
        let weights = unsafe { _mm512_load_ps(weights.0.as_ptr()) };
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = _mm512_fmadd_ps(pick(row, offsets), weights, *sum);
        }
        offsets = _mm512_add_epi32(offsets, _mm512_set1_epi32(1));
    }
    sums
}

#[inline]
#[target_feature(enable = "avx512f")]
fn colored(colors: &ColorSteps, planes: [__m512; 3]) -> [__m512; 3] {
    let mut rgb = mapped(&colors.to_rgb, planes);
    if let Some(jitter) = &colors.jitter {
        rgb = mapped(jitter, rgb);
    }
    for (values, [gain, offset]) in rgb.iter_mut().zip(colors.scaling) {
        *values = _mm512_fmadd_ps(*values, _mm512_set1_ps(gain), _mm512_set1_ps(offset));
    }
    rgb
}

#[inline]
#[target_feature(enable = "avx512f")]
fn mapped(map: &ColorMap, inputs: [__m512; 3]) -> [__m512; 3] {
    let mut outputs = inputs;
    for (output, weights) in outputs.iter_mut().zip(map) {
        let mut sum = _mm512_set1_ps(weights[3]);
        for (input, &weight) in inputs.into_iter().zip(weights) {
            sum = _mm512_fmadd_ps(input, _mm512_set1_ps(weight), sum);
        }
        *output = _mm512_min_ps(_mm512_max_ps(sum, _mm512_setzero_ps()), _mm512_set1_ps(255.0));
    }
    outputs
}

/// # Safety
///
/// The place takes `room` values, or a vector's if that is less.
#[inline]
#[target_feature(enable = "avx512f,f16c")]
unsafe fn store<E: Encoding>(lanes: Avx2, place: *mut E::Value, values: __m512, room: usize) {
    let upper = _mm256_castpd_ps(_mm512_extractf64x4_pd::<1>(_mm512_castps_pd(values)));
    let encoded = [E::encode(lanes, _mm512_castps512_ps256(values)), E::encode(lanes, upper)];
    lanes.prefetch(place.wrapping_byte_add(kernel::PREFETCH_BYTES).cast());
    // SAFETY: as the caller vouches. Bytes need no alignment.
    unsafe {
        match room {
            WIDE.. => place.cast::<[[E::Value; WIDE / 2]; 2]>().write_unaligned(encoded),
            _ => place.cast::<u8>().copy_from_nonoverlapping(encoded.as_ptr().cast(), room * size_of::<E::Value>()),
        }
    }
}
