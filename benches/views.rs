//! What a second view of the same moment costs: cold epochs with one view and with two, in turn.

mod support;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use tch_video::{Catalog, ClipDataset, Entry, Frames, KINETICS, Tolerance, Transform, View};

/// A random clip is taken for each of the plan's lines
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    workload: support::Workload,
    #[arg(long, default_value_t = 3)]
    rounds: u64,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let plan = arguments.workload.clips()?;
    let catalog = Catalog::from_entries(plan.iter().map(|clip| Entry::new(&clip.path)))?;
    let seconds_for = |views: &[&str], epoch| -> Result<f64> {
        let start = Instant::now();
        let dataset = ClipDataset::builder(catalog.clone())
            .frames(Frames::strided(16, 4))
            .transform(Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS))
            .views(views.iter().copied().map(View::new))
            .batch_size(8)
            .workers(arguments.workload.workers)
            .failure_budget(Tolerance::Strict)
            .build()?;
        for batch in dataset.epoch(epoch) {
            ensure!(batch?.views().count() == views.len(), "a view is missing");
        }
        Ok(start.elapsed().as_secs_f64())
    };
    for round in 0..arguments.rounds {
        let one = seconds_for(&[], round)?;
        let two = seconds_for(&["query", "key"], round)?;
        println!("one view {one:.2} s\ttwo views {two:.2} s\tratio {:.3}", two / one);
    }
    Ok(())
}
