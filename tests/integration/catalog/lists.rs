use tch_video::{Catalog, TableOptions};

use super::{Tree, assert_refused, assert_rows, open_text};

fn list(text: &str) -> tch_video::Result<Catalog> {
    open_text("list.txt", text)
}

#[test]
fn labels_are_absent_classes_names_lists_or_scores() {
    assert_rows(list("a b.mp4\nc 1.mp4 -1\n"), &["a b.mp4", "c 1.mp4"]);
    assert_rows(list("my clip 2.mp4 2\n[x] y.MP4\t0\n"), &["my clip 2.mp4 2=2", "[x] y.MP4 0=0"]);
    assert_rows(list("a.mp4 playing guitar\nb.mp4 diving\n"), &["a.mp4 1=playing guitar", "b.mp4 0=diving"]);
    assert_rows(list("a.mp4 3 0\nb.mp4 0 2 4\nc.mp4 1\n"), &["a.mp4 [0, 3]", "b.mp4 [0, 2, 4]", "c.mp4 [1]"]);
    assert_rows(list("a.mp4 3\nb.mp4 -0.5\n"), &["a.mp4 3.0", "b.mp4 -0.5"]);
    assert_rows(list("a.mp4;3,25\nb.mp4;4\n"), &["a.mp4 3.25", "b.mp4 4.0"]);
    assert_eq!(list("a.mp4 2").unwrap().classes(), ["0", "1", "2"]);
}

#[test]
fn a_list_may_be_called_csv_or_have_a_header() {
    assert_rows(open_text("train.csv", "a, b.mp4 1\n"), &["a, b.mp4 1=1"]);
    assert_rows(open_text("train.csv", "a.mp4,1\n\"b,c.mp4\",\"0\",\n"), &["a.mp4 1=1", "b,c.mp4 0=0"]);
    assert_rows(list("path score\na b.mp4 4\n"), &["a b.mp4 4.0"]);
    assert_rows(list("path label start end\na.mp4 1 2 5\n"), &["a.mp4 1=1 2.0..5.0"]);
}

#[test]
fn titles_comments_and_litter_are_skipped() {
    let text = "My videos\n# made on 2024\n\n.\\a\\x.mp4 1 # best\n#old.mp4 0\na/._x.mp4 1\na/.DS_Store\n";
    assert_rows(list(text), &["a/x.mp4 1=1"]);
}

#[test]
fn doubtful_lines_are_named() {
    for (text, fragments) in [
        ("a.mp4 1\n\nb.mp4 n/a\nc.mp4 2", ["line 3", "`n/a` is not a number"]),
        ("a.mp4 1\nTotal 1", ["line 2", "names no video"]),
        ("imgs 5 127\n", ["line 1", "folders of frames"]),
        ("a.mp4 1 0 10\nb.mp4 2 5 9\n", ["line 1", "path label start end"]),
        ("a.mp4 1\nb.mp4 2 5 9\n", ["line 2", "a class and a segment"]),
        ("a.mp4 1 0.5 2.5\n", ["line 1", "add a header"]),
        ("a.mp4,1,0,10\n", ["line 1", "add a header"]),
        ("7,a.mp4,1\n", ["line 1", "add a header"]),
        ("1 a.mp4\n", ["line 1", "add a header"]),
        ("a.mp4 3,5\n", ["line 1", "a score or two classes"]),
        ("a.mp4 3.0\nb.mp4 1.0", ["line 1", "a class or a score"]),
        ("a.mp4 1\nb.mp4 1700000000\n", ["line 2", "from 0 to 999999"]),
        ("C:\\clips\\a.mp4 1\n", ["line 1", "Windows"]),
        ("\n", ["list.txt", "no videos"]),
    ] {
        assert_refused(list(text), &fragments);
    }
    assert_refused(open_text("list.txt", b"a.mp4 1\ncaf\xe9.mp4 2"), &["list.txt: line 2", "UTF-8"]);
}

#[test]
fn relative_paths_never_leave_the_root() {
    assert_rows(list("/mnt/data/a/1.mp4\n/mnt/data/ab/2.mp4\n"), &["a/1.mp4", "ab/2.mp4"]);
    let tree = Tree::with(&["videos/1.mp4"]);
    let catalog = Catalog::from_list(tree.write("lists/l.txt", "../videos/1.mp4\n2.mp4\n")).unwrap();
    assert_eq!(catalog.missing(), [1]);
    assert_rows(Ok(catalog), &["videos/1.mp4", "lists/2.mp4"]);
}

#[test]
fn urls_keep_their_secrets() {
    let url = "https://me:secret@videos.invalid/d/a%20b.mp4?signature=secret/x.mp4";
    let catalog = list(&format!("{url} 1\nhttps://videos.invalid/d/e/%2E%2E%2Fc.mp4 0")).unwrap();
    assert_eq!(*catalog.get(0).unwrap().source(), url.into());
    assert!(catalog.missing().is_empty());
    assert_rows(Ok(catalog), &["a b.mp4 1=1", "e/c.mp4 0=0"]);
    let error = open_text("l.csv", format!("path,score\na.mp4,{url}")).unwrap_err();
    assert!(!format!("{error} {:?}", TableOptions::new().root(url)).contains("secret"));
}

#[test]
fn the_files_of_known_datasets_are_not_misread() {
    for (name, text, format) in [
        ("trainlist01.txt", "Rowing/v_Rowing_g08_c01.avi 1\r\n", "ucf101"),
        ("testlist01.txt", "Rowing/v_Rowing_g01_c01.avi\r\n", "ucf101"),
        ("sit_test_split1.txt", "a_sit.avi 1 \nb_sit.avi 2 \n", "hmdb51"),
        ("renamed.txt", "a_sit_f_cm_np1_le_med_0.avi 1 \n", "hmdb51"),
        ("val.csv", "label,youtube_id,time_start,time_end,split\nrowing,abc,5,15,val\n", "kinetics"),
        ("test.csv", "youtube_id,time_start,time_end,split\nabc,5,15,test\n", "kinetics"),
        ("train.json", r#"[{"id":"7","label":"x","template":"Lifting [something]"}]"#, "ssv2"),
        ("test.json", r#"[{"id":"7"}]"#, "ssv2"),
        ("e.csv", "narration_id,video_id,start_timestamp,stop_timestamp\nP1_1_0,P1_1,0:1,0:2\n", "epic_kitchens"),
    ] {
        assert_refused(open_text(name, text), &[name, &format!("format = \"{format}\"")]);
    }
    assert_rows(list("Rowing/v_Rowing_g08_c01.avi 0\n"), &["Rowing/v_Rowing_g08_c01.avi 0=0"]);
    assert_rows(open_text("k.csv", "path,youtube_id,time_start,time_end\na.mp4,abc,5,15\n"), &["a.mp4"]);
}

#[test]
fn a_count_of_frames_does_not_pass_for_a_class() {
    let tree = Tree::with(&["a.mp4/img_00001.jpg"]);
    assert_refused(Catalog::open(tree.write("l.txt", "a.mp4 3 0\n")), &["line 1", "folders of frames"]);
    let text = "a.mp4 30 0\nb.mp4 45 1\n";
    assert_refused(list(text), &["line 1", "`path frames label`", "label_kind"]);
    assert_rows(list(&format!("path frames label\n{text}")), &["a.mp4 0=0", "b.mp4 1=1"]);
    assert_rows(list("a.mp4 2 3\nb.mp4 4 7\n"), &["a.mp4 [2, 3]", "b.mp4 [4, 7]"]);
    let file = tree.write("m.txt", "b.mp4 3 0\n");
    assert_rows(Catalog::from_table(file, &TableOptions::new().multi_label()), &["b.mp4 [0, 3]"]);
    assert_rows(list("Video length\na.mp4 0 3\nb.mp4 1\n"), &["a.mp4 [0, 3]", "b.mp4 [1]"]);
}

#[test]
fn a_listing_in_color_is_refused() {
    assert_refused(open_text("list.txt", "a.mp4\n\x1b[01;35mb.mp4\x1b[0m\n"), &["line 2", "control character"]);
}
