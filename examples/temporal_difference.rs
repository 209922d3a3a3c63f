//! Scores how much a video moves, from short windows spread over it, as video quality models do.
//!
//! ```text
//! cargo run --release --example temporal_difference [VIDEO]
//! ```

mod common;

use tch_video::tch::Kind;
use tch_video::{AnchorWindows, EncodedVideo, VideoOptions};

fn main() -> anyhow::Result<()> {
    common::logger::install();
    let scratch = tempfile::tempdir()?;
    let path = common::given_or_generated_video(scratch.path(), 10)?;
    let mut video = EncodedVideo::open_with(path, &VideoOptions::new().width(160))?;

    let (anchors, window, step) = (8, 5, 2);
    let clip = video.anchor_windows(AnchorWindows::new(anchors, window, step))?;
    // The windows are grey, [anchors, window, H, W], from 0 to 255.
    let frames = clip.windows.size()[1];
    let differences = (clip.windows.slice(1, 1, frames, 1) - clip.windows.slice(1, 0, frames - 1, 1)).abs();
    for (time, window) in clip.anchors.times.iter().zip(differences.unbind(0)) {
        println!("{time:8.2} s  {:.2}", window.mean(Kind::Float).double_value(&[]));
    }
    println!("temporal difference {:.2}", differences.mean(Kind::Float).double_value(&[]));
    Ok(())
}
