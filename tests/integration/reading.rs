//! `EncodedVideo`: times, indices, sources, and the work that a read takes.

mod colors;

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use tch_video::tch::Kind;
use tch_video::{AnchorWindows, Color, EncodedVideo, ErrorKind, Transform, VideoOptions};

use crate::support::*;

#[test]
fn the_default_clip_is_float_cthw_with_mono_audio() {
    let mut video = EncodedVideo::open(corpus("h264_b_pyramid.mp4")).unwrap();
    assert_eq!((video.duration(), video.fps(), video.keyframes(), video.codec()), (3.0, 25.0, vec![0, 25, 50], "h264"));
    let clip = video.get_clip(1.0, 3.0).unwrap();
    assert_eq!(
        (clip.video.size(), clip.video.kind(), clip.video.is_contiguous()),
        (vec![3, 50, 96, 160], Kind::Float, true)
    );
    assert_eq!(frame_numbers(&clip.video), (25..75).collect::<Vec<_>>());
    assert_eq!(clip.audio.unwrap().size(), [88_200]);
}

#[test]
fn a_clip_has_the_frames_that_start_within_it() {
    let mut video = open(corpus("no_audio.mp4"), 1);
    for frame in 0..75 {
        // As a user would type it: 0.28 is a little above frame 7's time.
        let start: f64 = format!("{:.2}", f64::from(frame) * 0.04).parse().unwrap();
        assert_eq!(video.get_clip(start, start + 0.04).unwrap().indices, [frame as usize]);
    }
    for name in ["vfr_gap.mp4", "browser_recording.webm", "duplicate_pts.mkv"] {
        let case = cases("ok").into_iter().find(|case| case.name == name).unwrap();
        let mut video = open(case.path(), 1);
        let mut random = random(5);
        let times = &case.video().times;
        for _ in 0..30 {
            let start = f64::from(random.random_range(0..2900)) / 1000.0 + 0.0005;
            let end = start + f64::from(random.random_range(0..900)) / 1000.0;
            let expected: Vec<usize> = (0..times.len()).filter(|&at| (start..end).contains(&times[at])).collect();
            assert_eq!(video.get_clip(start, end).unwrap().indices, expected, "{name} {start}..{end}");
            assert_eq!(
                video.get_frames_shown_at(&[start]).unwrap().indices,
                [times.iter().rposition(|&time| time <= start).unwrap()]
            );
        }
    }
}

#[test]
fn edges_of_the_timeline_give_empty_clips_or_errors() {
    let mut video = open(corpus("slideshow_1fps.mp4"), 1);
    assert_eq!(video.get_clip(1.2, 1.8).unwrap().video.size(), [3, 0, 96, 160]);
    assert_eq!(video.get_clip(5.0, 9.0).unwrap().indices, [0; 0]);
    assert_eq!(video.get_clip(3.5, f64::INFINITY).unwrap().indices, [4]);
    for (start, end) in [(2.0, 1.0), (5.1, 6.0), (-0.1, 1.0), (f64::NAN, 1.0), (0.0, f64::NAN)] {
        let error = video.get_clip(start, end).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains("slideshow"), "{error}");
    }
    assert!(
        video.get_frames(&[5]).is_err()
            && video.get_frames_shown_at(&[5.0]).is_err()
            && video.iter_frames(.., 0).is_err()
    );
    assert_eq!(video.get_frames_nearest(&[1.9999, 0.0001], 1e-4).unwrap().indices, [2, 0]);
    assert!(video.get_frames_nearest(&[1.99], 1e-4).is_err() && video.get_frames_nearest(&[f64::NAN], 9.0).is_err());
}

#[test]
fn bytes_and_readers_give_what_the_path_gives() {
    let path = corpus("h264_aac.flv");
    let bytes = std::fs::read(corpus("h264_aac.flv")).unwrap();
    let expected = EncodedVideo::open(path).unwrap().get_clip(1.0, 2.0).unwrap();
    for video in [
        EncodedVideo::from_bytes("in memory", bytes.clone()),
        EncodedVideo::from_reader("in memory", Cursor::new(bytes)),
    ] {
        let mut video = video.unwrap();
        let clip = video.get_clip(1.0, 2.0).unwrap();
        assert!(video.name() == "in memory" && clip.video.equal(&expected.video));
        assert!(clip.audio.unwrap().equal(expected.audio.as_ref().unwrap()));
    }
}

#[test]
fn one_side_alone_keeps_the_aspect_ratio() {
    let size = |options| {
        EncodedVideo::open_with(corpus("rotate_90.mp4"), &options).unwrap().get_frames(&[0]).unwrap().video.size()
    };
    assert_eq!(size(VideoOptions::new().width(80)), [3, 1, 48, 80]);
    assert_eq!(size(VideoOptions::new().height(24)), [3, 1, 24, 40]);
    assert_eq!(size(VideoOptions::new().width(7).height(300)), [3, 1, 300, 7]);
}

#[test]
fn reading_in_order_decodes_each_frame_once() {
    for (name, threads) in
        [("h264_open_gop.mp4", 1), ("hevc_cra_rasl.mp4", 3), ("h264_intra_refresh.mp4", 1), ("mpeg2_ps.mpg", 2)]
    {
        let mut video = open(corpus(name), threads);
        assert_eq!(video.iter_frames(.., 1).unwrap().count(), 75);
        (0..75).for_each(|index| drop(video.get_frames(&[index]).unwrap()));
        (0..6).for_each(|half| drop(video.get_clip(f64::from(half) / 2.0, f64::from(half + 1) / 2.0).unwrap()));
        assert_eq!(video.stats().frames_decoded, 3 * 75, "{name}");
    }
}

#[test]
fn unwanted_frames_and_groups_are_not_decoded() {
    for name in ["h264_single_gop.mp4", "hevc_10bit.mp4", "xvid_packed_b_frames.avi", "mjpeg_full_range.avi"] {
        let mut video = open(corpus(name), 1);
        let numbers: Vec<_> =
            video.iter_frames(3..48, 8).unwrap().map(|frame| frame_number(&frame.unwrap().image).unwrap()).collect();
        assert_eq!(numbers, [3, 11, 19, 27, 35, 43]);
        assert!(video.stats().frames_decoded < 36, "{name}: {:?}", video.stats());
    }
    let mut video = open(corpus("h264_baseline.mp4"), 1);
    video.get_frames(&[52, 1]).unwrap();
    assert_eq!(video.stats().frames_decoded, 5);
}

pub struct Counting<R>(pub R, pub Arc<AtomicUsize>);

impl<R: Read> Read for Counting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count, Ordering::Relaxed))
    }
}

impl<R: Seek> Seek for Counting<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn opening_a_long_mp4_reads_under_two_percent_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let part = folder.path().join("part.mp4");
    let long = folder.path().join("long.mp4");
    ffmpeg(
        "-f lavfi -i testsrc2=s=320x240:r=25:d=4 -f lavfi -i sine=d=4 -c:v libx264 -preset veryfast -b:v 1M {}",
        &[&part],
    );
    ffmpeg("-stream_loop 149 -i {} -c copy {}", &[&part, &long]);
    let read = Arc::new(AtomicUsize::new(0));
    let len = long.metadata().unwrap().len() as usize;
    let mut video =
        EncodedVideo::from_reader("long", Counting(std::fs::File::open(&long).unwrap(), read.clone())).unwrap();
    assert_eq!(video.frame_count(), 15_000);
    assert!(read.load(Ordering::Relaxed) * 50 < len, "{read:?} of {len}");
    assert!(
        video
            .get_frames(&[14_950])
            .unwrap()
            .video
            .equal(&EncodedVideo::open(part).unwrap().get_frames(&[50]).unwrap().video)
    );
    assert!(
        video.get_clip(300.0, 302.0).unwrap().audio.is_some() && read.load(Ordering::Relaxed) * 25 < len,
        "{read:?} of {len}"
    );
}

#[test]
fn opening_a_long_mp4_passes_over_the_tables_of_its_audio() {
    let folder = tempfile::tempdir().unwrap();
    let part = corpus("h264_baseline.mp4");
    let long = folder.path().join("long.mp4");
    for flags in ["+faststart", "-faststart"] {
        ffmpeg(&format!("-stream_loop 1199 -i {{}} -c copy -movflags {flags} {{}}"), &[&part, &long]);
        let bytes = std::fs::read(&long).unwrap();
        let read = Arc::new(AtomicUsize::new(0));
        let name = bytes.windows(12).position(|it| it.starts_with(b"moov") && it.ends_with(b"mvhd")).unwrap();
        let index_len = u32::from_be_bytes(bytes[name - 4..name].try_into().unwrap()) as usize;
        let mut video =
            EncodedVideo::from_reader("long", Counting(std::fs::File::open(&long).unwrap(), read.clone())).unwrap();
        assert!(read.load(Ordering::Relaxed) * 3 < index_len * 2, "{read:?} of {index_len}");
        assert!(video.has_audio() && video.frame_count() == 90_000);
        assert_eq!(frame_numbers(&video.get_frames(&[89_999, 45_010]).unwrap().video), [74, 10]);
        assert!(video.get_audio(3000.0, 3003.0).unwrap().unwrap().abs().max().double_value(&[]) > 0.2);
    }
}

#[test]
fn anchor_indices_equal_the_reference() {
    let cases: Vec<serde_json::Value> = serde_json::from_str(include_str!("../anchor_windows.json")).unwrap();
    for case in cases {
        let number = |key: &str| case[key].as_u64().unwrap() as usize;
        let windows = AnchorWindows::new(number("num_anchors"), number("win"), number("win_step"));
        let total = number("total_frames");
        let anchors = windows.anchor_indices(total);
        assert_eq!(serde_json::json!(anchors), case["anchors"]);
        if total > 0 {
            let last = windows.window_indices(*anchors.last().unwrap(), total);
            assert_eq!(serde_json::json!(last[..number("win")]), case["last_window"]);
        }
    }
}

#[test]
fn anchor_windows_are_area_resized_grey_from_one_decode() {
    let mut video =
        EncodedVideo::open_with(corpus("h264_baseline.mp4"), &VideoOptions::new().threads(1).width(40).height(24))
            .unwrap();
    let result = video.anchor_windows(AnchorWindows::new(16, 8, 1)).unwrap();
    assert_eq!((result.anchors.video.size(), result.windows.size()), (vec![3, 16, 24, 40], vec![16, 8, 24, 40]));
    assert_eq!(video.stats().frames_decoded, 75);
    let options = VideoOptions::new().transform(Transform::new().color(Color::RgbAndGray));
    let mut full = EncodedVideo::open_with(corpus("h264_baseline.mp4"), &options).unwrap();
    let windows = full.get_frames(&result.window_indices.concat()).unwrap().gray.unwrap();
    assert!(difference(&result.windows, &windows.adaptive_avg_pool2d([24, 40]).view([16, 8, 24, 40])).0 < 0.5);
    assert!(
        difference(
            &result.anchors.video,
            &full.get_frames(&result.anchors.indices).unwrap().video.adaptive_avg_pool2d([24, 40])
        )
        .0 < 0.7
    );

    let single = video.anchor_windows(AnchorWindows::new(2, 1, 1)).unwrap();
    assert_eq!(single.window_indices, [[0, 0], [74, 74]]);
    assert!(single.windows.select(1, 0).equal(&single.windows.select(1, 1)));
}

#[test]
fn frames_far_apart_are_the_same_when_their_intervals_are_decoded_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let long = |name: &str, options: &str| {
        let path = folder.path().join(name);
        let input = "-f lavfi -i testsrc2=s=512x288:r=25:d=8";
        ffmpeg(&format!("{input} {options} -g 20 -bf 2 -pix_fmt yuv420p {{}}"), &[&path]);
        path
    };
    let damaged = long("damaged.mp4", "-c:v libx264 -preset ultrafast");
    let mut bytes = std::fs::read(&damaged).unwrap();
    let (start, len) = packets(&damaged)[64];
    bytes[start..start + len].fill(0);
    std::fs::write(&damaged, bytes).unwrap();
    let wanted = [199, 15, 38, 38, 57, 64, 77, 98, 119, 120, 137, 158, 176, 3];
    for path in [
        long("open.ts", "-c:v libx264 -preset ultrafast -x264-params open-gop=1"),
        long("a.avi", "-c:v mpeg4"),
        damaged,
    ] {
        let options = |threads| VideoOptions::new().threads(threads).width(64);
        let expected = EncodedVideo::open_with(&path, &options(1)).unwrap().get_frames(&wanted).unwrap();
        assert_eq!(expected.damaged.contains(&true), path.ends_with("damaged.mp4"));
        for threads in [2, 3] {
            let mut video = EncodedVideo::open_with(&path, &options(threads)).unwrap();
            let clip = video.get_frames(&wanted).unwrap();
            assert!(clip.video.equal(&expected.video) && clip.damaged == expected.damaged, "{path:?}");
            assert_eq!(video.stats().frames_delivered, 14);
        }
    }
    for layout in [tch_video::Layout::Cthw, tch_video::Layout::Tchw, tch_video::Layout::Thwc] {
        let transform = tch_video::Transform::new().random_resized_crop(30).random_erase(1.0).layout(layout);
        let [alone, side_by_side] = [1, 3].map(|threads| {
            let options = VideoOptions::new().threads(threads).transform(transform.clone()).seed(1);
            EncodedVideo::open_with(folder.path().join("a.avi"), &options).unwrap().get_frames(&wanted).unwrap()
        });
        assert!(side_by_side.video.equal(&alone.video), "{layout:?}");
    }
}

#[test]
fn a_clip_of_many_megabytes_has_the_frames_of_a_small_one() {
    let folder = tempfile::tempdir().unwrap();
    // Rows that are whole vectors, rows that are not, a short last strip, and frames that are not whole vectors.
    for size in ["320:192", "340:200", "308:194", "310:202"] {
        let path = recoded(folder.path(), "sized.mp4", &format!("-an -frames:v 3 -vf scale={size}"));
        for (layout, time) in [(tch_video::Layout::Cthw, 1), (tch_video::Layout::Tchw, 0)] {
            let transform = tch_video::Transform::new().layout(layout).normalize(tch_video::IMAGENET);
            let mut video = EncodedVideo::open_with(&path, &VideoOptions::new().transform(transform)).unwrap();
            let small = video.get_frames(&[0, 1, 2]).unwrap().video;
            let large = video.get_frames(&[0, 1, 2].repeat(16)).unwrap().video;
            assert!(large.numel() * 4 > 32 << 20);
            assert!(large.split(3, time).iter().all(|part| part.equal(&small)), "{size} {layout:?}");
        }
    }
}
