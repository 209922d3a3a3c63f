//! Boxes, labelled segments, moments and named videos.

use serde_json::json;
use tch_video::{Catalog, Entry, Label, LabeledBox, LabeledSegment, Result, Source, TableOptions};

use super::fields::fields;
use super::{Tree, assert_refused, assert_rows, open_text};

/// Each entry's moment, boxes and segments, with class names for ids.
#[track_caller]
pub fn annotations(catalog: &Catalog) -> Vec<String> {
    let names = |classes: &[usize]| classes.iter().map(|&id| &*catalog.classes()[id]).collect::<Vec<_>>().join("+");
    let describe = |entry: Entry| {
        let mut parts: Vec<String> = entry.moment().map(|moment| format!("at {moment}")).into_iter().collect();
        parts.extend(entry.boxes().iter().map(|it| format!("{:?} {}", it.corners, names(it.label.classes()))));
        parts.extend(
            entry.labeled_segments().iter().map(|it| format!("{}-{} {}", it.start, it.end, names(&[it.class]))),
        );
        parts.join("; ")
    };
    catalog.iter().map(describe).collect()
}

/// Each entry's named videos, as `name=file@offset`.
fn videos(catalog: &Catalog) -> Vec<String> {
    let of_entry = |entry: Entry| {
        let file = |source: &Source| source.name().rsplit('/').next().unwrap().to_owned();
        let videos = entry.videos().iter().map(|it| format!("{}={}@{}", it.name, file(&it.source), it.offset_sec));
        videos.collect::<Vec<_>>().join(" ")
    };
    catalog.iter().map(of_entry).collect()
}

fn described(columns: &str, table: &str) -> Result<Catalog> {
    let tree = Tree::with(&[]);
    tree.write("t.txt", table);
    Catalog::from_toml(
        tree.write("d.toml", format!("[datasets.d]\npath = 't.txt'\ncolumns = {{ {columns} }}")),
        "d",
        "",
    )
}

#[test]
fn own_entries_keep_their_annotations_under_new_class_names() {
    let labels = [Label::Class(2), Label::Classes(vec![1, 0]), Label::Score(3.0), Label::None];
    let memory = Source::from_bytes("upload", vec![0u8]);
    let entry = Entry::new("a.mp4")
        .with_label(Label::Score(0.5))
        .with_moment(1.5)
        .with_relative_boxes(labels.map(|label| LabeledBox::new([0.0, 0.25, 0.5, 1.0], label)))
        .with_labeled_segments([LabeledSegment::new(0.0, 2.0, 3)])
        .with_video("side", "old.mp4", 0.0)
        .with_video("side", &memory, -1.0);
    let catalog = Catalog::from_entries([Entry::new("b.mp4"), entry]).unwrap();
    assert_eq!(catalog.classes(), ["0", "1", "2", "3"]);
    assert_refused(catalog.with_classes(["a", "b", "c"]), &["a.mp4", "`3` is not among"]);

    let reordered = catalog.with_classes(["a", "b", "c", "d"]).unwrap().with_classes(["d", "c", "b", "a"]).unwrap();
    let entry = reordered.get(1).unwrap();
    let labels: Vec<Label> = entry.boxes().iter().map(|it| it.label.clone()).collect();
    assert_eq!(labels, [Label::Class(1), Label::Classes(vec![2, 3]), Label::Score(3.0), Label::None]);
    assert_eq!(entry.labeled_segments(), [LabeledSegment::new(0.0, 2.0, 0)]);
    assert_eq!((entry.label(), entry.moment(), entry.has_relative_boxes()), (&Label::Score(0.5), Some(1.5), true));
    assert_eq!((videos(&reordered), &entry.videos()[0].source), (vec!["".into(), "side=upload@-1".into()], &memory));
}

#[test]
fn impossible_annotations_are_named() {
    let entry = || Entry::new("a.mp4");
    let boxes = |corners| [LabeledBox::new(corners, Label::None)];
    for (entry, cause) in [
        (entry().with_boxes(boxes([50.0, 50.0, 20.0, 30.0])), "x1 <= x2"),
        (entry().with_boxes(boxes([0.0, 0.0, f64::INFINITY, 1.0])), "x1 <= x2"),
        (entry().with_relative_boxes(boxes([0.0, 0.0, 20.0, 30.0])), "between 0 and 1"),
        (entry().with_labeled_segments([LabeledSegment::new(2.0, 1.0, 0)]), "start < end"),
        (entry().with_labeled_segments([LabeledSegment::new(0.0, 1.0, usize::MAX)]), "whole number"),
        (entry().with_moment(f64::NAN), "moment"),
        (entry().with_segment(0.0, 1.0).with_moment(2.0), "outside the segment"),
        (entry().with_video("", "b.mp4", 0.0), "empty"),
        (entry().with_video("b", "b.mp4", f64::NAN), "offset"),
    ] {
        assert_refused(Catalog::from_entries([entry]), &["a.mp4", cause]);
    }
}

#[test]
fn boxes_and_segments_are_json_in_named_columns_and_share_the_classes() {
    let columns = "boxes = 'b', segments = 's', moment = 't'";
    let csv = r#"path,label,t,b,s
a.mp4,park,00:01.5,"[[1, 2, 3, 4, ""dog""], [0, 0, 9, 9]]","[[0, 2.5, ""bark""]]"
b.mp4,,,"[{""corners"": [1, 1, 2, 2], ""label"": [""dog"", ""cat""]}]",
"#;
    let jsonl = r#"{"path": "a.mp4", "label": "park", "t": 1.5, "b": [[1, 2, 3, 4, "dog"], {"corners": [0, 0, 9, 9]}], "s": [{"start": 0, "end": "00:02.5", "label": "bark"}]}
{"path": "b.mp4", "b": [[1, 1, 2, 2, ["cat", "dog"]]], "s": []}"#;
    for table in [csv, jsonl] {
        let catalog = described(columns, table).unwrap();
        let expected =
            ["at 1.5; [1.0, 2.0, 3.0, 4.0] dog; [0.0, 0.0, 9.0, 9.0] ; 0-2.5 bark", "[1.0, 1.0, 2.0, 2.0] cat+dog"];
        assert_eq!(annotations(&catalog), expected);
        assert_eq!(catalog.field_names(), ["path", "label", "t", "b", "s"]);
        assert_rows(Ok(catalog), &["a.mp4 3=park", "b.mp4"]);
    }
    let unnamed = open_text("t.jsonl", r#"{"path": "a.mp4", "boxes": [[5, 5, 1, 1]]}"#);
    assert_eq!(fields(unnamed), json!([{ "boxes": [[5, 5, 1, 1]] }]));

    for (more, cause) in [
        (r#""b": [1, 2, 3, 4]"#, "`1` is not a box"),
        (r#""b": "none""#, "not a JSON array of boxes"),
        (r#""s": [[0, 1]]"#, "not a segment"),
        (r#""s": [[0, 1, ["a", "b"]]]"#, "needs one class"),
        (r#""label": 3, "b": [[0, 0, 1, 1, "cat"]]"#, "all as names or all as numbers"),
    ] {
        let table =
            format!("{{\"path\": \"a.mp4\", \"b\": null, \"s\": null, \"t\": null}}\n{{\"path\": \"b.mp4\", {more}}}");
        assert_refused(described(columns, &table), &["t.txt: line 2", cause]);
    }
}

#[test]
fn hugging_faces_file_name_columns_give_named_videos() {
    let tree = Tree::with(&["a.mp4", "l.mp4", "r.mp4"]);
    let text =
        "sound_file_name,left_file_name,right_file_name\na.wav,l.mp4,r.mp4\nb.wav,a.mp4,gone.mp4\nc.wav,a.mp4,\n";
    tree.write("metadata.csv", text);
    let catalog = Catalog::open(tree.path("")).unwrap();
    assert_eq!(videos(&catalog), ["left=l.mp4@0 right=r.mp4@0", "left=a.mp4@0 right=gone.mp4@0", "left=a.mp4@0"]);
    assert_eq!(catalog.video_names(), ["left", "right"]);
    assert_eq!(catalog.field_names(), ["sound_file_name", "left_file_name", "right_file_name"]);
    assert_eq!(catalog.missing(), [1]);
    assert_rows(Ok(catalog), &["l.mp4", "a.mp4", "a.mp4"]);

    assert_eq!(videos(&open_text("t.csv", "file_name,ref_file_name\na.mp4,b.mp4\n").unwrap()), ["ref=b.mp4@0"]);
    let other_convention = open_text("t.csv", "path,original_file_name\na.mp4,IMG_1.mov\n");
    assert_eq!(fields(other_convention), json!([{ "original_file_name": "IMG_1.mov" }]));
}

#[test]
fn a_named_video_has_a_fixed_offset_or_a_column_of_them() {
    let table = "path,ref,wrist,lag\na.mp4,r.mp4,w.mp4,-00:01.5\n";
    let expected = ["reference=r.mp4@2 wrist=w.mp4@-1.5"];
    let columns = "videos = { reference = { path = 'ref', offset = 2 }, wrist = { path = 'wrist', offset = 'lag' } }";
    assert_eq!(videos(&described(columns, table).unwrap()), expected);
    let options = TableOptions::new().video_column("reference", "ref").video_offset("reference", 2.0);
    let options = options.video_column("wrist", "wrist").video_offset_column("wrist", "lag");
    let catalog = Catalog::from_table(Tree::with(&[]).write("t.csv", table), &options).unwrap();
    assert_eq!(videos(&catalog), expected);

    assert_eq!(videos(&described("videos.r = 'ref'", table).unwrap()), ["r=r.mp4@0"]);
    assert_refused(described("videos.r = 'rfe'", table), &["no column `rfe`"]);
    assert_refused(described("videos.r = { path = 'ref', ofset = 1 }", table), &["line 3", "`offset`"]);
    assert_refused(described(columns, &table.replace("-00:01.5", "")), &["line 2", "no offset"]);
}
