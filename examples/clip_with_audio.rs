//! Reads a video in clips of two seconds, each with its audio.
//!
//! ```text
//! cargo run --release --example clip_with_audio [VIDEO]
//! ```

mod common;

use tch_video::tch::Kind;
use tch_video::{EncodedVideo, VideoOptions};

const CLIP_SECONDS: f64 = 2.0;

fn main() -> anyhow::Result<()> {
    common::logger::install();
    let scratch = tempfile::tempdir()?;
    let path = common::given_or_generated_video(scratch.path(), 5)?;
    let mut video = EncodedVideo::open_with(path, &VideoOptions::new().height(224).sample_rate(16_000))?;

    // Adjacent clips join: no frame or sample is lost or repeated.
    let mut start = 0.0;
    while start < video.duration() {
        let end = video.duration().min(start + CLIP_SECONDS);
        let clip = video.get_clip(start, end)?;
        print!("{start:.2} to {end:.2} s: video {:?}, ", clip.video.size());
        match clip.audio {
            Some(audio) => {
                let level = audio.square().mean(Kind::Float).sqrt().double_value(&[]);
                println!("audio {:?} with an RMS level of {level:.3}", audio.size());
            }
            None => println!("no audio"),
        }
        start = end;
    }
    Ok(())
}
