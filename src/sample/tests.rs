//! Properties of schedules and frame rules, on random settings.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::draws::{Purpose, Seed};

fn scheme(counts: Counts, order: Order) -> Scheme {
    Scheme {
        counts,
        order,
        rank: Rank::default(),
        is_balanced: true,
        batch_size: 8,
        drop_last: false,
        group_size: 16,
        spread: 0,
    }
}

/// The sample at each position from `resumed_at` on, as the groups give them.
fn samples(scheme: &Scheme, seed: u64, resumed_at: usize) -> Vec<Draw> {
    let schedule = Schedule::new(scheme, Seed { seed, epoch: 0 });
    let mut placed: Vec<_> =
        (resumed_at..schedule.len()).flat_map(|position| schedule.group_at(position, resumed_at)).collect();
    placed.sort_unstable_by_key(|(position, _)| *position);
    assert!(placed.iter().map(|(position, _)| *position).eq(resumed_at..schedule.len()));
    placed.into_iter().map(|(_, draw)| draw).collect()
}

#[test]
fn ranks_together_load_every_sample_once_and_can_resume_anywhere() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for seed in 0..400 {
        let (videos, world) = (random.random_range(1..40), random.random_range(1..9));
        let varying = (0..videos).map(|video| random.random_range(u32::from(video == 0)..20)).collect();
        let counts = if seed % 2 == 0 {
            Counts::Varying(varying)
        } else {
            Counts::Same { videos, each: random.random_range(1..6) }
        };
        let order = [Order::Listed, Order::Shuffled, Order::ByShard([0..videos / 2, videos / 2..videos].into())]
            [seed as usize % 3]
            .clone();
        let (is_balanced, group_size, spread) =
            (random.random(), random.random_range(1..8), random.random_range(0..30));
        let shared = Scheme { is_balanced, group_size, spread, ..scheme(counts.clone(), order) };
        let mut seen = Vec::new();
        for rank in 0..world {
            let scheme = Scheme { rank: Rank::new(rank, world).unwrap(), ..shared.clone() };
            let share = samples(&scheme, seed, 0);
            assert!(!is_balanced || share.len() as u64 == counts.total().div_ceil(world as u64));
            let resumed_at = random.random_range(0..=share.len());
            assert_eq!(samples(&scheme, seed, resumed_at), share[resumed_at..]);
            seen.extend(share.into_iter().filter(|draw| !draw.is_repeat).map(|draw| (draw.video, draw.view)));
        }
        seen.sort_unstable();
        assert!(
            seen.into_iter().eq((0..videos).flat_map(|video| (0..counts.of(video)).map(move |view| (video, view)))),
            "seed {seed}"
        );
    }
}

#[test]
fn ten_million_videos_are_balanced_over_1024_ranks_without_a_table() {
    const VIDEOS: usize = 10_000_000;
    let mut seen = vec![false; VIDEOS];
    for rank in 0..1024 {
        let scheme = Scheme {
            rank: Rank::new(rank, 1024).unwrap(),
            ..scheme(Counts::Same { videos: VIDEOS, each: 1 }, Order::Shuffled)
        };
        let schedule = Schedule::new(&scheme, Seed::default());
        assert_eq!((schedule.len(), schedule.table_bytes()), (9766, 0));
        for (_, draw) in (0..schedule.len()).flat_map(|position| schedule.group_at(position, 0)) {
            assert_eq!(std::mem::replace(&mut seen[draw.video], true), draw.is_repeat);
        }
        let spread = Scheme { counts: Counts::Same { videos: VIDEOS, each: 4 }, spread: 32, ..scheme };
        assert!(rank > 0 || Schedule::new(&spread, Seed::default()).table_bytes() < 400_000);
    }
    assert!(!seen.contains(&false));
}

#[test]
fn the_shuffle_buffer_spreads_a_videos_clips_over_batches_within_its_bound() {
    let order = samples(&Scheme { spread: 32, ..scheme(Counts::Same { videos: 500, each: 4 }, Order::Shuffled) }, 0, 0);
    let positions =
        |video| order.iter().enumerate().filter(move |(_, draw)| draw.video == video).map(|(position, _)| position);
    assert!((0..500).all(|video| positions(video).next_back().unwrap() - positions(video).next().unwrap() <= 48));
    let batches: usize =
        (0..500).map(|video| positions(video).map(|position| position / 8).collect::<BTreeSet<_>>().len()).sum();
    assert!(batches > 1700, "{batches}");
}

#[test]
fn shards_are_read_one_at_a_time_in_a_new_order() {
    let shards = Order::ByShard((0..6).map(|shard| shard * 600..(shard + 1) * 600).collect());
    let order = samples(&scheme(Counts::Same { videos: 3600, each: 1 }, shards), 0, 0);
    assert_eq!(order.chunk_by(|a, b| a.video / 600 == b.video / 600).count(), 6);
    assert!(
        !order.iter().map(|draw| draw.video / 600).is_sorted()
            && !order[..600].iter().map(|draw| draw.video).is_sorted()
    );
    assert!(order.iter().enumerate().all(|(position, draw)| (position % 600).abs_diff(draw.video % 600) < 256));
}

/// Stored resume states rely on these.
#[test]
fn random_sequences_never_change() {
    let videos = |order| {
        samples(&scheme(Counts::Same { videos: 8, each: 1 }, order), 42, 0)
            .iter()
            .map(|draw| draw.video)
            .collect::<Vec<_>>()
    };
    let mut draws = Seed { seed: 42, epoch: 1 }.draws(Purpose::Transform, 2, 3);
    let sequences = (
        videos(Order::Shuffled),
        videos(Order::ByShard([0..5, 5..8].into())),
        videos(Order::weighted([1.0; 8]).unwrap()),
        (draws.bits(), draws.up_to(1000), draws.between(0.0, 1.0)),
    );
    assert_eq!(
        format!("{sequences:?}"),
        "([4, 5, 2, 6, 1, 3, 7, 0], [6, 7, 5, 4, 1, 3, 2, 0], [5, 3, 1, 7, 1, 7, 6, 1], \
         (12594697691580912223, 524, 0.9728957624149517))"
    );
}

#[test]
fn every_rule_gives_its_count_of_frames_inside_the_segment() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for seed in 0..4000 {
        let index = VideoIndex::regular(random.random_range(1..90), random.random_range(1..40), 1 + seed as usize % 3);
        let start = random.random_range(0.0..index.duration());
        let extent =
            Extent::new(&index, (seed % 2 == 0).then(|| start..start + random.random_range(0.001..3.0))).unwrap();
        let (count, seconds) = (random.random_range(1..20), random.random_range(0.01..4.0));
        let frames = match random.random_range(0..7) {
            0 => Frames::strided(count, random.random_range(1..9)),
            1 => Frames::at_fps(count, seconds * 10.0),
            2 => Frames::uniform(count).within(seconds),
            3 => Frames::segments(count),
            4 => Frames::video_llm(seconds, 1, count).within(seconds),
            5 => Frames::anchor_windows(AnchorWindows::new(count, 3, 2)),
            _ => Frames::all().within(seconds),
        };
        let frames = frames.when_short(if random.random() { ShortVideo::Loop } else { ShortVideo::RepeatLast });
        let sampler = [Sampler::random(2), Sampler::evenly(3), Sampler::center(), Sampler::tiled().backpad(true)]
            [random.random_range(0..4)]
        .clone();
        let draws = || Seed { seed, epoch: 0 }.draws(Purpose::Starts, 0, 0);
        for start in sampler.starts(&extent, frames.length(), 0, draws()).unwrap() {
            let picked = frames.pick(&extent, extent.aligned(start, &index.keyframes(), 0.1), Some(draws())).unwrap();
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

#[test]
fn uniform_subsampling_equals_torchs_linspace() {
    for (total, count) in (1..=300).flat_map(|total| [8, 13, 16, 32].map(|count| (total, count))) {
        let index = VideoIndex::regular(total, 30, 30);
        let ours =
            Frames::uniform(count).pick(&Extent::new(&index, None).unwrap(), Start::Frame(0), None).unwrap().frames;
        let theirs =
            tch::Tensor::linspace(0, total as i64 - 1, count as i64, tch::kind::FLOAT_CPU).to_kind(tch::Kind::Int64);
        assert_eq!(
            ours.iter().map(|&frame| frame as i64).collect::<Vec<_>>(),
            Vec::<i64>::try_from(theirs).unwrap(),
            "{count} of {total}"
        );
    }
}
