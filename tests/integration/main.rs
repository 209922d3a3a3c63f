//! All integration tests, in one binary, because linking against libtorch is slow.

mod audio;
mod catalog;
mod corpus;
mod damage;
mod launchers;
mod real_videos;
#[cfg(feature = "remote")]
mod remote;
mod support;
