//! What only the container says, or says wrongly.

use tch::Tensor;
use tch_video::{EncodedVideo, ErrorKind};

use super::editing::*;
use crate::support::*;

#[test]
fn keyframe_flags_are_tried_out_where_the_codecs_headers_are_not_read() {
    let folder = tempfile::tempdir().unwrap();
    for (name, codec) in [
        ("cinepak.avi", "cinepak -max_strips 1 -max_extra_cb_iterations 0"),
        ("video1.avi", "msvideo1"),
        ("zmbv.avi", "zmbv -keyint_min 6"),
        ("ffv1.avi", "ffv1"),
        ("divx3.avi", "msmpeg4"),
        ("rpza.mov", "rpza"),
        ("animation.mov", "qtrle"),
    ] {
        // FFmpeg 5.1's encoder for this codec corrupts its own heap.
        if codec == "rpza" && ffmpeg_version() < 6 {
            continue;
        }
        let path = recoded(folder.path(), name, &format!("-an -frames:v 14 -s 80x48 -g 6 -c:v {codec}"));
        let honest_keyframes = open(&path, 1).keyframes();
        edit(&path, |bytes| {
            if let Some(index) = memchr::memmem::rfind(bytes, b"idx1") {
                (index + 8..bytes.len()).step_by(16).for_each(|entry| bytes[entry + 4] |= 0x10);
            } else if let Some(name) = memchr::memmem::rfind(bytes, b"stss") {
                bytes[name..name + 4].copy_from_slice(b"free");
            }
        });
        check_against_ffmpeg(&path, 6.0);
        let keyframes = open(&path, 1).keyframes();
        assert!(honest_keyframes.iter().all(|key| keyframes.contains(key)), "{name}: {keyframes:?}");
        assert!(name != "ffv1.avi" || keyframes == [0, 6, 12], "{keyframes:?}");
    }
}

#[test]
fn a_crop_that_the_container_states_is_applied() {
    const IN_FFMPEG_7_1: u32 = 61 << 16 | 7 << 8;
    let is_reported = ffmpeg_next::format::version() >= IN_FFMPEG_7_1;
    let folder = tempfile::tempdir().unwrap();
    // What is kept is rounded down to whole chroma samples.
    for (format, [left, top, right, bottom], kept) in [
        ("yuv420p", [16, 4, 8, 12], [16, 4, 136, 80]),
        ("yuv444p", [3, 5, 1, 7], [3, 5, 156, 84]),
        ("yuv420p", [3, 5, 2, 2], [2, 4, 154, 88]),
    ] {
        let path = recoded(folder.path(), "a.mp4", &format!("-an -frames:v 12 -pix_fmt {format} {X264}"));
        let [x, y, width, height] = if is_reported { kept } else { [0, 0, 160, 96] };
        let expected = read_all(&mut open(&path, 1)).video.narrow(3, x, width).narrow(2, y, height);
        let aperture = [160 - left - right, 1, 96 - top - bottom, 1, left - right, 2, top - bottom, 2];
        edit(&path, |bytes| {
            let place = last_box(bytes, b"avcC");
            splice_mp4(bytes, place..place, &mp4_box(b"clap", &aperture.map(|field: i32| field as u32)));
        });
        let copy = path.with_extension("mkv");
        ffmpeg("-i {} -c copy {}", &[&path, &copy]);
        for path in [path, copy] {
            let cropped = read_all(&mut open(&path, 1)).video;
            assert_eq!(cropped.size(), expected.size(), "{format}");
            // At the edges, chroma has lost a neighbour.
            let inner = |video: &Tensor| video.narrow(3, 2, width - 4).narrow(2, 2, height - 4);
            assert_eq!(difference(&inner(&cropped), &inner(&expected)), (0.0, 0.0), "{format}");
            check_against_ffmpeg(&path, 2.0);
        }
    }
}

#[test]
fn the_video_of_a_motion_photo_is_chosen_over_its_larger_still() {
    let folder = tempfile::tempdir().unwrap();
    let video = corpus("no_audio.mp4");
    for (name, stills, order) in
        [("a.mp4", 1, [0, 1]), ("b.mov", 2, [1, 0]), ("c.mkv", 1, [1, 0]), ("d.mkv", 2, [0, 1]), ("e.mkv", 4, [1, 0])]
    {
        let still = recoded(folder.path(), "still.mp4", &format!("-an -frames:v {stills} -s 320x192"));
        let path = folder.path().join(name);
        let streams = format!("-map {}:v -map {}:v -disposition:0 default -disposition:1 default", order[0], order[1]);
        ffmpeg(&format!("-i {{}} -i {{}} {streams} -c copy {{}}"), &[&video, &still, &path]);
        super::check(&path, 0..75);
        let chosen = EncodedVideo::open_with(&path, &as_bytes(1).video_stream(order[0] ^ 1)).unwrap();
        assert_eq!((chosen.frame_count(), chosen.width()), (stills, 320));
    }
}

#[test]
fn audio_without_a_decoder_gives_way_to_the_track_beside_it_unless_it_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let original = corpus("h264_baseline.mp4");
    let path = folder.path().join("spatial.mov");
    let streams = "-map 0:v -map 0:a -map 0:a -c copy -c:a:0 alac -disposition:a:0 default -disposition:a:1 0";
    ffmpeg(&format!("-i {{}} {streams} {{}}"), &[&original, &path]);
    edit(&path, |bytes| {
        while let Some(name) = memchr::memmem::find(bytes, b"alac") {
            bytes[name..name + 4].copy_from_slice(b"apac");
        }
    });
    let audio = |video: &mut EncodedVideo| video.get_audio(0.5, 2.5);
    assert!(audio(&mut open(&path, 1)).unwrap().unwrap().equal(&audio(&mut open(&original, 1)).unwrap().unwrap()));
    let asked_for =
        EncodedVideo::open_with(&path, &as_bytes(1).audio_stream(0)).and_then(|mut video| audio(&mut video));
    let error = asked_for.unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("no decoder"), "{error}");
}

#[test]
fn ffmpegs_messages_reach_the_log() {
    let (_, lines) = logged(|| EncodedVideo::open(corpus("no_moov.mp4")));
    assert!(lines.iter().any(|line| line.starts_with("INFO") && line.ends_with("moov atom not found")), "{lines:?}");
}
