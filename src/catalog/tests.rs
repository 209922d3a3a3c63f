//! What only the rest of the crate sees.

use std::fs;

use super::paths::Location;
use super::*;
use crate::base::source::Source;

fn table(root: &str, text: &str) -> Catalog {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("list.csv"), text).unwrap();
    Catalog::from_table(folder.path().join("list.csv"), &TableOptions::new().root(root)).unwrap()
}

#[test]
fn the_fingerprint_is_pinned_and_ignores_the_mount_point() {
    let text = "path,label,start,end\na/x y.mp4,0,0.5,2\nb/z.mp4,1,,\n";
    for root in ["/mnt/one", "elsewhere", "s3://bucket/data", "https://user:secret@videos.invalid/data"] {
        assert_eq!(table(root, text).fingerprint(), 0x7656_c3f2_c44b_507b, "{root}");
    }
    let changes = [text.replace("0.5", "0.75"), text.replace("b/z", "b/w")];
    assert!(changes.iter().all(|changed| table("/data", changed).fingerprint() != table("/data", text).fingerprint()));
}

#[test]
fn paths_are_escaped_for_http_and_not_for_s3() {
    let join =
        |list: &str, path: &str| String::from_utf8(Location::new(list).parent().join(path).bytes().into()).unwrap();
    assert_eq!(
        join("https://u:p@h.invalid/d/l.txt?sig=a/b", "é #1?.mp4"),
        "https://u:p@h.invalid/d/%C3%A9%20%231%3F.mp4"
    );
    assert_eq!(join("s3://bucket/d/l.txt", "./a b%.mp4"), "s3://bucket/d/a b%.mp4");
    assert_eq!(join("s3://bucket/d/l.txt", "../../../v/x.mp4"), "s3://bucket/v/x.mp4");
}

#[test]
fn remoteness_and_the_label_kind_follow_the_selection() {
    let catalog = table("/data", "path,label,split\na.mp4,3,train\ns3://bucket/b.mp4,,test\n");
    let describe = |catalog: Catalog| (catalog.is_remote(), catalog.label_kind(), catalog.label(0));
    assert_eq!(describe(catalog.split("train").unwrap()), (false, LabelKind::Class, Label::Class(3)));
    assert_eq!(describe(catalog.split("test").unwrap()), (true, LabelKind::None, Label::None));
    assert!(catalog.shards().is_empty());
    assert!(!Catalog::from_entries([Entry::new(Source::from_bytes("a", []))]).unwrap().is_remote());
}

#[test]
fn members_are_read_in_place_and_grouped_by_shard() {
    let folder = tempfile::tempdir().unwrap();
    for (shard, names) in [("0.tar", ["a.mp4", "b.mp4"]), ("1.tar", ["c.mp4", "d.mp4"])] {
        let mut builder = tar::Builder::new(fs::File::create(folder.path().join(shard)).unwrap());
        for name in names {
            let mut header = tar::Header::new_gnu();
            header.set_size(name.len() as u64);
            builder.append_data(&mut header, name, name.as_bytes()).unwrap();
        }
        builder.finish().unwrap();
    }
    let catalog = Catalog::from_shards(folder.path().join("{0..1}.tar")).unwrap();
    assert_eq!(catalog.shards(), [0..2, 2..4]);
    let mut contents = [0; 16];
    let count = catalog.get(3).unwrap().source().open().unwrap().read_fully(0, &mut contents).unwrap();
    assert_eq!(&contents[..count], b"d.mp4");
    assert_eq!(catalog.filter(|entry| !entry.relative_path().ends_with("a.mp4")).shards(), [0..1, 1..3]);
}

#[test]
fn the_fingerprint_of_shards_ignores_their_stamps() {
    let fingerprint = |contents: &[u8]| {
        let mut builder = tar::Builder::new(Vec::new());
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        builder.append_data(&mut header, "a.mp4", contents).unwrap();
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("s.tar"), builder.into_inner().unwrap()).unwrap();
        Catalog::open(folder.path()).unwrap().fingerprint()
    };
    let of_the_path_alone = table("/data", "s/a.mp4").fingerprint();
    assert_eq!([fingerprint(b"one"), fingerprint(&[2; 999])], [of_the_path_alone; 2]);
}
