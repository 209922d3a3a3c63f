//! Images in a dataset, beside videos.

use tch_video::{Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Entry, Frames, Mode, Preparation, Transform};

use super::*;

fn builder(sources: impl IntoIterator<Item = Source>) -> ClipDatasetBuilder {
    ClipDataset::builder(Catalog::from_entries(sources.into_iter().map(Entry::new)).unwrap())
        .mode(Mode::Evaluation)
        .frames(Frames::strided(FRAMES, 1))
        .transform(Transform::new().resize((40, 24)))
        .batch_size(1)
        .workers(1)
}

/// The numbers that each clip shows.
fn shown(dataset: &ClipDataset, epoch: u64) -> Vec<Vec<usize>> {
    dataset.epoch(epoch).map(|batch| frame_numbers(&batch.unwrap().video.get(0))).collect()
}

#[test]
fn folders_images_and_videos_can_be_mixed() {
    let folder = tempfile::tempdir().unwrap();
    let paths = write_frames(folder.path(), "jpg");
    fs::write(&paths[3], "").unwrap();
    let sources = [folder.path().into(), paths[7].as_path().into(), corpus("h264_baseline.mp4").into()];
    let batches: Vec<_> = builder(sources).build().unwrap().epoch(0).map(Result::unwrap).collect();
    let numbers: Vec<_> = batches.iter().map(|batch| frame_numbers(&batch.video.get(0))).collect();
    assert_eq!(numbers[0], [0, 1, 2, 2, 4, 5, 6, 7, 8, 9, 10, 11]);
    assert_eq!(batches[0].clips[0].damaged.iter().position(|&is_damaged| is_damaged), Some(3));
    assert_eq!((&numbers[1], &numbers[2]), (&vec![7; FRAMES], &batches[2].clips[0].indices));
}

#[test]
fn ranges_of_one_folder_are_different_videos() {
    let folder = tempfile::tempdir().unwrap();
    let frames = folder.path().join("frames");
    write_frames(&frames, "jpg");
    let parts = [1..3, 5..7].map(|numbers| Source::from_images(&frames, ImageSeries::new().numbers(numbers)));
    let cache = ClipCache::new(folder.path().join("cache"), 1 << 26);
    let dataset = builder(parts).frames(Frames::strided(2, 1)).clip_cache(cache).build().unwrap();
    for epoch in 0..2 {
        assert_eq!(shown(&dataset, epoch), [[0, 1], [4, 5]]);
    }
}

#[test]
fn the_clip_cache_serves_a_folder_until_an_image_changes() {
    let folder = tempfile::tempdir().unwrap();
    let frames = folder.path().join("frames");
    let paths = write_frames(&frames, "jpg");
    let cache = ClipCache::new(folder.path().join("cache"), 1 << 26);
    let dataset = builder([frames.into()]).clip_cache(cache).build().unwrap();
    assert_eq!(shown(&dataset, 0)[0][5], 5);
    let mut second = dataset.epoch(1);
    assert!(second.by_ref().all(|batch| batch.is_ok()) && second.stats().frames_decoded == 0);
    drop(second);
    fs::write(&paths[5], &JPEGS[9]).unwrap();
    assert_eq!(shown(&dataset, 2)[0][5], 9);
}

#[test]
fn a_changed_image_costs_only_the_cached_clips_that_show_it() {
    let folder = tempfile::tempdir().unwrap();
    let frames = folder.path().join("frames");
    let paths = write_frames(&frames, "jpg");
    // Frame 7 stands in for this one.
    fs::write(&paths[8], "").unwrap();
    let entries = [0.0, 4.0, 8.0].map(|first| Entry::new(&frames).with_segment(first / 30.0, (first + 4.0) / 30.0));
    let plain = ClipDataset::builder(Catalog::from_entries(entries).unwrap())
        .mode(Mode::Evaluation)
        .frames(Frames::strided(4, 1))
        .clip_tolerance(tch_video::Tolerance::Unlimited)
        .batch_size(1);
    // The enlarged clips are kept as whole frames.
    for (size, replacement) in [((40, 24), 2), ((200, 120), 3)] {
        let cache = ClipCache::new(folder.path().join("cache"), 1 << 26);
        let dataset = plain.clone().transform(Transform::new().resize(size)).clip_cache(cache).build().unwrap();
        shown(&dataset, 0);
        fs::write(&paths[7], &JPEGS[replacement]).unwrap();
        for hits in [1, 2] {
            let mut epoch = dataset.epoch(hits);
            let numbers: Vec<_> = epoch.by_ref().map(|batch| frame_numbers(&batch.unwrap().video.get(0))).collect();
            assert_eq!(numbers, [[0, 1, 2, 3], [4, 5, 6, replacement], [replacement, 9, 10, 11]]);
            assert_eq!(epoch.stats().cache_hits, hits);
        }
    }
}

#[test]
fn prepare_makes_a_video_of_a_folder_and_again_once_an_image_changes() {
    let folder = tempfile::tempdir().unwrap();
    let frames = folder.path().join("frames");
    let paths = write_frames(&frames, "jpg");
    let catalog =
        Catalog::from_entries([Entry::new(Source::from_images(&frames, ImageSeries::new().fps(12.0)))]).unwrap();
    let out = folder.path().join("out");
    let prepared = || {
        Preparation::new().run(&catalog, &out).unwrap();
        Catalog::open(&out).unwrap().get(0).unwrap().source().clone()
    };
    let copy = prepared();
    assert_eq!((contents(&copy).0, open(&copy, 1).duration()), ((0..FRAMES).collect(), 1.0));
    fs::write(&paths[5], &JPEGS[9]).unwrap();
    assert_eq!(contents(prepared()).0[5], 9);
}

#[test]
fn images_in_shards_are_entries_if_asked_for_and_no_video_is_beside_them() {
    let folder = tempfile::tempdir().unwrap();
    let video = fs::read(corpus("h264_baseline.mp4")).unwrap();
    let members = [("a.jpg", &JPEGS[7][..]), ("a.txt", b"seven"), ("b.jpg", &JPEGS[9]), ("b.mp4", &video)];
    let mut shard = tar::Builder::new(Vec::new());
    for (name, contents) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        shard.append_data(&mut header, name, contents).unwrap();
    }
    let path = folder.path().join("s.tar");
    fs::write(&path, shard.into_inner().unwrap()).unwrap();
    let recipe = folder.path().join("datasets.toml");
    fs::write(&recipe, "[datasets.both]\nformat = 'shards_with_images'\npath = 's.tar'").unwrap();

    assert_eq!(Catalog::open(&path).unwrap().len(), 1);
    let from_toml = Catalog::from_toml(recipe, "both", "");
    for catalog in [Catalog::from_shards_with_images(&path), Catalog::from_folder_with_images(folder.path()), from_toml]
    {
        let entries: Vec<Entry> = catalog.unwrap().iter().collect();
        assert_eq!((entries.len(), entries[0].field("txt")), (2, Some(&"seven".into())));
        let dataset = builder(entries.iter().map(|entry| entry.source().clone())).build().unwrap();
        assert_eq!(shown(&dataset, 0)[0], [7; FRAMES]);
        assert_eq!(open(entries[1].source(), 1).frame_count(), 75);
    }
}
