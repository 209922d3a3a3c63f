//! Images that are missing, cut short or corrupt.

use rand::RngExt;
use tch_video::Tolerance;

use super::*;

#[test]
fn a_bad_image_is_marked_and_the_last_good_one_stands_in() {
    type Harm = fn(&mut Vec<u8>);
    let harms: [(&str, Harm); 6] = [
        ("empty", Vec::clear),
        ("a header alone", |bytes| bytes.truncate(40)),
        ("cut short", |bytes| bytes.truncate(bytes.len() * 3 / 4)),
        ("an error page", |bytes| *bytes = b"<html>404</html>".to_vec()),
        ("a zeroed end", |bytes| bytes.iter_mut().rev().take(200).for_each(|byte| *byte = 0)),
        ("a hole", |bytes| bytes.iter_mut().rev().skip(100).take(128).for_each(|byte| *byte = 0)),
    ];
    for (extension, images) in [("jpg", &JPEGS), ("png", &PNGS)] {
        for (name, harm) in harms {
            let folder = tempfile::tempdir().unwrap();
            let paths = write_frames(folder.path(), extension);
            for frame in [0, 5, 6, 11] {
                let mut bytes = images[frame].clone();
                harm(&mut bytes);
                fs::write(&paths[frame], bytes).unwrap();
            }
            let expected = (vec![1, 1, 2, 3, 4, 4, 4, 7, 8, 9, 10, 10], vec![0, 5, 6, 11]);
            assert_eq!(contents(folder.path()), expected, "{extension}: {name}");
        }
    }
}

#[test]
fn an_image_that_vanishes_or_is_no_file_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let paths = write_frames(folder.path(), "jpg");
    paths[1..3].iter().for_each(|path| fs::remove_file(path).unwrap());
    std::os::unix::fs::symlink("nowhere", &paths[1]).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&paths[2]).status().unwrap().success());
    let mut video = open(folder.path(), 1);
    fs::remove_file(&paths[4]).unwrap();
    let clip = video.get_frames(&[1, 2, 3, 4]).unwrap();
    assert_eq!((frame_numbers(&clip.video), clip.damaged), (vec![0, 0, 3, 3], vec![true, true, false, true]));

    let mut strict = EncodedVideo::open_with(folder.path(), &VideoOptions::new().tolerance(Tolerance::Strict)).unwrap();
    assert_eq!(strict.get_frames(&[4]).unwrap_err().kind(), ErrorKind::TooManyFaults);
}

#[test]
fn a_folder_without_a_good_image_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("1.jpg"), "text").unwrap();
    let error = EncodedVideo::open(folder.path()).unwrap_err();
    assert!(
        error.message().contains("none of the folder's images") && error.file() == folder.path().to_str(),
        "{error}"
    );
}

#[test]
fn a_mutated_image_changes_no_other_frame_and_reads_the_same_in_any_order() {
    let folder = tempfile::tempdir().unwrap();
    write_named(folder.path(), ["0.jpg", "1.jpg", "2.jpg"]);
    let open = || EncodedVideo::open_with(folder.path(), &as_bytes(1).width(16)).unwrap();
    let intact = read_all(&mut open());
    for seed in 0..150 {
        let mut random = random(seed);
        let is_png = seed % 3 == 0;
        let mut bytes = if is_png { PNGS[1].clone() } else { JPEGS[1].clone() };
        for _ in 0..random.random_range(1..4) {
            let reach = if random.random_bool(0.7) { 320 } else { bytes.len() };
            let at = random.random_range(0..reach);
            bytes[at] ^= random.random_range(1..=255u8);
        }
        fs::write(folder.path().join("1.jpg"), bytes).unwrap();
        let whole = match open().get_frames(&[0, 1, 2]) {
            Err(error) if error.kind() == ErrorKind::LimitExceeded => continue,
            whole => whole.unwrap(),
        };
        assert!(whole.video.select(1, 2).equal(&intact.video.select(1, 2)) && !whole.damaged[2], "{seed}");
        assert!(whole.damaged[1] || !is_png, "{seed}");
        let mut backwards = open();
        assert!([2, 1].iter().all(|&frame| is_part_of(&backwards.get_frames(&[frame]).unwrap(), &whole)), "{seed}");
    }
}
