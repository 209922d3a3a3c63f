//! Clips per second with VideoMAE's fine-tuning recipe, on the frames of a clip plan: one cold epoch, opening included.
//! Each clip is decoded once and augmented twice, and batches of 16 are mixed.

mod support;

use anyhow::{Result, ensure};
use clap::Parser;
use tch_video::{ClipDataset, ClipRequest, IMAGENET, Label, MixUp, Stats, Tolerance, Transform};

/// The plan's crop boxes are ignored
#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    workload: support::Workload,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let plan = arguments.workload.clips()?;
    let mut stats = Stats::default();
    let mut epochs = 0;
    let rate = support::rate(|| {
        let epoch = load_epoch(&plan, arguments.workload.workers, epochs)?;
        epochs += 1;
        stats += epoch;
        Ok(epoch.clips as usize)
    })?;

    let clips = stats.clips;
    let [decode, pixels] = [stats.decode, stats.pixels].map(|time| time.as_secs_f64() * 1e3 / clips as f64);
    let decoded = stats.frames_decoded as f64 / clips as f64;
    println!("{clips} clips; for each: decode {decode:.2} ms ({decoded:.1} frames), pixels {pixels:.2} ms");
    println!("tch-video\t{rate:.2}");
    Ok(())
}

fn load_epoch(plan: &[support::PlannedClip], workers: usize, epoch: u64) -> Result<Stats> {
    let requests = plan.iter().enumerate().map(|(class, clip)| {
        ClipRequest::frames(&clip.path, clip.frames.iter().copied()).with_label(Label::Class(class))
    });
    let transform = Transform::new()
        .random_resized_crop(224)
        .random_flip(0.5)
        .rand_augment("rand-m7-n4-mstd0.5-inc1")
        .normalize(IMAGENET)
        .random_erase(0.25);
    let dataset = ClipDataset::from_requests(requests)
        .transform(transform)
        .repeated_augmentation(2)
        .mixup(MixUp::default())
        .label_smoothing(0.1)
        .batch_size(16)
        .workers(workers)
        .failure_budget(Tolerance::Strict)
        .build()?;
    let mut epoch = dataset.epoch(epoch);
    for batch in &mut epoch {
        let batch = batch?;
        ensure!(batch.video.size()[3..] == [224, 224] && batch.soft_labels.is_some(), "got an unexpected batch");
    }
    Ok(epoch.stats())
}
