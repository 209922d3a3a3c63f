//! `tch-video clip`

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;

use super::destination::{Format, check_may_replace};
use super::excerpt::{self, Excerpt, Written};
use super::flags::ImageArguments;
use super::flags::ToneMap;
use super::flags::{parse_size, positive};
use super::npz;
use super::output::say;
use crate::base::array::{Array, Dtype};
use crate::base::downmix::Downmix;
use crate::base::tolerance::Tolerance;
use crate::media::encode::WriteOptions;
use crate::media::sampling::{AnchorWindows, Frames};
use crate::media::transform::{Color, Filter, Transform};
use crate::media::video::{ClipOf, VideoOf, VideoOptions};

#[derive(clap::Args)]
#[command(after_help = "The arrays are video [3, T, H, W], times, indices and damaged; audio and audio_damaged for a \
    time range of a file that has audio; and gray [1, T, H, W] for anchors. Without a choice of frames, the whole video is written.\n\n\
    A video of a time range keeps the frames' times and the audio; chosen frames follow each other at the average rate.\n\n\
    Only a file that tch-video wrote is replaced.")]
pub struct Arguments {
    /// The video, as a path or URL, or a folder of images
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
    #[command(flatten)]
    tone_map: ToneMap,
    /// Audio samples a second [default: 44100, and a video keeps its own]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample_rate: Option<u32>,
    /// How channels become one: mean, or ffmpeg for the weights of `ffmpeg -ac 1` [default: mean, and a video keeps them]
    #[arg(long, value_name = "HOW", value_parser = parse_downmix)]
    downmix: Option<Downmix>,
    /// Leave out the audio
    #[arg(long)]
    no_audio: bool,
    /// Damaged frames to accept: strict, unlimited, a count, or a share of the video such as 5%
    #[arg(long, default_value = "unlimited")]
    tolerance: Tolerance,
    /// The file to write: .npz, .mp4, .webm or .gif
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    images: ImageArguments,
}

fn parse_downmix(text: &str) -> Result<Downmix, String> {
    serde_json::from_value(text.into()).map_err(|_| "expected mean or ffmpeg".to_owned())
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let out = arguments.out.display();
    let extension = arguments.out.extension().unwrap_or_default().to_ascii_lowercase();
    let Written { shape, damaged } = match extension.to_str().unwrap_or_default() {
        "mp4" | "webm" => write_video(arguments, false)?,
        "gif" => write_video(arguments, true)?,
        "mov" | "mkv" | "avi" | "m4v" | "mpg" | "mpeg" | "ts" | "flv" | "wmv" | "ogv" => {
            bail!("{out}: a video can be written as .mp4, .webm or .gif, and arrays as .npz")
        }
        _ => write_arrays(arguments)?,
    };
    if json {
        say!("{}", json!({ "out": out.to_string(), "shape": shape, "damaged": damaged }));
    } else {
        say!("{out}: video {shape:?}, {damaged} damaged frames");
    }
    Ok(())
}

fn write_arrays(arguments: &Arguments) -> Result<Written> {
    check_may_replace(&arguments.out, Format::Npz)?;
    let mut transform = arguments.transform();
    if arguments.anchors.is_some() {
        transform = transform.color(Color::RgbAndGray);
    }
    let mut video = arguments.open(VideoOptions::new().transform(transform))?;
    let ClipOf { video, gray, audio, audio_damaged, indices, times, damaged, .. } =
        match arguments.chosen_frames(&video)? {
            Some(indices) => video.get_frames(&indices)?,
            None => video.get_clip(arguments.start_sec(), arguments.end_sec())?,
        };
    let written =
        Written { shape: video.shape().to_vec(), damaged: damaged.iter().filter(|&&is_damaged| is_damaged).count() };
    let mut arrays = vec![
        ("video", video),
        ("times", Array::from_slice(&times)?),
        ("indices", Array::from_slice(&indices.iter().map(|&index| index as i64).collect::<Vec<_>>())?),
        ("damaged", Array::from_slice(&damaged)?),
    ];
    if let Some(audio) = audio {
        arrays.extend([("audio", audio), ("audio_damaged", Array::from_slice(&[audio_damaged])?)]);
    }
    arrays.extend(gray.map(|gray| ("gray", gray)));
    let out = &arguments.out;
    npz::write(out, &arrays).map_err(|cause| anyhow!("{}: cannot write the file: {cause}", out.display()))?;
    Ok(written)
}

fn write_video(arguments: &Arguments, is_gif: bool) -> Result<Written> {
    let Arguments { file, out, .. } = arguments;
    let is_input = out.canonicalize().is_ok_and(|out| file.canonicalize().is_ok_and(|file| file == out));
    ensure!(!is_input, "{}: this is the video to read", out.display());
    check_may_replace(out, Format::Video)?;
    let options = VideoOptions::new().transform(arguments.transform().dtype(Dtype::U8)).native_sample_rate();
    let mut video = arguments.open(options.mono(arguments.downmix.is_some()))?;
    let chosen_frames = arguments.chosen_frames(&video)?;
    let has_audio = !arguments.no_audio && !is_gif && chosen_frames.is_none();
    if has_audio && let Some((_, channels @ (3..=5 | 7 | 9..))) = excerpt::audio_format(&mut video)? {
        bail!(
            "{}: a video can be written with 1, 2, 6 or 8 channels of audio, not {channels}: mix them into one with \
             --downmix mean, or use --no-audio",
            video.name()
        );
    }
    let mut excerpt = match chosen_frames {
        Some(indices) => Excerpt::of_frames(&video, &indices, is_gif),
        None => {
            Excerpt::of_stretch(&video, video.indices_between(arguments.start_sec(), arguments.end_sec())?, has_audio)
        }
    };
    if is_gif {
        excerpt = excerpt.for_gif();
    }
    let pixel_aspect = if arguments.size.is_some() { 1.0 } else { video.pixel_aspect() };
    let options = WriteOptions::new(video.fps().clamp(0.01, 1000.0)).pixel_aspect(pixel_aspect);
    excerpt.write(&mut video, options, out)
}

impl Arguments {
    fn start_sec(&self) -> f64 {
        self.start.unwrap_or(0.0)
    }

    fn end_sec(&self) -> f64 {
        self.end.unwrap_or(f64::INFINITY)
    }

    fn transform(&self) -> Transform {
        let mut transform = Transform::new();
        if let Some(size) = self.size {
            transform = transform.resize(size);
        }
        if self.anchors.is_some() {
            transform = transform.filter(Filter::Area);
        }
        transform
    }

    fn open(&self, options: VideoOptions) -> Result<VideoOf> {
        let mut options =
            options.tolerance(self.tolerance).audio(!self.no_audio).downmix(self.downmix.unwrap_or_default());
        if let Some(on) = self.tone_map.choice() {
            options = options.tone_map(on);
        }
        if let Some(sample_rate) = self.sample_rate {
            options = options.sample_rate(sample_rate);
        }
        Ok(VideoOf::open_with(self.images.source(&self.file), &options)?)
    }

    /// `None` for a time range.
    fn chosen_frames(&self, video: &VideoOf) -> Result<Option<Vec<usize>>> {
        let Some(count) = self.anchors else { return Ok(self.frames.clone()) };
        let windows = AnchorWindows::new(count, self.window, self.step);
        let anchors = video.sample_indices(&Frames::anchor_windows(windows), 0.0, f64::INFINITY)?;
        Ok(Some(anchors.into_iter().flat_map(|anchor| windows.window_indices(anchor, video.frame_count())).collect()))
    }
}
