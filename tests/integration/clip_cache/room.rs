//! The bound, staggered passes, and ranks.

use tch_video::Rank;

use super::*;
use crate::dataset::all;

/// What one clip of `plain` takes on disk, unless it is packed.
const CLIP: u64 = 12_544;

#[test]
fn a_run_that_does_not_fit_stays_in_bounds_and_has_as_many_passes_in_every_epoch() {
    const VIDEOS: u64 = 40;
    let folder = tempfile::tempdir().unwrap();
    let builder = plain(VIDEOS as usize);
    let bound = VIDEOS * CLIP * 9 / 4;
    let dataset = cached(&builder, folder.path(), bound, 12);
    let mut passes = Vec::new();
    for number in 0..12 {
        let mut epoch = dataset.epoch(number);
        let mut batches = Vec::new();
        for batch in &mut epoch {
            batches.push(batch.unwrap());
            assert!(bytes_in(folder.path()) <= bound);
        }
        passes.push(epoch.stats().cache_misses);
        if number == 7 {
            assert_alike(&batches, &load(&cached(&builder, &folder.path().join("none"), 0, 12), number).0, 0.0);
        }
    }
    // Packed, some three clips a video fit, so a pass serves about seven epochs. Towards the end, more serve all that are left.
    assert!(passes[0] == VIDEOS && passes[1..].iter().all(|&count| count <= 13), "{passes:?}");
    assert!(passes[1..9].iter().all(|&count| count >= 2), "{passes:?}");
}

#[test]
fn where_room_is_tight_clips_are_packed_without_loss() {
    let builder = plain(4).transform(Transform::new().random_crop(81).resize(90));
    let folder = tempfile::tempdir().unwrap();
    let [ample, tight] =
        [AMPLE, 400_000].map(|bytes| cached(&builder, &folder.path().join(bytes.to_string()), bytes, 8));
    let bytes_of_a_hit = [&ample, &tight].map(|dataset| {
        let mut total = Stats::default();
        (0..3).for_each(|epoch| total += load(dataset, epoch).1);
        total.cache_bytes_read / total.cache_hits
    });
    assert!(bytes_of_a_hit[1] < bytes_of_a_hit[0] / 2, "{bytes_of_a_hit:?}");
    assert_alike(&load(&tight, 3).0, &load(&ample, 3).0, 0.0);
}

#[test]
fn epochs_that_are_broken_off_leave_nothing_that_blocks_the_room() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = cached(&plain(12), folder.path(), 12 * CLIP * 3, 100);
    for epoch in [0, 20, 40] {
        load(&dataset, epoch);
    }
    assert!(load(&dataset, 41).1.cache_hits >= 4);
}

#[test]
fn with_too_little_room_nothing_more_is_decoded_or_written() {
    let folder = tempfile::tempdir().unwrap();
    let builder = plain(60).workers(1).prefetch(1);
    let (_, with) = load(&cached(&builder, folder.path(), 3 * CLIP, 9), 0);
    let (_, without) = load(&builder.build().unwrap(), 0);
    assert_eq!((with.frames_decoded, with.cache_bytes_written), (without.frames_decoded, 0));
}

/// The passes of each rank, and the entries in each folder, after ranks have taken turns through six epochs.
fn run_ranks(builder: &ClipDatasetBuilder, folders: [&Path; 2]) -> ([u64; 2], [usize; 2]) {
    let of_rank = |rank| builder.clone().rank(Rank::new(rank, 2).unwrap());
    let datasets = [0, 1].map(|rank| cached(&of_rank(rank), folders[rank], AMPLE, 6));
    let mut passes = [0; 2];
    for (epoch, rank) in (0..6).flat_map(|epoch| [(epoch, 0), (epoch, 1)]) {
        let (batches, stats) = load(&datasets[rank], epoch);
        assert_alike(&batches, &all(of_rank(rank).build().unwrap().epoch(epoch)), 0.501);
        passes[rank] += stats.cache_misses;
    }
    (passes, folders.map(|folder| entries_in(folder).len()))
}

#[test]
fn ranks_in_one_folder_share_their_passes_and_others_cut_only_what_they_will_use() {
    let folder = tempfile::tempdir().unwrap();
    let [shared, first, second, third, fourth] = ["a", "b", "c", "d", "e"].map(|name| folder.path().join(name));
    assert_eq!(run_ranks(&plain(8), [&shared, &shared]), ([4, 4], [48, 48]));
    let (passes, entries) = run_ranks(&plain(8), [&first, &second]);
    assert!(entries == [24, 24] && passes.iter().all(|count| (5..=8).contains(count)), "{passes:?} {entries:?}");
    assert_eq!(run_ranks(&plain(8).keep_videos_on_rank(true), [&third, &fourth]), ([4, 4], [24, 24]));
}

#[test]
#[cfg(feature = "cli")]
fn a_forecast_rises_with_the_room_and_its_last_size_holds_the_run() {
    let builder = plain(4).frames(Frames::strided(4, 10));
    let recipe = tempfile::tempdir().unwrap();
    let video = format!("{}\n", corpus("h264_b_pyramid.mp4").display());
    let table = serde_json::json!({ "datasets": { "d": { "path": "t.csv", "loader": builder.to_config() } } });
    std::fs::write(recipe.path().join("t.csv"), format!("path\n{}", video.repeat(4))).unwrap();
    std::fs::write(recipe.path().join("datasets.toml"), toml::to_string(&table).unwrap()).unwrap();
    let mut check = std::process::Command::new(env!("CARGO_BIN_EXE_tch-video"));
    let output = check.args(["check", "d", "--json", "--epochs", "12"]).current_dir(&recipe).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let column = |key| -> Vec<f64> {
        report["clip_cache"].as_array().unwrap().iter().map(|row| row[key].as_f64().unwrap()).collect()
    };
    assert_eq!(column("epochs_per_pass"), [2.0, 4.0, 8.0, 12.0]);
    assert!(column("bytes").is_sorted() && column("speedup").is_sorted(), "{report}");
    let bytes = column("bytes")[3] as u64;
    let folder = tempfile::tempdir().unwrap();
    let dataset = cached(&builder, folder.path(), bytes, 12);
    assert_eq!((0..12).map(|epoch| load(&dataset, epoch).1.cache_misses).sum::<u64>(), 4);
    // That size holds the run even if nothing packs, and these drawings pack well.
    assert!(bytes_in(folder.path()) > bytes / 4, "{} of {bytes}", bytes_in(folder.path()));
}
