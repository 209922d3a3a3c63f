//! Builds the index of a file.
