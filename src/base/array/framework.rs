//! What a front end supplies.

use std::ops::Range;
use std::sync::Arc;

use super::{Allocator, Array};
use crate::base::error::Result;

/// The array type of a front end. The engine's types are generic over it.
///
/// Its methods are for the engine alone. They share memory, which a framework's own calls could then change or free under
/// a borrowed [`Array`]; the engine borrows none while the user's code runs.
pub trait Framework: Sized + Send + 'static {
    /// Takes an array over, without a copy where it can.
    ///
    /// # Errors
    ///
    /// If the framework fails.
    #[doc(hidden)]
    fn from_array(array: Array) -> Result<Self>;

    /// The same values, in the same memory where they can be.
    ///
    /// # Errors
    ///
    /// If their type has no [`Dtype`](super::Dtype), or the framework fails.
    #[doc(hidden)]
    fn to_array(&self) -> Result<Array>;

    /// The length of each dimension. A framework can override this and [`part`](Self::part), so that an array on a
    /// GPU is fetched a piece at a time.
    ///
    /// # Errors
    ///
    /// If the framework fails.
    #[doc(hidden)]
    fn lengths(&self) -> Result<Vec<usize>> {
        Ok(self.to_array()?.shape().to_vec())
    }

    /// The values at these positions along one dimension.
    ///
    /// # Errors
    ///
    /// As [`to_array`](Self::to_array), or if there are no such positions.
    #[doc(hidden)]
    fn part(&self, dimension: usize, positions: Range<usize>) -> Result<Array> {
        self.to_array()?.select(dimension, &positions.collect::<Vec<_>>())
    }
}

impl Framework for Array {
    fn from_array(array: Array) -> Result<Self> {
        Ok(array)
    }

    fn to_array(&self) -> Result<Array> {
        Ok(self.clone())
    }
}

/// Somewhere other than main memory that a dataset delivers its batches to, such as a GPU.
pub trait Destination<T>: Send + Sync {
    /// The memory that batches should be made in. By default it is the dataset's own.
    fn allocator(&self) -> Option<Arc<dyn Allocator>> {
        None
    }

    /// Sends one array of a batch there. A small one may be from another allocator.
    ///
    /// # Errors
    ///
    /// If the framework fails.
    fn deliver(&self, array: Array) -> Result<T>;
}
