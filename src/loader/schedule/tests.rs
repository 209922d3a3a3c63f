//! Properties of schedules, on random settings.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::config::Rank;

fn settings(counts: SampleCounts, order: Order) -> ScheduleSettings {
    ScheduleSettings {
        visits: counts.videos(),
        counts,
        order,
        buckets: None,
        batching: Batching::Even,
        rank: Rank::default(),
        is_balanced: true,
        batch_sizes: vec![8],
        drop_last: false,
        group_size: 16,
        spread: 0,
    }
}

/// The sample at each position from `resumed_at` on, as the groups give them.
fn samples(settings: &ScheduleSettings, seed: u64, resumed_at: usize) -> Vec<ScheduledSample> {
    let schedule = Schedule::new(settings, Seed { seed, epoch: 0 }, &[]);
    let mut placed = BTreeMap::new();
    for position in resumed_at..schedule.len() {
        if !placed.contains_key(&position) {
            for (at, sample) in schedule.group_from(position) {
                assert!(placed.insert(at, sample).is_none());
            }
        }
    }
    assert!(placed.keys().copied().eq(resumed_at..schedule.len()));
    placed.into_values().collect()
}

fn random_buckets(videos: usize, random: &mut ChaCha8Rng) -> Bucketing {
    Bucketing((0..videos).map(|_| [0, 1, 1, 2, Bucketing::LEFT_OUT][random.random_range(0..5)]).collect())
}

fn has_empty_rank(settings: &ScheduleSettings, world: usize, seed: u64) -> bool {
    let first = ScheduleSettings { rank: Rank::new(0, world).unwrap(), ..settings.clone() };
    Sequence::new(&first, Seed { seed, epoch: 0 }).has_empty_rank()
}

fn table_bytes(schedule: &Schedule) -> usize {
    assert!(matches!(schedule.hand, Hand::Even(_)));
    size_of_val(&schedule.sequence.visit_starts[..]) + 4 * (schedule.sample_at.len() + schedule.position_of.len())
}

#[test]
fn ranks_together_load_every_sample_once_and_can_resume_anywhere() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for seed in 0..400 {
        let videos = random.random_range(1..40);
        let world = random.random_range(1..9);
        let varying = (0..videos).map(|video| random.random_range(u32::from(video == 0)..20)).collect();
        let counts = if seed % 2 == 0 {
            SampleCounts::Varying(varying)
        } else {
            SampleCounts::Same { videos, each: random.random_range(1..6) }
        };
        let order = [Order::Listed, Order::Shuffled, Order::ByShard([0..videos / 2, videos / 2..videos].into())]
            [seed as usize % 3]
            .clone();
        let is_balanced = random.random();
        let group_size = random.random_range(1..8);
        let spread = random.random_range(0..30);
        let shared = ScheduleSettings { is_balanced, group_size, spread, ..settings(counts.clone(), order) };
        let mut seen = Vec::new();
        for rank in 0..world {
            let settings = ScheduleSettings { rank: Rank::new(rank, world).unwrap(), ..shared.clone() };
            let share = samples(&settings, seed, 0);
            assert!(!is_balanced || share.len() as u64 == counts.total().div_ceil(world as u64));
            let resumed_at = random.random_range(0..=share.len());
            assert_eq!(samples(&settings, seed, resumed_at), share[resumed_at..]);
            seen.extend(share.into_iter().filter(|draw| !draw.is_repeat).map(|draw| (draw.video, draw.number)));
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
        let settings = ScheduleSettings {
            rank: Rank::new(rank, 1024).unwrap(),
            ..settings(SampleCounts::Same { videos: VIDEOS, each: 1 }, Order::Shuffled)
        };
        let schedule = Schedule::new(&settings, Seed::default(), &[]);
        assert_eq!((schedule.len(), table_bytes(&schedule)), (9766, 0));
        for (_, draw) in (0..schedule.len()).flat_map(|position| schedule.group_from(position)) {
            assert_eq!(std::mem::replace(&mut seen[draw.video], true), draw.is_repeat);
        }
        let spread =
            ScheduleSettings { counts: SampleCounts::Same { videos: VIDEOS, each: 4 }, spread: 32, ..settings };
        assert!(rank > 0 || table_bytes(&Schedule::new(&spread, Seed::default(), &[])) < 400_000);
    }
    assert!(!seen.contains(&false));
}

#[test]
fn the_shuffle_buffer_spreads_a_videos_clips_over_batches_within_its_bound() {
    let order = samples(
        &ScheduleSettings { spread: 32, ..settings(SampleCounts::Same { videos: 500, each: 4 }, Order::Shuffled) },
        0,
        0,
    );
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
    let order = samples(&settings(SampleCounts::Same { videos: 3600, each: 1 }, shards), 0, 0);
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
        samples(&settings(SampleCounts::Same { videos: 8, each: 1 }, order), 42, 0)
            .iter()
            .map(|draw| draw.video)
            .collect::<Vec<_>>()
    };
    let mut draws = Seed { seed: 42, epoch: 1 }.draws(Purpose::Transform, 2, 3);
    let sequences = (
        videos(Order::Shuffled),
        videos(Order::ByShard([0..5, 5..8].into())),
        videos(Order::Weighted(Weights::new([1.0; 8]).unwrap())),
        (draws.bits(), draws.up_to(1000), draws.between(0.0, 1.0)),
    );
    assert_eq!(
        format!("{sequences:?}"),
        "([4, 5, 2, 6, 1, 3, 7, 0], [6, 7, 5, 4, 1, 3, 2, 0], [5, 3, 1, 7, 1, 7, 6, 1], \
         (12594697691580912223, 524, 0.9728957624149517))"
    );
}

#[test]
fn the_way_back_from_a_video_finds_exactly_the_samples_that_the_ranks_load() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for seed in 0..500 {
        let world = random.random_range(1..6);
        let videos = random.random_range(world..if seed % 50 == 2 { 700 } else { 30 });
        let order = match seed % 5 {
            0 => Order::Listed,
            1 => Order::Shuffled,
            2 => Order::ByShard([0..videos / 3, videos / 3..videos].into_iter().filter(|it| !it.is_empty()).collect()),
            3 => Order::ByRank(world),
            _ => Order::Weighted(Weights::new((1..=videos).map(|video| (video % 3) as f64)).unwrap()),
        };
        let counts = match seed % 5 == 4 || random.random() {
            true => SampleCounts::Same { videos, each: random.random_range(1..5) },
            false => SampleCounts::Varying((0..videos).map(|_| random.random_range(1..9)).collect()),
        };
        let shared = ScheduleSettings {
            is_balanced: random.random(),
            drop_last: random.random(),
            batch_sizes: vec![random.random_range(1..4)],
            rank: Rank::new(0, world).unwrap(),
            ..settings(counts.clone(), order)
        };
        let ranks: Vec<usize> = (0..world).filter(|_| random.random()).collect();
        let of_rank =
            |&rank| samples(&ScheduleSettings { rank: Rank::new(rank, world).unwrap(), ..shared.clone() }, seed, 0);
        let loaded: BTreeSet<_> = ranks.iter().flat_map(of_rank).map(|it| (it.video, it.visit, it.number)).collect();
        let sequence = Sequence::new(&shared, Seed { seed, epoch: 0 });
        let found = (0..videos).flat_map(|video| sequence.samples_of(video, 0..counts.of(video), &ranks));
        assert!(found.map(|it| (it.video, it.visit, it.number)).eq(loaded), "seed {seed}");
    }
}

#[test]
fn an_order_by_rank_keeps_each_video_on_one_rank_and_shuffles_it_there() {
    let counts = SampleCounts::Varying((0..23).map(|video| 1 + video % 3).collect());
    let mut owners = BTreeMap::new();
    let mut lens = BTreeSet::new();
    let mut orders = BTreeSet::new();
    for (epoch, rank) in (0..6).flat_map(|epoch| (0..4).map(move |rank| (epoch, rank))) {
        let own = ScheduleSettings { rank: Rank::new(rank, 4).unwrap(), ..settings(counts.clone(), Order::ByRank(4)) };
        let schedule = Schedule::new(&own, Seed { seed: 5, epoch }, &[]);
        let videos: Vec<usize> = (0..schedule.len()).map(|position| schedule.group_from(position)[0].1.video).collect();
        assert!(videos.iter().all(|&video| *owners.entry(video).or_insert(rank) == rank));
        lens.insert(videos.len());
        orders.insert(videos);
    }
    assert_eq!((owners.len(), lens.len()), (23, 1));
    assert!(orders.len() > 20);
}

#[test]
fn a_draw_among_the_others_follows_their_weights() {
    let weights = Weights::new([0.0, 1e9, 1.0, 0.0, 3.0, 7.0, 0.0]).unwrap();
    let mut draws = Seed::default().draws(Purpose::Substitute, 0, 0);
    let mut counts = [0; 7];
    (0..4000).for_each(|_| counts[weights.draw_other(&[5, 1], &mut draws).unwrap()] += 1);
    assert!((900..1100).contains(&counts[2]) && counts[2] + counts[4] == 4000, "{counts:?}");
    assert_eq!(weights.draw_other(&[1, 2, 4, 5], &mut draws), None);
}

#[test]
fn buckets_give_batches_of_one_kind_equal_steps_and_every_sample_once() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for seed in 0..300 {
        let videos = random.random_range(1..60);
        let world = random.random_range(1..6);
        let each = random.random_range(1..4);
        let buckets = random_buckets(videos, &mut random);
        let order = if seed % 3 == 0 { Order::ByRank(world) } else { Order::Shuffled };
        let shared = ScheduleSettings {
            is_balanced: random.random(),
            drop_last: random.random(),
            batch_sizes: vec![5, 2, 1],
            spread: random.random_range(0..12),
            buckets: Some(buckets.clone()),
            ..settings(SampleCounts::Same { videos, each }, order)
        };
        if seed % 3 == 0 && has_empty_rank(&shared, world, seed) {
            continue;
        }
        let mut steps = BTreeSet::new();
        let mut seen = BTreeSet::new();
        for rank in 0..world {
            let own = ScheduleSettings { rank: Rank::new(rank, world).unwrap(), ..shared.clone() };
            let schedule = Schedule::new(&own, Seed { seed, epoch: 0 }, &[]);
            let share = samples(&own, seed, 0);
            for batch in 0..schedule.batch_count() {
                let members = &share[schedule.start_of(batch)..schedule.start_of(batch + 1)];
                let bucket = buckets.bucket_of(members[0].video).unwrap();
                let size = own.batch_sizes[bucket];
                assert!(members.iter().all(|sample| buckets.bucket_of(sample.video) == Some(bucket)));
                assert!(members.len() == size || members.len() < size && !(own.drop_last && own.is_balanced));
            }
            steps.insert(schedule.batch_count());
            let sequence = Sequence::new(&own, Seed { seed, epoch: 0 });
            for sample in share.into_iter().filter(|sample| !sample.is_repeat) {
                assert!(seen.insert((sample.video, sample.number)));
                assert!(sequence.samples_of(sample.video, 0..each, &[rank]).contains(&sample));
            }
        }
        let kept = (0..videos).filter(|&video| buckets.bucket_of(video).is_some()).count();
        assert!(shared.drop_last && shared.is_balanced || seen.len() == kept * each as usize, "seed {seed}");
        assert!(!shared.is_balanced || steps.len() == 1, "seed {seed}");
    }
}

#[test]
fn an_epoch_that_changes_its_ranks_and_batch_size_still_has_every_sample_once() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for seed in 0..400 {
        let videos = random.random_range(4..40);
        let counts = SampleCounts::Varying((0..videos).map(|_| random.random_range(1..6)).collect());
        let worlds = [(); 3].map(|()| random.random_range(1..5));
        let order = if seed % 3 == 0 { Order::ByRank(worlds[0]) } else { Order::Shuffled };
        let buckets = (seed % 2 == 0).then(|| random_buckets(videos, &mut random));
        let shared = ScheduleSettings { buckets, group_size: 3, batch_sizes: vec![1; 3], ..settings(counts, order) };
        if seed % 3 == 0 && has_empty_rank(&shared, worlds[0], seed) {
            continue;
        }
        let mut legs: Vec<Leg> = Vec::new();
        let mut seen = Vec::new();
        for world in worlds {
            let batch_sizes = (0..3).map(|_| random.random_range(1..4)).collect();
            let dealing = ScheduleSettings { batch_sizes, spread: random.random_range(0..9), ..shared.clone() };
            let of_rank = |rank| ScheduleSettings { rank: Rank::new(rank, world).unwrap(), ..dealing.clone() };
            let schedules: Vec<_> =
                (0..world).map(|rank| Schedule::new(&of_rank(rank), Seed { seed, epoch: 0 }, &legs)).collect();
            let steps = schedules[0].batch_count();
            let done = if legs.len() == 2 { steps } else { random.random_range(0..=steps) };
            for schedule in schedules {
                assert_eq!(schedule.batch_count(), steps, "seed {seed}");
                let taken = (0..schedule.start_of(done)).map(|position| schedule.sample(position));
                seen.extend(taken.filter(|sample| !sample.is_repeat).map(|sample| (sample.video, sample.number)));
            }
            legs.push(of_rank(0).leg(done));
        }
        seen.sort_unstable();
        let kept = (0..videos).filter(|&video| shared.bucket_of(video).is_some());
        let all = kept.flat_map(|video| (0..shared.counts.of(video)).map(move |number| (video, number)));
        assert!(seen.into_iter().eq(all), "seed {seed}");
    }
}

/// Each rank's batches, with whether each sample starts a stream.
fn dealt(shared: &ScheduleSettings, world: usize, seed: u64) -> Vec<Vec<Vec<(ScheduledSample, bool)>>> {
    let of_rank = |rank| {
        let own = ScheduleSettings { rank: Rank::new(rank, world).unwrap(), ..shared.clone() };
        let schedule = Schedule::new(&own, Seed { seed, epoch: 0 }, &[]);
        let batch = |batch| schedule.start_of(batch)..schedule.start_of(batch + 1);
        let sample = |position| (schedule.sample(position), schedule.starts_stream(position));
        (0..schedule.batch_count()).map(|number| batch(number).map(sample).collect()).collect()
    };
    (0..world).map(of_rank).collect()
}

#[test]
fn tokens_and_streams_keep_their_rules_with_equal_steps_and_every_sample_once() {
    const BUDGET: u32 = 100;
    let mut random = ChaCha8Rng::seed_from_u64(6);
    for seed in 0..400 {
        let (videos, world, rows) = (random.random_range(1..40), random.random_range(1..5), random.random_range(1..7));
        let tokens: Vec<u32> = (0..videos).map(|_| random.random_range(0..=BUDGET)).collect();
        let counts = SampleCounts::Varying((0..videos).map(|_| random.random_range(1..6)).collect());
        let has_streams = seed % 2 == 0;
        let shared = ScheduleSettings {
            batching: match has_streams {
                true => Batching::Streams { samples_per_clip: 1 },
                false => Batching::Tokens { budget: BUDGET, counts: tokens.clone().into() },
            },
            is_balanced: random.random(),
            drop_last: random.random(),
            batch_sizes: vec![rows],
            ..settings(counts.clone(), if random.random() { Order::Listed } else { Order::Shuffled })
        };
        let ranks = dealt(&shared, world, seed);
        assert!(!shared.is_balanced || ranks.iter().all(|batches| batches.len() == ranks[0].len()), "seed {seed}");
        let mut seen = BTreeSet::new();
        for (batches, step) in ranks.iter().flat_map(|batches| (0..batches.len()).map(move |step| (batches, step))) {
            let batch = &batches[step];
            assert!((1..=rows).contains(&batch.len()), "seed {seed}");
            assert!(has_streams || batch.iter().map(|(it, _)| tokens[it.video]).sum::<u32>() <= BUDGET, "seed {seed}");
            for (row, &(sample, starts_stream)) in batch.iter().enumerate() {
                assert!(sample.is_repeat || seen.insert((sample.video, sample.number)), "seed {seed}");
                assert_eq!(starts_stream, has_streams && sample.number == 0, "seed {seed}");
                if has_streams && !starts_stream {
                    let (before, _) = batches[step - 1][row];
                    assert_eq!((before.video, before.number + 1), (sample.video, sample.number), "seed {seed}");
                }
            }
        }
        assert!(shared.drop_last && shared.is_balanced || seen.len() as u64 == counts.total(), "seed {seed}");
    }
}
