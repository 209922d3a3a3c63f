use serde_json::json;
use tch_video::{Catalog, ErrorKind, TableOptions};

use super::fields::fields;
use super::{Tree, assert_refused, assert_rows, open_text};

pub fn tar(members: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, contents) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        builder.append_data(&mut header, name, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn samples_follow_webdatasets_rules() {
    let long = format!("{}/c.mp4", "deep".repeat(40));
    let members = [
        ("__meta__/x.mp4", ""),
        ("v1.0/a.CLS", "2\n"),
        ("v1.0/._a.mp4", ""),
        ("v1.0/a.left.mp4", "video"),
        ("b.MP4", "video"),
        ("b.json", r#"{"caption": "hi", "label": 0}"#),
        (&long, "video"),
        ("d.jpg", ""),
    ];
    assert_rows(open_text("s.tar", tar(&members)), &["s/v1.0/a.left.mp4 2=2", "s/b.MP4 0=0", &format!("s/{long}")]);
    assert_rows(open_text("s.tar", tar(&[("a.json", r#"{"mos": 4}"#), ("a.mp4", "")])), &["s/a.mp4 4.0"]);
}

#[test]
fn patterns_and_folders_name_several_shards() {
    let tree = Tree::with(&[]);
    for (shard, class) in [("a/s-09.tar", "dog"), ("a/s-10.tar", "cat"), ("b/s-09.tar", "cat")] {
        tree.write(shard, tar(&[("k.cls", class), ("k.mp4", "")]));
    }
    for dataset in ["a/s-{09..10}.tar", "a"] {
        assert_rows(Catalog::open(tree.path(dataset)), &["s-09/k.mp4 1=dog", "s-10/k.mp4 0=cat"]);
    }
    assert_rows(Catalog::from_shards(tree.path("{b,a}/s-09.tar")), &["b/s-09/k.mp4 0=cat", "a/s-09/k.mp4 1=dog"]);
    let file = tree.write("d.toml", "[datasets.d.splits]\ntrain.path = 'a/s-{09..10}.tar'\nval.path = 'b/s-09.tar'");
    assert_rows(Catalog::from_toml(file, "d", "val"), &["b/s-09/k.mp4 0=cat @val"]);

    assert_eq!(Catalog::open(tree.path("a/s-{09..11}.tar")).unwrap_err().kind(), ErrorKind::NotFound);
    for (pattern, cause) in [("{0..9", "never closed"), ("{9..0}", "rising range"), ("{0..9999}{0..9999}", "million")] {
        assert_refused(Catalog::from_shards(tree.path(pattern)), &[cause]);
    }
}

#[test]
fn unusable_shards_say_why() {
    let whole = tar(&[("a.mp4", &"v".repeat(1000)), ("b.mp4", "video")]);
    for cut in [0, 700, 1536, 1600, 2560] {
        assert_refused(open_text("s.tar", &whole[..cut]), &["s.tar", "cut short"]);
    }
    assert_refused(open_text("s.tar.gz", b"\x1f\x8b\x08"), &["gzip"]);
    assert_refused(open_text("s.tar", [b'x'; 2048]), &["no valid tar header"]);
    assert_refused(open_text("s.tar", tar(&[("a.mp4", ""), ("a.MP4", "")])), &["a.MP4", "two members"]);
    assert_refused(open_text("s.tar", tar(&[("a.mp4", ""), ("b.mp4", ""), ("a.cls", "1")])), &["a.mp4", "--sort"]);
    assert_refused(open_text("s.tar", tar(&[("a.mp4", ""), ("a.json", "{")])), &["a.json", "line 1"]);
    assert_refused(open_text("s.tar", tar(&[("a.jpg", "")])), &["no videos"]);
}

#[test]
fn a_label_is_any_field_that_holds_a_class() {
    for (name, contents) in [
        ("a.label.cls", "2"),
        ("a.Verb.CLS", "2"),
        ("a.cls2", "2"),
        ("a.mp4.cls", "2"),
        ("a.label", "2"),
        ("a.class.txt", "2"),
        ("a.label.json", "2"),
        ("a.meta.json", r#"{"label": 2}"#),
    ] {
        let members = [("a.boxes.json", "[[1, 2]]"), ("a.mp4", ""), ("a.txt", "a caption"), (name, contents)];
        assert_rows(open_text("s.tar", tar(&members)), &["s/a.mp4 2=2"]);
    }
    assert_refused(open_text("s.tar", tar(&[("a.mp4", ""), ("b.mp4", ""), ("a.label.cls", "1")])), &["--sort"]);
}

#[test]
fn of_several_class_fields_the_user_names_one() {
    let tree = Tree::with(&[]);
    let shard = tree.write("s.tar", tar(&[("a.mp4", ""), ("a.noun.cls", "1"), ("a.verb.cls", "2")]));
    assert_refused(Catalog::open(shard), &["`noun`, `verb` could each be the label"]);
    let file = tree.write("d.toml", "[datasets.d]\npath = 's.tar'\ncolumns.label = 'verb'");
    assert_rows(Catalog::from_toml(file, "d", ""), &["s/a.mp4 2=2"]);
}

#[test]
fn names_with_dots_keep_their_own_labels() {
    let members = [
        ("cam 2.0.cls", "0"),
        ("cam 2.0.mp4", ""),
        ("cam 2.0.5.json", r#"{"label": 1}"#),
        ("cam 2.0.5.mp4", ""),
        ("cam 2.1.label.cls", "2"),
        ("cam 2.1.mp4", ""),
        ("cam 2.2.mp4", ""),
        ("pair.json", r#"{"label": 3}"#),
        ("pair.left.json", r#"{"fov": 90}"#),
        ("pair.left.mp4", ""),
        ("pair.right.json", r#"{"label": 4}"#),
        ("pair.right.mp4", ""),
    ];
    let expected = [
        "s/cam 2.0.mp4 0=0",
        "s/cam 2.0.5.mp4 1=1",
        "s/cam 2.1.mp4 2=2",
        "s/cam 2.2.mp4",
        "s/pair.left.mp4 3=3",
        "s/pair.right.mp4 4=4",
    ];
    assert_rows(open_text("s.tar", tar(&members)), &expected);
    assert_refused(open_text("s.tar", tar(&[("v.1.mp4", ""), ("v.2.cls", "1")])), &["`v.2.cls`", "dots"]);
    assert_refused(open_text("s.tar", tar(&[("v.1.json", "1"), ("w.mp4", ""), ("v.1.mp4", "")])), &["--sort"]);
}

#[test]
fn a_shard_that_is_replaced_gives_no_other_videos_frames() {
    let video = std::fs::read(crate::support::corpus("single_frame.mp4")).unwrap();
    let pack = |names: &[&str]| {
        let mut builder = tar::Builder::new(Vec::new());
        for name in names {
            let mut header = tar::Header::new_gnu();
            header.set_size(video.len() as u64);
            builder.append_data(&mut header, name, &video[..]).unwrap();
        }
        builder.into_inner().unwrap()
    };
    for (repacked, is_renamed) in [(&["b.mp4", "a.mp4"][..], true), (&["b.mp4", "a.mp4"], false), (&["b.mp4"], false)] {
        let tree = Tree::with(&[]);
        let shard = tree.write("s.tar", pack(&["a.mp4", "b.mp4"]));
        std::fs::File::open(&shard).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let catalog = Catalog::open(&shard).unwrap();
        let open =
            |catalog: &Catalog, index| tch_video::EncodedVideo::open(catalog.get(index).unwrap().source()).map(drop);
        open(&catalog, 1).unwrap();

        let written = tree.write(if is_renamed { "new" } else { "s.tar" }, pack(repacked));
        std::fs::rename(written, &shard).unwrap();
        for stale in [&catalog, &Catalog::from_entries(catalog.iter()).unwrap()] {
            assert_eq!([0, 1].map(|index| open(stale, index).unwrap_err().kind()), [ErrorKind::Changed; 2]);
        }
        open(&Catalog::open(&shard).unwrap(), 0).unwrap();
    }
}

#[test]
fn a_samples_keys_get_their_roles_as_columns_do_but_for_times() {
    let tree = Tree::with(&[]);
    let json = r#"{"split": "val", "start": 5, "end": 9, "motion": NaN, "label": 1}"#;
    let shard = tree.write("s.tar", tar(&[("a.action.json", "[0.5]"), ("a.json", json), ("a.mp4", "")]));
    assert_rows(Catalog::open(&shard), &["s/a.mp4 1=1 @val"]);
    assert_eq!(
        fields(Catalog::open(&shard)),
        json!([{ "action": [0.5], "label": 1, "split": "val", "start": 5, "end": 9 }])
    );
    let cut = TableOptions::new().segment_columns("start", "end");
    assert_rows(Catalog::open_with(&shard, &cut), &["s/a.mp4 1=1 5.0..9.0 @val"]);
    assert_eq!(Catalog::open(tree.path("*.tar")).unwrap().len(), 1);
    assert_eq!(Catalog::open(tree.path("t*.tar")).unwrap_err().kind(), ErrorKind::NotFound);
}
