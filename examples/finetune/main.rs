//! Fine-tunes an ImageNet ResNet-18, or a TorchScript model, to classify videos. `docs/finetuning.md` is its manual.
//!
//! ```text
//! cargo run --release --example finetune                  # a generated set
//! cargo run --release --example finetune -- clips.csv     # your own
//! ```
//!
//! Read this file, then `data`, `model` and `train`. The others are parts that those call.

mod chart;
mod checkpoint;
mod class_ids;
mod data;
mod generate;
#[path = "../common/logger.rs"]
mod logger;
mod model;
mod optimizer;
mod options;
mod resnet;
#[cfg(test)]
mod tests;
mod train;
mod validate;
mod weights;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use tch::{Device, Kind, Tensor, nn};
use tch_video::Catalog;

use crate::checkpoint::Checkpoint;
use crate::model::{Backbone, Classifier, Head};
use crate::optimizer::AdamW;
use crate::options::Options;
use crate::resnet::ShiftResNet;
use crate::train::Trainer;
use crate::validate::{FrameOrder, validate};

fn main() -> ExitCode {
    logger::install();
    match run(&std::env::args_os().collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // libtorch ends its messages with a C++ backtrace.
            eprintln!("error: {}", format!("{error:#}").split("\nException raised from").next().unwrap_or_default());
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[OsString]) -> Result<()> {
    let mut options = Options::parse_from(arguments);
    let file = options.checkpoint.clone().unwrap_or_default();
    let cannot_resume = || format!("cannot resume from {}", file.display());
    let saved = file.exists().then(|| Checkpoint::read(&file)).transpose().with_context(cannot_resume)?;
    if saved.as_ref().is_some_and(|saved| saved.progress.began_in_version_1) {
        options = Options::with_first_defaults(arguments);
    }

    let device = Device::cuda_if_available();
    let scratch = tempfile::tempdir()?;
    let catalog = match &options.dataset {
        Some(dataset) => Catalog::open(dataset)?,
        None => generate::moving_discs(scratch.path())?,
    };
    let (train_videos, val_videos) = data::split(&catalog)?;
    let classes = catalog.classes();
    println!(
        "{} training and {} validation videos in {} classes, on {device:?}",
        train_videos.len(),
        val_videos.len(),
        classes.len()
    );
    let training = data::for_training(train_videos, &options, device)?;
    let [validation, final_validation] = data::for_validation(val_videos, &options, device)?;

    tch::manual_seed(options.seed.into());
    let variables = nn::VarStore::new(device);
    let model = new_model(&variables, classes.len(), &options)?;
    if saved.is_none() && options.model.is_none() {
        weights::load_backbone(&options.weights.clone().map_or_else(weights::download_once, Ok)?, &variables)?;
    }
    let optimizer = AdamW::new(variables.variables());
    let mut trainer = Trainer { model, variables, optimizer, training, validation, options: &options };
    let mut progress = match saved {
        Some(saved) => {
            class_ids::check(&saved.progress, &trainer.training, &options).with_context(cannot_resume)?;
            let mut progress = saved.restore(&trainer.variables, &trainer.optimizer).with_context(cannot_resume)?;
            progress.classes = Some(classes.to_vec());
            let (place, batches) = (&progress.place, trainer.training.batch_count());
            if place.epoch() < options.epochs {
                println!("resuming epoch {} after batch {} of {batches}", place.epoch(), place.batches_done());
            }
            progress
        }
        None => trainer.fit_head()?,
    };
    trainer.fine_tune(&mut progress)?;

    if options.shuffled_frames || options.dataset.is_none() {
        let (shuffled, _) = validate(&trainer.model, &final_validation, FrameOrder::Shuffled)?;
        println!("with frames shuffled in time, accuracy is {:.2}", shuffled.top(1));
    }
    let (accuracy, report) = validate(&trainer.model, &final_validation, FrameOrder::AsFilmed)?;
    if !report.faults.is_empty() {
        println!("validation, {report}");
    }
    validate::print_summary(&accuracy);
    if let Some(file) = &options.checkpoint {
        chart::save(file, &progress.history, &accuracy, classes)?;
    }
    Ok(())
}

fn new_model(variables: &nn::VarStore, classes: usize, options: &Options) -> Result<Classifier> {
    let root = variables.root();
    let backbone = match &options.model {
        Some(file) => Backbone::script(file, &root)?,
        None => Backbone::BuiltIn(Box::new(ShiftResNet::new(&root, options.freeze.into()))),
    };
    let shape = [1, 3, options.frames, options.size, options.size].map(|side| side as i64);
    let blank_clip = Tensor::f_zeros(shape, (Kind::Float, variables.device()))?;
    let features = tch::no_grad(|| backbone.features(&blank_clip))?.size()[1];
    Ok(Classifier { backbone, head: Head::new(&root, features, classes as i64) })
}
