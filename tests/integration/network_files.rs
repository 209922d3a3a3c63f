//! Files on which every call is a round trip.

#[allow(dead_code, reason = "only the benchmark asks for the bytes")]
#[path = "support/slow_files.rs"]
mod slow_files;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tch_video::{
    Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Entry, ErrorKind, Frames, Mode, Sampler, Tolerance,
};

use self::slow_files::SlowFolder;
use crate::dataset::{all, are_same};
use crate::support::*;

const DELAY: Duration = Duration::from_millis(2);

fn copies(folder: &Path, name: &str, count: usize) -> Vec<PathBuf> {
    let paths: Vec<_> = (0..count).map(|number| folder.join(format!("{number}-{name}"))).collect();
    paths.iter().for_each(|path| fs::write(path, fs::read(corpus(name)).unwrap()).unwrap());
    paths
}

fn builder(paths: &[PathBuf]) -> ClipDatasetBuilder {
    let catalog = Catalog::from_entries(paths.iter().map(Entry::new)).unwrap();
    ClipDataset::builder(catalog).frames(Frames::strided(4, 5)).failure_budget(Tolerance::Strict).workers(2)
}

#[test]
fn a_lone_reader_makes_few_calls_for_many_frames() {
    let folder = SlowFolder::new();
    let path = copies(folder.path(), "h264_baseline.mp4", 1).remove(0);
    folder.delay_by(DELAY);
    let clip = read_all(&mut open(&path, 1));
    assert!(frame_numbers(&clip.video).into_iter().eq(0..75));
    let calls = folder.take_calls();
    assert!(calls.reads == 1 && calls.all <= 8, "{calls:?}");
}

#[test]
fn a_small_file_takes_one_read_for_its_index_and_its_clip_or_for_a_whole_stream() {
    let folder = SlowFolder::new();
    let clips = builder(&copies(folder.path(), "h264_b_pyramid.mp4", 6)).batch_size(2);
    let streams = clips.clone().sampler(Sampler::streaming()).mode(Mode::Evaluation);
    for (builder, delay) in [(&clips, Duration::ZERO), (&clips, DELAY), (&streams, DELAY)] {
        folder.delay_by(delay);
        let dataset = builder.clone().build().unwrap();
        folder.take_calls();
        assert!(all(dataset.epoch(0)).len() >= 3);
        let calls = folder.take_calls();
        // The two workers of the dataset before may close their last files meanwhile.
        assert!(calls.reads == 6 && calls.all <= 6 * 6 + 2, "{calls:?} with {delay:?}");
    }
}

#[test]
fn storage_that_turns_slow_during_a_run_is_read_ahead_from_then_on() {
    let folder = SlowFolder::new();
    let dataset = builder(&copies(folder.path(), "no_audio.mp4", 6)).build().unwrap();
    let expected = all(dataset.epoch(1));
    folder.delay_by(DELAY);
    all(dataset.epoch(0));
    folder.take_calls();
    assert!(are_same(&all(dataset.epoch(1)), &expected));
    let calls = folder.take_calls();
    assert!(calls.reads > 0 && calls.by_workers == 0, "{calls:?}");
}

#[test]
fn workers_wait_for_no_call_and_give_the_batches_of_a_quick_disk() {
    let folder = SlowFolder::new();
    let mut paths = copies(folder.path(), "h264_b_pyramid.mp4", 3);
    paths.extend(copies(folder.path(), "vp9.webm", 2));
    let frames = folder.path().join("frames");
    fs::create_dir(&frames).unwrap();
    ffmpeg("-i {} -frames:v 20 {}", &[&paths[0], &frames.join("%02d.jpg")]);
    // Too large to be read whole.
    let large = folder.path().join("large.mp4");
    ffmpeg("-stream_loop 99 -i {} -c copy {}", &[&paths[0], &large]);
    assert!(large.metadata().unwrap().len() > 2 << 20);
    paths.extend([frames, large]);

    let cache = tempfile::tempdir().unwrap();
    let plain = builder(&paths).audio(0.5, 8000);
    let cached = plain.clone().clip_cache(ClipCache::new(cache.path(), 1 << 26).epochs(2));
    for builder in [plain, cached] {
        let load = |epoch| all(builder.clone().build().unwrap().epoch(epoch));
        folder.delay_by(Duration::ZERO);
        let expected = [0, 1].map(load);
        folder.delay_by(DELAY);
        assert!(are_same(&load(1), &expected[1]));
        let calls = folder.take_calls();
        // The large file has 300 keyframes for its scan to look at.
        assert!((1..200).contains(&calls.reads) && calls.by_workers == 0, "{calls:?}");
    }
}

#[test]
fn a_cache_hit_on_a_folder_takes_as_many_calls_however_many_images_it_has() {
    let folder = SlowFolder::new();
    let image = folder.path().join("one.jpg");
    ffmpeg("-i {} -frames:v 1 {}", &[&corpus("no_audio.mp4"), &image]);
    let [few, many] = [30, 600].map(|count| {
        let frames = folder.path().join(count.to_string());
        fs::create_dir(&frames).unwrap();
        (0..count).for_each(|number| fs::hard_link(&image, frames.join(format!("{number:03}.jpg"))).unwrap());
        let cache = tempfile::tempdir().unwrap();
        let cached = builder(&[frames]).mode(Mode::Evaluation).clip_cache(ClipCache::new(cache.path(), 1 << 26));
        let dataset = cached.build().unwrap();
        all(dataset.epoch(0));
        folder.take_calls();
        let mut epoch = dataset.epoch(1);
        assert_eq!((epoch.by_ref().count(), epoch.stats().cache_hits), (1, 1));
        folder.take_calls()
    });
    assert!(many.all == few.all && many.all <= 4 + 2 && many.reads == 0, "{few:?} {many:?}");
}

#[test]
fn a_file_that_is_replaced_after_it_was_read_ahead_is_noticed_and_never_mixed_up() {
    let folder = SlowFolder::new();
    let path = copies(folder.path(), "no_audio.mp4", 1).remove(0);
    let builder = builder(&vec![path.clone(); 8]).mode(Mode::Evaluation).failure_budget(Tolerance::Unlimited);
    folder.delay_by(DELAY);
    let dataset = builder.clone().prefetch(3).build().unwrap();
    let mut epoch = dataset.epoch(0);
    let first = epoch.next().unwrap().unwrap();
    let other = fs::read(corpus("mirrored.mp4")).unwrap();
    fs::write(path.with_extension("new"), other).and_then(|()| fs::rename(path.with_extension("new"), &path)).unwrap();
    assert!(epoch.by_ref().all(|batch| batch.unwrap().video == first.video));
    let faults = &epoch.report().faults;
    assert!(faults.len() >= 4 && faults.iter().all(|fault| fault.error == Some(ErrorKind::Changed)), "{faults:?}");

    let expected = all(builder.build().unwrap().epoch(1));
    assert!(expected[0].video != first.video && are_same(&all(dataset.epoch(1)), &expected));
}
