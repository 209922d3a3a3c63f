//! Every command takes the datasets that come in a format of their own.

use std::fs;
use std::process::Command;

use super::tch_video;
use crate::support::corpus;

#[test]
fn boxes_segments_and_ranges_of_frames_are_checked_previewed_and_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::copy(corpus("bt709.mp4"), root.join("v.mp4")).unwrap();
    fs::create_dir(root.join("7")).unwrap();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-i", "v.mp4", "-frames:v", "6", "7/img_%05d.jpg"]).current_dir(root);
    assert!(ffmpeg.status().unwrap().success());
    let database = r#"{"database": {"v": {"subset": "training", "annotations": [{"segment": [0, 1], "label": "a"}]}}}"#;
    let mut recipes = String::new();
    for (name, keys, text) in [
        ("ava", "video_start = 900", "v,0901,0.1,0.1,0.6,0.9,2,0\n"),
        ("activitynet", "", database),
        ("rawframes_with_offset", "images.fps = 12", "7 2 4 1\n"),
    ] {
        fs::write(root.join(format!("{name}.txt")), text).unwrap();
        recipes += &format!("[datasets.{name}]\nformat = '{name}'\npath = '{name}.txt'\n{keys}\n");
    }
    fs::write(root.join("datasets.toml"), recipes + "[datasets.all]\nconcat = ['ava', 'activitynet']").unwrap();

    for dataset in ["all", "rawframes_with_offset"] {
        for command in ["check --deep", "preview --size 32x32", "bench --clips 2 --size 32x32"] {
            let (status, out, errors) = tch_video(root, &format!("{command} --frames 2 --stride 1 {dataset}"));
            assert!(status == 0 && !errors.contains("warning"), "{command} {dataset}: {out}{errors}");
        }
    }
}
