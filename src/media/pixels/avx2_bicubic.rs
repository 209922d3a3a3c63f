//! Augmentation's bicubic interpolation with AVX2.

use std::arch::x86_64::*;

use super::avx2::Avx2;
use crate::media::augment::bicubic::{
    BLOCK_ROUNDING, Bicubic, FRACTION_BITS, Pixel, ROW_ROUNDING, Weights, interpolate_plainly,
};

impl Bicubic for Avx2 {
    #[inline(always)]
    fn interpolate_row(self, output: &mut [u8], runs: [&[u8]; 4], weights: &Weights) {
        const WIDTH: usize = 16;
        let Some(last) = output.len().checked_sub(WIDTH) else { return interpolate_plainly(output, runs, weights) };
        assert!(runs.iter().all(|run| run.len() >= output.len()));
        for x in (0..output.len()).step_by(WIDTH) {
            let x = x.min(last);
            // SAFETY: `self` proves that the instructions exist, and the output and every run have `WIDTH` bytes from `x`.
            unsafe {
                let mut sum = _mm256_set1_epi16(ROW_ROUNDING);
                for (run, weight) in runs.iter().zip(weights) {
                    let levels = _mm256_cvtepu8_epi16(_mm_loadu_si128(run.as_ptr().add(x).cast()));
                    let widened = _mm256_slli_epi16::<FRACTION_BITS>(levels);
                    sum = _mm256_add_epi16(sum, _mm256_mulhrs_epi16(widened, in_every_lane(weight)));
                }
                let levels = _mm256_srai_epi16::<{ FRACTION_BITS - 1 }>(sum);
                let bytes = _mm_packus_epi16(_mm256_castsi256_si128(levels), _mm256_extracti128_si256::<1>(levels));
                _mm_storeu_si128(output.as_mut_ptr().add(x).cast(), bytes);
            }
        }
    }

    #[inline(always)]
    fn interpolate_block(self, rows: [&[Pixel; 4]; 4], across: &Weights, down: &Weights) -> [u8; 4] {
        // SAFETY: `self` proves that the instructions exist. Loads take references to arrays of their own width.
        unsafe {
            let mut columns = _mm256_setzero_si256();
            for (row, weight) in rows.iter().zip(down) {
                let pixels = _mm256_loadu_si256(row.as_ptr().cast());
                columns = _mm256_add_epi16(columns, _mm256_mulhrs_epi16(pixels, in_every_lane(weight)));
            }
            let across = _mm256_castsi128_si256(_mm_loadu_si128(across.as_ptr().cast()));
            let by_column = _mm256_permutevar8x32_epi32(across, _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3));
            let weighted = _mm256_mulhrs_epi16(columns, by_column);
            let pairs = _mm_add_epi16(_mm256_castsi256_si128(weighted), _mm256_extracti128_si256::<1>(weighted));
            let sums = _mm_add_epi16(pairs, _mm_unpackhi_epi64(pairs, pairs));
            let levels = _mm_srai_epi16::<{ FRACTION_BITS - 2 }>(_mm_add_epi16(sums, _mm_set1_epi16(BLOCK_ROUNDING)));
            _mm_cvtsi128_si32(_mm_packus_epi16(levels, levels)).to_le_bytes()
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn in_every_lane(weight: &[i16; 2]) -> __m256i {
    // SAFETY: any four bytes are an `i32`.
    _mm256_set1_epi32(unsafe { weight.as_ptr().cast::<i32>().read_unaligned() })
}
