//! Columns as fields.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tch_video::{Catalog, ClipDataset, Entry, Field, Frames, Label, Mode, Result, TableOptions};

use super::shards::tar;
use super::{Tree, assert_refused, assert_rows, open_text};
use crate::support::random;

/// All but those of the column `path`, which most tables here have.
#[track_caller]
pub fn fields(catalog: Result<Catalog>) -> Value {
    let others = |entry: Entry| {
        let fields = entry.fields().iter().filter(|(name, _)| *name != "path");
        Value::Object(fields.map(|(name, field)| (name.to_owned(), json!(field))).collect())
    };
    catalog.unwrap().iter().map(others).collect()
}

/// The values of a CSV column `x` with these cells.
fn column(cells: &[&str]) -> Value {
    let rows: String = cells.iter().map(|cell| format!("a.mp4,\"{}\"\n", cell.replace('"', "\"\""))).collect();
    open_text("t.csv", format!("path,x\n{rows}")).unwrap().iter().map(|entry| json!(entry.field("x"))).collect()
}

fn awkward_caption(random: &mut impl RngExt, most_pieces: usize) -> String {
    const PIECES: [&str; 23] = [
        "NA",
        "007",
        "1e5",
        "42",
        "null",
        " ",
        "\t",
        "\n",
        "\r\n",
        "\r",
        "\"",
        "'",
        "“",
        ",",
        ";",
        "#",
        "```",
        "\\",
        "é",
        "日本",
        "x\u{feff}",
        "[1]",
        "\x1b[31m",
    ];
    (0..random.random_range(0..most_pieces)).map(|_| *PIECES.choose(random).unwrap()).collect()
}

fn delimited(captions: &[String], separator: u8, terminator: csv::Terminator) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).terminator(terminator).from_writer(Vec::new());
    writer.write_record(["caption", "path"]).unwrap();
    for (number, caption) in captions.iter().enumerate() {
        writer.write_record([caption, &format!("{number}.mp4")]).unwrap();
    }
    writer.into_inner().unwrap()
}

fn objects(captions: &[String]) -> Vec<String> {
    captions
        .iter()
        .enumerate()
        .map(|(number, it)| json!({ "path": format!("{number}.mp4"), "caption": it }).to_string())
        .collect()
}

fn captions_in(name: &str, contents: impl AsRef<[u8]>) -> Vec<String> {
    let catalog = open_text(name, contents).unwrap();
    catalog.iter().map(|entry| entry.field("caption").unwrap().as_str().unwrap().to_owned()).collect()
}

#[test]
fn captions_are_kept_exactly_in_every_format() {
    for seed in 0..40 {
        let mut random = random(seed);
        let captions: Vec<String> = (0..random.random_range(1..8)).map(|_| awkward_caption(&mut random, 4)).collect();
        for separator in *b",\t;" {
            assert_eq!(captions_in("t.csv", delimited(&captions, separator, csv::Terminator::CRLF)), captions);
        }
        assert_eq!(captions_in("t.jsonl", objects(&captions).join("\n")), captions);
        assert_eq!(captions_in("t.json", format!("[{}]", objects(&captions).join(",\r\n"))), captions);
    }
}

#[test]
fn a_caption_that_only_starts_with_a_quote_keeps_it() {
    let captions = ["\"Hi\", he said", "\"a\" and \"b\"", "5\" nails", "'single'"];
    let rows: String = captions.iter().map(|caption| format!("\"a.mp4\"\t{caption}\r\n")).collect();
    assert_eq!(captions_in("t.tsv", format!("path\tcaption\n{rows}")), captions);
}

#[test]
fn rows_that_straddle_the_pieces_of_a_large_file_are_whole_and_keep_their_lines() {
    let mut random = random(1);
    let kinds: Vec<String> = (0..50).map(|_| awkward_caption(&mut random, 900)).collect();
    let captions: Vec<String> = (0..4500).map(|_| kinds.choose(&mut random).unwrap().clone()).collect();
    let table = delimited(&captions, b',', csv::Terminator::CRLF);
    assert!(table.len() > 4 << 20);
    assert!(captions_in("t.csv", &table) == captions);
    assert!(captions_in("t.json", format!("[{}]", objects(&captions).join(","))) == captions);

    let text = String::from_utf8(table).unwrap() + "x,\r\n";
    let line = text.replace("\r\n", "\n").matches(['\n', '\r']).count();
    assert_refused(open_text("t.csv", text), &[&format!("line {line}: the path is empty")]);
    assert_refused(open_text("t.jsonl", objects(&captions).join("\n") + "\n{"), &["line 4501", "malformed"]);
}

#[test]
fn a_whole_column_has_one_type() {
    assert_eq!(column(&["1", "", "-9007199254740993"]), json!([1, null, -9007199254740993i64]));
    assert_eq!(column(&["1", " 2.5", "1e5"]), json!([1.0, 2.5, 1e5]));
    assert_eq!(column(&["[1, 2]", "", "[[0.1], \"a\"]"]), json!([[1, 2], null, [[0.1], "a"]]));
    for text in ["007", "NA", "nan", "inf", "+49", "1e999", "12345678901234567890", "1,5", "[1]", "[Music]"] {
        assert_eq!(column(&["42", text, ""]), json!(["42", text, ""]));
    }
    let text = "path,caption,Text Prompt,n\na.mp4,42,1e5,42\n";
    assert_eq!(fields(open_text("t.csv", text)), json!([{ "caption": "42", "Text Prompt": "1e5", "n": 42 }]));
    assert_eq!(
        fields(open_text("t.csv", "path;fps\na.mp4;29,97\nb.mp4;25\n")),
        json!([{ "fps": 29.97 }, { "fps": 25.0 }])
    );
}

#[test]
fn json_keeps_its_types_its_order_and_every_bit() {
    let text =
        r#"{"z": "7", "path": "a.mp4", "a": 1, "m": [true, null], "o": {"b": 1,  "a": 2}, "none": null, "a": 2}"#;
    let catalog = open_text("t.jsonl", text).unwrap();
    assert_eq!(catalog.field_names(), ["z", "path", "m", "o", "a"]);
    assert_eq!(fields(Ok(catalog)), json!([{ "z": "7", "m": [true, null], "o": r#"{"b": 1,  "a": 2}"#, "a": 2 }]));

    let mut random = random(0);
    let numbers: Vec<f64> = (0..500).map(|_| random.random_range(-1e3..1e3)).collect();
    let catalog = open_text("t.jsonl", json!({ "path": "a.mp4", "state": numbers }).to_string()).unwrap();
    assert_eq!(catalog.get(0).unwrap().field("state"), Some(&Field::from(numbers)));
    assert_refused(open_text("t.jsonl", r#"{"path": "a.mp4", "text": "\ud83d"}"#), &["line 1", "surrogate"]);
}

#[test]
fn objects_may_keep_changing_their_keys() {
    let kinds =
        [r#"{"path": "a.mp4", "label": 1}"#, r#"{"note": "x", "path": "b.mp4"}"#, r#"{"path": "c.mp4", "n": 2}"#];
    let catalog = open_text("t.jsonl", [0, 1, 2, 1, 0].map(|kind| kinds[kind]).join("\n")).unwrap();
    assert_rows(Ok(catalog.clone()), &["a.mp4 1=1", "b.mp4", "c.mp4", "b.mp4", "a.mp4 1=1"]);
    assert_eq!(
        fields(Ok(catalog)),
        json!([{ "label": 1 }, { "note": "x" }, { "n": 2 }, { "note": "x" }, { "label": 1 }])
    );
}

#[test]
fn fields_stay_with_their_entries() {
    let text = "path,label,split,caption\na.mp4,cat,train,first\nb.mp4,dog,val,second\nc.mp4,cat,val,third\n";
    let val = open_text("t.csv", text).unwrap().split("val").unwrap().with_classes(["dog", "cat"]).unwrap();
    assert_eq!(
        fields(Catalog::from_entries(val.iter().rev())),
        json!([{ "label": "cat", "split": "val", "caption": "third" }, { "label": "dog", "split": "val", "caption": "second" }])
    );
    let third = val.filter(|entry| entry.field("caption").and_then(Field::as_str) == Some("third"));
    assert_rows(Ok(third), &["c.mp4 1=cat @val"]);

    let own =
        Entry::new("a.mp4").with_split("Val").with_field("n", 1).with_field("none", f64::NAN).with_field("n", [[1, 2]]);
    let catalog = Catalog::from_entries([Entry::new("b.mp4"), own, Entry::new("c.mp4")]).unwrap();
    assert_eq!(fields(Ok(catalog.clone())), json!([{}, { "n": [[1, 2]] }, {}]));
    assert_eq!(catalog.split("val").unwrap().field_names(), ["n"]);
    assert!(catalog.filter(|entry| entry.split().is_none()).field_names().is_empty());
}

#[test]
fn a_column_with_a_role_stays_a_field() {
    let expected = json!([
        { "video": "a/1.mp4", "score": 6.1, "start": 0, "end": 2.5, "split": "Train" },
        { "video": "./é.mp4", "score": 4.25, "start": 1, "end": 1.5, "split": "val" },
        { "video": "/data/1.mp4", "score": -1.0, "start": 2, "end": 3.0, "split": "val" },
    ]);
    let csv = "video,score,start,end,split\na/1.mp4,6.1,0,2.5,Train\n./é.mp4,4.25,1,1.5,val\n/data/1.mp4,-1,2,3,val\n";
    for catalog in [open_text("t.csv", csv).unwrap(), open_text("t.json", expected.to_string()).unwrap()] {
        assert_eq!(catalog.get(0).unwrap().label(), &Label::Score(6.1));
        assert_eq!(catalog.filter(|entry| entry.field("score").and_then(Field::as_f64) > Some(5.0)).len(), 1);
        assert_eq!(fields(Catalog::from_entries(catalog.iter())), expected);
        assert_eq!(fields(Ok(catalog)), expected);
    }
    let shard = open_text("s.tar", tar(&[("a.json", r#"{"score": 6.1}"#), ("a.mp4", "")]));
    assert_eq!(fields(shard), json!([{ "score": 6.1 }]));
}

#[test]
fn the_score_that_is_the_label_can_be_collated() {
    let video = crate::support::corpus("h264_baseline.mp4");
    let table = format!("path,score\n{0},6.5\n{0},4.25\n", video.display());
    let builder = ClipDataset::builder(open_text("t.csv", table).unwrap()).frames(Frames::strided(1, 1));
    let dataset = builder.mode(Mode::Evaluation).batch_size(2).workers(1).collate_fields(["score"]).build().unwrap();
    let batch = dataset.epoch(0).next().unwrap().unwrap();
    assert_eq!(Vec::<f32>::try_from(batch.tensor("score").unwrap()).unwrap(), [6.5, 4.25]);
}

#[test]
fn a_videos_url_is_a_field_without_its_query_unless_it_is_asked_for() {
    let url = "https://me:HUSH@videos.invalid/a.mp4?hdnts=HUSH";
    let tree = Tree::with(&[]);
    let table = tree.write("t.csv", format!("url,side\n{url},{url}\n"));
    let options = TableOptions::new().video_column("side", "side");
    let name = "https://videos.invalid/a.mp4";
    assert_eq!(fields(Catalog::from_table(&table, &options)), json!([{ "url": name, "side": name }]));
    assert_eq!(fields(Catalog::from_table(&table, &options.field_columns(["url"]))), json!([{ "url": url }]));
}

#[test]
fn columns_can_be_chosen_or_left_out() {
    let tree = Tree::with(&[]);
    let table = tree.write("t.csv", ",path,label,score,Long Text\n0,a.mp4,cat,0.5,words\n");
    let read = |options| fields(Catalog::from_table(&table, &options));
    assert_eq!(read(TableOptions::new()), json!([{ "label": "cat", "score": 0.5, "Long Text": "words" }]));
    assert_eq!(read(TableOptions::new().ignore_columns(["long_text", "label"])), json!([{ "score": 0.5 }]));
    assert_rows(Catalog::from_table(&table, &TableOptions::new().ignore_columns(["path", "label"])), &["a.mp4 0=cat"]);
    assert_eq!(read(TableOptions::new().field_columns(["label"])), json!([{ "label": "cat" }]));
    let described = |columns: &str| {
        Catalog::from_toml(tree.write("d.toml", format!("[datasets.d]\npath = 't.csv'\ncolumns.{columns}")), "d", "")
    };
    assert_eq!(fields(described("fields = []")), json!([{}]));
    assert_refused(described("fields = ['scroe']"), &["no column `scroe`"]);

    let twice = open_text("t.csv", "path,x,x\na.mp4,1,https://me:HUSH@example.org/\n").unwrap();
    assert_eq!(twice.field_names(), ["path", "x", "x.3"]);
    let entry = twice.get(0).unwrap();
    assert!(entry.field("x.3").unwrap().to_string().contains("HUSH") && !format!("{entry:?}").contains("HUSH"));
}

#[test]
fn metadata_files_and_known_datasets_keep_their_columns() {
    let tree = Tree::with(&["v/train/a.mp4", "v/test/b.mp4"]);
    tree.write("v/train/metadata.csv", "file_name,text\na.mp4,NA\n");
    tree.write("v/test/metadata.jsonl", r#"{"file_name": "b.mp4", "text": "007"}"#);
    assert_eq!(
        fields(Catalog::open(tree.path("v"))),
        json!([{ "file_name": "b.mp4", "text": "007" }, { "file_name": "a.mp4", "text": "NA" }])
    );

    tree.write("k.csv", "label,youtube_id,time_start,time_end,is_cc\nyo,a,0,10,1\n");
    let file = tree.write("d.toml", "[datasets.d]\nformat = 'kinetics'\npath = 'k.csv'");
    assert_eq!(
        fields(Catalog::from_toml(file, "d", "")),
        json!([{ "label": "yo", "youtube_id": "a", "time_start": 0, "time_end": 10, "is_cc": 1 }])
    );
}

#[test]
fn a_shards_text_and_json_are_fields() {
    let members = [
        ("a.json", r#"{"label": 1, "fps": 25, "tags": ["x"]}"#),
        ("a.mp4", ""),
        ("a.txt", " 007\r\nNA\n"),
        ("b.cls", "0"),
        ("b.gaze.json", "[[1, 2]]"),
        ("b.json", r#"{"label": "kept"}"#),
        ("b.meta.json", r#"{"fov": 90}"#),
        ("b.mp4", ""),
        ("b.noun.cls", "4"),
        ("b.title.txt", "42"),
    ];
    let expected = json!([
        { "label": 1, "fps": 25, "tags": ["x"], "txt": " 007\r\nNA\n" },
        { "cls": 0, "gaze": [[1, 2]], "label": "kept", "meta.fov": 90, "noun": 4, "title": "42" },
    ]);
    assert_eq!(fields(open_text("s.tar", tar(&members))), expected);
    let broken = tar(&[("a.cls", "0"), ("a.json", "{"), ("a.mp4", "")]);
    let tree = Tree::with(&[]);
    let broken = tree.write("broken.tar", broken);
    assert_refused(Catalog::open(&broken), &["`a.json`", "ignore `json`"]);
    assert_rows(Catalog::open_with(&broken, &TableOptions::new().ignore_columns(["json"])), &["broken/a.mp4 0=0"]);

    tree.write("s.tar", tar(&members));
    let file = tree.write("d.toml", "[datasets.d]\npath = 's.tar'\ncolumns.fields = ['fps', 'title']");
    assert_eq!(fields(Catalog::from_toml(file, "d", "")), json!([{ "fps": 25 }, { "title": "42" }]));
}
