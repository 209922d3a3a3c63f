//! The training loop.

use std::f64::consts::PI;
use std::time::Instant;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use tch::nn::{self, ModuleT, OptimizerConfig};
use tch_video::{ClipDataset, ResumeState};

use crate::checkpoint;
use crate::options::Options;

/// Adam's moments start empty, after a resume too, and its first steps are too large.
const WARM_UP_STEPS: f64 = 5.0;

pub fn train(
    model: &impl ModuleT,
    variables: &nn::VarStore,
    dataset: &ClipDataset,
    resumed: Option<ResumeState>,
    options: &Options,
) -> Result<()> {
    let mut optimizer = nn::AdamW::default().build(variables, options.learning_rate)?;
    let batches = dataset.batch_count() as u64;
    let (first_epoch, skipped) = resumed.as_ref().map_or((0, 0), |state| (state.epoch(), state.batches_done() as u64));
    let first_step = first_epoch * batches + skipped;
    let mut step = first_step;
    let style = ProgressStyle::with_template("epoch {prefix} {bar:20} {pos}/{len} {msg}")?;

    let epochs = match &resumed {
        Some(state) if first_epoch < options.epochs => dataset.resume_epochs(state, options.epochs)?,
        _ => dataset.epochs(first_epoch..options.epochs),
    };
    for mut epoch in epochs {
        let number = epoch.number();
        if resumed.is_some() && number == first_epoch {
            println!("resuming epoch {number} after batch {skipped} of {batches}");
        }
        let bar = ProgressBar::new(batches).with_style(style.clone()).with_prefix(number.to_string());
        let (started, mut loss_sum, mut clips) = (Instant::now(), 0.0, 0.0);

        // Not a `for` loop, which would keep `epoch` borrowed.
        while let Some(batch) = epoch.next() {
            let batch = batch.inspect_err(|_| bar.suspend(|| println!("{}", epoch.report())))?;
            let warm_up = ((step - first_step + 1) as f64 / WARM_UP_STEPS).min(1.0);
            let decay = 0.5 + 0.5 * (PI * step as f64 / (options.epochs * batches) as f64).cos();
            optimizer.set_lr(options.learning_rate * warm_up * decay);
            let loss = model.forward_t(&batch.video, true).cross_entropy_for_logits(&batch.labels);
            optimizer.backward_step(&loss);
            step += 1;

            loss_sum += loss.double_value(&[]) * batch.clips.len() as f64;
            clips += batch.clips.len() as f64;
            let seconds = started.elapsed().as_secs_f64();
            bar.set_position(step - number * batches);
            bar.set_message(format!(
                "loss {:.3}, {:.1} clips/s, {:.0}% waiting for data",
                loss_sum / clips,
                clips / seconds,
                100.0 * epoch.stats().waiting.as_secs_f64() / seconds
            ));
            if let Some(file) = &options.checkpoint
                && (step.is_multiple_of(options.save_every) || step.is_multiple_of(batches))
            {
                checkpoint::save(file, variables, &epoch.state())?;
            }
        }
        bar.finish_and_clear();
        if clips > 0.0 {
            println!("{}\n  {}", epoch.report(), bar.message());
        }
    }
    Ok(())
}
