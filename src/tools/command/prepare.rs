//! `tch-video prepare`

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::flags::ToneMap;
use super::flags::{Dataset, positive};
use super::output::{progress_bar, say};
use crate::base::tolerance::Tolerance;
use crate::config::Rank;
use crate::tools::prepare::{Preparation, PreparationReport, PreparedVideo};

#[derive(clap::Args)]
#[command(after_help = "Copies keep their frames, times, colours, orientation and audio sync, and OUT opens as a \
    dataset with the same labels and fields. Originals are never touched. Run it again to resume.")]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// The folder for the copies, which keep their relative paths, as .mp4
    out: PathBuf,
    /// Scale larger videos down to this shorter side
    #[arg(long, value_name = "N", value_parser = positive)]
    short_side: Option<usize>,
    /// x264's rate factor to try first, from 1 (best) to 51 [default: 20]
    #[arg(long)]
    crf: Option<f64>,
    /// Encode a video again, at a higher quality, if its PSNR in RGB is below this [default: 38]
    #[arg(long, value_name = "DB")]
    min_psnr: Option<f64>,
    /// Frames with a damaged picture or audio to accept in a video, although its copy will not mark them: strict, unlimited, a count or a share
    #[arg(long, default_value = "strict")]
    tolerance: Tolerance,
    #[command(flatten)]
    tone_map: ToneMap,
    /// Videos encoded at a time [default: one for each core]
    #[arg(long, value_name = "N", value_parser = positive)]
    workers: Option<usize>,
    /// Make only this process's share, by the rank that srun, torchrun or mpirun gives it. OUT opens once all are done
    #[arg(long)]
    by_rank: bool,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let catalog = arguments.dataset.open()?;
    let rank = if arguments.by_rank { Rank::from_env()? } else { Rank::default() };
    let bar = progress_bar(catalog.len(), "videos");
    let start = Instant::now();
    let shown = bar.clone();
    let mut preparation =
        Preparation::new().rank(rank).tolerance(arguments.tolerance).on_progress(move |done, total| {
            shown.set_length(total as u64);
            shown.set_position(done as u64);
        });
    if let Some(on) = arguments.tone_map.choice() {
        preparation = preparation.tone_map(on);
    }
    if let Some(pixels) = arguments.short_side {
        preparation = preparation.short_side(pixels);
    }
    if let Some(crf) = arguments.crf {
        preparation = preparation.crf(crf);
    }
    if let Some(decibels) = arguments.min_psnr {
        preparation = preparation.min_psnr(decibels);
    }
    if let Some(workers) = arguments.workers {
        preparation = preparation.workers(workers);
    }
    let report = preparation.run(&catalog, &arguments.out);
    bar.finish_and_clear();
    let report = report?;
    print(&report, start.elapsed().as_secs_f64(), json)?;
    match &report.failures[..] {
        [] => Ok(()),
        [only] => bail!("{only}"),
        [first, rest @ ..] => bail!("{first}; {} more videos failed", rest.len()),
    }
}

fn print(PreparationReport { videos, failures, .. }: &PreparationReport, seconds: f64, json: bool) -> Result<()> {
    let total = |size: fn(&PreparedVideo) -> u64| videos.iter().map(size).sum::<u64>();
    let before = total(|video| video.source_bytes);
    let after = total(|video| video.bytes);
    let psnrs: Vec<f64> = videos.iter().filter_map(|video| video.psnr).collect();
    let made = psnrs.len();
    let kept = videos.len() - made;
    let lowest = psnrs.iter().copied().reduce(f64::min);
    let mean = lowest.map(|_| psnrs.iter().sum::<f64>() / made as f64);
    if json {
        let row = |it: &PreparedVideo| json!({ "source": it.source.name(), "path": it.path.to_string_lossy(), "bytes": it.bytes, "psnr": it.psnr });
        let failures: Value =
            failures.iter().map(|error| json!({ "path": error.file(), "cause": error.message() })).collect();
        say!(
            "{}",
            json!({
                "prepared": made, "already_prepared": kept, "seconds": seconds, "source_bytes": before, "bytes": after,
                "min_psnr": lowest, "mean_psnr": mean, "videos": videos.iter().map(row).collect::<Value>(), "failures": failures,
            })
        );
        return Ok(());
    }
    for error in failures {
        say!("failed: {error}");
    }
    say!("{made} videos prepared in {seconds:.1} s, {kept} already prepared, {} failed", failures.len());
    say!("size: {:.1} MB, from {:.1} MB", after as f64 / 1e6, before as f64 / 1e6);
    if let (Some(lowest), Some(mean)) = (lowest, mean) {
        say!("PSNR: {mean:.1} dB on average, {lowest:.1} dB at the lowest");
    }
    Ok(())
}
