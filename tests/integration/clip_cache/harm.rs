//! Whatever happens to the folder or the videos costs a decode and one warning.

use std::fs;

use rand::RngExt;
use tch_video::{Catalog, Entry, Mode};

use super::*;
use crate::dataset::all;

#[test]
fn harm_to_the_folder_during_a_run_changes_no_batch() {
    type Harm = fn(&Path);
    let harms: [Harm; 6] = [
        |folder| fs::remove_dir_all(folder).unwrap(),
        |folder| files_in(folder).iter().for_each(|path| fs::write(path, "no entry").unwrap()),
        |folder| {
            for path in entries_in(folder) {
                fs::File::options()
                    .write(true)
                    .open(&path)
                    .unwrap()
                    .set_len(path.metadata().unwrap().len() / 2)
                    .unwrap();
            }
        },
        |folder| {
            let mut random = random(1);
            for path in entries_in(folder) {
                let mut bytes = fs::read(&path).unwrap();
                let at = random.random_range(0..bytes.len());
                bytes[at] ^= 1;
                fs::write(path, bytes).unwrap();
            }
        },
        |folder| {
            let entries = entries_in(folder);
            let contents: Vec<_> = entries.iter().map(|path| fs::read(path).unwrap()).collect();
            entries
                .iter()
                .zip(contents.iter().cycle().skip(1))
                .for_each(|(path, other)| fs::write(path, other).unwrap());
        },
        |folder| {
            for path in entries_in(folder) {
                fs::remove_file(&path).unwrap();
                std::os::unix::fs::symlink(folder.with_file_name("precious"), path).unwrap();
            }
        },
    ];
    let builder = plain(4).audio(0.1, 8000);
    for (number, harm) in harms.into_iter().enumerate() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("clips");
        fs::write(scratch.path().join("precious"), "mine").unwrap();
        warnings_about(&folder);
        let dataset = cached(&builder, &folder, AMPLE, 3);
        load(&dataset, 0);
        let (expected, _) = load(&dataset, 1);
        harm(&folder);
        let (batches, stats) = load(&dataset, 1);
        assert_alike(&batches, &expected, 0.0);
        assert_eq!((stats.cache_misses, warnings_about(&folder).len()), (4, 1), "harm {number}");
        assert!(number == 3 || load(&dataset, 2).1.cache_hits == 4, "harm {number}");
        assert_eq!(fs::read(scratch.path().join("precious")).unwrap(), b"mine");
    }
}

#[test]
fn a_folder_that_cannot_be_made_and_one_that_is_too_small_are_warned_of_once() {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("file"), "").unwrap();
    for (folder, bytes, word) in [("file/clips", AMPLE, "cannot be written"), ("tiny", 100, "too small")] {
        let folder = scratch.path().join(folder);
        warnings_about(&folder);
        let dataset = cached(&plain(4), &folder, bytes, 2);
        for epoch in 0..2 {
            assert_alike(&load(&dataset, epoch).0, &all(plain(4).build().unwrap().epoch(epoch)), 0.501);
        }
        let warnings = warnings_about(&folder);
        assert!(warnings.len() == 1 && warnings[0].contains(word), "{warnings:?}");
    }
}

#[test]
fn a_changed_video_is_decoded_again_even_if_its_length_and_time_are_as_before() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("video.ts");
    let folder = scratch.path().join("clips");
    let write = |name| {
        let mut bytes = fs::read(corpus(name)).unwrap();
        bytes.resize(200_000, 0);
        fs::write(&path, bytes).unwrap();
        fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(9))
            .unwrap();
    };
    let builder = ClipDataset::builder(Catalog::from_entries([Entry::new(&path)]).unwrap()).mode(Mode::Evaluation);
    warnings_about(&folder);
    write("no_audio.mp4");
    let (before, _) = load(&cached(&builder, &folder, AMPLE, 1), 0);
    write("mirrored.mp4");
    let (after, stats) = load(&cached(&builder, &folder, AMPLE, 1), 0);
    assert_alike(&after, &all(builder.build().unwrap().epoch(0)), 0.0);
    assert!(!after[0].video.equal(&before[0].video));
    assert_eq!((stats.cache_hits, warnings_about(&folder).len()), (0, 1));
}

#[cfg(feature = "cli")]
#[test]
fn a_killed_run_leaves_a_folder_that_the_next_one_uses_and_tidies() {
    let scratch = tempfile::tempdir().unwrap();
    let list = scratch.path().join("list.txt");
    let folder = scratch.path().join("clips");
    fs::write(&list, format!("{}\n", corpus("h264_b_pyramid.mp4").display()).repeat(20)).unwrap();
    let bench = |epochs: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tch-video"));
        command.args([
            "bench",
            "--json",
            "--size",
            "16",
            "--frames",
            "4",
            "--epochs",
            epochs,
            "--clip-cache-size",
            "2MB",
        ]);
        command.arg("--clip-cache").arg(&folder).arg(&list).stderr(std::process::Stdio::null());
        command
    };
    let is_partial = |path: &PathBuf| path.extension().is_some_and(|it| it == "part");
    let mut child = bench("100000").spawn().unwrap();
    while entries_in(&folder).is_empty() || !files_in(&folder).iter().any(is_partial) {
        assert!(child.try_wait().unwrap().is_none());
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let report: serde_json::Value = serde_json::from_slice(&bench("4").output().unwrap().stdout).unwrap();
    assert_eq!((report["clips"].as_u64(), report["epochs"].as_array().map(Vec::len)), (Some(80), Some(4)));
    assert!(report["cache_hits"].as_u64() >= Some(50), "{report}");
    assert!(!files_in(&folder).iter().any(is_partial) && bytes_in(&folder) <= 2_000_000);
}

#[cfg(feature = "cli")]
#[test]
fn a_disk_that_takes_no_entry_costs_one_warning() {
    let scratch = tempfile::tempdir().unwrap();
    // The limit on a file's size fails a write as a full disk does, and needs no privilege.
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$@\"";
    let mut command = std::process::Command::new("sh");
    command
        .args(["-c", limited, "sh", env!("CARGO_BIN_EXE_tch-video"), "bench", "--json"])
        .arg(corpus("h264_b_pyramid.mp4"));
    command.args(["--size", "32", "--frames", "4", "--epochs", "3", "--clip-cache-size", "1GB", "--clip-cache"]);
    let output = command.arg(scratch.path()).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((report["clips"].as_u64(), report["cache_hits"].as_u64()), (Some(3), Some(0)));
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert_eq!(warnings.matches("the clip cache").count(), 1, "{warnings}");
    assert!(files_in(scratch.path()).iter().all(|path| path.extension().is_none_or(|it| it != "part")));
}
