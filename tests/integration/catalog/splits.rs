//! Splits and classes in folders, by Hugging Face's rules.

use rand::RngExt;
use tch_video::{Catalog, TableOptions};

use super::shards::tar;
use super::{Tree, assert_refused, assert_rows, rows};

/// Makes the file that starts each row, and expects these rows.
#[track_caller]
fn assert_layout(expected: &[&str]) {
    let files: Vec<&str> = expected.iter().map(|row| &row[..row.find(".mp4").unwrap() + 4]).collect();
    let tree = Tree::with(&files);
    assert_rows(Catalog::open(tree.path("")), expected);
}

#[test]
fn a_split_folder_may_lie_at_any_depth_and_have_other_words_in_its_name() {
    let mut random = crate::support::random(1);
    let mut pick = |choices: &[&'static str]| choices[random.random_range(0..choices.len())];
    for _ in 0..100 {
        let above = pick(&["", "data/", "a/b/", "train_test_data/"]);
        let before = pick(&["", "my_", "k400-", "a b ", "v.", "2"]);
        let after = pick(&["", "_videos", "-00", ".v2", " set", "1"]);
        let wrapper = pick(&["", "clips/"]);
        let keywords = [pick(&["train", "Training"]), pick(&["val", "valid", "dev"]), pick(&["TEST", "eval"])];
        let tree = Tree::with(&[]);
        let mut expected = Vec::new();
        for keyword in keywords {
            for (id, class) in ["cat", "training dog"].into_iter().enumerate() {
                let path = format!("{above}{before}{keyword}{after}/{wrapper}{class}/test_1.mp4");
                tree.write(&path, "");
                expected.push(format!("{path} {id}={class} @{}", keyword.to_lowercase()));
            }
        }
        expected.sort();
        assert_eq!(rows(&Catalog::open(tree.path("")).unwrap()), expected);
    }
}

#[test]
fn a_split_is_never_a_class() {
    assert_layout(&["data/test/b.mp4 @test", "data/train/a.mp4 @train"]);
    assert_layout(&["test_clips/b.mp4 @test", "train_1/a.mp4 @train", "train_2/a.mp4 @train"]);
    assert_layout(&["data/train/cat/a.mp4 0=cat @train", "data/train/dog/b.mp4 1=dog @train"]);
    assert_layout(&["test/test/a/1.mp4 0=a @test", "train/train/b/2.mp4 1=b @train"]);
    assert_layout(&["holdout/1.mp4 @holdout", "train/2.mp4 @train"]);
    assert_layout(&["TestVideos/a/1.mp4 0=a @test", "TrainVideos/b/2.mp4 1=b @train"]);
    assert_layout(&["test/a/1.mp4 0=a @test", "train-val/b/2.mp4 1=b @train_val"]);
    assert_layout(&["cat/test/1.mp4 0=cat @test", "cat/train/2.mp4 0=cat @train", "dog/train/3.mp4 1=dog @train"]);
}

#[test]
fn file_names_give_the_splits_where_folders_do_not() {
    assert_layout(&["clip-val-1.mp4 @val", "test.mp4 @test", "train0.mp4 @train"]);
    assert_layout(&["cat/test_1.mp4 0=cat @test", "dog/a_train.mp4 1=dog @train"]);
    assert_layout(&["data/extra-00000-of-00001.mp4 @extra", "data/train-00000-of-00002-ab.mp4 @train"]);
    assert_layout(&["demo.mp4", "test_1.mp4 @test", "train_1.mp4 @train"]);
}

#[test]
fn a_keyword_in_an_ordinary_name_is_no_split() {
    assert_layout(&["bus/1.mp4 0=bus", "driving test/2.mp4 1=driving test", "training dog/3.mp4 2=training dog"]);
    assert_layout(&["contest/1.mp4 0=contest", "trains/2.mp4 1=trains"]);
    assert_layout(&["run/a.mp4 0=run", "run/speed_test_1.mp4 0=run", "sit/dog_training_1.mp4 1=sit"]);
    assert_layout(&["train/bus/1.mp4 0=bus @train", "train/train/2.mp4 1=train @train"]);
    assert_layout(&["run/day 1/1.mp4 0=run", "training dog/day 1/2.mp4 1=training dog"]);
}

#[test]
fn a_folder_beside_a_split_is_neither_a_class_nor_trained_on() {
    for (train, other) in [("train", "extra"), ("d/train_set", "d/rest"), ("test", "all")] {
        let tree = Tree::with(&[&format!("{train}/a/1.mp4"), &format!("{other}/a/2.mp4")]);
        assert_refused(Catalog::open(tree.path("")), &[&format!("`{train}` is named as a split, but not `{other}`")]);
    }
    let tree = Tree::with(&["bus/x/1.mp4", "train/x/2.mp4"]);
    let classes = TableOptions::new().classes(["train", "bus"]);
    assert_rows(Catalog::open_with(tree.path(""), &classes), &["bus/x/1.mp4 1=bus", "train/x/2.mp4 0=train"]);

    let tree = Tree::with(&[]);
    for folder in ["train", "extra"] {
        tree.write(format!("shards/{folder}/0.tar"), tar(&[("k.mp4", "")]));
    }
    tree.write("rows/metadata.csv", "file_name\ntrain/a.mp4\nextra/b.mp4\n");
    for dataset in ["shards", "rows"] {
        assert_refused(Catalog::open(tree.path(dataset)), &["but not `extra`"]);
    }
}

#[test]
fn numbered_shards_have_any_split_name_in_any_folder() {
    for (names, splits) in [
        (["train", "val_seen", "val_unseen"], &["train", "val_seen", "val_unseen"][..]),
        (["train", "train_extra", "test"], &["test", "train", "train_extra"]),
        (["easy", "hard", "testmini"], &["easy", "hard", "testmini"]),
        (["k400_train", "k400_val", "k400_test"], &["test", "train", "val"]),
        (["part"; 3], &[]),
        (["train/train", "test/train", "test/train"], &["test", "train"]),
        (["train/a", "train/b", "val/a"], &["train", "val"]),
    ] {
        let tree = Tree::with(&[]);
        for name in names {
            tree.write(format!("r2r/{name}-00000-of-00001.tar"), tar(&[("k.mp4", "")]));
        }
        for dataset in ["", "r2r"] {
            assert_eq!(Catalog::open(tree.path(dataset)).unwrap().splits(), splits, "{names:?} in {dataset:?}");
        }
    }
}

#[test]
fn the_user_overrules_folders_and_folders_overrule_a_column() {
    let tree = Tree::with(&["train/a.mp4", "test/b.mp4"]);
    tree.write("metadata.csv", "file_name,subset\ntrain/a.mp4,kitchen\ntest/b.mp4,train\n");
    let catalog = Catalog::open(tree.path("")).unwrap();
    assert_eq!(catalog.get(0).unwrap().field("subset"), Some(&"kitchen".into()));
    assert_rows(Ok(catalog), &["train/a.mp4 @train", "test/b.mp4 @test"]);
    let by = |column| Catalog::open_with(tree.path(""), &TableOptions::new().split_column(column));
    assert_rows(by("subset"), &["train/a.mp4 @kitchen", "test/b.mp4 @train"]);

    tree.write("metadata.csv", "file_name,split\ntrain/a.mp4,val\ntest/b.mp4,test\n");
    assert_refused(Catalog::open(tree.path("")), &["metadata.csv: line 2", "in `val`", "in `train`"]);
    assert_rows(by("split"), &["train/a.mp4 @val", "test/b.mp4 @test"]);
    assert_rows(by(""), &["train/a.mp4 @train", "test/b.mp4 @test"]);
}

#[test]
fn what_lies_outside_the_splits_is_in_none() {
    assert_layout(&["loose.mp4", "train/a/1.mp4 0=a @train"]);
    assert_layout(&["assets/x.mp4", "data/test/a.mp4 @test", "data/train/b.mp4 @train"]);
    let tree = Tree::with(&["d/train_set/a/1.mp4", "d/test_set/a/2.mp4", "d/extra/3.mp4"]);
    assert_refused(Catalog::open(tree.path("")), &["`d/extra`", "datasets.toml"]);
}

#[test]
fn the_class_is_the_first_folder_that_tells_videos_apart() {
    assert_layout(&["videos/cat/1.mp4 0=cat", "videos/dog/old/2.mp4 1=dog"]);
    assert_layout(&["cat/day 1/1.mp4 0=cat", "dog/day 2/2.mp4 1=dog"]);
    assert_layout(&["cat/1.mp4 0=cat", "cat/old/2.mp4 0=cat"]);
    assert_layout(&["a/1.mp4 0=a", "a b/2.mp4 1=a b"]);
}

#[test]
fn a_folder_that_is_one_split_in_datasets_toml_keeps_its_classes() {
    let tree = Tree::with(&["a/cat/test_1.mp4", "a/dog/train_1.mp4", "b/dog/x/1.mp4", "b/dog/y/2.mp4"]);
    let file = tree.write("d.toml", "[datasets.d.splits]\ntrain.path = 'a'\nval.path = 'b'");
    assert_rows(Catalog::from_toml(&file, "d", "val"), &["b/dog/x/1.mp4 1=dog @val", "b/dog/y/2.mp4 1=dog @val"]);
}

#[test]
fn metadata_may_lie_at_any_depth() {
    let tree = Tree::with(&["data/train/p1/a.mp4", "data/train/p2/b.mp4", "data/test_set/c.mp4"]);
    tree.write("data/train/p1/metadata.csv", "file_name,label\na.mp4,cat\n");
    tree.write("data/train/p2/metadata.csv", "file_name,label\nb.mp4,dog\n");
    tree.write("data/test_set/metadata.jsonl", r#"{"file_name": "c.mp4", "label": "dog"}"#);
    let expected =
        ["data/test_set/c.mp4 1=dog @test", "data/train/p1/a.mp4 0=cat @train", "data/train/p2/b.mp4 1=dog @train"];
    assert_rows(Catalog::open(tree.path("")), &expected);

    for (metadata, start) in [("data/metadata.csv", ""), ("metadata.csv", "data/")] {
        tree.write(metadata, format!("file_name,text\n{start}train/p1/a.mp4,x\n{start}test_set/c.mp4,y\n"));
        let expected = ["data/train/p1/a.mp4 @train", "data/test_set/c.mp4 @test", "data/train/p2/b.mp4 0=dog @train"];
        assert_rows(Catalog::open(tree.path("")), &expected);
    }
    tree.write("metadata.jsonl", r#"{"file_names": ["a.mp4"]}"#);
    assert_refused(Catalog::open(tree.path("metadata.jsonl")), &["`file_names`", "lists of videos"]);
}

#[test]
fn metadata_without_paths_is_refused_unless_the_user_passes_it_over() {
    let tree = Tree::with(&["cat/1.mp4", "dog/2.mp4"]);
    tree.write("cat/metadata.csv", "camera,operator\nA,B\n");
    assert_refused(Catalog::open(tree.path("")), &["cat/metadata.csv"]);
    assert_rows(Catalog::from_video_files(tree.path("")), &["cat/1.mp4 0=cat", "dog/2.mp4 1=dog"]);
}

#[test]
fn shards_are_in_the_splits_that_their_paths_name() {
    for (shards, pattern) in [
        (["test/0", "train/0"], "{test,train}/0.tar"),
        (["d/k_test/0", "d/k_train/0"], "d/k_{test,train}/0.tar"),
        (["test-000", "train-000"], "{test,train}-000.tar"),
        (["data/test-00000-of-00001", "data/train-00000-of-00001"], "data/{test,train}-00000-of-00001.tar"),
    ] {
        let tree = Tree::with(&[]);
        for shard in shards {
            tree.write(format!("{shard}.tar"), tar(&[("k.mp4", ""), ("k.cls", "1")]));
        }
        let expected = [format!("{}/k.mp4 1=1 @test", shards[0]), format!("{}/k.mp4 1=1 @train", shards[1])];
        assert_eq!(rows(&Catalog::open(tree.path("")).unwrap()), expected);
        assert_eq!(Catalog::open(tree.path(pattern)).unwrap().splits(), ["test", "train"]);
        tree.write("demo.mp4", "");
        assert_refused(Catalog::open(tree.path("")), &[".tar` and `demo.mp4`", "from_shards", "video_files"]);
        assert_eq!(rows(&Catalog::from_shards(tree.path("")).unwrap()), expected);
        assert_rows(Catalog::from_video_files(tree.path("")), &["demo.mp4"]);
    }
}

#[test]
fn a_class_that_each_split_spells_its_own_way_is_one_class() {
    for (in_train, in_val) in [
        ("Run", "run"),
        ("run", "RUN"),
        ("long jump", "long_jump"),
        ("LongJump", "long-jump"),
        ("caf\u{e9}", "cafe\u{301}"),
        ("kicking (ball)", "kicking_ball"),
        ("0", "00"),
    ] {
        let expected = [
            format!("train/{in_train}/1.mp4 0={in_train} @train"),
            "train/sit/2.mp4 1=sit @train".to_owned(),
            format!("val/{in_val}/3.mp4 0={in_train} @val"),
        ];
        assert_layout(&expected.each_ref().map(String::as_str));
    }
    let tree = Tree::with(&["a/sit/1.mp4", "a/walk/2.mp4", "b/Walk/3.mp4"]);
    let file = tree.write("d.toml", "[datasets.d.splits]\ntrain.path = 'a'\nval.path = 'b'");
    assert_rows(Catalog::from_toml(&file, "d", "val"), &["b/Walk/3.mp4 1=walk @val"]);
}

#[test]
fn names_that_are_meant_to_differ_stay_apart() {
    assert_layout(&["train/1-2/a.mp4 0=1-2 @train", "val/12/b.mp4 1=12 @val"]);
    assert_layout(&["train/B/a.mp4 0=B @train", "val/B-/b.mp4 1=B- @val"]);
    let tree = Tree::with(&["a b/1.mp4", "a_b/2.mp4"]);
    assert_refused(Catalog::open(tree.path("")), &["`a b`, `a_b` look like one class"]);
    let both = TableOptions::new().classes(["a b", "a_b"]);
    assert_rows(Catalog::open_with(tree.path(""), &both), &["a b/1.mp4 0=a b", "a_b/2.mp4 1=a_b"]);
}

#[test]
fn tables_that_are_named_as_splits_give_the_videos_beside_them_their_splits() {
    let tree = Tree::with(&["videos/a.mp4", "videos/b.mp4", "videos/unlisted.mp4"]);
    tree.write("train.csv", "path,label\nvideos/a.mp4,dog\n");
    tree.write("test.jsonl", r#"{"path": "videos/b.mp4", "label": "cat"}"#);
    let expected = ["videos/b.mp4 0=cat @test", "videos/a.mp4 1=dog @train"];
    assert_rows(Catalog::open(tree.path("")), &expected);
    tree.write("train.csv", "path,label\na.mp4,dog\n");
    assert_rows(Catalog::open(tree.path("")), &expected);
    tree.write("train.csv", "loss,label\n");
    assert_refused(Catalog::open(tree.path("")), &["train.csv", "video_files"]);
    tree.write("train_2.csv", "");
    assert_refused(Catalog::open(tree.path("")), &["`train.csv` and `train_2.csv` may each be"]);

    let others = ["train_log.txt", "eval_results.json", "best.pth.tar", "v/train_ride.txt", "v/test_drive.txt"];
    let tree = Tree::with(&[&others[..], &["v/a.mp4", "v/test_drive.mp4", "v/train_ride.mp4"]].concat());
    assert_eq!(Catalog::open(tree.path("")).unwrap().len(), 3);
    let tree = Tree::with(&["train/cat/a.mp4", "val/cat/b.mp4", "train.txt", "val.txt"]);
    assert_rows(Catalog::open(tree.path("")), &["train/cat/a.mp4 0=cat @train", "val/cat/b.mp4 0=cat @val"]);
}
