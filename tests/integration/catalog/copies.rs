//! Folders that `prepare` wrote, or did not finish.

use std::fs;

use serde_json::json;
use tch_video::{Catalog, ErrorKind};

use super::{Tree, assert_refused, assert_rows};

/// Writes a folder as the first version of `prepare` did. Each row is a file and its class id.
fn prepare(tree: &Tree, folder: &str, classes: &[&str], rows: &[(&str, usize)]) {
    tree.write(format!("{folder}/.tch-video-prepared"), "");
    tree.write(format!("{folder}/classes.json"), json!(classes).to_string());
    let mut metadata = String::new();
    for (name, label) in rows {
        tree.write(format!("{folder}/{name}"), "");
        metadata += &format!("{}\n", json!({ "file_name": name, "label": label }));
    }
    tree.write(format!("{folder}/metadata.jsonl"), metadata);
}

#[test]
fn a_prepared_split_joins_the_originals_of_the_others() {
    let tree = Tree::with(&["val/ant/3.mp4", "val/dog/4.mp4"]);
    prepare(&tree, "train", &["cat", "dog"], &[("1.mp4", 0), ("test/2.mp4", 1)]);
    let mut expected = [
        "train/1.mp4 1=cat @train",
        "train/test/2.mp4 2=dog @train",
        "val/ant/3.mp4 0=ant @val",
        "val/dog/4.mp4 2=dog @val",
    ];
    assert_rows(Catalog::open(tree.path("")), &expected);

    prepare(&tree, "copies", &["cat"], &[("1.mp4", 0)]);
    assert_refused(Catalog::open(tree.path("")), &["`copies/` holds prepared copies of other videos"]);
    prepare(&tree, "copies", &["ant"], &[("val/ant/3.mp4", 0)]);
    prepare(&tree, "validation_small", &["dog"], &[("4.mp4", 0)]);
    assert_rows(Catalog::open(tree.path("")), &expected);

    tree.write("train/classes.json", r#"["dog", "cat"]"#);
    expected = [
        "train/1.mp4 0=dog @train",
        "train/test/2.mp4 1=cat @train",
        "val/ant/3.mp4 2=ant @val",
        "val/dog/4.mp4 0=dog @val",
    ];
    assert_rows(Catalog::open(tree.path("")), &expected);
}

#[test]
fn splits_that_were_prepared_apart_agree_on_their_classes() {
    let tree = Tree::with(&[]);
    prepare(&tree, "train", &["cat", "dog"], &[("1.mp4", 0), ("2.mp4", 1)]);
    prepare(&tree, "val", &["dog"], &[("3.mp4", 0)]);
    let file = tree.write("d.toml", "[datasets.d.splits]\ntrain.path = 'train'\nval.path = 'val'");
    assert_rows(Catalog::open(tree.path("")).and_then(|all| all.split("val")), &["val/3.mp4 1=dog @val"]);
    assert_rows(Catalog::from_toml(&file, "d", "val"), &["val/3.mp4 1=dog @val"]);
}

#[test]
fn a_prepared_folder_is_read_as_it_is_written() {
    let tree = Tree::with(&[]);
    prepare(&tree, "out", &["1", "2", "", "a", "A"], &[(" a\t\n\\b.mp4", 1), ("._c.mp4", 2), ("train/d.mp4", 4)]);
    let expected = [" a\t\n\\b.mp4 1=2", "._c.mp4 2=", "train/d.mp4 4=A @train"];
    assert_rows(Catalog::open(tree.path("out")), &expected);
    tree.write("out/.tch-video-prepared", "2\n");
    assert_rows(Catalog::open(tree.path("out")), &[expected[0], expected[1], "train/d.mp4 4=A"]);
    let file = tree.write("d.toml", "[datasets.d]\npath = 'out'\nclasses = ['v', 'w', 'x', 'y', 'z']");
    assert_rows(Catalog::from_toml(file, "d", ""), &[" a\t\n\\b.mp4 1=w", "._c.mp4 2=x", "train/d.mp4 4=z"]);

    tree.write("out/metadata.jsonl", r#"{"file_name": "?.mp4", "file_name_bytes": [233, 46, 109, 112, 52]}"#);
    let entry = Catalog::open(tree.path("out")).unwrap().get(0).unwrap();
    assert_eq!(entry.relative_path().as_os_str().as_encoded_bytes(), b"\xe9.mp4");
    tree.write("out/.tch-video-prepared", "99");
    assert_eq!(Catalog::open(tree.path("out")).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn an_unfinished_folder_does_not_open() {
    let advice = ["`prepare` did not finish", "again"];
    for trace in [".tch-video-unfinished", ".tch-video-unfinished-3/rows"] {
        let tree = Tree::with(&["data/val/cat/2.mp4", &format!("data/train/{trace}")]);
        prepare(&tree, "data/train", &["cat"], &[("cat/1.mp4", 0)]);
        tree.write("list.txt", "cat/1.mp4 0");
        for path in ["data", "data/train", "data/train/cat", "data/train/metadata.jsonl"] {
            assert_refused(Catalog::open(tree.path(path)), &advice);
        }
        for keys in ["path = 'data/train'", "path = 'list.txt'\nvideos = 'data/train'"] {
            let file = tree.write("d.toml", format!("[datasets.d]\n{keys}"));
            assert_refused(Catalog::from_toml(file, "d", ""), &advice);
        }
    }
    for trace in ["out/.tch-video-unfinished", "out/.tch-video-prepared"] {
        let tree = Tree::with(&["out/cat/1.mp4", trace]);
        assert_refused(Catalog::open(tree.path("out")), &advice);
        assert_refused(Catalog::open(tree.path("")), &advice);
        fs::remove_file(tree.path(trace)).unwrap();
        assert_rows(Catalog::open(tree.path("out")), &["cat/1.mp4 0=cat"]);
    }
}

#[test]
fn originals_open_beside_their_unfinished_copies_so_that_prepare_can_run_again() {
    let tree = Tree::with(&["cat/1.mp4", "copies/cat/1.mp4", "copies/.tch-video-unfinished"]);
    assert_rows(Catalog::open(tree.path("")), &["cat/1.mp4 0=cat"]);
}
