//! Video for tch-rs training loops.

mod atomic_file;
mod error;
mod interrupt;
mod limits;
mod source;
mod time;
mod tolerance;

pub use error::{Error, ErrorKind, Result};
pub use limits::Limits;
pub use source::Source;
pub use tch;
pub use tolerance::Tolerance;
