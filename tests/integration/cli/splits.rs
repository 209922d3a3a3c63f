//! Datasets with several splits, and the videos that these share.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use serde_json::{Value, json};
use tch_video::{Catalog, Entry, ImageSeries, Source};

use super::{dataset, objects, tch_video};
use crate::images;
use crate::support::*;

#[test]
fn every_command_takes_a_whole_dataset_with_splits() {
    let folder = dataset(&["train/a/single_frame.mp4", "val/a/no_audio.mp4", "test/a/gray.mp4"]);
    for words in [
        "check data",
        "preview data --frames 1 --size 16",
        "bench data --clips 3 --frames 1 --size 16",
        "prepare data out --short-side 16",
        "check out",
    ] {
        let (status, out, errors) = tch_video(folder.path(), words);
        assert!(status == 0 && !out.contains("splits"), "{words}: {out}{errors}");
        assert!(words != "check data" || out.contains("a clip cache would"), "{out}");
    }
}

#[test]
fn a_preview_follows_the_split_and_the_rest_of_the_datasets_frame_rule() {
    let folder = dataset(&["train/a/gray.mp4", "val/a/no_audio.mp4"]);
    let recipe = "[datasets.d]\npath = 'data'\nloader.frames = { strided = { count = 4, stride = 2 } }\n";
    fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
    let preview = |flags: &str| {
        let report = objects(folder.path(), &format!("preview --json d:val --size 16 {flags}")).remove(0);
        let indices: Vec<usize> = serde_json::from_value(report["clips"][0]["indices"].clone()).unwrap();
        ((indices.len(), indices[1] - indices[0]), fs::read(folder.path().join("preview.png")).unwrap())
    };
    assert!(preview("--seed 1") == preview("--seed 2"));
    assert_eq!(["--stride 3", "--frames 6"].map(|flags| preview(flags).0), [(4, 3), (6, 2)]);
}

#[test]
fn check_names_shared_videos_and_fails_only_for_shared_frames() {
    let folder = dataset(&["train/no_audio.mp4", "val/no_audio.mp4", "val/gray.mp4"]);
    let (status, out, _) = tch_video(folder.path(), "check data");
    let line = "shared by splits: data/train/no_audio.mp4 in train = data/val/no_audio.mp4 in val";
    assert!(status == 1 && out.lines().any(|it| it == line), "{out}");

    fs::copy(corpus("no_audio.mp4"), folder.path().join("a.mp4")).unwrap();
    for (start, shares_frames) in [(1.5, false), (1.4, true)] {
        let table = format!("path,split,start,end\na.mp4,train,0,1.5\na.mp4,val,{start},3\n");
        fs::write(folder.path().join("t.csv"), table).unwrap();
        let (status, out, _) = tch_video(folder.path(), "check --json t.csv");
        let videos = ["train", "val"].map(|split| json!({ "path": "a.mp4", "split": split }));
        let report: Value = serde_json::from_str(&out).unwrap();
        assert_eq!(report["overlaps"], json!([{ "videos": videos, "shares_frames": shares_frames }]));
        assert_eq!(status, i32::from(shares_frames));
    }
}

#[test]
fn overlaps_are_those_that_comparing_all_pairs_finds() {
    for seed in 0..50 {
        let mut random = random(seed);
        // Some differ in length, some in the middle, and some only in their last byte.
        let contents: Vec<Vec<u8>> = (0..8)
            .map(|_| {
                let mut bytes = vec![0; random.random_range(20_000..20_002)];
                bytes[10_100] = random.random_range(0..2);
                bytes[19_999] = random.random_range(0..2);
                bytes
            })
            .collect();
        let sources: Vec<Source> =
            (0..8).map(|file| Source::from_bytes(&file.to_string(), contents[file].clone())).collect();
        let rows: Vec<(usize, &str, u32)> = (0..10)
            .map(|_| {
                (
                    random.random_range(0..8),
                    ["test", "train", "val"][random.random_range(0..3)],
                    random.random_range(0..6),
                )
            })
            .collect();
        let entries = rows.iter().map(|&(file, split, start)| {
            Entry::new(&sources[file]).with_split(split).with_segment(start.into(), f64::from(start + 2))
        });

        let mut expected = BTreeSet::new();
        for &(file, split, _) in &rows {
            let alike = || rows.iter().filter(|row| contents[row.0] == contents[file]);
            if alike().any(|row| row.1 != split) {
                let shares_frames =
                    alike().any(|one| alike().any(|other| one.1 != other.1 && one.2.abs_diff(other.2) < 2));
                expected.insert((file.to_string(), split.to_owned(), shares_frames));
            }
        }
        let mut found = BTreeSet::new();
        for overlap in Catalog::from_entries(entries).unwrap().overlaps() {
            found.extend(
                overlap.videos.into_iter().map(|(source, split)| (source.name(), split, overlap.shares_frames)),
            );
        }
        assert_eq!(found, expected, "seed {seed}");
    }
}

struct Counting {
    bytes: Cursor<Vec<u8>>,
    bytes_read: Arc<AtomicUsize>,
}

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&count| _ = self.bytes_read.fetch_add(count, Ordering::Relaxed))
    }
}

impl Seek for Counting {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(place)
    }
}

#[test]
fn videos_that_differ_are_hardly_read() {
    let bytes_read = Arc::new(AtomicUsize::new(0));
    let videos =
        [(1, 90_000, "train"), (2, 90_000, "val"), (3, 80_000, "val"), (3, 80_000, "val"), (4, 70_000, "train")];
    let entries = videos.map(|(byte, len, split)| {
        let reader = Counting { bytes: Cursor::new(vec![byte; len]), bytes_read: bytes_read.clone() };
        Entry::new(Source::from_reader("video", reader).unwrap()).with_split(split)
    });
    assert!(Catalog::from_entries(entries).unwrap().overlaps().is_empty());
    assert_eq!(bytes_read.load(Ordering::Relaxed), 2 * 4096);
}

#[test]
fn folders_of_frames_their_ranges_moments_and_named_videos_are_compared_too() {
    let folder = tempfile::tempdir().unwrap();
    let [first, copy, other] = ["first", "copy", "other"].map(|name| folder.path().join(name));
    let frames = images::write_frames(&first, "jpg");
    for (target, count) in [(&copy, frames.len()), (&other, frames.len() - 1)] {
        fs::create_dir(target).unwrap();
        for frame in &frames[..count] {
            fs::copy(frame, target.join(frame.file_name().unwrap())).unwrap();
        }
    }
    let range = |numbers| Entry::new(Source::from_images(&first, ImageSeries::new().numbers(numbers)));
    for (train, val, shares_frames) in [
        (Entry::new(&first), Entry::new(&copy), Some(true)),
        (Entry::new(&first), Entry::new(&other), None),
        (range(1..6), range(5..9), Some(true)),
        (range(1..6), range(6..9), Some(false)),
        (Entry::new(&first).with_moment(0.1), Entry::new(&copy).with_moment(0.1), Some(true)),
        (Entry::new(&first).with_moment(0.1), Entry::new(&copy).with_moment(0.2), Some(false)),
        (Entry::new(&first), Entry::new(&other).with_video("side", &copy, 0.0), Some(true)),
    ] {
        let overlaps = Catalog::from_entries([train.with_split("train"), val.with_split("val")]).unwrap().overlaps();
        assert_eq!(overlaps.first().map(|overlap| overlap.shares_frames), shares_frames, "{overlaps:?}");
    }
}
