//! `tch-video clip`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tch_video::tch::Tensor;
use tch_video::{
    AnchorWindows, Clip, Color, Downmix, EncodedVideo, Filter, Frames, Tolerance, Transform, VideoOptions,
};

use crate::loader::{parse_size, positive};
use crate::npz;
use crate::output::{say, write_file};

#[derive(clap::Args)]
#[command(after_help = "The arrays are video [3, T, H, W], times, indices and damaged; audio for a time range of a \
    file that has it; and gray [1, T, H, W] for anchors. Without a choice of frames, the whole video is written.")]
pub struct Arguments {
    /// The video, as a path or URL
    file: PathBuf,
    /// Take the frames from this time on, in seconds [default: 0]
    #[arg(long, value_name = "S", conflicts_with_all = ["frames", "anchors"], allow_negative_numbers = true)]
    start: Option<f64>,
    /// Take the frames before this time [default: the duration]
    #[arg(long, value_name = "E", conflicts_with_all = ["frames", "anchors"], allow_negative_numbers = true)]
    end: Option<f64>,
    /// Take these frames, in this order, such as 3,1,1
    #[arg(long, value_delimiter = ',', value_name = "INDICES", conflicts_with = "anchors")]
    frames: Option<Vec<usize>>,
    /// Take the frames of this many anchor windows, end to end, resized by area
    #[arg(long, value_name = "N", value_parser = positive)]
    anchors: Option<usize>,
    /// Frames in each window; a window of one is given twice
    #[arg(long, value_name = "W", default_value_t = 8, requires = "anchors", value_parser = positive)]
    window: usize,
    /// The step between the frames of a window
    #[arg(long, value_name = "K", default_value_t = 1, requires = "anchors", value_parser = positive)]
    step: usize,
    /// Resize, such as 224x224
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<(usize, usize)>,
    /// Audio samples a second
    #[arg(long, value_name = "N", default_value_t = 44_100, value_parser = clap::value_parser!(u32).range(1..))]
    sample_rate: u32,
    /// How channels become one: mean, or ffmpeg for the weights of `ffmpeg -ac 1`
    #[arg(long, value_name = "HOW", default_value = "mean", value_parser = parse_downmix)]
    downmix: Downmix,
    /// Leave out the audio
    #[arg(long)]
    no_audio: bool,
    /// Damaged frames to accept: strict, unlimited, a count, or a share of the video such as 5%
    #[arg(long, default_value = "unlimited")]
    tolerance: Tolerance,
    /// The .npz file to write
    #[arg(long, value_name = "F.npz")]
    out: PathBuf,
}

fn parse_downmix(text: &str) -> Result<Downmix, String> {
    serde_json::from_value(text.into()).map_err(|_| "expected mean or ffmpeg".to_owned())
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let Clip { video, gray, audio, indices, times, damaged, .. } = read(arguments)?;
    let shape = video.size();
    let damaged_count = damaged.iter().filter(|&&is_damaged| is_damaged).count();
    let mut arrays = vec![
        ("video", video),
        ("times", Tensor::f_from_slice(&times)?),
        ("indices", Tensor::f_from_slice(&indices.iter().map(|&index| index as i64).collect::<Vec<_>>())?),
        ("damaged", Tensor::f_from_slice(&damaged)?),
    ];
    arrays.extend(audio.map(|audio| ("audio", audio)));
    arrays.extend(gray.map(|gray| ("gray", gray)));
    write_file(&arguments.out, "npz", |file| npz::write(file, &arrays))?;
    let out = arguments.out.display();
    if json {
        say!("{}", json!({ "out": out.to_string(), "shape": shape, "damaged": damaged_count }));
    } else {
        say!("{out}: video {shape:?}, {damaged_count} damaged frames");
    }
    Ok(())
}

fn read(arguments: &Arguments) -> Result<Clip> {
    let mut transform = Transform::new();
    if let Some(size) = arguments.size {
        transform = transform.resize(size);
    }
    if arguments.anchors.is_some() {
        transform = transform.filter(Filter::Area).color(Color::RgbAndGray);
    }
    let options = VideoOptions::new()
        .transform(transform)
        .tolerance(arguments.tolerance)
        .audio(!arguments.no_audio)
        .sample_rate(arguments.sample_rate)
        .downmix(arguments.downmix);
    let mut video = EncodedVideo::open_with(&arguments.file, &options)?;
    if let Some(indices) = &arguments.frames {
        return Ok(video.get_frames(indices)?);
    }
    if let Some(count) = arguments.anchors {
        let windows = AnchorWindows::new(count, arguments.window, arguments.step);
        let anchors = video.sample_indices(&Frames::anchor_windows(windows), 0.0, f64::INFINITY)?;
        let indices: Vec<usize> =
            anchors.into_iter().flat_map(|anchor| windows.window_indices(anchor, video.frame_count())).collect();
        return Ok(video.get_frames(&indices)?);
    }
    Ok(video.get_clip(arguments.start.unwrap_or(0.0), arguments.end.unwrap_or(f64::INFINITY))?)
}
