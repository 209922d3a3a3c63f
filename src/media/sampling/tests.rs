//! Properties of frame rules, on random settings.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::base::draws::{Purpose, Seed};

#[test]
fn every_rule_gives_its_count_of_frames_inside_the_segment() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for seed in 0..4000 {
        let index = VideoIndex::regular(random.random_range(1..90), random.random_range(1..40), 1 + seed as usize % 3);
        let start = random.random_range(0.0..index.duration());
        let extent =
            Extent::new(&index, (seed % 2 == 0).then(|| start..start + random.random_range(0.001..3.0))).unwrap();
        let (count, seconds) = (random.random_range(1..20), random.random_range(0.01..4.0));
        let frames = match random.random_range(0..9) {
            0 => Frames::strided(count, random.random_range(1..9)),
            1 => Frames::at_fps(count, seconds * 10.0),
            2 => Frames::uniform(count).within(seconds),
            3 => Frames::segments(count),
            4 => Frames::video_llm(seconds, 1, count).within(seconds),
            5 => Frames::anchor_windows(AnchorWindows::new(count, 3, 2)),
            6 => Frames::spread(count, random.random_range(1..9), Spreading::SlowFast),
            7 => Frames::spread(count, random.random_range(1..9), Spreading::VideoMae),
            _ => Frames::all().within(seconds),
        };
        let frames = frames.when_short(if random.random() { ShortVideo::Loop } else { ShortVideo::RepeatLast });
        let sampler = [
            Sampler::random(2),
            Sampler::evenly(3),
            Sampler::center(),
            Sampler::tiled().backpad(true),
            Sampler::as_slowfast(3),
            Sampler::as_videomae(3),
        ][random.random_range(0..6)]
        .clone();
        let draws = || Seed { seed, epoch: 0 }.draws(Purpose::Starts, 0, 0);
        for start in sampler.starts(&extent, frames.length(), 0, draws()).unwrap() {
            let picked = frames.pick(&extent, extent.aligned(start, 0.1), Within::Random(draws().into())).unwrap();
            assert!(
                !picked.frames.is_empty() && frames.count().is_none_or(|count| count == picked.frames.len()),
                "{frames:?}"
            );
            assert!(
                picked.frames.iter().chain(&picked.windows).all(|frame| extent.frames.contains(frame)),
                "{frames:?} {picked:?}"
            );
            assert!(
                !picked.padding[0] && picked.padding.len() == picked.frames.len(),
                "{frames:?} {sampler:?} {picked:?}"
            );
        }
    }
}
