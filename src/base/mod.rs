//! What all the rest stands on: errors, time, sizes, limits, sources, random numbers, arrays and threads.

pub(crate) mod array;
pub(crate) mod atomic_file;
pub(crate) mod column;
pub(crate) mod downmix;
pub(crate) mod draws;
pub(crate) mod error;
pub(crate) mod hdr;
pub(crate) mod interrupt;
pub(crate) mod limits;
pub(crate) mod machine;
pub(crate) mod optional;
pub(crate) mod parallel;
pub(crate) mod process;
pub(crate) mod shared_lock;
pub(crate) mod size;
pub(crate) mod source;
pub(crate) mod spill;
pub(crate) mod stats;
pub(crate) mod time;
pub(crate) mod tolerance;
pub(crate) mod workers;
