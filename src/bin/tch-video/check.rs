//! `tch-video check`

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use tch_video::tch::Kind;
use tch_video::{
    Catalog, EncodedVideo, Entry, ErrorKind, Filter, Frames, ShortVideo, Source, Tolerance, Transform, VideoOptions,
};

use crate::loader::{ClipFrames, Dataset, positive, settings_of};
use crate::output::{progress_bar, say};
use crate::summary::{Facts, Summary};

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if any video is unusable: missing, unreadable, damaged beyond the \
    tolerance, or too short for settings that reject short videos.")]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// Decode every frame and all audio, to find damage; otherwise only the first frame is decoded
    #[arg(long)]
    deep: bool,
    /// Damaged frames with which a video is still usable: strict, unlimited, a count or a share
    #[arg(long, default_value = "10%")]
    tolerance: Tolerance,
    /// Videos checked at a time [default: one for each core]
    #[arg(long, value_name = "N", value_parser = positive)]
    workers: Option<usize>,
    /// Keep indexes in this folder, for the training run to use
    #[arg(long, value_name = "FOLDER")]
    index_cache: Option<PathBuf>,
    #[command(flatten)]
    frames: ClipFrames,
}

#[derive(Serialize)]
struct Problem {
    path: String,
    /// `missing`, `unreadable`, `too_short` or `damaged`.
    problem: &'static str,
    cause: String,
    usable: bool,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let catalog = arguments.dataset.open()?;
    let frames = settings_of(&arguments.frames.builder(&catalog))?.frames().clone();
    let videos = entries_by_video(&catalog);
    let bar = progress_bar(videos.len(), "videos");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.workers.unwrap_or(0)).build()?;
    let examine = |entries: &Vec<usize>| {
        let entries: Vec<Entry> = entries.iter().filter_map(|&entry| catalog.get(entry)).collect();
        let mut problems = Vec::new();
        let facts = examine(arguments, &frames, &entries, &mut problems).inspect_err(|error| {
            let problem = if error.kind() == ErrorKind::NotFound { "missing" } else { "unreadable" };
            problems.push(Problem {
                path: entries[0].source().name(),
                problem,
                cause: error.message().to_owned(),
                usable: false,
            });
        });
        bar.inc(1);
        (facts.ok(), problems)
    };
    let (facts, problems): (Vec<_>, Vec<Vec<Problem>>) = pool.install(|| videos.par_iter().map(examine).unzip());
    bar.finish_and_clear();

    let unusable = problems.iter().filter(|problems| problems.iter().any(|problem| !problem.usable)).count();
    let problems: Vec<Problem> = problems.into_iter().flatten().collect();
    let summary = Summary::new(&catalog, &facts.into_iter().flatten().collect::<Vec<_>>());
    if json {
        say!(
            "{}",
            json!({ "videos": videos.len(), "entries": catalog.len(), "unusable": unusable, "problems": problems, "summary": summary })
        );
    } else {
        for Problem { path, problem, cause, usable } in &problems {
            say!("{}{}: {path}: {cause}", problem.replace('_', " "), if *usable { " (usable)" } else { "" });
        }
        let noun = if videos.len() == 1 { "video" } else { "videos" };
        say!("{} {noun} checked, {unusable} unusable\n{summary}", videos.len());
    }
    ensure!(unusable == 0, "{unusable} of {} videos are unusable", videos.len());
    Ok(())
}

/// Segments of one video are checked together.
fn entries_by_video(catalog: &Catalog) -> Vec<Vec<usize>> {
    let (mut numbers, mut videos) = (HashMap::<Source, usize>::new(), Vec::<Vec<usize>>::new());
    for (index, entry) in catalog.iter().enumerate() {
        let number = *numbers.entry(entry.source().clone()).or_insert(videos.len());
        videos.resize_with(videos.len().max(number + 1), Vec::new);
        videos[number].push(index);
    }
    videos
}

fn examine(
    arguments: &Arguments,
    frames: &Frames,
    entries: &[Entry],
    problems: &mut Vec<Problem>,
) -> tch_video::Result<Facts> {
    let tiny = Transform::new().resize(8).filter(Filter::Nearest).dtype(Kind::Uint8);
    let options = VideoOptions::new().threads(1).native_sample_rate().transform(tiny);
    let mut video = EncodedVideo::open_with(
        entries[0].source(),
        &arguments.index_cache.iter().fold(options, VideoOptions::index_cache),
    )?;
    let mut note = |problem, cause: String, usable| {
        problems.push(Problem { path: entries[0].source().name(), problem, cause, usable })
    };
    for entry in entries {
        let stretch = entry.segment().unwrap_or(0.0..f64::INFINITY);
        if let Err(error) =
            video.sample_indices(&frames.clone().when_short(ShortVideo::Reject), stretch.start, stretch.end)
        {
            let (cause, usable) = (
                error.message().trim_start_matches("too short: "),
                video.sample_indices(frames, stretch.start, stretch.end).is_ok(),
            );
            let place = entry.segment().map(|it| format!("from {} s to {} s: ", it.start, it.end));
            note("too_short", format!("{}{cause}", place.unwrap_or_default()), usable);
        }
    }
    if !arguments.deep {
        if video.get_frames(&[0])?.damaged[0] {
            note("damaged", "the first frame is damaged; --deep tells how many are".to_owned(), true);
        }
        return Ok(Facts::of(&video));
    }
    let (damaged_times, is_audio_damaged) = find_damage(&mut video)?;
    if let Some(first) = damaged_times.first() {
        let (count, total) = (damaged_times.len(), video.frame_count());
        note(
            "damaged",
            format!("{count} of {total} frames are damaged, the first at {first:.3} s"),
            arguments.tolerance.allows(count, total),
        );
    }
    if is_audio_damaged {
        note("damaged", "some of the audio cannot be decoded".to_owned(), true);
    }
    Ok(Facts::of(&video))
}

/// The times of damaged frames, and whether any audio is damaged.
fn find_damage(video: &mut EncodedVideo) -> tch_video::Result<(Vec<f64>, bool)> {
    const FRAMES_AT_A_TIME: usize = 250;
    let cuts: Vec<f64> = video.frame_times().into_iter().step_by(FRAMES_AT_A_TIME).chain([f64::INFINITY]).collect();
    let (mut times, mut is_audio_damaged) = (Vec::new(), false);
    for cut in cuts.windows(2) {
        let clip = video.get_clip(cut[0], cut[1])?;
        times.extend(clip.times.iter().zip(&clip.damaged).filter(|(_, damaged)| **damaged).map(|(time, _)| time));
        is_audio_damaged |= clip.audio_damaged;
    }
    Ok((times, is_audio_damaged))
}
