//! What is done to the pixels of a clip.

mod affine;
mod augmentation;
mod axis;
mod budget;
mod following;
mod format;
mod geometry;
mod in_bucket;
mod labels;
mod look;
mod operation;
mod rand_augment;
mod spelling;

use std::fmt::Debug;
use std::ops::RangeInclusive;

pub(crate) use affine::Affine;
use augmentation::Augmentation;
pub(crate) use axis::Axis;
pub use budget::{PixelBudget, QWEN2_5_VL};
use format::LONGEST_SIDE;
pub use format::{Color, Filter, IMAGENET, KINETICS, Layout, Normalization, OPENAI_CLIP, Size, UNIT_RANGE};
pub(crate) use format::{Element, GRAY_WEIGHTS, PixelFormat};
pub use geometry::Geometry;
pub(crate) use labels::LabelRule;
pub(crate) use look::{ColorMap, Look};
pub(crate) use operation::Operation;

use crate::base::array::Dtype;
use crate::base::draws::{Purpose, Seed};
use crate::base::error::{Error, ErrorKind, Result, require};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    SquarePixels,
    /// Later crops that choose their own place start at multiples of this many of the source's pixels.
    Grid([usize; 2]),
    Resize([usize; 2]),
    Width(usize),
    Height(usize),
    ShortSide(usize, usize),
    Letterbox([usize; 2]),
    Cover([usize; 2]),
    /// The scaling of `Cover` alone.
    Covering {
        size: [usize; 2],
        may_shrink: bool,
    },
    PixelBudget {
        budget: PixelBudget,
        frames: usize,
    },
    Crop([usize; 2], [usize; 2]),
    CenterCrop([usize; 2]),
    RandomCrop([usize; 2]),
    ThreeCrop([usize; 2]),
    RandomResizedCrop {
        size: [usize; 2],
        area: [f64; 2],
        aspect: [f64; 2],
    },
    Flip(f64),
    Jitter([f64; 3]),
}

/// Resizing, cropping, colour changes, augmentation and the output's type.
///
/// Crops, resizes and flips apply in the order given, and the source is resampled once. Then come
/// [`color_jitter`](Self::color_jitter), augmentation such as [`rand_augment`](Self::rand_augment), and normalisation.
/// Random choices are made once for each clip. Arguments are checked when the transform is used.
///
/// ```
/// use tch_video::{KINETICS, Transform};
///
/// let training = Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS);
/// let evaluation = Transform::new().short_side(256).three_crop(256).normalize(KINETICS);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transform {
    pub(crate) steps: Vec<Step>,
    augmentations: Vec<Augmentation>,
    pub(crate) filter: Option<Filter>,
    padding_color: [u8; 3],
    pub(crate) normalization: Option<Normalization>,
    pub(crate) color: Color,
    layout: Layout,
    pub(crate) element: Option<Element>,
    /// The name of an element type that was asked for, and that pixels cannot have.
    refused_dtype: Option<String>,
}

impl Transform {
    /// Leaves frames as they are: RGB, CTHW, `f32` from 0 to 255.
    pub fn new() -> Self {
        Self::default()
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Stretches or squeezes the width of a video with non-square pixels, as a player does.
    pub fn square_pixels(self) -> Self {
        self.then(Step::SquarePixels)
    }

    /// Scales to exactly this size.
    pub fn resize(self, size: impl Into<Size>) -> Self {
        self.then(Step::Resize(size.into().0))
    }

    /// Scales so that the shorter side has this length. The longer is rounded down.
    pub fn short_side(self, length: usize) -> Self {
        self.random_short_side(length..=length)
    }

    /// As [`short_side`](Self::short_side), with a random length.
    pub fn random_short_side(self, lengths: RangeInclusive<usize>) -> Self {
        self.then(Step::ShortSide(*lengths.start(), *lengths.end()))
    }

    /// Scales to fit inside this size, and pads the rest evenly on both sides.
    pub fn letterbox(self, size: impl Into<Size>) -> Self {
        self.then(Step::Letterbox(size.into().0))
    }

    /// Scales to the smallest size that covers this one, and keeps the middle.
    pub fn cover(self, size: impl Into<Size>) -> Self {
        self.then(Step::Cover(size.into().0))
    }

    /// Scales to the size that a budget such as [`QWEN2_5_VL`] gives for the video and the clip's length.
    pub fn pixel_budget(self, budget: PixelBudget) -> Self {
        self.then(Step::PixelBudget { budget, frames: 1 })
    }

    /// The red, green and blue of [`letterbox`](Self::letterbox) padding. The default is black.
    pub fn padding_color(mut self, rgb: [u8; 3]) -> Self {
        self.padding_color = rgb;
        self
    }

    /// Keeps the box whose top left corner is at `x`, `y`.
    pub fn crop(self, x: usize, y: usize, size: impl Into<Size>) -> Self {
        self.then(Step::Crop([x, y], size.into().0))
    }

    /// Keeps the middle, as torchvision does.
    pub fn center_crop(self, size: impl Into<Size>) -> Self {
        self.then(Step::CenterCrop(size.into().0))
    }

    /// Keeps a box at a random place.
    pub fn random_crop(self, size: impl Into<Size>) -> Self {
        self.then(Step::RandomCrop(size.into().0))
    }

    /// Makes three samples of each clip: the start, middle and end of the longer side, as
    /// pytorchvideo's `uniform_crop` does.
    pub fn three_crop(self, size: impl Into<Size>) -> Self {
        self.then(Step::ThreeCrop(size.into().0))
    }

    /// Scales a random box to this size, with torchvision's defaults: 8% to 100% of the area, and
    /// an aspect ratio from 3:4 to 4:3.
    pub fn random_resized_crop(self, size: impl Into<Size>) -> Self {
        self.random_resized_crop_with(size, 0.08..=1.0, 0.75..=4.0 / 3.0)
    }

    /// Scales a random box to this size. `area` is its share of the frame, `aspect` its width over its height.
    pub fn random_resized_crop_with(
        self,
        size: impl Into<Size>,
        area: RangeInclusive<f64>,
        aspect: RangeInclusive<f64>,
    ) -> Self {
        self.then(Step::RandomResizedCrop {
            size: size.into().0,
            area: area.into_inner().into(),
            aspect: aspect.into_inner().into(),
        })
    }

    /// Mirrors left to right with this probability; 1 mirrors always.
    pub fn random_flip(self, probability: f64) -> Self {
        self.then(Step::Flip(probability))
    }

    /// Scales brightness, contrast (about mid-grey) and saturation, in that order, each by a random
    /// factor from `1 - amount` to `1 + amount`.
    pub fn color_jitter(self, brightness: f64, contrast: f64, saturation: f64) -> Self {
        self.then(Step::Jitter([brightness, contrast, saturation]))
    }

    /// Normalises with a preset such as [`KINETICS`], or with your own figures.
    pub fn normalize(mut self, normalization: Normalization) -> Self {
        self.normalization = Some(normalization);
        self
    }

    /// The resampling filter. The default is [`Filter::Bilinear`], and [`Filter::Area`] for anchor windows.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filter = Some(filter);
        self
    }

    /// RGB, grey or both.
    pub fn color(mut self, color: Color) -> Self {
        self.color = color;
        self
    }

    /// The order of the dimensions.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = layout;
        self
    }

    /// The element type: tch's `Float` (the default), `Half`, `BFloat16` or `Uint8`, or the [`Dtype`] of one of those.
    pub fn dtype(mut self, dtype: impl TryInto<Dtype> + Debug) -> Self {
        let name = format!("{dtype:?}");
        let element = dtype.try_into().ok().and_then(Element::of);
        self.element = element;
        self.refused_dtype = element.is_none().then_some(name);
        self
    }

    /// Checks the arguments, and gives the format of the main output.
    pub(crate) fn checked_format(&self) -> Result<PixelFormat> {
        self.normalization.as_ref().map(Normalization::check).transpose()?;
        self.format()
    }

    /// As [`checked_format`](Self::checked_format), whatever the normalisation's figures.
    pub(crate) fn format(&self) -> Result<PixelFormat> {
        self.steps.iter().try_for_each(Step::check)?;
        self.augmentations.iter().try_for_each(Augmentation::check)?;
        let count = |is_kind: fn(&&Step) -> bool| self.steps.iter().filter(is_kind).count();
        require!(count(|step| matches!(step, Step::ThreeCrop(_))) <= 1, "a transform can have only one three_crop");
        require!(count(|step| matches!(step, Step::Jitter(_))) <= 1, "a transform can have only one color_jitter");
        if let Some(name) = &self.refused_dtype {
            return Err(Error::argument(format!("pixels can be Float, Half, BFloat16 or Uint8, not {name}")));
        }
        let element = self.element.unwrap_or_default();
        require!(
            self.normalization.is_none() || element != Element::U8,
            "normalised pixels do not fit in Uint8; drop normalize, or use a float type"
        );
        Ok(PixelFormat { is_gray: self.color == Color::Gray, element, layout: self.layout })
    }

    /// Settles what depends on a clip's length. Until then, a clip is taken to have one frame.
    pub(crate) fn for_frame_count(&self, count: usize) -> Self {
        let mut settled = self.clone();
        for step in &mut settled.steps {
            if let Step::PixelBudget { frames, .. } = step {
                *frames = count;
            }
        }
        settled
    }

    /// With the largest size that its random choices can give.
    pub(crate) fn at_largest(mut self) -> Self {
        for step in &mut self.steps {
            if let Step::ShortSide(least, most) = step {
                *least = *most;
            }
        }
        self
    }

    pub(crate) fn depends_on_frame_count(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::PixelBudget { budget, .. } if budget.depends_on_frame_count()))
    }

    /// Whether pixels come as floats from 0 to 255.
    pub(crate) fn gives_float_levels(&self) -> bool {
        self.normalization.is_none() && self.element != Some(Element::U8)
    }

    /// How many samples each clip gives.
    pub(crate) fn crops(&self) -> usize {
        if self.steps.iter().any(|step| matches!(step, Step::ThreeCrop(_))) { 3 } else { 1 }
    }

    pub(crate) fn is_random(&self) -> bool {
        self.steps.iter().any(Step::is_random) || self.augmentations.iter().any(Augmentation::is_random)
    }

    /// Fails if some random choice would not fit an upright source of this size.
    pub(crate) fn check_fits(&self, source_size: [usize; 2], pixel_aspect: f64) -> Result<()> {
        let mut smallest = self.clone();
        for step in &mut smallest.steps {
            if let Step::ShortSide(least, most) = step {
                *most = *least;
            }
        }
        Look::new(&smallest, source_size, pixel_aspect, 0, &mut Seed::default().draws(Purpose::Transform, 0, 0))
            .map(drop)
    }

    /// Fails if a crop fits no video, because an earlier step has made them all too small.
    pub(crate) fn check_crops(&self) -> Result<()> {
        let sized = self.steps.iter().enumerate().find_map(|(number, step)| Some((number, step.size()?)));
        let Some((number, size)) = sized else { return Ok(()) };
        let later = self.steps[number + 1..].iter().take_while(|step| **step != Step::SquarePixels);
        let rest = Self { steps: later.cloned().collect(), ..self.clone() };
        rest.check_fits(size, 1.0).map_err(|error| error.with_kind(ErrorKind::InvalidArgument))
    }

    /// The output's size, if it is the same for every source.
    pub(crate) fn fixed_size(&self) -> Option<[usize; 2]> {
        self.steps.iter().rev().find(|step| !matches!(step, Step::Flip(_) | Step::Jitter(_)))?.size()
    }
}

impl Step {
    fn is_random(&self) -> bool {
        match *self {
            Self::ShortSide(least, most) => least != most,
            Self::Flip(probability) => probability != 0.0 && probability != 1.0,
            Self::RandomCrop(_) | Self::RandomResizedCrop { .. } | Self::Jitter(_) => true,
            _ => false,
        }
    }

    fn size(&self) -> Option<[usize; 2]> {
        match *self {
            Self::Resize(size) | Self::Letterbox(size) | Self::Crop(_, size) | Self::CenterCrop(size) => Some(size),
            Self::RandomCrop(size) | Self::ThreeCrop(size) | Self::RandomResizedCrop { size, .. } => Some(size),
            Self::Cover(size) => Some(size),
            _ => None,
        }
    }

    pub fn check(&self) -> Result<()> {
        let sides = match *self {
            Self::Width(side) | Self::Height(side) => Some([side; 2]),
            Self::ShortSide(least, most) => Some([least, most]),
            _ => self.size(),
        };
        for side in sides.into_iter().flatten() {
            require!((1..=LONGEST_SIDE).contains(&side), "a size must be from 1 to {LONGEST_SIDE} pixels, not {side}");
        }
        let is_range = |[low, high]: [f64; 2]| 0.0 < low && low <= high && high.is_finite();
        match *self {
            Self::ShortSide(least, most) => {
                require!(least <= most, "the short side's range {least}..={most} is empty");
            }
            Self::RandomResizedCrop { area, aspect, .. } => {
                require!(is_range(area) && area[1] <= 1.0, "a crop's area must be a range within 0 to 1, not {area:?}");
                require!(is_range(aspect), "a crop's aspect ratio must be a positive range, not {aspect:?}");
            }
            Self::PixelBudget { budget, .. } => budget.check()?,
            Self::Flip(probability) => {
                require!(
                    (0.0..=1.0).contains(&probability),
                    "a flip's probability must be from 0 to 1, not {probability}"
                );
            }
            Self::Jitter(amounts) => {
                require!(amounts.iter().all(|it| it.is_finite() && *it >= 0.0), "jitter cannot be {amounts:?}");
            }
            _ => {}
        }
        Ok(())
    }
}
