//! Amounts of memory and disk, as people write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};

const DECIMAL_UNITS: [(&str, f64); 5] = [("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0)];

/// A number of bytes. As text it is a number and a unit: `MB`, `GB` and `TB` count in thousands, and
/// `MiB`, `GiB` and `TiB` in 1,024s.
///
/// ```
/// use tch_video::ByteSize;
///
/// assert_eq!("1.5GB".parse::<ByteSize>()?, ByteSize(1_500_000_000));
/// assert_eq!(ByteSize(384_000_000).to_string(), "384 MB");
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let binary_units = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10), ("", 0)];
        let mut units = DECIMAL_UNITS.into_iter().chain(binary_units.map(|(name, bits)| (name, 2f64.powi(bits))));
        match (number.trim().parse::<f64>(), units.find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))) {
            (Ok(number), Some((_, factor))) if number >= 0.0 => Ok(Self((number * factor).round() as u64)),
            _ => Err(Error::argument(format!("`{text}` is not a size: write one such as 500MB or 4GB"))),
        }
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.0 as f64;
        let (name, factor) = DECIMAL_UNITS.into_iter().find(|&(_, factor)| bytes >= factor).unwrap_or(("B", 1.0));
        let decimals = usize::from(factor > 1.0 && bytes < 10.0 * factor);
        write!(f, "{:.decimals$} {name}", bytes / factor)
    }
}

impl<'de> Deserialize<'de> for ByteSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a size such as \"500MB\" or \"4GB\", or a number of bytes")]
        enum Written {
            Bytes(u64),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Bytes(bytes) => Ok(Self(bytes)),
            Written::Text(text) => text.parse().map_err(serde::de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in [("4GB", 4_000_000_000), ("384 mb", 384_000_000), (".5GiB", 1 << 29), ("4096", 4096)] {
            assert_eq!(text.parse::<ByteSize>().unwrap(), ByteSize(bytes));
        }
        for text in ["", "GB", "-1GB", "4G", "1,5GB", "nan", "4 GB more"] {
            assert!(text.parse::<ByteSize>().is_err(), "{text}");
        }
    }
}
