//! Masks and depth keep every value, and their place in the picture and in time.

use std::fs;
use std::path::Path;
use std::process::Command;

use rand::RngExt;
use tch_video::tch::Tensor;
use tch_video::{Catalog, EncodedVideo, Entry, Filter, Preparation, Source, Transform, VideoOptions};

use super::{made, prepare};
use crate::support::{corpus, open, random, read_all};

/// Has ffmpeg encode frames of 32x24, given as bytes.
pub fn encode(format: &str, bytes: &[u8], options: &str, out: &Path) {
    let raw = tempfile::NamedTempFile::new().unwrap();
    fs::write(&raw, bytes).unwrap();
    fs::create_dir_all(out.parent().unwrap()).unwrap();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-y", "-f", "rawvideo", "-s", "32x24", "-pix_fmt", format, "-i"]).arg(raw.path());
    assert!(ffmpeg.args(options.split_whitespace()).arg(out).status().unwrap().success());
}

fn wide_levels(source: impl Into<Source>, transform: Transform) -> Tensor {
    let mut video = EncodedVideo::open_with(source, &VideoOptions::new().transform(transform)).unwrap();
    read_all(&mut video).video * 257.0
}

#[test]
fn every_kind_of_mask_and_depth_is_copied_exactly_at_any_size() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = random(0);
    let noise: Vec<u8> = (0..3 * 32 * 24 * 6).map(|_| random.random()).collect();
    // The first frame is blank, and so says nothing of the depth.
    let depth = [&[0; 32 * 24 * 2], &noise[..2 * 32 * 24 * 2]].concat();
    let ids = &noise[..3 * 32 * 24];
    let colors: Vec<u8> = ids.iter().flat_map(|id| [id % 5, id % 3 * 90, 7]).collect();
    let ten_bits: Vec<u8> = depth.chunks(2).flat_map(|bytes| [bytes[0], bytes[1] % 4]).collect();
    for (name, format, bytes, options) in [
        ("ids/%d.png", "gray", ids, ""),
        ("depth/%d.png", "gray16be", &depth, ""),
        ("colors/%d.png", "rgb24", &colors, ""),
        ("palette/%d.png", "rgb24", &colors, "-pix_fmt pal8"),
        ("flow/%d.png", "rgb48be", &noise, ""),
        ("ids.mkv", "gray", ids, "-c:v ffv1"),
        ("ten.mkv", "gray10le", &ten_bits, "-c:v ffv1"),
    ] {
        encode(format, bytes, options, &folder.path().join(name));
        let original = folder.path().join(name.trim_end_matches("/%d.png"));
        let catalog = Catalog::from_entries([Entry::new(&original)]).unwrap();
        for (short_side, size) in [(24, (32, 24)), (15, (20, 15))] {
            let out = tempfile::tempdir().unwrap();
            let preparation = Preparation::new().short_side(short_side);
            assert_eq!(made(preparation.clone(), &catalog, out.path()), [true]);
            let copy = Catalog::open(out.path()).unwrap().get(0).unwrap().source().clone();
            let wanted = wide_levels(&original, Transform::new().resize(size).filter(Filter::Nearest));
            let error = (wide_levels(&copy, Transform::new()) - wanted).abs().max().double_value(&[]);
            // A step of 10 bits is no whole number of those of 16.
            assert!(error < if format == "gray10le" { 0.51 } else { 0.02 }, "{name} at {short_side}: {error}");
            assert_eq!(made(preparation, &catalog, out.path()), [false]);
            if (format, short_side) == ("gray16be", 24) {
                let mut ffmpeg = Command::new("ffmpeg");
                ffmpeg.arg("-i").arg(copy.path().unwrap()).args(["-f", "rawvideo", "-"]);
                assert!(ffmpeg.output().unwrap().stdout == depth);
            }
        }
    }

    let photos = folder.path().join("photos");
    encode("rgb24", &noise, "", &photos.join("%d.png"));
    let out = folder.path().join("out");
    prepare(&Catalog::from_entries([Entry::new(photos)]).unwrap(), &out);
    assert_eq!(open(out.join("photos.mp4"), 1).codec(), "h264");
}

#[test]
fn a_folder_with_no_stated_rate_takes_the_times_of_its_video() {
    let folder = tempfile::tempdir().unwrap();
    let [video, masks, out] = ["a.mp4", "masks", "out"].map(|name| folder.path().join(name));
    let frames: Vec<u8> = (0..5).flat_map(|number| [number; 32 * 24]).collect();
    encode("gray", &frames, "", &masks.join("%d.png"));
    let with_masks = |video: &Path| Catalog::from_entries([Entry::new(video).with_video("mask", &masks, 0.0)]).unwrap();
    for times in ["N*N", "3*N"] {
        encode("gray", &frames, &format!("-vf setpts={times} -fps_mode passthrough -bf 0 -pix_fmt yuv420p"), &video);
        assert_eq!(prepare(&with_masks(&video), &out), [true, true]);
        let copy = Catalog::open(&out).unwrap().get(0).unwrap();
        let mask = read_all(&mut open(&copy.videos()[0].source, 1));
        assert_eq!(mask.times, open(copy.source(), 1).frame_times());
        assert!((0..5).all(|frame| mask.video.int64_value(&[0, frame, 0, 0]) == frame));
    }
    let swapped = Catalog::from_entries([Entry::new(&masks).with_video("rgb", &video, 0.0)]).unwrap();
    prepare(&swapped, &folder.path().join("swapped"));
    let copy = Catalog::open(folder.path().join("swapped")).unwrap().get(0).unwrap();
    assert_eq!(open(&copy.videos()[0].source, 1).frame_times(), open(&masks, 1).frame_times());
    let report = Preparation::new().run(&with_masks(&corpus("single_frame.mp4")), folder.path().join("other")).unwrap();
    assert!(report.failures[0].message().contains("it has 5 frames and the entry's own video 1"), "{report:?}");
}
