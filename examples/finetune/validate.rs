//! Accuracy by video.

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use tch::{Kind, Tensor};
use tch_video::{Accuracy, ClipDataset, EpochReport};

use crate::model::Classifier;

#[derive(Clone, Copy)]
pub enum FrameOrder {
    AsFilmed,
    Shuffled,
}

/// The accuracy is over the videos that could be read. The report names the others.
pub fn validate(model: &Classifier, dataset: &ClipDataset, order: FrameOrder) -> Result<(Accuracy, EpochReport)> {
    let _no_grad = tch::no_grad_guard();
    let style = ProgressStyle::with_template("validation {bar:20} {pos}/{len}")?;
    let bar = ProgressBar::new(dataset.batch_count() as u64).with_style(style);
    let mut accuracy = Accuracy::new();
    let mut epoch = dataset.epoch(0);
    for batch in bar.wrap_iter(&mut epoch) {
        let batch = batch?;
        let video = match order {
            FrameOrder::AsFilmed => batch.video,
            FrameOrder::Shuffled => shuffle_frames(&batch.video),
        };
        accuracy.add(&batch.clips, &model.logits(&video)?)?;
    }
    bar.finish_and_clear();
    ensure!(accuracy.video_count() > 0, "no validation video could be read; {}", epoch.report());
    Ok((accuracy, epoch.report().clone()))
}

pub fn print_summary(accuracy: &Accuracy) {
    let videos = accuracy.video_count() as f64;
    let largest_class = accuracy.confusion().iter().map(|row| row.iter().sum()).max().unwrap_or(0_usize);
    println!(
        "{:.0} of {videos} videos right, and a share of {:.2} in the top 5",
        accuracy.top(1) * videos,
        accuracy.top(5)
    );
    println!("val accuracy {:.2} (majority class {:.2})", accuracy.top(1), largest_class as f64 / videos);
}

fn shuffle_frames(video: &Tensor) -> Tensor {
    let shuffle = |clip: &Tensor| clip.index_select(1, &Tensor::randperm(clip.size()[1], (Kind::Int64, clip.device())));
    Tensor::stack(&video.unbind(0).iter().map(shuffle).collect::<Vec<_>>(), 0)
}
