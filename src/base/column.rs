//! A long list that never changes, packed so that any row is still read at once.
//!
//! Rows are taken in blocks. In a block, each field is held as its distance from a straight line, in as many bits as the
//! furthest needs. So steady times take no bits, and offsets in a file about as many as a packet's size.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::spill::{Spill, Spilled};

const BLOCK: usize = 256;
const LINE_BYTES: usize = 24;
/// A distance is read with the bytes after it.
const PADDING: usize = 16;

/// What can be held as a few whole numbers.
pub(crate) trait Packed: Copy {
    const FIELDS: usize;

    fn field(self, number: usize) -> i64;

    fn from_fields(field: impl Fn(usize) -> i64) -> Self;
}

/// It is serialised as a `Vec` is.
#[derive(Clone)]
pub(crate) struct Column<T> {
    len: usize,
    /// A line for each block and field, and then the distances.
    bytes: Bytes,
    rows: PhantomData<T>,
}

#[derive(Clone)]
enum Bytes {
    InMemory(Box<[u8]>),
    Spilled(Spilled),
}

/// One field of one block. All its arithmetic wraps, so any values come back.
struct Line {
    base: i64,
    slope: i64,
    /// Where the distances start among the column's bytes.
    start: usize,
    /// Of one distance.
    bits: usize,
}

impl Line {
    /// The line through the first and the last value, lowered until none is below it.
    fn under(values: &[i64], start: usize) -> Self {
        let steps = values.len() - 1;
        let slope = values[steps].wrapping_sub(values[0]) / steps.max(1) as i64;
        let (mut lowest, mut highest) = (i64::MAX, i64::MIN);
        for (row, value) in values.iter().enumerate() {
            let level = value.wrapping_sub(slope.wrapping_mul(row as i64));
            (lowest, highest) = (lowest.min(level), highest.max(level));
        }
        Self { base: lowest, slope, start, bits: (u64::BITS - highest.abs_diff(lowest).leading_zeros()) as usize }
    }

    fn at(&self, row: usize) -> i64 {
        self.base.wrapping_add(self.slope.wrapping_mul(row as i64))
    }

    fn append_distances(&self, values: &[i64], bytes: &mut Vec<u8>) {
        let (mut pending, mut pending_bits) = (0u128, 0);
        for (row, value) in values.iter().enumerate().filter(|_| self.bits > 0) {
            pending |= u128::from(value.wrapping_sub(self.at(row)) as u64) << pending_bits;
            pending_bits += self.bits;
            if pending_bits >= 64 {
                bytes.extend_from_slice(&(pending as u64).to_le_bytes());
                (pending, pending_bits) = (pending >> 64, pending_bits - 64);
            }
        }
        bytes.extend_from_slice(&pending.to_le_bytes()[..pending_bits.div_ceil(8)]);
    }

    fn to_bytes(&self) -> [u8; LINE_BYTES] {
        bytemuck::cast([self.base, self.slope, (self.start as i64) << 8 | self.bits as i64])
    }

    fn from_bytes(bytes: [u8; LINE_BYTES]) -> Self {
        let [base, slope, place]: [i64; 3] = bytemuck::cast(bytes);
        Self { base, slope, start: (place >> 8) as usize, bits: (place & 0xff) as usize }
    }
}

impl Bytes {
    fn read<const LEN: usize>(&self, offset: usize) -> [u8; LEN] {
        match self {
            Self::InMemory(bytes) => *bytes[offset..].first_chunk().expect("the read is within the bytes"),
            Self::Spilled(spilled) => spilled.read(offset),
        }
    }

    fn value(&self, line_number: usize, row: usize) -> i64 {
        let line = Line::from_bytes(self.read(line_number * LINE_BYTES));
        if line.bits == 0 {
            return line.at(row);
        }
        let first_bit = row * line.bits;
        let word = u128::from_le_bytes(self.read::<PADDING>(line.start + first_bit / 8)) >> (first_bit % 8);
        line.at(row).wrapping_add((word as u64 & u64::MAX >> (64 - line.bits)) as i64)
    }
}

impl<T: Packed> Column<T> {
    pub fn new(rows: &[T]) -> Self {
        let mut bytes = vec![0; rows.len().div_ceil(BLOCK) * T::FIELDS * LINE_BYTES];
        let mut values = Vec::with_capacity(BLOCK);
        for (block, rows) in rows.chunks(BLOCK).enumerate() {
            for field in 0..T::FIELDS {
                values.clear();
                values.extend(rows.iter().map(|row| row.field(field)));
                let line = Line::under(&values, bytes.len());
                bytes[(block * T::FIELDS + field) * LINE_BYTES..][..LINE_BYTES].copy_from_slice(&line.to_bytes());
                line.append_distances(&values, &mut bytes);
            }
        }
        // A copy, since memory that is shrunk in place leaves the heap full of holes.
        Self { len: rows.len(), bytes: Bytes::InMemory([&bytes, &[0; PADDING][..]].concat().into()), rows: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// # Panics
    ///
    /// If there is no such row.
    pub fn at(&self, row: usize) -> T {
        assert!(row < self.len, "there is no row {row} among {}", self.len);
        T::from_fields(|field| self.bytes.value(row / BLOCK * T::FIELDS + field, row % BLOCK))
    }

    pub fn get(&self, row: usize) -> Option<T> {
        (row < self.len).then(|| self.at(row))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
        self.rows(0..self.len)
    }

    pub fn rows(&self, rows: Range<usize>) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
        rows.map(|row| self.at(row))
    }

    /// The first of these rows for which `is_before` is false, or their end. It must hold for none after that one.
    pub fn partition_point(&self, mut rows: Range<usize>, is_before: impl Fn(T) -> bool) -> usize {
        while !rows.is_empty() {
            let middle = rows.start.midpoint(rows.end);
            rows = if is_before(self.at(middle)) { middle + 1..rows.end } else { rows.start..middle };
        }
        rows.start
    }

    /// It stays in memory if the spill does not take it.
    pub fn move_to(&mut self, spill: &Spill) {
        if let Bytes::InMemory(bytes) = &self.bytes
            && let Some(spilled) = spill.take(bytes)
        {
            self.bytes = Bytes::Spilled(spilled);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        if let Bytes::InMemory(bytes) = &self.bytes { bytes.len() } else { 0 }
    }
}

impl<T: Packed> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        Self::new(&Vec::from_iter(rows))
    }
}

impl<T: Packed> Default for Column<T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<T: Packed + PartialEq> PartialEq for Column<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Packed + fmt::Debug> fmt::Debug for Column<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T: Packed + Serialize> Serialize for Column<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Packed + Deserialize<'de>> Deserialize<'de> for Column<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|rows| Self::new(&rows))
    }
}

macro_rules! one_field {
    ($($row:ty: $to_field:expr, $from_field:expr;)*) => {$(
        impl Packed for $row {
            const FIELDS: usize = 1;

            fn field(self, _: usize) -> i64 {
                ($to_field)(self)
            }

            fn from_fields(field: impl Fn(usize) -> i64) -> Self {
                ($from_field)(field(0))
            }
        }
    )*};
}

one_field! {
    i64: i64::from, i64::from;
    u32: i64::from, |field| field as u32;
    bool: i64::from, |field| field != 0;
    Option<u32>: |row: Self| row.map_or(-1, i64::from), |field| u32::try_from(field).ok();
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_values_come_back_from_memory_and_from_a_spill() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let spill = Spill::new(std::env::temp_dir());
        let mut all = Vec::new();
        for bits in 0..=64 {
            let len = if bits % 16 == 0 { 9000 } else { [0, 1, 2, 255, 256, 257, 700][bits % 7] };
            let (base, slope): (i64, i64) = (random.random(), random.random::<i64>() >> random.random_range(0..64));
            let mut noise = || random.random::<u64>().checked_shr(64 - bits as u32).unwrap_or(0);
            let value = |row: i64| base.wrapping_add(slope.wrapping_mul(row)).wrapping_add_unsigned(noise());
            all.push((0..len).map(value).collect::<Vec<i64>>());
        }
        all.push([i64::MIN, i64::MAX, -1, 0, i64::MAX, i64::MIN].into());
        let mut columns: Vec<_> = all.iter().map(|values| Column::new(values)).collect();
        for is_spilled in [false, true] {
            for (column, values) in columns.iter_mut().zip(&all) {
                assert_eq!(column.heap_bytes() == 0, is_spilled);
                assert_eq!(&column.iter().collect::<Vec<_>>(), values);
                assert_eq!(postcard::to_stdvec(column).unwrap(), postcard::to_stdvec(values).unwrap());
                column.move_to(&spill);
            }
        }
    }

    #[test]
    fn searching_equals_that_of_a_slice() {
        let values: Vec<u32> = (0..1000).map(|row| row * row / 700).collect();
        let column = Column::new(&values);
        for limit in 0..1500 {
            let expected = 100 + values[100..900].partition_point(|&value| value < limit);
            assert_eq!(column.partition_point(100..900, |value| value < limit), expected);
        }
    }
}
