//! `tch_video._native`: the engine's types for the Python package. It converts values, and holds no rule of its own.

mod accuracy;
mod audio;
mod batch;
mod calls;
mod catalog;
mod dataset;
mod dlpack;
mod entry;
mod errors;
mod exit;
mod geometry;
mod hooks;
mod logs;
mod source;
mod tools;
mod values;
mod video;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::accuracy::Accuracy;
    #[pymodule_export]
    use crate::audio::read_audio;
    #[pymodule_export]
    use crate::batch::{Batch, ClipInfo};
    #[pymodule_export]
    use crate::catalog::Catalog;
    #[pymodule_export]
    use crate::dataset::{Builder, Dataset, Epoch, Epochs, Request, rank_from_env};
    #[pymodule_export]
    use crate::dlpack::Array;
    #[pymodule_export]
    use crate::entry::Entry;
    #[pymodule_export]
    use crate::exit::begin_exit;
    #[pymodule_export]
    use crate::geometry::{Geometry, anchor_indices, budget_size, constants, window_indices};
    #[pymodule_export]
    use crate::hooks::Sample;
    #[pymodule_export]
    use crate::source::Source;
    #[pymodule_export]
    use crate::tools::{Preview, Writer, prepare, run_command, write_video};
    #[pymodule_export]
    use crate::video::{Cursor, Video};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
