//! Accuracy by video, from several clips and crops of each.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use tch::nn::ModuleT;
use tch::{Device, Kind, Tensor};
use tch_video::{ClipDataset, EpochReport};

#[derive(Clone, Copy)]
pub enum FrameOrder {
    AsFilmed,
    Shuffled,
}

/// Both rates are over the videos that could be read. The report names the others.
pub struct Outcome {
    pub accuracy: f64,
    /// The accuracy of always answering with these videos' commonest class.
    pub majority_rate: f64,
    pub report: EpochReport,
}

pub fn validate(model: &impl ModuleT, dataset: &ClipDataset, order: FrameOrder) -> Result<Outcome> {
    let _no_grad = tch::no_grad_guard();
    let style = ProgressStyle::with_template("validation {bar:20} {pos}/{len}")?;
    let bar = ProgressBar::new(dataset.batch_count() as u64).with_style(style);
    // For each video, its class and the summed probabilities of its views.
    let mut videos: HashMap<usize, (usize, Tensor)> = HashMap::new();
    let mut epoch = dataset.epoch(0);
    for batch in bar.wrap_iter(&mut epoch) {
        let batch = batch?;
        let video = match order {
            FrameOrder::AsFilmed => batch.video,
            FrameOrder::Shuffled => shuffle_frames(&batch.video),
        };
        let probabilities = model.forward_t(&video, false).softmax(1, Kind::Float).to(Device::Cpu);
        for (clip, view) in batch.clips.iter().zip(probabilities.unbind(0)) {
            videos.entry(clip.video_id).or_insert_with(|| (clip.label.classes()[0], view.zeros_like())).1 += &view;
        }
    }
    bar.finish_and_clear();
    ensure!(!videos.is_empty(), "no validation video could be read; {}", epoch.report());

    let (mut correct, mut class_sizes) = (0, vec![0; dataset.catalog().classes().len()]);
    for (class, votes) in videos.values() {
        correct += usize::from(votes.argmax(0, false).int64_value(&[]) == *class as i64);
        class_sizes[*class] += 1;
    }
    let share = |count: usize| count as f64 / videos.len() as f64;
    let majority_rate = share(class_sizes.into_iter().max().unwrap_or(0));
    Ok(Outcome { accuracy: share(correct), majority_rate, report: epoch.report().clone() })
}

fn shuffle_frames(video: &Tensor) -> Tensor {
    let shuffle = |clip: &Tensor| clip.index_select(1, &Tensor::randperm(clip.size()[1], (Kind::Int64, clip.device())));
    Tensor::stack(&video.unbind(0).iter().map(shuffle).collect::<Vec<_>>(), 0)
}
