//! Training: first the head alone, then the backbone with it.

use std::f64::consts::PI;
use std::time::Instant;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use tch::{Tensor, nn};
use tch_video::{ClipDataset, Epoch};

use crate::chart;
use crate::checkpoint::{self, EpochResult, Progress};
use crate::model::{Classifier, HEAD};
use crate::optimizer::AdamW;
use crate::options::Options;
use crate::validate::{FrameOrder, validate};

/// Adam's first steps are too large.
const WARM_UP_STEPS: f64 = 5.0;

pub struct Trainer<'a> {
    pub model: Classifier,
    pub variables: nn::VarStore,
    pub optimizer: AdamW,
    pub training: ClipDataset,
    pub validation: ClipDataset,
    pub options: &'a Options,
}

impl Trainer<'_> {
    /// The large gradients of an untrained head would spoil the pretrained features, so it is fitted first.
    pub fn fit_head(&mut self) -> Result<Progress> {
        let mut features = Vec::new();
        let mut labels = Vec::new();
        let bar = self.progress_bar("features", self.options.head_epochs)?;
        for batch in bar.wrap_iter(self.training.epochs(0..self.options.head_epochs).flatten()) {
            let batch = batch?;
            features.push(tch::no_grad(|| self.model.backbone.features(&batch.video))?);
            labels.push(batch.labels);
        }
        bar.finish_and_clear();
        ensure!(!features.is_empty(), "there are too few training videos for one batch");
        let groups = self.model.feature_groups();
        let videos = self.training.catalog().len();
        let loss = self.model.head.fit(&Tensor::cat(&features, 0), &groups, &Tensor::cat(&labels, 0), videos);
        println!("fitted the head on frozen features, to a loss of {loss:.3}");

        let place = self.training.epoch(0).state();
        let classes = Some(self.training.catalog().classes().to_vec());
        let mut progress =
            Progress { place, classes, losses: vec![loss as f32], history: Vec::new(), began_in_version_1: false };
        self.validate_and_save(0, &mut progress)?;
        Ok(progress)
    }

    pub fn fine_tune(&mut self, progress: &mut Progress) -> Result<()> {
        if progress.place.epoch() >= self.options.epochs {
            return Ok(());
        }
        for mut epoch in self.training.resume_epochs(&progress.place, self.options.epochs)? {
            // A checkpoint from the end of an epoch leaves nothing of that one.
            if epoch.state().batches_done() < epoch.batch_count() {
                self.train_epoch(&mut epoch, progress)?;
                self.validate_and_save(epoch.number() + 1, progress)?;
            }
        }
        Ok(())
    }

    fn train_epoch(&mut self, epoch: &mut Epoch, progress: &mut Progress) -> Result<()> {
        let options = self.options;
        let batches = epoch.batch_count() as u64;
        let bar = self.progress_bar(&format!("epoch {}", epoch.number()), 1)?;
        let started = Instant::now();
        // Not a `for` loop, which would keep `epoch` borrowed.
        while let Some(batch) = epoch.next() {
            let batch = batch.inspect_err(|_| bar.suspend(|| println!("{}", epoch.report())))?;
            progress.place = epoch.state();
            let batches_done = progress.place.batches_done() as u64;
            let step = epoch.number() * batches + batches_done;

            let warm_up = (step as f64 / WARM_UP_STEPS).min(1.0);
            let decay = 0.5 + 0.5 * (PI * (step - 1) as f64 / (options.epochs * batches) as f64).cos();
            let rate = options.learning_rate * warm_up * decay;
            let loss = self.model.logits(&batch.video)?.cross_entropy_for_logits(&batch.labels);
            let rate_of = |name: &str| if name.starts_with(HEAD) { rate } else { rate * options.backbone_rate };
            self.optimizer.backward_step(&loss, rate_of);

            let loss = f32::try_from(loss)?;
            ensure!(loss.is_finite(), "the loss is {loss} at step {step}: try a lower --learning-rate");
            progress.losses.push(loss);
            let seconds = started.elapsed().as_secs_f64();
            bar.set_position(batches_done);
            bar.set_message(format!(
                "loss {:.3}, {:.1} clips/s, {:.0}% waiting for data",
                mean(&progress.losses),
                epoch.stats().clips as f64 / seconds,
                100.0 * epoch.stats().waiting.as_secs_f64() / seconds
            ));
            if step.is_multiple_of(options.save_every) && batches_done < batches {
                self.save("", progress)?;
            }
        }
        bar.finish_and_clear();
        println!("{}\n  {}", epoch.report(), bar.message());
        if options.clip_cache.is_some() {
            println!("  {} clips came from the cache", epoch.stats().cache_hits);
        }
        Ok(())
    }

    fn validate_and_save(&self, epochs: u64, progress: &mut Progress) -> Result<()> {
        let (votes, _) = validate(&self.model, &self.validation, FrameOrder::AsFilmed)?;
        let accuracy = votes.top(1) as f32;
        let is_best = progress.history.iter().all(|earlier| earlier.accuracy < accuracy);
        println!("  validation {accuracy:.2} from one crop{}", if is_best { ", the best so far" } else { "" });
        progress.history.push(EpochResult { epochs, loss: mean(&progress.losses), accuracy });
        progress.losses.clear();
        if let Some(file) = &self.options.checkpoint {
            chart::save(file, &progress.history, &votes, self.training.catalog().classes())?;
        }
        // The checkpoint comes last, so that a kill before it has all this done again.
        if is_best {
            self.save(".best", progress)?;
        }
        self.save("", progress)
    }

    fn save(&self, suffix: &str, progress: &Progress) -> Result<()> {
        let Some(file) = &self.options.checkpoint else { return Ok(()) };
        checkpoint::save(&checkpoint::beside(file, suffix), &self.variables, &self.optimizer, progress)
    }

    fn progress_bar(&self, title: &str, epochs: u64) -> Result<ProgressBar> {
        let style = ProgressStyle::with_template("{prefix} {bar:20} {pos}/{len} {msg}")?;
        Ok(ProgressBar::new(epochs * self.training.batch_count() as u64)
            .with_style(style)
            .with_prefix(title.to_owned()))
    }
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}
