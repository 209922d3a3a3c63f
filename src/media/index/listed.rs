//! What a scan knows of a packet before frames are put in order.

use super::Role;

/// A packet as the scan found it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Listed {
    pub pts: Option<i64>,
    pub dts: Option<i64>,
    pub duration: i64,
    pub role: Role,
    /// Decoding it gives a picture.
    pub has_picture: bool,
    /// An MPEG B-frame, which is shown as soon as it is decoded.
    pub is_b_frame: bool,
    /// Its headers cannot be read.
    pub is_garbage: bool,
}

impl Listed {
    pub fn is_shown(&self) -> bool {
        self.has_picture && !self.role.is_trimmed
    }
}
