//! What `--out` may replace.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tch_video::tch::Tensor;

use super::{dataset, tch_video};
use crate::images;
use crate::support::*;

const PREVIEW: &str = "preview data --clips 1 --frames 1 --size 16";
const CLIP: &str = "clip data/single_frame.mp4 --size 16";

#[test]
fn an_empty_file_or_an_earlier_output_is_replaced_and_keeps_its_mode() {
    let folder = dataset(&["single_frame.mp4"]);
    for (words, name) in
        [(PREVIEW, "a.png"), (CLIP, "a.npz"), (CLIP, "a"), (CLIP, "a.mp4"), (CLIP, "a.webm"), (CLIP, "a.gif")]
    {
        let out = folder.path().join(name);
        fs::File::create(&out).unwrap().set_permissions(fs::Permissions::from_mode(0o600)).unwrap();
        for _ in 0..2 {
            let (status, _, errors) = tch_video(folder.path(), &format!("{words} --out {name}"));
            assert_eq!(status, 0, "{errors}");
        }
        let metadata = out.metadata().unwrap();
        assert!(metadata.len() > 0 && metadata.permissions().mode() & 0o777 == 0o600, "{name}");
    }
}

#[test]
fn input_frames_and_other_programs_files_are_left_alone() {
    let folder = dataset(&["single_frame.mp4"]);
    let path = |name: &str| folder.path().join(name);
    let frame = images::write_frames(&path("frames"), "png").remove(0);
    let frame = frame.strip_prefix(folder.path()).unwrap().to_str().unwrap();
    Tensor::write_npz(&[("video", Tensor::from(1.0))], path("mine.npz")).unwrap();
    for extension in ["mp4", "webm"] {
        assert_eq!(tch_video(folder.path(), &format!("{CLIP} --out own.{extension}")).0, 0);
        ffmpeg("-i {} -c copy {}", &[&path(&format!("own.{extension}")), &path(&format!("derived.{extension}"))]);
    }
    assert_eq!(tch_video(folder.path(), &format!("{PREVIEW} --out own.png")).0, 0);
    for (words, name) in [
        ("preview frames --clips 1 --frames 1 --size 16", frame),
        ("clip frames", frame),
        (CLIP, "mine.npz"),
        (CLIP, "derived.mp4"),
        (CLIP, "derived.webm"),
        (CLIP, "own.png"),
        (PREVIEW, "own.mp4"),
    ] {
        let before = fs::read(path(name)).unwrap();
        let (status, _, errors) = tch_video(folder.path(), &format!("{words} --out {name}"));
        assert!(status == 1 && errors.contains("left alone"), "{words} {name}: {errors}");
        assert!(fs::read(path(name)).unwrap() == before);
    }
}
