//! `tch-video check`

mod cache_advice;
mod examine;
mod overlaps;
mod summary;
mod usage;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use self::examine::{Examiner, Findings, Problem, ProblemKind};
use self::summary::Summary;
use self::usage::Usage;
use super::flags::{ClipFrames, Dataset, builder, positive};
use super::output::{progress_bar, say};
use crate::base::parallel;
use crate::base::tolerance::Tolerance;
use crate::catalog::{Catalog, Entry};
use crate::config::{Config, Rank};

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if any video is unusable: missing, unreadable, damaged beyond the \
    tolerance, too small for the dataset's transform, or too short for settings that reject short videos. It is \
    also 1 if two splits show the same frames of a video, or of byte-identical copies.")]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// Decode every frame and all audio, to find damage; otherwise only the index and the first frame are read
    #[arg(long)]
    deep: bool,
    /// Damaged frames with which a video is still usable: strict, unlimited, a count or a share [default: as in datasets.toml, or 10%]
    #[arg(long)]
    tolerance: Option<Tolerance>,
    /// Videos checked at a time [default: one for each core]
    #[arg(long, value_name = "N", value_parser = positive)]
    workers: Option<usize>,
    /// Keep indexes in this folder, for the training run to use
    #[arg(long, value_name = "FOLDER")]
    index_cache: Option<PathBuf>,
    /// Check only this process's share of the videos, by the rank that srun, torchrun or mpirun gave it
    #[arg(long)]
    by_rank: bool,
    /// The length of the run for which the gain from a clip cache is estimated
    #[arg(long, value_name = "N", default_value_t = 30)]
    epochs: u64,
    #[command(flatten)]
    frames: ClipFrames,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let rank = if arguments.by_rank { Rank::from_env()? } else { Rank::default() };
    let catalog = arguments.dataset.open()?;
    let mut config = Config {
        clip_tolerance: arguments.tolerance,
        workers: arguments.workers,
        index_cache: arguments.index_cache.clone(),
        ..Config::default()
    };
    arguments.frames.apply(&mut config, &catalog)?;
    let examiner = Examiner::new(builder(&catalog, &config), arguments.deep)?;
    let videos: Vec<Usage> =
        Usage::of_all(&catalog).into_iter().skip(rank.index()).step_by(rank.world_size()).collect();

    let bar = progress_bar(videos.len(), "videos");
    let examine = |number: usize| {
        let findings = examiner.examine(&videos[number]);
        bar.inc(1);
        findings
    };
    let findings = parallel::map(videos.len(), examiner.settings.workers(), examine);
    bar.finish_and_clear();

    let unusable = findings.iter().filter(|video| video.problems.iter().any(|problem| !problem.usable)).count();
    // One rank gives what is about the whole dataset, and counts the rows that have no video.
    let is_first = rank.index() == 0;
    let text_rows = (0..catalog.len()).filter(|&entry| is_first && catalog.source(entry).is_absent());
    let own_entries: Vec<usize> = videos.iter().flat_map(|video| &video.entries).copied().chain(text_rows).collect();
    let entries = own_entries.iter().filter_map(|&entry| catalog.get(entry));
    let facts: Vec<_> = findings.iter().filter_map(|video| video.facts.as_ref()).collect();
    let summary = Summary::new(class_names(&catalog, entries), &facts);
    let forecast = if is_first { cache_advice::forecast(&catalog, config, arguments.epochs) } else { Vec::new() };
    let overlaps = if is_first { catalog.overlaps() } else { Vec::new() };
    if json {
        let problems: Vec<&Problem> = findings.iter().flat_map(|video| &video.problems).collect();
        let entries = own_entries.len();
        let report = json!({
            "videos": videos.len(), "entries": entries, "unusable": unusable, "problems": problems, "summary": summary,
            "overlaps": overlaps.iter().map(overlaps::as_json).collect::<Vec<_>>(), "clip_cache": forecast,
        });
        say!("{report}");
    } else {
        print_problems(&findings)?;
        for overlap in &overlaps {
            say!("{}", overlaps::as_line(overlap));
        }
        say!("{} checked, {unusable} unusable", counted(videos.len()));
        for line in summary.lines() {
            say!("{line}");
        }
        cache_advice::print(&forecast, arguments.epochs)?;
        if !arguments.deep {
            say!("Only indexes and first frames were read. --deep decodes everything, and finds damage within.");
        }
    }
    ensure!(unusable == 0, "{unusable} of {} videos are unusable", videos.len());
    let shared = overlaps.iter().filter(|overlap| overlap.shares_frames).count();
    ensure!(shared == 0, "the splits share {}; if that is meant, check each split by itself", counted(shared));
    Ok(())
}

/// One for each class of each entry.
fn class_names(catalog: &Catalog, entries: impl Iterator<Item = Entry>) -> impl Iterator<Item = String> {
    entries.flat_map(|entry| entry.label().classes().to_vec()).map(|class| catalog.classes()[class].clone())
}

/// A line for each problem, but one for all the short videos that are usable: a dataset can have thousands.
fn print_problems(findings: &[Findings]) -> Result<()> {
    let is_padded = |problem: &&Problem| problem.kind == ProblemKind::TooShort && problem.usable;
    for problem in findings.iter().flat_map(|video| &video.problems).filter(|problem| !is_padded(problem)) {
        let kind = match problem.kind {
            ProblemKind::Missing => "missing",
            ProblemKind::Unreadable => "unreadable",
            ProblemKind::TooShort => "too short",
            ProblemKind::TooSmall => "too small",
            ProblemKind::Damaged => "damaged",
        };
        say!("{kind}{}: {}: {}", if problem.usable { " (usable)" } else { "" }, problem.path, problem.cause);
    }
    let padded: Vec<&Problem> = findings.iter().filter_map(|video| video.problems.iter().find(is_padded)).collect();
    if let Some(Problem { path, cause, .. }) = padded.first() {
        say!(
            "too short (usable): {}, such as {path}: {cause}. Such clips are padded; to avoid that, take fewer frames \
             or a smaller stride, or reject short videos. --json lists them all.",
            counted(padded.len())
        );
    }
    Ok(())
}

fn counted(videos: usize) -> String {
    format!("{videos} {}", if videos == 1 { "video" } else { "videos" })
}
