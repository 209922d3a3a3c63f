//! What launchers start: the `extract_features` example as a job of several processes, and their ranks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tch_video::Rank;
use tch_video::tch::Tensor;
use tempfile::TempDir;

use crate::support::{corpus, logged};

/// One process of a job. Dropping it kills it.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn launch(ranks: usize, dataset: &Path, out: &Path) -> Vec<Process> {
    let example = std::env::current_exe().unwrap().with_file_name("../examples/extract_features");
    let start = |rank: usize| {
        let mut command = Command::new(&example);
        command.args([dataset, out]).env("RANK", rank.to_string()).env("WORLD_SIZE", ranks.to_string());
        let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        Process(child.expect("build the example first: cargo build --example extract_features"))
    };
    (0..ranks).map(start).collect()
}

/// What the job wrote to stderr.
fn finish(job: Vec<Process>) -> String {
    let finish = |mut process: Process| {
        let messages = std::io::read_to_string(process.0.stderr.take().unwrap()).unwrap();
        assert!(process.0.wait().unwrap().success(), "{messages}");
        messages
    };
    job.into_iter().map(finish).collect()
}

/// By video and clip. A clip that comes twice fails the test.
fn features(out: &Path) -> BTreeMap<(i64, i64), Tensor> {
    let mut found = BTreeMap::new();
    let files = out.read_dir().unwrap().map(|file| file.unwrap().path());
    for file in files.filter(|file| file.extension().unwrap() == "npz") {
        let arrays: BTreeMap<String, Tensor> = Tensor::read_npz(file).unwrap().into_iter().collect();
        for row in 0..arrays["features"].size()[0] {
            let clip = (arrays["video_id"].int64_value(&[row]), arrays["clip_id"].int64_value(&[row]));
            assert!(found.insert(clip, arrays["features"].get(row)).is_none(), "{clip:?} comes twice");
        }
    }
    found
}

#[test]
fn every_clip_is_extracted_once_despite_broken_files_and_a_kill() {
    const VIDEOS: i64 = 40;
    const BROKEN: [(i64, &str); 3] = [(1, "no_moov.mp4"), (17, "text.mp4"), (39, "empty.mp4")];
    let scratch = TempDir::new().unwrap();
    let [videos, alone, out]: [PathBuf; 3] = ["videos", "alone", "out"].map(|name| scratch.path().join(name));
    [&videos, &out].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    let broken = |video: i64| BROKEN.iter().find(|broken| broken.0 == video).map(|broken| broken.1);
    for video in 0..VIDEOS {
        let sound = ["h264_b_pyramid.mp4", "no_audio.mp4", "bt709.mp4"][video as usize % 3];
        std::fs::copy(corpus(broken(video).unwrap_or(sound)), videos.join(format!("{video:02}.mp4"))).unwrap();
    }

    // Writing to a pipe blocks, so each rank is sure to be killed with work left.
    let pipes = [0, 1, 2].map(|rank| out.join(format!("rank{rank}-000003.partial")));
    assert!(Command::new("mkfifo").args(&pipes).status().unwrap().success());
    let mut job = launch(3, &videos, &out);
    while !(0..3).all(|rank| out.join(format!("rank{rank}-000002.npz")).exists()) {
        assert!(job.iter_mut().all(|process| process.0.try_wait().unwrap().is_none()), "a rank ended early");
        std::thread::sleep(Duration::from_millis(10));
    }
    drop(job);
    pipes.iter().for_each(|pipe| std::fs::remove_file(pipe).unwrap());
    let done_before = features(&out).len();
    let first_written = || out.join("rank0-000001.npz").metadata().unwrap().modified().unwrap();
    let written_before = first_written();
    // As if this rank had died after writing features, and before noting that.
    std::fs::remove_file(out.join("rank2.json")).unwrap();

    let messages = finish(launch(3, &videos, &out));
    let found = features(&out);
    let sound_videos = (0..VIDEOS).filter(|&video| broken(video).is_none());
    let expected: Vec<_> = sound_videos.flat_map(|video| (0..3).map(move |clip| (video, clip))).collect();
    assert_eq!(found.keys().copied().collect::<Vec<_>>(), expected);
    assert!(done_before < found.len() && first_written() == written_before);
    assert!(BROKEN.iter().all(|(video, _)| messages.contains(&format!("{video:02}.mp4: "))), "{messages}");

    finish(launch(1, &videos, &alone));
    assert!(features(&alone).iter().all(|(clip, features)| features.allclose(&found[clip], 1e-4, 1e-5, false)));
}

#[test]
fn the_rank_is_logged_with_the_variables_that_it_came_from() {
    const EXPECTED: &str = "TCH_VIDEO_TEST_EXPECTED";
    if let Ok(expected) = std::env::var(EXPECTED) {
        let (rank, lines) = logged(|| Rank::from_env().unwrap());
        assert!(lines.len() == 1 && lines[0].starts_with(&expected), "{lines:?}");
        assert!(lines[0].contains(&format!("rank {} of {}", rank.index(), rank.world_size())));
        return;
    }
    for (variables, expected) in [
        ("RANK=2 WORLD_SIZE=4", "INFO: rank 2 of 4, from RANK and WORLD_SIZE"),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8", "INFO: rank 0 of 8, from SLURM_PROCID and SLURM_STEP_NUM_TASKS"),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8 SLURM_PTY_PORT=40405", "INFO: rank 0 of 1: SLURM_PROCID is 0"),
    ] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap()]).env(EXPECTED, expected);
        let output = command.envs(variables.split(' ').filter_map(|pair| pair.split_once('='))).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains("1 passed"), "{text}");
    }
}
