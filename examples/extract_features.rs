//! Extracts a feature vector for every clip of a dataset, on any number of ranks.
//!
//!     torchrun --nproc-per-node 3 --no-python target/release/examples/extract_features DATASET OUT
//!
//! Each batch becomes one `.npz` in `OUT`. After a crash the same command goes on where it stopped,
//! and every clip ends up there exactly once.

#[path = "common/logger.rs"]
mod logger;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use serde::{Deserialize, Serialize};
use tch_video::tch::nn::{self, Module};
use tch_video::tch::{self, Device, Kind, Tensor};
use tch_video::{
    Catalog, ClipDataset, Fault, Frames, KINETICS, Mode, Rank, ResumeState, Sampler, Tolerance, Transform,
};

#[derive(Parser)]
struct Arguments {
    /// A folder, list, table, pattern of shards, or NAME:SPLIT in datasets.toml
    dataset: PathBuf,
    /// The folder for the features
    out: PathBuf,
}

/// What one rank has finished. A resumed epoch's report starts empty, so the faults are kept here.
#[derive(Serialize, Deserialize)]
struct Progress {
    state: ResumeState,
    faults: Vec<Fault>,
}

fn main() -> Result<()> {
    logger::install();
    let Arguments { dataset, out } = Arguments::parse();
    let rank = Rank::from_env()?;
    let dataset = ClipDataset::builder(Catalog::open(dataset)?)
        .mode(Mode::Evaluation)
        .rank(rank)
        .sampler(Sampler::evenly(3))
        .frames(Frames::strided(8, 2))
        .transform(Transform::new().short_side(64).center_crop(64).normalize(KINETICS))
        .batch_size(8)
        .failure_budget(Tolerance::Fraction(0.25))
        .build()?;
    let model = model();

    fs::create_dir_all(&out)?;
    let name = format!("rank{}", rank.index());
    let progress_file = out.join(format!("{name}.json"));
    let (mut epoch, earlier_faults) = if progress_file.try_exists()? {
        let Progress { state, faults } = serde_json::from_slice(&fs::read(&progress_file)?)?;
        (dataset.resume(&state)?, faults)
    } else {
        (dataset.epoch(0), Vec::new())
    };

    loop {
        let batch = epoch.next().transpose()?;
        let progress =
            Progress { state: epoch.state(), faults: [&earlier_faults[..], &epoch.report().faults].concat() };
        // The features go first. A crash between the two writes repeats this batch, under the same name.
        if let Some(batch) = &batch {
            let ids = batch.clips.iter().map(|clip| (clip.video_id as i64, clip.clip_id as i64));
            let (video_ids, clip_ids): (Vec<_>, Vec<_>) = ids.unzip();
            let arrays = [
                ("features", tch::no_grad(|| model.forward(&batch.video))),
                ("video_id", Tensor::from_slice(&video_ids)),
                ("clip_id", Tensor::from_slice(&clip_ids)),
            ];
            let file = out.join(format!("{name}-{:06}.npz", progress.state.batches_done()));
            write_atomically(&file, |path| Ok(Tensor::write_npz(&arrays, path)?))?;
        }
        write_atomically(&progress_file, |path| Ok(fs::write(path, serde_json::to_vec_pretty(&progress)?)?))?;

        if batch.is_none() {
            for fault in &progress.faults {
                eprintln!("{name}: {}: {}", fault.file, fault.cause);
            }
            let (planned, failed) = (epoch.report().planned_clips, epoch.report().failed_clips);
            println!("{name}: {} clips done, {failed} failed", planned - failed);
            return Ok(());
        }
    }
}

/// Stands in for a trained model. The seed gives every rank the same weights.
fn model() -> impl Module {
    tch::manual_seed(0);
    let weights = nn::VarStore::new(Device::Cpu);
    nn::seq()
        .add(nn::conv3d(weights.root(), 3, 16, 3, nn::ConvConfig { stride: 2, ..Default::default() }))
        .add_fn(|maps| maps.relu().mean_dim(&[2, 3, 4][..], false, Kind::Float))
}

/// The file appears whole or not at all.
fn write_atomically(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let partial = path.with_extension("partial");
    write(&partial).with_context(|| format!("cannot write {}", partial.display()))?;
    File::open(&partial)?.sync_all()?;
    Ok(fs::rename(partial, path)?)
}
