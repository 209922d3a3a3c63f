//! Indexes on disk.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tch_video::EncodedVideo;

use crate::support::*;

fn cached(path: &Path, cache: &Path) -> EncodedVideo {
    EncodedVideo::open_with(path, &as_bytes(1).index_cache(cache)).unwrap()
}

/// Each record, and its inode, which changes when it is written again.
fn records(cache: &Path) -> Vec<(PathBuf, u64)> {
    let files = walkdir::WalkDir::new(cache)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().ino())).collect()
}

#[test]
fn a_stored_index_is_used_and_reads_as_a_fresh_one_does() {
    let cache = tempfile::tempdir().unwrap();
    for case in cases("ok").into_iter().chain(cases("recoverable")).filter(|case| !case.name.ends_with(".mp4")) {
        let first = cached(&case.path(), cache.path()).get_clip(1.3, 1.9).unwrap();
        let written = records(cache.path());
        let second = cached(&case.path(), cache.path()).get_clip(1.3, 1.9).unwrap();
        assert!(
            first.video == second.video && first.audio == second.audio && first.times == second.times,
            "{}",
            case.name
        );
        assert!(!written.is_empty() && written == records(cache.path()), "{}", case.name);
    }
}

#[test]
fn a_changed_file_or_a_damaged_record_is_scanned_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("video");
    let cache = folder.path().join("cache");
    let write = |name| {
        // As some tools do: the same size, inode and time, with other contents.
        let mut bytes = fs::read(corpus(name)).unwrap();
        bytes.resize(40_000, 0);
        fs::write(&path, bytes).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    write("ntsc_29_97.mkv");
    assert_eq!(cached(&path, &cache).frame_count(), 90);
    write("duplicate_pts.mkv");
    assert_eq!(cached(&path, &cache).frame_count(), 75);
    let (record, _) = records(&cache).remove(0);
    let sound = fs::read(&record).unwrap();
    for at in (0..sound.len()).step_by(97) {
        for damaged in [sound[..at].to_vec(), [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat()] {
            fs::write(&record, damaged).unwrap();
            assert_eq!(frame_numbers(&cached(&path, &cache).get_frames(&[60]).unwrap().video), [60]);
            assert_eq!(fs::read(&record).unwrap(), sound);
        }
    }
}

#[test]
fn writers_at_the_same_time_leave_one_whole_record() {
    let cache = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(cached(&corpus("mpeg2_ps.mpg"), cache.path()).frame_count(), 75));
        }
    });
    assert_eq!(records(cache.path()).len(), 1);
}

#[test]
fn a_record_is_private_and_one_of_an_earlier_version_is_replaced() {
    let cache = tempfile::tempdir().unwrap();
    let path = corpus("ntsc_29_97.mkv");
    cached(&path, cache.path());
    let (record, _) = records(cache.path()).remove(0);
    let current = fs::read(&record).unwrap();
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/video_index_2"), &record).unwrap();
    assert_eq!(cached(&path, cache.path()).frame_count(), 90);
    assert_eq!((fs::read(&record).unwrap(), record.metadata().unwrap().mode() & 0o077), (current, 0));
}

#[test]
fn an_index_of_another_revision_is_scanned_again() {
    let cache = tempfile::tempdir().unwrap();
    let path = corpus("opus.webm");
    let fresh = cached(&path, cache.path()).get_clip(1.0, 2.0).unwrap();
    let current: Vec<_> =
        records(cache.path()).into_iter().map(|(record, _)| (fs::read(&record).unwrap(), record)).collect();
    assert_eq!(current.len(), 2);
    for (bytes, record) in &current {
        let body = [&[bytes[20] + 1], &bytes[21..]].concat();
        fs::write(record, [&bytes[..12], &xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes(), &body].concat()).unwrap();
    }
    assert!(cached(&path, cache.path()).get_clip(1.0, 2.0).unwrap().audio == fresh.audio);
    assert!(current.iter().all(|(bytes, record)| fs::read(record).unwrap() == *bytes));
}
