//! The shipped `datasets.toml`, on small imitations of its datasets.

use tch_video::Catalog;

use super::{Tree, rows};

/// Checks each split alone and within the whole, and returns the indices of the missing files.
#[track_caller]
fn check(name: &str, folder: &str, files: &[(&str, &str)], splits: &[(&str, &[&str])]) -> Vec<usize> {
    let tree = Tree::with(&[]);
    let recipes = include_str!("../../../datasets.toml").replace("VIDEO_DATA", "TCH_VIDEO_TEST_UNSET");
    let file = tree.write("datasets.toml", recipes);
    for (path, contents) in files {
        tree.write(format!("data/{folder}/{path}"), contents);
    }
    let whole = Catalog::from_toml(&file, name, "").unwrap();
    assert_eq!(whole.splits().len(), splits.len());
    for &(split, expected) in splits {
        let expected: Vec<String> = expected.iter().map(|row| format!("{row} @{split}")).collect();
        let alone = Catalog::from_toml(&file, name, split).unwrap();
        assert_eq!(rows(&alone), expected);
        assert_eq!(rows(&whole.split(split).unwrap()), expected);
        assert_eq!(alone.classes(), whole.classes());
    }
    whole.missing()
}

#[test]
fn kinetics400() {
    let train =
        "label,youtube_id,time_start,time_end,split,is_cc\n\"yo yo\",-aB_1,7,17,train,0\nbaking,c,0.0,10.0,train,1\n";
    let files = [
        ("annotations/train.csv", train),
        ("annotations/val.csv", "label,youtube_id,time_start,time_end,split\nyo yo,d,120,130,validate\n"),
        ("annotations/test.csv", "youtube_id,time_start,time_end,split\ne,1,11,test\n"),
        ("train/yo_yo/-aB_1_000007_000017.mp4", ""),
        ("val/d_000120_000130.mkv", ""),
        ("test/e_000001_000011.mp4", ""),
    ];
    let splits: [(&str, &[&str]); 3] = [
        ("train", &["train/yo_yo/-aB_1_000007_000017.mp4 1=yo yo", "train/c_000000_000010.mp4 0=baking"]),
        ("val", &["val/d_000120_000130.mkv 1=yo yo"]),
        ("test", &["test/e_000001_000011.mp4"]),
    ];
    assert_eq!(check("kinetics400", "kinetics400", &files, &splits), [2]);
}

#[test]
fn ucf101() {
    let files = [
        ("ucfTrainTestlist/classInd.txt", "1 Juggle\r\n2 Row\r\n"),
        ("ucfTrainTestlist/trainlist01.txt", "Juggle/v_Juggle_g08_c01.avi 1\r\n"),
        ("ucfTrainTestlist/testlist01.txt", "Row/v_Row_g01_c01.avi\r\n"),
        ("UCF-101/Juggle/v_Juggle_g08_c01.avi", ""),
        ("UCF-101/Row/v_Row_g01_c01.mp4", ""),
    ];
    let splits: [(&str, &[&str]); 2] =
        [("train", &["Juggle/v_Juggle_g08_c01.avi 0=Juggle"]), ("test", &["Row/v_Row_g01_c01.mp4 1=Row"])];
    assert!(check("ucf101", "ucf101", &files, &splits).is_empty());
}

#[test]
fn hmdb51() {
    let files = [
        ("testTrainMulti_7030_splits/sit_up_test_split1.txt", "#1_a.avi 1 \nunused.avi 0 \nb.avi 2 \n"),
        ("testTrainMulti_7030_splits/sit_up_test_split2.txt", "#1_a.avi 2 \n"),
        ("testTrainMulti_7030_splits/clap_test_split1.txt", "b.avi 1 \n"),
        ("videos/sit_up/#1_a.avi", ""),
        ("videos/sit_up/b.avi", ""),
        ("videos/clap/b.avi", ""),
    ];
    let splits: [(&str, &[&str]); 2] =
        [("train", &["clap/b.avi 0=clap", "sit_up/#1_a.avi 1=sit_up"]), ("test", &["sit_up/b.avi 1=sit_up"])];
    assert!(check("hmdb51", "hmdb51", &files, &splits).is_empty());
}

#[test]
fn ssv2() {
    let files = [
        ("labels/labels.json", r#"{"Waving something": "0", "Nudging something, gently": "1"}"#),
        ("labels/train.json", r#"[{"id": "7", "label": "waving a hat", "template": "Waving [something]"}]"#),
        ("labels/validation.json", r#"[{"id": "8", "label": "x", "template": "Nudging [something], gently"}]"#),
        ("labels/test.json", r#"[{"id": "9"}]"#),
        ("20bn-something-something-v2/7.webm", ""),
        ("20bn-something-something-v2/8.webm", ""),
        ("20bn-something-something-v2/9.webm", ""),
    ];
    let splits: [(&str, &[&str]); 3] = [
        ("train", &["7.webm 0=Waving something"]),
        ("val", &["8.webm 1=Nudging something, gently"]),
        ("test", &["9.webm"]),
    ];
    assert!(check("ssv2", "ssv2", &files, &splits).is_empty());
}

#[test]
fn epic_kitchens() {
    let header = "narration_id,participant_id,video_id,start_timestamp,stop_timestamp,start_frame,stop_frame";
    let labelled = |row| format!("{header},verb_class,noun_class,all_nouns\n{row}\n");
    let files = [
        ("annotations/EPIC_100_verb_classes.csv", "id,key,instances\r\n0,lift,\"['a', 'b']\"\r\n1,stir,['c']\r\n"),
        (
            "annotations/EPIC_100_train.csv",
            &labelled("P50_01_0,P50,P50_01,00:01:02.14,00:01:03.50,9,9,1,7,\"['a', 'b']\""),
        ),
        ("annotations/EPIC_100_validation.csv", &labelled("P50_02_0,P50,P50_02,00:00:00.00,00:00:01.89,1,9,0,7,['a']")),
        (
            "annotations/EPIC_100_test_timestamps.csv",
            &format!("{header}\nP51_101_0,P51,P51_101,01:00:00.00,01:00:02.00,1,9\n"),
        ),
        ("EPIC-KITCHENS/P50/videos/P50_01.MP4", ""),
        ("EPIC-KITCHENS/P50/P50_02.MP4", ""),
        ("EPIC-KITCHENS/P51/videos/P51_101.MP4", ""),
    ];
    let splits: [(&str, &[&str]); 3] = [
        ("train", &["P50/videos/P50_01.MP4 1=stir 62.14..63.5"]),
        ("val", &["P50/P50_02.MP4 0=lift 0.0..1.89"]),
        ("test", &["P51/videos/P51_101.MP4 3600.0..3602.0"]),
    ];
    assert!(check("epic_kitchens", "epic_kitchens", &files, &splits).is_empty());
}

#[test]
fn folder() {
    let files = [("train/a/1.mp4", ""), ("val/b/2.mp4", ""), ("test/3.mp4", "")];
    let splits: [(&str, &[&str]); 3] =
        [("train", &["train/a/1.mp4 0=a"]), ("val", &["val/b/2.mp4 1=b"]), ("test", &["test/3.mp4"])];
    assert!(check("folder", "videos", &files, &splits).is_empty());
}

#[test]
fn kinetics_takes_the_replacements_for_corrupt_videos() {
    let names = ["a_000000_000010.mp4", "b_000000_000010.mp4", "c_000000_000010.mp4"];
    for folder in ["replacement/replacement_for_corrupted_k400", "replacement", "replacement_for_corrupted_k400"] {
        let tree = Tree::with(&[]);
        let recipes = include_str!("../../../datasets.toml").replace("VIDEO_DATA", "TCH_VIDEO_TEST_UNSET");
        let file = tree.write("datasets.toml", recipes);
        let write = |path: String, contents| tree.write(format!("data/kinetics400/{path}"), contents);
        write("annotations/train.csv".into(), "label,youtube_id,time_start,time_end\nx,a,0,10\nx,b,0,10\nx,c,0,10\n");
        let sound = write(format!("train/{}", names[0]), "");
        write(format!("train/x/{}", names[1]), "");
        let before = Catalog::from_toml(&file, "kinetics400", "train").unwrap();
        let expected =
            [sound, write(format!("{folder}/{}", names[1]), ""), write(format!("{folder}/{}", names[2]), "")];

        let catalog = Catalog::from_toml(&file, "kinetics400", "train").unwrap();
        assert!(catalog.iter().map(|entry| entry.source().path().unwrap().to_owned()).eq(expected));
        // The relative paths make the fingerprint that resume states hold.
        assert_eq!(rows(&catalog), rows(&before));
    }
}
