//! Which files are frames, and in what order.

use rand::RngExt;

use super::*;

fn folder_of(names: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_named(folder.path(), names.split(' '));
    folder
}

#[test]
fn frames_are_in_natural_order() {
    for names in [
        "8.jpg 9.jpg 10.jpg 11.jpg",
        "f0099.JPG f100.jpeg f101.png",
        "take2_9_left8bit.png take2_10_left8bit.png take2_11_left8bit.png",
        // Every fifth frame.
        "0.jpg 5.jpg 10.jpg 15.jpg",
        // Times.
        "0.jpg 33.jpg 67.jpg 100.jpg 200.jpg",
        "1403636579763555584.png 1403636579813555456.png 1403636579863555584.png",
        "1305031102.175304.png 1305031102.211214.png 1305031103.011215.png",
        "9-59-58.jpg 9-59-59.jpg 10-00-00.jpg 10-00-01.jpg",
        "apple.jpg pear2.jpg plum.png",
        "café.jpg",
    ] {
        assert_eq!(contents(folder_of(names).path()), ((0..names.split(' ').count()).collect(), vec![]), "{names}");
    }
}

#[test]
fn hidden_and_stray_files_are_left_out() {
    let folder = folder_of("1.jpg 2.jpg 3.jpg ._1.jpg ._2.jpg .4.jpg cover.jpg 2(copy).jpg 4.txt 4.jpg.part Thumbs.db");
    fs::create_dir(folder.path().join("5.jpg")).unwrap();
    assert_eq!(contents(folder.path()), (vec![0, 1, 2], vec![]));
}

#[test]
fn what_is_ambiguous_is_refused_and_a_pattern_settles_it() {
    for (names, cause, pattern, frames) in [
        (
            "img_1.jpg img_2.jpg flow_x_1.jpg flow_x_2.jpg",
            "\"flow_x_*.jpg\", \"img_*.jpg\"",
            "flow_x_*.jpg",
            &[2, 3][..],
        ),
        ("0.color.jpg 1.color.jpg 0.depth.png 1.depth.png", "\"*.color.jpg\", \"*.depth.png\"", "*.color.jpg", &[0, 1]),
        ("cam1_1.jpg cam1_2.jpg cam2_1.jpg cam2_2.jpg", "\"cam1_*.jpg\", \"cam2_*.jpg\"", "cam2_*", &[2, 3]),
        ("1_cat.jpg 2_dog.jpg 3_cat.jpg 4_dog.jpg", "several series", "*", &[0, 1, 2, 3]),
        ("1.jpg 2.jpg 1.png 2.png", "\"1.jpg\" and \"1.png\"", "*.png", &[2, 3]),
        ("01.jpg 02.jpg 20240101.jpg", "leap from \"02.jpg\" to \"20240101.jpg\"", "0*", &[0, 1]),
    ] {
        let folder = folder_of(names);
        let error = EncodedVideo::open(folder.path()).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidData && error.message().contains(cause), "{error}");
        assert_eq!(contents(Source::from_images(folder.path(), ImageSeries::new().pattern(pattern))).0, frames);
    }
}

#[test]
fn a_range_of_numbers_is_a_video_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    write_frames(folder.path(), "jpg");
    let part = |numbers| contents(Source::from_images(folder.path(), ImageSeries::new().numbers(numbers)));
    assert_eq!(part(4..7), (vec![3, 4, 5], vec![]));
    assert_eq!(part(0..3), (vec![0, 0, 1], vec![0]));
    assert_eq!(part(12..15), (vec![11, 11, 11], vec![1, 2]));
}

#[test]
fn any_gaps_in_any_numbering_are_damaged_frames() {
    for seed in 0..20 {
        let mut random = random(seed);
        let (first, step, digits) = (random.random_range(0..120), random.random_range(1..4), random.random_range(0..6));
        let is_kept: Vec<bool> =
            (0..FRAMES).map(|frame| frame < 2 || frame == FRAMES - 1 || random.random_bool(0.6)).collect();
        let folder = tempfile::tempdir().unwrap();
        for frame in (0..FRAMES).filter(|&frame| is_kept[frame]) {
            fs::write(folder.path().join(format!("v7_{:0digits$}.jpg", first + step * frame)), &JPEGS[frame]).unwrap();
        }
        let shown = (0..FRAMES).map(|frame| (0..=frame).rfind(|&earlier| is_kept[earlier]).unwrap()).collect();
        let missing: Vec<usize> = (0..FRAMES).filter(|&frame| !is_kept[frame]).collect();
        assert_eq!(open(folder.path(), 1).absent_frames(), missing.len(), "{seed}");
        assert_eq!(contents(folder.path()), (shown, missing), "{seed}");
    }
}
