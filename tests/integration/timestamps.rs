//! Sound files whose timestamps are sparse, missing or start again.

use std::path::{Path, PathBuf};

use crate::audio::onsets;
use crate::formats::check;
use crate::support::*;

fn clicks(path: &Path) -> Vec<f64> {
    onsets(&open(path, 1).get_audio(0.0, 100.0).unwrap().unwrap(), 44_100)
}

fn joined(name: &str, parts: &[&PathBuf]) -> PathBuf {
    let path = parts[parts.len() - 1].with_file_name(name);
    std::fs::write(&path, parts.iter().flat_map(|part| std::fs::read(part).unwrap()).collect::<Vec<_>>()).unwrap();
    path
}

/// The original's clicks are heard once for each start, and no others.
fn check_clicks(path: &Path, starts: &[f64]) {
    let (heard, original) = (clicks(path), clicks(&corpus("h264_baseline.mp4")));
    let wanted: Vec<f64> = starts.iter().flat_map(|start| original.iter().map(move |time| start + time)).collect();
    let is_on_time = heard.len() == wanted.len() && heard.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < 0.003);
    assert!(is_on_time && !heard.is_empty(), "{}: {heard:?}, not {wanted:?}", path.display());
}

#[test]
fn joined_transport_streams_play_one_after_the_other_in_sync() {
    let folder = tempfile::tempdir().unwrap();
    let (first, second) =
        (corpus("ts_late_start.ts"), recoded(folder.path(), "part.ts", "-c:v libx264 -crf 30 -g 20 -c:a aac"));
    let path = joined("joined.ts", &[&first, &second]);
    check(&path, (0..75).chain(0..75));
    let heard = onsets(&open(&path, 1).get_audio(0.0, 6.0).unwrap().unwrap(), 44_100);
    let (before, after) = heard.split_at(heard.len() / 2);
    assert!(before.len() == 6 && before.iter().zip(after).all(|(a, b)| (b - a - 3.0).abs() < 0.003), "{heard:?}");
}

#[test]
fn audio_stays_with_its_video_when_a_joined_part_has_none() {
    let folder = tempfile::tempdir().unwrap();
    let (heard, silent) =
        (recoded(folder.path(), "a.ts", "-c:v libx264 -c:a aac"), recoded(folder.path(), "b.ts", "-c:v libx264 -an"));
    check_clicks(&joined("middle.ts", &[&heard, &silent, &heard]), &[0.0, 6.0]);
    check_clicks(&joined("twice.ts", &[&heard, &silent, &silent, &heard, &heard]), &[0.0, 9.0, 12.0]);
    check_clicks(&joined("first.ts", &[&silent, &heard]), &[3.0]);
}

#[test]
fn program_streams_that_time_only_some_frames_keep_their_rate_and_sync() {
    let folder = tempfile::tempdir().unwrap();
    let codecs = [
        "libx264 -g 12",
        "libx264 -crf 10",
        "libx264 -crf 34 -bf 0",
        "libx264 -crf 30 -packetsize 65000",
        "mpeg1video -q:v 8",
        "mpeg2video -q:v 8 -bf 2",
    ];
    for (number, codec) in codecs.into_iter().enumerate() {
        let path = recoded(folder.path(), &format!("{number}.mpg"), &format!("-c:a mp2 -c:v {codec}"));
        check(&path, 0..75);
        check_clicks(&path, &[0.0]);
        let twice = joined(&format!("{number}_twice.mpg"), &[&path, &path]);
        check(&twice, (0..75).chain(0..75));
        check_clicks(&twice, &[0.0, 3.0]);
    }
}

#[test]
fn leading_pictures_that_a_cut_leaves_without_times_are_not_counted() {
    let folder = tempfile::tempdir().unwrap();
    let sources = [
        "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=24:min-keyint=24:bframes=3:b-adapt=0",
        "-c:v libx264 -x264-params open-gop=1:keyint=24:b-adapt=0",
    ];
    for options in sources {
        let (whole, cut) =
            (recoded(folder.path(), "whole.mkv", &format!("-an {options}")), folder.path().join("cut.mkv"));
        ffmpeg("-ss 1.3 -i {} -c copy -avoid_negative_ts disabled -output_ts_offset 0.34 {}", &[&whole, &cut]);
        check(&cut, 24..75);
    }
}
