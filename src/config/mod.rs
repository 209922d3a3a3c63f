//! `datasets.toml`.
