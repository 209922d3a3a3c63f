//! Clips per second from local disk and through a server with added latency, and the bytes that one clip costs.

#[path = "../tests/integration/remote/footage.rs"]
mod footage;
#[allow(dead_code, reason = "only the tests inject faults")]
#[path = "../tests/integration/remote/server.rs"]
mod server;
mod support;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use tch_video::{ClipDataset, EncodedVideo, KINETICS, Source, Tolerance, Transform};

use self::server::{Answer, Server};
use self::support::{PlannedClip, read_plan};

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    workload: support::Workload,
    /// Added to each request
    #[arg(long, default_value_t = 30)]
    delay_ms: u64,
    /// Times that each side is run, by turns. The best counts
    #[arg(long, default_value_t = 3)]
    rounds: usize,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let scratch = tempfile::tempdir()?;
    let sample = scratch.path().join("sample.mp4");
    footage::encode(&sample, "340x256", 10);
    let jobs = arguments.workload.plan.as_deref().map_or_else(|| generate_plan(&sample), read_plan)?;

    // The server sees only these links, and so none of the machine's other files.
    let (server, delay) = (Server::start(scratch.path()), Duration::from_millis(arguments.delay_ms));
    let name_of = |path: &Path| format!("{:x}", xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes()));
    for job in &jobs {
        let link = scratch.path().join(name_of(&job.path));
        if !link.exists() {
            std::os::unix::fs::symlink(job.path.canonicalize().context("a video of the plan is missing")?, link)?;
        }
    }
    let mut local = 0.0;
    let mut remote = 0.0;
    let from_disk = || cold_epoch(&jobs, arguments.workload.workers, |path| path.into());
    let from_server = || {
        // This also starts the counts afresh, so that they are those of one epoch.
        server.behave(move |_| Answer::After(delay));
        cold_epoch(&jobs, arguments.workload.workers, |path| server.url(&name_of(path)).into())
    };
    for _ in 0..arguments.rounds {
        local = support::rate(from_disk)?.max(local);
        remote = support::rate(from_server)?.max(remote);
    }
    let (traffic, clips) = (server.traffic(), jobs.len() as f64);
    println!("local disk\t{local:.1} clips/s");
    println!("{delay:?} a request\t{remote:.1} clips/s");
    println!("ratio\t{:.2}", remote / local);
    println!("a clip\t{:.1} requests, {:.0} kB", traffic.requests as f64 / clips, traffic.bytes as f64 / clips / 1e3);

    for (index_first, place) in [(true, "first"), (false, "last")] {
        let long = scratch.path().join("long.mp4");
        footage::repeat(&sample, 600, index_first, &long);
        server.behave(|_| Answer::Normal);
        EncodedVideo::open(server.url("long.mp4"))?.get_clip(301.0, 303.0)?;
        let (traffic, len) = (server.traffic(), long.metadata()?.len() as f64);
        let (share, requests) = (100.0 * traffic.bytes as f64 / len, traffic.requests);
        println!("2 s of 10 minutes, index {place}\t{share:.1}% of {:.0} MB in {requests} requests", len / 1e6);
    }
    Ok(())
}

/// Opening is included. Returns the number of clips.
fn cold_epoch(jobs: &[PlannedClip], workers: usize, source: impl Fn(&Path) -> Source) -> Result<usize> {
    let dataset = ClipDataset::from_requests(jobs.iter().map(|job| job.request(source(&job.path))))
        .transform(Transform::new().resize(224).normalize(KINETICS))
        .batch_size(8)
        .workers(workers)
        .failure_budget(Tolerance::Strict)
        .build()?;
    dataset.epoch(0).try_for_each(|batch| batch.map(drop))?;
    Ok(jobs.len())
}

/// Each clip has a name of its own for the video, so that each is opened and indexed.
fn generate_plan(video: &Path) -> Result<Vec<PlannedClip>> {
    let job = |number: usize| {
        let path = video.with_file_name(format!("{number}.mp4"));
        std::fs::hard_link(video, &path)?;
        Ok(PlannedClip { path, frames: (number * 37 % 230..).step_by(4).take(16).collect(), crop: [42, 0, 256, 256] })
    };
    (0..256).map(job).collect()
}
