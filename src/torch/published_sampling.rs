//! Tests rules for frames against their sources' formulas, as torch computes them.

use tch::{Kind, Tensor};

use crate::base::draws::{Draws, Purpose, Seed};
use crate::config::Preset;
use crate::media::index::VideoIndex;
use crate::media::sampling::{Extent, Frames, Sampler, Start, Within};
use crate::media::transform::Transform;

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

#[test]
fn uniform_subsampling_equals_torchs_linspace() {
    for (total, count) in (1..=300).flat_map(|total| [8, 13, 16, 32].map(|count| (total, count))) {
        let index = VideoIndex::regular(total, 30, 30);
        let ours = Frames::uniform(count)
            .pick(&Extent::new(&index, None).unwrap(), Start::Frame(0), Within::MIDDLE)
            .unwrap()
            .frames;
        let theirs = Tensor::linspace(0, total as i64 - 1, count as i64, tch::kind::FLOAT_CPU).to_kind(Kind::Int64);
        assert_eq!(
            ours.iter().map(|&frame| frame as i64).collect::<Vec<_>>(),
            Vec::<i64>::try_from(theirs).unwrap(),
            "{count} of {total}"
        );
    }
}
