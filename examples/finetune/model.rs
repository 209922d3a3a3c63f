//! A backbone that turns clips into features, and a linear head on those.
//!
//! Batch statistics stay as they were pretrained: small batches of few videos would make them worse.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tch::{Kind, Tensor, TrainableCModule, nn};

use crate::optimizer::AdamW;
use crate::resnet::{FEATURE_GROUPS, ShiftResNet};

/// The start of the head's variables' names. It is the only part without pretrained weights.
pub const HEAD: &str = "head";
/// How strongly the head's first fit is held towards zero, against the loss summed over the videos.
const PENALTY: f64 = 2.0;
const FIT_STEPS: usize = 200;

pub enum Backbone {
    BuiltIn(Box<ShiftResNet>),
    Script(TrainableCModule),
}

impl Backbone {
    /// Those of its parameters train that required gradients when it was exported.
    pub fn script(file: &Path, root: &nn::Path) -> Result<Self> {
        // The executor rewrites a graph after its first runs, so a resumed run would round differently.
        tch::jit::set_graph_executor_optimize(false);
        let mut module = TrainableCModule::load(file, root / "script")
            .with_context(|| format!("cannot load {} as TorchScript", file.display()))?;
        module.f_set_eval()?;
        Ok(Self::Script(module))
    }

    /// From `[B, 3, T, H, W]` to `[B, features]`.
    pub fn features(&self, video: &Tensor) -> Result<Tensor> {
        let features = match self {
            Self::BuiltIn(resnet) => resnet.features(video),
            Self::Script(module) => module
                .forward_ts(&[video])
                .with_context(|| format!("the model fails on clips of the shape {:?}", video.size()))?,
        };
        ensure!(features.dim() == 2, "the model must give [clips, features], not {:?}", features.size());
        Ok(features)
    }
}

pub struct Classifier {
    pub backbone: Backbone,
    pub head: Head,
}

impl Classifier {
    pub fn logits(&self, video: &Tensor) -> Result<Tensor> {
        Ok(self.head.logits(&self.backbone.features(video)?))
    }

    pub fn feature_groups(&self) -> Vec<i64> {
        match self.backbone {
            Backbone::BuiltIn(_) => FEATURE_GROUPS.to_vec(),
            Backbone::Script(_) => self.head.mean.size(),
        }
    }
}

/// It standardises the features first, so that one learning rate suits any backbone.
pub struct Head {
    mean: Tensor,
    scale: Tensor,
    weight: Tensor,
    bias: Tensor,
}

impl Head {
    pub fn new(root: &nn::Path, features: i64, classes: i64) -> Self {
        let path = root / HEAD;
        Self {
            mean: path.zeros_no_train("mean", &[features]),
            scale: path.ones_no_train("scale", &[features]),
            weight: path.zeros("weight", &[classes, features]),
            bias: path.zeros("bias", &[classes]),
        }
    }

    pub fn logits(&self, features: &Tensor) -> Tensor {
        ((features - &self.mean) * &self.scale).linear(&self.weight, Some(&self.bias))
    }

    /// Logistic regression on features that were computed once from clips of this many videos. Returns its loss.
    ///
    /// Each group of features gets the same say, however many it has.
    pub fn fit(&mut self, features: &Tensor, groups: &[i64], labels: &Tensor, videos: usize) -> f64 {
        let mut scales = Vec::new();
        for deviation in features.std_dim(0, false, false).split_with_sizes(groups, 0) {
            // A feature that hardly varies in these clips must not be blown up.
            let padded = &deviation + deviation.mean(Kind::Float) * 0.1 + 1e-3;
            scales.push((padded * ((deviation.numel() * groups.len()) as f64).sqrt()).reciprocal());
        }
        self.scale.copy_(&Tensor::cat(&scales, 0));
        self.mean.copy_(&features.mean_dim(0, false, Kind::Float));

        let weights = [("weight", &self.weight), ("bias", &self.bias)];
        let mut optimizer = AdamW::new(weights.map(|(name, value)| (name.to_owned(), value.shallow_clone())).into());
        for step in 0..FIT_STEPS {
            let penalty = self.weight.square().sum(Kind::Float) * (PENALTY / videos as f64);
            let loss = self.logits(features).cross_entropy_for_logits(labels) + penalty;
            optimizer.backward_step(&loss, |_| 0.05 * (1.0 - step as f64 / FIT_STEPS as f64));
        }
        self.logits(features).cross_entropy_for_logits(labels).double_value(&[])
    }
}
