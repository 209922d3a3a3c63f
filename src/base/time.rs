//! Converting between seconds and a stream's integer ticks.

use serde::{Deserialize, Serialize};

/// Times this close count as equal, so that 0.28 s at 25 fps is frame 7 despite rounding.
pub(crate) const SNAP_SECONDS: f64 = 1e-6;

/// The length of a tick: `numerator / denominator` seconds. Both are positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TimeBase {
    pub numerator: i32,
    pub denominator: i32,
}

impl TimeBase {
    pub fn new(numerator: i32, denominator: i32) -> Option<Self> {
        (numerator > 0 && denominator > 0).then_some(Self { numerator, denominator })
    }

    pub fn seconds(self, ticks: i64) -> f64 {
        ticks as f64 * f64::from(self.numerator) / f64::from(self.denominator)
    }

    pub fn ticks(self, seconds: f64) -> f64 {
        seconds * f64::from(self.denominator) / f64::from(self.numerator)
    }

    pub fn tick_at_or_after(self, seconds: f64) -> i64 {
        self.ticks(seconds - SNAP_SECONDS).ceil() as i64
    }

    pub fn tick_at_or_before(self, seconds: f64) -> i64 {
        self.ticks(seconds + SNAP_SECONDS).floor() as i64
    }
}
