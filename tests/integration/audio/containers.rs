//! Codecs and containers whose packets have no lengths, or only rough times.

use std::f64::consts::TAU;

use tch_video::tch::{Kind, Tensor};
use tch_video::{EncodedVideo, VideoOptions};

use super::downmix::ffmpeg_audio;
use crate::support::*;

/// A tone that rises steadily, so that its pitch tells the time. It is that of `start` seconds on.
pub fn sweep(rate: u32, start: f64, seconds: f64) -> String {
    format!("aevalsrc=0.5*sin({TAU}*(200+100*(t+{start}))*(t+{start})):s={rate}:d={seconds}")
}

/// The offset in `truth`, within `reach` of `expected`, at which `window` fits best, and the error over signal there.
pub fn best_fit(window: &Tensor, truth: &Tensor, expected: i64, reach: i64) -> (i64, f64) {
    let around = truth.narrow(0, expected - reach, window.size()[0] + 2 * reach);
    let shifted = around.unfold(0, window.size()[0], 1);
    let best = (&shifted - window).square().sum_dim_intlist(1, false, Kind::Float).argmin(0, false).int64_value(&[]);
    let error = (shifted.get(best) - window).norm() / shifted.get(best).norm();
    (expected - reach + best, error.to_kind(Kind::Double).double_value(&[]))
}

#[test]
fn any_window_has_ffmpegs_samples_and_all_lie_end_to_end() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("avi", 44_100, "-c:a wmav2"),
        ("avi", 22_050, "-c:a wmav1 -b:a 48k"),
        ("avi", 44_100, "-c:a ac3"),
        ("avi", 22_050, "-c:a adpcm_yamaha"),
        ("avi", 48_000, "-c:a dca -strict -2"),
        ("avi", 48_000, "-c:a libvorbis"),
        ("avi", 16_000, "-c:a g722"),
        ("wmv", 32_000, "-c:a wmav2"),
        ("vob", 48_000, "-c:a pcm_s16be"),
        ("vob", 96_000, "-c:a pcm_s16be"),
        ("vob", 48_000, "-c:a pcm_dvd -sample_fmt s32 -ac 2"),
        ("vob", 48_000, "-c:a pcm_dvd -sample_fmt s32 -af pan=5.1|c0=c0"),
        ("ts", 16_000, "-c:a aac -aac_pns 0 -mpegts_flags latm"),
        ("flv", 22_050, "-c:a adpcm_swf"),
    ];
    for (container, rate, codec) in cases {
        let path = folder.path().join(format!("sweep.{container}"));
        ffmpeg(&format!("-f lavfi -i color=s=32x32:d=3 -f lavfi -i {} {codec} {{}}", sweep(rate, 0.0, 3.0)), &[&path]);
        let truth = ffmpeg_audio(&path, "-af pan=mono|c0=c0");
        let mut video = EncodedVideo::open_with(&path, &VideoOptions::new().native_sample_rate().mono(false)).unwrap();
        let rate = i64::from(rate);
        let mut fit = |start: i64, len: i64, expected: i64, reach: i64| {
            let clip = video.get_clip(start as f64 / rate as f64, (start + len) as f64 / rate as f64).unwrap();
            let (offset, error) = best_fit(&clip.audio.unwrap().get(0), &truth, expected, reach);
            // AC-3 adds dither, which depends on where decoding began.
            let allowed = if codec.contains("ac3") { 0.03 } else { 0.01 };
            assert!(error < allowed && !clip.audio_damaged, "{codec} in {container} at {start}: {error}");
            offset
        };
        // ffmpeg's output starts with the audio, which the encoders' delays put up to 100 ms from the video.
        let shift = fit(rate, 1000, rate, rate / 8) - rate;
        for start in [rate * 2, rate / 4, rate * 3 / 2 + 7] {
            fit(start, rate / 2, start + shift, 0);
        }
    }
}
