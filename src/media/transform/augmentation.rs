//! The steps of a transform that work on the resampled frame, and their random choices.

use std::ops::RangeInclusive;

use super::Transform;
use super::operation::{Augmented, Erasure, Operation};
use super::rand_augment::RandAugment;
use crate::base::draws::Draws;
use crate::base::error::{Result, require};

/// Keeps the sums of a blur within 16 bits.
const MOST_BLUR: f64 = 100.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Augmentation {
    RandAugment(String),
    /// The amounts are of brightness, contrast and saturation.
    Jitter {
        probability: f64,
        amounts: [f64; 3],
        hue: f64,
    },
    Grayscale(f64),
    Blur {
        probability: f64,
        sigma: [f64; 2],
    },
    Erase {
        probability: f64,
        area: [f64; 2],
        aspect: [f64; 2],
    },
}

/// Augmentation. These steps work on 8-bit frames, in the order given, after every crop, resize and flip. Only erasing
/// comes after normalising. Adding one changes none of the transform's other random choices of geometry.
///
/// ```
/// use tch_video::{IMAGENET, Transform};
///
/// let cropped = Transform::new().random_resized_crop(224).random_flip(0.5).normalize(IMAGENET);
/// let video_mae = cropped.clone().rand_augment("rand-m7-n4-mstd0.5-inc1").random_erase(0.25);
/// let moco = cropped.random_color_jitter(0.8, 0.6, 0.6, 0.6, 0.15).random_grayscale(0.2).random_blur(0.5, 0.1..=2.0);
/// ```
impl Transform {
    fn augment(mut self, augmentation: Augmentation) -> Self {
        self.augmentations.push(augmentation);
        self
    }

    /// RandAugment with timm's 15 operations and its configuration string, such as `"rand-m7-n4-mstd0.5-inc1"`.
    ///
    /// Operations, levels and signs hold for a clip; histograms and means are each frame's own. Rotations, shears and
    /// shifts are bicubic, fill with grey, and show in the clip's [`Geometry`](super::Geometry).
    pub fn rand_augment(self, configuration: impl Into<String>) -> Self {
        self.augment(Augmentation::RandAugment(configuration.into()))
    }

    /// With this probability, torchvision's `ColorJitter`: the four changes in a random order. Factors are from
    /// `1 - amount` to `1 + amount`, and contrast turns about each frame's mean. `hue` is as in
    /// [`random_hue`](Self::random_hue).
    pub fn random_color_jitter(
        self,
        probability: f64,
        brightness: f64,
        contrast: f64,
        saturation: f64,
        hue: f64,
    ) -> Self {
        self.augment(Augmentation::Jitter { probability, amounts: [brightness, contrast, saturation], hue })
    }

    /// Turns the colour wheel by up to this share of a turn, either way. The most is 0.5.
    pub fn random_hue(self, amount: f64) -> Self {
        self.random_color_jitter(1.0, 0.0, 0.0, 0.0, amount)
    }

    /// With this probability, sets every channel to the pixel's grey.
    pub fn random_grayscale(self, probability: f64) -> Self {
        self.augment(Augmentation::Grayscale(probability))
    }

    /// With this probability, Pillow's Gaussian blur. `sigma` is its deviation, in the clip's pixels, up to 100.
    pub fn random_blur(self, probability: f64, sigma: RangeInclusive<f64>) -> Self {
        self.augment(Augmentation::Blur { probability, sigma: sigma.into_inner().into() })
    }

    /// With this probability, fills one box with noise in every frame: 2% to a third of the area, with an aspect ratio
    /// from 0.3 to 1 / 0.3.
    ///
    /// The noise is standard normal after normalising. Without [`normalize`](Self::normalize), it has the means and
    /// deviations of [`IMAGENET`](super::IMAGENET), within 0 to 255.
    pub fn random_erase(self, probability: f64) -> Self {
        self.random_erase_with(probability, 0.02..=1.0 / 3.0, 0.3..=1.0 / 0.3)
    }

    /// As [`random_erase`](Self::random_erase). `area` is the box's share of the frame, `aspect` its width over its height.
    pub fn random_erase_with(self, probability: f64, area: RangeInclusive<f64>, aspect: RangeInclusive<f64>) -> Self {
        let [area, aspect] = [area, aspect].map(|range| range.into_inner().into());
        self.augment(Augmentation::Erase { probability, area, aspect })
    }
}

impl Augmentation {
    pub fn check(&self) -> Result<()> {
        let probability = self.probability();
        require!((0.0..=1.0).contains(&probability), "a probability must be from 0 to 1, not {probability}");
        match *self {
            Self::RandAugment(ref configuration) => _ = RandAugment::parse(configuration)?,
            Self::Jitter { amounts, hue, .. } => {
                require!(amounts.iter().all(|it| it.is_finite() && *it >= 0.0), "jitter cannot be {amounts:?}");
                require!((0.0..=0.5).contains(&hue), "a change of hue must be from 0 to 0.5 of a turn, not {hue}");
            }
            Self::Grayscale(_) => {}
            Self::Blur { sigma: sigma @ [low, high], .. } => {
                require!(
                    0.0 <= low && low <= high && high <= MOST_BLUR,
                    "a blur's sigma must be a range within 0 to {MOST_BLUR}, not {sigma:?}"
                );
            }
            Self::Erase { area, aspect, .. } => {
                let is_range = |[low, high]: [f64; 2]| 0.0 < low && low <= high && high.is_finite();
                require!(
                    is_range(area) && area[1] <= 1.0,
                    "an erased area must be a range within 0 to 1, not {area:?}"
                );
                require!(is_range(aspect), "an erased box's aspect ratio must be a positive range, not {aspect:?}");
            }
        }
        Ok(())
    }

    pub fn is_random(&self) -> bool {
        let is_always_alike = match *self {
            Self::Grayscale(_) => true,
            Self::Blur { sigma: [low, high], .. } => low == high,
            _ => false,
        };
        self.probability() > 0.0 && (self.probability() < 1.0 || !is_always_alike)
    }

    fn probability(&self) -> f64 {
        match *self {
            Self::RandAugment(_) => 1.0,
            Self::Jitter { probability, .. } | Self::Grayscale(probability) => probability,
            Self::Blur { probability, .. } | Self::Erase { probability, .. } => probability,
        }
    }

    /// Makes this step's choices for a clip of this size.
    pub fn draw(&self, size: [usize; 2], draws: &mut Draws, clip: &mut Augmented) -> Result<()> {
        if draws.between(0.0, 1.0) >= self.probability() {
            return Ok(());
        }
        match *self {
            Self::RandAugment(ref configuration) => {
                RandAugment::parse(configuration)?.draw(size, draws, &mut clip.operations)
            }
            Self::Jitter { amounts, hue, .. } => clip.operations.extend(draw_jitter(amounts, hue, draws)),
            Self::Grayscale(_) => clip.operations.push(Operation::Saturation(0.0)),
            Self::Blur { sigma: [low, high], .. } => {
                clip.operations.push(Operation::Blur(draws.between(low, high) as f32))
            }
            Self::Erase { area, aspect, .. } => clip.erasures.extend(draw_erasure(size, area, aspect, draws)),
        }
        Ok(())
    }
}

fn draw_jitter(amounts: [f64; 3], hue: f64, draws: &mut Draws) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (amount, operation) in
        amounts.into_iter().zip([Operation::Brightness, Operation::Contrast, Operation::Saturation])
    {
        if amount > 0.0 {
            operations.push(operation(draws.between((1.0 - amount).max(0.0), 1.0 + amount) as f32));
        }
    }
    if hue > 0.0 {
        operations.push(Operation::Hue(draws.between(-hue, hue) as f32));
    }
    for last in 1..operations.len() {
        operations.swap(last, draws.up_to(last));
    }
    operations
}

/// `None` if no box is found that is smaller than the frame both ways.
fn draw_erasure(size: [usize; 2], area: [f64; 2], aspect: [f64; 2], draws: &mut Draws) -> Option<Erasure> {
    const TRIES: usize = 100;
    for _ in 0..TRIES {
        let pixels = size[0] as f64 * size[1] as f64 * draws.between(area[0], area[1]);
        let ratio = draws.between(aspect[0].ln(), aspect[1].ln()).exp();
        let [width, height] = [pixels * ratio, pixels / ratio].map(|square| square.sqrt().round() as usize);
        if width < size[0] && height < size[1] {
            let left = draws.up_to(size[0] - width);
            let top = draws.up_to(size[1] - height);
            return Some(Erasure { columns: left..left + width, rows: top..top + height, noise_seed: draws.bits() });
        }
    }
    None
}
