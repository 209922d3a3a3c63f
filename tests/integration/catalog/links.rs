//! Symbolic links in folders.

use std::os::unix::fs::symlink;

use rand::RngExt;
use tch_video::Catalog;

use super::{Tree, assert_refused, assert_rows, rows};

#[test]
fn links_between_class_folders_add_no_rows() {
    let mut random = crate::support::random(2);
    for is_outside in [false, true].repeat(10) {
        let tree = Tree::with(&["data/notes.txt"]);
        let home = if is_outside { "store" } else { "data" };
        let mut expected = Vec::new();
        for (id, class) in "abcdef".chars().enumerate() {
            tree.write(format!("{home}/{class}/x.mp4"), "");
            if is_outside {
                symlink(tree.path(format!("store/{class}")), tree.path(format!("data/{class}"))).unwrap();
            }
            for other in "abcdef".chars().filter(|_| random.random_bool(0.7)) {
                symlink(format!("../{other}"), tree.path(format!("{home}/{class}/{other}"))).unwrap();
            }
            expected.push(format!("{class}/x.mp4 {id}={class}"));
        }
        assert_eq!(rows(&Catalog::open(tree.path("data")).unwrap()), expected);
    }
}

#[test]
fn one_folder_under_two_class_names_is_refused() {
    let tree = Tree::with(&["data/z/1.mp4", "store/2.mp4"]);
    symlink("z", tree.path("data/a")).unwrap();
    symlink("../store", tree.path("data/b")).unwrap();
    symlink("../store", tree.path("data/c")).unwrap();
    assert_refused(Catalog::open(tree.path("data")), &["`a/` and `z/` lead to one folder"]);
    std::fs::remove_file(tree.path("data/a")).unwrap();
    assert_refused(Catalog::open(tree.path("data")), &["`c/` and `b/`"]);
}

#[test]
fn links_to_videos_and_from_one_split_to_another_are_followed() {
    let tree = Tree::with(&["train/a/1.mp4", "test/a/2.mp4"]);
    symlink("1.mp4", tree.path("train/a/again.mp4")).unwrap();
    symlink("test", tree.path("val")).unwrap();
    symlink("../test", tree.path("train/more")).unwrap();
    let expected =
        ["test/a/2.mp4 0=a @test", "train/a/1.mp4 0=a @train", "train/a/again.mp4 0=a @train", "val/a/2.mp4 0=a @val"];
    assert_rows(Catalog::open(tree.path("")), &expected);
}
