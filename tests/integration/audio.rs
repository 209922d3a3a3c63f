//! Audio against the clicks of the corpus, and against the ffmpeg command.

mod containers;
mod downmix;
mod joined;

use rand::RngExt;
use tch_video::tch::{Kind, Tensor};
use tch_video::{EncodedVideo, VideoOptions};

use crate::support::*;

fn with_audio() -> impl Iterator<Item = Case> {
    cases("ok").into_iter().filter(|case| case.audio.is_some())
}

/// When each burst of sound begins, in seconds.
pub fn onsets(audio: &Tensor, rate: u32) -> Vec<f64> {
    let samples = Vec::<f32>::try_from(audio).unwrap();
    let mut onsets = Vec::<f64>::new();
    for (at, _) in samples.iter().enumerate().filter(|(_, sample)| sample.abs() > 0.2) {
        let time = at as f64 / f64::from(rate);
        onsets.extend(onsets.last().is_none_or(|last| time > last + 0.12).then_some(time));
    }
    onsets
}

#[test]
fn clicks_land_on_time_at_any_rate_and_from_any_start() {
    for case in with_audio() {
        let truth = case.audio.as_ref().unwrap();
        let mut random = random(3);
        for rate in [truth.sample_rate, 44_100, 16_000] {
            let mut video = EncodedVideo::open_with(case.path(), &VideoOptions::new().sample_rate(rate)).unwrap();
            let duration = video.duration();
            for start in [0.0].into_iter().chain((0..6).map(|_| random.random_range(0.0..duration))) {
                let times = truth.clicks.iter().map(|click| click.time);
                if times.clone().any(|time| (time - 0.005..time + 0.06).contains(&start)) {
                    continue;
                }
                let audio = video.get_audio(start, f64::INFINITY).unwrap().unwrap();
                assert_eq!(
                    audio.size(),
                    [(duration * f64::from(rate)).round() as i64 - (start * f64::from(rate)).round() as i64]
                );
                let heard = onsets(&audio, rate);
                let wanted = times.filter(|time| (start..duration).contains(time)).collect::<Vec<_>>();
                let is_on_time = heard
                    .iter()
                    .zip(&wanted)
                    .all(|(heard, wanted)| (start + heard - wanted).abs() <= truth.time_tolerance);
                assert!(
                    heard.len() == wanted.len() && is_on_time,
                    "{} at {rate} Hz from {start}: {heard:?}, not {wanted:?}",
                    case.name
                );
            }
        }
    }
}

#[test]
fn adjacent_clips_join_into_the_whole_track() {
    for case in with_audio() {
        for options in [VideoOptions::new().native_sample_rate(), VideoOptions::new().sample_rate(22_050)] {
            let mut video = EncodedVideo::open_with(case.path(), &options).unwrap();
            let cuts = [0.0, 0.213, 0.2131, 0.77, 1.301, 1.9, video.duration()];
            let parts: Vec<Tensor> =
                cuts.windows(2).map(|cut| video.get_clip(cut[0], cut[1]).unwrap().audio.unwrap()).collect();
            let (_, largest) = difference(&Tensor::cat(&parts, 0), &video.get_audio(0.0, 99.0).unwrap().unwrap());
            // AAC fills some bands with noise, which depends on where decoding began.
            let is_aac = run("ffprobe", "-select_streams a:0 -show_streams {}", &[&case.path()])
                .windows(4)
                .any(|it| it == b"=aac");
            assert!(largest < if is_aac { 0.03 } else { 1e-3 }, "{}: {largest}", case.name);
        }
    }
}

#[test]
fn channels_keep_their_levels_and_mono_is_their_mean() {
    for case in with_audio() {
        let truth = case.audio.as_ref().unwrap();
        let click = truth.clicks.iter().find(|click| click.time > 0.0).unwrap();
        let read = |mono| {
            let mut video =
                EncodedVideo::open_with(case.path(), &VideoOptions::new().native_sample_rate().mono(mono)).unwrap();
            assert_eq!(video.sample_rate().unwrap(), Some(truth.sample_rate));
            video
                .get_audio(click.time + truth.click_seconds / 4.0, click.time + truth.click_seconds * 0.75)
                .unwrap()
                .unwrap()
        };
        let channels = read(false);
        let peaks: Vec<f64> = (channels.square().mean_dim(1, false, Kind::Double) * 2.0).sqrt().try_into().unwrap();
        let is_level = peaks.iter().zip(&truth.channel_peaks).all(|(got, wanted)| (got - wanted).abs() < 0.07);
        assert!(peaks.len() == truth.channel_peaks.len() && is_level, "{}: {peaks:?}", case.name);
        assert!(difference(&read(true), &channels.mean_dim(0, false, Kind::Float)).1 < 1e-6);
    }
}

#[test]
fn samples_equal_those_of_ffmpeg_for_many_codecs() {
    let folder = tempfile::tempdir().unwrap();
    let codecs = [
        "flac.mkv",
        "pcm_s24le.mov",
        "alac.mov",
        "ac3.ts",
        "libvorbis.mkv",
        "libopus.mp4",
        "libmp3lame.mp4",
        "pcm_u8.avi",
    ];
    for name in codecs {
        let path = folder.path().join(name);
        let codec = name.split('.').next().unwrap();
        let inputs = "-f lavfi -i testsrc2=s=64x48:d=4 -f lavfi -i aevalsrc=0.5*sin(900*t*t):s=48000:d=4";
        ffmpeg(&format!("{inputs} -c:v libx264 -bf 0 -g 10 -c:a {codec} {{}}"), &[&path]);
        let mut video = EncodedVideo::open_with(&path, &VideoOptions::new().native_sample_rate()).unwrap();
        let ours = video.get_audio(2.0, 3.0).unwrap().unwrap();
        let bytes = ffmpeg("-i {} -vn -f f32le -", &[&path]);
        let theirs = Tensor::from_slice(&bytes).view_dtype(Kind::Float);
        // ffmpeg's output starts with the audio, which some muxers put a few milliseconds before the video.
        let error = |shift: i64| difference(&ours, &theirs.narrow(0, 96_000 + shift, 48_000)).1;
        let reach = if name.ends_with(".mov") || name.ends_with(".mp4") { 0 } else { 300 };
        assert!((-reach..=reach).any(|shift| error(shift) < 2e-3), "{name}");
    }
}

#[test]
fn audio_is_absent_without_a_track_or_when_turned_off() {
    assert!(EncodedVideo::open(corpus("no_audio.mp4")).unwrap().get_clip(0.0, 1.0).unwrap().audio.is_none());
    let mut video = EncodedVideo::open_with(corpus("h264_baseline.mp4"), &VideoOptions::new().audio(false)).unwrap();
    assert!(video.get_clip(0.0, 1.0).unwrap().audio.is_none());
}

#[test]
fn another_track_can_be_chosen() {
    let loudness = |number| {
        let mut video = EncodedVideo::open_with(corpus("extra_tracks.mov"), &VideoOptions::new().audio_stream(number))?;
        video.get_audio(0.0, 3.0).map(|audio| audio.unwrap().abs().max().double_value(&[]))
    };
    assert!(loudness(0).unwrap() > 0.5 && loudness(1).unwrap() < 1e-3);
    assert!(loudness(2).unwrap_err().message().contains("no audio stream 2"));
}

#[test]
fn undecodable_audio_is_silent_and_marked() {
    let path = corpus("h264_baseline.mp4");
    let listing = run("ffprobe", "-select_streams a:0 -show_entries packet=pos -of default=nw=1:nk=1 {}", &[&path]);
    let offset: usize = String::from_utf8(listing).unwrap().lines().nth(70).unwrap().parse().unwrap();
    let mut bytes = std::fs::read(path).unwrap();
    bytes[offset..offset + 4].fill(0x55);
    let mut video = EncodedVideo::from_bytes("scratched", bytes).unwrap();
    assert_eq!(
        [(0.0, 1.0), (1.0, 2.0), (2.0, 3.0)].map(|(start, end)| video.get_clip(start, end).unwrap().audio_damaged),
        [false, true, false]
    );
    let alone = video.get_audio_clip(1.0, 2.0).unwrap();
    assert!(alone.audio_damaged && alone.indices.is_empty());
    assert!(alone.audio.unwrap().equal(&video.get_clip(1.0, 2.0).unwrap().audio.unwrap()));
    assert!(!video.get_audio_clip(2.0, 3.0).unwrap().audio_damaged);
}
