//! The command line.

use std::path::PathBuf;

use clap::builder::ArgPredicate::IsPresent;
use clap::{Parser, value_parser};
use tch_video::ByteSize;

/// Fine-tunes an ImageNet ResNet-18 to classify videos.
#[derive(Parser)]
pub struct Options {
    /// A folder, a CSV file or a name in ./datasets.toml [default: generated videos that move left or right]
    pub dataset: Option<PathBuf>,
    /// ResNet-18 weights as safetensors [default: timm/resnet18.a1_in1k from the Hugging Face hub]
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// Saves the model to this file as it trains, and resumes from it if it exists
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Batches between checkpoints. The end of an epoch is always saved
    #[arg(long, value_name = "BATCHES", default_value_t = 200, value_parser = value_parser!(u64).range(1..))]
    pub save_every: u64,
    /// Passes over the training videos, with one clip from each
    #[arg(long, default_value_t = 3)]
    pub epochs: u64,
    /// Clips in a batch
    #[arg(long, default_value_t = 8)]
    pub batch_size: usize,
    /// The highest learning rate
    #[arg(long, default_value_t = 2e-3)]
    pub learning_rate: f64,
    /// How many of the five stages (the stem, then layer1 to layer4) keep their weights
    #[arg(long, value_name = "STAGES", default_value_t = 2, value_parser = value_parser!(u8).range(..=5))]
    pub freeze: u8,
    /// Frames in a clip
    #[arg(long, default_value_t = 8)]
    pub frames: usize,
    /// The step from one of a clip's frames to the next
    #[arg(long, default_value_t = 4)]
    pub stride: usize,
    /// A clip's width and height [default: 224, or 64 for the generated videos]
    #[arg(long, default_value = "64", default_value_if("dataset", IsPresent, "224"), hide_default_value = true)]
    pub size: usize,
    /// Mirrors half of the training clips. Leave it off if left and right matter to a class
    #[arg(long, requires = "dataset")]
    pub flip: bool,
    /// Clips from each validation video. Each is seen in three crops [default: 2, or 1 for the generated videos]
    #[arg(long, default_value = "1", default_value_if("dataset", IsPresent, "2"), hide_default_value = true)]
    pub val_clips: usize,
    /// Also validates with frames in random order, to show how much the model relies on it
    #[arg(long)]
    pub shuffled_frames: bool,
    /// Keeps the clips of later epochs in this folder on local disk, so that each video is decoded far less often
    #[arg(long, value_name = "FOLDER")]
    pub clip_cache: Option<PathBuf>,
    /// The most that the clip cache may take
    #[arg(long, value_name = "SIZE", default_value = "10GB", requires = "clip_cache")]
    pub clip_cache_size: ByteSize,
    /// Decides the clips, their augmentation and the classifier's first weights
    #[arg(long, default_value_t = 0)]
    pub seed: u32,
}
