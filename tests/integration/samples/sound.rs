//! Audio that belongs to its clip.

use tch_video::{Bucket, ShortVideo};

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
fn short_video(folder: &std::path::Path) -> Entry {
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
