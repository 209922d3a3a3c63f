//! Finds the sharpest change of picture in a video of any length, holding two frames at a time.
//!
//! ```text
//! cargo run --release --example stream_long_video [VIDEO]
//! ```

mod common;

use tch_video::tch::Kind;
use tch_video::{EncodedVideo, Frame, VideoOptions};

fn main() -> anyhow::Result<()> {
    common::logger::install();
    let scratch = tempfile::tempdir()?;
    let path = common::given_or_generated_video(scratch.path(), 120)?;
    let mut video = EncodedVideo::open_with(path, &VideoOptions::new().width(96))?;
    println!("{} frames in {:.1} s", video.frame_count(), video.duration());

    let mut previous: Option<Frame> = None;
    let (mut largest_change, mut its_time, mut damaged) = (0.0, 0.0, 0);
    // A frame is decoded when it is asked for, and freed when it is dropped.
    for frame in video.iter_frames(.., 1)? {
        let frame = frame?;
        if let Some(previous) = &previous {
            let change = (&frame.image - &previous.image).abs().mean(Kind::Float).double_value(&[]);
            if change > largest_change {
                (largest_change, its_time) = (change, frame.time);
            }
        }
        damaged += usize::from(frame.damaged);
        previous = Some(frame);
    }
    println!("the largest change is {largest_change:.1} of 255, at {its_time:.2} s; {damaged} frames are damaged");
    Ok(())
}
