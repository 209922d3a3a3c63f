//! Memory and open files, on generated video. Each scenario runs in a process of its own. Linux only.

mod support;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tch_video::{Catalog, ClipDataset, EncodedVideo, Entry, Frames, Transform};

const SIZE: &str = "1920x1080";

fn main() -> Result<()> {
    if let [_, flag, scenario, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--scenario"
    {
        let figures: Vec<String> = run(scenario, Path::new(path))?.iter().map(f64::to_string).collect();
        println!("{}", figures.join(" "));
        return Ok(());
    }
    let (short, long) = (support::footage(SIZE, 12)?, support::looped(SIZE, 12, 10)?);
    let idle = measure("idle", &long)?;
    report("1080p, two frames read, then idle for 4 s: MB", idle[0], idle[1]);
    for scenario in ["streaming", "random"] {
        report(
            &format!("1080p {scenario}, 12 s and 120 s of video: peak MB"),
            measure(scenario, &short)?[0],
            measure(scenario, &long)?[0],
        );
    }
    let loader = measure("loader", &support::footage("160x120", 2)?)?;
    report("loader, the first and the last 1,000 of 10,000 clips: most MB", loader[0], loader[2]);
    report("loader, the same: most open files", loader[1], loader[3]);
    report("loader, stalled for 1 s and for 5 s: MB", loader[4], loader[6]);
    report("loader, the same: open files", loader[5], loader[7]);
    Ok(())
}

fn report(what: &str, before: f64, after: f64) {
    println!("{what}\t{before:.1}\t{after:.1}\tratio {:.3}", after / before);
}

fn measure(scenario: &str, path: &Path) -> Result<Vec<f64>> {
    let output = Command::new(std::env::current_exe()?).args(["--scenario", scenario]).arg(path).output()?;
    ensure!(output.status.success(), "{scenario}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

/// A line of the kernel's status for this process.
fn megabytes(key: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(key)).context("no such status")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
}

fn memory_and_files() -> Result<[f64; 2]> {
    Ok([megabytes("VmRSS:")?, std::fs::read_dir("/proc/self/fd")?.count() as f64])
}

fn run(scenario: &str, path: &Path) -> Result<Vec<f64>> {
    if scenario == "loader" {
        return loader(path);
    }
    let mut video = EncodedVideo::open(path)?;
    match scenario {
        "idle" => {
            video.get_frames(&[0, 1])?;
            // Decoder threads first finish the few packets that they hold.
            std::thread::sleep(Duration::from_millis(200));
            let before = megabytes("VmRSS:")?;
            std::thread::sleep(Duration::from_secs(4));
            return Ok(vec![before, megabytes("VmRSS:")?]);
        }
        "streaming" => video.iter_frames(.., 1)?.try_for_each(|frame| frame.map(drop))?,
        "random" => (1..video.frame_count() / 45)
            .try_for_each(|nth| video.get_frames(&[nth * 7919 % video.frame_count()]).map(drop))?,
        _ => bail!("there is no scenario {scenario}"),
    }
    Ok(vec![megabytes("VmHWM:")?])
}

fn loader(path: &Path) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let copies: Vec<_> = (0..100).map(|number| folder.path().join(format!("{number}.mp4"))).collect();
    copies.iter().try_for_each(|copy| std::fs::copy(path, copy).map(drop))?;
    let catalog = Catalog::from_entries(copies.iter().cycle().take(1000).map(Entry::new))?;
    let builder = ClipDataset::builder(catalog)
        .frames(Frames::strided(8, 2))
        .transform(Transform::new().random_resized_crop(112));
    let dataset = builder.audio(0.5, 16_000).batch_size(8).workers(2).build()?;
    let mut peaks = Vec::new();
    for epoch in 0..10 {
        let mut peak = [0.0; 2];
        for batch in dataset.epoch(epoch) {
            batch?;
            let now = memory_and_files()?;
            peak = [now[0].max(peak[0]), now[1].max(peak[1])];
        }
        peaks.push(peak);
    }
    let _stalled = dataset.epoch(10);
    std::thread::sleep(Duration::from_secs(1));
    let soon = memory_and_files()?;
    std::thread::sleep(Duration::from_secs(4));
    Ok([peaks[0], peaks[9], soon, memory_and_files()?].concat())
}
