//! `tch-video info`

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;
use tch_video::{EncodedVideo, VideoOptions};

use crate::output::say;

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
    let options = arguments.index_cache.iter().fold(VideoOptions::new(), VideoOptions::index_cache);
    let mut failures = Vec::new();
    for file in &arguments.files {
        match EncodedVideo::open_with(file, &options) {
            Ok(video) => say!("{}", describe(&video, json)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    if !failures.is_empty() {
        bail!("{}", failures.join("\ntch-video: "));
    }
    Ok(())
}

fn describe(video: &EncodedVideo, json: bool) -> String {
    let (path, duration, frames, fps) = (video.name(), video.duration(), video.frame_count(), video.fps());
    let (width, height, codec, keyframes) = (video.width(), video.height(), video.codec(), video.keyframes().len());
    if json {
        let audio = video.has_audio();
        return json!({
            "path": path, "duration": duration, "frames": frames, "fps": fps, "width": width, "height": height,
            "codec": codec, "audio": audio, "keyframes": keyframes,
        })
        .to_string();
    }
    let audio = if video.has_audio() { "with audio" } else { "no audio" };
    format!(
        "{path}: {duration:.3} s, {frames} frames ({keyframes} key), {fps:.3} fps, {width}x{height}, {codec}, {audio}"
    )
}
