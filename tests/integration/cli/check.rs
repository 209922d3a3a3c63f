//! What `check` finds, and how processes share it.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::{dataset, tch_video};
use crate::support::*;

#[test]
fn a_truncated_mp4_is_found_without_decoding_and_judged_by_the_tolerance() {
    let folder = tempfile::tempdir().unwrap();
    let path = recoded(folder.path(), "cut.mp4", "-an -c:v libx264 -bf 0 -movflags faststart");
    fs::write(&path, &fs::read(&path).unwrap()[..packets(&path)[45].0]).unwrap();
    let (status, out, _) = tch_video(folder.path(), "check cut.mp4");
    assert!(status == 1 && out.contains("lacks 30 of 75 frames") && out.contains("--deep"), "{out}");
    let (status, out, _) = tch_video(folder.path(), "check cut.mp4 --tolerance 40%");
    assert!(status == 0 && out.starts_with("damaged (usable)"), "{out}");
}

#[test]
fn a_video_smaller_than_the_datasets_crop_is_unusable() {
    let folder = dataset(&["a/no_audio.mp4"]);
    let check = |steps: &str| {
        let recipe = format!("[datasets.one]\npath = 'data'\nloader = {{ transform = [{steps}] }}\n");
        fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
        tch_video(folder.path(), "check one")
    };
    assert_eq!(check("{ random_crop = 96 }").0, 0);
    let (status, out, _) = check("{ random_crop = 97 }");
    assert!(status == 1 && out.starts_with("too small: ") && out.contains("no_audio.mp4"), "{out}");
}

#[test]
fn short_videos_are_counted_in_one_line() {
    let folder = dataset(&["a/single_frame.mp4", "b/single_frame.mp4", "c/single_frame.mp4", "c/h264_single_gop.mp4"]);
    let (status, out, _) = tch_video(folder.path(), "check data");
    let lines: Vec<&str> = out.lines().filter(|line| line.contains("short")).collect();
    assert!(status == 0 && lines.len() == 1 && lines[0].contains("3 videos") && lines[0].contains("stride"), "{out}");
}

#[test]
fn the_reports_of_all_ranks_add_up_to_that_of_one_process() {
    let folder = dataset(&["a/single_frame.mp4", "a/text.mp4", "b/empty.mp4", "b/no_audio.mp4"]);
    let report = |flags: &[&str], rank: usize, world_size: usize| -> Value {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tch-video"));
        command.args(["check", "--json", "data"]).args(flags).current_dir(folder.path());
        command.env("RANK", rank.to_string()).env("WORLD_SIZE", world_size.to_string());
        serde_json::from_slice(&command.output().unwrap().stdout).unwrap()
    };
    let totals = |reports: &[Value]| {
        let total = |key| reports.iter().filter_map(|report| report.pointer(key)?.as_u64()).sum::<u64>();
        let problems = reports.iter().flat_map(|report| report["problems"].as_array().unwrap());
        let mut problems: Vec<String> = problems.map(Value::to_string).collect();
        problems.sort();
        (["/videos", "/entries", "/unusable", "/summary/classes/a"].map(total), problems)
    };
    // Without the flag, the launcher's variables mean nothing.
    let alone = totals(&[report(&[], 1, 2)]);
    assert_eq!(alone.0, [4, 4, 2, 2]);
    for world_size in [2, 5] {
        let reports: Vec<Value> = (0..world_size).map(|rank| report(&["--by-rank"], rank, world_size)).collect();
        assert_eq!(totals(&reports), alone);
    }
}

#[test]
fn every_command_says_once_what_it_read_and_check_says_what_a_cache_would_gain() {
    let folder = dataset(&["a/h264_single_gop.mp4"]);
    for words in
        ["list data", "check data", "preview data --clips 1 --frames 1", "bench data --clips 1 --frames 1 --size 8"]
    {
        let (status, out, errors) = tch_video(folder.path(), words);
        assert!(status == 0 && errors.lines().count() == 1 && errors.contains("1 video"), "{words}: {errors}");
        assert_eq!(out.contains("Over 30 epochs, a clip cache would"), words == "check data", "{out}");
    }
}
