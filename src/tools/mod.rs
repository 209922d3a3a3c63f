//! What is done with a dataset beside training on it.

pub(crate) mod accuracy;
#[cfg(feature = "cli")]
pub(crate) mod command;
#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod overlap;
pub(crate) mod prepare;
pub(crate) mod preview;
