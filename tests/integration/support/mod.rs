//! Independent truths: the corpus manifest and the ffmpeg command.

mod logs;
mod manifest;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use logs::{logged, warnings_about};
pub use manifest::{Case, cases, frame_number, mean_colour};
use rand::SeedableRng;
use tch_video::tch::{Kind, Tensor};
use tch_video::{Catalog, Clip, EncodedVideo, Entry, Label, Source, Transform, VideoOptions};

pub fn corpus(name: &str) -> PathBuf {
    // Tests run side by side already, and torch's idle threads spin.
    static ONE_THREAD: std::sync::Once = std::sync::Once::new();
    ONE_THREAD.call_once(|| tch_video::tch::set_num_threads(1));
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/files").join(name)
}

pub fn random(seed: u64) -> rand_chacha::ChaCha8Rng {
    rand_chacha::ChaCha8Rng::seed_from_u64(seed)
}

pub fn as_bytes(threads: usize) -> VideoOptions {
    VideoOptions::new().threads(threads).transform(Transform::new().dtype(Kind::Uint8))
}

pub fn open(source: impl Into<Source>, threads: usize) -> EncodedVideo {
    EncodedVideo::open_with(source, &as_bytes(threads)).unwrap()
}

pub fn read_all(video: &mut EncodedVideo) -> Clip {
    video.get_frames(&(0..video.frame_count()).collect::<Vec<_>>()).unwrap()
}

/// Whether a clip holds the same pixels and marks as these frames of a whole video.
pub fn is_part_of(part: &Clip, whole: &Clip) -> bool {
    let mut frames = part.indices.iter().enumerate();
    frames.all(|(at, &index)| {
        part.damaged[at] == whole.damaged[index]
            && part.video.select(1, at as i64).equal(&whole.video.select(1, index as i64))
    })
}

/// The mean and the largest absolute difference.
pub fn difference(a: &Tensor, b: &Tensor) -> (f64, f64) {
    assert_eq!(a.size(), b.size());
    let difference = (a.to_kind(Kind::Float) - b.to_kind(Kind::Float)).abs();
    (difference.mean(Kind::Float).double_value(&[]), difference.max().double_value(&[]))
}

/// Runs `ffmpeg` or `ffprobe`. Each `{}` among the words stands for the next path.
pub fn run(program: &str, words: &str, paths: &[&Path]) -> Vec<u8> {
    let mut paths = paths.iter();
    let arguments = words
        .split_whitespace()
        .map(|word| if word == "{}" { paths.next().unwrap().as_os_str() } else { OsStr::new(word) });
    let output =
        Command::new(program).args(["-v", "error"]).args(arguments).output().expect("run the tests through ./dev");
    assert!(output.status.success(), "{program} {words}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn ffmpeg(words: &str, paths: &[&Path]) -> Vec<u8> {
    run("ffmpeg", &format!("-nostdin -y {words}"), paths)
}

/// Every `step`-th frame of a sequential decode, converted accurately, as `[3, T, H, W]` bytes.
pub fn ffmpeg_frames(path: &Path, step: usize, width: usize, height: usize) -> Tensor {
    let filters = format!("select=not(mod(n\\,{step})),scale=flags=bilinear+accurate_rnd+full_chroma_int,format=rgb24");
    let pixels = ffmpeg(&format!("-i {{}} -an -sn -fps_mode passthrough -vf {filters} -f rawvideo -"), &[path]);
    Tensor::from_slice(&pixels).view([-1, height as i64, width as i64, 3]).permute([3, 0, 1, 2])
}

/// Encodes the corpus's 75 numbered frames anew, with these output options.
pub fn recoded(folder: &Path, name: &str, options: &str) -> PathBuf {
    let path = folder.join(name);
    ffmpeg(&format!("-i {{}} {options} {{}}"), &[&corpus("h264_baseline.mp4"), &path]);
    path
}

/// The numbers that the frames of a `[3, T, H, W]` clip show.
pub fn frame_numbers(video: &Tensor) -> Vec<usize> {
    video.unbind(1).iter().map(|image| frame_number(image).expect("a readable frame")).collect()
}

/// A catalog of these corpus files, each its own class.
pub fn catalog_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Catalog {
    let entry = |(class, name)| Entry::new(corpus(name)).with_label(Label::Class(class));
    Catalog::from_entries(names.into_iter().enumerate().map(entry)).unwrap()
}

/// The offset and size of each video packet, in decoding order.
pub fn packets(path: &Path) -> Vec<(usize, usize)> {
    let listing = run("ffprobe", "-select_streams v:0 -show_entries packet=pos,size -of json {}", &[path]);
    let listing: serde_json::Value = serde_json::from_slice(&listing).unwrap();
    let number = |packet: &serde_json::Value, key: &str| packet[key].as_str().unwrap().parse().unwrap();
    listing["packets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|packet| (number(packet, "pos"), number(packet, "size")))
        .collect()
}
