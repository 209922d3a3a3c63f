//! ResNet-18 with temporal shift (Lin, Gan and Han, 2019). Variables have timm's and torchvision's names.

use tch::{Kind, Tensor, nn};

const STAGE_WIDTHS: [i64; 5] = [64, 64, 128, 256, 512];
/// How many features there are of appearance, and then of motion in `layer1` to `layer4`.
pub const FEATURE_GROUPS: [i64; 5] = [512, 64, 128, 256, 512];

pub struct ShiftResNet {
    stem: ConvNorm,
    stages: Vec<[Block; 2]>,
}

impl ShiftResNet {
    pub fn new(root: &nn::Path, frozen_stages: usize) -> Self {
        let stem = ConvNorm::new(root / "conv1", root / "bn1", [3, 64], 7, 2, frozen_stages > 0);
        let mut stages = Vec::new();
        for stage in 1..STAGE_WIDTHS.len() {
            let path = root / format!("layer{stage}");
            let is_frozen = stage < frozen_stages;
            let (input, output) = (STAGE_WIDTHS[stage - 1], STAGE_WIDTHS[stage]);
            stages.push([
                Block::new(&path / 0, input, output, is_frozen),
                Block::new(&path / 1, output, output, is_frozen),
            ]);
        }
        Self { stem, stages }
    }

    /// From `[B, 3, T, H, W]` to `[B, features]`, in the groups of `FEATURE_GROUPS`.
    pub fn features(&self, video: &Tensor) -> Tensor {
        let frames = video.size()[2];
        // Convolutions are faster with the channels last in memory.
        let images = video.movedim(1, -1).contiguous().flatten(0, 1).movedim(-1, 1);
        let mut maps = self.stem.forward(&images).relu().max_pool2d(3, 2, 1, 1, false);
        let mut groups = Vec::new();
        for [first, second] in &self.stages {
            maps = second.forward(&first.forward(&maps, frames), frames);
            groups.push(peak_motion(&maps.unflatten(0, [-1, frames])));
        }
        let appearance = maps.unflatten(0, [-1, frames]).mean_dim([1, 3, 4].as_slice(), false, Kind::Float);
        groups.insert(0, appearance);
        Tensor::cat(&groups, 1)
    }
}

/// From `[B, T, C, H, W]` to `[B, C]`: how much a channel changes from frame to frame, where it changes most.
///
/// A mean over the picture is mostly the scene, which a few videos teach the model to recognise in place of the action.
fn peak_motion(maps: &Tensor) -> Tensor {
    let maps = maps.movedim(2, -1);
    let steps = maps.size()[1] - 1;
    let change = (maps.narrow(1, 1, steps) - maps.narrow(1, 0, steps)).abs();
    change.sum_dim_intlist(1, false, Kind::Float).amax([1, 2], false) / steps.max(1)
}

/// Gives each frame an eighth of its channels from the next frame, and an eighth from the one before.
///
/// The ends repeat where the paper pads with zeros, so a still image keeps its ImageNet features.
fn temporal_shift(maps: &Tensor, frames: i64) -> Tensor {
    let channels = maps.size()[1];
    let clips = maps.movedim(1, -1).unflatten(0, [-1, frames]);
    let parts = clips.split_with_sizes([channels / 8, channels / 8, channels / 4 * 3], -1);
    let next = Tensor::cat(&[parts[0].narrow(1, 1, frames - 1), parts[0].narrow(1, frames - 1, 1)], 1);
    let previous = Tensor::cat(&[parts[1].narrow(1, 0, 1), parts[1].narrow(1, 0, frames - 1)], 1);
    Tensor::cat(&[&next, &previous, &parts[2]], -1).flatten(0, 1).movedim(-1, 1)
}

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

    fn forward(&self, maps: &Tensor, frames: i64) -> Tensor {
        let residual = self.second.forward(&self.first.forward(&temporal_shift(maps, frames)).relu());
        match &self.downsample {
            Some(downsample) => (downsample.forward(maps) + residual).relu(),
            None => (maps + residual).relu(),
        }
    }
}

struct ConvNorm {
    conv: nn::Conv2D,
    norm: nn::BatchNorm,
}

impl ConvNorm {
    fn new(conv: nn::Path, norm: nn::Path, channels: [i64; 2], kernel: i64, stride: i64, is_frozen: bool) -> Self {
        let config = nn::ConvConfig { stride, padding: kernel / 2, bias: false, ..Default::default() };
        let conv = nn::conv2d(conv, channels[0], channels[1], kernel, config);
        let norm = nn::batch_norm2d(norm, channels[1], Default::default());
        for weights in [&conv.ws].into_iter().chain(&norm.ws).chain(&norm.bs) {
            let _ = weights.set_requires_grad(!is_frozen);
        }
        Self { conv, norm }
    }

    fn forward(&self, maps: &Tensor) -> Tensor {
        maps.apply(&self.conv).apply_t(&self.norm, false)
    }
}
