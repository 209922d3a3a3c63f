//! Parquet as a table of paths.

use std::fs;

use serde_json::{Value, json};
use tch_video::{Catalog, Entry, Label, TableOptions};

use super::file;

/// All that an entry says.
fn rows(catalog: &Catalog) -> Vec<String> {
    let describe = |it: Entry| {
        let fields = ["path", "start", "end", "caption"].map(|name| it.field(name));
        format!("{:?}", (it.source(), it.label(), it.segment(), it.split(), fields))
    };
    catalog.iter().map(describe).collect()
}

#[test]
fn a_table_equals_the_same_one_in_csv() {
    let csv = Catalog::open(file("clips.csv")).unwrap();
    assert_eq!(csv.get(4).unwrap().segment(), Some(100.1..200.0));
    for variant in ["", "-none", "-gzip", "-zstd", "-lz4", "-version-2"] {
        let parquet = Catalog::open(file(&format!("clips{variant}.parquet"))).unwrap();
        assert_eq!(rows(&parquet), rows(&csv), "{variant}");
        assert_eq!(parquet.classes(), ["cat", "dog", "eel"]);
    }
}

#[test]
fn a_file_without_an_extension_is_known_by_its_first_bytes() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(file("clips.parquet"), folder.path().join("clips")).unwrap();
    assert_eq!(Catalog::open(folder.path().join("clips")).unwrap().len(), 6);
}

#[test]
fn each_type_becomes_a_field() {
    let catalog = Catalog::open(file("types.parquet")).unwrap();
    let labels: Vec<Label> = catalog.iter().map(|entry| entry.label().clone()).collect();
    assert_eq!(labels, [vec![0, 2], vec![], vec![1]].map(Label::Classes));
    let fields: Vec<Value> = catalog.iter().map(|entry| serde_json::to_value(entry.fields()).unwrap()).collect();
    let expected = [
        json!({
            "id": 9_007_199_254_740_993_i64, "unsigned": u32::MAX, "half": 0.5, "flag": true, "price": 12.34,
            "day": "2024-02-29", "taken": "2024-02-29T12:30:15.250Z", "clock": 62.5,
            "uuid": "00000000-0000-0000-0000-000000000abc", "embedding": [0.5, 1.5], "grid": [[1, 2], [], [3]],
            "tags": ["a", null, "c"], "meta.width": 32, "meta.camera.make": "x",
            "objects.name": ["cup", "pen"], "objects.box": [[1, 2], [3, 4]],
            "file_name": "videos/a.mp4", "labels": [0, 2],
        }),
        json!({
            "id": -7, "unsigned": 0, "half": -2.0, "flag": false, "price": -0.05, "embedding": [2.5, 3.5],
            "tags": ["d"], "objects.name": [], "objects.box": [], "file_name": "videos/b.mp4", "labels": [],
        }),
        json!({
            "unsigned": 1, "half": 1.25, "price": 0.0, "embedding": [4.5, 5.5], "grid": [], "meta.camera.make": "y",
            "file_name": "videos/c.mp4", "labels": [1],
        }),
    ];
    assert_eq!(fields, expected);
}

#[test]
fn metadata_describes_its_folder_with_the_names_of_a_class_label() {
    let folder = tempfile::tempdir().unwrap();
    for split in ["train", "test"] {
        fs::create_dir(folder.path().join(split)).unwrap();
        for name in ["a.mp4", "b.mp4", "c.mp4", "metadata.parquet"] {
            fs::copy(file("videos").join(name), folder.path().join(split).join(name)).unwrap();
        }
    }
    for catalog in [Catalog::open(file("videos")), Catalog::open(folder.path()).unwrap().split("test")] {
        let catalog = catalog.unwrap();
        assert_eq!((catalog.len(), catalog.missing()), (3, vec![]));
        assert_eq!(catalog.classes(), ["no", "maybe"]);
        let last = catalog.get(2).unwrap();
        assert_eq!((last.label(), last.field("text")), (&Label::Class(1), Some(&"three".into())));
    }
}

#[test]
fn hub_shards_have_their_splits_and_classes_as_a_folder_a_pattern_or_a_recipe() {
    let folder = tempfile::tempdir().unwrap();
    let recipes = folder.path().join("datasets.toml");
    let recipe = format!("version = 1\n[datasets.hub]\nformat = \"parquet\"\npath = {:?}\n", file("hub"));
    fs::write(&recipes, recipe).unwrap();
    let pattern = file("hub/data/{test-00000-of-00001,train-00000-of-00002,train-00001-of-00002}.parquet");
    let catalogs = [
        Catalog::open(file("hub")),
        Catalog::open(file("hub/data")),
        Catalog::open(pattern),
        Catalog::from_table(file("hub"), &TableOptions::new()),
        Catalog::from_toml(recipes, "hub", ""),
    ];
    for catalog in catalogs {
        let catalog = catalog.unwrap();
        assert_eq!(catalog.classes(), ["walk", "jump", "unused", "fall"]);
        let describe = |it: Entry| {
            let name = it.relative_path().file_name().unwrap().display();
            format!("{name} {:?} {} {}", it.label().classes(), it.split().unwrap(), it.field("text").unwrap())
        };
        let expected = [
            "1-e.mp4 [] test clip 4",
            "2-f.mp4 [1] test clip 5",
            "1-a.mp4 [3] train clip 0",
            "2-b.mp4 [0] train clip 1",
            "1-c.mp4 [1] train clip 2",
            "2 [0] train clip 3",
        ];
        assert_eq!(catalog.iter().map(describe).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn wrong_columns_and_values_are_named() {
    let refusal = |name, options| Catalog::from_table(file(name), &options).unwrap_err().to_string();
    let cases = [
        (refusal("clips.parquet", TableOptions::new().label_column("kind")), "no column `kind`"),
        (refusal("clips.parquet", TableOptions::new().path_column("split")), "row 1: `train` has no extension"),
        (refusal("clips.parquet", TableOptions::new().segment_columns("end", "start")), "row 1: the segment runs"),
        (refusal("clips-brotli.parquet", TableOptions::new()), "Brotli"),
        (refusal("embedded-default.parquet", TableOptions::new().path_column("film")), "no column `film`"),
    ];
    for (message, expected) in cases {
        assert!(message.contains(".parquet: ") && message.contains(expected), "{message}");
    }
}
