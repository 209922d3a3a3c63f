//! What cannot be written leaves no trace.

use tch_video::{ErrorKind, Normalization};

use super::*;

fn zeros(shape: &[i64]) -> Tensor {
    Tensor::zeros(shape, (Kind::Float, Device::Cpu))
}

#[test]
fn bad_input_is_named_and_an_earlier_file_stays() {
    let frames = || zeros(&[3, 2, 8, 8]);
    let ramp = |low: f64, high: f64| Tensor::linspace(low, high, 8, (Kind::Float, Device::Cpu)) + frames();
    let plain = || WriteOptions::new(25.0);
    let stereo = || plain().audio(16_000, 2);
    for (name, video, audio, options, cause) in [
        ("a.avi", frames(), None, plain(), ".mp4, .webm or .gif"),
        ("a.mp4", frames(), None, WriteOptions::new(f64::NAN), "frame rate"),
        ("a.gif", frames(), None, WriteOptions::new(60.0), "at most 50 frames"),
        ("a.mp4", frames(), None, plain().denormalize(Normalization::new([114.75; 3], [57.375; 3])), "by 255"),
        ("a.mp4", frames(), None, plain().crf(0.0), "rate factor"),
        ("a.mp4", zeros(&[2, 8, 8, 3]), None, plain(), "WriteOptions::layout"),
        ("a.mp4", zeros(&[1, 3, 2, 8, 8]), None, plain(), "one by one"),
        ("a.webm", zeros(&[3, 0, 8, 8]), None, plain(), "at least one frame"),
        ("a.gif", zeros(&[3, 2, 0, 8]), None, plain(), "8x0"),
        ("a.mp4", zeros(&[1]).expand([3, 1, 1 << 20, 1 << 20], false), None, plain(), "cannot be written"),
        ("a.mp4", frames().to_kind(Kind::Int64), None, plain(), "not I64"),
        ("a.mp4", frames().to_kind(Kind::Uint8), None, plain().denormalize(IMAGENET), "no normalisation"),
        ("a.webm", Tensor::cat(&[frames(), frames() * f64::NAN], 1), None, plain(), "at 0.080 s: a frame holds NaN"),
        ("a.mp4", ramp(0.0, 1.0), None, plain(), "would be black"),
        ("a.gif", ramp(0.0, 1.0).round().to_kind(Kind::Half), None, plain(), "would be black"),
        ("a.gif", ramp(0.01, 0.2), None, plain(), "would be black"),
        ("a.gif", ramp(-0.04, 1.08), None, plain(), "would be black"),
        ("a.gif", ramp(-1.0, -0.5), None, plain(), "would be black"),
        ("a.webm", ramp(-2.1, 3.6), None, plain(), "would be black"),
        ("a.gif", ramp(0.0, 255.0), None, plain().denormalize(IMAGENET), "would be white"),
        ("a.mp4", frames(), Some(zeros(&[100])), plain(), "WriteOptions::audio"),
        ("a.mp4", frames(), Some(zeros(&[100, 2])), stereo(), "[2, S], not [100, 2]"),
        ("a.mp4", frames(), Some(zeros(&[2, 100]).to_kind(Kind::Int16)), stereo(), "not I16"),
        ("a.mp4", frames(), Some(zeros(&[2, 100]) * f64::NAN), stereo(), "NaN"),
        ("a.gif", frames(), Some(zeros(&[2, 100])), stereo(), "no audio"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, "earlier").unwrap();
        let error = write_video(&path, &video, audio.as_ref(), &options).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause), "{error:?}");
        assert_eq!(error.file(), path.to_str());
        assert!(fs::read(&path).unwrap() == b"earlier" && folder.path().read_dir().unwrap().count() == 1);
    }
}

#[test]
fn a_writer_that_failed_or_is_dropped_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for (extension, _) in FORMATS {
        let started = || {
            let mut writer =
                VideoWriter::create(folder.path().join(format!("a.{extension}")), &WriteOptions::new(25.0)).unwrap();
            writer.write(&zeros(&[3, 8, 8])).unwrap();
            writer
        };
        drop(started());
        let mut writer = started();
        assert!(writer.write(&zeros(&[3, 8, 10])).unwrap_err().message().contains("10x8 cannot follow those of 8x8"));
        assert!(writer.write(&zeros(&[3, 8, 8])).is_err() && writer.finish().is_err());
    }
    let error = VideoWriter::create(folder.path().join("absent/a.mp4"), &WriteOptions::new(25.0)).unwrap_err();
    assert_eq!((error.kind(), folder.path().read_dir().unwrap().count()), (ErrorKind::NotFound, 0));
}
