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
fn labels_may_be_sparse_but_must_go_with_their_frames() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    ffmpeg("-f lavfi -i testsrc=s=32x24:r=5:d=2 -pix_fmt yuv420p {}", &[&path("a.mp4")]);
    ffmpeg("-i {} -frames:v 1 -pix_fmt gray {}", &[&path("a.mp4"), &path("mask.png")]);
    let check = |numbers: &[u8], steps: usize, loader: &str, flags: &str| {
        let _ = fs::remove_dir_all(path("masks"));
        fs::create_dir(path("masks")).unwrap();
        numbers.iter().for_each(|it| fs::hard_link(path("mask.png"), path(&format!("masks/{it}.png"))).unwrap());
        let row = serde_json::json!({ "path": "a.mp4", "start": 1, "end": 2, "m": "masks", "step": vec![0; steps] });
        fs::write(path("rows.jsonl"), row.to_string()).unwrap();
        let table = format!("[datasets.one]\npath = 'rows.jsonl'\ncolumns.videos.mask = 'm'\nloader.{loader}\n");
        fs::write(path("datasets.toml"), table).unwrap();
        tch_video(folder.path(), &format!("check one{flags}"))
    };
    let views = "views = [{ name = 'rgb' }, { name = 'mask', labels_for = 'rgb' }]";
    for flags in ["", " --deep"] {
        let (status, out, _) = check(&[0, 1, 7], 10, views, flags);
        assert!(status == 0 && out.starts_with("2 videos checked"), "{out}");
    }
    let (status, out, _) = check(&[1, 2, 7], 10, views, "");
    assert!(status == 1 && out.contains("masks: it has labels for"), "{out}");
    let (status, out, _) = check(&[0], 9, "frame_fields = ['step']", "");
    assert!(status == 1 && out.contains("9 items for its 10 frames"), "{out}");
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

#[test]
fn named_videos_are_examined_once_each_for_what_entries_need_of_them() {
    let folder = dataset(&["no_audio.mp4", "vp9.webm", "av1.mp4", "gray.mp4"]);
    let rows = ["vp9.webm,0", "vp9.webm,0", "gone.mp4,0", "av1.mp4,2", "av1.mp4,2", "gray.mp4,7"];
    let table = rows.map(|row| format!("no_audio.mp4,0,2.9,{row}\n")).concat();
    fs::write(folder.path().join("data/list.csv"), format!("path,start,end,side,lag\n{table}")).unwrap();
    let recipe = "[datasets.one]\npath = 'data/list.csv'\ncolumns.videos.side = { path = 'side', offset = 'lag' }\n";
    fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
    let (status, out, errors) = tch_video(folder.path(), "check --json one");
    let report: Value = serde_json::from_str(&out).expect(&errors);
    assert_eq!((status, ["videos", "entries", "unusable"].map(|key| report[key].as_u64().unwrap())), (1, [5, 6, 2]));
    let problems = report["problems"].as_array().unwrap().iter().map(|problem| {
        let name = problem["path"].as_str().unwrap().rsplit('/').next().unwrap();
        (name, problem["problem"].as_str().unwrap(), problem["usable"] == true)
    });
    let expected = [("gone.mp4", "missing", false), ("av1.mp4", "too_short", true), ("gray.mp4", "too_short", false)];
    assert_eq!(problems.collect::<Vec<_>>(), expected);
}

#[test]
fn a_moment_must_be_in_its_video_and_needs_no_whole_clip_around_it() {
    let folder = dataset(&["no_audio.mp4"]);
    let recipe = "[datasets.one]\npath = 'data/list.csv'\ncolumns.moment = 'at'\n";
    fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
    let check = |last: f64| {
        let table = format!("path,at\nno_audio.mp4,0\nno_audio.mp4,{last}\nno_audio.mp4,1\n");
        fs::write(folder.path().join("data/list.csv"), table).unwrap();
        tch_video(folder.path(), "check one --frames 100")
    };
    let (status, out, errors) = check(2.96);
    assert!(status == 0 && !out.contains("short"), "{out}{errors}");
    let (status, out, _) = check(3.5);
    assert!(status == 1 && out.contains("its moment at 3.500 s"), "{out}");
}

#[test]
fn random_timing_does_not_make_a_video_too_short() {
    let folder = dataset(&["a/no_audio.mp4"]);
    let frames = "{ strided = { count = 4, stride = 2 }, random_reverse = 0.5 }";
    let recipe = format!("[datasets.one]\npath = 'data'\nloader.frames = {frames}\n");
    fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
    let (status, out, errors) = tch_video(folder.path(), "check one");
    assert!(status == 0 && !out.contains("short"), "{out}{errors}");
}

#[test]
fn views_and_buckets_decide_what_is_usable() {
    let folder = tempfile::tempdir().unwrap();
    recoded(folder.path(), "small.mp4", "-an -frames:v 9 -vf scale=48:32");
    fs::copy(corpus("no_audio.mp4"), folder.path().join("large.mp4")).unwrap();
    let check = |rows: &str, loader: &str| {
        fs::write(folder.path().join("pairs.csv"), format!("file_name,reference_file_name\n{rows}")).unwrap();
        let recipe = format!("[datasets.pairs]\npath = 'pairs.csv'\n[datasets.pairs.loader]\n{loader}");
        fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
        let (status, out, _) = tch_video(folder.path(), "check pairs --epochs 1");
        (status, out)
    };
    let paired = "transform = [{ random_crop = 64 }]\n\
                  views = [{ name = 'a', video = 'reference' }, { name = 'b', same_choices_as = 'a' }]";
    assert_eq!(check("small.mp4,large.mp4\n", paired).0, 0);
    let bucketed = "buckets = [{ frames = 5, width = 64, height = 64, batch_size = 1 }]";
    for (rows, loader, cause) in [
        ("large.mp4,small.mp4\n", paired, "does not fit in 48x32"),
        ("small.mp4,large.mp4\nlarge.mp4,\n", paired, "no video called"),
        ("small.mp4,\nlarge.mp4,\n", bucketed, "for all the buckets"),
    ] {
        let (status, out) = check(rows, loader);
        assert!(status == 1 && out.contains(cause) && out.contains("1 unusable"), "{out}");
    }
}

#[test]
fn only_the_videos_of_one_camera_need_one_size() {
    let folder = dataset(&["no_audio.mp4", "av1.mp4", "odd_size.webm"]);
    for (second_row, sizes_differ) in [("av1.mp4,odd_size.webm", false), ("av1.mp4,no_audio.mp4", true)] {
        let table = format!("file_name,wrist_file_name\nno_audio.mp4,odd_size.webm\n{second_row}\n");
        fs::write(folder.path().join("data/pairs.csv"), table).unwrap();
        let (_, out, _) = tch_video(folder.path(), "check data/pairs.csv");
        assert_eq!(out.contains("Sizes differ"), sizes_differ, "{out}");
    }
}

#[test]
fn labelled_segments_after_the_end_of_their_video_are_pointed_out() {
    let folder = dataset(&["no_audio.mp4"]);
    let recipe = "[datasets.one]\npath = 'data/list.jsonl'\ncolumns.segments = 'events'\n";
    fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
    for (start, is_late) in [(2, false), (50, true)] {
        let row = format!(r#"{{"path": "no_audio.mp4", "events": [[{start}, 60, "jump"]]}}"#);
        fs::write(folder.path().join("data/list.jsonl"), row).unwrap();
        let (status, out, _) = tch_video(folder.path(), "check one");
        assert_eq!((status, out.contains("must be in seconds")), (0, is_late), "{out}");
    }
}
