//! Clips per second through `ClipDataset`: one cold epoch in batches of 8, opening included. It is repeated with
//! a new dataset each time, for five seconds.

mod support;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use tch_video::{Catalog, ClipDataset, Entry, Frames, KINETICS, Mode, Sampler, Stats, Tolerance, Transform};

#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    workload: support::Workload,
    /// Move every clip back to a keyframe, however far. This changes the samples
    #[arg(long)]
    align_keyframes: bool,
    #[arg(long, value_enum, default_value_t = Job::Plan)]
    job: Job,
}

#[derive(Clone, Copy, ValueEnum)]
enum Job {
    /// The plan's own clips
    Plan,
    /// Four random clips from each video in the first half of the lines
    Random4,
    /// Ten clips with three crops each from the videos of the first 12 lines
    Views10x3,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let plan = arguments.workload.clips()?;
    let mut stats = Stats::default();
    let rate = support::rate(|| {
        let epoch = load_epoch(&arguments, &plan)?;
        stats += epoch;
        Ok(epoch.clips as usize)
    })?;

    let clips = stats.clips;
    let [open, decode, pixels] =
        [stats.open, stats.decode, stats.pixels].map(|time| time.as_secs_f64() * 1e3 / clips as f64);
    let decoded = stats.frames_decoded as f64 / clips as f64;
    println!(
        "{clips} clips; for each: open {open:.2} ms, decode {decode:.2} ms ({decoded:.1} frames), pixels {pixels:.2} ms"
    );
    println!("tch-video\t{rate:.2}");
    Ok(())
}

fn load_epoch(arguments: &Arguments, plan: &[support::PlannedClip]) -> Result<Stats> {
    let videos = |count: usize| Catalog::from_entries(plan.iter().take(count).map(|clip| Entry::new(&clip.path)));
    let (builder, transform) = match arguments.job {
        Job::Plan => {
            (ClipDataset::from_requests(plan.iter().map(|clip| clip.request(&clip.path))), Transform::new().resize(224))
        }
        Job::Random4 => (
            ClipDataset::builder(videos(plan.len() / 2)?).frames(Frames::strided(16, 4)).sampler(Sampler::random(4)),
            Transform::new().random_resized_crop_with(224, 0.4..=1.0, 0.75..=4.0 / 3.0),
        ),
        Job::Views10x3 => (
            ClipDataset::builder(videos(12)?)
                .frames(Frames::strided(16, 4))
                .sampler(Sampler::evenly(10))
                .mode(Mode::Evaluation),
            Transform::new().short_side(224).three_crop(224),
        ),
    };
    let builder = builder
        .transform(transform.normalize(KINETICS))
        .batch_size(8)
        .workers(arguments.workload.workers)
        .failure_budget(Tolerance::Strict);
    let dataset = if arguments.align_keyframes { builder.align_keyframes(f64::INFINITY) } else { builder }.build()?;
    let mut epoch = dataset.epoch(0);
    for batch in &mut epoch {
        let shape = batch?.video.size();
        ensure!(shape[1] == 3 && shape[3..] == [224, 224], "got a batch of shape {shape:?}");
    }
    Ok(epoch.stats())
}
