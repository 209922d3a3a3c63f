//! Datasets of folders of frames, and of images.

use tch_video::{Catalog, Entry, ImageSeries, Source, TableOptions};

use super::localization::{in_format, recipe};
use super::{Tree, assert_refused, assert_rows, rows};

fn series(catalog: &Catalog) -> Vec<Option<ImageSeries>> {
    catalog.iter().map(|entry| entry.source().image_series().cloned()).collect()
}

#[test]
fn class_folders_may_hold_folders_of_frames() {
    let files = [
        "train/run/v_1.2/1.jpg",
        "train/run/v_1.2/2.jpg",
        "train/run/cover1.png",
        "train/sit/b/img_1.PNG",
        "val/run/c/9.jpg",
    ];
    let expected = ["train/run/v_1.2 0=run @train", "train/sit/b 1=sit @train", "val/run/c 0=run @val"];
    let tree = Tree::with(&files);
    tree.write("val/art/poster.jpg", "");
    assert_rows(Catalog::open(tree.path("")), &expected);
    assert_rows(Catalog::open(tree.path("train/sit/b")), &["b"]);
    assert_refused(Catalog::open(tree.path("val/art")), &["no videos"]);

    tree.write("train/run/original.mp4", "");
    assert_refused(Catalog::open(tree.path("")), &["say what to read"]);
    let slow = ImageSeries::new().fps(12.0);
    assert_rows(Catalog::from_frame_folders(tree.path(""), slow.clone()), &expected);
    let file = tree.write("d.toml", "[datasets.d]\nformat = 'frame_folders'\npath = '.'\nimages.fps = 12");
    let catalog = Catalog::from_toml(file, "d", "").unwrap();
    assert_eq!((series(&catalog), catalog.missing()), (vec![Some(slow); 3], vec![]));
}

#[test]
fn images_beside_videos_count_only_when_asked_for() {
    let tree = Tree::with(&["v/cat/a.jpg", "v/cat/a.mp4", "v/dog/b.png", "v/dog/._b.png"]);
    assert_rows(Catalog::open(tree.path("v")), &["cat/a.mp4 0=cat"]);
    let expected = ["cat/a.jpg 0=cat", "cat/a.mp4 0=cat", "dog/b.png 1=dog"];
    assert_rows(Catalog::from_folder_with_images(tree.path("v")), &expected);
    let file = tree.write("d.toml", "[datasets.d]\nformat = 'folder_with_images'\npath = 'v'");
    assert_rows(Catalog::from_toml(file, "d", ""), &expected);
    assert_rows(Catalog::open(tree.path("v/dog/b.png")), &["b.png"]);
}

#[test]
fn tables_and_lists_may_name_folders_and_images() {
    let tree = Tree::with(&["a/1.jpg", "my photo.png"]);
    let expected = ["a 0=cat", "my photo.png 1=dog", "c.mp4 1=dog"];
    assert_rows(Catalog::open(tree.write("l.txt", "a/ cat\nmy photo.png dog\nc.mp4 dog\n")), &expected);
    assert_rows(Catalog::open(tree.write("t.csv", "path,label\na,cat\nmy photo.png,dog\nc.mp4,dog\n")), &expected);

    let table = tree.write("t.csv", "path,flow\na,a\ngone,\n");
    assert_refused(Catalog::open(&table), &["line 3", "not a file or a folder"]);
    let stated = ImageSeries::new().fps(5.0).pattern("*.jpg");
    let catalog =
        Catalog::from_table(&table, &TableOptions::new().images(stated.clone()).video_column("flow", "flow")).unwrap();
    assert_eq!(catalog.missing(), [1]);
    let own = Catalog::from_entries(catalog.iter().chain([Entry::new("b.mp4")])).unwrap();
    assert_eq!(series(&own), [Some(stated.clone()), Some(stated.clone()), None]);
    assert_eq!(own.get(0).unwrap().videos()[0].source, Source::from_images(tree.path("a"), stated));
}

#[test]
fn mmaction2_lists_give_ranges_of_file_numbers() {
    let files = [("train_list.txt", "run/clip 1a 120 4\nrun/2 95 4 17\n"), ("rawframes/run/clip 1a/img_00001.jpg", "")];
    let (catalog, _tree) = recipe("rawframes", "train", &files);
    assert_eq!(rows(&catalog), ["run/clip 1a [4] @train", "run/2 [4, 17] @train"]);
    assert_eq!(
        series(&catalog),
        [0..120, 0..95].map(|frames| Some(ImageSeries::new().fps(30.0).pattern("img_*.jpg").frames(frames)))
    );

    let stated = "images = { fps = 25, pattern = 'f*.png', first_number = 0 }";
    let catalog = in_format("rawframes_with_offset", stated, "film 300 60 2\nfilm\t0  5\n").unwrap();
    assert_eq!(
        series(&catalog),
        [300..360, 0..5].map(|numbers| Some(ImageSeries::new().fps(25.0).pattern("f*.png").numbers(numbers)))
    );
    assert_rows(Ok(catalog), &["film 2=2", "film"]);

    for (format, text) in [("rawframes", "a.mp4\n"), ("rawframes", "a 0 1\n"), ("rawframes_with_offset", "a 5\n")] {
        assert_refused(in_format(format, "", text), &["notes.txt: line 1", "frames label`"]);
    }
    assert_refused(in_format("rawframes", "images.fps = 0", "a 5 1\n"), &["d.toml", "frame rate"]);
    assert_refused(in_format("table", "images.first_number = 0", "a.mp4\n"), &["d.toml", "`first_number`"]);
}

#[test]
fn jester_and_something_something_number_their_classes_by_line() {
    for (name, stem) in [("jester", "jester-v1"), ("ssv1", "something-something-v1")] {
        let paths = ["labels", "train", "validation", "test"].map(|part| format!("{stem}-{part}.csv"));
        let frame = format!("20bn-{stem}/1001/00001.jpg");
        let texts = ["Thumb Up\nPushing it, gently\n", "1001;Pushing it, gently\r\n", "7;Thumb Up\n", "8\n", ""];
        let files: Vec<(&str, &str)> = paths.iter().chain([&frame]).map(String::as_str).zip(texts).collect();
        let (catalog, _tree) = recipe(name, "", &files);
        assert_eq!(rows(&catalog), ["8 @test", "1001 1=Pushing it, gently @train", "7 0=Thumb Up @val"]);
        assert_eq!((catalog.missing(), &series(&catalog)[1]), (vec![0, 2], &Some(ImageSeries::new().fps(12.0))));
    }
    assert_refused(
        in_format("jester", "classes = ['a']", "id,label\n1,a\n"),
        &["notes.txt: line 1", "`1001;Thumb Up`"],
    );
    assert_refused(in_format("jester", "classes = ['a']", "1;b\n"), &["notes.txt: line 1", "`b` is not among"]);
}

#[test]
fn a_known_dataset_may_have_its_frames_extracted() {
    let tree = Tree::with(&["frames/part 1/v.1/v_000001.jpg", "frames/w.mp4"]);
    tree.write("ava.csv", "v.1,902\nw,903\n");
    let text = "[datasets.d]\nformat = 'ava'\npath = 'ava.csv'\nvideos = 'frames'\nimages.fps = 30";
    assert_rows(Catalog::from_toml(tree.write("d.toml", text), "d", ""), &["part 1/v.1 []", "w []"]);
}

#[test]
fn the_published_frames_of_epic_kitchens_have_two_rates() {
    let text = "participant_id,video_id,start_timestamp,stop_timestamp\nP01,P01_11,0,1\nP01,P01_102,0,1\n";
    for (stated, rates) in [
        ("images = {}", [60.0, 50.0]),
        ("images.fps = 60", [60.0, 50.0]),
        ("images.fps = 50", [60.0, 50.0]),
        ("images.fps = 24", [24.0; 2]),
    ] {
        let catalog = in_format("epic_kitchens", stated, text).unwrap();
        assert_eq!(series(&catalog), rates.map(|fps| Some(ImageSeries::new().fps(fps))), "{stated}");
    }
}
