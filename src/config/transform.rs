//! How `datasets.toml` spells a transform.

use serde::{Deserialize, Deserializer};
use tch::Kind;

use super::checked::checked;
use crate::media::transform::{
    Color, Filter, IMAGENET, KINETICS, Layout, Normalization, OPENAI_CLIP, PixelBudget, QWEN2_5_VL, Size, Transform,
    UNIT_RANGE,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Figures {
    mean: [f32; 3],
    std: [f32; 3],
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a size: one number, or [width, height]")]
enum WrittenSize {
    Square(usize),
    Sides(usize, usize),
}

impl From<WrittenSize> for Size {
    fn from(size: WrittenSize) -> Self {
        match size {
            WrittenSize::Square(side) => side.into(),
            WrittenSize::Sides(width, height) => (width, height).into(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Preset {
    Kinetics,
    Imagenet,
    OpenaiClip,
    UnitRange,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected \"kinetics\", \"imagenet\", \"openai_clip\", \"unit_range\", or a table of mean and std"
)]
enum WrittenNormalization {
    Preset(Preset),
    Figures(Figures),
}

#[derive(Deserialize)]
enum BudgetPreset {
    #[serde(rename = "qwen2_5_vl")]
    Qwen25Vl,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BudgetFigures {
    multiple: usize,
    pixels: [usize; 2],
    per_clip: Option<usize>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected \"qwen2_5_vl\", or a table of multiple, pixels = [least, most] and perhaps per_clip"
)]
enum WrittenBudget {
    Preset(BudgetPreset),
    Figures(BudgetFigures),
}

impl From<WrittenBudget> for PixelBudget {
    fn from(written: WrittenBudget) -> Self {
        match written {
            WrittenBudget::Preset(BudgetPreset::Qwen25Vl) => QWEN2_5_VL,
            WrittenBudget::Figures(BudgetFigures { multiple, pixels: [least, most], per_clip }) => {
                let budget = Self::new(multiple, least..=most);
                per_clip.map_or(budget, |pixels| budget.per_clip(pixels))
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenJitter {
    probability: f64,
    #[serde(default)]
    brightness: f64,
    #[serde(default)]
    contrast: f64,
    #[serde(default)]
    saturation: f64,
    #[serde(default)]
    hue: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Dtype {
    F32,
    F16,
    Bf16,
    U8,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum WrittenStep {
    SquarePixels,
    Resize(WrittenSize),
    ShortSide(usize),
    RandomShortSide([usize; 2]),
    Letterbox(WrittenSize),
    Cover(WrittenSize),
    PixelBudget(WrittenBudget),
    PaddingColor([u8; 3]),
    Crop { x: usize, y: usize, size: WrittenSize },
    CenterCrop(WrittenSize),
    RandomCrop(WrittenSize),
    ThreeCrop(WrittenSize),
    RandomResizedCrop(WrittenSize),
    RandomResizedCropWith { size: WrittenSize, area: [f64; 2], aspect: [f64; 2] },
    RandomFlip(f64),
    ColorJitter { brightness: f64, contrast: f64, saturation: f64 },
    RandAugment(String),
    RandomColorJitter(WrittenJitter),
    RandomHue(f64),
    RandomGrayscale(f64),
    RandomBlur { probability: f64, sigma: [f64; 2] },
    RandomErase(f64),
    RandomEraseWith { probability: f64, area: [f64; 2], aspect: [f64; 2] },
    Normalize(WrittenNormalization),
    Filter(Filter),
    Color(Color),
    Layout(Layout),
    Dtype(Dtype),
}

pub(super) fn transform<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Transform>, D::Error> {
    let transform = Vec::<WrittenStep>::deserialize(deserializer)?.into_iter().fold(Transform::new(), add_step);
    // One dataset's figures on the wrong scale must not keep the file's other datasets from opening.
    checked(transform, |transform| transform.format().map(drop))
}

fn add_step(transform: Transform, step: WrittenStep) -> Transform {
    use WrittenStep as Step;
    match step {
        Step::SquarePixels => transform.square_pixels(),
        Step::Resize(size) => transform.resize(size),
        Step::ShortSide(length) => transform.short_side(length),
        Step::RandomShortSide([least, most]) => transform.random_short_side(least..=most),
        Step::Letterbox(size) => transform.letterbox(size),
        Step::Cover(size) => transform.cover(size),
        Step::PixelBudget(written) => transform.pixel_budget(written.into()),
        Step::PaddingColor(rgb) => transform.padding_color(rgb),
        Step::Crop { x, y, size } => transform.crop(x, y, size),
        Step::CenterCrop(size) => transform.center_crop(size),
        Step::RandomCrop(size) => transform.random_crop(size),
        Step::ThreeCrop(size) => transform.three_crop(size),
        Step::RandomResizedCrop(size) => transform.random_resized_crop(size),
        Step::RandomResizedCropWith { size, area, aspect } => {
            transform.random_resized_crop_with(size, area[0]..=area[1], aspect[0]..=aspect[1])
        }
        Step::RandomFlip(probability) => transform.random_flip(probability),
        Step::ColorJitter { brightness, contrast, saturation } => {
            transform.color_jitter(brightness, contrast, saturation)
        }
        Step::RandAugment(configuration) => transform.rand_augment(configuration),
        Step::RandomColorJitter(WrittenJitter { probability, brightness, contrast, saturation, hue }) => {
            transform.random_color_jitter(probability, brightness, contrast, saturation, hue)
        }
        Step::RandomHue(amount) => transform.random_hue(amount),
        Step::RandomGrayscale(probability) => transform.random_grayscale(probability),
        Step::RandomBlur { probability, sigma } => transform.random_blur(probability, sigma[0]..=sigma[1]),
        Step::RandomErase(probability) => transform.random_erase(probability),
        Step::RandomEraseWith { probability, area, aspect } => {
            transform.random_erase_with(probability, area[0]..=area[1], aspect[0]..=aspect[1])
        }
        Step::Normalize(written) => transform.normalize(match written {
            WrittenNormalization::Preset(Preset::Kinetics) => KINETICS,
            WrittenNormalization::Preset(Preset::Imagenet) => IMAGENET,
            WrittenNormalization::Preset(Preset::OpenaiClip) => OPENAI_CLIP,
            WrittenNormalization::Preset(Preset::UnitRange) => UNIT_RANGE,
            WrittenNormalization::Figures(Figures { mean, std }) => Normalization::new(mean, std),
        }),
        Step::Filter(filter) => transform.filter(filter),
        Step::Color(color) => transform.color(color),
        Step::Layout(layout) => transform.layout(layout),
        Step::Dtype(dtype) => transform.dtype(match dtype {
            Dtype::F32 => Kind::Float,
            Dtype::F16 => Kind::Half,
            Dtype::Bf16 => Kind::BFloat16,
            Dtype::U8 => Kind::Uint8,
        }),
    }
}
