//! Amounts of memory and disk, as people write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::base::error::{Error, Result};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct ByteSize(pub u64);

impl ByteSize {
    /// For a plain number that may be written as a size.
    pub(crate) fn deserialize_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        Self::deserialize(deserializer).map(|Self(bytes)| bytes)
    }
}

impl FromStr for ByteSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // To SLURM and most other tools `4G` means GiB, and to `bytesize` GB.
        let lacks_b = text.trim_end().ends_with(|last: char| last.is_alphabetic() && !last.eq_ignore_ascii_case(&'b'));
        match text.trim().parse() {
            Ok(bytesize::ByteSize(bytes)) if !lacks_b => Ok(Self(bytes)),
            _ => Err(Error::argument(format!("`{text}` is not a size: write one such as 500MB or 4GB"))),
        }
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_one_digit = self.0.max(1).ilog10().is_multiple_of(3);
        write!(f, "{:.*}", usize::from(has_one_digit), bytesize::ByteSize(self.0).display().si())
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

    #[test]
    fn sizes_are_shown_with_two_or_three_digits() {
        for (bytes, text) in [(0, "0 B"), (7, "7 B"), (1500, "1.5 kB"), (384_000_000, "384 MB"), (12 << 40, "13 TB")] {
            assert_eq!(ByteSize(bytes).to_string(), text);
        }
    }
}
