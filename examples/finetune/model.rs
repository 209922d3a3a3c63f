//! ResNet-18 with temporal shift (Lin, Gan and Han, 2019). Variables have timm's and torchvision's names.

use tch::nn::{self, ModuleT};
use tch::{Kind, Tensor};

/// The name of the classifier, which is the only part without pretrained weights.
pub const HEAD: &str = "head";
const STAGE_WIDTHS: [i64; 5] = [64, 64, 128, 256, 512];

#[derive(Debug)]
pub struct ShiftResNet {
    stem: ConvNorm,
    blocks: Vec<Block>,
    head: nn::Linear,
}

impl ShiftResNet {
    pub fn new(root: &nn::Path, classes: usize, frozen_stages: usize) -> Self {
        let stem = ConvNorm::new(root / "conv1", root / "bn1", [3, 64], 7, 2, frozen_stages > 0);
        let mut blocks = Vec::new();
        for stage in 1..STAGE_WIDTHS.len() {
            let (path, is_frozen) = (root / format!("layer{stage}"), stage < frozen_stages);
            let (input, output) = (STAGE_WIDTHS[stage - 1], STAGE_WIDTHS[stage]);
            blocks.push(Block::new(&path / 0, input, output, is_frozen));
            blocks.push(Block::new(&path / 1, output, output, is_frozen));
        }
        Self { stem, blocks, head: nn::linear(root / HEAD, 512, classes as i64, Default::default()) }
    }

    /// From `[B, 3, T, H, W]` to `[B, 512]`.
    pub fn features(&self, video: &Tensor, train: bool) -> Tensor {
        let (clips, frames) = (video.size()[0], video.size()[2]);
        let images = video.transpose(1, 2).flatten(0, 1);
        let stem = self.stem.forward_t(&images, train).relu().max_pool2d(3, 2, 1, 1, false);
        let maps = self.blocks.iter().fold(stem, |maps, block| block.forward_t(&maps, frames, train));
        maps.reshape([clips, frames, 512, -1]).mean_dim([1, 3].as_slice(), false, Kind::Float)
    }
}

impl ModuleT for ShiftResNet {
    fn forward_t(&self, video: &Tensor, train: bool) -> Tensor {
        self.features(video, train).apply(&self.head)
    }
}

/// Gives each frame an eighth of its channels from the next frame, and an eighth from the one before.
///
/// The ends repeat where the paper pads with zeros, so a still image keeps its ImageNet features.
fn temporal_shift(maps: &Tensor, frames: i64) -> Tensor {
    let channels = maps.size()[1];
    let parts = maps.unflatten(0, [-1, frames]).split_with_sizes([channels / 8, channels / 8, channels / 4 * 3], 2);
    let next = Tensor::cat(&[parts[0].narrow(1, 1, frames - 1), parts[0].narrow(1, frames - 1, 1)], 1);
    let previous = Tensor::cat(&[parts[1].narrow(1, 0, 1), parts[1].narrow(1, 0, frames - 1)], 1);
    Tensor::cat(&[&next, &previous, &parts[2]], 2).flatten(0, 1)
}

#[derive(Debug)]
struct Block {
    first: ConvNorm,
    second: ConvNorm,
    downsample: Option<ConvNorm>,
}

impl Block {
    fn new(path: nn::Path, input: i64, output: i64, is_frozen: bool) -> Self {
        let (stride, shortcut) = (output / input, &path / "downsample");
        Self {
            first: ConvNorm::new(&path / "conv1", &path / "bn1", [input, output], 3, stride, is_frozen),
            second: ConvNorm::new(&path / "conv2", &path / "bn2", [output, output], 3, 1, is_frozen),
            downsample: (stride > 1)
                .then(|| ConvNorm::new(&shortcut / 0, &shortcut / 1, [input, output], 1, stride, is_frozen)),
        }
    }

    fn forward_t(&self, maps: &Tensor, frames: i64, train: bool) -> Tensor {
        let residual = temporal_shift(maps, frames).apply_t(&self.first, train).relu().apply_t(&self.second, train);
        (maps.apply_opt_t(&self.downsample, train) + residual).relu()
    }
}

#[derive(Debug)]
struct ConvNorm {
    conv: nn::Conv2D,
    norm: nn::BatchNorm,
    is_frozen: bool,
}

impl ConvNorm {
    fn new(conv: nn::Path, norm: nn::Path, channels: [i64; 2], kernel: i64, stride: i64, is_frozen: bool) -> Self {
        let config = nn::ConvConfig { stride, padding: kernel / 2, bias: false, ..Default::default() };
        let conv = nn::conv2d(conv, channels[0], channels[1], kernel, config);
        let norm = nn::batch_norm2d(norm, channels[1], Default::default());
        for weights in [&conv.ws].into_iter().chain(&norm.ws).chain(&norm.bs) {
            let _ = weights.set_requires_grad(!is_frozen);
        }
        Self { conv, norm, is_frozen }
    }
}

impl ModuleT for ConvNorm {
    fn forward_t(&self, maps: &Tensor, train: bool) -> Tensor {
        // A frozen layer keeps its running statistics too.
        maps.apply(&self.conv).apply_t(&self.norm, train && !self.is_frozen)
    }
}
