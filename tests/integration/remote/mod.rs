//! Reading from URLs. Every server here is on loopback, and is started by its test.

mod credentials;
mod datasets;
mod faults;
mod footage;
mod identity;
mod joined;
mod outages;
mod reading;
mod redirects;
mod roles;
mod s3;
mod seaweed;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tch_video::{Batch, Catalog, ClipDataset, ClipDatasetBuilder, EncodedVideo, Error, Frames, Source, Transform};
use tempfile::TempDir;

use self::server::Server;
use crate::support::corpus;

/// An empty folder, and a server for it.
fn site() -> (TempDir, Server) {
    let folder = TempDir::new().unwrap();
    let server = Server::start(folder.path());
    (folder, server)
}

/// Writes an MP4 of about 80 KB a second.
fn write_video(path: &Path, seconds: u32, index_first: bool) -> PathBuf {
    static SAMPLE: OnceLock<Vec<u8>> = OnceLock::new();
    let scratch = TempDir::new().unwrap();
    let sample = scratch.path().join("sample.mp4");
    let bytes = SAMPLE.get_or_init(|| {
        footage::encode(&sample, "160x120", 4);
        std::fs::read(&sample).unwrap()
    });
    std::fs::write(&sample, bytes).unwrap();
    footage::repeat(&sample, seconds, index_first, path);
    path.into()
}

fn write_shard(path: &Path, videos: &[PathBuf]) {
    let mut shard = tar::Builder::new(std::fs::File::create(path).unwrap());
    for (number, video) in videos.iter().enumerate() {
        let key = format!("{}-{number:03}", path.file_stem().unwrap().display());
        for (suffix, contents) in [("cls", (number % 3).to_string().into()), ("mp4", std::fs::read(video).unwrap())] {
            let mut header = tar::Header::new_gnu();
            header.set_size(contents.len() as u64);
            shard.append_data(&mut header, format!("{key}.{suffix}"), &contents[..]).unwrap();
        }
    }
    shard.finish().unwrap();
}

/// Writes videos with awkward names, `list.txt` of them, and `shard-{0..1}.tar`.
fn write_datasets(folder: &Path) {
    let videos = [
        ("a b.mp4", "h264_b_pyramid.mp4"),
        ("100%.webm", "opus.webm"),
        ("x%20y+z&=.ts", "ts_late_start.ts"),
        ("é?#.mp4", "fragmented.mp4"),
    ];
    let mut paths = vec![write_video(&folder.join("long.mp4"), 20, false)];
    for (name, original) in videos {
        std::fs::copy(corpus(original), folder.join(name)).unwrap();
        paths.push(folder.join(name));
    }
    let lines =
        paths.iter().enumerate().map(|(label, path)| format!("{} {label}\n", path.file_name().unwrap().display()));
    std::fs::write(folder.join("list.txt"), lines.collect::<String>()).unwrap();
    write_shard(&folder.join("shard-0.tar"), &paths[..3]);
    write_shard(&folder.join("shard-1.tar"), &paths[2..]);
}

fn loader(catalog: Catalog) -> ClipDatasetBuilder {
    let transform = Transform::new().random_resized_crop(32);
    ClipDataset::builder(catalog).frames(Frames::strided(4, 2)).transform(transform).batch_size(2).workers(2)
}

fn assert_same_batches(url: &str, path: &Path) {
    let load = |dataset: &Path| -> Vec<Batch> {
        let dataset = loader(Catalog::open(dataset).unwrap()).audio(0.25, 16_000).build().unwrap();
        (0..2).flat_map(|epoch| dataset.epoch(epoch)).map(Result::unwrap).collect()
    };
    let remote = load(Path::new(url));
    let local = load(path);
    assert!(!local.is_empty() && remote.len() == local.len(), "{url}");
    for (remote, local) in remote.iter().zip(&local) {
        assert!(remote.video.equal(&local.video) && remote.labels.equal(&local.labels), "{url}");
        assert_eq!(remote.audio, local.audio, "{url}");
    }
}

fn error_of(source: impl Into<Source>) -> Error {
    EncodedVideo::open(source).expect_err("it opened")
}

/// All the text that can be had from an error.
fn everything_in(error: &Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.map(|cause| format!("{cause} {cause:?}\n")).collect()
}

/// Runs the calling test again in a process that has these variables and no other `AWS_*`, since setting them
/// in this one would race with other tests. `true` in that process, which is to do the testing.
fn is_in_process_with(variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "TCH_VIDEO_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")) {
        command.env_remove(name);
    }
    command.args(["--exact", std::thread::current().name().unwrap()]).env(MARK, "1").env("NO_PROXY", "*");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    false
}
