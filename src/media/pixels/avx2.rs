//! [`Lanes`] with AVX2, FMA and F16C.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Routine;
use super::lanes::{FRACTION_BITS, LANES, Lanes, SubsampledRow};

/// Proof that the CPU has the instructions.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let has_all =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
        has_all.then_some(Self(()))
    }

    pub fn run(self, routine: Routine) {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn compiled_for_avx2(lanes: Avx2, routine: Routine) {
            routine.run(lanes);
        }
        // SAFETY: `self` exists only after detection.
        unsafe { compiled_for_avx2(self, routine) }
    }
}

/// Each method's body is one `unsafe` block, for one reason.
macro_rules! methods {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: `self` proves that the instructions exist. Loads take references to arrays of
            // their own width, and transmutes are between plain numbers of equal size.
            unsafe { $body }
        }
    )*};
}

impl Lanes for Avx2 {
    type Vector = __m256;

    #[inline(always)]
    fn convert_start_of_row(self, row: &SubsampledRow, rgb: [&mut [u8]; 3]) -> usize {
        // SAFETY: `self` proves that the instructions exist.
        unsafe { convert_by_32(row, rgb) }
    }

    #[inline(always)]
    unsafe fn stream(self, address: *mut f32, vector: __m256) {
        // SAFETY: `self` proves that the instruction exists, and the caller vouches for the address.
        unsafe { _mm256_stream_ps(address, vector) }
    }

    methods! {
        fn end_streaming() -> () {
            _mm_sfence()
        }

        fn prefetch(address: *const u8) -> () {
            _mm_prefetch::<_MM_HINT_T1>(address.cast())
        }

        fn splat(value: f32) -> __m256 {
            _mm256_set1_ps(value)
        }

        fn load(values: &[f32; LANES]) -> __m256 {
            _mm256_loadu_ps(values.as_ptr())
        }

        fn load_u8(bytes: &[u8; LANES]) -> __m256 {
            _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes.as_ptr().cast())))
        }

        fn load_u16(bytes: &[u8; 2 * LANES]) -> __m256 {
            _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128(bytes.as_ptr().cast())))
        }

        fn load_i16(values: &[i16; LANES]) -> __m256 {
            _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128(values.as_ptr().cast())))
        }

        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 {
            _mm256_fmadd_ps(a, b, c)
        }

        fn clamp(vector: __m256) -> __m256 {
            _mm256_min_ps(_mm256_max_ps(vector, _mm256_setzero_ps()), _mm256_set1_ps(255.0))
        }

        fn transpose(rows: [__m256; LANES]) -> [__m256; LANES] {
            let [r0, r1, r2, r3, r4, r5, r6, r7] = rows;
            let a0 = _mm256_unpacklo_ps(r0, r1);
            let a1 = _mm256_unpackhi_ps(r0, r1);
            let a2 = _mm256_unpacklo_ps(r2, r3);
            let a3 = _mm256_unpackhi_ps(r2, r3);
            let a4 = _mm256_unpacklo_ps(r4, r5);
            let a5 = _mm256_unpackhi_ps(r4, r5);
            let a6 = _mm256_unpacklo_ps(r6, r7);
            let a7 = _mm256_unpackhi_ps(r6, r7);
            let b0 = _mm256_shuffle_ps::<0x44>(a0, a2);
            let b1 = _mm256_shuffle_ps::<0xee>(a0, a2);
            let b2 = _mm256_shuffle_ps::<0x44>(a1, a3);
            let b3 = _mm256_shuffle_ps::<0xee>(a1, a3);
            let b4 = _mm256_shuffle_ps::<0x44>(a4, a6);
            let b5 = _mm256_shuffle_ps::<0xee>(a4, a6);
            let b6 = _mm256_shuffle_ps::<0x44>(a5, a7);
            let b7 = _mm256_shuffle_ps::<0xee>(a5, a7);
            [
                _mm256_permute2f128_ps::<0x20>(b0, b4),
                _mm256_permute2f128_ps::<0x20>(b1, b5),
                _mm256_permute2f128_ps::<0x20>(b2, b6),
                _mm256_permute2f128_ps::<0x20>(b3, b7),
                _mm256_permute2f128_ps::<0x31>(b0, b4),
                _mm256_permute2f128_ps::<0x31>(b1, b5),
                _mm256_permute2f128_ps::<0x31>(b2, b6),
                _mm256_permute2f128_ps::<0x31>(b3, b7),
            ]
        }

        fn to_f32(vector: __m256) -> [f32; LANES] {
            transmute::<__m256, [f32; LANES]>(vector)
        }

        fn to_u8(vector: __m256) -> [u8; LANES] {
            let whole = _mm256_cvtps_epi32(vector);
            let words = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256::<1>(whole));
            _mm_cvtsi128_si64(_mm_packus_epi16(words, words)).to_le_bytes()
        }

        fn to_f16(vector: __m256) -> [u16; LANES] {
            transmute::<__m128i, [u16; LANES]>(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(vector))
        }

        fn to_bf16(vector: __m256) -> [u16; LANES] {
            // The upper half of each float, rounded half to even.
            let bits = _mm256_castps_si256(vector);
            let odd = _mm256_and_si256(_mm256_srli_epi32::<16>(bits), _mm256_set1_epi32(1));
            let upper = _mm256_srli_epi32::<16>(_mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff))));
            let words = _mm_packus_epi32(_mm256_castsi256_si128(upper), _mm256_extracti128_si256::<1>(upper));
            transmute::<__m128i, [u16; LANES]>(words)
        }
    }
}

/// Even and odd pixels are converted apart, since each lines up with the chroma samples, and are interleaved as bytes.
#[target_feature(enable = "avx2")]
fn convert_by_32(row: &SubsampledRow, rgb: [&mut [u8]; 3]) -> usize {
    const PREFETCH_BYTES: usize = 1024;
    let width = row.luma.len() / 32 * 32;
    assert!(row.chroma.iter().all(|samples| samples.len() >= width / 2 + 2) && rgb.iter().all(|it| it.len() >= width));
    let shares = row.neighbour_shares.map(|share| _mm256_set1_epi16(share));
    let [
        [gain, _, red_to_red, red_offset],
        [_, blue_to_green, red_to_green, green_offset],
        [_, blue_to_blue, _, blue_offset],
    ] = row.weights.map(|weights| weights.map(|weight| _mm256_set1_epi16(weight)));
    let interleaving = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    let outputs = rgb.map(|channel| channel.as_mut_ptr());
    for x in (0..width).step_by(32) {
        // The loop waits for memory, and the CPU's own prefetcher stops at every page.
        for stream in [row.luma.as_ptr().cast(), outputs[0].cast_const(), outputs[1], outputs[2]] {
            _mm_prefetch::<_MM_HINT_T0>(stream.wrapping_add(x + PREFETCH_BYTES).cast());
        }
        // SAFETY: the lengths were asserted.
        let luma = unsafe { _mm256_loadu_si256(row.luma.as_ptr().add(x).cast()) };
        // SAFETY: as above.
        let chroma = unsafe {
            let load = |samples: &[i16], offset: usize| _mm256_loadu_si256(samples.as_ptr().add(x / 2 + offset).cast());
            let around = |samples| [load(samples, 0), load(samples, 1), load(samples, 2)];
            [around(row.chroma[0]), around(row.chroma[1])]
        };
        let convert = |shifted_luma, parity: usize| {
            let interpolate = |around: [__m256i; 3]| {
                let toward_neighbour =
                    _mm256_mullo_epi16(_mm256_sub_epi16(around[2 * parity], around[1]), shares[parity]);
                _mm256_add_epi16(_mm256_slli_epi16::<2>(around[1]), toward_neighbour)
            };
            let blue = interpolate(chroma[0]);
            let red = interpolate(chroma[1]);
            let luma = _mm256_mulhi_epu16(shifted_luma, gain);
            let level = |offset, chroma| {
                _mm256_srai_epi16::<FRACTION_BITS>(_mm256_add_epi16(_mm256_add_epi16(luma, offset), chroma))
            };
            let to_green =
                _mm256_add_epi16(_mm256_mulhi_epi16(blue, blue_to_green), _mm256_mulhi_epi16(red, red_to_green));
            [
                level(red_offset, _mm256_mulhi_epi16(red, red_to_red)),
                level(green_offset, to_green),
                level(blue_offset, _mm256_mulhi_epi16(blue, blue_to_blue)),
            ]
        };
        let even = convert(_mm256_slli_epi16::<8>(luma), 0);
        let odd = convert(_mm256_and_si256(luma, _mm256_set1_epi16(-256)), 1);
        for channel in 0..3 {
            let bytes = _mm256_shuffle_epi8(_mm256_packus_epi16(even[channel], odd[channel]), interleaving);
            // SAFETY: as above.
            unsafe { _mm256_storeu_si256(outputs[channel].add(x).cast(), bytes) };
        }
    }
    width
}
