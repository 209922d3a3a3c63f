//! Samples per second from a LeRobot dataset: one frame of each camera, the row's state, and the next 16 actions.
//! It times one cold, shuffled epoch in batches of 8, and repeats that with a new dataset for five seconds.

mod support;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tch_video::tch::Kind;
use tch_video::{Catalog, ClipDataset, LeRobotOptions, Mode, Stats, Tolerance, Transform, UNIT_RANGE};

const ACTIONS: u32 = 16;

#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    /// The dataset's folder; benches/peers/robots.py makes one
    #[arg(long)]
    dataset: PathBuf,
    #[arg(long, default_value_t = 1)]
    workers: usize,
    /// Deliver bytes, and not floats from 0 to 1
    #[arg(long)]
    bytes: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let info: serde_json::Value = serde_json::from_slice(&std::fs::read(arguments.dataset.join("meta/info.json"))?)?;
    let fps = info["fps"].as_f64().context("the dataset has no `fps`")?;
    let options = LeRobotOptions::new().delta_timestamps("action", (0..ACTIONS).map(|step| f64::from(step) / fps));
    let catalog = Catalog::from_lerobot(&arguments.dataset, &options)?;

    let mut stats = Stats::default();
    let rate = support::rate(|| {
        stats += load_epoch(&arguments, &catalog)?;
        Ok(catalog.len())
    })?;
    let clips = stats.clips;
    let [open, decode, pixels] =
        [stats.open, stats.decode, stats.pixels].map(|time| time.as_secs_f64() * 1e3 / clips as f64);
    let decoded = stats.frames_decoded as f64 / clips as f64;
    println!("for each sample: open {open:.2} ms, decode {decode:.2} ms ({decoded:.1} frames), pixels {pixels:.2} ms");
    println!("tch-video\t{rate:.2}");
    Ok(())
}

fn load_epoch(arguments: &Arguments, catalog: &Catalog) -> Result<Stats> {
    let transform =
        if arguments.bytes { Transform::new().dtype(Kind::Uint8) } else { Transform::new().normalize(UNIT_RANGE) };
    let dataset = ClipDataset::builder(catalog.clone())
        .mode(Mode::Training)
        .transform(transform)
        .batch_size(8)
        .drop_last(false)
        .workers(arguments.workers)
        .failure_budget(Tolerance::Strict)
        .build()?;
    let mut epoch = dataset.epoch(0);
    for batch in &mut epoch {
        let shape = batch?.tensor("action")?.size();
        ensure!(shape[1] == i64::from(ACTIONS), "got actions of shape {shape:?}");
    }
    Ok(epoch.stats())
}
