//! Written videos, as our reader and the ffmpeg and ffprobe commands see them.

mod audio;
mod refusals;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rand::RngExt;
use serde_json::Value;
use tch_video::tch::{Device, Kind, Tensor};
use tch_video::{
    Color, EncodedVideo, IMAGENET, Layout, Transform, UNIT_RANGE, VideoOptions, VideoWriter, WriteOptions, write_video,
};

use crate::support::*;

/// With the length of a tick in seconds.
const FORMATS: [(&str, f64); 3] = [("mp4", 1.0 / 90_000.0), ("webm", 0.001), ("gif", 0.01)];

/// The corpus's first frames, which show their numbers.
fn numbered(frames: usize, transform: Transform) -> Tensor {
    let options = VideoOptions::new().threads(1).transform(transform);
    let mut video = EncodedVideo::open_with(corpus("h264_baseline.mp4"), &options).unwrap();
    video.get_frames(&(0..frames).collect::<Vec<_>>()).unwrap().video
}

fn small(frames: usize) -> Tensor {
    numbered(frames, Transform::new().resize((40, 24)))
}

fn probe(path: &Path) -> Value {
    serde_json::from_slice(&run("ffprobe", "-select_streams v -show_streams -show_frames -of json {}", &[path]))
        .unwrap()
}

#[track_caller]
pub fn assert_times(path: &Path, times: &[f64], tolerance: f64) {
    let video = open(path, 1);
    let ours: Vec<f64> = video.frame_times().into_iter().chain([video.duration()]).collect();
    let probed = probe(path);
    let frames = probed["frames"].as_array().unwrap();
    let theirs: Vec<f64> = frames.iter().map(|frame| frame["pts_time"].as_str().unwrap().parse().unwrap()).collect();
    assert_eq!((ours.len(), theirs.len() + 1), (times.len(), times.len()), "{}", path.display());
    // Before version 6, FFmpeg gives the last frame of a WebM the usual length.
    let lacks_end = path.extension().is_some_and(|it| it == "webm") && ffmpeg_next::format::version() >> 16 < 60;
    for found in [&ours[..ours.len() - usize::from(lacks_end)], &theirs] {
        let is_near = found.iter().zip(times).all(|(found, time)| (found - time).abs() <= tolerance + 1e-6);
        assert!(is_near, "{}: {found:?} and not {times:?}", path.display());
    }
}

#[test]
fn frames_and_times_come_back_at_any_rate() {
    let folder = tempfile::tempdir().unwrap();
    for (extension, tick) in FORMATS {
        for (fps, count) in [(25.0, 1), (30_000.0 / 1001.0, 13), (7.5, 2), (50.0, 5), (0.2, 3)] {
            let path = folder.path().join(format!("{fps}.{extension}"));
            write_video(&path, &small(count), None, &WriteOptions::new(fps)).unwrap();
            let times: Vec<f64> = (0..=count).map(|frame| frame as f64 / fps).collect();
            assert_times(&path, &times, if extension == "mp4" { 0.0 } else { tick });
            let clip = read_all(&mut open(&path, 1));
            assert!(frame_numbers(&clip.video) == clip.indices && !clip.damaged.contains(&true), "{}", path.display());
        }
    }
}

#[test]
fn frames_of_any_size_and_length_can_be_written_one_by_one() {
    let folder = tempfile::tempdir().unwrap();
    for (seed, (extension, tick)) in FORMATS.into_iter().cycle().take(12).enumerate() {
        let mut random = random(seed as u64);
        let [width, height] = if seed < 3 { [1, 1] } else { [0; 2].map(|_| random.random_range(2..40)) };
        let path = folder.path().join(format!("{width}x{height}.{extension}"));
        let mut writer = VideoWriter::create(&path, &WriteOptions::new(25.0)).unwrap();
        let mut times = vec![0.0];
        let levels = Tensor::randint(256, [3, 6, 1, 1], (Kind::Uint8, Device::Cpu));
        let frames = levels.expand([3, 6, height, width], false);
        for frame in frames.unbind(1) {
            let seconds = random.random_range(0.02..0.3);
            writer.write_for(&frame, seconds).unwrap();
            times.push(times[times.len() - 1] + seconds);
        }
        assert!(!path.exists());
        writer.finish().unwrap();
        assert_times(&path, &times, tick);
        let (mean, _) = difference(&read_all(&mut open(&path, 1)).video, &frames);
        assert!(mean < 3.0, "{}: off by {mean}", path.display());
    }
}

#[test]
fn colors_are_tagged_and_come_back_from_both_readers() {
    let folder = tempfile::tempdir().unwrap();
    let colors: [u8; 18] = [255, 0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 200, 120, 40];
    for (extension, _) in FORMATS {
        for [width, height] in [[32, 16], [33, 17]] {
            let frames =
                Tensor::from_slice(&colors).view([6, 3, 1, 1]).expand([6, 3, height, width], false).transpose(0, 1);
            let path = folder.path().join(format!("colors.{extension}"));
            write_video(&path, &frames, None, &WriteOptions::new(5.0).crf(4.0)).unwrap();
            for found in [read_all(&mut open(&path, 1)).video, ffmpeg_frames(&path, 1, width as usize, height as usize)]
            {
                assert!(
                    difference(&found, &frames).1 <= 3.0,
                    "{extension} at {width}: {:?}",
                    difference(&found, &frames)
                );
            }
            let stream = &probe(&path)["streams"][0];
            let tags =
                ["color_space", "color_primaries", "color_transfer", "color_range"].map(|key| stream[key].as_str());
            assert!(extension == "gif" || tags == ["bt709", "bt709", "bt709", "tv"].map(Some), "{tags:?}");
        }
    }
}

#[test]
fn every_layout_and_type_gives_the_same_video() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.MP4");
    for color in [Color::Rgb, Color::Gray] {
        let plain = Transform::new().resize((41, 24)).color(color);
        let expected = numbered(4, plain.clone()).expand([3, 4, 24, 41], false);
        for layout in [Layout::Cthw, Layout::Tchw, Layout::Thwc] {
            for kind in [Kind::Uint8, Kind::Half, Kind::BFloat16, Kind::Float] {
                let mut transform = plain.clone().layout(layout).dtype(kind);
                let mut options = WriteOptions::new(25.0).layout(layout).crf(1.0);
                if kind != Kind::Uint8 {
                    transform = transform.normalize(IMAGENET);
                    options = options.denormalize(IMAGENET);
                }
                write_video(&path, &numbered(4, transform), None, &options).unwrap();
                let (mean, _) = difference(&read_all(&mut open(&path, 1)).video, &expected);
                assert!(mean < 1.5, "{color:?} {layout:?} {kind:?}: off by {mean}");
            }
        }
    }
}

#[test]
fn a_picture_of_many_colors_stays_close_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    let frames = ffmpeg_frames(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/images/upright.png"), 1, 47, 31);
    for (extension, _) in FORMATS {
        let path = folder.path().join(format!("slopes.{extension}"));
        write_video(&path, &frames, None, &WriteOptions::new(25.0)).unwrap();
        let (mean, _) = difference(&read_all(&mut open(&path, 1)).video, &frames);
        assert!(mean < 5.0, "{extension}: off by {mean}");
    }
}

#[test]
fn a_models_output_is_clamped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.gif");
    let output = Tensor::from_slice(&[-40.0, 100.0, f64::INFINITY]).view([3, 1, 1, 1]).set_requires_grad(true);
    write_video(&path, &output, None, &WriteOptions::new(1.0)).unwrap();
    assert!(read_all(&mut open(&path, 1)).video.view(3).equal(&Tensor::from_slice(&[0u8, 100, 255])));
}

#[test]
fn black_and_dark_videos_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.gif");
    let plain = WriteOptions::new(1.0);
    for (values, kind, options, levels) in [
        ([0.0, 0.0, 1e-5], Kind::Float, &plain, [0, 0, 0]),
        ([0.0, 1.164, 1.164], Kind::Float, &plain, [0, 1, 1]),
        ([-0.2, 2.0, 3.0], Kind::Float, &plain, [0, 2, 3]),
        ([0.0, 1.0, 1.0], Kind::Uint8, &plain, [0, 1, 1]),
        ([0.0, 0.004, 0.0], Kind::Float, &plain.clone().denormalize(UNIT_RANGE), [0u8, 1, 0]),
    ] {
        write_video(&path, &Tensor::from_slice(&values).to_kind(kind).view([3, 1, 1, 1]), None, options).unwrap();
        assert!(read_all(&mut open(&path, 1)).video.view(3).equal(&Tensor::from_slice(&levels)), "{values:?}");
    }
}

#[test]
fn a_video_is_on_disk_once_and_takes_the_mode_of_the_one_it_replaces() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mp4");
    let files = || folder.path().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap());
    for mode in [0o600, 0o640, 0o444, 0o666] {
        fs::write(&path, "earlier").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let earlier = path.metadata().unwrap().ino();
        let mut writer = VideoWriter::create(&path, &WriteOptions::new(25.0)).unwrap();
        writer.write(&small(2)).unwrap();
        let partial = files().find(|file| file.ino() != earlier).unwrap();
        assert_eq!(partial.mode() & !mode & 0o077, 0);
        writer.finish().unwrap();
        assert_eq!(files().map(|file| (file.ino(), file.mode() & 0o777)).collect::<Vec<_>>(), [(partial.ino(), mode)]);
        fs::remove_file(&path).unwrap();
    }
    write_video(&path, &small(1), None, &WriteOptions::new(25.0)).unwrap();
    let ordinary = fs::File::create(folder.path().join("ordinary")).unwrap();
    assert_eq!(path.metadata().unwrap().mode(), ordinary.metadata().unwrap().mode());
}
