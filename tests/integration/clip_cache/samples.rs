//! The samples are those without the cache, and bit-identical whatever state the cache is in.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tch_video::tch::Kind;
use tch_video::{
    AnchorWindows, Catalog, ClipRequest, Color, Downmix, Entry, Filter, Layout, Mode, Sampler, Source, Tolerance,
    UNIT_RANGE,
};

use super::*;
use crate::dataset::{all, augmenting};

const HALF_A_LEVEL: f64 = 0.501;

/// Returns the bytes that were written with ample room.
#[track_caller]
fn assert_same_samples(builder: &ClipDatasetBuilder, epochs: u64, tolerance: f64) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let without = builder.clone().build().unwrap();
    let roomy = cached(builder, folder.path(), AMPLE, epochs);
    let roomless = cached(builder, &folder.path().join("none"), 0, epochs);
    let mut total = Stats::default();
    for epoch in 0..epochs {
        let (batches, stats) = load(&roomy, epoch);
        total += stats;
        if epoch < 2 || epoch + 1 == epochs {
            assert_alike(&batches, &all(without.epoch(epoch)), tolerance);
            assert_alike(&batches, &all(roomless.epoch(epoch)), 0.0);
        }
    }
    assert!(total.cache_hits > 0, "{total:?}");
    total.cache_bytes_written
}

#[test]
fn failures_substitutes_marks_and_audio_are_the_same() {
    assert_same_samples(&augmenting(), 3, HALF_A_LEVEL);
    assert_same_samples(&augmenting().clip_tolerance(Tolerance::Unlimited).downmix(Downmix::Ffmpeg), 2, HALF_A_LEVEL);
    assert_same_samples(&augmenting().sampler(Sampler::random(1)).class_balanced(true), 3, HALF_A_LEVEL);
}

#[test]
fn every_kind_of_source_gives_the_same_pixels_from_planes_levels_and_whole_frames() {
    let names = ["ok", "recoverable"]
        .into_iter()
        .flat_map(cases)
        .map(|case| case.name)
        .filter(|name| name != "large_frames.mp4")
        .collect::<Vec<_>>();
    let builder = ClipDataset::builder(catalog_of(names.iter().map(String::as_str)))
        .frames(Frames::strided(2, 9))
        .failure_budget(Tolerance::Unlimited)
        .clip_tolerance(Tolerance::Unlimited);
    let enlarging = Transform::new().random_resized_crop_with(97, 0.05..=0.2, 0.5..=2.0).random_flip(0.5);
    assert_same_samples(&builder.clone().transform(enlarging.filter(Filter::Bicubic)), 2, 0.0);
    assert_same_samples(&builder.clone().transform(Transform::new().random_resized_crop(13)), 2, HALF_A_LEVEL);
    let overlapping = builder.frames(Frames::uniform(2)).sampler(Sampler::random(3));
    assert_same_samples(&overlapping.transform(Transform::new().random_short_side(60..=90)), 2, HALF_A_LEVEL);
}

#[test]
fn every_output_layout_and_type_is_the_same() {
    let builder = || plain(2).frames(Frames::strided(4, 2).slow_pathway(2));
    let crop = || Transform::new().random_resized_crop((27, 19)).color_jitter(0.9, 0.9, 0.9);
    let cases = [
        (builder().transform(crop().color(Color::RgbAndGray).layout(Layout::Thwc)), HALF_A_LEVEL),
        (
            builder().transform(crop().color(Color::Gray).layout(Layout::Tchw).normalize(UNIT_RANGE)),
            HALF_A_LEVEL / 255.0,
        ),
        (builder().transform(crop().dtype(Kind::Uint8).color(Color::RgbAndGray)), 0.0),
        (builder().transform(crop().dtype(Kind::Half).letterbox(40).padding_color([9, 99, 199])), 0.57),
        (builder().transform(Transform::new()), 0.0),
        (builder().transform(Transform::new().dtype(Kind::Uint8)), 0.0),
        (builder().frames(Frames::anchor_windows(AnchorWindows::new(3, 2, 1))), HALF_A_LEVEL),
        (builder().frames(Frames::strided(4, 40)), HALF_A_LEVEL),
        (builder().frames(Frames::segments(3)), HALF_A_LEVEL),
        (builder().frames(Frames::all().within(0.2)).sampler(Sampler::tiled().stride(0.1)), HALF_A_LEVEL),
    ];
    for (builder, tolerance) in cases {
        assert_same_samples(&builder, 3, tolerance);
    }
}

#[test]
fn the_smallest_form_is_kept() {
    let frame = 160 * 96 * 3 / 2;
    let written = |transform, epochs| assert_same_samples(&plain(1).transform(transform), epochs, HALF_A_LEVEL);
    let planes = written(Transform::new().random_crop(40).resize(200), 2);
    assert!((8 * 40 * 40 * 3 / 2..8 * 44 * 44 * 3 / 2).contains(&planes), "{planes}");
    let levels = written(Transform::new().random_crop(90).resize(20), 2);
    assert!((8 * 20 * 20..8 * 20 * 20 * 3).contains(&levels), "{levels}");
    let whole_frames = written(Transform::new().random_crop(90), 80);
    assert!((60 * frame..76 * frame).contains(&whole_frames), "{whole_frames}");
}

#[test]
fn one_pass_serves_the_whole_run_a_resumed_one_and_a_second_one() {
    let folder = tempfile::tempdir().unwrap();
    let builder = plain(6).audio(0.2, 8000);
    let first = cached(&builder, folder.path(), AMPLE, 5);
    let epochs: Vec<_> = (0..5).map(|epoch| load(&first, epoch)).collect();
    let counts = epochs.iter().map(|(_, stats)| (stats.cache_hits, stats.cache_misses, stats.frames_decoded > 0));
    assert!(counts.eq([(0, 6, true)].into_iter().chain([(6, 0, false); 4])));
    assert_eq!(entries_in(folder.path()).len(), 6 * 5 * 2, "pixels and audio, and nothing past the last epoch");
    let mut broken_off = first.epoch(3);
    broken_off.next();
    let state = broken_off.state();
    drop((first, broken_off));

    let second = cached(&builder.clone().workers(1), folder.path(), AMPLE, 5);
    for (epoch, (expected, _)) in (0..).zip(&epochs) {
        let (batches, stats) = load(&second, epoch);
        assert_alike(&batches, expected, 0.0);
        assert_eq!((stats.frames_decoded, stats.cache_bytes_written, stats.frames_delivered), (0, 0, 24));
    }
    for folder in [folder.path(), &folder.path().join("cold")] {
        assert_alike(&all(cached(&builder, folder, AMPLE, 5).resume(&state).unwrap()), &epochs[3].0[1..], 0.0);
    }
}

#[test]
fn a_range_of_epochs_says_where_the_run_ends() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = plain(3).workers(1).prefetch(9).clip_cache(ClipCache::new(folder.path(), AMPLE)).build().unwrap();
    let mut misses = 0;
    for mut epoch in dataset.epochs(4..7) {
        assert_eq!(epoch.by_ref().map(Result::unwrap).count(), 2);
        misses += epoch.stats().cache_misses;
    }
    assert_eq!((misses, entries_in(folder.path()).len()), (3, 9));
}

#[test]
fn evaluation_clips_and_requests_are_cut_once_and_serve_every_epoch() {
    let views = plain(1).mode(Mode::Evaluation).sampler(Sampler::evenly(3));
    let request = |first| ClipRequest::frames(corpus("av1.mp4"), [first, 70, first]).with_crop(9, 9, 50);
    for builder in [
        views.transform(Transform::new().short_side(24).three_crop(24)),
        ClipDataset::from_requests([3, 9].map(request)),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let dataset = builder.clone().clip_cache(ClipCache::new(folder.path(), AMPLE)).build().unwrap();
        let (first, _) = load(&dataset, 0);
        assert_alike(&first, &all(builder.build().unwrap().epoch(0)), HALF_A_LEVEL);
        for epoch in [0, 1, 900] {
            let (batches, stats) = load(&dataset, epoch);
            assert_alike(&batches, &first, 0.0);
            assert_eq!((stats.frames_decoded, stats.cache_bytes_written), (0, 0));
        }
        assert_eq!(entries_in(folder.path()).len(), dataset.clip_count());
    }
}

#[test]
fn a_hook_runs_on_every_delivery() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let builder = plain(2).hook(move |sample| {
        sample.video += counter.fetch_add(1, Ordering::SeqCst) as f64 * 1000.0;
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    let dataset = cached(&builder, folder.path(), AMPLE, 3);
    let thousands = |epoch| (load(&dataset, epoch).0[0].video.max().double_value(&[]) / 1000.0) as usize;
    assert_eq!([0, 1, 2, 2].map(thousands), [1, 3, 5, 7]);
}

#[test]
fn videos_in_memory_share_nothing_even_under_one_name() {
    let in_memory = |name| Entry::new(Source::from_bytes("same", std::fs::read(corpus(name)).unwrap()));
    let folder = tempfile::tempdir().unwrap();
    for name in ["bt601.mp4", "mirrored.mp4"] {
        let builder = ClipDataset::builder(Catalog::from_entries([in_memory(name)]).unwrap()).mode(Mode::Evaluation);
        assert_alike(
            &load(&cached(&builder, folder.path(), AMPLE, 2), 0).0,
            &all(builder.build().unwrap().epoch(0)),
            0.0,
        );
    }
}

#[test]
fn datasets_toml_sets_a_cache_beside_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("datasets.toml");
    let loader = "frames = { strided = { count = 2, stride = 1 } }\nmemory_budget = '1GB'\n\
        clip_cache = { folder = 'clips', size = '1.5 GB', epochs = 3 }";
    std::fs::write(&path, format!("[datasets.one]\npath = {:?}\n[datasets.one.loader]\n{loader}", corpus("av1.mp4")))
        .unwrap();
    let dataset = ClipDataset::builder(Catalog::from_toml(&path, "one", "").unwrap()).build().unwrap();
    assert_eq!([0, 1, 2].map(|epoch| load(&dataset, epoch).1.cache_hits), [0, 1, 1]);
    assert!(!entries_in(&folder.path().join("clips")).is_empty());
}
