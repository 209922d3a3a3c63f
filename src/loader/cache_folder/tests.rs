//! The folder on its own: keys and bytes.

use std::fs;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn key(epoch: u64, subject: u128) -> EntryKey {
    EntryKey { lifetime: Lifetime::Epoch(epoch), subject, state: 1 }
}

/// Its size is announced too low, so that the entry has to grow.
fn put(store: &Store, key: EntryKey, bytes: &[u8]) -> bool {
    let Lifetime::Epoch(epoch) = key.lifetime else { unreachable!() };
    let claim = store.claim(0, 0).unwrap();
    let Some(mut entry) = claim.start(key, 1, bytes.len() as u64 / 2, &(epoch..=epoch + 9)) else { return false };
    claim.append(&mut entry, 7, bytes) && claim.finish(entry).is_some()
}

fn get(store: &Store, key: EntryKey) -> Option<Vec<u8>> {
    store.find(&key)?.read(7, &mut Vec::new()).ok().map(<[u8]>::to_vec)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    walkdir::WalkDir::new(folder).min_depth(1).into_iter().map(|file| file.unwrap().into_path()).collect()
}

fn bytes_in(folder: &Path) -> u64 {
    files_in(folder).iter().map(|path| path.metadata().unwrap().len()).sum()
}

#[test]
fn an_entry_of_version_1_is_read_and_is_still_what_is_written() {
    let frozen = include_bytes!("../../../tests/stored/clip_entry_1");
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), 1 << 20, "", 0);
    assert!(put(&store, key(3, 5), b"pixels"));
    let file = files_in(folder.path()).into_iter().find(|path| path.ends_with(key(3, 5).file_name())).unwrap();
    assert_eq!(fs::read(file).unwrap(), frozen);
    assert_eq!(get(&store, key(3, 5)).unwrap(), b"pixels");
}

#[test]
fn an_entry_with_any_byte_changed_or_cut_off_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), 1 << 20, "", 0);
    assert!(put(&store, key(0, 1), b"some pixels"));
    let path = files_in(folder.path()).into_iter().find(|path| path.ends_with(key(0, 1).file_name())).unwrap();
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x10;
        for bytes in [&changed[..], &whole[..at]] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(get(&store, key(0, 1)), None, "at {at}");
        }
    }
    fs::write(&path, &whole).unwrap();
    fs::write(path.with_file_name(key(0, 2).file_name()), &whole).unwrap();
    assert_eq!(get(&store, key(0, 2)), None);
    assert_eq!(get(&store, EntryKey { state: 2, ..key(0, 1) }), None);
}

#[test]
fn ranks_and_runs_together_keep_to_the_bound_and_go_on_finding_room() {
    const BOUND: u64 = 300_000;
    let folder = tempfile::tempdir().unwrap();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for settings in ["first", "second", "first"] {
        let ranks = [0, 1].map(|rank| Store::open(folder.path(), BOUND, settings, rank));
        assert_eq!(ranks[0].ranks(4), [0, 1]);
        for epoch in 0..12 {
            let mut stored = 0;
            for subject in 0..20 {
                let bytes = vec![subject as u8; random.random_range(1..40_000)];
                let writer = random.random_range(0..2);
                if put(&ranks[writer], key(epoch, subject), &bytes) {
                    assert_eq!(get(&ranks[1 - writer], key(epoch, subject)), Some(bytes));
                    stored += 1;
                }
                assert!(bytes_in(folder.path()) <= BOUND);
            }
            assert!(stored >= 5, "{stored} in epoch {epoch}");
        }
    }
    drop(Store::open(folder.path(), BOUND / 5, "first", 0));
    assert!(bytes_in(folder.path()) <= BOUND / 5);
}

#[test]
fn processes_whose_threads_write_delete_and_sweep_at_once_keep_the_count_true() {
    const BOUND: u64 = 400_000;
    const CHILD: &str = "TCH_VIDEO_TEST_LEDGER_CHILD";
    let run_rank = |folder: &Path, rank: usize| {
        let store = Store::open(folder, BOUND, "", rank);
        let work = |thread: usize| {
            let video = rank * 4 + thread;
            let mut random = ChaCha8Rng::seed_from_u64(video as u64);
            let mut stored = 0;
            for epoch in 0..60 {
                let claim = store.claim(video, 0).unwrap();
                let bytes = vec![0; random.random_range(1..30_000)];
                let announced = random.random_range(0..30_000);
                if let Some(mut entry) = claim.start(key(epoch, video as u128), 1, announced, &(epoch..=epoch + 9)) {
                    stored += usize::from(claim.append(&mut entry, 7, &bytes) && claim.finish(entry).is_some());
                }
                store.release(&[key(epoch, random.random_range(0..12))]);
            }
            stored
        };
        assert!(crate::base::parallel::map(4, 4, work).into_iter().sum::<usize>() > 20);
    };
    if let Some((rank, folder)) = std::env::var(CHILD).ok().as_ref().and_then(|value| value.split_once(' ')) {
        return run_rank(folder.as_ref(), rank.parse().unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let start = |rank: usize| {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.arg("keep_the_count_true").env(CHILD, format!("{rank} {}", folder.path().display()));
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    assert!([0, 1, 2].map(start).map(|mut child| child.wait().unwrap().success()) == [true; 3]);
    let entries = files_in(folder.path()).into_iter().filter(|path| path.extension().is_some_and(|it| it == "clip"));
    let held: u64 = entries.map(|path| files::footprint(path.metadata().unwrap().len())).sum();
    let used = ledger::Ledger::new(&folder.path().join("tch-video-clips")).open().unwrap().used();
    assert!(held > 0 && used == sweep::BASE_BYTES + held && used <= BOUND, "{used} for {held}");
}

#[test]
fn a_run_that_is_under_way_keeps_its_entries_and_foreign_files_stay() {
    let folder = tempfile::tempdir().unwrap();
    let running = Store::open(folder.path(), 100_000, "running", 0);
    assert!(put(&running, key(0, 1), &[1; 60_000]));
    let folders = files_in(folder.path()).into_iter().filter(|path| path.is_dir()).chain([folder.path().into()]);
    let foreign: Vec<_> =
        folders.flat_map(|it| ["notes.txt", "1-2.clip", "x.part"].map(|name| it.join(name))).collect();
    foreign.iter().for_each(|path| fs::write(path, "mine").unwrap());

    let other = Store::open(folder.path(), 100_000, "other", 0);
    assert!(!put(&other, key(0, 1), &[2; 60_000]) && get(&running, key(0, 1)).is_some());
    drop(running);
    assert!(put(&other, key(1, 1), &[2; 60_000]));
    assert!(foreign.iter().all(|path| path.exists()));
}
