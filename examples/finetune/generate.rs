//! A small dataset that only the order of frames can solve.
//!
//! Each video shows random discs moving sideways, and is in the other class too, played
//! backwards. Up and down are left out: shuffled frames would still show the axis of motion.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tch::{Kind, Tensor, kind::FLOAT_CPU};
use tch_video::Catalog;

const WIDTH: i64 = 128;
const HEIGHT: i64 = 96;
const FRAMES: i64 = 50;
const FPS: i64 = 25;

/// Writes `SPLIT/CLASS/N.mp4` below `root`. The videos are the same each time, so a run can resume.
pub fn moving_discs(root: &Path) -> Result<Catalog> {
    tch::manual_seed(0);
    for (split, scenes) in [("train", 48), ("val", 48)] {
        let leftwards: Vec<Tensor> = (0..scenes).map(|nth| discs_moving_left(2 + nth % 2)).collect();
        let leftwards = Tensor::cat(&leftwards, 0);
        encode(&leftwards, &root.join(split).join("left"))?;
        encode(&leftwards.flip(0), &root.join(split).join("right"))?;
    }
    Ok(Catalog::from_folder(root)?)
}

/// One video as `[T, H, W, 3]` bytes. Discs wrap around, so their place says nothing of the time.
fn discs_moving_left(pixels_per_frame: i64) -> Tensor {
    let uniform = |low: f64, high: f64| low + (high - low) * Tensor::rand([], FLOAT_CPU).double_value(&[]);
    let colour = |low: f64, high: f64| Tensor::rand([3], FLOAT_CPU) * (high - low) + low;
    let x = Tensor::arange(WIDTH, FLOAT_CPU).view([1, -1, 1]) - WIDTH / 2;
    let y = Tensor::arange(HEIGHT, FLOAT_CPU).view([-1, 1, 1]);
    let mut picture = colour(0.0, 90.0).expand([HEIGHT, WIDTH, 3], false);
    for lane in [0.25, 0.5, 0.75] {
        let (centre, radius) = (HEIGHT as f64 * uniform(lane - 0.1, lane + 0.1), uniform(8.0, 14.0));
        let disc = (x.square() + (&y - centre).square()).lt(radius * radius);
        picture = colour(130.0, 255.0).where_self(&disc.roll(uniform(0.0, WIDTH as f64) as i64, 1), &picture);
    }
    let picture = picture.to_kind(Kind::Uint8);
    Tensor::stack(&(0..FRAMES).map(|frame| picture.roll(-frame * pixels_per_frame, 1)).collect::<Vec<_>>(), 0)
}

/// Cuts videos that lie end to end into one file each.
fn encode(frames: &Tensor, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let input = format!("-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {FPS} -i -");
    // Only keyframes, since the artefacts of prediction could tell which way a video runs.
    let output = format!("-c:v mpeg4 -q:v 4 -g 1 -f segment -segment_time {} -reset_timestamps 1", FRAMES / FPS);
    let mut ffmpeg = Command::new("ffmpeg")
        .args(format!("-v error {input} {output} %03d.mp4").split(' '))
        .current_dir(folder)
        .stdin(Stdio::piped())
        .spawn()
        .context("cannot run ffmpeg, which generates the videos")?;
    let pixels = Vec::<u8>::try_from(frames.flatten(0, -1))?;
    let written = ffmpeg.stdin.take().context("ffmpeg has no input")?.write_all(&pixels);
    ensure!(ffmpeg.wait()?.success(), "ffmpeg could not generate the videos");
    Ok(written?)
}
