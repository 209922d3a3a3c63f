//! Writes some of a video's frames as a video, for `tch-video clip`.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};

use super::output::note;
use crate::media::encode::{SHORTEST_GIF_FRAME_SEC, WriteOptions, WriterOf};
use crate::media::video::VideoOf;

/// What is to be written.
pub struct Excerpt {
    /// Each frame's index, and for how many seconds it is shown.
    frames: Vec<(usize, f64)>,
    /// The stretch of the original whose audio goes with them.
    audio: Option<Range<f64>>,
}

pub struct Written {
    pub shape: Vec<usize>,
    pub damaged: usize,
}

impl Excerpt {
    /// At the video's average rate, or as near to that as a GIF gets, and silent.
    pub fn of_frames(video: &VideoOf, indices: &[usize], is_gif: bool) -> Self {
        let seconds = (1.0 / video.fps()).max(if is_gif { SHORTEST_GIF_FRAME_SEC } else { 0.0 });
        Self { frames: indices.iter().map(|&index| (index, seconds)).collect(), audio: None }
    }

    /// Successive frames, at their own times.
    pub fn of_stretch(video: &VideoOf, indices: Range<usize>, has_audio: bool) -> Self {
        let mut times = video.frame_times();
        times.push(video.duration());
        Self {
            audio: has_audio.then(|| times[indices.start]..times[indices.end]),
            frames: indices.map(|index| (index, times[index + 1] - times[index])).collect(),
        }
    }

    /// Leaves out the audio, and the frames that follow too soon upon another.
    pub fn for_gif(self) -> Self {
        const ROUNDING_SEC: f64 = 1e-7;
        let mut frames: Vec<(usize, f64)> = Vec::new();
        for &(index, seconds) in &self.frames {
            match frames.last_mut() {
                Some((_, shown)) if *shown + ROUNDING_SEC < SHORTEST_GIF_FRAME_SEC => *shown += seconds,
                _ => frames.push((index, seconds)),
            }
        }
        if let Some((_, shown)) = frames.last_mut() {
            *shown = shown.max(SHORTEST_GIF_FRAME_SEC);
        }
        if frames.len() < self.frames.len() {
            let kept = frames.len();
            let all = self.frames.len();
            note(&format!("a GIF shows at most 50 frames a second, so it has {kept} of the {all} frames"));
        }
        Self { frames, audio: None }
    }

    /// `video` gives frames in the default layout.
    pub fn write(&self, video: &mut VideoOf, mut options: WriteOptions, out: &Path) -> Result<Written> {
        const PIXELS_AT_A_TIME: usize = 16 << 20;
        ensure!(
            !self.frames.is_empty(),
            "{}: no frame starts in that stretch, so there is no video to write",
            video.name()
        );
        let mut audio = self.audio.clone();
        match if audio.is_some() { audio_format(video)? } else { None } {
            Some((sample_rate, channels)) => options = options.audio(sample_rate, channels),
            None => audio = None,
        }
        let mut writer = WriterOf::create(out, &options)?;
        let mut written = Written { shape: Vec::new(), damaged: 0 };
        for frames in self.frames.chunks((PIXELS_AT_A_TIME / (video.width() * video.height())).clamp(1, 128)) {
            let clip = video.get_frames(&frames.iter().map(|&(index, _)| index).collect::<Vec<_>>())?;
            if let Some(rest) = &mut audio {
                write_audio(video, &mut writer, rest, clip.times[0])?;
            }
            for (position, &(_, seconds)) in frames.iter().enumerate() {
                writer.write_for(&clip.video.select(1, &[position])?, seconds)?;
            }
            written.damaged += clip.damaged.iter().filter(|&&is_damaged| is_damaged).count();
            written.shape = clip.video.shape().to_vec();
        }
        if let Some(rest) = &mut audio {
            write_audio(video, &mut writer, rest, f64::INFINITY)?;
        }
        writer.finish()?;
        written.shape[1] = self.frames.len();
        Ok(written)
    }
}

/// The sample rate and the channels of the audio that a video gives.
pub fn audio_format(video: &mut VideoOf) -> Result<Option<(u32, usize)>> {
    let channels =
        video.get_audio(0.0, 0.0)?.map(|audio| if let [channels, _] = *audio.shape() { channels } else { 1 });
    Ok(video.sample_rate()?.zip(channels))
}

/// Takes audio off the start of `rest`, at least up to `until_sec`.
fn write_audio(video: &mut VideoOf, writer: &mut WriterOf, rest: &mut Range<f64>, until_sec: f64) -> Result<()> {
    const SECONDS_AT_A_TIME: f64 = 10.0;
    while rest.start < rest.end.min(until_sec) {
        let end = rest.end.min(rest.start + SECONDS_AT_A_TIME);
        let clip = video.get_audio_clip(rest.start, end)?;
        if clip.audio_damaged {
            note(&format!("some of the audio from {:.1} to {end:.1} s cannot be decoded, and is silent", rest.start));
        }
        if let Some(samples) = clip.audio {
            writer.write_audio(&samples)?;
        }
        rest.start = end;
    }
    Ok(())
}
