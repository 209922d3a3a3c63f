//! Videos that were joined without being encoded again.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tch_video::Source;

use super::editing::*;
use crate::support::*;

/// Settings that change only the picture parameter set, and with it the colours, without any error.
const SETTINGS: [(&str, &str); 2] = [(X264, ":chroma-qp-offset=10"), (X265, ":cbqpoffs=8:crqpoffs=8")];

fn concatenated(path: PathBuf, parts: &[&Path], input_options: &str) -> PathBuf {
    let script = path.with_extension("txt");
    let lines = parts.iter().map(|part| format!("file {}\n", part.file_name().unwrap().display()));
    std::fs::write(&script, lines.collect::<String>()).unwrap();
    ffmpeg(&format!("-f concat {input_options} -i {{}} -c copy {{}}"), &[&script, &path]);
    path
}

/// Makes the file too long for every packet to be searched.
fn lengthen(path: &Path) {
    edit(path, |bytes| bytes.extend(mp4_box(b"free", &vec![0; 1 << 18])));
}

/// Three parts, the middle one with other settings. Only the first keyframe of each states them.
fn changed_and_changed_back(folder: &Path, codec: &str, other: &str) -> BareStream {
    let mut stream = BareStream::encode(folder, "first", codec).without_repeated_sets();
    let last = stream.units.clone();
    stream.units.extend(BareStream::encode(folder, "second", &format!("{codec}{other}")).without_repeated_sets().units);
    stream.units.extend(last);
    stream
}

#[test]
fn parameter_sets_that_change_in_an_mp4_hold_for_the_keyframes_after_them() {
    let folder = tempfile::tempdir().unwrap();
    for (codec, other) in SETTINGS {
        let stream = changed_and_changed_back(folder.path(), codec, other);
        let path = stream.muxed("mp4");
        check_against_ffmpeg(&path, 2.0);
        lengthen(&path);
        check_against_ffmpeg(&path, 2.0);

        // With the first packet's sets turned into filler, nothing near the start hints at the change.
        let (mut offset, _) = packets(&path)[0];
        edit(&path, |bytes| {
            while stream.is_parameter_set(&bytes[offset + 4..]) {
                bytes[offset + 4] = if codec == X265 { 38 << 1 } else { 12 };
                offset += 4 + number_at(bytes, offset);
            }
        });
        check_against_ffmpeg(&path, 2.0);
        check_against_ffmpeg(&stream.muxed("mkv"), 2.0);
    }
}

#[test]
fn a_parameter_set_between_keyframes_holds_for_the_keyframes_after_it() {
    let folder = tempfile::tempdir().unwrap();
    for (codec, other) in SETTINGS {
        let other = BareStream::encode(folder.path(), "other", &format!("{codec}{other}"));
        let new_set = other.units[..other.slice_of(0)].iter().rfind(|unit| other.is_parameter_set(unit)).unwrap();
        let mut stream = BareStream::encode(folder.path(), "stream", codec).without_repeated_sets();
        let old_set = stream.units.iter().rfind(|unit| stream.is_parameter_set(unit)).unwrap().clone();
        stream.units.insert(stream.slice_of(14), new_set.clone());
        check_against_ffmpeg(&stream.muxed("mp4"), 2.0);

        // In a long file this is looked for if the first packets show the habit.
        stream.units.insert(stream.slice_of(1), old_set);
        let path = stream.muxed("mp4");
        lengthen(&path);
        check_against_ffmpeg(&path, 2.0);
    }
}

#[test]
fn joined_mp4s_of_different_settings_give_the_same_frames_by_any_way() {
    let folder = tempfile::tempdir().unwrap();
    let open_groups = format!("{X264}:bframes=2:b-adapt=0:open-gop=1");
    let mut joins = vec![(open_groups.clone(), format!("{open_groups}:chroma-qp-offset=10"), "")];
    // These give several sample descriptions, which older versions do not write.
    if ffmpeg_version() >= 9 {
        joins.extend(SETTINGS.map(|(codec, other)| (codec.to_owned(), format!("{codec}{other}"), "-auto_convert 0")));
    }
    for (first, second, options) in joins {
        let first = recoded(folder.path(), "first.mp4", &format!("-an -frames:v 30 {first}"));
        let second = recoded(folder.path(), "second.mp4", &format!("-an -frames:v 30 {second}"));
        let path = concatenated(folder.path().join("joined.mp4"), &[&first, &second, &first], options);
        lengthen(&path);
        check_against_ffmpeg(&path, 2.0);
    }
}

#[test]
fn joined_cuts_with_b_frames_come_whole_and_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let h264 = format!("{X264}:keyint=25:bframes=3:b-adapt=0");
    let hevc = format!("{X265}:keyint=25:bframes=3:b-adapt=0:open-gop=0");
    let mpeg4 = "-c:v mpeg4 -q:v 3 -bf 2 -g 25 -flags +cgop -sc_threshold 1000000000";
    for (codec, container) in [(&*h264, "mp4"), (&h264, "mkv"), (&hevc, "mp4"), (mpeg4, "mov")] {
        let whole = recoded(folder.path(), "whole.mp4", &format!("-an {codec}"));
        let cuts = [("first.mp4", "-t 0.9"), ("second.mp4", "-ss 1.4")].map(|(name, range)| {
            ffmpeg(&format!("{range} -i {{}} -c copy {{}}"), &[&whole, &folder.path().join(name)]);
            folder.path().join(name)
        });
        let path = concatenated(folder.path().join("joined").with_extension(container), &[&cuts[0], &cuts[1]], "");
        check_against_ffmpeg(&path, 3.0);
        let clip = read_all(&mut open(&path, 1));
        assert!(frame_numbers(&clip.video).is_sorted() && clip.times.is_sorted(), "{codec} in {container}");
    }
}

#[test]
fn b_frames_that_begin_after_a_joint_and_have_no_display_times_come_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let mut stream = BareStream::encode(folder.path(), "joined", &format!("-profile:v baseline {X264}"));
    let reordered = recoded(folder.path(), "second.h264", &format!("-an -frames:v 30 {X264}:bframes=2:b-adapt=0"));
    stream.units.push(std::fs::read(reordered).unwrap().split_off(4));
    super::check(&stream.muxed("mp4"), (0..30).chain(0..30));
}

/// Counts the reads of a file.
struct Counting(std::fs::File, Arc<AtomicUsize>);

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.read(buffer)
    }
}

impl Seek for Counting {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn parameter_sets_in_the_packet_before_a_keyframe_are_found_without_reading_every_packet() {
    let folder = tempfile::tempdir().unwrap();
    for (codec, other) in SETTINGS {
        let mut stream = BareStream::encode(folder.path(), "first", codec).without_repeated_sets();
        let mut second =
            BareStream::encode(folder.path(), "second", &format!("{codec}{other}")).without_repeated_sets();
        let pictures = second.units.split_off(second.slice_of(0));
        let new_set = second.units.iter().rfind(|unit| second.is_parameter_set(unit)).unwrap();
        stream.units.insert(stream.slice_of(29), new_set.clone());
        stream.units.extend([&pictures[..]; 5].concat());
        let path = stream.muxed("mp4");
        lengthen(&path);
        let reads = Arc::new(AtomicUsize::new(0));
        let mut video = open(
            Source::from_reader("joined", Counting(std::fs::File::open(&path).unwrap(), reads.clone())).unwrap(),
            1,
        );
        assert!(reads.load(Ordering::Relaxed) < video.frame_count() / 2, "{codec}: {reads:?}");
        let truth = ffmpeg_frames(&path, 1, video.width(), video.height());
        for frame in [175, 45, 35, 15] {
            let clip = video.get_frames(&[frame]).unwrap();
            let (mean, _) = difference(&clip.video.select(1, 0), &truth.select(1, frame as i64));
            assert!(mean < 2.0 && !clip.damaged[0], "{codec}: frame {frame} is off by {mean}");
        }
    }
}
