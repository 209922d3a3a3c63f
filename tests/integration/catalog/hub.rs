//! Folders as the Hugging Face hub lays them out. `tests/hub/make_layouts.py` recorded what `datasets` reads from them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tch_video::{Catalog, Entry, TableOptions};

use super::{Tree, assert_refused, assert_rows};

fn layout(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hub/layouts").join(name)
}

/// A Parquet file with one row, whose path is `videos/a.mp4`.
fn table() -> Vec<u8> {
    fs::read(layout("subsets/small/a.parquet")).unwrap()
}

#[test]
fn rows_splits_and_classes_are_those_that_datasets_gives() {
    for line in include_str!("../../hub/rows.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let options = case["subset"].as_str().map_or_else(TableOptions::new, |name| TableOptions::new().subset(name));
        let catalog = Catalog::open_with(layout(case["layout"].as_str().unwrap()), &options).expect(line);
        let describe = |entry: Entry| {
            let class = entry.label().classes().first().map(|&id| &catalog.classes()[id]);
            let name = entry.relative_path().file_stem().unwrap().to_str();
            json!([entry.split(), name, class, entry.segment().map(|it| [it.start, it.end])])
        };
        let mut rows: Vec<Value> = catalog.iter().map(describe).collect();
        rows.sort_by_key(Value::to_string);
        assert_eq!(Value::from(rows), case["rows"], "{line}");
    }
}

#[test]
fn a_class_label_names_splits_and_a_duration_is_seconds_in_any_column() {
    assert_rows(Catalog::open(layout("split-names")), &["videos/a.mp4 @test", "videos/b.mp4 @train"]);
    let first = Catalog::open(layout("durations")).unwrap().get(0).unwrap();
    assert_eq!((first.field("meta.wait"), first.field("meta.n")), (Some(&3.0.into()), Some(&1.into())));
}

#[test]
fn subsets_are_never_read_as_one_by_accident() {
    let tree = Tree::with(&[]);
    for subset in ["360p", "720p"] {
        tree.write(format!("{subset}/train-00000-of-00001.parquet"), table());
    }
    assert_refused(Catalog::open(tree.path("")), &["`360p/`, `720p/` may be subsets"]);
    assert_eq!(Catalog::open(tree.path("*/*.parquet")).unwrap().len(), 2);

    let config = |name| format!("- config_name: {name}\n  data_dir: {name}\n");
    tree.write("README.md", format!("\u{feff}---\r\nconfigs:\r\n{}{}---\r\n", config("360p"), config("720p")));
    assert_refused(Catalog::open(tree.path("")), &["README.md", "`360p`, `720p`", "none is the default"]);
    let with_subset = |name| {
        Catalog::from_toml(tree.write("d.toml", format!("[datasets.d]\npath = '.'\nsubset = '{name}'")), "d", "")
    };
    assert_rows(with_subset("720p"), &["videos/a.mp4 @train"]);
    fs::remove_dir_all(tree.path("360p")).unwrap();
    assert_refused(with_subset("360p"), &["no file here for the subset `360p`"]);
    assert_refused(with_subset("4k"), &["none is `4k`"]);
    tree.write("README.md", "---\nconfigs: [\n---\n");
    assert_refused(Catalog::open(tree.path("")), &["README.md", "YAML"]);
}

#[test]
fn a_table_is_taken_over_the_videos_beside_it_only_if_it_is_about_them() {
    let tree = Tree::with(&["videos/a.mp4"]);
    tree.write("clips.parquet", table());
    assert!(Catalog::open(tree.path("")).unwrap().get(0).unwrap().field("id").is_some());
    tree.write("videos/b.mp4", "");
    assert_refused(Catalog::open(tree.path("")), &["`clips.parquet` and `videos/b.mp4`", "video_files"]);
    assert_rows(Catalog::from_table(tree.path(""), &TableOptions::new()), &["videos/a.mp4"]);
}

#[test]
fn a_readme_whose_files_are_archives_leaves_the_folder_as_it_is() {
    let tree = Tree::with(&["cat/a.mp4", "videos.zip"]);
    tree.write("README.md", b"---\nconfigs:\n- config_name: default\n  data_files: videos.zip\n---\ncaf\xe9");
    assert_rows(Catalog::open(tree.path("")), &["cat/a.mp4 0=cat"]);
}

#[test]
fn a_side_table_takes_no_classes_or_splits_from_the_folders() {
    let tree = Tree::with(&["d/train/cat/a.mp4", "d/test/dog/b.mp4", "flat/cat/a.mp4", "flat/dog/b.mp4"]);
    for name in ["d/index.parquet", "d/test_predictions.parquet", "flat/index.parquet"] {
        tree.write(name, table());
    }
    assert_rows(Catalog::open(tree.path("d")), &["test/dog/b.mp4 1=dog @test", "train/cat/a.mp4 0=cat @train"]);
    assert_refused(Catalog::open(tree.path("flat")), &["`index.parquet` and `cat/a.mp4`"]);
}

#[test]
fn a_split_in_one_file_stays_beside_one_in_numbered_files() {
    let tree = Tree::with(&[]);
    for name in ["train-00000-of-00001.parquet", "test.parquet"] {
        tree.write(name, table());
    }
    assert_eq!(Catalog::open(tree.path("")).unwrap().splits(), ["test", "train"]);
}
