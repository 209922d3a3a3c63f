//! FFmpeg's way of mixing channels, against the ffmpeg command.

use std::path::Path;

use tch_video::tch::{Kind, Tensor};
use tch_video::{Downmix, EncodedVideo, VideoOptions};

use crate::support::*;

/// An `aevalsrc` with another tone in each channel.
pub fn tones(channels: usize, layout: &str, seconds: f64) -> String {
    let tones: Vec<String> = (0..channels).map(|channel| format!("0.2*sin({}*t)", 500 + 430 * channel)).collect();
    format!("aevalsrc={}:c={layout}:s=48000:d={seconds}", tones.join("|"))
}

pub fn ffmpeg_audio(path: &Path, options: &str) -> Tensor {
    Tensor::from_slice(&ffmpeg(&format!("-i {{}} -vn {options} -f f32le -"), &[path])).view_dtype(Kind::Float)
}

#[test]
fn the_ffmpeg_downmix_equals_that_of_the_command_for_any_layout() {
    let folder = tempfile::tempdir().unwrap();
    let mut cases = vec![
        (1, "mono", "flac.mkv"),
        (2, "stereo", "pcm_s16le.mov"),
        (3, "2.1", "flac.mkv"),
        (3, "3.0", "flac.mkv"),
        (4, "quad", "flac.mkv"),
        (6, "5.1", "flac.mkv"),
        (6, "5.1(side)", "pcm_s24le.mov"),
        // Matroska states only the number of channels.
        (6, "5.1", "pcm_f32le.mkv"),
        (8, "7.1", "flac.mkv"),
    ];
    // Before FFmpeg 8, the command ignores the mixing levels that an AC-3 stream states.
    if !ffmpeg("-version", &[]).get(15..17).is_some_and(|major| [b"5.", b"6.", b"7."].iter().any(|old| major == *old)) {
        cases.push((6, "5.1(side)", "ac3.mp4"));
    }
    for (channels, layout, name) in cases {
        let path = folder.path().join(name);
        let codec = name.split('.').next().unwrap();
        let inputs = format!("-f lavfi -i color=s=32x32:d=0.6 -f lavfi -i {}", tones(channels, layout, 0.6));
        ffmpeg(&format!("{inputs} -c:v mpeg4 -c:a {codec} {{}}"), &[&path]);
        let options = VideoOptions::new().native_sample_rate().downmix(Downmix::Ffmpeg);
        let ours = EncodedVideo::open_with(&path, &options).unwrap().get_audio(0.1, 0.5).unwrap().unwrap();
        let (_, largest) = difference(&ours, &ffmpeg_audio(&path, "-ac 1").narrow(0, 4800, 19_200));
        assert!(largest < 1e-4, "{layout} in {name}: {largest}");
    }
}
