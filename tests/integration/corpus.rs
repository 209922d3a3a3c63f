//! Sound files of the corpus, read in every way, against the manifest.

use rand::RngExt;
use rand::seq::SliceRandom;
use tch_video::{EncodedVideo, ErrorKind, Transform, VideoOptions};

use crate::support::*;

/// Small enough to hold whole.
fn options(case: &Case, threads: usize) -> VideoOptions {
    if case.video().width > 1000 { as_bytes(threads).width(320) } else { as_bytes(threads) }
}

#[test]
fn streaming_gives_the_frames_times_sizes_and_colours_of_the_manifest() {
    for case in cases("ok") {
        let (name, truth) = (&case.name, case.video());
        // The manifest's colours are those of the stored signal.
        let mut video = EncodedVideo::open_with(case.path(), &as_bytes(1).tone_map(false)).unwrap();
        assert_eq!(
            (video.frame_count(), video.width(), video.height()),
            (truth.frames.len(), truth.width, truth.height),
            "{name}"
        );
        assert_eq!(video.has_audio(), case.audio.is_some(), "{name}");
        assert!(video.duration() > *truth.times.last().unwrap(), "{name}");
        for frame in video.iter_frames(.., 1).unwrap().map(Result::unwrap) {
            let at = frame.index;
            assert_eq!(
                (frame_number(&frame.image), frame.damaged),
                (Some(truth.frames[at]), false),
                "{name} frame {at}"
            );
            assert!(
                (frame.time - truth.times[at]).abs() <= truth.time_tolerance,
                "{name} frame {at} is at {}",
                frame.time
            );
            for patch in &truth.patches {
                let colour = mean_colour(&frame.image, patch.area);
                let is_close =
                    colour.iter().zip(patch.rgb).all(|(got, wanted)| (got - wanted).abs() <= truth.colour_tolerance);
                assert!(is_close, "{name} frame {at}: {colour:?} is not {:?}", patch.rgb);
            }
        }
    }
}

#[test]
fn every_way_of_reaching_a_frame_gives_the_same_bits() {
    for case in cases("ok").into_iter().chain(cases("recoverable")) {
        let fresh = |threads| EncodedVideo::open_with(case.path(), &options(&case, threads)).unwrap();
        let (whole, name, mut random) = (read_all(&mut fresh(1)), &case.name, random(7));
        let (count, is_large) = (whole.indices.len(), case.video().width > 1000);
        for threads in [1, 4] {
            assert!(is_part_of(&read_all(&mut fresh(threads)), &whole), "{name} in order with {threads} threads");
            let (mut video, mut order) = (fresh(threads), whole.indices.clone());
            order.shuffle(&mut random);
            for &index in order.iter().take(if is_large { 2 } else { count }) {
                assert!(
                    is_part_of(&video.get_frames(&[index]).unwrap(), &whole),
                    "{name} frame {index} with {threads} threads"
                );
                if index % threads == 0 {
                    let alone = fresh(threads).get_frames(&[index]).unwrap();
                    assert!(
                        is_part_of(&alone, &whole),
                        "{name} frame {index} from a fresh reader with {threads} threads"
                    );
                }
            }
            // Sparse requests skip frames and whole groups.
            for _ in 0..if is_large { 1 } else { 12 } {
                let indices: Vec<usize> =
                    (0..random.random_range(1..9)).map(|_| random.random_range(0..count)).collect();
                let sparse = video.get_frames(&indices).unwrap();
                assert!(
                    is_part_of(&sparse, &whole),
                    "{name} frames {indices:?} with {threads} threads: {:?}",
                    sparse.damaged
                );
            }
        }
    }
}

#[test]
fn non_square_pixels_are_corrected_on_request() {
    for case in cases("ok") {
        let options = VideoOptions::new().transform(Transform::new().square_pixels());
        let clip = EncodedVideo::open_with(case.path(), &options).unwrap().get_frames(&[0]).unwrap();
        assert_eq!(
            clip.video.size(),
            [3, 1, case.video().height as i64, case.video().display_width as i64],
            "{}",
            case.name
        );
    }
}

#[test]
fn files_without_video_are_refused_with_their_name_and_the_cause() {
    let causes = [
        ("audio_only.mp4", "no video stream"),
        ("no_moov.mp4", "no index"),
        ("header_only.mp4", "no video data"),
        ("empty.mp4", "empty"),
        ("text.mp4", "text, not a video"),
    ];
    assert!(cases("error").iter().map(|case| &*case.name).eq(causes.map(|(name, _)| name)));
    for (name, cause) in causes {
        let error = EncodedVideo::open(corpus(name)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData, "{error}");
        assert!(error.to_string().contains(name) && error.message().contains(cause), "{error}");
    }
}
