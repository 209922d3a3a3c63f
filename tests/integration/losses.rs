//! Stretches that a container has lost: the other frames stay in place, and the loss is marked.

use std::path::Path;

use tch_video::{Clip, Source};

use crate::support::*;

fn read_changed(path: &Path, change: impl FnOnce(&mut Vec<u8>)) -> Clip {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    read_all(&mut open(Source::from_bytes("changed", bytes), 1))
}

/// Unmarked frames are the clean file's at the same index, and at most `most` are marked.
fn check_in_place(clip: &Clip, clean: &Clip, most: usize, name: &str) {
    let marked: Vec<usize> = clip.indices.iter().copied().filter(|&at| clip.damaged[at]).collect();
    assert!(
        clip.indices == clean.indices && (1..=most).contains(&marked.len()),
        "{name}: {} frames, {marked:?}",
        clip.indices.len()
    );
    for at in clip.indices.iter().filter(|&&at| !clip.damaged[at]).map(|&at| at as i64) {
        assert!(clip.video.select(1, at).equal(&clean.video.select(1, at)), "{name}: frame {at}; marked {marked:?}");
    }
}

#[test]
fn a_keyframe_lost_from_a_transport_stream_spoils_its_own_group_and_the_end_of_the_last() {
    let folder = tempfile::tempdir().unwrap();
    let hevc = "libx265 -preset ultrafast -x265-params log-level=none:open-gop=0:scenecut=0:keyint=16";
    let codecs =
        [(8, "libx264 -g 8"), (16, "libx264 -g 16"), (12, "libx264 -g 12 -bf 0"), (25, "libx264 -g 25"), (16, hevc)];
    for (group, codec) in codecs {
        let path = recoded(folder.path(), "whole.ts", &format!("-an -sc_threshold 0 -c:v {codec}"));
        let (clean, places) = (read_all(&mut open(&path, 1)), packets(&path));
        for keyframe in [group, 2 * group] {
            let (offset, _) = places[keyframe];
            let clip = read_changed(&path, |bytes| drop(bytes.drain(offset..offset + 188)));
            check_in_place(&clip, &clean, group + 5, &format!("{codec}, packet {keyframe}"));
        }
    }
}

#[test]
fn zeroed_tags_and_blocks_keep_their_place() {
    let folder = tempfile::tempdir().unwrap();
    for (name, header) in [("a.flv", 16), ("a.mkv", 4)] {
        let path = recoded(folder.path(), name, "-an -c:v libx264 -g 12 -sc_threshold 0");
        let (clean, places) = (read_all(&mut open(&path, 1)), packets(&path));
        for (number, skipped) in [(0, 0), (0, header), (12, header), (13, header), (24, 0), (25, 0)] {
            let (offset, size) = places[number];
            let clip = read_changed(&path, |bytes| bytes[offset + skipped..][..size].fill(0));
            check_in_place(&clip, &clean, 40, &format!("{name}, packet {number} from byte {skipped}"));
        }
    }
}

#[test]
fn at_a_variable_rate_one_marked_frame_stands_for_those_lost() {
    let folder = tempfile::tempdir().unwrap();
    let options = "-an -vf select=mod(n\\,3) -fps_mode vfr -c:v libx264 -g 12 -sc_threshold 0 -cluster_time_limit 700";
    let path = recoded(folder.path(), "a.mkv", options);
    let (clean, (offset, size)) = (read_all(&mut open(&path, 1)), packets(&path)[24]);
    let clip = read_changed(&path, |bytes| bytes[offset..][..size].fill(0));
    assert!(clip.indices.len() < clean.indices.len() && clip.damaged[24] && !clip.damaged[..24].contains(&true));
    for at in clip.indices.iter().copied().filter(|&at| !clip.damaged[at]) {
        let same_time = clean.times.iter().position(|&time| time == clip.times[at]).unwrap();
        assert!(clip.video.select(1, at as i64).equal(&clean.video.select(1, same_time as i64)), "frame {at}");
    }
}

#[test]
fn a_block_that_is_given_another_name_or_track_is_marked() {
    let folder = tempfile::tempdir().unwrap();
    let path =
        recoded(folder.path(), "a.mkv", "-c:a copy -c:v libx264 -bf 0 -g 12 -sc_threshold 0 -cluster_time_limit 400");
    let clean = read_all(&mut open(&path, 1));
    assert!(!clean.damaged.contains(&true));
    for (number, (offset, size)) in packets(&path).into_iter().enumerate().take(26).skip(8) {
        let name = offset - if size + 4 < 127 { 2 } else { 3 };
        for (at, byte) in [(name, 0xc3), (offset, 0x89)] {
            let clip = read_changed(&path, |bytes| bytes[at] = byte);
            check_in_place(&clip, &clean, 25, &format!("packet {number} with {byte:#x}"));
        }
    }
}

/// The callback belongs to the whole process, so this runs in one of its own.
#[test]
#[allow(unsafe_code)]
fn losses_are_marked_when_the_application_owns_ffmpegs_log() {
    const IS_CHILD: &str = "TCH_VIDEO_TEST_OWN_LOG";
    if std::env::var_os(IS_CHILD).is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "losses::losses_are_marked_when_the_application_owns_ffmpegs_log"]).env(IS_CHILD, "1");
        let report = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(report.contains("1 passed"), "{report}");
        return;
    }
    open(corpus("no_audio.mp4"), 1);
    // SAFETY: FFmpeg allows there to be no callback.
    unsafe { ffmpeg_next::ffi::av_log_set_callback(None) };
    zeroed_tags_and_blocks_keep_their_place();
    at_a_variable_rate_one_marked_frame_stands_for_those_lost();
}
