//! Clips per second over a whole run with the clip cache: from an empty folder, with the first epoch and all
//! writing counted. `benches/peers/epochs.py` does the same job with other loaders.

mod support;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use tch_video::{ByteSize, Catalog, ClipCache, ClipDataset, Frames, KINETICS, Stats, Tolerance, Transform};

const VIDEOS: usize = 48;

/// The plan's videos are copied in turn into 48 files
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    workload: support::Workload,
    #[arg(long, default_value_t = 32)]
    epochs: u64,
    #[arg(long, default_value = "4GB")]
    size: ByteSize,
    /// After each epoch, write the cache out and drop it from the page cache, so that hits are read from the disk
    #[arg(long)]
    from_disk: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let plan = arguments.workload.clips()?;
    let originals: BTreeSet<&Path> = plan.iter().map(|clip| &*clip.path).collect();
    let videos = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    for (number, original) in originals.iter().cycle().take(VIDEOS).enumerate() {
        let copy = videos.path().join(number.to_string()).with_extension(original.extension().unwrap_or_default());
        fs::copy(original, copy)?;
    }
    let mut clips = 0;
    let mut time = Duration::ZERO;
    while time < Duration::from_secs(5) {
        let cache = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let start = Instant::now();
        clips += run(&arguments, videos.path(), cache.path())?;
        time += start.elapsed();
    }
    println!("tch-video\t{:.2}", clips as f64 / time.as_secs_f64());
    Ok(())
}

/// Returns the number of clips.
fn run(arguments: &Arguments, videos: &Path, cache: &Path) -> Result<u64> {
    let dataset = ClipDataset::builder(Catalog::open(videos)?)
        .frames(Frames::strided(16, 4))
        .transform(Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS))
        .batch_size(8)
        .workers(arguments.workload.workers)
        .failure_budget(Tolerance::Strict)
        .clip_cache(ClipCache::new(cache, arguments.size.0))
        .build()?;
    let mut total = Stats::default();
    let mut rates = Vec::new();
    let mut room_used = 0;
    for mut epoch in dataset.epochs(0..arguments.epochs) {
        for batch in &mut epoch {
            ensure!(batch?.video.size() == [8, 3, 16, 224, 224], "got a batch of another shape");
        }
        total += epoch.stats();
        rates.push(format!("{:.0}", epoch.stats().clips_per_second()));
        if arguments.from_disk {
            files_in(cache).for_each(|file| evict(file.path()));
        }
        if epoch.number() % 8 == 0 {
            room_used = room_used.max(files_in(cache).filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum());
        }
    }
    let [open, decode, pixels, caching] =
        [total.open, total.decode, total.pixels, total.cache].map(|time| time.as_secs_f64() * 1e3 / total.clips as f64);
    println!("clips per second in each epoch: {}", rates.join(" "));
    println!("for each clip: open {open:.2} ms, decode {decode:.2} ms, pixels {pixels:.2} ms, cache {caching:.2} ms");
    println!(
        "{} passes, {} used, {} written",
        total.cache_misses,
        ByteSize(room_used),
        ByteSize(total.cache_bytes_written)
    );
    Ok(total.clips)
}

fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    walkdir::WalkDir::new(folder).into_iter().flatten().filter(|file| file.file_type().is_file())
}

/// The workers may have deleted the file by now.
#[allow(unsafe_code)]
fn evict(path: &Path) {
    let Ok(file) = File::open(path) else { return };
    #[cfg(target_os = "linux")]
    // SAFETY: both calls take an open file, and touch no memory. Only pages that are written out can be dropped.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
        libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE | libc::SYNC_FILE_RANGE_WAIT_AFTER);
        libc::posix_fadvise(descriptor, 0, 0, libc::POSIX_FADV_DONTNEED);
    }
    drop(file);
}
