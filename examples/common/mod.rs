//! What the short examples share.

pub mod logger;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The path on the command line, or else a test pattern with a tone, written into `folder`.
pub fn given_or_generated_video(folder: &Path, seconds: u32) -> Result<PathBuf> {
    if let Some(path) = env::args_os().nth(1) {
        return Ok(path.into());
    }
    let path = folder.join("pattern.mp4");
    let inputs = "-f lavfi -i testsrc2=size=320x240:rate=25 -f lavfi -i sine=frequency=440";
    let status = Command::new("ffmpeg")
        .args(format!("-nostdin -v error {inputs} -t {seconds} -c:v mpeg4 -q:v 5 -c:a aac").split(' '))
        .arg(&path)
        .status()
        .context("cannot run ffmpeg to generate a video; give the path of one")?;
    ensure!(status.success(), "ffmpeg could not generate a video; give the path of one");
    Ok(path)
}
