//! What is done with a dataset beside training on it.

#[cfg(fuzzing)]
pub mod fuzzing;
pub(crate) mod overlap;
pub(crate) mod prepare;
pub(crate) mod preview;
