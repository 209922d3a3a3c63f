//! The `tch-video` command, as scripts call it.

mod check;
mod list;
mod media;
mod named_formats;
mod output;
mod replacing;
mod settings;
mod splits;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tch_video::tch::{Kind, Tensor};

use crate::support::*;

/// The exit status, standard output and standard error.
fn tch_video(folder: &Path, words: &str) -> (i32, String, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_tch-video")).args(words.split(' ')).current_dir(folder).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn objects(folder: &Path, words: &str) -> Vec<Value> {
    let (status, out, errors) = tch_video(folder, words);
    // A command that takes a dataset says in one line what it read.
    let takes_dataset = !words.starts_with("info") && !words.starts_with("clip");
    assert!(status == 0 && errors.lines().count() <= usize::from(takes_dataset), "{errors}");
    assert!(!errors.starts_with("warning") && !errors.starts_with("tch-video"), "{errors}");
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Class folders under `data`.
fn dataset(files: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files {
        let path = folder.path().join("data").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(corpus(file.rsplit('/').next().unwrap()), path).unwrap();
    }
    folder
}

#[test]
fn info_prints_an_object_a_line_and_keeps_ffmpeg_quiet() {
    let lines = objects(&corpus(""), "info --json rotate_90.mp4 ts_starts_mid_gop.ts opus.webm");
    let expected = json!({
        "path": "rotate_90.mp4", "duration": 3.0, "frames": 75, "fps": 25.0, "width": 160, "height": 96, "codec": "h264",
        "audio": false, "keyframes": 3,
    });
    assert_eq!((&lines[0], &lines[1]["frames"], &lines[2]["audio"]), (&expected, &json!(50), &json!(true)));
}

#[test]
fn failures_exit_with_1_and_bad_usage_with_2() {
    assert_eq!(
        tch_video(&corpus(""), "info empty.mp4"),
        (1, String::new(), "tch-video: empty.mp4: the file is empty\n".into())
    );
    for words in [
        "info",
        "clip av1.mp4",
        "clip av1.mp4 --frames 1 --start 0 --out x.npz",
        "clip av1.mp4 --size 0x4 --out x.npz",
        "nonsense",
    ] {
        assert_eq!(tch_video(&corpus(""), words).0, 2, "{words}");
    }
    let folder = dataset(&["damaged_packets.mp4"]);
    assert_eq!(tch_video(folder.path(), "clip data/damaged_packets.mp4 --tolerance 20% --out x.npz").0, 1);
    assert_eq!(tch_video(folder.path(), "clip data/damaged_packets.mp4 --out data/damaged_packets.mp4").0, 1);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn clip_writes_arrays_that_another_reader_loads() {
    let folder = dataset(&["h264_b_pyramid.mp4", "damaged_packets.mp4"]);
    let clip = |words: &str| {
        objects(folder.path(), &format!("clip --json data/{words} --out clip.npz"));
        Tensor::read_npz(folder.path().join("clip.npz"))
            .unwrap()
            .into_iter()
            .collect::<std::collections::HashMap<_, _>>()
    };
    let range = clip("h264_b_pyramid.mp4 --start 1 --end 1.1 --size 80x48 --sample-rate 8000");
    assert_eq!(
        (range["video"].size(), range["video"].kind(), range["audio"].size()),
        (vec![3, 3, 48, 80], Kind::Float, vec![800])
    );
    assert_eq!(
        (frame_numbers(&range["video"]), Vec::<f64>::try_from(&range["times"]).unwrap()),
        (vec![25, 26, 27], vec![1.0, 1.04, 1.08])
    );
    let louder = clip("h264_b_pyramid.mp4 --size 8x8 --downmix ffmpeg").remove("audio").unwrap();
    let mean = clip("h264_b_pyramid.mp4 --size 8x8").remove("audio").unwrap();
    assert!(mean.max().double_value(&[]) > 0.1 && difference(&louder, &(mean * 2f64.sqrt())).1 < 1e-5);
    assert_eq!(clip("h264_b_pyramid.mp4 --start 0.01 --end 0.02")["video"].size(), [3, 0, 96, 160]);
    let listed = clip("damaged_packets.mp4 --frames 40,1,1");
    assert_eq!(
        (Vec::<bool>::try_from(&listed["damaged"]).unwrap(), listed.contains_key("audio")),
        (vec![true, false, false], false)
    );
    let anchors = clip("h264_b_pyramid.mp4 --anchors 2 --window 2 --step 3");
    assert_eq!(
        (frame_numbers(&anchors["video"]), Vec::<i64>::try_from(&anchors["indices"]).unwrap()),
        (vec![0, 3, 71, 74], vec![0, 3, 71, 74])
    );
}

#[test]
fn list_reads_folders_and_names_in_datasets_toml() {
    let folder = dataset(&["train/dog/av1.mp4", "train/cat/vp9.webm", "val/dog/gray.mp4"]);
    fs::write(folder.path().join("datasets.toml"), "[datasets.pets]\npath = 'data'\n").unwrap();
    assert_eq!(objects(folder.path(), "list --json data").len(), 3);
    let rows = objects(folder.path(), "list --json pets:val");
    assert_eq!((rows.len(), &rows[0]["label"], &rows[0]["class"]), (1, &json!(1), &json!("dog")));
    assert!(folder.path().join(rows[0]["path"].as_str().unwrap()).ends_with("data/val/dog/gray.mp4"));
}

#[test]
fn check_lists_each_kind_of_problem() {
    let folder = dataset(&["a/h264_single_gop.mp4", "a/single_frame.mp4", "b/damaged_bytes.mp4", "b/text.mp4"]);
    std::os::unix::fs::symlink("nowhere", folder.path().join("data/b/gone.mp4")).unwrap();
    let problems = |words| {
        let (status, out, _) = tch_video(folder.path(), words);
        let report: Value = serde_json::from_str(&out).unwrap();
        (
            status,
            report["problems"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["problem"].as_str().unwrap())
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    assert_eq!(problems("check --json data"), (1, "too_short missing unreadable".into()));
    assert_eq!(problems("check --json --deep data"), (1, "too_short damaged missing unreadable".into()));
    assert_eq!(problems("check --json --deep data/a"), (0, "too_short".into()));
    assert_eq!(problems("check --json --deep data/b/damaged_bytes.mp4"), (1, "damaged".into()));
    assert!(
        tch_video(folder.path(), "check data/a/h264_single_gop.mp4").1.contains("Keyframes are about 150 frames apart")
    );
}

#[test]
fn preview_shows_the_clip_and_frames_damage_in_red() {
    let folder = dataset(&["a/damaged_packets.mp4"]);
    let report =
        objects(folder.path(), "preview --json data --evaluation --frames 2 --stride 20 --size 96x96").remove(0);
    assert_eq!(
        (&report["clips"][0]["indices"], &report["clips"][0]["damaged"]),
        (&json!([27, 47]), &json!([false, true]))
    );
    let mut header = [0; 24];
    fs::File::open(folder.path().join("preview.png")).unwrap().read_exact(&mut header).unwrap();
    let [width, height] = [16, 20].map(|at| u32::from_be_bytes(header[at..at + 4].try_into().unwrap()) as usize);
    let sheet = ffmpeg_frames(&folder.path().join("preview.png"), 1, width, height).select(1, 0);
    let frame = open(corpus("damaged_packets.mp4"), 1).get_frames(&[27]).unwrap().video.select(1, 0).narrow(2, 32, 96);
    assert!(difference(&sheet.narrow(1, 20, 96).narrow(2, 4, 96), &frame).1 <= 1.0);
    assert_eq!(mean_colour(&sheet, [104, 20, 96, 1]), [255.0, 70.0, 70.0]);
}

#[test]
fn preview_draws_what_loads_and_fails_if_much_does_not() {
    let folder = dataset(&["a/single_frame.mp4", "a/text.mp4"]);
    let (status, _, errors) = tch_video(folder.path(), "preview data --evaluation --frames 1 --size 16");
    assert!(status == 1 && errors.contains("1 of the epoch's 2 clips") && errors.contains("text.mp4"), "{errors}");
    assert!(folder.path().join("preview.png").exists());
}

#[test]
fn prepare_lowers_the_frames_that_bench_counts() {
    let folder = dataset(&["a/h264_single_gop.mp4"]);
    let decoded = |name| {
        objects(folder.path(), &format!("bench --json {name} --clips 12 --frames 4 --size 32x32"))[0]["decoded_per_delivered"].as_f64().unwrap()
    };
    let report = objects(folder.path(), "prepare --json data out").remove(0);
    assert!(
        report["prepared"] == 1
            && report["min_psnr"].as_f64().unwrap() >= 38.0
            && folder.path().join("out/a/h264_single_gop.mp4").exists()
    );
    assert!(decoded("out") * 3.0 < decoded("data"));
}
