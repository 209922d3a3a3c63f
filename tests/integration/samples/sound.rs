//! Audio that belongs to its clip.

use std::f64::consts::TAU;
use std::path::Path;

use tch_video::{Bucket, LabeledSegment, LogMel, ShortVideo};

use super::*;

/// The time that each tenth of a second of a row's audio tells, and `None` for silence.
fn heard(batch: &Batch) -> Vec<Option<f64>> {
    let samples = values(&batch.audio.as_ref().unwrap().get(0));
    samples
        .iter()
        .skip(400)
        .step_by(800)
        .map(|level| (*level > 0.05).then(|| ((level - 0.1) * 1000.0).round() / 100.0))
        .collect()
}

/// 0.8 s at 25 frames a second, whose sound tells the time.
fn short_video(folder: &Path) -> Entry {
    let path = folder.join("short.mkv");
    ffmpeg(
        "-f lavfi -i testsrc2=s=64x48:r=25:d=0.8 -f lavfi -i aevalsrc=0.1+t/10:s=8000:d=0.8 -c:v ffv1 -c:a pcm_s16le {}",
        &[&path],
    );
    Entry::new(path)
}

#[test]
fn audio_loops_with_its_clip() {
    let folder = tempfile::tempdir().unwrap();
    let entry = short_video(folder.path());
    let looping = |entry: &Entry, frames: Frames| {
        of_entries([entry.clone()]).frames(frames.when_short(ShortVideo::Loop)).audio(1.2, 8000)
    };
    let going_round = |start: usize, tenths: usize| -> Vec<_> {
        (0..12).map(|nth| Some(((start + nth % tenths) * 10 + 5) as f64 / 100.0)).collect()
    };
    for frames in [Frames::strided(6, 5), Frames::at_fps(6, 5.0)] {
        assert_eq!(heard(&load(&looping(&entry, frames.clone()))[0]), going_round(0, 8));
        assert_eq!(heard(&load(&looping(&entry.clone().with_segment(0.2, 0.6), frames))[0]), going_round(2, 4));
    }

    let cached = looping(&entry, Frames::strided(6, 5)).clip_cache(ClipCache::new(folder.path(), 1 << 28).epochs(2));
    let dataset = cached.build().unwrap();
    all(dataset.epoch(0));
    let mut epoch = dataset.epoch(1);
    assert_eq!((heard(&epoch.next().unwrap().unwrap()), epoch.stats().cache_hits), (going_round(0, 8), 1));

    let repeating = of_entries([entry]).frames(Frames::strided(6, 5)).audio(1.2, 8000);
    assert_eq!(heard(&load(&repeating)[0]), [&going_round(0, 8)[..8], &[None; 4]].concat());
}

#[test]
fn a_shorter_bucket_has_as_much_less_sound() {
    let folder = tempfile::tempdir().unwrap();
    let buckets = [Bucket::new(25, 16, 1), Bucket::new(5, 16, 1)];
    let builder = of_entries([short_video(folder.path())]).frames(Frames::strided(1, 1)).buckets(buckets);
    let batch = load(&builder.sampler(Sampler::evenly(1)).audio(1.0, 8000)).remove(0);
    assert_eq!(heard(&batch), [&[Some(0.05), Some(0.15)][..], &[None; 8]].concat());
}

/// 2 s at 25 frames a second. Its two channels are a rising tone and noise.
fn stereo_video(folder: &Path) -> (Entry, Tensor) {
    let path = folder.join("stereo.mkv");
    let sound = "aevalsrc=sin(6000*t*t)/2|(random(0)-0.5)*t/4:s=16000:d=2";
    ffmpeg(
        &format!("-f lavfi -i testsrc2=s=64x48:r=25:d=2 -f lavfi -i {sound} -c:v ffv1 -c:a pcm_s16le {{}}"),
        &[&path],
    );
    let bytes = ffmpeg("-i {} -vn -f f32le -", &[&path]);
    let samples: Vec<f32> = bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect();
    (Entry::new(path), Tensor::from_slice(&samples).view([-1, 2]).transpose(0, 1))
}

#[test]
fn audio_keeps_its_channels_and_lasts_as_long_as_its_clip() {
    const SAMPLES_OF_A_FRAME: i64 = 640;
    let folder = tempfile::tempdir().unwrap();
    let (entry, truth) = stereo_video(folder.path());
    let entries = [0.2, 2.0, 0.32, 1.0].map(|end| entry.clone().with_segment(0.0, end));
    let stereo = of_entries(entries).clip_audio(16_000).audio_channels(2).batch_size(4);
    let buckets = [Bucket::new(9, 16, 2), Bucket::new(4, 16, 2)];
    for (builder, stride) in [
        (stereo.clone().frames(Frames::strided(2, 2)), 2),
        (stereo.clone().frames(Frames::all()), 1),
        (stereo.clone().frames(Frames::strided(1, 1)).buckets(buckets), 1),
    ] {
        for batch in load(&builder) {
            let audio = batch.audio.unwrap();
            let lengths: Vec<i64> = batch.audio_lengths.unwrap().try_into().unwrap();
            assert_eq!(audio.size()[1..], [2, *lengths.iter().max().unwrap()]);
            for ((clip, own), len) in batch.clips.iter().zip(audio.unbind(0)).zip(lengths) {
                assert_eq!(len, clip.indices.len() as i64 * stride * SAMPLES_OF_A_FRAME);
                assert_eq!(own.narrow(1, 0, len), truth.narrow(1, clip.indices[0] as i64 * SAMPLES_OF_A_FRAME, len));
                assert_eq!(own.slice(1, len, None, 1).count_nonzero(None).int64_value(&[]), 0);
            }
        }
        assert_reproducible(&builder);
    }
}

#[test]
fn at_a_variable_rate_a_clips_audio_and_segments_last_until_the_next_clip() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("uneven.mov");
    let inputs = "-f lavfi -i testsrc=s=32x24:r=10:d=3 -f lavfi -i sine=d=3";
    let thinned = r"-vf select=lt(n\,10)+not(mod(n\,3)) -fps_mode vfr";
    ffmpeg(&format!("{inputs} {thinned} -bf 0 -pix_fmt yuv420p -c:a pcm_s16le {{}}"), &[&path]);
    let entry = Entry::new(path).with_labeled_segments([LabeledSegment::new(0.0, 9.0, 0)]);
    let stream =
        of_entries([entry]).sampler(Sampler::streaming()).mode(Mode::Evaluation).batch_size(1).clip_audio(8000);
    // Frames 0, 4, 8 and 12 come at 0, 0.4, 0.8 and 1.8 s.
    let expected = [0.4, 0.4, 1.0];
    for frames in [Frames::strided(4, 1), Frames::strided(2, 2)] {
        let batches = load(&stream.clone().frames(frames));
        for (batch, seconds) in batches[..3].iter().zip(expected) {
            assert_eq!(values(batch.audio_lengths.as_ref().unwrap()), [seconds * 8000.0]);
            assert!((batch.clips[0].segments()[0].end - seconds).abs() < 1e-6);
        }
    }
}

#[test]
fn videos_with_other_channels_or_none_share_a_batch() {
    let folder = tempfile::tempdir().unwrap();
    let silent = Entry::new(recoded(folder.path(), "silent.mp4", "-an"));
    let builder = of_entries([short_video(folder.path()), silent]).mode(Mode::Evaluation).batch_size(2);
    let written = toml::from_str("audio = { sample_rate = 8000 }\naudio_channels = 2").unwrap();
    let batch = load(&builder.clone().config(written)).remove(0);
    let audio = batch.audio.unwrap();
    assert_eq!((audio.size(), values(&batch.has_audio.unwrap())), (vec![2, 2, 2560], vec![1.0, 0.0]));
    let mono = load(&builder.clone().clip_audio(8000))[0].audio.as_ref().unwrap().get(0);
    assert_eq!([audio.get(0).get(0), audio.get(0).get(1)], [mono.copy(), mono]);
    assert_eq!(audio.get(1).count_nonzero(None).int64_value(&[]), 0);
    assert_refused(builder.audio_channels(2), "needs audio");
}

/// Whisper's, by the definitions and in double precision.
fn naive_log_mel(samples: &Tensor) -> Tensor {
    let floats = |count: i64| Tensor::arange(count, (Kind::Double, tch_video::tch::Device::Cpu));
    let mirrored = samples.to_kind(Kind::Double).unsqueeze(0).reflection_pad1d([200, 200]).squeeze();
    let windows = mirrored.unfold(0, 400, 160).slice(0, 0, -1, 1) * (0.5f64 - (floats(400) * TAU / 400.0).cos() * 0.5);
    let angles = floats(400).outer(&floats(201)) * TAU / 400.0;
    let power = windows.matmul(&angles.cos()).square() + windows.matmul(&angles.sin()).square();
    let hertz = |corner: i32| {
        let mel = f64::from(corner) / 81.0 * (15.0 + 27.0 * 8f64.log(6.4));
        if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * 6.4f64.powf((mel - 15.0) / 27.0) }
    };
    let filter = |bin: i32| {
        let [low, peak, high] = [0, 1, 2].map(|corner| hertz(bin + corner));
        let (rising, falling) =
            ((floats(201) * 40.0 - low) / (peak - low), (high - floats(201) * 40.0) / (high - peak));
        rising.minimum(&falling).clamp_min(0.0) * 2.0 / (high - low)
    };
    let log = Tensor::stack(&(0..80).map(filter).collect::<Vec<_>>(), 0).matmul(&power.tr()).clamp_min(1e-10).log10();
    (log.maximum(&(log.max() - 8.0)) + 4.0) / 4.0
}

#[test]
fn a_log_mel_spectrogram_is_that_of_each_clips_own_audio() {
    let folder = tempfile::tempdir().unwrap();
    let (entry, truth) = stereo_video(folder.path());
    let builder = of_entries([0.4, 1.0].map(|end| entry.clone().with_segment(0.0, end))).frames(Frames::all());
    let builder = builder.clip_audio(16_000).audio_channels(2).mode(Mode::Evaluation).batch_size(2);
    let written = toml::from_str("log_mel = { bins = 80, window = 400, hop = 160, padded_to = 1.5 }").unwrap();
    for (builder, padded_len) in
        [(builder.clone().log_mel(LogMel::new(80, 400, 160)), None), (builder.clone().config(written), Some(24_000))]
    {
        let batch = load(&builder).remove(0);
        let spectrograms = batch.tensor("log_mel").unwrap();
        assert_eq!(spectrograms.size(), [2, 2, 80, padded_len.unwrap_or(16_000) / 160]);
        assert_eq!(values(&batch.tensor_mask("log_mel").unwrap().sum_dim_intlist(1, false, None)), [40.0, 100.0]);
        for (row, len, channel) in [(0, 6400, 0), (0, 6400, 1), (1, 16_000, 0), (1, 16_000, 1)] {
            let expected = naive_log_mel(
                &truth.get(channel).narrow(0, 0, len).constant_pad_nd([0, padded_len.unwrap_or(len) - len]),
            );
            let found = spectrograms.get(row).get(channel).narrow(1, 0, expected.size()[1]);
            assert!(difference(&found, &expected).1 < 1e-3, "{:?}", difference(&found, &expected));
        }
        assert_reproducible(&builder.batch_size(1));
    }
    assert_refused(builder.log_mel(LogMel::new(80, 400, 160).padded_to(0.5)), "shorten the clips");
}

#[test]
fn a_hook_that_changes_the_audios_shape_is_told_where_features_go() {
    let reshaping = of_entries(plain_entries(1)).audio(0.1, 8000).hook(|sample| {
        sample.audio = Some(Tensor::from_slice(&[0.0f32; 800]).view([2, 400]));
        Ok(())
    });
    assert_refused(reshaping.clone(), "from [800] to [2, 400]");
    assert_refused(reshaping, "sample.insert");
}
