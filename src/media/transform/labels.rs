//! What a view of labels does with a video's samples, in place of all that concerns colour.

use super::{Color, Element, Filter, Step, Transform};
use crate::base::array::Dtype;
use crate::base::error::{Error, Result, require};
use crate::media::depth::DepthScale;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LabelRule {
    /// `I64`, `F32` or `U8`.
    pub dtype: Dtype,
    /// For the pixels that show none of the video's.
    pub ignore: f64,
    /// Turns the samples into metres.
    pub depth: Option<DepthScale>,
}

impl LabelRule {
    /// What torch's losses pass over by default. No stored id has it.
    const IGNORE_INDEX: f64 = -100.0;

    pub fn new(element: Option<Element>, ignore: Option<f64>, is_depth: bool) -> Result<Self> {
        let (dtype, usual_ignore) = match (element, is_depth) {
            // As a sensor marks a pixel without a reading.
            (None | Some(Element::F32), true) => (Dtype::F32, 0.0),
            (Some(_), true) => return Err(Error::argument("depth comes in metres, as Float: drop its dtype")),
            (None, false) => (Dtype::I64, Self::IGNORE_INDEX),
            (Some(Element::F32), false) => (Dtype::F32, Self::IGNORE_INDEX),
            (Some(Element::U8), false) => (Dtype::U8, 255.0),
            (Some(Element::F16 | Element::Bf16), false) => {
                return Err(Error::argument(
                    "16-bit floats would round labels: drop its dtype, or take Float or Uint8",
                ));
            }
        };
        let ignore = ignore.unwrap_or(usual_ignore);
        let is_kept = match dtype {
            Dtype::I64 => ignore == ignore as i64 as f64,
            Dtype::U8 => ignore == f64::from(ignore as u8),
            _ => true,
        };
        require!(is_kept, "its ignore_value of {ignore} does not fit in {dtype:?}");
        Ok(Self { dtype, ignore, depth: None })
    }
}

impl Transform {
    /// Its crops, resizes and flips alone, for one channel in the layout of `pictures`.
    pub(crate) fn for_labels(&self, pictures: &Self) -> Self {
        Self {
            steps: self.steps.iter().filter(|step| !matches!(step, Step::Jitter(_))).cloned().collect(),
            filter: Some(Filter::Nearest),
            color: Color::Gray,
            layout: pictures.layout,
            refused_dtype: self.refused_dtype.clone(),
            ..Self::default()
        }
    }
}
