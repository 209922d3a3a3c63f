//! Small files whose tables claim millions of samples.

use tch_video::{EncodedVideo, ErrorKind, Source};

use crate::formats::editing::*;
use crate::support::*;

/// The message shows that the claim was refused before FFmpeg had built anything from it.
fn check_refused(bytes: Vec<u8>, what: &str) {
    let error = EncodedVideo::open(Source::from_bytes(what, bytes)).map(|video| video.frame_count()).unwrap_err();
    let message = error.message();
    assert!(
        error.kind() == ErrorKind::LimitExceeded && message.starts_with("the MP4") && message.len() < 100,
        "{error}"
    );
}

fn encoded(name: &str, options: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::read(recoded(folder.path(), name, options)).unwrap()
}

fn claim_samples(bytes: &mut Vec<u8>, count: u32, size: u32, duration: u32) {
    replace_box(bytes, b"stts", &[0, 1, count, duration]);
    replace_box(bytes, b"stsc", &[0, 1, 1, count, 1]);
    replace_box(bytes, b"stsz", &[0, size, count]);
}

#[test]
fn tables_that_claim_more_samples_than_the_file_can_hold_are_refused() {
    for (track, options) in [("video", "-an -c:v copy"), ("audio", "-c copy")] {
        let original = encoded("a.mp4", options);
        for count in [1_000_000, 19_000_000, 40_000_000, u32::MAX] {
            for size in [0, 1, 5000, 1 << 29] {
                let mut bytes = original.clone();
                claim_samples(&mut bytes, count, size, 2);
                check_refused(bytes, &format!("{count} {track} samples of {size} bytes"));
            }
        }
    }

    // Uncompressed audio is counted by its chunks.
    let mut bytes = encoded("a.mov", "-c:v copy -c:a pcm_u8 -ar 8000");
    replace_box(&mut bytes, b"stsc", &[0, 1, 1, i32::MAX as u32, 1]);
    check_refused(bytes, "huge chunks");
}

#[test]
fn a_compressed_index_is_read_and_its_claims_are_checked() {
    let compressed = |bytes: &[u8]| {
        let (media, index) = bytes.split_at(last_box(bytes, b"moov"));
        let wrapped =
            |name: &[u8], contents: &[u8]| [&(8 + contents.len() as u32).to_be_bytes(), name, contents].concat();
        let data =
            [&(index.len() as u32).to_be_bytes()[..], &miniz_oxide::deflate::compress_to_vec_zlib(index, 6)].concat();
        let contents = [wrapped(b"dcom", b"zlib"), wrapped(b"cmvd", &data)].concat();
        [media, &wrapped(b"moov", &wrapped(b"cmov", &contents))].concat()
    };
    let mut bytes = encoded("a.mov", "-an -c:v copy");
    let mut video = open(Source::from_bytes("compressed", compressed(&bytes)), 1);
    assert_eq!(frame_numbers(&video.get_frames(&[60]).unwrap().video), [60]);
    claim_samples(&mut bytes, 19_000_000, 1, 2);
    check_refused(compressed(&bytes), "compressed");
}

#[test]
fn a_fragment_that_claims_millions_of_samples_is_refused() {
    let original = encoded("a.mp4", "-an -c:v copy -movflags frag_keyframe+empty_moov");
    for flags in [0x001u32, 0x201] {
        let mut bytes = original.clone();
        let run = last_box(&bytes, b"trun");
        bytes[run + 8..run + 16].copy_from_slice(&[flags.to_be_bytes(), 19_000_000u32.to_be_bytes()].concat());
        check_refused(bytes, "a long run");
    }
}

#[test]
fn an_edit_list_may_repeat_the_video_but_not_thousands_of_times() {
    let original = encoded("a.mp4", "-an -c:v copy");
    let with_edits = |count: usize, milliseconds: u32| {
        let mut bytes = original.clone();
        let ticks_per_second = number_at(&bytes, last_box(&bytes, b"mvhd") + 20) as u32;
        let duration = ticks_per_second * milliseconds / 1000;
        replace_box(&mut bytes, b"elst", &[vec![0, count as u32], [duration, 0, 1 << 16].repeat(count)].concat());
        bytes
    };
    let mut video = open(Source::from_bytes("loop", with_edits(5, 3000)), 1);
    assert_eq!((video.frame_count(), frame_numbers(&video.get_frames(&[340]).unwrap().video)), (375, vec![40]));
    check_refused(with_edits(20_000, 3000), "a long loop");
    check_refused(with_edits(20_000, 40), "a long stutter");
}

#[test]
fn truncated_uncompressed_video_opens_with_its_lost_frames_marked() {
    let mut bytes = encoded("a.mov", "-c:v rawvideo -pix_fmt uyvy422 -c:a pcm_s16le -movflags faststart");
    bytes.truncate(bytes.len() / 10);
    let clip = read_all(&mut open(Source::from_bytes("truncated", bytes), 1));
    assert!(clip.damaged.len() == 75 && !clip.damaged[..5].contains(&true) && !clip.damaged[8..].contains(&false));
}

#[test]
fn samples_that_claim_half_a_gigabyte_each_are_listed_as_absent() {
    let mut bytes = encoded("a.mp4", "-an -c:v copy");
    claim_samples(&mut bytes, 75, 1 << 29, 512);
    let error = EncodedVideo::open(Source::from_bytes("huge samples", bytes)).unwrap_err();
    assert!(error.message().contains("no video data"), "{error}");
}

#[test]
fn counts_in_an_avis_header_are_not_believed() {
    let mut bytes = encoded("a.avi", "-an -c:v mpeg4");
    let claim = 2_000_000_000u32.to_le_bytes();
    for (name, field) in [(b"avih", 24), (b"strh", 40)] {
        let at = memchr::memmem::find(&bytes, name).unwrap() + field;
        bytes[at..at + 4].copy_from_slice(&claim);
    }
    assert_eq!(open(Source::from_bytes("long", bytes), 1).frame_count(), 75);
}
