//! Whether a clip's cost grows with the hours of video in a dataset, or with the images in a folder. Linux only.

mod support;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Parser;
use tch_video::{Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Entry, Frames, Mode, Tolerance};

#[derive(Parser)]
struct Arguments {
    /// Videos of 90,000 frames, to compare with 32
    #[arg(long, default_value_t = 1600)]
    files: usize,
    /// In a folder, to compare with 200
    #[arg(long, default_value_t = 20_000)]
    images: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { files, images, .. } = Arguments::parse();
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = scratch.path();

    let clips = files.max(320);
    let few = clip_among_long_videos(folder, 32, clips)?;
    let many = clip_among_long_videos(folder, files, clips)?;
    println!("long videos\t{few:.2} ms a clip with 32, {many:.2} ms with {files}\tratio {:.2}", many / few);
    println!("peak memory\t{} MB", peak_kilobytes()? / 1000);

    let few = hit_on_a_folder(folder, 200)?;
    let many = hit_on_a_folder(folder, images)?;
    println!("cached images\t{few:.2} ms a hit with 200, {many:.2} ms with {images}\tratio {:.2}", many / few);
    Ok(())
}

fn clip_among_long_videos(scratch: &Path, files: usize, clips: usize) -> Result<f64> {
    support::generated("100-seconds.mp4", "-f lavfi -i testsrc2=s=32x32:r=30:d=100 -g 60 -pix_fmt yuv420p")?;
    let video = support::generated("50-minutes.mp4", "-stream_loop 29 -i 100-seconds.mp4 -c copy")?;
    let folder = tempfile::tempdir_in(scratch)?;
    let path = |number: usize| folder.path().join(format!("{}.mp4", number % files));
    (0..files).try_for_each(|number| fs::hard_link(&video, path(number)))?;
    let catalog = Catalog::from_entries((0..clips).map(|number| Entry::new(path(number))))?;
    later_clip_milliseconds(ClipDataset::builder(catalog).frames(Frames::strided(2, 1)))
}

fn hit_on_a_folder(scratch: &Path, images: usize) -> Result<f64> {
    let image = support::generated("image.jpg", "-f lavfi -i testsrc2=s=32x32 -frames:v 1")?;
    let folder = tempfile::tempdir_in(scratch)?;
    let frames = folder.path().join("frames");
    fs::create_dir(&frames)?;
    (0..images).try_for_each(|number| fs::copy(&image, frames.join(format!("{number:06}.jpg"))).map(drop))?;
    let segment =
        |number: u32| Entry::new(&frames).with_segment(f64::from(number) / 30.0, f64::from(number + 30) / 30.0);
    let builder = ClipDataset::builder(Catalog::from_entries((0..160).map(segment))?)
        .mode(Mode::Evaluation)
        .frames(Frames::strided(16, 1))
        .clip_cache(ClipCache::new(folder.path().join("clips"), 1 << 30));
    later_clip_milliseconds(builder)
}

/// CPU time, in the epochs after the first.
fn later_clip_milliseconds(builder: ClipDatasetBuilder) -> Result<f64> {
    const EPOCHS: u64 = 3;
    let dataset = builder.batch_size(8).failure_budget(Tolerance::Strict).build()?;
    dataset.epoch(0).try_for_each(|batch| batch.map(drop))?;
    let before = support::process_cpu_time();
    dataset.epochs(1..1 + EPOCHS).flatten().try_for_each(|batch| batch.map(drop))?;
    let clips = EPOCHS as usize * dataset.clip_count();
    Ok((support::process_cpu_time() - before).as_secs_f64() * 1e3 / clips as f64)
}

fn peak_kilobytes() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the peak is not stated")?;
    Ok(peak.trim().trim_end_matches(" kB").parse()?)
}
