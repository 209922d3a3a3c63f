//! Readers and caches agree on when a file has changed, and the cache keeps private videos private.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::{Duration, UNIX_EPOCH};

use tch_video::{Catalog, Entry, ErrorKind, Mode};

use super::*;
use crate::dataset::all;

/// Overwrites the file as `cp -p` would, with a file of the same length and date.
fn overwrite(path: &Path, bytes: &[u8]) {
    let changed = || path.metadata().ok().map(|file| (file.ctime(), file.ctime_nsec()));
    let before = changed();
    // The clock of a file system can be coarse.
    while changed() == before {
        fs::write(path, bytes).unwrap();
        fs::File::options().write(true).open(path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(9)).unwrap();
    }
}

fn padded(name: &str) -> Vec<u8> {
    let mut bytes = fs::read(corpus(name)).unwrap();
    bytes.resize(200_000, 0);
    bytes
}

fn shard_of(name: &str) -> Vec<u8> {
    let video = padded(name);
    let mut header = tar::Header::new_gnu();
    header.set_size(video.len() as u64);
    let mut shard = tar::Builder::new(Vec::new());
    shard.append_data(&mut header, "a.mp4", &video[..]).unwrap();
    shard.into_inner().unwrap()
}

fn evaluating(path: &Path) -> ClipDatasetBuilder {
    ClipDataset::builder(Catalog::open(path).unwrap()).mode(Mode::Evaluation).frames(Frames::strided(2, 9)).workers(1)
}

#[test]
fn a_running_dataset_and_its_cache_follow_a_file_that_is_overwritten_with_its_date_kept() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("video.mp4");
    let folder = scratch.path().join("clips");
    overwrite(&path, &padded("no_audio.mp4"));
    let running = cached(&evaluating(&path), &folder, AMPLE, 2);
    let (before, _) = load(&running, 0);
    overwrite(&path, &padded("mirrored.mp4"));
    let expected = all(evaluating(&path).build().unwrap().epoch(1));
    assert!(!expected[0].video.equal(&before[0].video));
    assert_alike(&load(&running, 1).0, &expected, 0.0);
    assert_alike(&load(&cached(&evaluating(&path), &folder, AMPLE, 2), 1).0, &expected, 0.0);
}

#[test]
fn an_overwritten_shard_is_not_served_from_the_cache_or_by_its_old_listing() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("shard.tar");
    let folder = scratch.path().join("clips");
    overwrite(&path, &shard_of("no_audio.mp4"));
    let running = cached(&evaluating(&path), &folder, AMPLE, 3);
    let (before, _) = load(&running, 0);
    let mode = path.metadata().unwrap().permissions();
    fs::set_permissions(&path, fs::Permissions::from_mode(mode.mode() | 0o100)).unwrap();
    assert_alike(&load(&running, 1).0, &before, 0.0);

    fs::set_permissions(&path, mode).unwrap();
    overwrite(&path, &shard_of("mirrored.mp4"));
    assert!(running.epoch(2).next().unwrap().unwrap_err().message().contains("replaced or altered"));
    let expected = all(evaluating(&path).build().unwrap().epoch(0));
    assert_alike(&load(&cached(&evaluating(&path), &folder, AMPLE, 3), 0).0, &expected, 0.0);
}

#[test]
fn a_reader_fails_once_its_file_is_overwritten_and_only_then() {
    type Change = fn(&Path);
    let changes: [(Change, Option<ErrorKind>); 5] = [
        (|path| fs::set_permissions(path, fs::Permissions::from_mode(0o400)).unwrap(), None),
        (|path| fs::hard_link(path, path.with_extension("link")).unwrap(), None),
        (|path| fs::rename(path, path.with_extension("moved")).unwrap(), None),
        (|path| fs::remove_file(path).unwrap(), None),
        (|path| overwrite(path, &padded("mirrored.mp4")), Some(ErrorKind::Changed)),
    ];
    for (change, expected) in changes {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("video.mp4");
        overwrite(&path, &padded("no_audio.mp4"));
        let mut video = open(&path, 1);
        change(&path);
        assert_eq!(video.get_frames(&[60]).err().map(|error| error.kind()), expected);
    }
}

#[test]
fn files_may_be_replaced_between_the_epochs_of_a_range() {
    let scratch = tempfile::tempdir().unwrap();
    let paths: Vec<PathBuf> = (0..6).map(|number| scratch.path().join(format!("{number}.mp4"))).collect();
    paths.iter().for_each(|path| fs::write(path, padded("no_audio.mp4")).unwrap());
    let builder = ClipDataset::builder(Catalog::from_entries(paths.iter().map(Entry::new)).unwrap());
    let dataset = builder.mode(Mode::Evaluation).frames(Frames::strided(2, 9)).prefetch(2).build().unwrap();
    let mut epochs = dataset.epochs(0..2);
    let before = all(epochs.next().unwrap());
    // The date is later than the loading ahead began, whatever the file system's clock.
    fs::write(&paths[5], padded("mirrored.mp4")).unwrap();
    fs::File::options().write(true).open(&paths[5]).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
    let after = all(epochs.next().unwrap());
    assert!(after[4].video.equal(&before[4].video) && !after[5].video.equal(&before[5].video));
}

#[test]
fn only_its_owner_can_read_the_cache_even_in_a_folder_that_was_open_before() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("tch-video-clips");
    fs::create_dir(&root).unwrap();
    fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
    load(&cached(&plain(2), scratch.path(), AMPLE, 2), 0);
    assert!(!entries_in(&root).is_empty());
    for path in files_in(&root).iter().chain([&root]) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display());
    }
}
