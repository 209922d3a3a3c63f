//! Generated MP4s of any length, with audio. The benchmark uses them too.

use std::path::Path;
use std::process::Command;

fn ffmpeg(before: &str, input: Option<&Path>, after: &str, output: &Path) {
    let mut command = Command::new("ffmpeg");
    command.args("-nostdin -v error -y".split(' ')).args(before.split(' ')).args(input).args(after.split(' '));
    assert!(command.arg(output).status().expect("run this through ./dev").success());
}

/// H.264 with B-frames at 30 fps and about 600 kbit/s, a keyframe every 2 s, and AAC.
pub fn encode(path: &Path, size: &str, seconds: u32) {
    let inputs = format!("-f lavfi -i testsrc2=s={size}:r=30,noise=alls=20:allf=t -f lavfi -i sine=r=44100");
    let codecs = "-c:v libx264 -preset veryfast -b:v 600k -g 60 -pix_fmt yuv420p -c:a aac -b:a 64k";
    ffmpeg(&inputs, None, &format!("-t {seconds} {codecs}"), path);
}

/// Repeats a video without encoding it again. The index goes to the front or to the end.
pub fn repeat(video: &Path, seconds: u32, index_first: bool, path: &Path) {
    let flags = if index_first { "+faststart" } else { "-faststart" };
    ffmpeg("-stream_loop -1 -i", Some(video), &format!("-t {seconds} -c copy -movflags {flags}"), path);
}
