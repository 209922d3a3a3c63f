//! How fast one `EncodedVideo` is. `benches/peers/lone.py` does the same jobs with other loaders.

mod support;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use tch_video::tch::Kind;
use tch_video::{AnchorWindows, Catalog, EncodedVideo, Frames, Transform, VideoOptions};

#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    /// A video or a folder of them [default: two minutes of generated 1080p]
    #[arg(long)]
    videos: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t = Job::Sequential)]
    job: Job,
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Job {
    /// Clips per second: open, and take 2 s with audio as floats, from 0.5, 2.5, 4.5 and 6.5 s
    Clip,
    /// Videos per second: open, and take 16 anchor windows of 8 frames at 224x224
    Anchors,
    /// Frames per second: the first 900 in order, as bytes
    Sequential,
    /// Frames per second: 24 from all over the video, one at a time, as bytes
    Random,
    /// Frames per second: 32 spread evenly over the video, in one call, as bytes
    Spread,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let videos = Catalog::open(arguments.videos.map_or_else(|| support::looped("1920x1080", 12, 10), Ok)?)?;
    let options = VideoOptions::new().threads(arguments.threads);
    let paths: Vec<PathBuf> = videos.iter().filter_map(|entry| Some(entry.source().path()?.to_owned())).collect();
    let rate = support::rate(|| paths.iter().map(|path| run(arguments.job, path, options.clone())).sum())?;
    println!("tch-video\t{rate:.2}");
    Ok(())
}

/// The number of things read.
fn run(job: Job, path: &Path, options: VideoOptions) -> Result<usize> {
    let as_bytes = || EncodedVideo::open_with(path, &options.clone().transform(Transform::new().dtype(Kind::Uint8)));
    Ok(match job {
        Job::Clip => {
            for start in [0.5, 2.5, 4.5, 6.5] {
                EncodedVideo::open_with(path, &options)?.get_clip(start, start + 2.0)?;
            }
            4
        }
        Job::Anchors => {
            EncodedVideo::open_with(path, &options.width(224).height(224))?
                .anchor_windows(AnchorWindows::new(16, 8, 1))?;
            1
        }
        Job::Sequential => as_bytes()?.iter_frames(..900, 1)?.try_fold(0, |count, frame| frame.map(|_| count + 1))?,
        Job::Random => {
            let mut video = as_bytes()?;
            for nth in 1..=24 {
                video.get_frames(&[nth * 7919 % video.frame_count()])?;
            }
            24
        }
        Job::Spread => {
            let mut video = as_bytes()?;
            video.get_frames(&video.sample_indices(&Frames::uniform(32), 0.0, video.duration())?)?;
            32
        }
    })
}
