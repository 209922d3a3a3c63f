//! Paths and URLs, and what their names say. Paths are bytes here, since a file's name need not be text.

pub(crate) mod braces;
mod location;
mod names;
mod split_names;
pub(crate) mod wildcards;

pub(crate) use self::location::*;
pub(crate) use self::names::*;
pub(crate) use self::split_names::*;
