//! The kinds of high dynamic range.

use std::fmt;

/// The transfer curve of a video with a high dynamic range. Without tone mapping, both look washed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Hdr {
    /// Hybrid log-gamma, which phones and broadcasters use.
    Hlg,
    /// The perceptual quantiser of HDR10.
    Pq,
}

impl Hdr {
    /// By the codes of H.273.
    pub(crate) fn from_transfer(code: i32) -> Option<Self> {
        match code {
            16 => Some(Self::Pq),
            18 => Some(Self::Hlg),
            _ => None,
        }
    }
}

impl fmt::Display for Hdr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hlg => "HLG",
            Self::Pq => "PQ",
        })
    }
}
