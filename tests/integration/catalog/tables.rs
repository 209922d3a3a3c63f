use rand::RngExt;
use tch_video::{Catalog, Result, TableOptions};

use super::{Tree, assert_refused, assert_rows, open_text};

fn csv(text: &str) -> Result<Catalog> {
    open_text("clips.csv", text)
}

fn with(options: TableOptions, text: &str) -> Result<Catalog> {
    Catalog::from_table(Tree::with(&[]).write("clips.csv", text), &options)
}

#[test]
fn columns_are_found_by_their_usual_names() {
    let catalog =
        csv("path,label,source,split\nb/1.mp4,walk,3,train\na/2.mp4,run,9,train\nb/3.mp4,walk,9,Val\n").unwrap();
    assert_rows(catalog.split("val"), &["b/3.mp4 1=walk @val"]);
    assert_rows(csv("Start (s),End (s),MOS,File Name\n01:02.5,1:00:00,4,a.mp4\n"), &["a.mp4 4.0 62.5..3600.0"]);
    assert_rows(csv("video,class\na.mp4,2.0\nb.mp4,\n"), &["a.mp4 2=2", "b.mp4"]);
    assert_rows(
        csv("path,labels\na.mp4,\"['b', \"\"a's, c\"\"]\"\nb.mp4,[]\nc.mp4,\n"),
        &["a.mp4 [0, 1]", "b.mp4 []", "c.mp4"],
    );
}

#[test]
fn options_name_the_columns_the_root_and_the_kind() {
    let text = "id,grade,t0,t1,part,label\na.mp4,3,1,2,dev,x|y\n";
    let named = || TableOptions::new().path_column("id");
    let options = named().label_column("Grade").segment_columns("t0", "t1").split_column("part").root("/data").scores();
    let catalog = with(options, text).unwrap();
    assert_eq!(catalog.get(0).unwrap().source().name(), "/data/a.mp4");
    assert_rows(Ok(catalog), &["a.mp4 3.0 1.0..2.0 @dev"]);
    assert_rows(with(named().multi_label().classes(["y", "z", "x"]), text), &["a.mp4 [0, 2]"]);
    assert_rows(with(named().single_label(), text), &["a.mp4 0=x|y"]);
    assert_rows(with(named().label_column(""), text), &["a.mp4"]);
    assert_refused(with(named().label_column("garde"), text), &["`garde`", "`grade`"]);
    assert_refused(with(named().classes(["x"]), text), &["line 2", "`x|y` is not among"]);
}

#[test]
fn what_spreadsheets_and_keyboards_add_changes_nothing() {
    let text =
        "sep=;\nReport;;\n\nPath ;Label ;Split ;\na.mp4; long\u{a0}jump;train.;\n;;;\nb.mp4;long jump;ｔｒａｉｎ;\n";
    assert_rows(csv(text), &["a.mp4 0=long jump @train", "b.mp4 0=long jump @train"]);
    assert_rows(csv("```csv\npath,score\na.mp4,1.5E+00\npath,score\nb.mp4,−2\n```"), &["a.mp4 1.5", "b.mp4 -2.0"]);
}

#[test]
fn json_may_be_lines_or_an_array() {
    let (first, second) =
        (r#"{"path": "a.mp4", "label": [2, 0], "start": 1, "end": 2.5}"#, "{\n\"Path\": \"b.mp4\"\n}");
    for text in [format!("{first}\n\n{second}"), format!("// clips\n[{first},\n{second},\n]\n")] {
        assert_rows(open_text("clips.jsonl", text), &["a.mp4 [0, 2] 1.0..2.5", "b.mp4"]);
    }
    assert_refused(open_text("clips.jsonl", format!("{first}\n\n{{\"path\": ")), &["line 3", "malformed"]);
    assert_refused(open_text("clips.json", format!("[{first},\n")), &["line 2", "ends before"]);
}

#[test]
fn doubtful_rows_are_named() {
    for (text, fragments) in [
        ("path,label\n\na.mp4,Run\n\n\nb.mp4,run\n", ["line 6", "look like one class"]),
        ("path,label\na.mp4,run\nb.mp4,#N/A\n", ["line 3", "leave the label empty"]),
        ("path,score\na.mp4,NaN\n", ["line 2", "not a number"]),
        ("path,score\na.mp4,3,5\n", ["line 2", "3 cells"]),
        ("path,score\na.mp4,\"1,234\"\n", ["line 2", "decimals or thousands"]),
        ("path;score\na.mp4;2,5\nb.mp4;1.234\n", ["line 3", "decimal mark"]),
        ("path,score\na.mp4,2\nTotal,2\n", ["line 3", "`Total`"]),
        ("path,score\n,2\n", ["line 2", "path is empty"]),
        ("path,note\na.mp4,\"oops\nb.mp4,x\n", ["line 2", "never closed"]),
        ("path,start,end\na.mp4,5,2\n", ["line 2", "start < end"]),
        ("path,start\na.mp4,5\n", ["line 2", "both a start and an end"]),
        ("path,start_frame,end_frame\na.mp4,5,9\n", ["start_frame", "not in seconds"]),
        ("name,label\na.mp4,1\n", ["line 1", "`name`"]),
        ("left_file_name,right_file_name\na.mp4,b.mp4\n", ["`left_file_name`", "could each be"]),
        ("path,label\n", ["clips.csv", "no videos"]),
    ] {
        assert_refused(csv(text), &fragments);
    }
}

#[test]
fn a_delimiter_can_be_named() {
    let by = |delimiter| TableOptions::new().delimiter(delimiter);
    assert_rows(with(by(':'), "path:label\na,b.mp4:x;y\n"), &["a,b.mp4 0=x;y"]);
    assert_rows(with(by(':'), "a,b.mp4:1\n\"c:d.mp4\":0\n"), &["a,b.mp4 1=1", "c:d.mp4 0=0"]);
    assert_rows(with(by('\t'), "a.mp4\tsee b.mp4\n"), &["a.mp4 0=see b.mp4"]);
    assert_rows(with(by(' '), "my clip.mp4 1\n"), &["my clip.mp4 1=1"]);
    assert_refused(with(by(';'), "path,label\na.mp4,1\n"), &["line 2", "names no video"]);
    assert_refused(with(by('é'), "a.mp4\n"), &["cannot be the delimiter"]);

    let tree = Tree::with(&[]);
    tree.write("a.txt", "path~label\na.mp4~1\n");
    tree.write("b.txt", "b.mp4^0\n");
    let text = "[datasets.d]\ndelimiter = '~'\nsplits.a.path = 'a.txt'\nsplits.b = { path = 'b.txt', delimiter = '^' }";
    assert_rows(Catalog::from_toml(tree.write("d.toml", text), "d", ""), &["a.mp4 1=1 @a", "b.mp4 0=0 @b"]);
}

#[test]
fn charades_is_labelled_by_its_actions_and_not_its_quality() {
    let (some, none) = ("a.mp4,6,7,c147 0.5 2.0;c092 1.00 3.10\n", "b.mp4,,5,\n");
    let header = "path,quality,relevance,actions\n";
    assert_rows(csv(&format!("{header}{some}{none}")), &["a.mp4 [92, 147]", "b.mp4 []"]);
    assert_rows(csv(&format!("{header}{none}{some}")), &["b.mp4 []", "a.mp4 [92, 147]"]);
    assert_rows(csv("path,actions\na.mp4,c003 0 1\n"), &["a.mp4 [3]"]);
    assert_rows(with(TableOptions::new().label_column("actions"), &format!("{header}{some}")), &["a.mp4 [92, 147]"]);
    assert_rows(with(TableOptions::new().label_column("quality"), &format!("{header}{some}")), &["a.mp4 6.0"]);
    assert_refused(csv(&format!("{header}{some}c.mp4,1,1,run\n")), &["line 3", "Charades"]);
}

#[test]
fn a_score_is_not_taken_over_a_column_of_classes() {
    assert_refused(csv("path,quality,actions\na.mp4,4,run\n"), &["`quality`, `actions` could each be the label"]);
    assert_rows(with(TableOptions::new().scores(), "path,quality,actions\na.mp4,4,run\n"), &["a.mp4 4.0"]);
    assert_rows(csv("path,verb_class\na.mp4,4\n"), &["a.mp4"]);
    assert_rows(csv("path,label,verb_class\na.mp4,4,x\n"), &["a.mp4 4=4"]);
}

#[test]
fn a_vector_of_zeros_and_ones_names_the_classes_of_its_ones() {
    let mut random = crate::support::random(3);
    for _ in 0..100 {
        let length = random.random_range(3..9);
        let vectors: Vec<Vec<bool>> = (0..4).map(|_| (0..length).map(|_| random.random_bool(0.3)).collect()).collect();
        let styles = [
            (["0", "1"], ", "),
            (["0.0", "1.0"], ","),
            (["0.", "1."], " "),
            (["False", "True"], ", "),
            (["false", "true"], ","),
        ];
        let (words, gap) = styles[random.random_range(0..styles.len())];
        let row = |vector: &Vec<bool>| {
            format!("a.mp4,\"[{}]\"\n", Vec::from_iter(vector.iter().map(|&it| words[usize::from(it)])).join(gap))
        };
        let catalog = csv(&format!("path,labels\n{}", vectors.iter().map(row).collect::<String>())).unwrap();
        assert_eq!(catalog.classes().len(), length);
        for (entry, vector) in catalog.iter().zip(vectors) {
            assert_eq!(entry.label().classes(), Vec::from_iter((0..length).filter(|&id| vector[id])));
        }
    }
    assert_rows(open_text("l.txt", "a.mp4 0 1\nb.mp4 1 0\n"), &["a.mp4 [1]", "b.mp4 [0]"]);
    let odd = "path,labels\na.mp4,\"(0, 1.00, 0)\"\nb.mp4,[]\nc.mp4,-1\n";
    assert_rows(csv(odd), &["a.mp4 [1]", "b.mp4 []", "c.mp4"]);
    assert_refused(csv("path,labels\na.mp4,0 1 0\nb.mp4,0 1\n"), &["line 3", "for fewer"]);
    assert_rows(csv("path,class\na.mp4,0 0 1\nb.mp4,\n"), &["a.mp4 2=2", "b.mp4"]);
    assert_rows(csv("path,labels\na.mp4,0 1\nb.mp4,1\n"), &["a.mp4 [0, 1]", "b.mp4 [1]"]);
    assert_refused(with(TableOptions::new().classes(["a", "b"]), "path,labels\na.mp4,0 1 0\n"), &["3 classes, but 2"]);
}

#[test]
fn a_label_means_the_same_as_text_and_as_a_typed_value() {
    let columns: [(&[&str], &[&str]); 7] = [
        (&["3", "-1", "0"], &["a.mp4 3=3", "a.mp4", "a.mp4 0=0"]),
        (&["3", "-1", "0.25"], &["a.mp4 3.0", "a.mp4 -1.0", "a.mp4 0.25"]),
        (&["[2, 0, 2]", "[]", "1", "[-1]"], &["a.mp4 [0, 2]", "a.mp4 []", "a.mp4 [1]", "a.mp4"]),
        (&["[false, true, true]", "[1.0, 0.0, 0.0]"], &["a.mp4 [1, 2]", "a.mp4 [0]"]),
        (&["true", "false"], &["a.mp4 1=true", "a.mp4 0=false"]),
        (&[r#"["b", "007", "a"]"#, r#"["b"]"#], &["a.mp4 [0, 1, 2]", "a.mp4 [2]"]),
        (&[r#""run""#, r#""007""#, r#""sit""#], &["a.mp4 1=run", "a.mp4 0=007", "a.mp4 2=sit"]),
    ];
    for (labels, expected) in columns {
        let objects: String =
            labels.iter().map(|label| format!("{{\"path\": \"a.mp4\", \"label\": {label}}}\n")).collect();
        assert_rows(open_text("t.jsonl", objects), expected);
        let lines: String = labels.iter().map(|label| format!("a.mp4\t{label}\n")).collect();
        assert_rows(csv(&format!("path\tlabel\n{lines}")), expected);
    }
    for (label, cause) in
        [("[0, -1]", "one of several"), ("[[0]]", "not a list"), (r#"["http://a:HUSH@b/"]"#, "credentials")]
    {
        assert_refused(open_text("t.jsonl", format!(r#"{{"path": "a.mp4", "label": {label}}}"#)), &["line 1", cause]);
    }
}

#[test]
fn an_id_finds_its_video_whatever_its_extension_and_folder() {
    let tree = Tree::with(&["a.webm", "deep/b.MP4", "1001.mp4", "v_1.5x.mkv", "x/twin.mp4", "y/twin.mp4"]);
    let open = |ids: &str| Catalog::open(tree.write("t.csv", format!("video,n\n{}", ids.replace(' ', ",1\n"))));
    let catalog = open("gone a b 1001.0 v_1.5x y/twin ").unwrap();
    assert_eq!(catalog.missing(), [0]);
    assert_rows(Ok(catalog), &["gone.mp4", "a.webm", "deep/b.MP4", "1001.mp4", "v_1.5x.mkv", "y/twin.mp4"]);
    assert_eq!(open("a p/b ").unwrap().missing(), [1]);
    assert_refused(open("a twin "), &["line 3", "`x/twin.mp4` or `y/twin.mp4`"]);
    assert_refused(open("a.webm gone "), &["line 3", "`gone` has no extension"]);
}

#[test]
fn a_label_in_two_unicode_forms_is_one_class() {
    let text = "path,label\na.mp4,caf\u{e9}\nb.mp4,cafe\u{301}\nc.mp4,tea\n";
    assert_rows(csv(text), &["a.mp4 0=cafe\u{301}", "b.mp4 0=cafe\u{301}", "c.mp4 1=tea"]);
}

#[test]
fn pythons_nan_is_null_and_its_infinity_no_score() {
    let row = |number| open_text("clips.jsonl", format!(r#"{{"path": "a.mp4", "score": {number}}}"#));
    assert_rows(row("NaN"), &["a.mp4"]);
    assert_refused(row("-Infinity"), &["line 1", "`-Infinity` is not a number"]);
}

#[test]
fn a_time_in_json_keeps_every_bit() {
    let catalog = open_text("t.jsonl", r#"{"path": "a.mp4", "start": 0.23333333333333334, "end": 1}"#).unwrap();
    assert_eq!(catalog.get(0).unwrap().segment(), Some(7.0 / 30.0..1.0));
}

#[test]
fn tables_that_were_joined_end_to_end_are_one() {
    let part = |name| format!("\u{feff}\"path\",label\r\n\"{name}\",1\r\n");
    assert_rows(csv(&(part("a,b.mp4") + &part("c.mp4"))), &["a,b.mp4 1=1", "c.mp4 1=1"]);
}

#[test]
fn a_url_with_credentials_never_becomes_a_class_name() {
    let folder = tempfile::tempdir().unwrap();
    let open = |label: &str| {
        std::fs::write(folder.path().join("a.csv"), format!("path,label\na.mp4,{label}\n")).unwrap();
        tch_video::Catalog::open(folder.path().join("a.csv"))
    };
    for label in ["https://me:HUSH@example.org/a.mp4", "https://example.org/a.mp4?id=1&X-Amz-Signature=HUSH"] {
        let message = open(label).unwrap_err().to_string();
        assert!(message.contains("credentials") && !message.contains("HUSH"), "{message}");
    }
    assert_eq!(open("https://example.org/actions?v=2#Run").unwrap().classes(), ["https://example.org/actions?v=2#Run"]);
}

#[test]
fn a_header_that_is_longer_than_one_read_is_taken_whole() {
    let text = format!("path,{},label\na.mp4,x,run\n", "note".repeat(200_000));
    assert_rows(csv(&text), &["a.mp4 0=run"]);
}
