//! Checks a value as it is read, so that the error has its line.

use crate::base::error::Result;

pub(super) fn checked<T, E: serde::de::Error>(value: T, check: impl FnOnce(&T) -> Result<()>) -> Result<Option<T>, E> {
    check(&value).map_err(E::custom)?;
    Ok(Some(value))
}
