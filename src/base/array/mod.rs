//! Plain arrays, which are all that the engine gives. A front end wraps their memory.
#![allow(unsafe_code)]

mod dtype;
mod framework;
mod memory;
mod pad;
mod stack;

use std::any::Any;
use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

pub use dtype::{Dtype, Scalar};
pub use framework::{Destination, Framework};
pub use memory::Allocator;
pub(crate) use memory::{Heap, Recycler};
pub(crate) use pad::Filling;
pub(crate) use stack::Stack;

use crate::base::error::{Result, require};

/// Numbers of one type, in row-major order and without gaps. Clones share the memory.
///
/// ```
/// use tch_video::engine::{Array, Dtype};
///
/// let array = Array::from_slice(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?.reshaped(&[2, 3]);
/// assert_eq!((array.shape(), array.dtype()), (&[2, 3][..], Dtype::F32));
/// assert_eq!(array.select(1, &[2, 0])?.values::<f32>(), Some(&[3.0, 1.0, 6.0, 4.0][..]));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    span: Arc<Span>,
    shape: Vec<usize>,
    dtype: Dtype,
}

/// Initialised bytes.
struct Span {
    start: NonNull<u8>,
    len: usize,
    /// Nothing outside this span reaches its bytes.
    is_exclusive: bool,
    owner: Box<dyn Any + Send + Sync>,
}

// SAFETY: the owner keeps the bytes alive on any thread, and they are written only through `&mut Span`.
unsafe impl Send for Span {}
// SAFETY: as above.
unsafe impl Sync for Span {}

impl Array {
    /// An array in memory that belongs to it alone, for an [`Allocator`].
    ///
    /// # Safety
    ///
    /// While `owner` lives, `start` must point to initialised bytes for all the elements, which nothing else uses.
    pub unsafe fn owning(start: *mut u8, shape: &[usize], dtype: Dtype, owner: impl Any + Send + Sync) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { Self::at(start, shape, dtype, Box::new(owner), true) }
    }

    /// A view of another library's memory, for a [`Framework`]. The engine never writes to it.
    ///
    /// # Safety
    ///
    /// While `owner` lives, `start` must point to initialised bytes for all the elements. They must not change while
    /// the array is being read.
    pub unsafe fn viewing(start: *const u8, shape: &[usize], dtype: Dtype, owner: impl Any + Send + Sync) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { Self::at(start.cast_mut(), shape, dtype, Box::new(owner), false) }
    }

    unsafe fn at(
        start: *mut u8,
        shape: &[usize],
        dtype: Dtype,
        owner: Box<dyn Any + Send + Sync>,
        is_exclusive: bool,
    ) -> Self {
        // An empty array may have no address, but even an empty slice must be aligned.
        let start = NonNull::new(start).unwrap_or(NonNull::<u128>::dangling().cast());
        let span = Span { start, len: dtype.bytes_of(shape), is_exclusive, owner };
        Self { span: Arc::new(span), shape: shape.to_vec(), dtype }
    }

    /// A copy of these values, with one dimension.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn from_slice<S: Scalar>(values: &[S]) -> Result<Self> {
        let mut array = Heap.allocate(&[values.len()], S::DTYPE)?;
        array.bytes_mut()?.copy_from_slice(bytemuck::cast_slice(values));
        Ok(array)
    }

    /// The length of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// Where the elements start. It stays valid while this array or a clone lives.
    pub fn as_ptr(&self) -> *mut u8 {
        self.span.start.as_ptr()
    }

    /// The elements, in this machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a span's bytes are initialised, and writing them needs the only clone.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.span.len) }
    }

    /// The elements. `None` if they are of another type.
    pub fn values<S: Scalar>(&self) -> Option<&[S]> {
        bytemuck::checked::try_cast_slice(self.bytes()).ok().filter(|_| self.dtype == S::DTYPE)
    }

    /// The elements, to be changed. If their memory is shared, the array first takes a copy.
    ///
    /// # Errors
    ///
    /// If there is no memory for the copy.
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        if !self.is_unshared() {
            *self = self.copied(&Heap)?;
        }
        // SAFETY: the bytes are initialised, and nothing but this borrow reaches them.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.span.len) })
    }

    /// The same elements in another shape.
    ///
    /// # Panics
    ///
    /// If that has another number of elements.
    #[must_use]
    pub fn reshaped(self, shape: &[usize]) -> Self {
        assert_eq!(self.dtype.bytes_of(shape), self.span.len, "{:?} cannot become {shape:?}", self.shape);
        Self { shape: shape.to_vec(), ..self }
    }

    /// A copy with only these positions along one dimension, in this order.
    ///
    /// # Errors
    ///
    /// If the array lacks the dimension or one of the positions.
    pub fn select(&self, dimension: usize, positions: &[usize]) -> Result<Self> {
        let len = self.shape.get(dimension).copied().filter(|&len| positions.iter().all(|&it| it < len));
        require!(
            len.is_some(),
            "an array of shape {:?} has no positions {positions:?} in dimension {dimension}",
            self.shape
        );
        let mut shape = self.shape.clone();
        shape[dimension] = positions.len();
        let mut selected = Heap.allocate(&shape, self.dtype)?;
        let item = self.dtype.bytes_of(&shape[dimension + 1..]);
        if selected.span.len > 0 {
            let blocks = self.bytes().chunks_exact(item * self.shape[dimension]);
            let items = blocks.flat_map(|block| positions.iter().map(|&position| &block[position * item..][..item]));
            for (place, item) in selected.bytes_mut()?.chunks_exact_mut(item).zip(items) {
                place.copy_from_slice(item);
            }
        }
        Ok(selected)
    }

    /// What keeps the memory alive, if it is of this type.
    pub fn owner<Owner: Any>(&self) -> Option<&Owner> {
        self.span.owner.downcast_ref()
    }

    /// A copy in this allocator's memory.
    ///
    /// # Errors
    ///
    /// If the allocator fails.
    pub fn copied(&self, allocator: &dyn Allocator) -> Result<Self> {
        Self::joined(std::slice::from_ref(self), &self.shape, allocator)
    }

    /// A copy of the parts' elements, end to end. They must have one type, and fill the shape.
    pub(crate) fn joined(parts: &[Self], shape: &[usize], allocator: &dyn Allocator) -> Result<Self> {
        let mut whole = allocator.allocate(shape, parts[0].dtype)?;
        let mut rest = whole.bytes_mut()?;
        for part in parts {
            let place;
            (place, rest) = rest.split_at_mut(part.span.len);
            place.copy_from_slice(part.bytes());
        }
        assert!(rest.is_empty());
        Ok(whole)
    }

    pub(crate) fn has_form_of(&self, other: &Self) -> bool {
        self.shape == other.shape && self.dtype == other.dtype
    }

    fn is_unshared(&mut self) -> bool {
        Arc::get_mut(&mut self.span).is_some_and(|span| span.is_exclusive)
    }
}

impl PartialEq for Array {
    /// Bit for bit.
    fn eq(&self, other: &Self) -> bool {
        self.has_form_of(other) && self.bytes() == other.bytes()
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?}, {:?})", self.shape, self.dtype)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_never_shows_in_a_clone_or_in_foreign_memory() {
        let original = Array::from_slice(&[1u8, 2]).unwrap();
        // SAFETY: the clone keeps the two bytes alive.
        let view = unsafe { Array::viewing(original.as_ptr(), &[2], Dtype::U8, original.clone()) };
        for mut other in [original.clone(), view] {
            other.bytes_mut().unwrap()[0] = 9;
            assert_eq!((other.bytes(), original.bytes()), (&[9, 2][..], &[1, 2][..]));
        }
    }

    #[test]
    fn selecting_equals_indexing() {
        let shape = [2, 3, 4];
        let array = Array::from_slice(&(0..24).collect::<Vec<i64>>()).unwrap().reshaped(&shape);
        for dimension in 0..3 {
            let positions = [1, 0, 1];
            let indices = |own: usize| if own == dimension { positions.to_vec() } else { (0..shape[own]).collect() };
            let mut expected = Vec::new();
            for a in indices(0) {
                for b in indices(1) {
                    expected.extend(indices(2).into_iter().map(|c| (a * 12 + b * 4 + c) as i64));
                }
            }
            assert_eq!(array.select(dimension, &positions).unwrap().values(), Some(&expected[..]));
        }
        assert!(array.select(0, &[2]).is_err() && array.select(3, &[0]).is_err());
        assert_eq!(array.select(1, &[]).unwrap().shape(), [2, 0, 4]);
    }
}
