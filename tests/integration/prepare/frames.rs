//! Folders of frames become videos.

use std::fs;
use std::path::Path;
use std::process::Command;

use tch_video::{Catalog, EncodedVideo, Entry, ImageSeries, Source};

use super::prepare;
use crate::support::{corpus, frame_numbers, read_all};

/// The first frames of a video that shows their numbers, as `1.png`, `2.png` and so on.
fn extract(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-i"]).arg(corpus("bt709.mp4")).args(["-frames:v", "11"]).arg(folder.join("%d.png"));
    assert!(ffmpeg.status().unwrap().success());
}

#[test]
fn each_folder_and_each_range_of_one_becomes_a_video_at_its_rate() {
    let root = tempfile::tempdir().unwrap();
    let [folder, out] = ["v_1.2", "out"].map(|name| root.path().join(name));
    extract(&folder);
    let copies = || {
        let describe = |entry: Entry| {
            let mut copy = EncodedVideo::open(entry.source()).unwrap();
            let numbers = frame_numbers(&read_all(&mut copy).video);
            format!("{} {numbers:?} {:.3} s", entry.relative_path().display(), copy.duration())
        };
        Catalog::open(&out).unwrap().iter().map(describe).collect::<Vec<_>>()
    };
    let whole = Catalog::open(&folder).unwrap();
    assert_eq!(prepare(&whole, &out), [true]);
    assert_eq!(copies(), ["v_1.2.mp4 [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10] 0.367 s"]);

    let ranges = |fps| {
        let entry = |numbers| Entry::new(Source::from_images(&folder, ImageSeries::new().fps(fps).numbers(numbers)));
        Catalog::from_entries([1..3, 9..12].map(entry)).unwrap()
    };
    assert_eq!(prepare(&ranges(10.0), &out), [true, true]);
    assert_eq!(prepare(&ranges(10.0), &out), [false, false]);
    assert_eq!(prepare(&ranges(5.0), &out), [true, true]);
    assert_eq!(copies()[1..], ["v_1.2.1-2.mp4 [0, 1] 0.400 s", "v_1.2.9-11.mp4 [8, 9, 10] 0.600 s"]);

    // Writing over an image leaves the folder's own date as it was.
    assert_eq!(prepare(&whole, &out), [false]);
    fs::write(folder.join("2.png"), fs::read(folder.join("7.png")).unwrap()).unwrap();
    assert_eq!(prepare(&whole, &out), [true]);
    assert!(copies()[0].contains("[0, 6, 2,"));
}
