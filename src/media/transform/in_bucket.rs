//! Gives a transform the size of a bucket.

use super::{Step, Transform};

impl Transform {
    /// The step that sets its size sets this one instead, without stretching the picture unless it is `resize`. With no
    /// such step, or a crop at a stated place, the result is scaled to cover the size.
    pub(crate) fn with_size(&self, size: [usize; 2]) -> Self {
        let mut steps = self.steps.clone();
        let last = steps.iter().rposition(|step| !matches!(step, Step::Flip(_) | Step::Jitter(_)));
        let earlier = &steps[..last.unwrap_or(0)];
        let covering = Step::Covering { size, may_shrink: !earlier.iter().any(Step::chooses_scale) };
        let replacement = match last.map(|last| &steps[last]) {
            Some(Step::Resize(_)) => vec![Step::Resize(size)],
            Some(Step::Letterbox(_)) => vec![Step::Letterbox(size)],
            Some(Step::Cover(_)) => vec![Step::Cover(size)],
            Some(Step::CenterCrop(_)) => vec![covering, Step::CenterCrop(size)],
            Some(Step::RandomCrop(_)) => vec![covering, Step::RandomCrop(size)],
            Some(Step::ThreeCrop(_)) => vec![covering, Step::ThreeCrop(size)],
            Some(&Step::RandomResizedCrop { size: own, area, aspect }) => {
                let widening = (size[0] * own[1]) as f64 / (size[1] * own[0]) as f64;
                vec![Step::RandomResizedCrop { size, area, aspect: aspect.map(|ratio| ratio * widening) }]
            }
            _ => return self.clone().cover((size[0], size[1])),
        };
        steps.splice(last.map_or(0..0, |last| last..last + 1), replacement);
        Self { steps, ..self.clone() }
    }
}

impl Step {
    fn chooses_scale(&self) -> bool {
        let is_crop = matches!(self, Self::Crop(..) | Self::CenterCrop(_) | Self::RandomCrop(_) | Self::ThreeCrop(_));
        !is_crop && !matches!(self, Self::SquarePixels | Self::Flip(_) | Self::Jitter(_))
    }
}
