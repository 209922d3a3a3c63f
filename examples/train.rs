//! Trains a small 3D convolutional network for a few steps, and prints clips per second.
//!
//! ```text
//! ./dev cargo run --release --example train [DATASET]
//! ```
//!
//! The dataset is a folder with a subfolder for each class; of one with splits, `train` is used. Without a dataset, a
//! few videos are generated.

#[path = "common/logger.rs"]
mod logger;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tch_video::tch::nn::{self, ModuleT, OptimizerConfig};
use tch_video::tch::{self, Device, Kind};
use tch_video::{Catalog, ClipDataset, Frames, KINETICS, Transform};

const STEPS: usize = 24;

fn main() -> Result<()> {
    logger::install();
    let scratch = tempfile::tempdir()?;
    let catalog = match std::env::args_os().nth(1) {
        Some(dataset) => Catalog::open(dataset)?,
        None => generate(scratch.path())?,
    };
    let catalog = if catalog.splits().contains(&"train") { catalog.split("train")? } else { catalog };
    let (classes, device) = (catalog.classes().len(), Device::cuda_if_available());
    ensure!(classes >= 2, "training needs at least two classes: put each one's videos in a subfolder");
    println!("{} videos in {classes} classes, on {device:?}", catalog.len());
    let dataset = ClipDataset::builder(catalog)
        .frames(Frames::strided(16, 2))
        .transform(Transform::new().random_resized_crop(112).random_flip(0.5).normalize(KINETICS))
        .batch_size(8)
        .device(device)
        .build()?;

    tch::manual_seed(0);
    let variables = nn::VarStore::new(device);
    let model = small_network(&variables.root(), classes as i64);
    let mut optimizer = nn::Adam::default().build(&variables, 1e-3)?;
    let (start, mut step, mut clips, mut waited) = (Instant::now(), 0, 0, Duration::ZERO);
    for number in 0..STEPS.div_ceil(dataset.batch_count()) {
        let mut epoch = dataset.epoch(number as u64);
        for batch in epoch.by_ref().take(STEPS - step) {
            let batch = batch?;
            let loss = model.forward_t(&batch.video, true).cross_entropy_for_logits(&batch.labels);
            optimizer.backward_step(&loss);
            (step, clips) = (step + 1, clips + batch.clips.len());
            println!("step {step:2}: loss {:.3}", loss.double_value(&[]));
        }
        waited += epoch.stats().waiting;
        if !epoch.report().faults.is_empty() {
            println!("{}", epoch.report());
        }
    }
    let (seconds, waited) = (start.elapsed().as_secs_f64(), waited.as_secs_f64());
    println!(
        "{:.1} clips per second, with {:.0}% of the time spent waiting for data",
        clips as f64 / seconds,
        100.0 * waited / seconds
    );
    Ok(())
}

fn small_network(path: &nn::Path, classes: i64) -> impl ModuleT + use<> {
    let strided = |stride| nn::ConvConfig { stride, padding: 1, ..Default::default() };
    nn::seq_t()
        .add(nn::conv3d(path / "first", 3, 16, 4, strided(4)))
        .add(nn::batch_norm3d(path / "norm", 16, Default::default()))
        .add_fn(|features| features.relu())
        .add(nn::conv3d(path / "second", 16, 32, 3, strided(2)))
        .add_fn(|features| features.relu().mean_dim(&[2, 3, 4][..], false, Kind::Float))
        .add(nn::linear(path / "head", 32, classes, Default::default()))
}

/// Two of FFmpeg's test patterns, as two classes.
fn generate(folder: &Path) -> Result<Catalog> {
    println!("generating videos in {}", folder.display());
    for pattern in ["testsrc2", "gradients"] {
        std::fs::create_dir(folder.join(pattern))?;
        for number in 0..8 {
            let source = format!("{pattern}=size=320x240:duration=3,hue=h={}", number * 45);
            let mut ffmpeg = Command::new("ffmpeg");
            ffmpeg.args(["-v", "error", "-nostdin", "-f", "lavfi", "-i", &source, "-pix_fmt", "yuv420p"]);
            let status = ffmpeg.arg(folder.join(pattern).join(format!("{number}.mp4"))).status();
            ensure!(status.context("cannot run ffmpeg; start this example through ./dev")?.success(), "ffmpeg failed");
        }
    }
    Ok(Catalog::from_folder(folder)?)
}
