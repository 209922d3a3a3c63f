//! Fields, boxes, labelled segments, moments and named videos come back from a prepared folder.

use std::fs;
use std::path::Path;

use rand::RngExt;
use tch_video::{
    Bucket, Catalog, ClipDataset, EncodedVideo, Entry, Field, Label, LabeledBox, LabeledSegment, Mode, Preparation,
};

use super::{files_in, made, prepare, table, write_tiny};
use crate::support::{corpus, difference, open, random, read_all};

/// All but the paths.
pub fn samples(catalog: &Catalog) -> Vec<String> {
    let sample = |it: Entry| {
        let videos: Vec<_> = it.videos().iter().map(|video| (&video.name, video.offset_sec)).collect();
        let annotations = (it.boxes(), it.has_relative_boxes(), it.labeled_segments(), it.moment());
        format!("{:?} {:?} {annotations:?} {videos:?} {}", it.label(), it.fields(), it.origin())
    };
    catalog.iter().map(sample).collect()
}

/// What `tests/stored/prepared_2_samples` was made from.
pub fn full_catalog(folder: &Path) -> Catalog {
    let mut random = random(0);
    let paths = ["one/a.y4m", "two/a.y4m", "other/side.y4m"].map(|name| folder.join(name));
    paths.iter().enumerate().for_each(|(number, path)| write_tiny(path, number));
    let labels = [Label::Class(1), Label::Classes(vec![0]), Label::Score(2.0), Label::None];
    let first = Entry::new(&paths[0])
        .with_field("caption", " 007\r\n\u{feff}\"NA\" ")
        .with_field("label", "42")
        .with_field("path", i64::MAX)
        .with_field("state", (0..8).map(|_| random.random::<f64>()).collect::<Vec<_>>())
        .with_field("mixed", [Field::Float(1.0), Field::Bool(true), Field::Float(f64::NAN), "{}".into()])
        .with_boxes(labels.map(|label| LabeledBox::new([0.1, 2.0, 15.5, 16.0], label)))
        .with_video("own", &paths[0], 0.0)
        .with_video("side", &paths[2], -0.1);
    let second = Entry::new(&paths[1])
        .with_label(Label::Class(0))
        .with_moment(random.random_range(0.0..0.3))
        .with_relative_boxes([LabeledBox::new([0.0, 0.1, 0.7, 1.0], Label::Class(0))])
        .with_labeled_segments([LabeledSegment::new(0.1, random.random_range(0.2..0.3), 1)]);
    let named = |entries: Vec<Entry>, classes: [&str; 2]| {
        Catalog::from_entries(entries).unwrap().with_classes(classes).unwrap()
    };
    Catalog::concat([
        named(vec![first], ["1", "cat"]),
        named(vec![second.clone(), second.with_moment(0.0)], ["dog", "cat"]),
    ])
    .unwrap()
}

#[test]
fn everything_reads_back_and_a_second_run_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = full_catalog(folder.path());
    assert_eq!(prepare(&catalog, &out), [true; 3]);
    let copies = Catalog::open(&out).unwrap();
    assert_eq!((samples(&copies), copies.classes()), (samples(&catalog), catalog.classes()));
    let [copy, original] = [&copies, &catalog].map(|catalog| catalog.get(0).unwrap());
    assert_eq!(&copy.videos()[0].source, copy.source());
    assert!(copy.videos()[1].source.path().unwrap().starts_with(&out));
    let [copy, original] = [copy, original].map(|entry| read_all(&mut open(&entry.videos()[1].source, 1)).video);
    assert!(difference(&copy, &original).1 <= 2.0);

    let before = files_in(&out);
    assert!(!prepare(&catalog, &out).contains(&true) && files_in(&out) == before);
}

#[test]
fn boxes_in_pixels_follow_the_size_of_their_copy() {
    let out = tempfile::tempdir().unwrap();
    let video = EncodedVideo::open(corpus("single_frame.mp4")).unwrap();
    let [width, height] = [video.width(), video.height()].map(|side| side as f64);
    let whole = |right, bottom| [LabeledBox::new([0.0, 0.0, right, bottom], Label::None)];
    let entry = |split| Entry::new(corpus("single_frame.mp4")).with_split(split);
    let entries = [entry("train").with_boxes(whole(width, height)), entry("val").with_relative_boxes(whole(1.0, 1.0))];
    let catalog = Catalog::from_entries(entries).unwrap();
    // The later runs are not given the row with pixels, but make its copy again.
    for (part, short_side) in
        [(catalog.clone(), 50), (catalog.split("val").unwrap(), 32), (catalog.split("val").unwrap(), 999)]
    {
        made(Preparation::new().short_side(short_side), &part, out.path());
        let copies: Vec<Entry> = Catalog::open(out.path()).unwrap().iter().collect();
        let copy = EncodedVideo::open(copies[0].source()).unwrap();
        let [.., right, bottom] = copies[0].boxes()[0].corners;
        assert!((right - copy.width() as f64).abs() + (bottom - copy.height() as f64).abs() < 1e-9, "{right} {bottom}");
        assert_eq!(copies[1].boxes(), whole(1.0, 1.0));
    }
}

#[test]
fn corrected_captions_replace_the_old_ones_and_the_users_keys_stay() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    prepare(&table(folder.path(), "t.csv", "path,caption\na.y4m,one\na.y4m,tow\n"), &out);
    let rows = fs::read_to_string(out.join("metadata.jsonl")).unwrap();
    fs::write(out.join("metadata.jsonl"), rows.replace("{\"file_name", "{\"mine\": 1, \"file_name")).unwrap();
    prepare(&table(folder.path(), "t.csv", "path,caption\na.y4m,two\na.y4m,one\n"), &out);
    prepare(&table(folder.path(), "t.csv", "path,label\na.y4m,\n"), &out);
    let shown = |entry: Entry| format!("{:?}", ["caption", "mine"].map(|name| entry.field(name)));
    let fields: Vec<String> = Catalog::open(&out).unwrap().iter().map(shown).collect();
    assert_eq!(fields, ["two", "one"].map(|it| format!(r#"[Some(Text("{it}")), Some(Integer(1))]"#)));
}

#[test]
fn a_row_needs_all_its_videos_and_fields() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "t.csv", "file_name,ref_file_name\na.y4m,gone.y4m\nb.y4m,a.y4m\n");
    assert_eq!(Preparation::new().run(&catalog, &out).unwrap().failures.len(), 1);
    let copies = Catalog::open(&out).unwrap();
    assert_eq!((copies.len(), copies.missing()), (1, vec![]));

    let endless = Catalog::from_entries([catalog.get(1).unwrap().with_field("range", [f64::INFINITY])]).unwrap();
    assert!(Preparation::new().run(&endless, &out).unwrap_err().message().contains("`range` is infinite"));
}

#[test]
fn buckets_go_by_the_size_of_a_copy_while_its_fields_stay() {
    let out = tempfile::tempdir().unwrap();
    let entry = Entry::new(corpus("single_frame.mp4")).with_field("frames", 1);
    let described = entry.clone().with_field("Width", 160).with_field("height", 96).with_split("train");
    let catalog = Catalog::from_entries([described, entry.with_split("val")]).unwrap();
    let buckets = [Bucket::new(1, (160, 96), 1), Bucket::new(1, (80, 48), 1), Bucket::new(1, (40, 24), 1)];
    // The later runs are not given the row with a size, but make its copy again.
    let val = catalog.split("val").unwrap();
    for (part, short_side, bucket) in [(&catalog, 48, 1), (&val, 30, 2), (&val, 999, 0)] {
        made(Preparation::new().short_side(short_side), part, out.path());
        let copies = Catalog::open(out.path()).unwrap();
        assert_eq!(samples(&copies), samples(&catalog));
        for copies in [Catalog::from_entries(copies.iter()).unwrap(), copies] {
            let dataset = ClipDataset::builder(copies).mode(Mode::Training).buckets(buckets).build().unwrap();
            assert_eq!([0, 1].map(|entry| dataset.bucket_of(entry)), [Some(buckets[bucket]); 2]);
        }
    }
}
