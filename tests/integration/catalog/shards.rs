use tch_video::{Catalog, ErrorKind};

use super::{Tree, assert_refused, assert_rows, open_text};

fn tar(members: &[(&str, &str)]) -> Vec<u8> {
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
