//! What a front end supplies.

use std::sync::Arc;

use super::{Allocator, Array};
use crate::base::error::Result;

/// The array type of a front end. The engine's types are generic over it.
pub trait Framework: Sized + Send + 'static {
    /// Takes an array over, without a copy where it can.
    ///
    /// # Errors
    ///
    /// If the framework fails.
    fn from_array(array: Array) -> Result<Self>;

    /// The same values, in the same memory where they can be.
    ///
    /// # Errors
    ///
    /// If their type has no [`Dtype`](super::Dtype), or the framework fails.
    fn to_array(&self) -> Result<Array>;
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
