//! The tch front end.

pub(crate) mod accuracy;
