//! Folders of images and HDR going in, and videos coming out.

use std::fs;

use serde_json::json;
use tch_video::tch::Tensor;
use tch_video::{EncodedVideo, VideoOptions};

use super::{dataset, objects, tch_video};
use crate::support::*;
use crate::writing::assert_times;
use crate::{hdr, images};

fn array(path: &std::path::Path, name: &str) -> Tensor {
    Tensor::read_npz(path).unwrap().into_iter().find(|(own, _)| own == name).unwrap().1
}

#[test]
fn a_folder_of_images_is_a_video_to_clip_info_and_check() {
    let folder = tempfile::tempdir().unwrap();
    let paths = images::write_frames(&folder.path().join("frames"), "jpg");
    objects(folder.path(), "clip --json frames --frames 1,9 --out f.npz");
    assert_eq!(frame_numbers(&array(&folder.path().join("f.npz"), "video")), [1, 9]);
    assert_eq!(array(&folder.path().join("f.npz"), "times").double_value(&[1]), 0.3);
    objects(folder.path(), "clip --json frames --fps 4 --start 1 --end 2 --size 40x24 --out f.mp4");
    assert_times(&folder.path().join("f.mp4"), &[0.0, 0.25, 0.5, 0.75, 1.0], 0.0);
    let info = objects(folder.path(), "info --json frames --images *0.jpg").remove(0);
    assert_eq!((&info["frames"], &info["fps"]), (&json!(1), &json!(30.0)));

    fs::remove_file(&paths[4]).unwrap();
    fs::write(folder.path().join("list.csv"), "path\nframes\n").unwrap();
    let (_, out, errors) = tch_video(folder.path(), "check list.csv");
    assert!(out.contains("the folder lacks 1 of 12 frames"), "{out}{errors}");
}

#[test]
fn a_stretch_keeps_its_frames_times_and_audio() {
    let folder = dataset(&["h264_baseline.mp4", "vfr_gap.mp4"]);
    for (extension, tick) in [("mp4", 2e-5), ("webm", 0.001), ("gif", 0.01)] {
        let out = folder.path().join(format!("out.{extension}"));
        for name in ["vfr_gap.mp4", "h264_baseline.mp4"] {
            let words = format!("clip --json data/{name} --start 0.81 --end 2.1 --size 40x24 --out out.{extension}");
            let report = objects(folder.path(), &words).remove(0);
            let mut original = open(corpus(name), 1);
            let indices = original.get_clip(0.81, 2.1).unwrap().indices;
            assert_eq!(report["shape"], json!([3, indices.len(), 24, 40]));
            assert_eq!(frame_numbers(&read_all(&mut open(&out, 1)).video), indices);
            let times = &original.frame_times()[indices[0]..][..=indices.len()];
            assert_times(&out, &times.iter().map(|time| time - times[0]).collect::<Vec<_>>(), tick);
        }
        let stereo = VideoOptions::new().mono(false).sample_rate(8000);
        let heard = EncodedVideo::open_with(&out, &stereo).unwrap().get_audio(0.0, 1.0).unwrap();
        let original =
            EncodedVideo::open_with(corpus("h264_baseline.mp4"), &stereo).unwrap().get_audio(0.84, 1.84).unwrap();
        assert_eq!(heard.is_some(), extension != "gif");
        if let Some((heard, original)) = heard.zip(original) {
            let loudness = |audio: &Tensor| audio.abs().avg_pool1d(80, 80, 0, false, true);
            assert!(difference(&loudness(&heard), &loudness(&original)).1 < 0.15 * original.max().double_value(&[]));
        }
    }
}

#[test]
fn chosen_frames_fast_videos_and_odd_pixels_are_written_sensibly() {
    let folder = dataset(&["non_square_pixels.mp4"]);
    let written = |words: &str, name: &str| {
        let (status, _, errors) = tch_video(folder.path(), &format!("clip {words} --out {name}"));
        assert_eq!(status, 0, "{errors}");
        (open(folder.path().join(name), 1), errors)
    };
    let (mut video, _) = written("data/non_square_pixels.mp4 --frames 7,3,3", "a.mp4");
    assert_eq!(frame_numbers(&read_all(&mut video).video), [7, 3, 3]);
    assert!(
        video.pixel_aspect() != 1.0 && video.pixel_aspect() == open(corpus("non_square_pixels.mp4"), 1).pixel_aspect()
    );

    images::write_frames(&folder.path().join("frames"), "jpg");
    let (mut video, errors) = written("frames --fps 60 --size 40x24", "b.gif");
    assert_eq!((frame_numbers(&read_all(&mut video).video), video.duration()), (vec![0, 2, 4, 6, 8, 10], 0.2));
    assert!(errors.contains("6 of the 12 frames"), "{errors}");
    let (mut video, _) = written("frames --fps 60 --size 40x24 --frames 4,5,6", "b.gif");
    assert_eq!(frame_numbers(&read_all(&mut video).video), [4, 5, 6]);

    recoded(folder.path(), "three.mkv", "-t 0.2 -c:v copy -c:a pcm_s16le -ac 3");
    let (status, _, errors) = tch_video(folder.path(), "clip three.mkv --out c.mp4");
    assert!(status == 1 && errors.contains("--downmix"), "{errors}");
    assert!(written("three.mkv --downmix mean", "c.mp4").0.has_audio());
}

#[test]
fn no_original_is_replaced_and_a_failure_leaves_no_file() {
    let folder = dataset(&["damaged_packets.mp4", "no_audio.mp4"]);
    objects(folder.path(), "clip --json data/no_audio.mp4 --frames 0 --out data/own.mp4");
    for (words, cause) in [
        ("data/damaged_packets.mp4 --out data/no_audio.mp4", "left alone"),
        ("data/own.mp4 --out data/../data/own.mp4", "the video to read"),
        ("data/damaged_packets.mp4 --tolerance strict --size 8x8 --out a.mp4", "tolerance"),
        ("data/no_audio.mp4 --start 1.01 --end 1.02 --out a.webm", "no frame"),
        ("data/no_audio.mp4 --start 9 --out a.gif", "lasts 3 s"),
        ("data/no_audio.mp4 --out a.mkv", ".mp4, .webm or .gif"),
    ] {
        let (status, _, errors) = tch_video(folder.path(), &format!("clip {words}"));
        assert!(status == 1 && errors.contains(cause) && errors.lines().count() == 1, "{words}: {errors}");
    }
    assert_eq!(fs::read(folder.path().join("data/no_audio.mp4")).unwrap(), fs::read(corpus("no_audio.mp4")).unwrap());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn hdr_and_interlacing_are_reported_and_hdr_is_mapped_by_default() {
    let folder = dataset(&["a/h264_interlaced.ts", "a/no_audio.mp4"]);
    fs::copy(hdr::fixture("hlg.mov"), folder.path().join("data/a/phone.mov")).unwrap();
    let lines = objects(folder.path(), "info --json data/a/phone.mov data/a/h264_interlaced.ts");
    assert_eq!((&lines[0]["hdr"], &lines[1]["interlaced"]), (&json!("HLG"), &json!(true)));
    let (_, out, _) = tch_video(folder.path(), "info data/a/phone.mov data/a/h264_interlaced.ts data/a/no_audio.mp4");
    let mut endings = out.lines().zip([", HDR (HLG)", ", interlaced", "no audio"]);
    assert!(endings.all(|(line, ending)| line.ends_with(ending)), "{out}");
    let (status, out, _) = tch_video(folder.path(), "check data");
    assert!(
        status == 0 && out.contains("HLG (1)") && out.contains("tone-map") && out.contains("interlaced 1"),
        "{out}"
    );

    let stored = EncodedVideo::open_with(hdr::fixture("hlg.mov"), &VideoOptions::new().tone_map(false));
    let stored = read_all(&mut stored.unwrap()).video;
    let mapped = hdr::reference("hlg.mov");
    for (flag, expected) in [("", &mapped), (" --tone-map", &mapped), (" --no-tone-map", &stored)] {
        objects(folder.path(), &format!("clip --json data/a/phone.mov --out a.npz{flag}"));
        assert!(difference(&array(&folder.path().join("a.npz"), "video"), expected).0 < 0.5, "{flag}");
        objects(folder.path(), &format!("prepare --json data/a/phone.mov out --min-psnr 20{flag}"));
        assert_eq!(open(folder.path().join("out/phone.mp4"), 1).hdr().unwrap().is_some(), flag == " --no-tone-map");
    }
    objects(folder.path(), "clip --json data/a/phone.mov --out a.mp4");
    assert!(difference(&read_all(&mut open(folder.path().join("a.mp4"), 1)).video, &hdr::reference("hlg.mov")).0 < 5.0);
}
