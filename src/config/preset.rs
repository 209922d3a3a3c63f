//! The loader settings of published training recipes.

use serde::{Deserialize, Serialize};

use crate::media::sampling::{Frames, Sampler, Spreading};
use crate::media::transform::{Filter, IMAGENET, KINETICS, Normalization, Transform};

/// A published recipe for Kinetics, for [`preset`](crate::engine::BuilderOf::preset). Each has settings for training
/// and for evaluation, and picks frames as its source does.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Mode, Preset};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
/// let dataset = ClipDataset::builder(videos).preset(Preset::SlowFast).mode(Mode::Evaluation).build()?;
/// assert_eq!(dataset.clip_count(), 10 * 3);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// VideoMAE's fine-tuning: 16 frames at stride 4, with RandAugment, erasing, two copies of each clip, MixUp and
    /// CutMix, and label smoothing. It is evaluated on 5 clips with 3 crops.
    VideoMae,
    /// SlowFast 8x8: 32 frames over 64 / 30 seconds, and 8 of them in the slow pathway. It is evaluated on 10 clips with
    /// 3 crops.
    SlowFast,
    /// X3D-M: 16 frames over 80 / 30 seconds. It is evaluated on 10 clips with 3 crops.
    X3d,
    /// TSN: a frame from each of 3 segments. It is evaluated on the middle crop of 25.
    Tsn,
}

impl Preset {
    pub(crate) fn for_training(self) -> (Frames, Sampler, Transform) {
        let geometry = match self {
            Self::VideoMae => Transform::new().random_resized_crop(224),
            Self::SlowFast | Self::X3d => Transform::new().random_short_side(256..=320).random_crop(224),
            // A square of 66% to 100% of the short side.
            Self::Tsn => Transform::new().random_short_side(224..=339).random_crop(224),
        };
        let mut transform = self.finish(geometry.random_flip(0.5));
        if self == Self::VideoMae {
            transform = transform.rand_augment("rand-m7-n4-mstd0.5-inc1").random_erase(0.25);
        }
        (self.frames(true), Sampler::random(1), transform)
    }

    pub(crate) fn for_evaluation(self) -> (Frames, Sampler, Transform) {
        let (sampler, geometry) = match self {
            Self::VideoMae => (Sampler::as_videomae(5), Transform::new().short_side(224).three_crop(224)),
            Self::SlowFast | Self::X3d => (Sampler::as_slowfast(10), Transform::new().short_side(256).three_crop(256)),
            Self::Tsn => (Sampler::center(), Transform::new().short_side(256).center_crop(224)),
        };
        (self.frames(false), sampler, self.finish(geometry))
    }

    fn frames(self, is_training: bool) -> Frames {
        match self {
            Self::VideoMae if is_training => Frames::spread(16, 4, Spreading::VideoMae),
            Self::VideoMae => Frames::strided(16, 4),
            Self::SlowFast => Frames::spread(32, 2, Spreading::SlowFast).slow_pathway(4),
            Self::X3d => Frames::spread(16, 5, Spreading::SlowFast),
            Self::Tsn => Frames::segments(if is_training { 3 } else { 25 }),
        }
    }

    /// All four resize with torch's or OpenCV's plain bilinear filter.
    fn finish(self, geometry: Transform) -> Transform {
        geometry.filter(Filter::BilinearNoAntialias).normalize(self.normalization().1)
    }

    /// With the name of its constant.
    pub(super) fn normalization(self) -> (&'static str, Normalization) {
        match self {
            Self::SlowFast | Self::X3d => ("KINETICS", KINETICS),
            Self::VideoMae | Self::Tsn => ("IMAGENET", IMAGENET),
        }
    }
}
