//! Real footage against the ffmpeg command and torch. `TCH_VIDEO_TEST_VIDEOS` names a folder of it.

use std::io::Write;
use std::path::Path;

use rand::RngExt;
use tch_video::tch::{Kind, Tensor};
use tch_video::{Catalog, EncodedVideo, VideoOptions};

use crate::support::*;

fn checksum(image: &Tensor) -> u64 {
    let mut bytes = vec![0; image.numel()];
    image.contiguous().copy_data_u8(&mut bytes, image.numel());
    xxhash_rust::xxh3::xxh3_64(&bytes)
}

/// The frame count and pixels of a sequential ffmpeg decode, and the same bits by random access.
fn check_against_ffmpeg(path: &Path) {
    let (mut video, name) = (open(path, 1), path.display());
    let (count, listing) = (video.frame_count(), ffmpeg("-i {} -an -sn -fps_mode passthrough -f framecrc -", &[path]));
    assert_eq!(count, listing.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"0,")).count(), "{name}");

    let step = count.div_ceil(6);
    let (reference, mut checksums) = (ffmpeg_frames(path, step, video.width(), video.height()), Vec::new());
    for frame in video.iter_frames(.., 1).unwrap().map(Result::unwrap) {
        assert!(!frame.damaged, "{name} frame {}", frame.index);
        checksums.push(checksum(&frame.image));
        if frame.index % step == 0 {
            let (mean, _) = difference(&frame.image, &reference.select(1, (frame.index / step) as i64));
            assert!(mean < 1.5, "{name} frame {} is off by {mean}", frame.index);
        }
    }
    let mut random = random(count as u64);
    for mut video in [video, open(path, 3)] {
        for _ in 0..2 {
            let (start, stride) = (random.random_range(0..count), random.random_range(1..9));
            let indices: Vec<usize> =
                (start..count).step_by(stride).take(8).chain([random.random_range(0..count)]).collect();
            let images = video.get_frames(&indices).unwrap().video.unbind(1);
            assert!(
                images.iter().map(checksum).eq(indices.iter().map(|&at| checksums[at])),
                "{name} frames {indices:?}"
            );
        }
    }
    let resized =
        EncodedVideo::open_with(path, &VideoOptions::new().width(224).height(224)).unwrap().get_frames(&[0]).unwrap();
    let expected =
        reference.narrow(1, 0, 1).to_kind(Kind::Float).internal_upsample_bilinear2d_aa([224, 224], false, None, None);
    let (mean, _) = difference(&resized.video, &expected);
    assert!(mean < 2.0, "{name} resized is off by {mean}");
}

#[test]
fn real_videos_match_ffmpeg_and_torch() {
    let Some(folder) = std::env::var_os("TCH_VIDEO_TEST_VIDEOS") else {
        // Not `eprintln`, which the test harness hides.
        return writeln!(std::io::stderr(), "skipped: set TCH_VIDEO_TEST_VIDEOS to a folder of real videos").unwrap();
    };
    let catalog = Catalog::from_folder(folder).unwrap();
    assert!(!catalog.is_empty());
    catalog.iter().for_each(|entry| check_against_ffmpeg(entry.source().path().unwrap()));
}
