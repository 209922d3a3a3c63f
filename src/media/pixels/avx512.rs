//! The fused pass for the usual case, sixteen floats at a time. Its values are those of the AVX2 kernel, bit for bit.
//!
//! Nothing is transposed: the samples under sixteen outputs lie in a few registers, and each tap is a permutation of those.

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::kernel::{self, AsBf16, AsF16, AsF32, AsU8, ColorSteps, Encoding, FramePlace, Painting};
use super::lanes::Lanes;
use super::picture::Plane;
use super::taps::Taps;
use super::windows::{Aligned, WIDE, Windows};
use crate::media::transform::{ColorMap, Element};

/// Their vertical sums are made together, so that the stores are done by the time that they are read at other offsets.
const ROWS: usize = 2;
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
        // SAFETY: `self` exists only after detection.
        unsafe {
            match painting.target.element {
                Element::F32 => paint::<AsF32>(self.0, painting),
                Element::U8 => paint::<AsU8>(self.0, painting),
                Element::F16 => paint::<AsF16>(self.0, painting),
                Element::Bf16 => paint::<AsBf16>(self.0, painting),
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,f16c")]
fn paint<E: Encoding>(lanes: Avx2, Painting { planes, area, colors, target, scratch, .. }: Painting) {
    let [width, height] = [area[0].len(), area[1].len()];
    let FramePlace { offset, channel_stride, row_stride, .. } = target;
    let corner = offset + area[1].start * row_stride + area[0].start;
    let end = corner + 2 * channel_stride + (height - 1) * row_stride + width;
    assert!(end * size_of::<E::Value>() <= target.clip.len());
    let is_streamed = target.is_better_streamed(&[corner, channel_stride, row_stride, width], WIDE);
    let corner = target.clip.as_mut_ptr().cast::<E::Value>().wrapping_add(corner);

    // Both planes of chroma have the same taps.
    let [luma, chroma] = [planes[0].1[0].windows(), planes[1].1[0].windows()];
    let row_len = planes.iter().map(|(_, [across, _])| across.span().len()).max().unwrap_or(0) / WIDE + 6;
    scratch.wide_rows.resize(3 * ROWS * row_len, Default::default());
    for top in (0..height).step_by(ROWS) {
        for (y, rows) in (top..height).zip(scratch.wide_rows.chunks_exact_mut(3 * row_len)) {
            for ((plane, taps), row) in planes.iter().zip(rows.chunks_exact_mut(row_len)) {
                sum_down(plane, taps, y, row);
            }
        }
        for (y, rows) in (top..height).zip(scratch.wide_rows.chunks_exact(3 * row_len)) {
            let row = |plane: usize| rows[plane * row_len..].as_ptr().cast::<f32>();
            for (group, x) in (0..width).step_by(WIDE).enumerate() {
                // SAFETY: a window starts within its span, and each row has room for the widest beyond that.
                let ([first], [second, third]) =
                    unsafe { (sum_across(luma, group, [row(0)]), sum_across(chroma, group, [row(1), row(2)])) };
                for (channel, values) in colored(&colors, [first, second, third]).into_iter().enumerate() {
                    let place = corner.wrapping_add(channel * channel_stride + y * row_stride + x);
                    // SAFETY: these pixels lie in the area, whose last element was checked above, as was any alignment.
                    unsafe {
                        match is_streamed {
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

/// Output row `y` of the plane, over the span of its horizontal taps.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl")]
fn sum_down(plane: &Plane, [across, down]: &[Taps; 2], y: usize, sums: &mut [Aligned<f32>]) {
    const STRIP: usize = 4;
    let span = across.span();
    let (top, weights) = (down.starts()[y], &down.weights()[y * down.count()..][..down.count()]);
    assert!(span.end <= plane.row(top + weights.len() - 1).len());
    let first = plane.address_of_row(top).wrapping_add(span.start);
    let stride = plane.address_of_row(1).addr() - plane.address_of_row(0).addr();
    for (x, strip) in (0..span.len()).step_by(STRIP * WIDE).zip(sums.as_chunks_mut::<STRIP>().0) {
        let within = u64::MAX >> (STRIP * WIDE).saturating_sub(span.len() - x);
        let mut vectors = [_mm512_setzero_ps(); STRIP];
        for (tap, &weight) in weights.iter().enumerate() {
            for (nth, sum) in vectors.iter_mut().enumerate() {
                let address = first.wrapping_add(tap * stride + x + nth * WIDE);
                // SAFETY: the mask keeps the load within the span, and that lies in the row, as asserted.
                let bytes = unsafe { _mm_maskz_loadu_epi8((within >> (nth * WIDE)) as u16, address.cast()) };
                *sum = _mm512_fmadd_ps(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes)), _mm512_set1_ps(weight), *sum);
            }
        }
        for (stored, vector) in strip.iter_mut().zip(vectors) {
            // SAFETY: `Aligned` has a vector's size and alignment.
            unsafe { _mm512_store_ps(stored.0.as_mut_ptr(), vector) };
        }
    }
}

/// One group of outputs, from each of some rows.
///
/// # Safety
///
/// Each row has [`WIDEST_WINDOW`] floats from the group's start.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn sum_across<const N: usize>(windows: &Windows, group: usize, rows: [*const f32; N]) -> [__m512; N] {
    let (start, offsets, weights) = windows.group(group);
    let mut sums = [_mm512_setzero_ps(); N];
    // SAFETY: the caller vouches for the rows, and `Aligned` has a vector's size and alignment.
    unsafe {
        let mut offsets = _mm512_load_si512(offsets.0.as_ptr().cast());
        let load = |row: usize, nth: usize| _mm512_loadu_ps(rows[row].add(start + nth * WIDE));
        let pick = |row: usize, offsets: __m512i| match windows.width.div_ceil(WIDE) {
            1 => _mm512_permutexvar_ps(offsets, load(row, 0)),
            2 => _mm512_permutex2var_ps(load(row, 0), offsets, load(row, 1)),
            _ => _mm512_mask_blend_ps(
                _mm512_test_epi32_mask(offsets, _mm512_set1_epi32(2 * WIDE as i32)),
                _mm512_permutex2var_ps(load(row, 0), offsets, load(row, 1)),
                _mm512_permutex2var_ps(load(row, 2), offsets, load(row, 3)),
            ),
        };
        for weights in weights {
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum = _mm512_fmadd_ps(pick(row, offsets), _mm512_load_ps(weights.0.as_ptr()), *sum);
            }
            offsets = _mm512_add_epi32(offsets, _mm512_set1_epi32(1));
        }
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
