//! Input that is too large, and what messages show of it.

use tch_video::{Catalog, ErrorKind, Result};

use super::shards::tar;
use super::{Tree, assert_refused, open_text};

#[track_caller]
fn assert_over_limit(catalog: Result<Catalog>, fragment: &str) {
    let error = catalog.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
    assert!(error.message().contains(fragment) && error.message().len() < 200, "{error}");
}

#[test]
fn an_overlong_row_is_refused_in_every_format() {
    let long = "x,".repeat(8 << 20) + "y";
    assert_over_limit(open_text("l.txt", &long), "line 1: the line is over 16 MiB");
    // In UTF-16, one byte of this character is that of a line feed.
    let utf16 = [&b"\xff\xfe"[..], &b"\x0a\x4e".repeat(6 << 20)].concat();
    assert_over_limit(open_text("l.txt", utf16), "line 1: the line is over 16 MiB");
    assert_over_limit(open_text("l.csv", format!("path,label\r\na.mp4,1\r\n{long}\r\n")), "line 3");
    assert_over_limit(open_text("l.json", format!(r#"[{{"path": "{long}"}}]"#)), "line 1: the JSON object");
    assert_over_limit(open_text("l.jsonl", format!("{{\"path\": \"a.mp4\"}}\n{{\"a\": \"{long}\"}}")), "line 2");
    assert_over_limit(open_text("s.tar", tar(&[("a.mp4", ""), ("a.cls", &long[..2 << 20])])), "`a.cls`");

    let tree = Tree::with(&["a.mp4"]);
    let file = tree.write("d.toml", "[datasets.d]\npath = 'a.mp4'\nclasses = 'big'");
    let big = tree.write("big", "");
    std::fs::File::options().write(true).open(&big).unwrap().set_len(200_000_000).unwrap();
    assert_over_limit(Catalog::from_toml(file, "d", ""), "32 MiB");
    assert_over_limit(Catalog::from_toml(big, "d", ""), "32 MiB");
    assert_refused(open_text("l.txt", "a".repeat(1 << 16) + ".mp4"), &["line 1", "64 KiB"]);
}

#[test]
fn large_files_of_ordinary_rows_open() {
    let caption = "wörd ".repeat(333);
    let objects: Vec<String> = (0..9000).map(|id| format!(r#"{{"path": "{id}.mp4", "text": "{caption}"}}"#)).collect();
    assert_eq!(open_text("l.json", format!("[{}]", objects.join(","))).unwrap().len(), 9000);
    let lines: String = (0..9000).map(|id| format!("{id}.mp4,{caption}\r")).collect();
    assert_eq!(open_text("l.csv", format!("path,text\r{lines}")).unwrap().len(), 9000);
    let boxes = "[1.5,2],".repeat(100_000);
    assert_eq!(open_text("l.jsonl", format!(r#"{{"path": "a.mp4", "boxes": [{boxes}0]}}"#)).unwrap().len(), 1);
}

#[test]
fn messages_show_little_and_no_secrets() {
    let tree = Tree::with(&[]);
    for value in ["https://me:secret@h.invalid/a?key=secret", "h.invalid/a?key=secret", &("x".repeat(5000) + "secret")]
    {
        let toml = |text: String| Catalog::from_toml(tree.write("d.toml", text), "d", "");
        for failed in [
            open_text("l.csv", format!("path,score\na.mp4,{value}")),
            open_text("l.csv", format!("label,{value}\n1,2")),
            open_text("s.tar", tar(&[("a.mp4", ""), ("a.cls", &format!("{{{value}"))])),
            toml(format!("[datasets.d]\nfold = '{value}'")),
            toml(format!("[datasets.d]\nformat = '{value}'")),
            toml(format!("[datasets.d]\nloader.mode = '{value}'")),
            toml(format!("[datasets.d]\n'{value}' = 1")),
            toml(format!("datasets = '{value}'")),
            toml("[datasets.d]\npath = 'https://me:a$secret@h.invalid/l.csv'".to_owned()),
        ] {
            let message = failed.unwrap_err().message().to_owned();
            assert!(!message.contains("secret") && message.len() < 500, "{message}");
        }
    }
}
