//! The line that says what was read.

use tch_video::{Catalog, Entry, Result};

use super::Tree;
use super::shards::tar;
use crate::support::logged;

/// The only line that was logged, without the dataset's name.
#[track_caller]
fn summary(open: impl FnOnce() -> Result<Catalog>) -> String {
    let (catalog, lines) = logged(open);
    catalog.unwrap();
    assert!(lines.len() == 1 && lines[0].starts_with("INFO: "), "{lines:?}");
    lines[0].splitn(3, ": ").last().unwrap().to_owned()
}

#[test]
fn a_table_names_its_columns() {
    let tree = Tree::with(&[]);
    let table = tree.write("t.csv", "File,Action,Subset\na.mp4,run,train\nb.mp4,sit,train\nc.mp4,,test\n");
    let columns = "fields `File`, `Action`, `Subset`; columns: path `File`, label `Action`, split `Subset`";
    assert_eq!(
        summary(|| Catalog::open(&table)),
        format!("3 videos, 2 classes, 1 row without a label; splits `test` (1), `train` (2); {columns}")
    );
    let train = format!("2 videos, 2 classes, 0 rows without a label; splits `train` (2); {columns}");
    assert_eq!(summary(|| Catalog::open(format!("{}:train", table.display()))), train);
    let file = tree.write("d.toml", "[datasets.d]\npath = 't.csv'");
    assert_eq!(summary(|| Catalog::from_toml(&file, "d", "train")), train);

    let table = tree.write("t.csv", "path,mos,start,end\na.mp4,1,0,1\na.mp4,2,1,2\n");
    assert!(summary(|| Catalog::from_list(&table)).starts_with("2 segments of 1 video, scores and no classes, 0 rows"));
}

#[test]
fn folders_and_shards_say_where_labels_came_from() {
    let tree = Tree::with(&["v/bus/day 1/1.mp4", "v/train/2.mp4"]);
    assert_eq!(
        summary(|| Catalog::from_folder(tree.path("v"))),
        "2 videos, 2 classes, 0 rows without a label; no splits; \
         classes from folders such as `bus`, not from those inside them, such as `day 1`"
    );
    let shard = tree.write("s.tar", tar(&[("a.mp4", ""), ("a.json", r#"{"class": 1}"#), ("b.mp4", "")]));
    assert_eq!(
        summary(|| Catalog::from_shards(&shard)),
        "2 videos, 2 classes, 1 row without a label; no splits; fields `class`; columns: label `class`"
    );
}

#[test]
fn names_stay_text_and_own_entries_are_not_announced() {
    let tree = Tree::with(&[]);
    let table = tree.write("t\n.jsonl", r#"{"path": "a.mp4", "split": "x\u001b[2J"}"#);
    assert!(!logged(|| Catalog::open(table)).1.concat().contains(char::is_control));
    assert_eq!(logged(|| Catalog::from_entries([Entry::new("a.mp4")])).1, [""; 0]);
}
