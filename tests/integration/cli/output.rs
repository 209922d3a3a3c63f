//! What reaches a pipe or a terminal.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{dataset, tch_video};
use crate::support::*;

#[test]
fn closed_pipes_change_no_exit_status() {
    let folder = dataset(&["good/a/single_frame.mp4", "bad/a/single_frame.mp4", "bad/a/text.mp4"]);
    let commands = [
        ("check data/bad", 1),
        ("check --json data/bad", 1),
        ("prepare data/bad out", 1),
        ("info data/bad/a/single_frame.mp4 data/bad/a/text.mp4", 1),
        ("check data/good", 0),
        ("list data/good", 0),
        ("list nowhere", 1),
        ("nonsense", 2),
    ];
    for (words, expected) in commands {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let mut command = Command::new(env!("CARGO_BIN_EXE_tch-video"));
        command.args(words.split(' ')).current_dir(folder.path()).stdout(closed()).stderr(closed());
        assert_eq!(command.status().unwrap().code(), Some(expected), "{words}");
    }
}

#[test]
fn control_characters_are_escaped_and_json_keeps_them() {
    const ODD: &str = "a\x1b[2J\t\n\r\x7f\u{9b}\u{202e}z";
    let folder = tempfile::tempdir().unwrap();
    let class = folder.path().join("data").join(ODD);
    fs::create_dir_all(&class).unwrap();
    fs::copy(corpus("single_frame.mp4"), class.join(format!("{ODD}.mp4"))).unwrap();
    fs::copy(corpus("text.mp4"), class.join(format!("{ODD}2.mp4"))).unwrap();
    let commands = [
        "list --json data".to_owned(),
        "check data".to_owned(),
        "prepare data out".to_owned(),
        "preview data --size 16x16 --frames 1".to_owned(),
        format!("info data/{ODD}/{ODD}.mp4 data/{ODD}/{ODD}2.mp4 {ODD}"),
        format!("clip data/{ODD}/{ODD}.mp4 --out {ODD}.npz"),
        format!("check data --tolerance {ODD}"),
    ];
    for words in commands {
        let (_, out, errors) = tch_video(folder.path(), &words);
        let printed = out + &errors;
        assert!(printed.contains(r"[2J\t\n\r\u007f\u009b\u202ez"), "{words:?}: {printed:?}");
        assert!(printed.chars().all(|it| it == '\n' || it == ' ' || it.is_ascii_graphic()), "{words:?}: {printed:?}");
    }
    let (_, columns, _) = tch_video(folder.path(), "list data");
    assert_eq!(columns.lines().map(|line| line.split('\t').count()).collect::<Vec<_>>(), [2, 2]);
    let (_, rows, _) = tch_video(folder.path(), "list --json data");
    let row: Value = serde_json::from_str(rows.lines().next().unwrap()).unwrap();
    assert!(row["path"].as_str().unwrap().ends_with(&format!("{ODD}/{ODD}.mp4")), "{row}");
}
