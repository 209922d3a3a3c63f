//! Memory and open files, on generated video. Each scenario runs in a process of its own. Linux only.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tch_video::tch::{Device, Kind, Tensor};
use tch_video::{
    Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, EncodedVideo, Entry, Frames, Transform, VideoWriter,
    WriteOptions,
};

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
    let members = many_videos()?;
    let [in_folder, in_shard] = [members.clone(), members.with_extension("tar")].map(|path| measure("epoch", &path));
    report("40,000 videos in small batches, from a folder and from a shard: peak MB", in_folder?[0], in_shard?[0]);
    let small = support::footage("340x256", 10)?;
    let [near, far] = ["cache-4", "cache-200"].map(|scenario| measure(scenario, &small));
    report("clip cache, looking 4 and 200 epochs ahead: peak MB", near?[0], far?[0]);
    for extension in ["mp4", "webm", "gif"] {
        let [few, many] = ["writing-300", "writing-3000"].map(|scenario| measure(scenario, Path::new(extension)));
        report(&format!("writing 300 and 3,000 frames as {extension}: peak MB"), few?[0], many?[0]);
    }
    Ok(())
}

/// A folder of links to one tiny video. A shard of the same files is beside it.
fn many_videos() -> Result<PathBuf> {
    let video = support::generated("tiny.mp4", "-f lavfi -i testsrc2=s=48x48:r=10:d=1 -c:v libx264 -pix_fmt yuv420p")?;
    let folder = video.with_file_name("many");
    let (shard, partial) = (folder.with_extension("tar"), folder.with_extension("partial"));
    if !shard.exists() {
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir(&folder)?;
        let mut archive = tar::Builder::new(std::fs::File::create(&partial)?);
        for name in (0..40_000).map(|number| format!("{number:05}.mp4")) {
            std::fs::hard_link(&video, folder.join(&name))?;
            archive.append_path_with_name(&video, name)?;
        }
        archive.finish()?;
        std::fs::rename(partial, shard)?;
    }
    Ok(folder)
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
    if scenario == "epoch" {
        let builder = ClipDataset::builder(Catalog::open(path)?).frames(Frames::strided(4, 2));
        return peak_of_an_epoch(builder.transform(Transform::new().random_resized_crop(32)));
    }
    if let Some(epochs) = scenario.strip_prefix("cache-") {
        let folder = tempfile::tempdir()?;
        let builder = ClipDataset::builder(Catalog::from_entries([path; 4].map(Entry::new))?)
            .transform(Transform::new().random_resized_crop(56))
            .clip_cache(ClipCache::new(folder.path(), 1 << 30).epochs(epochs.parse()?));
        return peak_of_an_epoch(builder);
    }
    if let Some(frames) = scenario.strip_prefix("writing-") {
        return peak_of_writing(frames.parse()?, path);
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

fn peak_of_an_epoch(builder: ClipDatasetBuilder) -> Result<Vec<f64>> {
    for batch in builder.batch_size(8).workers(2).build()?.epoch(0) {
        batch?;
    }
    Ok(vec![megabytes("VmHWM:")?])
}

fn peak_of_writing(frames: i64, extension: &Path) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let mut writer =
        VideoWriter::create(folder.path().join("out").with_extension(extension), &WriteOptions::new(25.0))?;
    let stripes = Tensor::arange(320, (Kind::Float, Device::Cpu)).expand([3, 180, 320], false);
    for frame in 0..frames {
        writer.write(&stripes.roll(frame, 2))?;
    }
    writer.finish()?;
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
