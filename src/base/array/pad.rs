//! Stacks arrays of different lengths.

use super::{Allocator, Array};
use crate::base::error::Result;

/// What a row has beyond its own end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Filling {
    Zeros,
    LastAgain,
}

impl Array {
    /// The rows along a new first dimension, each lengthened to `shape`. They must have one type, and fit in that.
    pub(crate) fn padded(rows: &[Self], shape: &[usize], filling: Filling, allocator: &dyn Allocator) -> Result<Self> {
        let mut whole = allocator.allocate(&[&[rows.len()], shape].concat(), rows[0].dtype)?;
        let row_bytes = rows[0].dtype.bytes_of(shape);
        for (place, row) in whole.bytes_mut()?.chunks_exact_mut(row_bytes.max(1)).zip(rows) {
            write(place, shape, row.bytes(), &row.shape, filling);
        }
        Ok(whole)
    }
}

fn write(place: &mut [u8], shape: &[usize], values: &[u8], own_shape: &[usize], filling: Filling) {
    if values.len() == place.len() {
        return place.copy_from_slice(values);
    }
    if values.is_empty() {
        return place.fill(0);
    }
    let mut items = values.chunks_exact(values.len() / own_shape[0]);
    let last = items.clone().next_back().filter(|_| filling == Filling::LastAgain).unwrap_or_default();
    for item_place in place.chunks_exact_mut(place.len() / shape[0]) {
        write(item_place, &shape[1..], items.next().unwrap_or(last), &own_shape[1..], filling);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::array::Heap;

    #[test]
    fn padding_equals_indexing() {
        let shapes = [[2, 3, 2], [1, 3, 2], [2, 1, 2], [2, 2, 1], [0, 3, 2]];
        let counting = |shape: &[usize; 3]| {
            let values: Vec<i64> = (1..=shape.iter().product::<usize>() as i64).collect();
            Array::from_slice(&values).unwrap().reshaped(shape)
        };
        for filling in [Filling::Zeros, Filling::LastAgain] {
            let mut expected = Vec::new();
            for [depth, height, width] in shapes {
                for (z, y, x) in (0..12).map(|at| (at / 6, at / 2 % 3, at % 2)) {
                    let is_given = z < depth && y < height && x < width || filling == Filling::LastAgain && depth > 0;
                    let value = || (z.min(depth - 1) * height + y.min(height - 1)) * width + x.min(width - 1) + 1;
                    expected.push(if is_given { value() as i64 } else { 0 });
                }
            }
            let padded = Array::padded(&shapes.each_ref().map(counting), &shapes[0], filling, &Heap).unwrap();
            assert_eq!((padded.shape(), padded.values()), (&[5, 2, 3, 2][..], Some(&expected[..])));
        }
    }
}
