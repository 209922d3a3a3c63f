//! Recordings whose sample rate or channels change on the way.

use std::fs;
use std::path::{Path, PathBuf};

use tch_video::tch::{Kind, Tensor};
use tch_video::{Downmix, EncodedVideo, VideoOptions};

use super::containers::{best_fit, sweep};
use super::downmix::{ffmpeg_audio, tones};
use crate::support::*;

const PART_SECONDS: f64 = 1.2;

/// One file for each source of audio, and those files joined without encoding again.
fn joined(folder: &Path, container: &str, codec: &str, sources: &[String]) -> (Vec<PathBuf>, PathBuf) {
    let parts: Vec<PathBuf> = (0..sources.len()).map(|number| folder.join(format!("{number}.{container}"))).collect();
    for (part, source) in parts.iter().zip(sources) {
        let inputs = format!("-f lavfi -i color=s=32x32:d={PART_SECONDS} -f lavfi -i {source}");
        ffmpeg(&format!("{inputs} -c:v libx264 -bf 0 -c:a {codec} {{}}"), &[part]);
    }
    let whole = folder.join(format!("whole.{container}"));
    if container == "flv" {
        fs::write(&whole, joined_flv(&parts)).unwrap();
    } else {
        let script = folder.join("parts.txt");
        let line = |part: &PathBuf| format!("file {}\n", part.file_name().unwrap().display());
        fs::write(&script, parts.iter().map(line).collect::<String>()).unwrap();
        ffmpeg("-f concat -i {} -c copy {}", &[&script, &whole]);
    }
    (parts, whole)
}

/// Keeps each part's codec headers, as the recording of a live stream does. FFmpeg's concat drops them.
fn joined_flv(parts: &[PathBuf]) -> Vec<u8> {
    const HEADER: usize = 13;
    let number_in = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte));
    let mut whole = fs::read(&parts[0]).unwrap()[..HEADER].to_vec();
    for (number, part) in parts.iter().enumerate() {
        let mut rest = fs::read(part).unwrap().split_off(HEADER);
        while !rest.is_empty() {
            let mut tag: Vec<u8> = rest.drain(..number_in(&rest[1..4]) + 15).collect();
            let milliseconds = (number_in(&tag[4..7]) + number * 1400) as u32;
            tag[4..7].copy_from_slice(&milliseconds.to_be_bytes()[1..]);
            let is_metadata_or_end = tag[0] == 18 || tag[0] == 9 && tag[12] == 2;
            whole.extend(tag.iter().filter(|_| !is_metadata_or_end));
        }
    }
    whole
}

/// Half a second from the middle of a part, which has 30 frames.
fn middle_of(video: &mut EncodedVideo, part: usize) -> Tensor {
    let start = video.frame_times()[30 * part] + 0.5;
    let clip = video.get_clip(start, start + 0.5).unwrap();
    assert!(!clip.audio_damaged);
    clip.audio.unwrap()
}

#[test]
fn each_part_sounds_as_it_does_alone_after_changes_of_rate() {
    let cases: [(&str, &str, &[u32]); 8] = [
        ("ts", "aac -aac_pns 0", &[48_000, 32_000, 44_100, 48_000]),
        ("ts", "mp2", &[44_100, 48_000]),
        ("ts", "ac3", &[48_000, 44_100]),
        ("mkv", "libmp3lame", &[22_050, 44_100, 32_000]),
        ("mp4", "libmp3lame", &[48_000, 44_100]),
        ("flv", "aac -aac_pns 0", &[44_100, 22_050, 48_000]),
        ("flv", "libmp3lame", &[22_050, 44_100]),
        ("flv", "pcm_s16le", &[44_100, 22_050]),
    ];
    for (container, codec, rates) in cases {
        let folder = tempfile::tempdir().unwrap();
        let sources: Vec<String> =
            rates.iter().enumerate().map(|(number, &rate)| sweep(rate, number as f64, PART_SECONDS)).collect();
        let (parts, whole) = joined(folder.path(), container, codec, &sources);
        let options = VideoOptions::new().sample_rate(48_000).index_cache(folder.path().join("cache"));
        let mut video = EncodedVideo::open_with(&whole, &options).unwrap();
        for (number, part) in parts.iter().enumerate().rev() {
            let alone = EncodedVideo::open_with(part, &options).unwrap().get_audio(0.0, 9.0).unwrap().unwrap();
            // Joining rounds the times, and loses what an MP4 says of the encoder's delay.
            let reach = if container == "mp4" { 1500 } else { 100 };
            let (_, error) = best_fit(&middle_of(&mut video, number).narrow(0, 0, 4000), &alone, 24_000, reach);
            assert!(error < 0.06, "{codec} in {container}, part {number}: {error}");
        }

        // From the cached index, and cut near the joins.
        let mut again = EncodedVideo::open_with(&whole, &options).unwrap();
        let cuts = [0.0, 0.9, 1.19, 1.25, 1.41, 2.0, 2.41, 99.0].map(|cut: f64| cut.min(video.duration()));
        let pieces: Vec<Tensor> =
            cuts.windows(2).map(|cut| again.get_audio(cut[0], cut[1]).unwrap().unwrap()).collect();
        let (_, largest) = difference(&Tensor::cat(&pieces, 0), &video.get_audio(0.0, 99.0).unwrap().unwrap());
        assert!(largest < 2e-3, "{codec} in {container}: {largest}");
    }
}

#[test]
fn later_parts_are_mixed_to_the_first_parts_channels_or_to_mono() {
    let layouts = [(2, "stereo"), (6, "5.1"), (1, "mono"), (2, "stereo")];
    for (container, first) in [("ts", 0), ("ts", 1), ("flv", 0)] {
        let folder = tempfile::tempdir().unwrap();
        let layouts = &layouts[first..];
        let sources: Vec<String> = layouts.iter().map(|(count, name)| tones(*count, name, PART_SECONDS)).collect();
        let (parts, whole) = joined(folder.path(), container, "aac -aac_pns 0", &sources);
        let open = |options: VideoOptions| EncodedVideo::open_with(&whole, &options.native_sample_rate()).unwrap();
        let mut mean = open(VideoOptions::new());
        let mut weighted = open(VideoOptions::new().downmix(Downmix::Ffmpeg));
        let mut separate = open(VideoOptions::new().mono(false));
        let first_count = layouts[0].0 as i64;
        for (number, (part, &(count, _))) in parts.iter().zip(layouts).enumerate() {
            let own = ffmpeg_audio(part, "").view([-1, count as i64]);
            let remixed = match count {
                1 => own.expand([-1, first_count], false),
                _ => ffmpeg_audio(part, &format!("-ac {first_count}")).view([-1, first_count]),
            };
            let own_mean = own.mean_dim(1, false, Kind::Float);
            let (offset, error) = best_fit(&middle_of(&mut mean, number).narrow(0, 0, 2000), &own_mean, 24_512, 700);
            assert!(error < 0.01, "{container}, part {number}: {error}");
            let is_as = |ours: Tensor, theirs: Tensor| difference(&ours, &theirs.narrow(0, offset, 24_000)).1 < 0.01;
            assert!(is_as(middle_of(&mut weighted, number), ffmpeg_audio(part, "-ac 1")), "{container}, part {number}");
            assert!(is_as(middle_of(&mut separate, number).tr(), remixed), "{container}, part {number}");
        }
    }
}

#[test]
fn a_part_whose_rate_the_file_does_not_state_is_silent_and_marked() {
    let joins: [&[u32]; 6] = [
        &[48_000, 44_100],
        &[22_050, 48_000],
        &[48_000, 16_000],
        &[44_100, 48_000, 44_100],
        &[48_000, 16_000, 48_000],
        &[44_100, 44_100, 44_100],
    ];
    let cases = ["mp4", "mkv"].into_iter().flat_map(|container| joins.map(|rates| (container, "aac", rates)));
    for (container, codec, rates) in cases.chain([("mkv", "pcm_s16le", joins[0])]) {
        let folder = tempfile::tempdir().unwrap();
        let sources: Vec<String> = rates.iter().map(|rate| format!("sine=440:r={rate}:d={PART_SECONDS}")).collect();
        let (_, whole) = joined(folder.path(), container, codec, &sources);
        let mut video = EncodedVideo::open(&whole).unwrap();
        for (part, &rate) in rates.iter().enumerate() {
            let start = video.frame_times()[30 * part] + 0.5;
            let clip = video.get_clip(start, start + 0.5).unwrap();
            let spectrum = clip.audio.unwrap().fft_rfft(None, 0, "backward").abs();
            let pitch = 2 * spectrum.argmax(0, false).int64_value(&[]);
            let expected = if rate == rates[0] { (440, false) } else { (0, true) };
            assert_eq!((pitch, clip.audio_damaged), expected, "{codec} of {rates:?} in {container}, part {part}");
        }
    }
}

#[test]
fn a_higher_rate_is_marked_after_sound_that_ends_early() {
    let folder = tempfile::tempdir().unwrap();
    let sources = ["sine=440:r=32000:d=0.7".to_owned(), format!("sine=440:r=48000:d={PART_SECONDS}")];
    let mut video = EncodedVideo::open(joined(folder.path(), "mp4", "aac", &sources).1).unwrap();
    assert!(!video.get_clip(0.0, 0.6).unwrap().audio_damaged && video.get_clip(1.9, 2.2).unwrap().audio_damaged);
}

#[test]
fn a_gap_as_long_as_a_change_of_rate_would_leave_is_only_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gap.mp4");
    let inputs = "-f lavfi -i color=s=32x32:d=4 -f lavfi -i sine=440:r=44100:d=3.82";
    let late = "setts=ts=if(gte(N\\,87)\\,TS+7800\\,TS)";
    ffmpeg(&format!("{inputs} -c:v libx264 -c:a aac -bsf:a {late} {{}}"), &[&path]);
    let mut video = EncodedVideo::open(&path).unwrap();
    assert!(!video.get_clip(0.0, 4.0).unwrap().audio_damaged);
    assert_eq!(video.get_audio(2.05, 2.1).unwrap().unwrap().abs().max().double_value(&[]), 0.0);
}
