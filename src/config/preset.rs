//! The loader settings of published training recipes.

use serde::{Deserialize, Serialize};

use crate::media::sampling::{Frames, Sampler, Spreading};
use crate::media::transform::{Filter, IMAGENET, KINETICS, Normalization, Transform};

/// A published recipe for Kinetics, for [`preset`](crate::ClipDatasetBuilder::preset). Each has settings for training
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
        (self.frames(true), Sampler::random(1), transform)
    }

    pub(super) fn for_evaluation(self) -> (Frames, Sampler, Transform) {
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

#[cfg(test)]
mod tests {
    use tch::{Kind, Tensor};

    use super::*;
    use crate::base::draws::{Draws, Purpose, Seed};
    use crate::media::index::VideoIndex;
    use crate::media::sampling::{Extent, Within};

    fn draws(seed: u64) -> Draws {
        Seed { seed, epoch: 0 }.draws(Purpose::Starts, 0, 0)
    }

    fn clips((frames, sampler, _): (Frames, Sampler, Transform), len: usize, fps: u32, seed: u64) -> Vec<Vec<i64>> {
        let index = VideoIndex::regular(len, fps as _, 30);
        let extent = Extent::new(&index, None).unwrap();
        let clip =
            |start| frames.pick(&extent, start, Within::MIDDLE).unwrap().frames.iter().map(|&it| it as i64).collect();
        sampler.starts(&extent, frames.length(), 0, draws(seed)).unwrap().into_iter().map(clip).collect()
    }

    fn linspace(from: f64, to: f64, count: usize, kind: Kind) -> Tensor {
        Tensor::linspace(from, to, count as i64, (kind, tch::Device::Cpu))
    }

    fn truncated(indices: Tensor, most: usize) -> Vec<i64> {
        indices.clamp(0.0, most as f64).to_kind(Kind::Int64).try_into().unwrap()
    }

    #[test]
    fn slowfast_and_x3d_pick_the_frames_of_slowfasts_decoder() {
        for (preset, count, stride) in [(Preset::SlowFast, 32, 2), (Preset::X3d, 16, 5)] {
            for (len, fps) in (1..=330).flat_map(|len| [12, 25, 30, 60].map(|fps| (len, fps))) {
                let size = (count * stride) as f64 * f64::from(fps) / 30.0;
                let slack = (len as f64 - size).max(0.0);
                let from = |start: f64| truncated(linspace(start, start + size - 1.0, count, Kind::Float), len - 1);
                let tested: Vec<_> = (0..10).map(|nth| from(slack * f64::from(nth) / 10.0)).collect();
                assert_eq!(clips(preset.for_evaluation(), len, fps, 0), tested, "{preset:?}: {len} at {fps}");
                let trained = [from(draws(len as u64).between(0.0, slack))];
                assert_eq!(clips(preset.for_training(), len, fps, len as u64), trained, "{preset:?}: {len} at {fps}");
            }
        }
    }

    #[test]
    fn videomae_picks_the_frames_of_its_kinetics_dataset() {
        // NumPy's.
        let linspace = |from: usize, to: usize, count: usize| {
            let step = (to - from) as f64 / count.saturating_sub(1).max(1) as f64;
            (0..count).map(move |nth| (nth as f64 * step + from as f64).min(to as f64 - 1.0) as i64)
        };
        for len in 1..=330 {
            let mut every_fourth: Vec<i64> = (0..len as i64).step_by(4).collect();
            every_fourth.resize(every_fourth.len().max(16), *every_fourth.last().unwrap());
            let step = (every_fourth.len() - 16) as f64 / 4.0;
            let tested: Vec<_> = (0..5).map(|nth| &every_fourth[(f64::from(nth) * step) as usize..][..16]).collect();
            assert_eq!(clips(Preset::VideoMae.for_evaluation(), len, 25, 0), tested, "{len}");

            let mut trained: Vec<i64> = match len.checked_sub(65).map(|latest| draws(len as u64).up_to(latest)) {
                Some(start) => linspace(start, start + 64, 16).collect(),
                None => linspace(0, len, len / 4).collect(),
            };
            trained.resize(16, len as i64 - 1);
            assert_eq!(clips(Preset::VideoMae.for_training(), len, 25, len as u64), [trained], "{len}");
        }
    }
}
