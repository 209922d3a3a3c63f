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
        "1700000000.9.png 1700000000.933333.png 1700000001.0.png 1700000001.033334.png 1700000001.1.png",
        "0.0.png 0.033.png 0.067.png 0.1.png 0.133.png",
        "0.00.png 0.50.png 1.00.png 1.50.png",
        "t0.8.png t0.9.png t1.0.png t1.1.png",
        "20240101_120058.png 20240101_120059.png 20240101_120100.png 20240101_120101.png",
        "120059800.jpg 120059900.jpg 120100000.jpg",
        "20240131235958.jpg 20240131235959.jpg 20240201000000.jpg",
        "20240131_235958.jpg 20240131_235959.jpg 20240201_000000.jpg 20240201_000001.jpg",
        "2024-01-30.jpg 2024-01-31.jpg 2024-02-01.jpg 2024-02-02.jpg",
        "12-00-59_000.jpg 12-00-59_500.jpg 12-01-00_000.jpg 12-01-00_500.jpg",
        // Counts, whatever is around them.
        "take1.9.jpg take1.10.jpg take1.11.jpg",
        "shot1_1.jpg shot1_2.jpg shot2_3.jpg shot2_4.jpg",
        "1_score87.jpg 2_score12.jpg 3_score50.jpg",
        "0_start.png 1_mid.png 2_mid.png 3_late.png 4_end.png",
        "0_walk.png 1_walk.png 2_run.png 3_run.png 4_walk.png",
        "Frame1.png frame2.png FRAME3.png frame4.png",
        "apple.jpg pear2.jpg plum.png",
        "café.jpg",
    ] {
        assert_eq!(contents(folder_of(names).path()), ((0..names.split(' ').count()).collect(), vec![]), "{names}");
    }
}

#[test]
fn hidden_and_stray_files_are_left_out() {
    let folder = folder_of(
        "1.jpg 2.jpg 3.jpg ._1.jpg ._2.jpg .4.jpg cover.jpg 2(copy).jpg thumb320.jpg 4.txt 4.jpg.part Thumbs.db",
    );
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
        ("cam1_0.jpg cam1_1.jpg cam1_2.jpg cam2_1.jpg cam2_2.jpg", "several series", "cam2_*", &[3, 4]),
        ("cam1_05.jpg cam1_06.jpg cam2_00.jpg cam2_01.jpg", "several series", "cam2_*", &[2, 3]),
        ("cam1_00.jpg cam1_01.jpg cam2_20.jpg cam2_21.jpg", "several series", "cam2_*", &[2, 3]),
        ("cam1.001.jpg cam1.002.jpg cam2.001.jpg cam2.002.jpg", "several series", "cam2.*", &[2, 3]),
        ("cam1_0.5.jpg cam1_0.75.jpg cam2_0.5.jpg cam2_0.75.jpg", "several series", "cam2_*", &[2, 3]),
        ("120059_0.jpg 120059_1.jpg 120100_0.jpg 120100_1.jpg", "several series", "*_1.jpg", &[1, 3]),
        ("start0.jpg mid1.jpg mid2.jpg end3.jpg", "continues the count", "*", &[0, 1, 2, 3]),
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
        let first = random.random_range(0..120);
        let step = random.random_range(1..4);
        let digits = random.random_range(0..6);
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

#[test]
fn frames_are_counted_from_the_folders_own_first_number() {
    let part = |names, frames| {
        let folder = folder_of(names);
        let source = Source::from_images(folder.path(), ImageSeries::new().frames(frames));
        EncodedVideo::open(&source).map(|_| contents(&source))
    };
    for names in ["0.jpg 1.jpg 2.jpg 3.jpg", "1.jpg 2.jpg 3.jpg 4.jpg"] {
        assert_eq!(part(names, 0..4).unwrap(), (vec![0, 1, 2, 3], vec![]));
        assert_eq!(part(names, 1..3).unwrap(), (vec![1, 2], vec![]));
    }
    assert_eq!(part("2.jpg 3.jpg 4.jpg", 0..4).unwrap(), (vec![0, 0, 1, 2], vec![0]));
    assert!(part("1.jpg 2.jpg 3.jpg", 0..4).unwrap_err().message().contains("first_number"));
    // Resume states hold a hash of this text.
    assert_eq!(ImageSeries::new().frames(0..4).to_string(), "30 fps, 1..5");
}

#[test]
fn times_are_in_order_however_they_are_spelt() {
    for seed in 0..12 {
        let mut random = random(seed);
        let step = [33, 40, 100, 250, 1000][random.random_range(0..5)];
        let first = random.random_range(1..24) * 3_600_000 - step * random.random_range(1..FRAMES as u64);
        let spellings: [fn(u64) -> String; 5] = [
            |ms| format!("{:?}", ms as f64 / 1000.0),
            |ms| format!("{:.3}", ms as f64 / 1000.0),
            |ms| format!("{}_{:03}", ms / 1000, ms % 1000),
            |ms| format!("{:02}{:02}{:05}", ms / 3_600_000, ms / 60_000 % 60, ms % 60_000),
            |ms| {
                format!(
                    "2024-05-01T{:02}-{:02}-{:02}.{:03}",
                    ms / 3_600_000,
                    ms / 60_000 % 60,
                    ms / 1000 % 60,
                    ms % 1000
                )
            },
        ];
        for spelt in spellings {
            let names: Vec<String> = (0..FRAMES as u64).map(|frame| spelt(first + frame * step) + ".jpg").collect();
            assert_eq!(contents(folder_of(&names.join(" ")).path()), ((0..FRAMES).collect(), vec![]), "{names:?}");
        }
    }
}

#[test]
fn a_gap_is_damage_whatever_else_the_names_hold() {
    for names in [
        "0_start.jpg 1_mid.jpg 3_mid.jpg 4_mid.jpg",
        "shot.1001.jpg shot.1002.jpg shot.1004.jpg shot.1005.jpg",
        "120058.jpg 120059.jpg 120101.jpg 120102.jpg",
        "000000.jpg 000050.jpg 000150.jpg 000200.jpg",
    ] {
        assert_eq!(contents(folder_of(names).path()), (vec![0, 1, 1, 2, 3], vec![2]), "{names}");
    }
}
