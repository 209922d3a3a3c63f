//! `tch-video info`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tch_video::{EncodedVideo, VideoOptions};

use crate::output::{print_failure, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// Videos, as paths or URLs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep indexes in this folder, so that each file is scanned only once
    #[arg(long, value_name = "FOLDER")]
    index_cache: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let mut options = VideoOptions::new();
    if let Some(folder) = &arguments.index_cache {
        options = options.index_cache(folder);
    }
    let mut failures = Vec::new();
    for file in &arguments.files {
        match EncodedVideo::open_with(file, &options) {
            Ok(video) if json => say!("{}", as_json(&video)),
            Ok(video) => say!("{}", as_text(&video)),
            Err(error) => failures.push(error),
        }
    }
    let Some(last) = failures.pop() else { return Ok(()) };
    for failure in &failures {
        print_failure(failure);
    }
    Err(last.into())
}

fn as_json(video: &EncodedVideo) -> Value {
    json!({
        "path": video.name(), "duration": video.duration(), "frames": video.frame_count(), "fps": video.fps(),
        "width": video.width(), "height": video.height(), "codec": video.codec(), "audio": video.has_audio(),
        "keyframes": video.keyframes().len(),
    })
}

fn as_text(video: &EncodedVideo) -> String {
    let frames = format!("{} frames ({} key), {:.3} fps", video.frame_count(), video.keyframes().len(), video.fps());
    let picture = format!("{}x{}, {}", video.width(), video.height(), video.codec());
    let audio = if video.has_audio() { "with audio" } else { "no audio" };
    format!("{}: {:.3} s, {frames}, {picture}, {audio}", video.name(), video.duration())
}
