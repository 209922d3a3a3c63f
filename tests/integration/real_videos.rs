//! Real footage against the ffmpeg command and torch. `TCH_VIDEO_TEST_VIDEOS` names a folder of it.

use std::io::Write;
use std::path::Path;

use rand::RngExt;
use tch_video::tch::Kind;
use tch_video::{Catalog, EncodedVideo, VideoOptions};

use crate::support::*;

pub fn check_against_ffmpeg(path: &Path) {
    let (mut video, name) = (open(path, 1), path.display());
    let (whole, reference) = (read_all(&mut video), ffmpeg_frames(path, video.width(), video.height()));
    let count = video.frame_count();
    assert_eq!(count as i64, reference.size()[1], "{name}");
    assert!(!whole.damaged.contains(&true), "{name}");
    for frame in (0..count as i64).step_by(count.div_ceil(16)) {
        let (mean, _) = difference(&whole.video.select(1, frame), &reference.select(1, frame));
        assert!(mean < 1.5, "{name} frame {frame} is off by {mean}");
    }
    let (mut random, mut threaded) = (random(count as u64), open(path, 3));
    for _ in 0..3 {
        let (start, stride) = (random.random_range(0..count), random.random_range(1..9));
        let indices: Vec<usize> =
            (start..count).step_by(stride).take(8).chain([random.random_range(0..count)]).collect();
        assert!(is_part_of(&video.get_frames(&indices).unwrap(), &whole), "{name} frames {indices:?}");
        assert!(is_part_of(&threaded.get_frames(&indices).unwrap(), &whole), "{name} frames {indices:?} with threads");
    }
    let resized = EncodedVideo::open_with(path, &VideoOptions::new().width(224).height(224))
        .unwrap()
        .get_frames(&[count / 2])
        .unwrap();
    let expected = reference.narrow(1, count as i64 / 2, 1).to_kind(Kind::Float).internal_upsample_bilinear2d_aa(
        [224, 224],
        false,
        None,
        None,
    );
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
