//! Paths that were meant as something else.

use tch_video::{EncodedVideo, Entry, LeRobotOptions, Preparation, TableOptions};

use super::*;

#[test]
fn a_tilde_a_pattern_or_a_hub_name_is_called_that_wherever_a_path_goes() {
    let tree = Tree::with(&["videos/a.mp4"]);
    let pattern = tree.path("videos/*.mp4").display().to_string();
    for (path, cause) in [
        ("~/videos", "expands `~`"),
        ("~/videos/a.mp4", "expands `~`"),
        ("~/clips.csv", "expands `~`"),
        (&pattern, "a pattern is taken only"),
        ("lerobot/droid_1.0.1", "Hugging Face hub"),
        ("hf://datasets/lerobot/pusht", "Hugging Face hub"),
    ] {
        assert_refused(Catalog::open(path), &[cause]);
        assert_refused(Catalog::open_with(path, &TableOptions::new()), &[cause]);
        assert_refused(Catalog::from_folder(path), &[cause]);
        assert_refused(Catalog::from_video_files(path), &[cause]);
        assert_refused(Catalog::from_list(path), &[cause]);
        assert_refused(Catalog::from_table(path, &TableOptions::new()), &[cause]);
        assert_refused(Catalog::from_shards(path), &[cause]);
        if cfg!(feature = "parquet") {
            assert_refused(Catalog::from_lerobot(path, &LeRobotOptions::new()), &[cause]);
        }
        let error = EncodedVideo::open(path).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_refused(Catalog::open("~/videos:train"), &["expands `~`"]);
    assert_refused(Catalog::from_toml("~/datasets.toml", "a", ""), &["expands `~`"]);
    let table = tree.write("clips.csv", "path\na.mp4\n");
    assert_refused(Catalog::from_table(table, &TableOptions::new().root("~/videos")), &["expands `~`"]);
    assert_refused(Catalog::from_entries([Entry::new("~/a.mp4")]), &["expands `~`"]);
    let error = Preparation::new().run(&Catalog::open(tree.path("videos")).unwrap(), "~/copies").unwrap_err();
    assert!(error.to_string().contains("expands `~`"), "{error}");
}

#[test]
fn a_file_that_has_such_a_name_opens_and_an_ordinary_absence_gets_no_advice() {
    let tree = Tree::with(&["a*b/~/clip.mp4"]);
    assert_rows(Catalog::open(tree.path("a*b/~")), &["clip.mp4"]);
    for path in ["tests/nothing", "nothing/a.csv"] {
        assert!(!Catalog::open(path).unwrap_err().message().contains("hub"), "{path}");
    }
}
