//! Fine-tunes an ImageNet ResNet-18 to classify videos. `docs/finetuning.md` is its manual.
//!
//! ```text
//! cargo run --release --example finetune                  # a generated set
//! cargo run --release --example finetune -- clips.csv     # your own
//! ```

mod checkpoint;
mod data;
mod generate;
mod model;
mod options;
mod train;
mod validate;
mod weights;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tch::{Device, nn};
use tch_video::Catalog;

use crate::model::ShiftResNet;
use crate::options::Options;
use crate::validate::FrameOrder;

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let device = Device::cuda_if_available();
    let scratch = tempfile::tempdir()?;
    let catalog = match &options.dataset {
        Some(dataset) => Catalog::open(dataset)?,
        None => generate::moving_discs(scratch.path())?,
    };
    let (train_videos, val_videos) = data::split(&catalog)?;
    let training = data::for_training(train_videos, options, device)?;
    let validation = data::for_validation(val_videos, options, device)?;
    let classes = catalog.classes().len();
    println!(
        "{} training and {} validation videos in {classes} classes, on {device:?}",
        training.catalog().len(),
        validation.catalog().len()
    );

    tch::manual_seed(options.seed.into());
    let variables = nn::VarStore::new(device);
    let model = ShiftResNet::new(&variables.root(), classes, options.freeze.into());
    let resumed = match &options.checkpoint {
        Some(file) if file.exists() => Some(checkpoint::load(file, &variables)?),
        _ => {
            let file = options.weights.clone().map_or_else(weights::download_once, Ok)?;
            weights::load_backbone(&file, &variables)?;
            None
        }
    };

    train::train(&model, &variables, &training, resumed, options)?;

    if options.shuffled_frames || options.dataset.is_none() {
        let shuffled = validate::validate(&model, &validation, FrameOrder::Shuffled)?;
        println!("with frames shuffled in time, accuracy is {:.2}", shuffled.accuracy);
    }
    let outcome = validate::validate(&model, &validation, FrameOrder::AsFilmed)?;
    if !outcome.report.faults.is_empty() {
        println!("validation, {}", outcome.report);
    }
    println!("val accuracy {:.2} (majority class {:.2})", outcome.accuracy, outcome.majority_rate);
    Ok(())
}
