//! What the samples of a robot's depth camera mean, as lerobot stores them.

use serde::{Deserialize, Serialize};

/// Prepared folders store it, so the names in it are part of their format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DepthScale(Meaning);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Meaning {
    Metres,
    Millimetres,
    /// Floats are metres and whole numbers millimetres, as lerobot takes them when it records.
    ByType,
    /// A code stands for `code * step + offset`: metres, or with a `shift`, the logarithm of their sum with it.
    Codes {
        step: f32,
        offset: f32,
        shift: Option<f32>,
        nearest: f32,
        farthest: f32,
    },
}

#[cfg_attr(not(feature = "parquet"), allow(dead_code))]
impl DepthScale {
    /// For images, by their `depth_unit`. `None` if that is an unknown one.
    pub fn in_unit(unit: Option<&str>) -> Option<Self> {
        match unit {
            Some("m") => Some(Self(Meaning::Metres)),
            Some("mm") => Some(Self(Meaning::Millimetres)),
            Some(_) => None,
            None => Some(Self(Meaning::ByType)),
        }
    }

    /// For a video's 12-bit codes, which are logarithmic if there is a shift. All are in metres. `None` if they span
    /// no distances.
    pub fn of_codes(nearest: f64, farthest: f64, shift: Option<f64>) -> Option<Self> {
        const HIGHEST_CODE: f64 = 4095.0;
        let [first, last] = [nearest, farthest].map(|metres| shift.map_or(metres, |shift| (metres + shift).ln()));
        let step = ((last - first) / HIGHEST_CODE) as f32;
        let shift = shift.map(|shift| shift as f32);
        let codes =
            Meaning::Codes { step, offset: first as f32, shift, nearest: nearest as f32, farthest: farthest as f32 };
        (step > 0.0 && step.is_finite()).then_some(Self(codes))
    }

    /// In 32 bits at each step, as lerobot's `dequantize_depth` works.
    pub fn metres(&self, sample: f32, is_float: bool) -> f32 {
        match self.0 {
            Meaning::Metres => sample,
            Meaning::ByType if is_float => sample,
            Meaning::Millimetres | Meaning::ByType => sample / 1000.0,
            Meaning::Codes { step, offset, shift, nearest, farthest } => {
                let level = sample * step + offset;
                shift.map_or(level, |shift| level.exp() - shift).max(nearest).min(farthest)
            }
        }
    }
}
