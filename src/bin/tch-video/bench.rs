//! `tch-video bench`

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tch_video::{ClipDatasetBuilder, Stats};

use crate::loader::{Dataset, Loader, positive};
use crate::output::{progress_bar, say};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// Stop after this many clips; a small dataset is loaded for several epochs
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = positive)]
    clips: usize,
    /// Clips in a batch [default: as in datasets.toml, or 1]
    #[arg(long, value_name = "N", value_parser = positive)]
    batch_size: Option<usize>,
    #[command(flatten)]
    loader: Loader,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let (builder, _) = arguments.loader.builder(&arguments.dataset.open()?)?;
    let dataset = arguments.batch_size.into_iter().fold(builder, ClipDatasetBuilder::batch_size).build()?;
    let (bar, start) = (progress_bar(arguments.clips, "clips"), Instant::now());
    let (mut clips, mut failed, mut stats, mut seconds) = (0, 0, Stats::default(), 0.0);
    for number in 0.. {
        let mut epoch = dataset.epoch(number);
        while clips < arguments.clips
            && let Some(batch) = epoch.next()
        {
            clips += batch?.clips.len();
            seconds = start.elapsed().as_secs_f64();
            bar.set_position(clips as u64);
        }
        ensure!(epoch.report().delivered_clips > 0, "no clip could be loaded: {}", epoch.report());
        failed += epoch.report().failed_clips;
        stats += epoch.stats();
        if clips >= arguments.clips {
            break;
        }
    }
    bar.finish_and_clear();

    let [open, decode, pixels, waiting] =
        [stats.open, stats.decode, stats.pixels, stats.waiting].map(|time| time.as_secs_f64());
    let (rate, overhead) = (clips as f64 / seconds, stats.frames_decoded as f64 / stats.frames_delivered as f64);
    if json {
        say!(
            "{}",
            json!({
                "clips": clips, "failed_clips": failed, "seconds": seconds, "clips_per_second": rate,
                "open_seconds": open, "decode_seconds": decode, "pixels_seconds": pixels, "waiting_seconds": waiting,
                "frames_decoded": stats.frames_decoded, "frames_delivered": stats.frames_delivered, "decoded_per_delivered": overhead,
            })
        );
        return Ok(());
    }
    say!("{rate:.1} clips per second ({clips} clips in {seconds:.2} s, {failed} failed)");
    for (name, time) in [("open", open), ("decode", decode), ("pixels", pixels)] {
        say!(
            "  {name:8}{:7.2} ms a clip, {:4.1}% of the workers' time",
            time * 1e3 / clips as f64,
            time * 100.0 / (open + decode + pixels)
        );
    }
    say!("  waiting {:7.2} ms a clip, which a training step would have to hide", waiting * 1e3 / clips as f64);
    say!("{overhead:.2} frames decoded for each frame delivered");
    if overhead > 3.0 {
        say!(
            "Most decoded frames are never delivered. Try `tch-video prepare`, more clips a video, or aligned keyframes."
        );
    }
    Ok(())
}
