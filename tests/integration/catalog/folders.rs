use std::os::unix::fs::symlink;

use serde_json::json;
use tch_video::{Catalog, ErrorKind, TableOptions};

use super::fields::fields;
use super::{Tree, assert_refused, assert_rows};

fn open(files: &[&str]) -> tch_video::Result<Catalog> {
    Catalog::open(Tree::with(files).path(""))
}

#[test]
fn class_folders_are_sorted_and_litter_is_ignored() {
    let videos = ["run/b.MP4", "run/a.webm", "jump/day 1/c.mov"];
    let litter = ["run/._a.webm", "run/Thumbs.db", "run/a.txt", ".DS_Store", "__MACOSX/run/x.mp4", ".cache/x.mp4"];
    assert_rows(
        open(&[&videos[..], &litter].concat()),
        &["jump/day 1/c.mov 0=jump", "run/a.webm 1=run", "run/b.MP4 1=run"],
    );
}

#[test]
fn flat_folders_and_single_videos_have_no_labels() {
    assert_rows(open(&["b.mp4", "a.avi"]), &["a.avi", "b.mp4"]);
    let tree = Tree::with(&["x/a.mp4"]);
    assert_rows(Catalog::open(tree.path("x/a.mp4")), &["a.mp4"]);
    assert_rows(Catalog::open(tree.write("blob", b"\0\0\0\x18ftypisom")), &["blob"]);
    assert_eq!(Catalog::open(tree.path("b.mp4")).unwrap_err().kind(), ErrorKind::NotFound);
    assert_refused(open(&["notes.txt"]), &["no videos"]);
}

#[test]
fn split_folders_share_class_ids() {
    let tree = Tree::with(&["train/a/1.mp4", "train/b/2.mp4", "val/b/3.mp4", "test/4.mp4"]);
    let catalog = Catalog::from_folder(tree.path("")).unwrap();
    assert_eq!(catalog.splits(), ["test", "train", "val"]);
    assert_rows(catalog.split("Val"), &["val/b/3.mp4 1=b @val"]);
    assert_rows(Catalog::open(format!("{}:test", tree.path("").display())), &["test/4.mp4 @test"]);
    assert_refused(catalog.split("dev"), &["`dev`", "`test`, `train`, `val`"]);
}

#[test]
fn a_class_may_be_called_train_or_be_a_number() {
    assert_rows(open(&["bus/1.mp4", "train/2.mp4"]), &["bus/1.mp4 0=bus", "train/2.mp4 1=train"]);
    assert_rows(open(&["180/1.mp4", "360/2.mp4"]), &["180/1.mp4 0=180", "360/2.mp4 1=360"]);
    assert_refused(open(&["train/a/1.mp4", "val/a/2.mp4", "extra/3.mp4"]), &["`extra`", "datasets.toml"]);
}

#[test]
fn links_are_followed_but_not_in_circles() {
    let tree = Tree::with(&["data/a/1.mp4", "elsewhere/2.mp4"]);
    symlink(tree.path("elsewhere"), tree.path("data/b")).unwrap();
    symlink(tree.path("data"), tree.path("data/a/loop")).unwrap();
    symlink(tree.path("gone.mp4"), tree.path("data/a/broken.mp4")).unwrap();
    symlink(tree.path(""), tree.path("data/a/above")).unwrap();
    symlink("self", tree.path("data/a/self")).unwrap();
    let catalog = Catalog::from_folder(tree.path("data")).unwrap();
    assert_eq!(catalog.missing(), [1]);
    assert_rows(Ok(catalog), &["a/1.mp4 0=a", "a/broken.mp4 0=a", "b/2.mp4 1=b"]);
}

#[test]
#[cfg(target_os = "linux")]
fn names_need_not_be_utf8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let tree = Tree::with(&[]);
    let paths = [b"caf\xe8/\xff.mp4", b"caf\xe9/\xff.mp4"].map(|name| tree.write(OsStr::from_bytes(name), ""));
    let catalog = Catalog::from_folder(tree.path("")).unwrap();
    assert_eq!(catalog.classes(), ["caf\\xe8", "caf\\xe9"]);
    assert_eq!(catalog.get(1).unwrap().source().path(), Some(&*paths[1]));
}

#[test]
fn a_videofolder_is_described_by_its_metadata() {
    let tree = Tree::with(&["train/a.mp4", "train/unlisted.mp4", "test/b.mp4"]);
    tree.write("train/metadata.csv", "file_name,caption,label\na.mp4,\"Hi, there\",dog\n");
    tree.write("test/metadata.jsonl", r#"{"rgb_file_name": "b.mp4", "label": "cat"}"#);
    assert_rows(Catalog::open(tree.path("")), &["test/b.mp4 0=cat @test", "train/a.mp4 1=dog @train"]);
    tree.write("metadata.csv", "file_name,text\ntrain/a.mp4,hello\n");
    assert_rows(Catalog::open(tree.path("")), &["train/a.mp4 @train", "test/b.mp4 0=cat @test"]);
    assert_rows(Catalog::open(tree.path("metadata.csv")), &["train/a.mp4"]);

    let tree = Tree::with(&["a.mp4"]);
    tree.write("metadata.parquet", b"PAR1\x15\0");
    assert_refused(Catalog::open(tree.path("")), &["metadata.parquet", "convert it"]);
}

#[test]
fn a_text_file_beside_a_video_is_its_caption() {
    let tree = Tree::with(&["cat/a.mp4", "cat/b.v2.webm", "dog/a.mp4", "dog/c.mp4", "notes.txt"]);
    tree.write("cat/a.txt", "\u{feff}A cat.\r\nIt yawns.\r\n");
    tree.write("cat/b.v2.txt", "42");
    tree.write("dog/c.mp4.txt", b"\xff\xfeh\0\xe9\0");
    let expected = json!([{ "caption": "A cat.\nIt yawns." }, { "caption": "42" }, {}, { "caption": "hé" }]);
    assert_eq!(fields(Catalog::open(tree.path(""))), expected);

    tree.write("dog/a.txt", b"caf\xe9");
    assert_refused(Catalog::open(tree.path("")), &["dog/a.txt", "UTF-8"]);
    let without = TableOptions::new().ignore_columns(["caption"]);
    assert_eq!(fields(Catalog::open_with(tree.path(""), &without)), json!([{}, {}, {}, {}]));
}

#[test]
fn a_stray_video_does_not_hide_folders_of_frames() {
    let frames = ["cat/a/1.jpg", "cat/a/2.jpg", "dog/b/1.jpg", "dog/b/2.jpg"];
    assert_refused(open(&[&frames[..], &["demo.mp4"]].concat()), &["`cat/a/1.jpg` and `demo.mp4`", "frame_folders"]);
    assert_refused(open(&["a/1.jpg", "a/2.jpg", "1.mp4"]), &["frame_folders"]);
    assert_refused(open(&["0.tar.gz", "1.tar.gz", "demo.mp4"]), &["`0.tar.gz` and `demo.mp4`"]);

    let videos = ["cat/a1.mp4", "dog/b1.mp4"];
    let extracted = ["cat/a1/1.jpg", "cat/a1/2.jpg", "frames/b1/1.jpg", "frames/b1/2.jpg"];
    let thumbnails = ["cat/t/a1.jpg", "cat/t/a2.jpg", "dog/t/b1.jpg", "dog/t/b2.jpg"];
    for pictures in [&extracted[..], &thumbnails, &["cat/1.jpg", "cat/2.jpg", "docs/fig1.png", "docs/fig2.png"]] {
        assert_rows(open(&[&videos[..], pictures].concat()), &["cat/a1.mp4 0=cat", "dog/b1.mp4 1=dog"]);
    }
}
