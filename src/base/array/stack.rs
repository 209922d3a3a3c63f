//! An array whose rows are lent out, so that threads fill it in place.

use std::sync::{Arc, Mutex};

use super::{Allocator, Array, Dtype};
use crate::base::error::Result;
use crate::base::parallel::lock;

/// It takes its shape from the first row that is asked for. A row that does not fit, or is still lent, gets memory of
/// its own, and gathering then copies. So a thread that is stuck can keep a row for ever, and spoil nothing.
#[derive(Clone)]
pub(crate) struct Stack(Arc<Shared>);

struct Shared {
    allocator: Arc<dyn Allocator>,
    most_bytes: usize,
    state: Mutex<State>,
}

struct State {
    /// Allocated on first use, when an earlier batch may well have given its memory back.
    whole: Option<Array>,
    /// For each row. It is emptied when the stack is gathered.
    is_lent: Vec<bool>,
}

struct RowLoan {
    stack: Stack,
    row: usize,
    _whole: Array,
}

impl Drop for RowLoan {
    fn drop(&mut self) {
        if let Some(is_lent) = lock(&self.stack.0.state).is_lent.get_mut(self.row) {
            *is_lent = false;
        }
    }
}

impl Stack {
    pub fn new(rows: usize, allocator: Arc<dyn Allocator>, most_bytes: usize) -> Self {
        let state = Mutex::new(State { whole: None, is_lent: vec![false; rows] });
        Self(Arc::new(Shared { allocator, most_bytes, state }))
    }

    /// Memory for a row, with arbitrary values.
    pub fn lend(&self, row: usize, shape: &[usize], dtype: Dtype) -> Result<Array> {
        self.lend_in_place(row, shape, dtype)?.map_or_else(|| self.0.allocator.allocate(shape, dtype), Ok)
    }

    /// The array's values in memory that nothing else reaches: that of the row, where it can be.
    pub fn place(&self, row: usize, mut array: Array) -> Result<Array> {
        let is_unshared = array.is_unshared();
        if is_unshared && self.has_at(row, &array) {
            return Ok(array);
        }
        match self.lend_in_place(row, &array.shape, array.dtype)? {
            Some(mut place) => {
                place.bytes_mut()?.copy_from_slice(array.bytes());
                Ok(place)
            }
            None if is_unshared => Ok(array),
            None => array.copied(&*self.0.allocator),
        }
    }

    /// Whether the array is this row's own memory.
    pub fn has_at(&self, row: usize, array: &Array) -> bool {
        array.owner::<RowLoan>().is_some_and(|loan| Arc::ptr_eq(&loan.stack.0, &self.0) && loan.row == row)
    }

    /// What it has allocated.
    pub fn footprint(&self) -> usize {
        lock(&self.0.state).whole.as_ref().map_or(0, |whole| self.0.allocator.footprint(whole.span.len))
    }

    /// Stacks arrays of one shape and type. That takes no copy if they are all of its rows, or a single one.
    pub fn gather(&self, mut rows: Vec<Array>) -> Result<Array> {
        let shape = [&[rows.len()], &rows[0].shape[..]].concat();
        let (whole, row_count) = {
            let mut state = lock(&self.0.state);
            (state.whole.take(), std::mem::take(&mut state.is_lent).len())
        };
        let is_in_place = |(row, array): (usize, &mut Array)| array.is_unshared() && self.has_at(row, array);
        match whole {
            Some(whole) if rows.len() == row_count && rows.iter_mut().enumerate().all(is_in_place) => {
                Ok(whole.reshaped(&shape))
            }
            None if rows.len() == 1 => Ok(rows.remove(0).reshaped(&shape)),
            _ => Array::joined(&rows, &shape, &*self.0.allocator),
        }
    }

    fn lend_in_place(&self, row: usize, shape: &[usize], dtype: Dtype) -> Result<Option<Array>> {
        let mut state = lock(&self.0.state);
        let whole_shape = [&[state.is_lent.len()], shape].concat();
        if state.is_lent.get(row) != Some(&false) || dtype.bytes_of(&whole_shape) > self.0.most_bytes {
            return Ok(None);
        }
        if state.whole.is_none() {
            let mut whole = self.0.allocator.allocate(&whole_shape, dtype)?;
            // Rows are written without a further check, whatever the allocator gave.
            whole.bytes_mut()?;
            state.whole = Some(whole);
        }
        let Some(whole) = state.whole.clone().filter(|whole| whole.shape == whole_shape && whole.dtype == dtype) else {
            return Ok(None);
        };
        state.is_lent[row] = true;
        let start = whole.as_ptr().wrapping_add(row * dtype.bytes_of(shape));
        // SAFETY: the row lies within the whole, and is lent once. The whole is given out only when all rows are back.
        Ok(Some(unsafe { Array::owning(start, shape, dtype, RowLoan { stack: self.clone(), row, _whole: whole }) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::array::Heap;

    fn filled(stack: &Stack, row: usize, level: u8) -> Array {
        let mut array = stack.lend(row, &[3], Dtype::U8).unwrap();
        array.bytes_mut().unwrap().fill(level);
        array
    }

    #[test]
    fn rows_are_gathered_where_they_lie() {
        let stack = Stack::new(2, Arc::new(Heap), usize::MAX);
        drop(filled(&stack, 0, 1));
        let rows = vec![filled(&stack, 0, 7), stack.place(1, Array::from_slice(&[8u8; 3]).unwrap()).unwrap()];
        let address = rows[0].as_ptr();
        let mut whole = stack.gather(rows).unwrap();
        assert_eq!((whole.as_ptr(), whole.shape(), whole.bytes()), (address, &[2, 3][..], &[7, 7, 7, 8, 8, 8][..]));
        assert!(whole.is_unshared());

        filled(&stack, 0, 9);
        assert_eq!(whole.bytes()[0], 7);
    }

    #[test]
    fn a_row_that_is_never_given_back_does_not_reach_the_result() {
        let stack = Stack::new(2, Arc::new(Heap), usize::MAX);
        let mut stuck = filled(&stack, 0, 1);
        let whole = stack.gather(vec![filled(&stack, 0, 7), filled(&stack, 1, 8)]).unwrap();
        stuck.bytes_mut().unwrap().fill(9);
        assert_eq!(whole.bytes(), [7, 7, 7, 8, 8, 8]);
    }

    #[test]
    fn a_missing_row_leaves_no_gap() {
        let stack = Stack::new(3, Arc::new(Heap), usize::MAX);
        let whole = stack.gather(vec![filled(&stack, 0, 7), filled(&stack, 2, 9)]).unwrap();
        assert_eq!((whole.shape(), whole.bytes()), (&[2, 3][..], &[7, 7, 7, 9, 9, 9][..]));
    }
}
