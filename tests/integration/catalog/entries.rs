use tch_video::{Catalog, Entry, Label, Source};

use super::{Tree, assert_refused, assert_rows, open_text};

#[test]
fn entries_keep_their_sources_labels_and_segments() {
    let memory = Source::from_bytes("../upload", vec![0u8]);
    let entries = [
        Entry::new("/data/a/1.mp4").with_label(Label::Class(1)).with_segment(1.0, 2.5),
        Entry::new(&memory).with_label(Label::Classes(vec![2, 0])),
        Entry::new("/data/b/2.mp4"),
    ];
    let catalog = Catalog::from_entries(entries).unwrap();
    assert_eq!(*catalog.get(1).unwrap().source(), memory);
    assert!(catalog.get(3).is_none());
    assert_eq!(catalog.missing(), [0, 2]);
    assert_rows(Ok(catalog), &["a/1.mp4 [1] 1.0..2.5", "upload [0, 2]", "b/2.mp4"]);
    assert!(Catalog::from_entries([]).unwrap().is_empty());
}

#[test]
fn impossible_entries_are_named() {
    let labelled = |label| Entry::new("a.mp4").with_label(label);
    for (entries, cause) in [
        (vec![labelled(Label::Class(0)), labelled(Label::Score(1.0))], "both classes and scores"),
        (vec![labelled(Label::Score(f64::NAN))], "finite"),
        (vec![labelled(Label::Class(usize::MAX))], "whole number"),
        (vec![Entry::new("a.mp4").with_segment(1.0, f64::NAN)], "start < end"),
    ] {
        assert_refused(Catalog::from_entries(entries), &["a.mp4", cause]);
    }
}

#[test]
fn class_names_label_numbers_and_reorder_names() {
    let numbered = open_text("l.txt", "a.mp4 1").unwrap();
    assert_rows(numbered.with_classes(["cat", "dog", "eel"]), &["a.mp4 1=dog"]);
    assert_refused(numbered.with_classes(["cat"]), &["a.mp4", "start at 0"]);
    assert_rows(numbered.with_classes(["cat", "cat"]), &["a.mp4 1=cat"]);

    let named = open_text("l.txt", "a.mp4 air_guitar\nb.mp4 dog").unwrap();
    assert_rows(named.with_classes(["dog", "Air guitar"]), &["a.mp4 1=Air guitar", "b.mp4 0=dog"]);
    let dogs = named.filter(|entry| *entry.label() == Label::Class(1));
    assert_rows(dogs.with_classes(["dog"]), &["b.mp4 0=dog"]);
    assert_rows(Ok(dogs), &["b.mp4 1=dog"]);
}

#[test]
fn missing_files_are_found_in_order() {
    let tree = Tree::with(&["0.mp4", "2500.mp4"]);
    let catalog = Catalog::from_entries((0..5000).map(|index| Entry::new(tree.path(format!("{index}.mp4")))));
    assert_eq!(catalog.unwrap().missing(), (1..5000).filter(|&index| index != 2500).collect::<Vec<_>>());
}

#[test]
fn labels_serialise_without_a_tag() {
    let labels = [Label::None, Label::Class(1), Label::Classes(vec![1, 2]), Label::Score(0.5)];
    assert_eq!(serde_json::to_string(&labels).unwrap(), "[null,1,[1,2],0.5]");
}
