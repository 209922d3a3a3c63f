//! The loader settings of published training recipes.

use serde::Deserialize;

use crate::sample::{Frames, Sampler};
use crate::transform::{Filter, IMAGENET, KINETICS, Transform};

/// A published recipe for Kinetics, for [`preset`](crate::ClipDatasetBuilder::preset). Each has settings for training
/// and for evaluation.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Mode, Preset};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
/// let dataset = ClipDataset::builder(videos).preset(Preset::SlowFast).mode(Mode::Evaluation).build()?;
/// assert_eq!(dataset.clip_count(), 10 * 3);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// VideoMAE's fine-tuning: 16 frames at stride 4, with RandAugment, erasing, two copies of each clip, MixUp and
    /// CutMix, and label smoothing. It is evaluated on 5 clips with 3 crops.
    VideoMae,
    /// SlowFast 8x8: 32 frames at stride 2, and 8 of them in the slow pathway. It is evaluated on 10 clips with 3 crops.
    SlowFast,
    /// X3D-M: 16 frames at stride 5. It is evaluated on 10 clips with 3 crops.
    X3d,
    /// TSN: a frame from each of 3 segments. It is evaluated on the middle crop of 25.
    Tsn,
}

impl Preset {
    pub(super) fn for_training(self) -> (Frames, Sampler, Transform) {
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
        (self.frames(3), Sampler::random(1), transform)
    }

    pub(super) fn for_evaluation(self) -> (Frames, Sampler, Transform) {
        let (sampler, geometry) = match self {
            Self::VideoMae => (Sampler::evenly(5), Transform::new().short_side(224).three_crop(224)),
            Self::SlowFast | Self::X3d => (Sampler::evenly(10), Transform::new().short_side(256).three_crop(256)),
            Self::Tsn => (Sampler::center(), Transform::new().short_side(256).center_crop(224)),
        };
        (self.frames(25), sampler, self.finish(geometry))
    }

    fn frames(self, tsn_segments: usize) -> Frames {
        match self {
            Self::VideoMae => Frames::strided(16, 4),
            Self::SlowFast => Frames::strided(32, 2).slow_pathway(4),
            Self::X3d => Frames::strided(16, 5),
            Self::Tsn => Frames::segments(tsn_segments),
        }
    }

    /// All four resize with torch's or OpenCV's plain bilinear filter.
    fn finish(self, geometry: Transform) -> Transform {
        let normalization = if matches!(self, Self::SlowFast | Self::X3d) { KINETICS } else { IMAGENET };
        geometry.filter(Filter::BilinearNoAntialias).normalize(normalization)
    }
}
