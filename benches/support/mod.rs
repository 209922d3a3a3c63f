//! Generated videos and clip plans for the benchmarks.
#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tch_video::{Catalog, ClipRequest, Source};

/// Things a second. The job says how many it did, and is repeated for five seconds.
pub fn rate(mut job: impl FnMut() -> Result<usize>) -> Result<f64> {
    let start = Instant::now();
    let mut count = 0;
    while start.elapsed() < Duration::from_secs(5) {
        count += job()?;
    }
    Ok(count as f64 / start.elapsed().as_secs_f64())
}

pub fn process_cpu_time() -> Duration {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

pub fn thread_cpu_time() -> Duration {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

#[allow(unsafe_code)]
fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Those in a folder, or else generated ones like those of Kinetics.
pub fn videos(folder: Option<&Path>) -> Result<Vec<PathBuf>> {
    match folder {
        Some(folder) => {
            let catalog = Catalog::from_video_files(folder)?;
            Ok(catalog.iter().filter_map(|entry| entry.source().path().map(Path::to_owned)).collect())
        }
        None => Ok(vec![footage("340x256", 10)?, footage("454x256", 9)?]),
    }
}

/// A video made by the ffmpeg command with these arguments. It is kept in Cargo's target folder.
pub fn generated(name: &str, arguments: &str) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (path, partial) = (folder.join(name), folder.join(format!("partial-{name}")));
    if !path.exists() {
        eprintln!("generating {}", path.display());
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg
            .args(["-v", "error", "-nostdin", "-y"])
            .args(arguments.split_whitespace())
            .arg(&partial)
            .current_dir(folder);
        ensure!(
            ffmpeg.status().context("cannot run ffmpeg; start the benchmark through ./dev")?.success(),
            "ffmpeg failed"
        );
        std::fs::rename(partial, &path)?;
    }
    Ok(path)
}

/// A moving pattern with noise, so that it costs about as much to decode as footage, and a tone.
pub fn footage(size: &str, seconds: u32) -> Result<PathBuf> {
    let inputs =
        format!("-f lavfi -i testsrc2=s={size}:r=30:d={seconds},noise=alls=6:allf=t -f lavfi -i sine=d={seconds}");
    generated(
        &format!("footage-{size}-{seconds}.mp4"),
        &format!("{inputs} -c:v libx264 -preset veryfast -g 120 -pix_fmt yuv420p"),
    )
}

/// `footage` played this many times over, without encoding it again.
pub fn looped(size: &str, seconds: u32, times: u32) -> Result<PathBuf> {
    footage(size, seconds)?;
    let arguments = format!("-stream_loop {} -i footage-{size}-{seconds}.mp4 -c copy", times - 1);
    generated(&format!("footage-{size}-{seconds}x{times}.mp4"), &arguments)
}

/// The arguments of the benchmarks that load a plan's videos.
#[derive(clap::Args)]
pub struct Workload {
    /// A clip a line: path, frame indices and crop box x,y,w,h, separated by tabs [default: generated video]
    #[arg(long)]
    pub plan: Option<PathBuf>,
    #[arg(long, default_value_t = 1)]
    pub workers: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Workload {
    pub fn clips(&self) -> Result<Vec<PlannedClip>> {
        self.plan.as_deref().map_or_else(generated_plan, read_plan)
    }
}

pub struct PlannedClip {
    pub path: PathBuf,
    pub frames: Vec<usize>,
    /// x, y, width and height.
    pub crop: [usize; 4],
}

impl PlannedClip {
    pub fn request(&self, source: impl Into<Source>) -> ClipRequest {
        let [x, y, width, height] = self.crop;
        ClipRequest::frames(source, self.frames.iter().copied()).with_crop(x, y, (width, height))
    }
}

/// A line for each clip: a path from the plan's folder, frame indices and a crop box, separated by tabs.
pub fn read_plan(plan: &Path) -> Result<Vec<PlannedClip>> {
    let numbers = |text: &str| text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<usize>, _>>();
    let clip = |line: &str| {
        let [path, frames, crop] = line.split('\t').collect::<Vec<_>>()[..] else { bail!("expected three columns") };
        let crop = numbers(crop)?.try_into().ok().context("expected a crop of x,y,w,h")?;
        Ok(PlannedClip { path: plan.parent().unwrap_or(plan).join(path), frames: numbers(frames)?, crop })
    };
    let text = std::fs::read_to_string(plan).with_context(|| format!("cannot read {}", plan.display()))?;
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    lines.map(|(line, number)| clip(line).with_context(|| format!("{}, line {number}", plan.display()))).collect()
}

/// 96 clips of 16 frames at stride 4, from videos like those of Kinetics.
fn generated_plan() -> Result<Vec<PlannedClip>> {
    let paths = [footage("340x256", 10)?, footage("454x256", 10)?];
    let clip = |number: usize| PlannedClip {
        path: paths[number % 2].clone(),
        frames: (number * 61 % 239..).step_by(4).take(16).collect(),
        crop: [number * 7 % 80, number * 5 % 40, 160 + number % 100, 160 + number * 3 % 56],
    };
    Ok((0..96).map(clip).collect())
}
