//! `tch-video bench`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::flags::{Dataset, Loader, positive};
use super::output::{progress_bar, say};
use crate::base::size::ByteSize;
use crate::base::stats::Stats;
use crate::config::ClipCache;
use crate::loader::DatasetOf;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// Stop after this many clips; a small dataset is loaded for several epochs
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = positive)]
    clips: usize,
    /// Load this many whole epochs instead
    #[arg(long, value_name = "N", value_parser = positive, conflicts_with = "clips")]
    epochs: Option<usize>,
    /// Keep the clips of later epochs in this folder, on local disk
    #[arg(long, value_name = "FOLDER", requires = "clip_cache_size")]
    clip_cache: Option<PathBuf>,
    /// The most that the clip cache may take, such as 500MB or 4GB
    #[arg(long, value_name = "SIZE", requires = "clip_cache")]
    clip_cache_size: Option<ByteSize>,
    #[command(flatten)]
    loader: Loader,
}

#[derive(Default)]
struct Measurement {
    seconds: f64,
    failed_clips: usize,
    total: Stats,
    epochs: Vec<Stats>,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let mut builder = arguments.loader.builder(&arguments.dataset.open()?)?;
    if let (Some(folder), Some(ByteSize(bytes))) = (&arguments.clip_cache, arguments.clip_cache_size) {
        builder = builder.clip_cache(ClipCache::new(folder, bytes));
    }
    let measurement = measure(&builder.build()?, arguments)?;
    if json {
        say!("{}", measurement.to_json());
        return Ok(());
    }
    measurement.print(arguments.epochs.is_some())
}

fn measure(dataset: &DatasetOf, arguments: &Arguments) -> Result<Measurement> {
    let wanted = arguments.epochs.map_or(arguments.clips, |epochs| epochs.saturating_mul(dataset.clip_count()));
    let bar = progress_bar(wanted, "clips");
    let start = Instant::now();
    let mut measurement = Measurement::default();
    let mut clips = 0;
    let mut next_epoch = 0;
    // Clips that fail in evaluation can make more epochs necessary.
    while next_epoch == 0 || clips < wanted && arguments.epochs.is_none() {
        let end = next_epoch + (wanted - clips).div_ceil(dataset.clip_count().max(1)).max(1) as u64;
        for mut epoch in dataset.epochs(next_epoch..end) {
            while clips < wanted
                && let Some(batch) = epoch.next()
            {
                clips += batch?.clips.len();
                measurement.seconds = start.elapsed().as_secs_f64();
                bar.set_position(clips as u64);
            }
            ensure!(epoch.report().delivered_clips > 0, "no clip could be loaded: {}", epoch.report());
            measurement.failed_clips += epoch.report().failed_clips;
            measurement.total += epoch.stats();
            measurement.epochs.push(epoch.stats());
        }
        next_epoch = end;
    }
    bar.finish_and_clear();
    Ok(measurement)
}

impl Measurement {
    fn rate(&self) -> f64 {
        self.total.clips as f64 / self.seconds
    }

    fn decoded_per_delivered(&self) -> f64 {
        self.total.frames_decoded as f64 / self.total.frames_delivered as f64
    }

    fn to_json(&self) -> Value {
        let epoch = |stats: &Stats| {
            json!({
                "clips": stats.clips, "seconds": stats.elapsed.as_secs_f64(), "clips_per_second": stats.clips_per_second(),
                "cache_hits": stats.cache_hits, "cache_misses": stats.cache_misses, "cache_bytes_written": stats.cache_bytes_written,
            })
        };
        let total = &self.total;
        json!({
            "clips": total.clips, "failed_clips": self.failed_clips, "seconds": self.seconds, "clips_per_second": self.rate(),
            "open_seconds": total.open.as_secs_f64(), "decode_seconds": total.decode.as_secs_f64(),
            "pixels_seconds": total.pixels.as_secs_f64(), "waiting_seconds": total.waiting.as_secs_f64(),
            "frames_decoded": total.frames_decoded, "frames_delivered": total.frames_delivered,
            "decoded_per_delivered": self.decoded_per_delivered(),
            "cache_seconds": total.cache.as_secs_f64(), "cache_hits": total.cache_hits, "cache_misses": total.cache_misses,
            "cache_bytes_read": total.cache_bytes_read, "cache_bytes_written": total.cache_bytes_written,
            "epochs": self.epochs.iter().map(epoch).collect::<Vec<_>>(),
        })
    }

    fn print(&self, lists_epochs: bool) -> Result<()> {
        let total = &self.total;
        let has_cache = total.cache_hits + total.cache_misses > 0;
        let for_a_clip = |time: Duration| time.as_secs_f64() * 1e3 / total.clips as f64;
        say!(
            "{:.1} clips per second ({} clips in {:.2} s, {} failed)",
            self.rate(),
            total.clips,
            self.seconds,
            self.failed_clips
        );
        let parts = [("open", total.open), ("decode", total.decode), ("pixels", total.pixels), ("cache", total.cache)];
        let working: Duration = parts.iter().map(|(_, time)| time).sum();
        for (name, time) in parts.into_iter().filter(|(name, _)| has_cache || *name != "cache") {
            let share = time.div_duration_f64(working) * 100.0;
            say!("  {name:8}{:7.2} ms a clip, {share:4.1}% of the workers' time", for_a_clip(time));
        }
        say!("  waiting {:7.2} ms a clip, which a training step would have to hide", for_a_clip(total.waiting));
        say!("{:.2} frames decoded for each frame delivered", self.decoded_per_delivered());
        if has_cache {
            let read = ByteSize(total.cache_bytes_read);
            let written = ByteSize(total.cache_bytes_written);
            say!(
                "clip cache: {} hits, {} misses, {read} read, {written} written",
                total.cache_hits,
                total.cache_misses
            );
        }
        for (number, stats) in self.epochs.iter().enumerate().filter(|_| lists_epochs) {
            let hits = if has_cache {
                format!(", {} of {} from the cache", stats.cache_hits, stats.clips)
            } else {
                String::new()
            };
            say!("  epoch {number}: {:.1} clips per second{hits}", stats.clips_per_second());
        }
        if self.decoded_per_delivered() > 3.0 {
            say!(
                "Most decoded frames are never delivered. Try `tch-video prepare`, more clips a video, or aligned keyframes."
            );
            if !has_cache {
                say!("Over many epochs, a clip cache gives the same samples faster: see --clip-cache.");
            }
        }
        Ok(())
    }
}
