//! Folders of images, and single images, as videos.

mod damage;
mod datasets;
mod forms;
mod names;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tch_video::{EncodedVideo, ErrorKind, ImageSeries, Limits, Source, VideoOptions};

use crate::support::*;

const FRAMES: usize = 12;

/// The corpus's first frames, which show their numbers.
fn encoded(codec: &str) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    recoded(folder.path(), "%d.image", &format!("-frames:v {FRAMES} -start_number 0 -f image2 -c:v {codec}"));
    (0..FRAMES).map(|frame| fs::read(folder.path().join(format!("{frame}.image"))).unwrap()).collect()
}

static JPEGS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| encoded("mjpeg -q:v 2"));
static PNGS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| encoded("png"));

/// Writes frames 0, 1 and so on under these names.
fn write_named<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) {
    fs::create_dir_all(folder).unwrap();
    for (frame, name) in names.into_iter().enumerate() {
        let images = if name.ends_with("png") { &PNGS } else { &JPEGS };
        fs::write(folder.join(name), &images[frame % FRAMES]).unwrap();
    }
}

/// Writes all the frames as `img_00001` and so on, and gives their paths.
pub fn write_frames(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let names: Vec<String> = (1..=FRAMES).map(|number| format!("img_{number:05}.{extension}")).collect();
    write_named(folder, names.iter().map(String::as_str));
    names.iter().map(|name| folder.join(name)).collect()
}

/// The number that each frame shows, and the frames that are damaged.
fn contents(source: impl Into<Source>) -> (Vec<usize>, Vec<usize>) {
    let clip = read_all(&mut open(source, 1));
    (frame_numbers(&clip.video), (0..clip.damaged.len()).filter(|&frame| clip.damaged[frame]).collect())
}

#[test]
fn a_folder_gives_the_pixels_that_ffmpeg_gives_at_30_frames_a_second() {
    for (extension, codec, tolerance) in [("jpg", "mjpeg", 1.0), ("png", "png", 0.0)] {
        let folder = tempfile::tempdir().unwrap();
        write_frames(folder.path(), extension);
        let mut video = open(folder.path(), 1);
        assert_eq!((video.frame_count(), video.fps(), video.duration()), (FRAMES, 30.0, 0.4));
        assert_eq!((video.width(), video.height(), video.codec(), video.has_audio()), (160, 96, codec, false));
        let clip = video.get_clip(0.0, 1.0).unwrap();
        let expected = ffmpeg_frames(&folder.path().join(format!("img_%05d.{extension}")), 1, 160, 96);
        assert!(difference(&clip.video, &expected).0 <= tolerance && clip.audio.is_none());
        assert_eq!(video.get_clip(0.1, 0.2).unwrap().indices, [3, 4, 5]);
    }
}

#[test]
fn only_the_wanted_frames_are_decoded() {
    let folder = tempfile::tempdir().unwrap();
    write_frames(folder.path(), "jpg");
    let mut video = open(folder.path(), 1);
    assert_eq!(frame_numbers(&video.get_frames(&[9, 1, 9]).unwrap().video), [9, 1, 9]);
    assert_eq!(video.stats().frames_decoded, 2);
}

#[test]
fn large_images_are_decoded_side_by_side_with_the_same_result() {
    let folder = tempfile::tempdir().unwrap();
    recoded(folder.path(), "%d.jpg", "-frames:v 5 -s 1600x1280");
    fs::remove_file(folder.path().join("3.jpg")).unwrap();
    let read = |threads| read_all(&mut EncodedVideo::open_with(folder.path(), &as_bytes(threads).width(20)).unwrap());
    assert!(is_part_of(&read(2), &read(1)));
}

#[test]
fn the_rate_can_be_stated() {
    let folder = tempfile::tempdir().unwrap();
    let paths = write_frames(folder.path(), "jpg");
    for fps in [12.0, 0.5, 29.97, 30_000.0 / 1001.0] {
        let video = open(Source::from_images(folder.path(), ImageSeries::new().fps(fps)), 1);
        assert!((video.frame_times()[11] - 11.0 / fps).abs() < 1e-12 && (video.fps() - fps).abs() < 1e-12);
    }
    assert_eq!(open(Source::from_images(&paths[0], ImageSeries::new().fps(2.0)), 1).duration(), 0.5);
    assert_eq!(open(Source::from_images(corpus("vp9.webm"), ImageSeries::new().fps(2.0)), 1).fps(), 25.0);
    assert_eq!(Source::from_images(folder.path(), ImageSeries::new()), Source::from(folder.path()));
}

#[test]
fn one_image_is_a_video_of_one_frame_wherever_it_is() {
    let folder = tempfile::tempdir().unwrap();
    for bytes in [&JPEGS[7], &PNGS[7]] {
        fs::write(folder.path().join("misnamed.mp4"), bytes).unwrap();
        for source in [folder.path().join("misnamed.mp4").into(), Source::from_bytes("upload", bytes.clone())] {
            assert_eq!(contents(&source), (vec![7], vec![]));
            assert_eq!(open(&source, 1).duration(), 1.0 / 30.0);
        }
        let error = EncodedVideo::from_bytes("half", bytes[..bytes.len() / 2].to_vec()).unwrap_err();
        assert!(error.file() == Some("half") && error.message().contains("cut short"), "{error}");
    }
    assert_eq!(contents(recoded(folder.path(), "animated.png", "-frames:v 3 -f apng")).0, [0, 1, 2]);
}

#[test]
fn bad_settings_and_limits_are_refused_with_the_folders_name() {
    let folder = tempfile::tempdir().unwrap();
    write_frames(folder.path(), "png");
    let series = ImageSeries::new;
    let limits = Limits::new;
    for (series, limits, kind, cause) in [
        (series().fps(0.0), limits(), ErrorKind::InvalidArgument, "frame rate"),
        (series().fps(f64::NAN), limits(), ErrorKind::InvalidArgument, "frame rate"),
        (series().pattern("img_%05d.png"), limits(), ErrorKind::InvalidArgument, "one `*`"),
        (series().numbers(4..4), limits(), ErrorKind::InvalidArgument, "empty"),
        (series().pattern("flow_*"), limits(), ErrorKind::InvalidData, "named \"flow_*\""),
        (series().numbers(20..30), limits(), ErrorKind::InvalidData, "to \"img_00012.png\""),
        (series().numbers(0..u64::MAX), limits(), ErrorKind::LimitExceeded, "max_frames"),
        (series(), limits().max_frames(11), ErrorKind::LimitExceeded, "max_frames"),
        (series(), limits().max_frame_pixels(160 * 96 - 1), ErrorKind::LimitExceeded, "160x96"),
    ] {
        let source = Source::from_images(folder.path(), series);
        let error = EncodedVideo::open_with(source, &VideoOptions::new().limits(limits)).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(cause), "{error:?}");
        assert_eq!(error.file(), folder.path().to_str());
    }
}
