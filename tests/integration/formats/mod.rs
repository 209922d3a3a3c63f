//! More codecs, containers and oddities of the corpus's kinds, made by the ffmpeg command.

mod containers;
pub mod editing;
mod joined;
mod streams;

use std::path::Path;

use crate::support::*;

/// The frames show these numbers at 25 fps, and are the same however they are reached.
pub fn check(path: &Path, numbers: impl IntoIterator<Item = usize>) {
    let name = path.display();
    let whole = read_all(&mut open(path, 1));
    assert_eq!(frame_numbers(&whole.video), numbers.into_iter().collect::<Vec<_>>(), "{name}");
    assert!(!whole.damaged.contains(&true), "{name}: {:?}", whole.damaged);
    assert!(
        whole.times.iter().zip(0..).all(|(time, at)| (time - f64::from(at) / 25.0).abs() < 0.002),
        "{name}: {:?}",
        whole.times
    );
    let mut threaded = open(path, 3);
    for &index in whole.indices.iter().rev().step_by(6) {
        let alone = open(path, 1).get_frames(&[index]).unwrap();
        assert!(is_part_of(&alone, &whole), "{name} frame {index}: {:?}", alone.damaged);
        assert!(
            is_part_of(&threaded.get_frames(&[index, index / 2]).unwrap(), &whole),
            "{name} frame {index} with threads"
        );
    }
}

#[test]
fn other_codecs_and_containers_give_every_frame() {
    let folder = tempfile::tempdir().unwrap();
    let x265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20:bframes=4";
    let files = [
        ("b_frames.avi", "-an -c:v libx264 -g 20".to_owned()),
        ("open_gop.ts", "-c:v libx264 -x264-params open-gop=1:keyint=22:b-adapt=0".into()),
        ("open_gop.mkv", "-c:v libx264 -x264-params open-gop=1:keyint=22:b-adapt=0:bframes=7".into()),
        ("refresh.ts", "-c:v libx264 -x264-params intra-refresh=1:keyint=20".into()),
        ("all_intra.mp4", "-c:v libx264 -g 1".into()),
        ("deep.nut", "-an -c:v libx264 -x264-params bframes=16:b-adapt=0:keyint=40".into()),
        ("dash.mp4", "-an -c:v libx264 -g 20 -movflags dash+global_sidx".into()),
        ("negative_offsets.mp4", "-c:v libx264 -g 20 -movflags negative_cts_offsets".into()),
        ("wrapping.ts", "-c:v libx264 -g 20 -output_ts_offset 95441".into()),
        ("blu_ray.m2ts", "-an -c:v libx264 -g 20".into()),
        ("hevc.mkv", x265.into()),
        (
            "layers.mp4",
            format!("{x265}:temporal-layers=2")
                .replace("layers=2", if has_ffmpeg_5() { "layers=1" } else { "layers=2" }),
        ),
        ("raw.hevc", x265.into()),
        ("mpeg4.mp4", "-c:v mpeg4 -q:v 3 -bf 2 -g 12".into()),
        ("mpeg1.mpg", "-c:v mpeg1video -q:v 3 -bf 2 -g 12".into()),
        ("mpeg2.ts", "-c:v mpeg2video -q:v 3 -bf 2 -g 12".into()),
        ("mpeg2.mxf", "-c:v mpeg2video -q:v 3 -bf 2 -g 12".into()),
        ("raw.m2v", "-c:v mpeg2video -q:v 3 -bf 2 -g 12".into()),
        ("windows.wmv", "-c:v wmv2 -q:v 3 -g 12".into()),
        ("divx3.avi", "-an -c:v msmpeg4 -q:v 3 -g 12".into()),
        ("sorenson.flv", "-an -c:v flv -q:v 3 -g 12".into()),
        ("vp9.mp4", "-c:v libvpx-vp9 -deadline realtime -crf 16 -b:v 0 -g 20".into()),
        ("vp8.ivf", "-c:v libvpx -deadline realtime -b:v 500k -g 20".into()),
        ("lossless.mkv", "-c:v ffv1 -g 12 -pix_fmt yuv444p12le".into()),
        ("screen.mov", "-c:v qtrle -g 12".into()),
        ("plain.y4m", "-pix_fmt yuv411p".into()),
    ];
    for (name, options) in files {
        check(&recoded(folder.path(), name, &options), 0..75);
    }
}

fn has_ffmpeg_5() -> bool {
    ffmpeg("-version", &[]).starts_with(b"ffmpeg version 5")
}

#[test]
fn packed_and_palette_pixel_formats_keep_their_colours() {
    let folder = tempfile::tempdir().unwrap();
    let original = open(corpus("h264_baseline.mp4"), 1).get_frames(&[3]).unwrap().video;
    let files = [
        ("bgr24.avi", "rawvideo", 3.0),
        ("yuyv422.avi", "rawvideo", 3.0),
        ("nv12.nut", "rawvideo", 3.0),
        ("rgb48be.mov", "png", 3.0),
        ("rgba.mov", "png", 3.0),
        ("yuva444p10le.mov", "prores_ks", 3.0),
        ("rgb565le.nut", "rawvideo", 6.0),
        ("pal8.avi", "rawvideo", 25.0),
    ];
    for (name, codec, allowed) in files {
        let path = recoded(
            folder.path(),
            name,
            &format!("-an -frames:v 6 -c:v {codec} -pix_fmt {}", name.split('.').next().unwrap()),
        );
        let (mean, _) = difference(&open(&path, 1).get_frames(&[3]).unwrap().video, &original);
        assert!(mean < allowed, "{name} is off by {mean}");
    }
}

#[test]
fn b_frames_muxed_without_their_display_times_come_in_order() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["no_offsets.mp4", "no_offsets.mkv"] {
        let path = folder.path().join(name);
        ffmpeg(
            "-i {} -an -c copy -bsf:v setts=ts=N*512 {}",
            &[&corpus("no_audio.mp4"), &folder.path().join("no_offsets.mov")],
        );
        ffmpeg("-i {} -c copy {}", &[&folder.path().join("no_offsets.mov"), &path]);
        check(&path, 0..75);
    }
}

#[test]
fn an_mp4_that_calls_every_frame_a_keyframe_is_not_believed() {
    let folder = tempfile::tempdir().unwrap();
    let mut bytes = std::fs::read(corpus("no_audio.mp4")).unwrap();
    let table = bytes.windows(4).position(|name| name == b"stss").unwrap();
    bytes[table..table + 4].copy_from_slice(b"free");
    std::fs::write(folder.path().join("no_table.mp4"), bytes).unwrap();
    check(&folder.path().join("no_table.mp4"), 0..75);
    assert_eq!(open(folder.path().join("no_table.mp4"), 1).keyframes(), [0, 25, 50]);
}

#[test]
fn cuts_by_stream_copy_hide_their_pre_roll() {
    let folder = tempfile::tempdir().unwrap();
    for source in ["h264_open_gop.mp4", "hevc_cra_rasl.mp4", "av1.mp4"] {
        let path = folder.path().join(source);
        ffmpeg("-ss 1.2 -i {} -c copy {}", &[&corpus(source), &path]);
        check(&path, 30..75);
    }
}

#[test]
fn parameter_sets_that_come_only_once_serve_every_keyframe() {
    let folder = tempfile::tempdir().unwrap();
    let parts = ["qp=20:keyint=15", "qp=30:keyint=15:cabac=0"].map(|parameters| {
        let raw =
            std::fs::read(recoded(folder.path(), "part.h264", &format!("-c:v libx264 -x264-params {parameters}")))
                .unwrap();
        let starts: Vec<usize> =
            (0..raw.len() - 3).filter(|&at| raw[at..at + 3] == [0, 0, 1]).chain([raw.len()]).collect();
        let is_repeated_set = |nth: usize, unit: &[u8]| nth > 1 && matches!(unit[3] & 0x1f, 7 | 8);
        let units = starts.windows(2).map(|pair| &raw[pair[0]..pair[1]]).enumerate();
        units
            .filter(|(nth, unit)| !is_repeated_set(*nth, unit))
            .flat_map(|(_, unit)| unit.to_vec())
            .collect::<Vec<u8>>()
    });
    std::fs::write(folder.path().join("once.h264"), parts.concat()).unwrap();
    check(&folder.path().join("once.h264"), (0..75).chain(0..75));
}

#[test]
fn a_crop_in_the_stream_applies_on_every_side() {
    let folder = tempfile::tempdir().unwrap();
    let path = recoded(folder.path(), "crop.mp4", "-frames:v 3 -c:v copy -bsf:v h264_metadata=crop_left=6:crop_top=4");
    let ours = read_all(&mut open(&path, 1)).video;
    let whole = ffmpeg_frames(&corpus("h264_baseline.mp4"), 1, 160, 96);
    assert!(difference(&ours, &whole.narrow(1, 0, 3).narrow(2, 4, 92).narrow(3, 6, 154)).0 < 1.5);
}

#[test]
fn another_video_stream_can_be_chosen() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("two.mkv");
    ffmpeg(
        "-i {} -i {} -map 0:v -map 1:v -c copy {}",
        &[&corpus("no_audio.mp4"), &corpus("unaligned_size.mp4"), &path],
    );
    let open = |number| tch_video::EncodedVideo::open_with(&path, &as_bytes(1).video_stream(number));
    for (number, width) in [(0, 160), (1, 170)] {
        let mut video = open(number).unwrap();
        assert_eq!((video.width(), frame_numbers(&video.get_frames(&[60, 30]).unwrap().video)), (width, vec![60, 30]));
    }
    assert!(open(2).unwrap_err().message().contains("no video stream 2"));
}
