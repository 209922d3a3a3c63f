//! What `list --json` shows of an entry.

use std::fs;

use serde_json::{Value, json};

use super::tch_video;

#[test]
fn no_command_prints_or_draws_the_secrets_of_a_field() {
    let folder = super::dataset(&["single_frame.mp4"]);
    let mut pictures = Vec::new();
    for url in [
        "https://me:HUSH@host.invalid/a.mp4?X-Amz-Signature=HUSH",
        "https://you:HUSH2@host.invalid/a.mp4?X-Amz-Signature=HUSH2",
    ] {
        fs::write(folder.path().join("data/t.csv"), format!("path,source\nsingle_frame.mp4,{url}\n")).unwrap();
        let preview = "preview data/t.csv --size 16 --frames 1 --field source";
        for words in ["list --json data/t.csv", preview, &format!("{preview} --json")] {
            let (status, out, errors) = tch_video(folder.path(), words);
            assert!(status == 0 && out.contains("host.invalid/a.mp4"), "{out}{errors}");
            assert!(!(out + &errors).contains("HUSH"), "{words}");
        }
        pictures.push(fs::read(folder.path().join("preview.png")).unwrap());
    }
    assert!(pictures[0] == pictures[1]);
}

#[test]
fn fields_are_always_shown_and_the_rest_where_there_is_any() {
    let folder = tempfile::tempdir().unwrap();
    let caption = "NA\r\n\u{1b}[2J\u{202e}007 ";
    let full = json!({ "path": "a.mp4", "caption": caption, "t": 2, "b": [[0, 1, 2, 3, "cat"]], "s": [[0, 4, "nap"]], "r": "r.mp4" });
    fs::write(folder.path().join("t.jsonl"), format!("{full}\n{}", json!({ "path": "b.mp4" }))).unwrap();
    fs::write(folder.path().join("a.mp4"), "").unwrap();
    let columns = "{ moment = 't', boxes = 'b', segments = 's', videos.ref = { path = 'r', offset = 0.5 } }";
    fs::write(folder.path().join("datasets.toml"), format!("[datasets.d]\npath = 't.jsonl'\ncolumns = {columns}"))
        .unwrap();

    let (status, out, errors) = tch_video(folder.path(), "list --json d");
    assert!(status == 0 && errors.contains("2 of 2 videos are missing; the first is r.mp4"), "{errors}");
    assert!(!out.contains(['\u{1b}', '\u{202e}', '\r']));
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = json!([
        {
            "path": "a.mp4", "label": null, "class": null, "split": null, "start": null, "end": null,
            "fields": full,
            "moment": 2.0,
            "boxes": [{ "corners": [0.0, 1.0, 2.0, 3.0], "label": 0, "class": "cat" }],
            "segments": [{ "start": 0.0, "end": 4.0, "label": 1, "class": "nap" }],
            "videos": [{ "name": "ref", "path": "r.mp4", "offset": 0.5 }],
        },
        { "path": "b.mp4", "label": null, "class": null, "split": null, "start": null, "end": null, "fields": { "path": "b.mp4" } },
    ]);
    assert_eq!(json!(lines), expected);
}
