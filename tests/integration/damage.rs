//! Damaged files: intact frames stay readable, and no other frame passes as intact.

use tch_video::{EncodedVideo, ErrorKind, Tolerance};

use crate::support::*;

fn marked(name: &str) -> Vec<usize> {
    let clip = read_all(&mut open(corpus(name), 1));
    clip.indices.into_iter().filter(|&index| clip.damaged[index]).collect()
}

#[test]
fn intact_frames_keep_their_index_and_time_and_are_not_marked() {
    for case in cases("recoverable") {
        let truth = case.video();
        let name = &case.name;
        let clip = read_all(&mut open(case.path(), 1));
        assert_eq!(clip.indices.len(), truth.frames.len(), "{name}");
        for (at, number) in truth.frames.iter().enumerate() {
            assert!((clip.times[at] - truth.times[at]).abs() <= truth.time_tolerance, "{name} frame {at}");
            assert!(
                !clip.damaged[at] || !truth.intact_frames.as_ref().unwrap().contains(number),
                "{name} frame {at} is marked"
            );
            assert!(
                clip.damaged[at] || frame_number(&clip.video.select(1, at as i64)) == Some(*number),
                "{name} frame {at}"
            );
        }
    }
}

#[test]
fn every_frame_that_differs_from_the_undamaged_twin_is_marked() {
    let twin = read_all(&mut open(corpus("no_audio.mp4"), 1));
    for case in cases("recoverable") {
        let clip = read_all(&mut open(case.path(), 1));
        for (at, &number) in case.video().frames.iter().enumerate() {
            let is_same = clip.video.select(1, at as i64).equal(&twin.video.select(1, number as i64));
            assert!(is_same || clip.damaged[at], "{} frame {at}", case.name);
        }
    }
}

#[test]
fn three_zeroed_packets_count_as_all_the_frames_that_they_spoil() {
    assert_eq!(marked("damaged_packets.mp4"), (34..50).collect::<Vec<_>>());
}

#[test]
fn a_lost_frame_is_the_last_good_one_or_else_the_next() {
    let number = |name, index| frame_number(&open(corpus(name), 1).get_frames(&[index]).unwrap().video.select(1, 0));
    assert_eq!(number("damaged_mostly.mp4", 40), Some(4));
    assert_eq!(number("damaged_first_keyframe.mp4", 0), Some(25));
    assert_eq!([44, 74].map(|index| number("truncated_faststart.mp4", index)), [Some(43), Some(45)]);
}

#[test]
fn a_zeroed_packet_is_noticed_in_every_codec_and_container() {
    let names = [
        "h264_open_gop.mp4",
        "h264_baseline.mp4",
        "h264_intra_refresh.mp4",
        "hevc_cra_rasl.mp4",
        "av1.mp4",
        "edit_list_preroll.mp4",
        "mpeg4_b_frames.avi",
        "mjpeg_full_range.avi",
        "prores_422.mov",
        "fragmented.mp4",
    ];
    for name in names {
        let clean = read_all(&mut open(corpus(name), 1));
        let bytes = std::fs::read(corpus(name)).unwrap();
        for (number, (offset, size)) in packets(&corpus(name)).into_iter().enumerate().skip(1).step_by(5) {
            let mut damaged = bytes.clone();
            damaged[offset..offset + size].fill(0);
            let source = tch_video::Source::from_bytes(name, damaged);
            let clip = read_all(&mut open(&source, 1));
            assert_eq!(clip.times, clean.times, "{name} packet {number}");
            for at in clip.indices.iter().filter(|&&at| !clip.damaged[at]).map(|&at| at as i64) {
                assert!(
                    clip.video.select(1, at).equal(&clean.video.select(1, at)),
                    "{name} packet {number} spoils frame {at} unseen"
                );
            }
            let sparse =
                open(&source, 4).get_frames(&clip.indices.iter().copied().step_by(3).collect::<Vec<_>>()).unwrap();
            assert!(
                sparse.indices.iter().zip(&sparse.damaged).all(|(&at, &mark)| mark == clip.damaged[at]),
                "{name} packet {number}"
            );
        }
    }
}

#[test]
fn zeros_inside_a_packet_are_noticed_even_where_the_decoder_takes_them() {
    for name in ["hevc_cra_rasl.mp4", "h264_baseline.mp4"] {
        let clean = read_all(&mut open(corpus(name), 1));
        let bytes = std::fs::read(corpus(name)).unwrap();
        let large: Vec<_> = packets(&corpus(name)).into_iter().filter(|&(_, size)| size > 60).collect();
        assert!(large.len() > 5);
        for (offset, size) in large {
            let mut damaged = bytes.clone();
            damaged[offset + size - 30..][..20].fill(0);
            let clip = read_all(&mut open(tch_video::Source::from_bytes(name, damaged), 1));
            let is_right = |at: i64| clip.video.select(1, at).equal(&clean.video.select(1, at));
            assert!(
                clip.damaged.iter().zip(0..).all(|(&is_marked, at)| is_marked || is_right(at)),
                "{name} at {offset}"
            );
        }
    }
}

#[test]
fn scrambled_packets_get_the_same_marks_with_any_number_of_threads() {
    for name in ["no_audio.mp4", "h264_baseline.mp4", "hevc_cra_rasl.mp4", "mpeg4_b_frames.avi"] {
        let bytes = std::fs::read(corpus(name)).unwrap();
        let mut noticed = 0;
        for (number, (offset, size)) in packets(&corpus(name)).into_iter().enumerate().step_by(2) {
            let mut damaged = bytes.clone();
            damaged[offset + size / 2..offset + size].iter_mut().for_each(|byte| *byte ^= 0x5a);
            let source = tch_video::Source::from_bytes(name, damaged);
            let [one, several] = [1, 4].map(|threads| read_all(&mut open(&source, threads)).damaged);
            assert_eq!(one, several, "{name} packet {number}");
            noticed += usize::from(one.contains(&true));
        }
        // FFmpeg decodes almost any HEVC slice data without complaint.
        assert!(noticed > 19 || name.starts_with("hevc"), "{name}: {noticed} of 38");
    }
}

#[test]
fn a_stretch_that_matroska_skips_is_marked_and_shifts_nothing() {
    let path = corpus("ntsc_29_97.mkv");
    let clean = read_all(&mut open(&path, 1));
    let mut bytes = std::fs::read(&path).unwrap();
    let offset = packets(&path)[10].0;
    bytes[offset - 3..offset + 8].fill(0);
    let clip = read_all(&mut open(tch_video::Source::from_bytes("skipping", bytes), 1));
    assert!(clip.damaged.contains(&true));
    for at in clip.indices.iter().filter(|&&at| !clip.damaged[at]).map(|&at| at as i64) {
        assert!(clip.video.select(1, at).equal(&clean.video.select(1, at)), "frame {at}");
    }
}

#[test]
fn a_readers_tolerance_holds_up_to_its_boundary() {
    let passes = |tolerance| {
        let mut video =
            EncodedVideo::open_with(corpus("damaged_packets.mp4"), &as_bytes(1).tolerance(tolerance)).unwrap();
        video.get_clip(0.0, 3.0).inspect_err(|error| assert_eq!(error.kind(), ErrorKind::TooManyFaults)).is_ok()
    };
    assert!(passes(Tolerance::Unlimited) && !passes(Tolerance::Strict));
    assert!(passes(Tolerance::Count(16)) && !passes(Tolerance::Count(15)));
    assert!(passes(Tolerance::Fraction(16.0 / 75.0)) && !passes(Tolerance::Fraction(15.9 / 75.0)));
}

#[test]
fn a_readers_tolerance_counts_distinct_frames_over_its_life() {
    let mut video =
        EncodedVideo::open_with(corpus("damaged_packets.mp4"), &as_bytes(1).tolerance(Tolerance::Count(2))).unwrap();
    assert_eq!(video.get_frames(&[40, 40, 41]).unwrap().damaged, [true; 3]);
    assert_eq!(video.get_frames(&[41]).unwrap().damaged, [true]);
    assert!(video.get_frames(&[42]).unwrap_err().to_string().contains("damaged_packets.mp4 at 1.680 s: 3 of 75"));
    assert_eq!(video.get_frames(&[60]).unwrap().damaged, [false]);
}
