//! Odd names, files that name other files, limits, and corrupted bytes.

mod claims;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rand::RngExt;
use tch_video::{ClipDataset, EncodedVideo, ErrorKind, Limits, Source, Transform, VideoOptions};

use crate::support::*;

#[test]
fn any_file_name_opens() {
    let folder = tempfile::tempdir().unwrap();
    for name in
        [&b"with space.mp4"[..], b"concat:a|b.mp4", b"100%d%20.mp4", b"caf\xe9.mp4", b"no extension", b"wrong.png"]
    {
        let path = folder.path().join(OsStr::from_bytes(name));
        std::fs::copy(corpus("really_matroska.mp4"), &path).unwrap();
        assert_eq!(frame_numbers(&open(&path, 1).get_frames(&[40]).unwrap().video), [40]);
    }
}

#[test]
fn what_is_not_a_file_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe.mp4");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert!(EncodedVideo::open(&pipe).unwrap_err().message().contains("a pipe"));
    assert!(EncodedVideo::open(folder.path()).unwrap_err().message().contains("a folder"));
    assert_eq!(EncodedVideo::open(folder.path().join("gone.mp4")).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(EncodedVideo::open("nul\0.mp4").unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn playlists_and_scripts_are_refused_and_open_nothing() {
    let folder = tempfile::tempdir().unwrap();
    // Opening this would block for good.
    let trap = folder.path().join("trap.ts");
    assert!(std::process::Command::new("mkfifo").arg(&trap).status().unwrap().success());
    let scripts = [
        format!("ffconcat version 1.0\nfile trap.ts\nfile '{}'\n", trap.display()),
        format!(
            "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n",
            trap.display()
        ),
    ];
    for script in scripts {
        std::fs::write(folder.path().join("script.mp4"), script).unwrap();
        let error = EncodedVideo::open(folder.path().join("script.mp4")).unwrap_err();
        assert!(error.to_string().contains("script.mp4") && error.message().contains("not a video"), "{error}");
    }
}

#[test]
fn each_limit_holds_up_to_its_boundary() {
    let read =
        |name, limits| EncodedVideo::open_with(corpus(name), &VideoOptions::new().limits(limits))?.get_frames(&[0, 60]);
    type Setter = fn(Limits, u64) -> Limits;
    let bounds: [(Setter, u64); 3] = [
        (Limits::max_frame_pixels, 160 * 96),
        (Limits::max_frames, 75),
        (Limits::max_output_bytes, 2 * 3 * 160 * 96 * 4),
    ];
    for name in ["no_audio.mp4", "raw_stream.h264", "vp9.webm"] {
        for (limit, bound) in bounds {
            assert!(read(name, limit(Limits::new(), bound)).is_ok(), "{name} at {bound}");
            assert_eq!(
                read(name, limit(Limits::new(), bound - 1)).unwrap_err().kind(),
                ErrorKind::LimitExceeded,
                "{name} at {bound}"
            );
        }
    }
    let grows = read("resolution_change.ts", Limits::new().max_frame_pixels(160 * 96));
    assert_eq!(grows.unwrap_err().kind(), ErrorKind::LimitExceeded);
    let batches =
        ClipDataset::builder(catalog_of(["no_audio.mp4"])).transform(Transform::new().resize(4096)).batch_size(64);
    assert_eq!(batches.build().unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn video_in_8k_passes_and_a_whole_long_clip_points_to_the_iterator() {
    let folder = tempfile::tempdir().unwrap();
    let frame = folder.path().join("frame.mp4");
    let long = folder.path().join("long.mp4");
    ffmpeg("-f lavfi -i color=c=gray:s=7680x4320:d=0.04 -c:v libx264 -preset ultrafast {}", &[&frame]);
    ffmpeg("-stream_loop 49 -i {} -c copy {}", &[&frame, &long]);
    let mut video = EncodedVideo::open_with(long, &VideoOptions::new().threads(1)).unwrap();
    let error = video.get_clip(0.0, video.duration()).unwrap_err();
    assert!(error.kind() == ErrorKind::LimitExceeded && error.message().contains("iter_frames"), "{error}");
    assert_eq!(video.stats().frames_decoded, 0);
    assert_eq!(open(frame, 1).get_frames(&[0]).unwrap().video.size(), [3, 1, 4320, 7680]);
}

/// `TCH_VIDEO_TEST_MUTATIONS` sets how many are tried.
#[test]
fn mutated_and_truncated_files_give_a_sound_result_or_an_error_with_their_name() {
    let files: Vec<_> =
        cases("ok").into_iter().chain(cases("recoverable")).filter(|case| case.video().width < 1000).collect();
    let tries = std::env::var("TCH_VIDEO_TEST_MUTATIONS").map_or(400, |count| count.parse().unwrap());
    let mut refused = 0;
    for seed in 0..tries {
        let case = &files[seed % files.len()];
        let mut random = random(seed as u64);
        let mut bytes = std::fs::read(case.path()).unwrap();
        for _ in 0..random.random_range(1..12) {
            // Headers and tables are at the ends.
            let len = bytes.len();
            let near = random.random_range(0..len.min(2000));
            let at = [near, len - 1 - near, random.random_range(0..len)][random.random_range(0..3)];
            match random.random_range(0..20) {
                0 => bytes.truncate(at + 1),
                1 => drop(bytes.drain(at + 1..len.min(at + 200))),
                2..6 => bytes[at..len.min(at + 4)].fill([0, 0xff, 0x7f][random.random_range(0..3)]),
                _ => bytes[at] = random.random(),
            }
        }
        let name = format!("{} with seed {seed}", case.name);
        let options = as_bytes(1 + seed % 2)
            .width(32)
            .height(32)
            .limits(Limits::new().max_frames(5000).max_frame_pixels(1 << 20));
        let mut read = || {
            let mut video = EncodedVideo::open_with(Source::from_bytes(&name, bytes.clone()), &options)?;
            let count = video.frame_count();
            let times = video.frame_times();
            assert!(times[0] == 0.0 && times.is_sorted() && video.duration() > times[count - 1], "{name}");
            let indices = [0; 4].map(|_| random.random_range(0..count));
            assert_eq!(video.get_frames(&indices)?.video.size(), [3, 4, 32, 32], "{name}");
            video.get_clip(0.0, 4.0)
        };
        if let Err(error) = read() {
            assert!(error.file() == Some(&name) && error.kind() != ErrorKind::Panicked, "{error:?}");
            refused += 1;
        }
    }
    assert!((tries / 20..tries / 2).contains(&refused), "{refused} of {tries} are refused");
}

#[test]
fn what_is_left_of_a_truncated_file_is_right_or_marked() {
    /// Frames that are shown after a lost one, and decoded before it, move up unseen.
    const NEAR_THE_CUT: usize = 8;
    let options = as_bytes(1).audio(false).width(32).height(32);
    let read = |bytes: &[u8]| {
        let mut video = EncodedVideo::open_with(Source::from_bytes("cut", bytes.to_vec()), &options)?;
        video.get_clip(0.0, 4.0)
    };
    let mut compared = 0;
    for (seed, case) in (0..).zip(cases("ok").iter().filter(|case| case.video().width < 1000)) {
        let bytes = std::fs::read(case.path()).unwrap();
        let whole = read(&bytes).unwrap();
        let Ok(left) = read(&bytes[..random(seed).random_range(bytes.len() / 2..bytes.len())]) else { continue };
        for frame in (0..left.indices.len().saturating_sub(NEAR_THE_CUT)).filter(|&frame| !left.damaged[frame]) {
            let picture = left.video.select(1, frame as i64);
            assert!(picture.equal(&whole.video.select(1, frame as i64)), "{} frame {frame}", case.name);
            compared += 1;
        }
    }
    assert!(compared > 500, "{compared}");
}
