//! Clips per second from local files, and with a delay on every call on them, as on a network file system. Linux only.

#[allow(dead_code, reason = "only the tests ask who made a call")]
#[path = "../tests/integration/support/slow_files.rs"]
mod slow_files;
mod support;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use tch_video::{Catalog, ClipDataset, Entry, Frames, KINETICS, Tolerance, Transform};

use self::slow_files::SlowFolder;

#[derive(Parser)]
struct Arguments {
    /// A folder of videos [default: generated ones]
    #[arg(long)]
    videos: Option<PathBuf>,
    /// Added to each call
    #[arg(long, default_value_t = 2.0)]
    delay_ms: f64,
    /// In an epoch. Each has a file of its own, which is opened and indexed
    #[arg(long, default_value_t = 192)]
    clips: usize,
    /// Times that each side is run, by turns. The median ratio counts
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let folder = SlowFolder::new();
    let mut entries = Vec::new();
    for (number, video) in
        support::videos(arguments.videos.as_deref())?.iter().cycle().take(arguments.clips).enumerate()
    {
        let link = folder.path().join(number.to_string());
        std::os::unix::fs::symlink(video.canonicalize()?, &link)?;
        entries.push(Entry::new(link));
    }
    let builder = ClipDataset::builder(Catalog::from_entries(entries)?)
        .frames(Frames::strided(16, 4))
        .transform(Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS))
        .batch_size(8)
        .failure_budget(Tolerance::Strict);
    // With a new dataset each time, and its building counted. Returns the rate.
    let run = |name: &str, delay: Duration| -> Result<f64> {
        folder.delay_by(delay);
        let mut clips = 0;
        let rate = support::rate(|| {
            builder.clone().build()?.epoch(0).try_for_each(|batch| batch.map(drop))?;
            clips += arguments.clips;
            Ok(arguments.clips)
        })?;
        let calls = folder.take_calls();
        let for_a_clip = |count: usize| count as f64 / clips as f64;
        println!(
            "{name}\t{rate:.1} clips/s\ta clip: {:.1} calls, {:.1} of them reads of {:.0} kB in all",
            for_a_clip(calls.all),
            for_a_clip(calls.reads),
            for_a_clip(calls.bytes) / 1e3
        );
        Ok(rate)
    };
    let mut ratios = Vec::new();
    for _ in 0..arguments.rounds.max(1) {
        let local = run("local", Duration::ZERO)?;
        ratios.push(run("delayed", Duration::from_secs_f64(arguments.delay_ms / 1e3))? / local);
    }
    ratios.sort_by(f64::total_cmp);
    println!("ratio\t{:.2}", ratios[ratios.len() / 2]);
    Ok(())
}
