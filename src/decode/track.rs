//! The former place of [`Track`].

pub(super) use crate::av::Track;
