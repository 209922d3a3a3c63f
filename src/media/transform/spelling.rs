//! How a `loader` table spells a transform: as a list of the calls that make it.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{
    Augmentation, Color, Element, Filter, IMAGENET, KINETICS, Layout, Normalization, OPENAI_CLIP, PixelBudget,
    QWEN2_5_VL, Size, Step, Transform, UNIT_RANGE,
};

#[derive(Serialize, Deserialize)]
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

impl From<[usize; 2]> for WrittenSize {
    fn from([width, height]: [usize; 2]) -> Self {
        if width == height { Self::Square(width) } else { Self::Sides(width, height) }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum NormalizationName {
    Kinetics,
    Imagenet,
    OpenaiClip,
    UnitRange,
}

impl NormalizationName {
    const ALL: [Self; 4] = [Self::Kinetics, Self::Imagenet, Self::OpenaiClip, Self::UnitRange];

    fn figures(self) -> Normalization {
        [KINETICS, IMAGENET, OPENAI_CLIP, UNIT_RANGE][self as usize]
    }
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected \"kinetics\", \"imagenet\", \"openai_clip\", \"unit_range\", or a table of mean and std"
)]
enum WrittenNormalization {
    Name(NormalizationName),
    Figures(Normalization),
}

#[derive(Serialize, Deserialize)]
enum BudgetName {
    #[serde(rename = "qwen2_5_vl")]
    Qwen25Vl,
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected \"qwen2_5_vl\", or a table of multiple, pixels = [least, most] and perhaps per_clip"
)]
enum WrittenBudget {
    Name(BudgetName),
    Figures(PixelBudget),
}

#[derive(Serialize, Deserialize)]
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

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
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
    Dtype(Element),
}

impl<'de> Deserialize<'de> for Transform {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let transform = Vec::<Call>::deserialize(deserializer)?.into_iter().fold(Self::new(), apply);
        // One dataset's figures on the wrong scale must not keep the file's other datasets from opening.
        transform.format().map_err(de::Error::custom)?;
        Ok(transform)
    }
}

impl Serialize for Transform {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.format().map_err(ser::Error::custom)?;
        let steps: Option<Vec<Call>> = self.steps.iter().map(call_of_step).collect();
        let mut calls = steps.ok_or_else(|| ser::Error::custom("a reader's own scaling cannot be written"))?;
        calls.extend(self.augmentations.iter().map(call_of_augmentation));
        let plain = Self::new();
        calls.extend((self.padding_color != plain.padding_color).then_some(Call::PaddingColor(self.padding_color)));
        calls.extend(self.filter.map(Call::Filter));
        calls.extend(self.normalization.map(|figures| {
            let name = NormalizationName::ALL.into_iter().find(|name| name.figures() == figures);
            Call::Normalize(name.map_or(WrittenNormalization::Figures(figures), WrittenNormalization::Name))
        }));
        calls.extend((self.color != plain.color).then_some(Call::Color(self.color)));
        calls.extend((self.layout != plain.layout).then_some(Call::Layout(self.layout)));
        calls.extend(self.element.map(Call::Dtype));
        calls.serialize(serializer)
    }
}

fn apply(transform: Transform, call: Call) -> Transform {
    match call {
        Call::SquarePixels => transform.square_pixels(),
        Call::Resize(size) => transform.resize(size),
        Call::ShortSide(length) => transform.short_side(length),
        Call::RandomShortSide([least, most]) => transform.random_short_side(least..=most),
        Call::Letterbox(size) => transform.letterbox(size),
        Call::Cover(size) => transform.cover(size),
        Call::PixelBudget(WrittenBudget::Name(BudgetName::Qwen25Vl)) => transform.pixel_budget(QWEN2_5_VL),
        Call::PixelBudget(WrittenBudget::Figures(budget)) => transform.pixel_budget(budget),
        Call::PaddingColor(rgb) => transform.padding_color(rgb),
        Call::Crop { x, y, size } => transform.crop(x, y, size),
        Call::CenterCrop(size) => transform.center_crop(size),
        Call::RandomCrop(size) => transform.random_crop(size),
        Call::ThreeCrop(size) => transform.three_crop(size),
        Call::RandomResizedCrop(size) => transform.random_resized_crop(size),
        Call::RandomResizedCropWith { size, area, aspect } => {
            transform.random_resized_crop_with(size, area[0]..=area[1], aspect[0]..=aspect[1])
        }
        Call::RandomFlip(probability) => transform.random_flip(probability),
        Call::ColorJitter { brightness, contrast, saturation } => {
            transform.color_jitter(brightness, contrast, saturation)
        }
        Call::RandAugment(configuration) => transform.rand_augment(configuration),
        Call::RandomColorJitter(WrittenJitter { probability, brightness, contrast, saturation, hue }) => {
            transform.random_color_jitter(probability, brightness, contrast, saturation, hue)
        }
        Call::RandomHue(amount) => transform.random_hue(amount),
        Call::RandomGrayscale(probability) => transform.random_grayscale(probability),
        Call::RandomBlur { probability, sigma } => transform.random_blur(probability, sigma[0]..=sigma[1]),
        Call::RandomErase(probability) => transform.random_erase(probability),
        Call::RandomEraseWith { probability, area, aspect } => {
            transform.random_erase_with(probability, area[0]..=area[1], aspect[0]..=aspect[1])
        }
        Call::Normalize(WrittenNormalization::Name(name)) => transform.normalize(name.figures()),
        Call::Normalize(WrittenNormalization::Figures(figures)) => transform.normalize(figures),
        Call::Filter(filter) => transform.filter(filter),
        Call::Color(color) => transform.color(color),
        Call::Layout(layout) => transform.layout(layout),
        Call::Dtype(element) => Transform { element: Some(element), ..transform },
    }
}

fn call_of_step(step: &Step) -> Option<Call> {
    Some(match *step {
        Step::SquarePixels => Call::SquarePixels,
        Step::Resize(size) => Call::Resize(size.into()),
        Step::Width(_) | Step::Height(_) | Step::Grid(_) | Step::Covering { .. } => return None,
        Step::ShortSide(least, most) if least == most => Call::ShortSide(least),
        Step::ShortSide(least, most) => Call::RandomShortSide([least, most]),
        Step::Letterbox(size) => Call::Letterbox(size.into()),
        Step::Cover(size) => Call::Cover(size.into()),
        Step::PixelBudget { budget, .. } => Call::PixelBudget(WrittenBudget::Figures(budget)),
        Step::Crop([x, y], size) => Call::Crop { x, y, size: size.into() },
        Step::CenterCrop(size) => Call::CenterCrop(size.into()),
        Step::RandomCrop(size) => Call::RandomCrop(size.into()),
        Step::ThreeCrop(size) => Call::ThreeCrop(size.into()),
        Step::RandomResizedCrop { size, area, aspect } => {
            Call::RandomResizedCropWith { size: size.into(), area, aspect }
        }
        Step::Flip(probability) => Call::RandomFlip(probability),
        Step::Jitter([brightness, contrast, saturation]) => Call::ColorJitter { brightness, contrast, saturation },
    })
}

fn call_of_augmentation(augmentation: &Augmentation) -> Call {
    match *augmentation {
        Augmentation::RandAugment(ref configuration) => Call::RandAugment(configuration.clone()),
        Augmentation::Jitter { probability, amounts: [brightness, contrast, saturation], hue } => {
            Call::RandomColorJitter(WrittenJitter { probability, brightness, contrast, saturation, hue })
        }
        Augmentation::Grayscale(probability) => Call::RandomGrayscale(probability),
        Augmentation::Blur { probability, sigma } => Call::RandomBlur { probability, sigma },
        Augmentation::Erase { probability, area, aspect } => Call::RandomEraseWith { probability, area, aspect },
    }
}
