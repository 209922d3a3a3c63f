//! What only the codec's own data says, or says badly.

use std::path::Path;

use tch_video::{EncodedVideo, Transform, VideoOptions};

use super::check;
use super::editing::*;
use crate::support::*;

#[test]
fn start_codes_under_one_length_lose_no_frame() {
    let folder = tempfile::tempdir().unwrap();
    let h264 = format!("{X264}:aud=1:repeat-headers=1");
    let hevc = format!("{X265}:aud=1:repeat-headers=1:open-gop=0");
    let files =
        [("a.mp4", &h264, 0), ("b.mp4", &hevc, 0), ("c.mkv", &h264, 4), ("d.mkv", &hevc, 4), ("e.flv", &h264, 16)];
    for (name, codec, header_len) in files {
        for only_packet in [None, Some(0), Some(20)] {
            let path = recoded(folder.path(), name, &format!("-an -frames:v 30 {codec}"));
            let places = packets(&path);
            edit(&path, |bytes| {
                for (offset, size) in only_packet.map_or(&places[..], |packet| &places[packet..=packet]) {
                    let sample = &mut bytes[offset + header_len..][..*size];
                    let mut unit = 4 + number_at(sample, 0);
                    while unit < *size {
                        let length = number_at(sample, unit);
                        sample[unit..unit + 4].copy_from_slice(&[0, 0, 0, 1]);
                        unit += 4 + length;
                    }
                    sample[..4].copy_from_slice(&(*size as u32 - 4).to_be_bytes());
                }
            });
            check(&path, 0..30);
        }
    }
}

#[test]
fn a_malformed_message_costs_no_picture() {
    let folder = tempfile::tempdir().unwrap();
    let too_long = [&[5, 200][..], &[7; 20]].concat();
    let too_short = [5, 2, 7, 7];
    let unknown_parameter_set = [129, 2, 0x0c, 0x08];
    for codec in [X265, X264] {
        for (message, picture, container) in [
            (&too_long[..], 0, "mp4"),
            (&too_long, 13, "ts"),
            (&too_short, 10, "mkv"),
            (&unknown_parameter_set, 0, "mp4"),
        ] {
            let mut stream = BareStream::encode(folder.path(), "stream", codec);
            stream.insert_message(picture, message);
            check(&stream.muxed(container), 0..30);
        }
    }

    // x265 also puts a message into the MP4's header.
    let path = recoded(folder.path(), "header.mp4", &format!("-an -frames:v 12 {X265}:info=1"));
    edit(&path, |bytes| {
        let header = last_box(bytes, b"hvcC");
        let message = header + memchr::memmem::find(&bytes[header..], &[0x4e, 1, 5]).unwrap();
        bytes[message + 3..][..20].fill(0xff);
    });
    check(&path, 0..12);
}

#[test]
fn a_pixel_shape_that_only_the_stream_states_is_known() {
    let folder = tempfile::tempdir().unwrap();
    let shown_width = |path: &Path| {
        let options = VideoOptions::new().transform(Transform::new().square_pixels());
        EncodedVideo::open_with(path, &options).unwrap().get_frames(&[0]).unwrap().video.size()[3]
    };
    for codec in [X264, X265, "-c:v mpeg4", "-c:v mjpeg"] {
        for (ratio, width) in [("2/1", 320), ("7/5", 224), ("1/1", 160)] {
            let path = recoded(folder.path(), "a.mov", &format!("-an -frames:v 3 -vf setsar={ratio} {codec}"));
            edit(&path, |bytes| {
                if let Some(name) = memchr::memmem::rfind(bytes, b"pasp") {
                    bytes[name..name + 4].copy_from_slice(b"free");
                }
                // The track's header states the shown width too.
                let stated_width = last_box(bytes, b"tkhd") + 84;
                bytes[stated_width..][..4].copy_from_slice(&[0, 160, 0, 0]);
            });
            assert_eq!(shown_width(&path), width, "{codec} at {ratio}");
        }
    }
    let options = format!("-an -frames:v 3 -vf setsar=0 {X264} -bsf:v h264_metadata=sample_aspect_ratio=2/1");
    assert_eq!(shown_width(&recoded(folder.path(), "a.mkv", &options)), 320);
}

#[test]
fn a_turn_that_only_the_stream_states_is_applied() {
    let folder = tempfile::tempdir().unwrap();
    // Display orientation messages for a quarter turn anticlockwise, and for three.
    for (codec, message, turns, container) in [
        (X264, [47, 3, 0x08, 0x00, 0x09], 1, "mp4"),
        (X264, [47, 3, 0x18, 0x00, 0x09], 3, "ts"),
        (X265, [47, 3, 0x08, 0x00, 0x18], 1, "mkv"),
    ] {
        let mut stream = BareStream::encode(folder.path(), "stream", codec);
        let upright = ffmpeg_frames(&stream.muxed("mov"), 1, 160, 96).rot90(turns, [2, 3]);
        stream.insert_message(0, &message);
        let mut video = open(stream.muxed(container), 1);
        assert_eq!((video.width(), video.height()), (96, 160));
        let (mean, _) = difference(&video.get_frames(&[25]).unwrap().video, &upright.narrow(1, 25, 1));
        assert!(mean < 2.0, "{codec} in {container} is off by {mean}");
    }
}

#[test]
fn bare_streams_have_the_rate_that_they_state_or_else_25() {
    let folder = tempfile::tempdir().unwrap();
    let av1 = "-c:v libaom-av1 -cpu-used 8 -crf 40";
    let timed_av1 = format!("{av1} -bsf:v av1_metadata=tick_rate=30/1:num_ticks_per_picture=1");
    let ntsc = 30_000.0 / 1001.0;
    for (name, codec, fps) in [
        ("a.obu", av1, 25.0),
        ("b.obu", &timed_av1, 30.0),
        ("a.h264", X264, ntsc),
        ("a.hevc", X265, ntsc),
        ("a.m2v", "-c:v mpeg2video -bf 2", ntsc),
        ("a.m4v", "-c:v mpeg4 -bf 2 -f m4v", ntsc),
        ("a.mjpeg", "-c:v mjpeg", 25.0),
    ] {
        let path = recoded(folder.path(), name, &format!("-an -frames:v 8 -r 30000/1001 {codec}"));
        let video = open(&path, 1);
        let is_on_time =
            video.frame_times().iter().zip(0..).all(|(time, at)| (time - f64::from(at) / fps).abs() < 1e-4);
        assert!(is_on_time && (video.fps() - fps).abs() < 0.01, "{name}: {:?}", video.frame_times());
        check_against_ffmpeg(&path, 3.0);
    }
}

#[test]
fn pulldown_flags_lengthen_the_frames_of_a_bare_stream() {
    let folder = tempfile::tempdir().unwrap();
    let options = "-an -frames:v 12 -r 30000/1001 -c:v mpeg2video -flags +ildct+ilme";
    let path = recoded(folder.path(), "film.m2v", options);
    edit(&path, |bytes| {
        let extensions: Vec<usize> = memchr::memmem::find_iter(bytes, &[0, 0, 1, 0xb5]).collect();
        let of_pictures: Vec<usize> = extensions.into_iter().filter(|at| bytes[at + 4] >> 4 == 8).collect();
        for at in of_pictures.into_iter().step_by(2) {
            // Repeat the first field of a progressive frame.
            bytes[at + 7] |= 0x02;
            bytes[at + 8] |= 0x80;
        }
    });
    let video = open(&path, 1);
    let fields: Vec<f64> =
        video.frame_times().iter().map(|time| (time * 60_000.0 / 1001.0 * 1e3).round() / 1e3).collect();
    assert_eq!(fields, [0.0, 3.0, 5.0, 8.0, 10.0, 13.0, 15.0, 18.0, 20.0, 23.0, 25.0, 28.0]);
    assert!((video.fps() - 24_000.0 / 1001.0).abs() < 1e-6);

    let options = format!("-an -frames:v 12 -r 24000/1001 {X264}:pulldown=32:force-cfr=1");
    let video = open(recoded(folder.path(), "film.h264", &options), 1);
    assert!((video.fps() - 24_000.0 / 1001.0).abs() < 1e-3, "{}", video.fps());
}

#[test]
fn jpegs_in_a_row_are_a_video_and_a_photo_is_one_frame() {
    let folder = tempfile::tempdir().unwrap();
    check(&recoded(folder.path(), "two.mjpeg", "-frames:v 2 -q:v 2"), 0..2);
    check(&recoded(folder.path(), "all.mjpeg", "-q:v 2"), 0..75);

    let photo = std::fs::read(recoded(folder.path(), "one.mjpeg", "-frames:v 1")).unwrap();
    let with_gain_map = [&photo[..2], b"\xff\xe2\0\x06MPF\0", &photo[2..], &photo].concat();
    for bytes in [photo, with_gain_map] {
        assert_eq!(frame_numbers(&read_all(&mut open(tch_video::Source::from_bytes("photo", bytes), 1)).video), [0]);
    }
}
