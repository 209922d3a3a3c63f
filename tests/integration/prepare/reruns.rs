//! A second run, after a failure, a kill, damage or a change.

use std::fs;

use tch_video::{Catalog, Entry, Preparation, Source};

use super::{assert_unfinished, cut_short, files_in, made, prepare, rows_in, rows_of, table, write_tiny};
use crate::support::corpus;

const TWO_SPLITS: &str = "path,label,split\na.y4m,cat,train\nb.y4m,dog,train\nc.y4m,cat,val\nd.y4m,dog,val\n";

#[test]
fn a_run_that_fails_keeps_the_earlier_rows_and_copies() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "list.csv", TWO_SPLITS);
    prepare(&catalog, &out);
    let before = files_in(&out);
    fs::write(folder.path().join("a.y4m"), "no video").unwrap();
    for name in ["b.y4m", "c.y4m", "d.y4m"] {
        fs::remove_file(folder.path().join(name)).unwrap();
    }
    assert_eq!(Preparation::new().run(&catalog, &out).unwrap().failures.len(), 4);
    assert!(files_in(&out) == before);
}

#[test]
fn a_folder_is_unfinished_until_the_run_that_was_cut_short_is_made_up_for() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "list.csv", TWO_SPLITS);
    let [train, val] = ["train", "val"].map(|split| catalog.split(split).unwrap());
    cut_short(Preparation::new(), &train, &out);
    assert_unfinished(&out);
    prepare(&val, &out);
    assert_unfinished(&out);
    assert_eq!(prepare(&train, &out), [false, true]);
    assert_eq!(rows_in(&out), [rows_of(&val), rows_of(&train)].concat());

    // Other settings will do, and so will leaving out a video.
    cut_short(Preparation::new().short_side(8), &catalog, &out);
    assert_unfinished(&out);
    let fewer = catalog.filter(|entry| !entry.source().name().ends_with("d.y4m"));
    assert_eq!(prepare(&fewer, &out), [true, false, false]);
    assert_eq!(rows_in(&out).len(), 4);
}

#[test]
fn a_copy_that_was_cut_or_altered_anywhere_is_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "list.csv", "path,label\na.y4m,cat\n");
    prepare(&catalog, &out);
    let copy = out.join("a.mp4");
    let whole = fs::read(&copy).unwrap();
    for at in (0..whole.len()).step_by(67).chain([5, whole.len() - 40, whole.len() - 1]) {
        let mut altered = whole.clone();
        altered[at] ^= 1;
        for damaged in [&whole[..at], &altered] {
            fs::write(&copy, damaged).unwrap();
            assert_eq!(prepare(&catalog, &out), [true], "at {at}");
            assert!(fs::read(&copy).unwrap() == whole);
        }
    }
    for own in [fs::read(corpus("no_audio.mp4")).unwrap(), b"my notes".to_vec()] {
        fs::write(&copy, &own).unwrap();
        let report = Preparation::new().run(&catalog, &out).unwrap();
        assert!(report.failures[0].message().contains("not a prepared copy") && fs::read(&copy).unwrap() == own);
    }
}

#[test]
fn another_videos_copy_is_not_replaced_even_if_it_is_damaged_or_gone() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let train = table(&folder.path().join("train"), "list.csv", "path,label\na.y4m,cat\nb.y4m,dog\n");
    let val = table(&folder.path().join("val"), "list.csv", "path,label\nb.y4m,cat\na.y4m,dog\n");
    let assert_refused = || {
        let before = fs::read(out.join("a.mp4")).ok();
        let report = Preparation::new().run(&val.filter(|entry| entry.label().classes() == [1]), &out).unwrap();
        assert!(report.failures[0].message().contains("belongs to another video"), "{report:?}");
        assert_eq!(fs::read(out.join("a.mp4")).ok(), before);
    };
    cut_short(Preparation::new(), &train, &out);
    assert_refused();
    prepare(&train, &out);
    assert_refused();
    fs::write(out.join("a.mp4"), "").unwrap();
    assert_refused();
    fs::remove_file(out.join("a.mp4")).unwrap();
    assert_refused();
    assert_eq!(rows_in(&out), rows_of(&train));
}

#[test]
fn an_original_that_has_moved_keeps_its_copy_and_one_that_was_edited_gets_another() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, out] = ["first", "second", "out"].map(|name| folder.path().join(name));
    let text = "path,label\na.y4m,cat\nb.y4m,dog\n";
    prepare(&table(&first, "list.csv", text), &out);
    let moved = table(&second, "list.csv", text);
    assert_eq!(prepare(&moved, &out), [false, false]);
    write_tiny(&second.join("b.y4m"), 9);
    assert_eq!(prepare(&moved, &out), [false, true]);
    assert_eq!(rows_in(&out), rows_of(&moved));

    // These have one length, and no date.
    for (name, is_made) in [("a.y4m", true), ("a.y4m", false), ("b.y4m", true)] {
        let source = Source::from_bytes("memory.y4m", fs::read(second.join(name)).unwrap());
        let catalog = Catalog::from_entries([Entry::new(source)]).unwrap();
        assert_eq!(made(Preparation::new(), &catalog, &out), [is_made]);
    }
}

#[test]
fn a_copy_that_cannot_be_written_leaves_the_folder_unfinished() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "list.csv", "path\na.y4m\nx/b.y4m\nc.y4m\n");
    fs::create_dir(&out).unwrap();
    fs::write(out.join("x"), "in the way").unwrap();
    let error = Preparation::new().workers(1).run(&catalog, &out).unwrap_err();
    assert!(error.file() == out.join("x/b.mp4").to_str() && error.io_error().is_some(), "{error}");
    assert_unfinished(&out);
    fs::remove_file(out.join("x")).unwrap();
    assert_eq!(prepare(&catalog, &out), [false, true, true]);
    assert_eq!(rows_in(&out), rows_of(&catalog));
}

/// A limit on the size of files fails in the middle of a copy, as a full disk does, and needs no privilege.
#[test]
#[cfg(feature = "cli")]
fn running_out_of_room_leaves_the_folder_unfinished() {
    let folder = tempfile::tempdir().unwrap();
    write_tiny(&folder.path().join("in/a.y4m"), 0);
    fs::copy(corpus("no_audio.mp4"), folder.path().join("in/b.mp4")).unwrap();
    let mut shell = std::process::Command::new("bash");
    shell.args([
        "-c",
        "trap '' XFSZ; ulimit -f 4; exec \"$0\" prepare in out --workers 1",
        env!("CARGO_BIN_EXE_tch-video"),
    ]);
    let output = shell.current_dir(folder.path()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && errors.contains("out/b.mp4: cannot write"), "{errors}");
    let out = folder.path().join("out");
    assert_unfinished(&out);
    assert_eq!(prepare(&Catalog::open(folder.path().join("in")).unwrap(), &out), [false, true]);
}
