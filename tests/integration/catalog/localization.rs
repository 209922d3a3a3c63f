//! The recipes of datasets with boxes, labelled segments or captions, on made-up imitations.

use serde_json::json;
use tch_video::{Catalog, Result};

use super::annotations::annotations;
use super::fields::fields;
use super::{Tree, assert_refused, assert_rows, open_text, rows};
use crate::support::logged;

/// Opens a shipped recipe on these files.
pub fn recipe(name: &str, split: &str, files: &[(&str, &str)]) -> (Catalog, Tree) {
    let tree = Tree::with(&[]);
    let recipes = include_str!("../../../datasets.toml").replace("VIDEO_DATA", "TCH_VIDEO_TEST_UNSET");
    for (path, contents) in files {
        tree.write(format!("data/{name}/{path}"), contents);
    }
    (Catalog::from_toml(tree.write("datasets.toml", recipes), name, split).unwrap(), tree)
}

pub fn in_format(format: &str, more: &str, text: &str) -> Result<Catalog> {
    let tree = Tree::with(&[]);
    tree.write("notes.txt", text);
    let file = tree.write("d.toml", format!("[datasets.d]\nformat = '{format}'\npath = 'notes.txt'\n{more}"));
    Catalog::from_toml(file, "d", "")
}

#[test]
fn ava_merges_the_rows_of_a_box_and_of_a_keyframe() {
    let map = "# Actions\nlabel {\n  name: \"bow (at the waist, {deeply})\"\n  label_id: 1\n  label_type: MOVEMENT\n}\n\
               item { id: 3, display_name: \"x\" name: 'it\\'s' }\n";
    let train = "vidA,0905,0.100,0.200,0.450,0.900,3,0\r\nvidA,0905,0.5,0.2,1.000,0.9,2,7\r\n-b_1,0902,0,0,1,1,1,4\r\n\
                 vidA,0905,0.100,0.200,0.450,0.900,1.0,0\r\nvidA,0906\r\n";
    let files = [
        ("annotations/ava_action_list_v2.2.pbtxt", map),
        ("annotations/ava_train_v2.2.csv", train),
        ("videos/vidA.mkv", ""),
    ];
    let (catalog, _tree) = recipe("ava", "train", &files);
    assert_eq!(catalog.classes(), ["bow (at the waist, {deeply})", "action 2", "it's"]);
    assert_eq!(rows(&catalog), ["vidA.mkv [0, 1, 2] @train", "-b_1.mp4 [0] @train", "vidA.mkv [] @train"]);
    let first = "at 905; [0.1, 0.2, 0.45, 0.9] bow (at the waist, {deeply})+it's; [0.5, 0.2, 1.0, 0.9] action 2";
    assert_eq!([&annotations(&catalog)[0], &annotations(&catalog)[2]], [first, "at 906"]);
    assert!(catalog.get(0).unwrap().has_relative_boxes() && catalog.missing() == [1]);
    assert_eq!(fields(Ok(catalog)), json!([{ "person_ids": [0, 7] }, { "person_ids": [4] }, {}]));

    let detections = in_format("ava", "video_start = 900", "v,0902,0.1,0.1,0.2,0.2,,0.95\n").unwrap();
    assert_eq!(
        (annotations(&detections), detections.classes().len()),
        (vec!["at 2; [0.1, 0.1, 0.2, 0.2] ".into()], 80)
    );
    assert_eq!(fields(Ok(detections)), json!([{ "scores": [0.95] }]));
}

#[test]
fn activitynet_and_thumos_give_labelled_segments() {
    let database = r#"{"version": "1.3", "taxonomy": [], "database": {
        "b": {"subset": "validation", "duration": 61.2, "annotations": [
            {"segment": [3.5, 20.1], "label": "Zumba"}, {"segment": [9, 9], "label": "Zumba"}, {"segment": [-0.1, 30], "label": "Archery"}]},
        "a": {"subset": "training", "annotations": [{"segment": [0, 1], "label": "Zumba"}]},
        "c": {"subset": "testing", "annotations": []}}}"#;
    let files = [("activity_net.v1-3.min.json", database), ("videos/val/v_b.webm", ""), ("videos/a.mp4", "")];
    let ((catalog, _tree), lines) = logged(|| recipe("activitynet", "", &files));
    assert_eq!(rows(&catalog), ["val/v_b.webm [0, 1] @validation", "a.mp4 [1] @training", "v_c.mp4 @testing"]);
    assert_eq!(annotations(&catalog), ["3.5-20.1 Zumba; 0-30 Archery", "0-1 Zumba", ""]);
    assert!(lines.concat().contains("cover no time"), "{lines:?}");
    assert_eq!(
        fields(Ok(catalog)),
        json!([{ "subset": "validation", "duration": 61.2 }, { "subset": "training" }, { "subset": "testing" }])
    );

    let with_ids = r#"{"database": {"video_test_01": {"subset": "Test", "annotations": [
        {"segment": [1.2, 4], "label": "Diving", "label_id": 2}, {"segment": [2, 3], "label": "Golf", "label_id": 0}]}}}"#;
    let catalog = in_format("thumos", "", with_ids).unwrap();
    assert_eq!(catalog.classes(), ["Golf", "1", "Diving"]);
    assert_rows(Ok(catalog), &["video_test_01.mp4 [0, 2] @test"]);

    let lists = [
        ("annotations/val/Golf_val.txt", "video_validation_02  7.5 9.0\r\n"),
        ("annotations/val/Diving_val.txt", "video_validation_02  20.0 25.5\nvideo_validation_01  1.0 2.0\n"),
        ("annotations/val/Ambiguous_val.txt", "video_validation_03  1.0 2.0\n"),
        ("annotations/test/Golf_test.txt", "video_test_01  0.0 3.0\n"),
    ];
    let (catalog, _tree) = recipe("thumos14", "validation", &lists);
    assert_eq!(annotations(&catalog), ["1-2 Diving", "7.5-9 Golf; 20-25.5 Diving"]);
    assert_eq!(
        rows(&catalog),
        ["video_validation_01.mp4 [0] @validation", "video_validation_02.mp4 [0, 1] @validation"]
    );
}

#[test]
fn charades_has_the_names_of_its_class_file() {
    let table = "id,subject,quality,script,actions,length\n\
                 AB12C,XY34,6,\"Sits, drinks.\",c001 2.10 8.00;c000 0.00 12.50;c001 9.0 8.0,14.20\n1E500,00A1,,Naps.,,9\n";
    let files = [
        ("Charades/Charades_v1_classes.txt", "c000 Holding a cup\nc001 Sitting, still\n"),
        ("Charades/Charades_v1_train.csv", table),
        ("Charades_v1_480/AB12C.mp4", ""),
    ];
    let (catalog, _tree) = recipe("charades", "train", &files);
    assert_eq!(rows(&catalog), ["AB12C.mp4 [0, 1] @train", "1E500.mp4 [] @train"]);
    assert_eq!(annotations(&catalog), ["2.1-8 Sitting, still; 0-12.5 Holding a cup", ""]);
    assert_eq!(
        fields(Ok(catalog))[0],
        json!({
            "id": "AB12C", "subject": "XY34", "quality": 6, "script": "Sits, drinks.",
            "actions": "c001 2.10 8.00;c000 0.00 12.50;c001 9.0 8.0", "length": 14.2,
        })
    );
    assert_eq!(annotations(&in_format("charades", "", "id,actions\nA,c156 1 2\n").unwrap()), ["1-2 c156"]);
    assert_eq!(annotations(&open_text("t.csv", "path,actions\na.mp4,c092 1 2\n").unwrap()), ["1-2 c092"]);
}

#[test]
fn webvid_and_openvid_have_captions_and_no_labels() {
    let table = "videoid,contentUrl,duration,page_dir,name\n007,https://example.org/v.mp4,PT00H00M11S,001_050,\"1984, again\"\n";
    let (catalog, _tree) = recipe("webvid", "val", &[("results_2M_val.csv", table)]);
    assert_eq!(rows(&catalog), ["001_050/007.mp4 @val"]);
    assert_eq!(fields(Ok(catalog)), json!([{ "name": "1984, again" }]));
    let (catalog, _tree) = recipe("webvid", "val", &[("results_2M_val.csv", &table.replace("007", "1001.0"))]);
    assert_eq!(rows(&catalog), ["001_050/1001.mp4 @val"]);

    let table = "video,caption,aesthetic score,camera motion,frame,fps\n-a_0to9.mp4,\"A boat.\nIt rocks.\",5.4,static,90,29.97\n";
    let (catalog, _tree) = recipe("openvid", "", &[("data/train/OpenVid-1M.csv", table), ("video/-a_0to9.mp4", "")]);
    assert_eq!((rows(&catalog), catalog.missing()), (vec!["-a_0to9.mp4".into()], vec![]));
    let expected = json!({
        "video": "-a_0to9.mp4", "caption": "A boat.\nIt rocks.", "aesthetic score": 5.4, "camera motion": "static",
        "frame": 90, "fps": 29.97,
    });
    assert_eq!(fields(Ok(catalog))[0], expected);
}

#[test]
fn another_layout_is_refused_with_the_one_expected() {
    let video = |body: &str| format!(r#"{{"database": {{"v": {body}}}}}"#);
    for (format, text, cause) in [
        ("ava", "v,902,0.1,0.2,0.3\n", "line 1: `v,902,0.1,0.2,0.3` does not fit: AVA's rows are"),
        ("ava", "v,902,0,0,1,1,1,0,9\n", "does not fit"),
        ("ava", "v,902,0,0,1,1,0,0\n", "does not fit"),
        ("ava", "v,902\nv,902,10,20,30,40,1,0\n", "line 2: the box"),
        ("ava", "v,902,0,0,1,1,81,0\n", "the action 81 is not among the 80"),
        ("ava", "", "no keyframes"),
        ("activitynet", r#"{"v_a": {"timestamps": []}}"#, "no `database` among `v_a`; expected {"),
        ("activitynet", "{\n\"database\": ", "not JSON: EOF while parsing a value at line 2"),
        ("activitynet", &video("{}"), "video `v`: it has no `subset`"),
        ("thumos", &video(r#"{"subset": "test", "annotations": [{"segment": [1], "label": "a"}]}"#), "does not fit"),
        ("charades", "id,length\nA,1\n", "`actions`"),
        ("charades", "id,actions\nA,c157 0 1\n", "`c157` is not among"),
        ("webvid", "video,caption\na.mp4,b\n", "`videoid`"),
        ("webvid", "videoid,name\n1.001E+09,b\n", "formatted as a number"),
        ("webvid", "videoid,name\n\"1,001\",b\n", "formatted as a number"),
    ] {
        assert_refused(in_format(format, "", text), &["notes.txt", cause]);
    }
    assert_refused(in_format("ava", "video_start = 900", "v,5\n"), &["line 1", "before the videos' start"]);
    assert_refused(in_format("table", "video_start = 900", ""), &["only the format `ava`"]);
    assert_refused(in_format("ava", "classes = 'notes.txt'", "\nitem { name: 'a' }"), &["line 2", "a label map has"]);
    for (text, format) in [
        ("vidA,0905,0.100,0.200,0.450,0.900,12,0\n", "ava"),
        (&*video("{}"), "activitynet"),
        ("id,quality,actions,length\nA,1,,2\n", "charades"),
        ("videoid,contentUrl,page_dir,name\n1,u,d,n\n", "webvid"),
        ("1001;Swiping Left\n", "jester"),
    ] {
        assert_refused(open_text("notes.csv", text), &["notes.csv", &format!("format = \"{format}\"")]);
    }
}
