//! How well batches fill a token budget, and how streams compare with reading the same videos in order.

mod support;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use tch_video::{
    Catalog, ClipDataset, ClipInfo, EncodedVideo, Entry, Frames, KINETICS, Mode, QWEN2_5_VL, Sampler, Stats, Tolerance,
    Transform, VideoOptions,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// The mean fill of a budget of four times the largest clip, with Qwen2.5-VL's frames and sizes
    Fill,
    /// Frames per second of streams, and of lone readers
    Streams,
}

#[derive(Parser)]
struct Arguments {
    /// [default: all]
    sections: Vec<Section>,
    /// A folder of videos; may be given several times [default: generated ones]
    #[arg(long)]
    videos: Vec<PathBuf>,
    /// In `fill`, the videos are repeated to this many
    #[arg(long, default_value_t = 1000)]
    entries: usize,
    /// The batches that `fill` loads, to check its count against their patches
    #[arg(long, default_value_t = 4)]
    batches: usize,
    /// In `streams`, the videos are repeated to this many
    #[arg(long, default_value_t = 24)]
    streams: usize,
    /// Of the dataset, and as many lone readers
    #[arg(long, default_value_t = 1)]
    workers: usize,
    /// Times that each side is run, by turns. The median ratio counts
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let videos = match &arguments.videos[..] {
        [] => support::videos(None)?,
        folders => folders.iter().map(|it| support::videos(Some(it))).collect::<Result<Vec<_>>>()?.concat(),
    };
    let repeated = |count: usize| videos.iter().cycle().take(count).map(PathBuf::as_path).collect::<Vec<_>>();
    let is_chosen = |section| arguments.sections.is_empty() || arguments.sections.contains(&section);
    if is_chosen(Section::Fill) {
        fill(&repeated(arguments.entries), &arguments)?;
    }
    if is_chosen(Section::Streams) {
        streams(&repeated(arguments.streams), &arguments)?;
    }
    Ok(())
}

/// A token is 28 by 28 pixels of two frames.
fn tokens_of(clip: &ClipInfo) -> usize {
    let [width, height] = clip.geometry.size();
    clip.indices.len().div_ceil(2) * (width / 28) * (height / 28)
}

/// An epoch's batches are known before anything is decoded.
fn fill(videos: &[&Path], arguments: &Arguments) -> Result<()> {
    const SEEDS: u64 = 5;
    let builder = ClipDataset::builder(Catalog::from_entries(videos.iter().copied().map(Entry::new))?)
        .frames(Frames::video_llm(2.0, 4, 768))
        .transform(Transform::new().pixel_budget(QWEN2_5_VL).normalize(KINETICS))
        .patches(14, 2, 2)
        .workers(arguments.workers)
        .failure_budget(Tolerance::Strict);
    let counts = Arc::new(Mutex::new(vec![0; videos.len()]));
    let noted = counts.clone();
    let counting = builder.clone().token_budget(u32::MAX).count_tokens(move |clips| {
        noted.lock().map_err(|_| "a worker has panicked")?[clips[0].video_id] = tokens_of(&clips[0]);
        Ok(1)
    });
    counting.build()?;
    let counts = counts.lock().ok().context("a worker has panicked")?.clone();
    let budget = 4 * counts.iter().max().context("there are no videos")?;
    let builder = builder.token_budget(budget.try_into()?);

    let mut batch_count = 0;
    for seed in 0..SEEDS {
        batch_count += builder.clone().seed(seed).build()?.batch_count();
    }
    for batch in builder.prefetch(1).build()?.epoch(0).take(arguments.batches) {
        let batch = batch?;
        let delivered = batch.video.size()[0] as usize / 4;
        let counted: usize = batch.clips.iter().map(|clip| counts[clip.video_id]).sum();
        ensure!(delivered == counted && counted <= budget, "{delivered} tokens came, of {counted} within {budget}");
    }
    let batches = batch_count as f64 / SEEDS as f64;
    let share = counts.iter().sum::<usize>() as f64 / batches / budget as f64;
    println!(
        "fill\t{:.1}% of {budget} tokens, with {:.1} clips in a batch",
        100.0 * share,
        videos.len() as f64 / batches
    );
    Ok(())
}

/// Both sides open the videos, and give every frame through the same transform.
fn streams(videos: &[&Path], arguments: &Arguments) -> Result<()> {
    let transform = Transform::new().short_side(256).center_crop(224).normalize(KINETICS);
    let builder = ClipDataset::builder(Catalog::from_entries(videos.iter().copied().map(Entry::new))?)
        .mode(Mode::Evaluation)
        .sampler(Sampler::streaming())
        .frames(Frames::strided(16, 1))
        .transform(transform.clone())
        .batch_size(8)
        .workers(arguments.workers)
        .failure_budget(Tolerance::Strict);
    let options = VideoOptions::new().transform(transform).audio(false).threads(1);
    let mut ratios = Vec::new();
    for _ in 0..arguments.rounds.max(1) {
        let in_order = support::rate(|| read_in_order(videos, &options, arguments.workers))?;
        let (mut stats, mut frames) = (Stats::default(), 0);
        let streamed = support::rate(|| {
            let before = frames;
            let mut epoch = builder.clone().build()?.epoch(0);
            for batch in &mut epoch {
                frames += batch?.clips.iter().flat_map(|clip| &clip.padding).filter(|&&is_padding| !is_padding).count();
            }
            stats += epoch.stats();
            Ok(frames - before)
        })?;
        let decoded = stats.frames_decoded as f64 / frames as f64;
        println!("streams\t{streamed:.0} frames/s, each decoded {decoded:.2} times\tin order {in_order:.0}");
        ratios.push(streamed / in_order);
    }
    ratios.sort_by(f64::total_cmp);
    println!("ratio\t{:.2}", ratios[ratios.len() / 2]);
    Ok(())
}

/// Returns the number of frames.
fn read_in_order(videos: &[&Path], options: &VideoOptions, threads: usize) -> Result<usize> {
    let next = AtomicUsize::new(0);
    let read = || -> Result<usize> {
        let mut frames = 0;
        while let Some(&video) = videos.get(next.fetch_add(1, Ordering::Relaxed)) {
            for frame in EncodedVideo::open_with(video, options)?.iter_frames(.., 1)? {
                frames += frame.map(|_| 1)?;
            }
        }
        Ok(frames)
    };
    std::thread::scope(|scope| {
        let readers: Vec<_> = (0..threads).map(|_| scope.spawn(read)).collect();
        readers.into_iter().map(|reader| reader.join().ok().context("a reader has panicked")?).sum()
    })
}
