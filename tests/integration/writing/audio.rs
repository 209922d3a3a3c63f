//! Audio stays where it was, against the frames.

use super::*;

/// A short tone at 0.1 s in the first channel, and 0.05 s later in each further one.
fn beeps(sample_rate: u32, channels: usize, seconds: f64) -> Tensor {
    let channel = |number: usize| {
        let times = Tensor::arange((seconds * f64::from(sample_rate)) as i64, (Kind::Double, Device::Cpu))
            / f64::from(sample_rate);
        let from_peak = times - beep_time(number);
        (from_peak.square() / -2e-5).exp() * (from_peak * 3000.0).cos() * 0.7
    };
    Tensor::stack(&(0..channels).map(channel).collect::<Vec<_>>(), 0)
}

fn beep_time(channel: usize) -> f64 {
    0.1 + 0.05 * channel as f64
}

/// The time around which the energy lies, at 16 kHz.
fn heard_at(samples: &Tensor) -> f64 {
    let energy = samples.to_kind(Kind::Double).square();
    let times = Tensor::arange(samples.size()[0], (Kind::Double, Device::Cpu)) / 16_000.0;
    ((&energy * times).sum(None) / energy.sum(None)).double_value(&[])
}

#[test]
fn audio_is_in_sync_for_both_readers() {
    let folder = tempfile::tempdir().unwrap();
    for extension in ["mp4", "webm"] {
        for (sample_rate, channels, seconds) in
            [(44_100, 1, 0.4), (48_000, 2, 0.7), (10_000, 2, 0.25), (16_000, 6, 0.4)]
        {
            let path = folder.path().join(format!("{sample_rate}.{extension}"));
            let options = WriteOptions::new(25.0).audio(sample_rate, channels);
            write_video(&path, &small(10), Some(&beeps(sample_rate, channels, seconds)), &options).unwrap();
            assert_times(&path, &(0..=10).map(|frame| f64::from(frame) / 25.0).collect::<Vec<_>>(), 0.0);

            let options = VideoOptions::new().mono(false).sample_rate(16_000);
            let ours = EncodedVideo::open_with(&path, &options).unwrap().get_clip(0.0, 1.0).unwrap();
            assert!(!ours.audio_damaged);
            let bytes = ffmpeg(
                "-copyts -i {} -af aresample=16000:async=1:min_hard_comp=0.002:first_pts=0 -f f32le -",
                &[&path],
            );
            let samples: Vec<f32> = bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect();
            let theirs = Tensor::from_slice(&samples).view([-1, channels as i64]).transpose(0, 1);
            let length = theirs.size()[1] as f64 / 16_000.0;
            assert!((-0.002..0.1).contains(&(length - f64::max(seconds, 0.4))), "{}: {length} s", path.display());
            for audio in [ours.audio.unwrap(), theirs] {
                // The fourth channel of six is for low tones alone.
                for channel in (0..channels).filter(|&channel| channel != 3) {
                    let late = heard_at(&audio.get(channel as i64)) - beep_time(channel);
                    assert!(late.abs() < 0.001, "{}, channel {channel}: {late} s late", path.display());
                }
            }
        }
    }
}

#[test]
fn how_audio_is_cut_up_and_when_it_is_given_makes_no_difference() {
    let folder = tempfile::tempdir().unwrap();
    let (frames, audio) = (small(10), beeps(44_100, 1, 0.4).get(0));
    let options = WriteOptions::new(25.0).audio(44_100, 1);
    for extension in ["mp4", "webm"] {
        let path = folder.path().join(format!("out.{extension}"));
        let heard = || open(&path, 1).get_audio(0.0, 1.0).unwrap();
        write_video(&path, &frames, Some(&audio), &options).unwrap();
        let expected = heard().unwrap();
        for piece_len in [333, 1764, 100_000] {
            let mut writer = VideoWriter::create(&path, &options).unwrap();
            let mut pieces = audio.split(piece_len, 0).into_iter();
            for frame in frames.unbind(1) {
                writer.write(&frame).unwrap();
                pieces.by_ref().take(1).for_each(|piece| writer.write_audio(&piece).unwrap());
            }
            pieces.for_each(|piece| writer.write_audio(&piece).unwrap());
            std::thread::spawn(|| writer.finish()).join().unwrap().unwrap();
            assert!(difference(&heard().unwrap(), &expected).1 < 1e-3, "{extension} in pieces of {piece_len}");
        }

        let mut silent = VideoWriter::create(&path, &options).unwrap();
        silent.write(&frames).unwrap();
        silent.finish().unwrap();
        assert!(heard().unwrap().abs().max().double_value(&[]) < 1e-4);
        write_video(&path, &frames, None, &options).unwrap();
        assert!(heard().is_none());
    }
}
