//! `tch-video info`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::flags::ImageArguments;
use super::output::{print_failure, say};
use crate::base::hdr::Hdr;
use crate::media::video::{VideoOf, VideoOptions};

#[derive(clap::Args)]
pub struct Arguments {
    /// Videos, as paths or URLs, or folders of images
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep indexes in this folder, so that each file is scanned only once
    #[arg(long, value_name = "FOLDER")]
    index_cache: Option<PathBuf>,
    #[command(flatten)]
    images: ImageArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let mut options = VideoOptions::new().threads(1);
    if let Some(folder) = &arguments.index_cache {
        options = options.index_cache(folder);
    }
    let mut failures = Vec::new();
    for file in &arguments.files {
        match VideoOf::open_with(arguments.images.source(file), &options) {
            Ok(mut video) if json => say!("{}", as_json(&mut video)),
            Ok(mut video) => say!("{}", as_text(&mut video)),
            Err(error) => failures.push(error),
        }
    }
    let Some(last) = failures.pop() else { return Ok(()) };
    for failure in &failures {
        print_failure(failure);
    }
    Err(last.into())
}

/// Whether the video is HDR, and whether it is interlaced. One whose frames cannot be decoded is described all the same.
fn coding_of(video: &mut VideoOf) -> (Option<Hdr>, bool) {
    match video.hdr() {
        Ok(hdr) => (hdr, video.is_interlaced().unwrap_or(false)),
        Err(_) => (None, false),
    }
}

fn as_json(video: &mut VideoOf) -> Value {
    let mut object = json!({
        "path": video.name(), "duration": video.duration(), "frames": video.frame_count(), "fps": video.fps(),
        "width": video.width(), "height": video.height(), "codec": video.codec(), "audio": video.has_audio(),
        "keyframes": video.keyframes().len(),
    });
    let (hdr, is_interlaced) = coding_of(video);
    if let Some(hdr) = hdr {
        object["hdr"] = hdr.to_string().into();
    }
    if is_interlaced {
        object["interlaced"] = true.into();
    }
    object
}

fn as_text(video: &mut VideoOf) -> String {
    let frames = format!("{} frames ({} key), {:.3} fps", video.frame_count(), video.keyframes().len(), video.fps());
    let picture = format!("{}x{}, {}", video.width(), video.height(), video.codec());
    let audio = if video.has_audio() { "with audio" } else { "no audio" };
    let (hdr, is_interlaced) = coding_of(video);
    let hdr = hdr.map(|hdr| format!(", HDR ({hdr})")).unwrap_or_default();
    let interlaced = if is_interlaced { ", interlaced" } else { "" };
    format!("{}: {:.3} s, {frames}, {picture}, {audio}{hdr}{interlaced}", video.name(), video.duration())
}
