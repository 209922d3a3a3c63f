//! What `list --json` shows of an entry.

use std::fs;

use serde_json::{Value, json};

use super::tch_video;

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
            "fields": { "caption": caption },
            "moment": 2.0,
            "boxes": [{ "corners": [0.0, 1.0, 2.0, 3.0], "label": 0, "class": "cat" }],
            "segments": [{ "start": 0.0, "end": 4.0, "label": 1, "class": "nap" }],
            "videos": [{ "name": "ref", "path": "r.mp4", "offset": 0.5 }],
        },
        { "path": "b.mp4", "label": null, "class": null, "split": null, "start": null, "end": null, "fields": {} },
    ]);
    assert_eq!(json!(lines), expected);
}
