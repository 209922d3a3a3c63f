//! `datasets.toml`, and opening a dataset by a name that may be one of its own.

mod dataset;
mod file;
mod open;
