//! Folders that earlier versions made. `prepared_1/copies` and `prepared_2` hold the `train` split of
//! `prepared_1/originals`.

use std::fs;
use std::path::{Path, PathBuf};

use tch_video::{Catalog, Preparation};

use super::samples::{full_catalog, samples};
use super::{files_in, prepare, rows_in, rows_of};

pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

pub fn copy_of(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, contents) in files_in(&stored(name)).into_iter().filter(|(path, _)| stored(name).join(path).is_file()) {
        fs::create_dir_all(folder.path().join(&path).parent().unwrap()).unwrap();
        fs::write(folder.path().join(path), contents).unwrap();
    }
    folder
}

#[test]
fn every_version_opens_and_is_extended_with_its_copies_kept() {
    let originals = Catalog::open(stored("prepared_1/originals")).unwrap();
    for name in ["prepared_1/copies", "prepared_2"] {
        let out = copy_of(name);
        assert_eq!(rows_in(out.path()), rows_of(&originals.split("train").unwrap()), "{name}");
        assert_eq!(prepare(&originals.split("val").unwrap(), out.path()), [true], "{name}");
        assert_eq!(rows_in(out.path()), rows_of(&originals), "{name}");
        assert_eq!(prepare(&originals, out.path()), [false, false, false], "{name}");
        assert_eq!(Catalog::open(out.path()).unwrap().classes(), ["cat", "dog"]);
    }
}

#[test]
fn a_copy_of_the_first_version_is_replaced_if_it_is_cut_short_and_not_by_another_video() {
    let folder = copy_of("prepared_1");
    let [originals, out] = ["originals", "copies"].map(|name| folder.path().join(name));
    let train = Catalog::open(&originals).unwrap().split("train").unwrap();
    let cat = fs::read(out.join("train/cat/a.mp4")).unwrap();
    let dog = fs::read(out.join("train/dog/b.mp4")).unwrap();
    fs::write(out.join("train/dog/b.mp4"), &dog[..dog.len() - 1]).unwrap();
    // It has the same length as the video that it replaces.
    fs::copy(originals.join("val/dog/c.mp4"), originals.join("train/cat/a.mp4")).unwrap();

    let report = Preparation::new().run(&train, &out).unwrap();
    assert!(report.failures[0].message().contains("a copy of another video"), "{report:?}");
    assert!(report.videos[0].psnr.is_some() && fs::read(out.join("train/cat/a.mp4")).unwrap() == cat);
    assert_eq!(rows_in(&out), rows_of(&train));
}

#[test]
fn stored_fields_boxes_and_named_videos_are_read_as_they_were_given() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(samples(&Catalog::open(stored("prepared_2_samples")).unwrap()), samples(&full_catalog(folder.path())));
}
