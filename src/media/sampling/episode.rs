//! A recording whose rows each have a frame of their own in every camera, as a robot's episodes do.

use std::ops::Range;

use crate::base::error::{Error, ErrorKind, Result};
use crate::media::index::VideoIndex;

/// Its times are those of the entries' own video.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Episode {
    /// Rows a second.
    pub fps: f64,
    pub row_times: Vec<f64>,
    /// By a camera's name, when its video shows this episode and no other. The entries' own video comes first.
    pub footage: Vec<(String, Range<f64>)>,
}

/// An entry's place in its episode.
#[derive(Clone, Copy)]
pub(crate) struct EpisodeRow<'a> {
    pub episode: &'a Episode,
    pub row: usize,
}

impl EpisodeRow<'_> {
    /// The row this many further on, and whether that only stands in for one outside the episode.
    pub fn after(self, rows: i64) -> (Self, bool) {
        let wanted = (self.row as i64).saturating_add(rows);
        let nearest = wanted.clamp(0, self.episode.row_times.len() as i64 - 1);
        (Self { row: nearest as usize, ..self }, nearest != wanted)
    }

    /// `None` is the entry's own camera.
    pub fn footage(self, camera: Option<&str>) -> Range<f64> {
        let footage = &self.episode.footage;
        footage.iter().find(|(name, _)| Some(&**name) == camera).unwrap_or(&footage[0]).1.clone()
    }

    /// The row's frame in a camera's video, whose clock is `offset_sec` ahead.
    pub fn frame(self, camera: Option<&str>, index: &VideoIndex, offset_sec: f64) -> Result<usize> {
        // Half a period, less the rounding of timestamps to 32 bits.
        const MOST_PERIODS_OFF: f64 = 0.499;
        let Self { episode: Episode { fps, row_times, .. }, row } = self;
        // Joining episodes into one file leaves their frames a little off the stated times.
        let half_frame = 0.5 / index.fps().max(*fps);
        let boundary = |seconds: f64| (seconds + offset_sec - half_frame).clamp(0.0, index.duration());
        let footage = self.footage(camera);
        let frames = index.frames_between(boundary(footage.start), boundary(footage.end));
        let time = row_times[row] + offset_sec;
        let has_frame_for_each_row = frames.len() == row_times.len();
        let frame = if has_frame_for_each_row { frames.start + row } else { index.frame_nearest(time) };
        let is_on_time = (index.time(frame) - time).abs() * fps < MOST_PERIODS_OFF;
        if is_on_time && frames.contains(&frame) {
            return Ok(frame);
        }
        let lead = format!("by its timestamp, row {row} of an episode is at {time:.3} s");
        if !has_frame_for_each_row && (!frames.contains(&frame) || time > index.time(frames.end - 1)) {
            let message = format!(
                "{lead}, but the video has {} frames for the episode's {} rows, and they end at {:.3} s",
                frames.len(),
                row_times.len(),
                index.time(frames.end)
            );
            return Err(Error::new(ErrorKind::TooShort, message));
        }
        Err(Error::data(format!(
            "{lead}, but its frame is at {:.3} s: the rows are {fps} a second, and the frames {:.3}",
            index.time(frame),
            index.fps()
        )))
    }
}
