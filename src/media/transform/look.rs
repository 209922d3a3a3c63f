//! A transform with its random choices made: what one clip looks like.

use super::operation::Augmented;
use super::{Axis, Filter, GRAY_WEIGHTS, Geometry, LabelRule, Normalization, Step, Transform};
use crate::base::draws::{Draws, Purpose, Seed};
use crate::base::error::{Error, ErrorKind, Result};
use crate::media::index::VideoIndex;

/// Maps RGB to RGB: a row of three weights and an offset for each channel.
pub(crate) type ColorMap = [[f32; 4]; 3];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Look {
    /// The upright size that the axes refer to. Frames of another size are scaled to it.
    pub source_size: [usize; 2],
    /// Horizontal, then vertical.
    pub axes: [Axis; 2],
    pub filter: Filter,
    pub padding_color: [u8; 3],
    pub jitter: Option<ColorMap>,
    pub normalization: Option<Normalization>,
    pub augmented: Augmented,
    /// It shows the samples as they are stored, and of all the above only the geometry counts.
    pub labels: Option<LabelRule>,
    /// As [`Step::Grid`] has set it.
    pub grid: [usize; 2],
}

impl Look {
    /// `crop` picks one of the three crops. The three share all else if they get equal draws.
    pub fn new(
        transform: &Transform,
        source_size: [usize; 2],
        pixel_aspect: f64,
        crop: usize,
        draws: &mut Draws,
    ) -> Result<Self> {
        let mut look = Self::whole(transform, source_size);
        for step in &transform.steps {
            look.apply(step, pixel_aspect, crop, draws)?;
        }
        look.augment(transform, draws)
    }

    pub fn whole(transform: &Transform, source_size: [usize; 2]) -> Self {
        Self {
            source_size,
            axes: source_size.map(Axis::whole),
            filter: transform.filter.unwrap_or_default(),
            padding_color: transform.padding_color,
            jitter: None,
            normalization: transform.normalization,
            augmented: Augmented::default(),
            labels: None,
            grid: [1, 1],
        }
    }

    /// Last, so that adding one leaves the other steps their draws.
    pub(super) fn augment(mut self, transform: &Transform, draws: &mut Draws) -> Result<Self> {
        for augmentation in &transform.augmentations {
            augmentation.draw(self.size(), draws, &mut self.augmented)?;
        }
        Ok(self)
    }

    /// The look of a transform that makes no random choice.
    pub fn fixed(transform: &Transform, index: &VideoIndex) -> Result<Self> {
        let mut draws = Seed::default().draws(Purpose::Transform, 0, 0);
        // The caller chose the crop for this one video.
        Self::new(transform, index.size, index.pixel_aspect, 0, &mut draws)
            .map_err(|error| error.with_kind(ErrorKind::InvalidArgument))
    }

    pub fn size(&self) -> [usize; 2] {
        [self.axes[0].len, self.axes[1].len]
    }

    /// `true_source_size` differs from `source_size` for a video that shares another's look.
    pub fn geometry(&self, true_source_size: [usize; 2]) -> Geometry {
        Geometry::new(&self.axes, self.source_size, true_source_size, self.augmented.warps())
    }

    pub(super) fn apply(&mut self, step: &Step, pixel_aspect: f64, crop: usize, draws: &mut Draws) -> Result<()> {
        let [width, height] = self.size();
        let slack = |[w, h]: [usize; 2]| [width.saturating_sub(w), height.saturating_sub(h)];
        match *step {
            Step::SquarePixels => self.resize([scaled(width, pixel_aspect), height]),
            Step::Grid(grid) => self.grid = grid,
            Step::Resize(size) => self.resize(size),
            Step::Width(new) => self.resize([new, scaled(height, new as f64 / width as f64)]),
            Step::Height(new) => self.resize([scaled(width, new as f64 / height as f64), new]),
            Step::ShortSide(least, most) => {
                let short = least + draws.up_to(most - least);
                // Dividing first, as pytorchvideo does, decides the last pixel.
                let long = (width.max(height) as f64 / width.min(height) as f64 * short as f64) as usize;
                self.resize(if width < height { [short, long] } else { [long, short] });
            }
            Step::Letterbox(size) => {
                let scale = (size[0] as f64 / width as f64).min(size[1] as f64 / height as f64);
                self.resize([scaled(width, scale).min(size[0]), scaled(height, scale).min(size[1])]);
                self.axes.iter_mut().zip(size).for_each(|(axis, len)| axis.pad(len));
            }
            Step::Cover(size) => {
                self.apply(&Step::Covering { size, may_shrink: true }, pixel_aspect, crop, draws)?;
                self.apply(&Step::CenterCrop(size), pixel_aspect, crop, draws)?;
            }
            Step::Covering { size, may_shrink } => {
                let scale = (size[0] as f64 / width as f64).max(size[1] as f64 / height as f64);
                if may_shrink || scale > 1.0 {
                    self.resize([scaled(width, scale).max(size[0]), scaled(height, scale).max(size[1])]);
                }
            }
            Step::PixelBudget { budget, frames } => self.resize(budget.size((width, height), frames)?),
            Step::Crop(offset, size) => self.crop(offset, size)?,
            // torchvision rounds half to even.
            Step::CenterCrop(size) => {
                self.crop_on_grid(slack(size).map(|it| (it as f64 / 2.0).round_ties_even() as usize), size)?
            }
            Step::RandomCrop(size) => {
                let grid = self.own_grid();
                self.crop_on_grid([0, 1].map(|axis| draws.up_to(slack(size)[axis] / grid[axis]) * grid[axis]), size)?;
            }
            Step::ThreeCrop(size) => {
                let (mut offset, along) = (slack(size).map(|it| it.div_ceil(2)), usize::from(height > width));
                offset[along] = [0, offset[along], slack(size)[along]][crop];
                self.crop_on_grid(offset, size)?;
            }
            Step::RandomResizedCrop { size, area, aspect } => {
                let (offset, cropped) = random_box([width, height], area, aspect, draws);
                let whole_cells = |len: usize, cell: usize| if len < cell { len } else { len - len % cell };
                self.crop_on_grid(offset, [0, 1].map(|axis| whole_cells(cropped[axis], self.own_grid()[axis])))?;
                self.resize(size);
            }
            Step::Flip(probability) if draws.between(0.0, 1.0) < probability => self.axes[0].flip(),
            Step::Flip(_) => {}
            Step::Jitter(amounts) => {
                let factors = amounts.map(|amount| draws.between((1.0 - amount).max(0.0), 1.0 + amount) as f32);
                self.jitter = Some(jitter_map(factors));
            }
        }
        Ok(())
    }

    fn resize(&mut self, size: [usize; 2]) {
        self.axes.iter_mut().zip(size).for_each(|(axis, len)| axis.resize(len));
    }

    /// The grid in this look's pixels. One that is scaled already has none.
    fn own_grid(&self) -> [usize; 2] {
        [0, 1].map(|axis| if self.axes[axis].step.abs() == 1.0 { self.grid[axis] } else { 1 })
    }

    fn crop_on_grid(&mut self, offset: [usize; 2], size: [usize; 2]) -> Result<()> {
        let on_grid = |axis: usize| {
            let Axis { origin, step, len, .. } = self.axes[axis];
            let cell = self.own_grid()[axis];
            let excess = (origin * step + offset[axis] as f64).rem_euclid(cell as f64) as usize;
            let later = Some(offset[axis] + cell - excess).filter(|later| later + size[axis] <= len);
            offset[axis].checked_sub(excess).or(later).unwrap_or(offset[axis])
        };
        self.crop([0, 1].map(on_grid), size)
    }

    fn crop(&mut self, [x, y]: [usize; 2], [w, h]: [usize; 2]) -> Result<()> {
        let [width, height] = self.size();
        if x.saturating_add(w) > width || y.saturating_add(h) > height {
            let message = format!(
                "a crop of {w}x{h} at {x},{y} does not fit in {width}x{height}; scale first, with short_side or resize"
            );
            return Err(Error::new(ErrorKind::TooSmall, message));
        }
        self.axes[0].crop(x, w);
        self.axes[1].crop(y, h);
        Ok(())
    }
}

fn scaled(len: usize, factor: f64) -> usize {
    ((len as f64 * factor).round() as usize).max(1)
}

/// The offset and size of a box, chosen as torchvision's `RandomResizedCrop` does.
fn random_box(size: [usize; 2], area: [f64; 2], aspect: [f64; 2], draws: &mut Draws) -> ([usize; 2], [usize; 2]) {
    let [width, height] = size.map(|side| side as f64);
    for _ in 0..10 {
        let pixels = width * height * draws.between(area[0], area[1]);
        let ratio = draws.between(aspect[0].ln(), aspect[1].ln()).exp();
        let [w, h] = [pixels * ratio, pixels / ratio].map(|square| square.sqrt().round() as usize);
        if (1..=size[0]).contains(&w) && (1..=size[1]).contains(&h) {
            return ([draws.up_to(size[0] - w), draws.up_to(size[1] - h)], [w, h]);
        }
    }
    let ratio = (width / height).clamp(aspect[0], aspect[1]);
    let [w, h] = [scaled(size[1], ratio).min(size[0]), scaled(size[0], 1.0 / ratio).min(size[1])];
    ([(size[0] - w) / 2, (size[1] - h) / 2], [w, h])
}

/// Contrast turns about mid-grey, not a frame's mean, so that one map serves a whole clip.
fn jitter_map([brightness, contrast, saturation]: [f32; 3]) -> ColorMap {
    std::array::from_fn(|channel| {
        let mixed =
            |from: usize| (1.0 - saturation) * GRAY_WEIGHTS[from] + if from == channel { saturation } else { 0.0 };
        let gain = brightness * contrast;
        [gain * mixed(0), gain * mixed(1), gain * mixed(2), (1.0 - contrast) * 127.5]
    })
}
