//! How many faults are acceptable.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::error::{Error, Result, require};

/// How many faults are acceptable. One more is a [`TooManyFaults`](crate::ErrorKind::TooManyFaults) error.
///
/// As text it is `strict`, `unlimited`, a count such as `3`, or a share such as `5%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Tolerance {
    /// None.
    Strict,
    /// Up to this many.
    Count(usize),
    /// Up to this share of the total, from 0 to 1, rounded down.
    Fraction(f64),
    /// Any number.
    Unlimited,
}

impl Tolerance {
    /// Whether `faults` out of `total` are acceptable.
    pub fn allows(self, faults: usize, total: usize) -> bool {
        match self {
            Self::Strict => faults == 0,
            Self::Count(count) => faults <= count,
            // The margin keeps 0.29 * 100 from falling just short of 29.
            Self::Fraction(share) => faults as f64 <= share * total as f64 * (1.0 + 1e-12),
            Self::Unlimited => true,
        }
    }

    pub(crate) fn validated(self) -> Result<Self> {
        if let Self::Fraction(share) = self {
            require!((0.0..=1.0).contains(&share), "a tolerance must be from 0% to 100%, not {self}");
        }
        Ok(self)
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Strict => f.write_str("strict"),
            Self::Count(count) => write!(f, "{count}"),
            Self::Fraction(share) => write!(f, "{}%", (share * 1e11).round() / 1e9),
            Self::Unlimited => f.write_str("unlimited"),
        }
    }
}

impl FromStr for Tolerance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = match (text, text.strip_suffix('%')) {
            ("strict", _) => Some(Self::Strict),
            ("unlimited", _) => Some(Self::Unlimited),
            (_, Some(percent)) => percent.trim().parse().ok().map(|percent: f64| Self::Fraction(percent / 100.0)),
            (_, None) => text.parse().ok().map(Self::Count),
        };
        let hint = "use strict, unlimited, a count such as 3, or a share such as 5%";
        parsed.ok_or_else(|| Error::argument(format!("`{text}` is not a tolerance: {hint}")))?.validated()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected \"strict\", \"unlimited\", a count, or a share such as \"5%\"")]
enum Written {
    Count(usize),
    Text(String),
    /// For a share such as a third, which a percentage would round.
    Exact {
        fraction: f64,
    },
}

impl<'de> Deserialize<'de> for Tolerance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tolerance = match Written::deserialize(deserializer)? {
            Written::Count(count) => Ok(Self::Count(count)),
            Written::Text(text) => text.parse(),
            Written::Exact { fraction } => Self::Fraction(fraction).validated(),
        };
        tolerance.map_err(serde::de::Error::custom)
    }
}

impl Serialize for Tolerance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.to_string();
        let written = match *self {
            Self::Count(count) => Written::Count(count),
            Self::Fraction(fraction) if text.parse().ok() != Some(*self) => Written::Exact { fraction },
            _ => Written::Text(text),
        };
        written.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_whole_percentage_allows_exactly_its_share() {
        for percent in 0..=100 {
            let tolerance: Tolerance = format!("{percent}%").parse().unwrap();
            assert!(tolerance.allows(percent, 100) && !tolerance.allows(percent + 1, 100), "{percent}");
            assert_eq!(tolerance.to_string(), format!("{percent}%"));
        }
    }

    #[test]
    fn ambiguous_text_is_refused() {
        for text in ["0.5", "-1", "101%", "nan%", "", "none"] {
            assert!(text.parse::<Tolerance>().is_err(), "{text}");
        }
    }
}
