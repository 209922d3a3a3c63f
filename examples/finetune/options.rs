//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::ArgPredicate::IsPresent;
use clap::{Parser, value_parser};
use tch_video::{ByteSize, Normalization};

/// Fine-tunes an ImageNet ResNet-18, or a TorchScript model, to classify videos.
#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Options {
    /// A folder, a CSV file or a name in ./datasets.toml [default: generated videos that move left or right]
    pub dataset: Option<PathBuf>,
    /// ResNet-18 weights as safetensors [default: timm/resnet18.a1_in1k from the Hugging Face hub]
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// A TorchScript model from [B, 3, T, H, W] to [B, features], in place of the ResNet-18
    #[arg(long, value_name = "FILE", conflicts_with_all = ["weights", "freeze"])]
    pub model: Option<PathBuf>,
    /// The means of red, green and blue that the model was pretrained with
    #[arg(long, value_name = "R,G,B", default_value = "0.485,0.456,0.406", value_parser = parse_rgb)]
    pub mean: [f32; 3],
    /// Their standard deviations
    #[arg(long, value_name = "R,G,B", default_value = "0.229,0.224,0.225", value_parser = parse_rgb)]
    pub std: [f32; 3],
    /// Saves the run here, and resumes from it if it exists. The best epoch goes to FILE.best, and charts to FILE.svg
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Says that a checkpoint of version 1 or 2, which holds no class names, was trained with the dataset's class ids
    #[arg(long, requires = "checkpoint")]
    pub same_classes: bool,
    /// Batches between checkpoints. The end of an epoch is always saved
    #[arg(long, value_name = "BATCHES", default_value_t = 200, value_parser = value_parser!(u64).range(1..))]
    pub save_every: u64,
    /// Passes over the training videos that collect features for the head's first fit
    #[arg(long, value_name = "EPOCHS", default_value_t = 2, value_parser = value_parser!(u64).range(1..))]
    pub head_epochs: u64,
    /// Passes that fine-tune, with one clip from each video. With 0, only the head is fitted
    #[arg(long, default_value_t = 2)]
    pub epochs: u64,
    /// Clips in a batch
    #[arg(long, default_value_t = 8)]
    pub batch_size: usize,
    /// The highest learning rate
    #[arg(long, default_value_t = 2e-3)]
    pub learning_rate: f64,
    /// The backbone's learning rate, as a share of the head's
    #[arg(long, value_name = "SHARE", default_value_t = 0.15)]
    pub backbone_rate: f64,
    /// How many of the five stages (the stem, then layer1 to layer4) keep their weights [default: 4, or 2 for the generated videos]
    #[arg(long, value_name = "STAGES", value_parser = value_parser!(u8).range(..=5), hide_default_value = true)]
    #[arg(default_value = "2", default_value_if("dataset", IsPresent, "4"))]
    pub freeze: u8,
    /// Frames in a clip
    #[arg(long, default_value_t = 4)]
    pub frames: usize,
    /// The step from one of a clip's frames to the next
    #[arg(long, default_value_t = 4)]
    pub stride: usize,
    /// A clip's width and height [default: 112, or 64 for the generated videos]
    #[arg(long, default_value = "64", default_value_if("dataset", IsPresent, "112"), hide_default_value = true)]
    pub size: usize,
    /// Mirrors half of the training clips. Leave it off if left and right matter to a class
    #[arg(long, requires = "dataset")]
    pub flip: bool,
    /// Clips from each video in the last validation. Each is seen in three crops [default: 2, or 1 for the generated videos]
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
    /// Decides the clips and their augmentation
    #[arg(long, default_value_t = 0)]
    pub seed: u32,
}

impl Options {
    /// With the defaults of the example that wrote version 1 of the checkpoint.
    pub fn with_first_defaults(arguments: &[OsString]) -> Self {
        let size = if Self::parse_from(arguments).dataset.is_some() { "224" } else { "64" };
        let defaults = ["--epochs", "3", "--freeze", "2", "--frames", "8", "--stride", "4", "--size", size];
        Self::parse_from(arguments[..1].iter().chain(&defaults.map(OsString::from)).chain(&arguments[1..]))
    }

    pub fn normalization(&self) -> Normalization {
        Normalization::new(self.mean, self.std)
    }
}

fn parse_rgb(text: &str) -> Result<[f32; 3], &'static str> {
    let numbers: Option<Vec<f32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or("expected three numbers, such as 0.45,0.45,0.45")
}
