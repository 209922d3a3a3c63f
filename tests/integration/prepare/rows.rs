//! What `prepare` writes lists the same rows, however many runs it takes.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rand::RngExt;
use rand::seq::IndexedRandom;
use tch_video::{Catalog, Entry, Label, Preparation};

use super::{files_in, prepare, rows_in, rows_of, table, write_tiny};
use crate::support::{difference, open, random, read_all};

const AWKWARD: [&str; 24] = [
    "a", "B", " ", "\t", "\n", "\r", "\\", "\"", "'", ",", "#", "%41", "\u{1b}", "\u{1f}", "\u{feff}", "\u{a0}", "é",
    "e\u{301}", "._", "C:", "train", "_test", "1", "-1",
];

fn awkward_text(random: &mut impl RngExt) -> String {
    (0..random.random_range(1..4)).map(|_| *AWKWARD.choose(random).unwrap()).collect()
}

fn awkward_name(random: &mut impl RngExt, ending: &str) -> OsString {
    let latin_1: &[u8] = if random.random_bool(0.3) { b"caf\xe9" } else { b"" };
    OsString::from_vec([awkward_text(random).as_bytes(), latin_1, ending.as_bytes()].concat())
}

fn awkward_catalog(folder: &Path, seed: u64) -> Catalog {
    let mut random = random(seed);
    let mut classes: Vec<String> = match seed % 3 {
        0 => ["1", "2", "0", "10"].map(str::to_owned).into(),
        _ => (0..4).map(|_| awkward_text(&mut random)).collect(),
    };
    for id in 1..classes.len() {
        if classes[..id].contains(&classes[id]) {
            classes[id] += &format!("x{id}");
        }
    }
    let mut entries = Vec::new();
    for number in 0..4 {
        let subfolder = if random.random_bool(0.3) { "train".into() } else { awkward_name(&mut random, "") };
        let path = folder.join(subfolder).join(awkward_name(&mut random, &format!("{number}.y4m")));
        write_tiny(&path, number);
        for _ in 0..random.random_range(1..3) {
            let mut entry = Entry::new(&path).with_label(match seed % 4 {
                _ if random.random_bool(0.2) => Label::None,
                0 | 1 => Label::Class(random.random_range(0..4)),
                2 => Label::Classes((0..4).filter(|_| random.random_bool(0.4)).collect()),
                _ => Label::Score(f64::from(random.random_range(-300..300)) / 100.0),
            });
            if random.random_bool(0.5) {
                entry = entry.with_segment(f64::from(random.random_range(0..100)) / 1000.0, 0.25);
            }
            entries.push(entry);
        }
    }
    let catalog = Catalog::from_entries(entries).unwrap();
    if seed % 4 == 3 { catalog } else { catalog.with_classes(classes).unwrap() }
}

#[test]
fn any_names_and_labels_read_back() {
    for seed in 0..36 {
        let folder = tempfile::tempdir().unwrap();
        let catalog = awkward_catalog(&folder.path().join("originals"), seed);
        let out = folder.path().join("out");
        // A first run over some of the rows must leave no trace in the order.
        let mut random = random(seed);
        prepare(&catalog.filter(|_| random.random_bool(0.5)), &out);
        prepare(&catalog, &out);

        let copies = Catalog::open(&out).unwrap();
        assert_eq!((rows_of(&copies), copies.classes()), (rows_of(&catalog), catalog.classes()), "seed {seed}");
        for (copy, original) in copies.iter().zip(catalog.iter()) {
            let [copy, original] = [copy, original].map(|entry| read_all(&mut open(entry.source(), 1)).video);
            assert!(difference(&copy, &original).1 <= 2.0, "seed {seed}");
        }
        let before = files_in(&out);
        assert!(!prepare(&catalog, &out).contains(&true) && files_in(&out) == before, "seed {seed}");
    }
}

#[test]
fn times_and_scores_keep_every_bit() {
    let folder = tempfile::tempdir().unwrap();
    let [video, out] = ["a.y4m", "out"].map(|name| folder.path().join(name));
    write_tiny(&video, 0);
    let mut random = random(0);
    let segments =
        (1..100).map(|frame| Entry::new(&video).with_segment(random.random_range(0.0..0.03), f64::from(frame) / 30.0));
    let unscored: Vec<Entry> = segments.collect();
    let scored = unscored.iter().map(|entry| entry.clone().with_label(Label::Score(random.random())));
    let scored = Catalog::from_entries(scored).unwrap();
    // The second run writes the rows anew, with the scores that it read.
    let described = Catalog::from_entries(unscored.into_iter().map(|entry| entry.with_field("take", 2))).unwrap();
    for catalog in [&scored, &described] {
        prepare(catalog, &out);
        assert_eq!(rows_in(&out), rows_of(&scored));
    }
}

#[test]
fn splits_that_share_a_video_keep_all_their_rows() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let text = "path,label,split,start,end\na.y4m,cat,train,0,0.1\nb.y4m,dog,train,,\na.y4m,dog,val,0.1,0.2\nb.y4m,dog,val,,\n";
    let catalog = table(folder.path(), "all.csv", text);
    for split in ["train", "val", "train"] {
        prepare(&catalog.split(split).unwrap(), &out);
    }
    assert_eq!(rows_in(&out), rows_of(&catalog));

    let more = table(folder.path(), "more.csv", "path,label,start,end\na.y4m,cat,0.2,0.3\n");
    prepare(&more, &out);
    assert_eq!(rows_in(&out), [rows_of(&catalog), rows_of(&more)].concat());
}

#[test]
fn a_corrected_label_replaces_the_old_one_and_a_missing_one_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    prepare(&table(folder.path(), "list.csv", "path,label\na.y4m,cat\nb.y4m,dog\nc.y4m,cat\n"), &out);
    let corrected = table(folder.path(), "list.csv", "path,label\na.y4m,cat\nb.y4m,dog\nc.y4m,dog\n");
    prepare(&corrected, &out);
    prepare(&Catalog::from_entries([Entry::new(folder.path().join("a.y4m"))]).unwrap(), &out);
    assert_eq!(rows_in(&out), rows_of(&corrected));
}

#[test]
fn class_ids_keep_their_names_and_labels_that_do_not_fit_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    prepare(&table(folder.path(), "train.csv", "path,label\na.y4m,cat\nb.y4m,dog\n"), &out);
    prepare(&table(folder.path(), "val.csv", "path,label\nc.y4m,dog\n"), &out);
    let copies = Catalog::open(&out).unwrap();
    let names: Vec<&str> = copies.iter().map(|entry| &*copies.classes()[entry.label().classes()[0]]).collect();
    assert_eq!(names, ["cat", "dog", "dog"]);

    let before = files_in(&out);
    for (text, cause) in [
        ("path,label\nd.y4m,bird\n", "other classes"),
        ("path,label\nd.y4m,0\n", "other classes"),
        ("path,score\nd.y4m,0.5\n", "scores"),
        ("path,label\nd.y4m,\"['cat','dog']\"\n", "lists"),
        ("path,label\n.tch-video-unfinished.y4m,cat\n", "a name that the folder needs"),
    ] {
        let error = Preparation::new().run(&table(folder.path(), "other.csv", text), &out).unwrap_err();
        assert!(error.message().contains(cause) && files_in(&out) == before, "{error}");
    }
}

#[test]
fn a_line_that_cannot_be_read_is_not_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "list.csv", "path,label\na.y4m,cat\n");
    prepare(&catalog, &out);
    let edited = "{\"caption\": \"mine\", \"file_name\": \"a.mp4\", \"label\": 0}\n";
    fs::write(out.join("metadata.jsonl"), edited).unwrap();
    prepare(&catalog, &out);
    assert_eq!(Catalog::open(&out).unwrap().get(0).unwrap().field("caption").unwrap().as_str(), Some("mine"));

    fs::write(out.join("metadata.jsonl"), format!("{edited}{{\"file_name\": \"b")).unwrap();
    let before = files_in(&out);
    let error = Preparation::new().run(&catalog, &out).unwrap_err();
    assert!(error.message().contains("line 2") && files_in(&out) == before, "{error}");
}
