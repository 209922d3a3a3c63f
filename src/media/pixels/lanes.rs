//! Eight floats at a time. The kernel is written once over this trait.

use half::{bf16, f16};

use crate::media::augment::bicubic::Bicubic;

pub(super) const LANES: usize = 8;
pub(super) const CACHE_LINE: usize = 64;

/// RGB sums in integers are kept in 32nds of a level.
pub(super) const FRACTION_BITS: i32 = 5;

/// One row of an 8-bit 4:2:0 picture, on its way to RGB bytes.
pub(super) struct SubsampledRow<'a> {
    pub luma: &'a [u8],
    /// Blue and red at this row's height, less 128 and in 64ths, with the outer samples repeated once on each side.
    pub chroma: [&'a [i16]; 2],
    /// In quarters: how much an even pixel takes of the chroma sample before its own, and an odd one of that after.
    pub neighbour_shares: [i16; 2],
    /// For each channel: the weights of luma, blue and red in 8,192ths, and an offset.
    pub weights: &'a [[i16; 4]; 3],
}

/// A value of a type that implements this exists only where the CPU can run its methods.
pub(super) trait Lanes: Bicubic {
    type Vector: Copy;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32; LANES]) -> Self::Vector;
    fn load_u8(self, bytes: &[u8; LANES]) -> Self::Vector;
    /// Little-endian.
    fn load_u16(self, bytes: &[u8; 2 * LANES]) -> Self::Vector;
    fn load_i16(self, values: &[i16; LANES]) -> Self::Vector;
    /// `a * b + c`
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// To 0..=255.
    fn clamp(self, vector: Self::Vector) -> Self::Vector;
    fn transpose(self, rows: [Self::Vector; LANES]) -> [Self::Vector; LANES];
    fn to_f32(self, vector: Self::Vector) -> [f32; LANES];
    /// Rounded to the nearest, from 0..=255.
    fn to_u8(self, vector: Self::Vector) -> [u8; LANES];
    fn to_f16(self, vector: Self::Vector) -> [u16; LANES];
    fn to_bf16(self, vector: Self::Vector) -> [u16; LANES];

    /// Asks for this memory to be brought near. It is only a hint, so any address will do.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    /// Stores past the caches, where the CPU can.
    ///
    /// # Safety
    ///
    /// The address is valid for a vector and aligned to its size. Nothing touches it until [`end_streaming`](Self::end_streaming).
    #[inline(always)]
    unsafe fn stream(self, address: *mut f32, vector: Self::Vector) {
        // SAFETY: the caller's promise.
        unsafe { address.cast::<[f32; LANES]>().write(self.to_f32(vector)) }
    }

    #[inline(always)]
    fn end_streaming(self) {}

    /// Converts as much of a row as it can faster than plain loops, and to the same bytes. Returns that even width.
    #[inline(always)]
    fn convert_start_of_row(self, _row: &SubsampledRow, _rgb: [&mut [u8]; 3]) -> usize {
        0
    }
}

/// Plain Rust, for every CPU.
#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Bicubic for Portable {}

impl Lanes for Portable {
    type Vector = [f32; LANES];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Vector {
        [value; LANES]
    }

    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::Vector {
        *values
    }

    #[inline(always)]
    fn load_u8(self, bytes: &[u8; LANES]) -> Self::Vector {
        bytes.map(f32::from)
    }

    #[inline(always)]
    fn load_u16(self, bytes: &[u8; 2 * LANES]) -> Self::Vector {
        std::array::from_fn(|lane| f32::from(u16::from_le_bytes([bytes[2 * lane], bytes[2 * lane + 1]])))
    }

    #[inline(always)]
    fn load_i16(self, values: &[i16; LANES]) -> Self::Vector {
        values.map(f32::from)
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        std::array::from_fn(|lane| a[lane] * b[lane] + c[lane])
    }

    #[inline(always)]
    fn clamp(self, vector: Self::Vector) -> Self::Vector {
        vector.map(|value| value.clamp(0.0, 255.0))
    }

    #[inline(always)]
    fn transpose(self, rows: [Self::Vector; LANES]) -> [Self::Vector; LANES] {
        std::array::from_fn(|column| std::array::from_fn(|row| rows[row][column]))
    }

    #[inline(always)]
    fn to_f32(self, vector: Self::Vector) -> [f32; LANES] {
        vector
    }

    #[inline(always)]
    fn to_u8(self, vector: Self::Vector) -> [u8; LANES] {
        vector.map(|value| (value + 0.5) as u8)
    }

    #[inline(always)]
    fn to_f16(self, vector: Self::Vector) -> [u16; LANES] {
        vector.map(|value| f16::from_f32(value).to_bits())
    }

    #[inline(always)]
    fn to_bf16(self, vector: Self::Vector) -> [u16; LANES] {
        vector.map(|value| bf16::from_f32(value).to_bits())
    }
}
