//! Datasets with several splits, and the videos that these share.

use std::collections::BTreeSet;
use std::fs;

use rand::RngExt;
use serde_json::{Value, json};

use super::{dataset, objects, tch_video};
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
    let folder = tempfile::tempdir().unwrap();
    let mut table = "path,split,start,end\n".to_owned();
    let mut expected = BTreeSet::new();
    for seed in 0..50 {
        let mut random = random(seed);
        // Some differ in length, some in the middle, and some only in their last byte.
        let contents: Vec<Vec<u8>> = (0..8)
            .map(|_| {
                let mut bytes = vec![seed as u8; random.random_range(20_000..20_002)];
                bytes[10_100] = random.random_range(0..2);
                bytes[19_999] = random.random_range(0..2);
                bytes
            })
            .collect();
        (0..8).for_each(|file| fs::write(folder.path().join(format!("{seed}-{file}.mp4")), &contents[file]).unwrap());
        let rows: Vec<(usize, &str, u32)> = (0..10)
            .map(|_| {
                (
                    random.random_range(0..8),
                    ["test", "train", "val"][random.random_range(0..3)],
                    random.random_range(0..6),
                )
            })
            .collect();
        table.extend(
            rows.iter().map(|(file, split, start)| format!("{seed}-{file}.mp4,{split},{start},{}\n", start + 2)),
        );
        for &(file, split, _) in &rows {
            let alike = || rows.iter().filter(|row| contents[row.0] == contents[file]);
            if alike().any(|row| row.1 != split) {
                let shares_frames =
                    alike().any(|one| alike().any(|other| one.1 != other.1 && one.2.abs_diff(other.2) < 2));
                expected.insert(format!(r#""{seed}-{file}.mp4" "{split}" {shares_frames}"#));
            }
        }
    }
    fs::write(folder.path().join("t.csv"), table).unwrap();
    let mut found = BTreeSet::new();
    let report: Value = serde_json::from_str(&tch_video(folder.path(), "check t.csv --json").1).unwrap();
    for overlap in report["overlaps"].as_array().unwrap() {
        let describe = |video: &Value| format!("{} {} {}", video["path"], video["split"], overlap["shares_frames"]);
        found.extend(overlap["videos"].as_array().unwrap().iter().map(describe));
    }
    assert_eq!(found, expected);
}
