//! What one output holds. The loader, the clip cache and a lone reader all ask for that in these terms.

use std::ops::Range;

use super::transform::{Look, PixelFormat};
use crate::base::array::Dtype;
use crate::base::error::Result;
use crate::base::limits::Limits;

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "most are shots")]
pub(crate) enum Content {
    Shot(Shot),
    Audio(Excerpt),
}

/// Frames of a video, as one look shows them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shot {
    pub frames: Vec<usize>,
    pub look: Look,
    pub format: PixelFormat,
    /// For each of the output's frames, whether it shows none of the video's. It is empty if all show one.
    pub blanks: Vec<bool>,
}

/// A stretch of a video's audio.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Excerpt {
    /// What is read. They count at `rate` from the first frame.
    pub samples: Range<i64>,
    pub rate: u32,
    /// `None` mixes them into one, which gets no dimension.
    pub channels: Option<usize>,
    /// Of the output, which ends in silence if fewer samples are read.
    pub len: usize,
    /// For a clip that loops: the part that is heard of what is read, over and over.
    pub round: Option<Range<usize>>,
}

impl Content {
    /// The frames that it shows.
    pub fn frames(&self) -> &[usize] {
        match self {
            Self::Shot(shot) => &shot.frames,
            Self::Audio(_) => &[],
        }
    }

    /// Whether it is a shot that shows none of the video's frames.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Shot(shot) if shot.frames.is_empty())
    }

    pub fn has_labels(&self) -> bool {
        matches!(self, Self::Shot(shot) if shot.look.labels.is_some())
    }

    pub fn dtype(&self) -> Dtype {
        match self {
            Self::Shot(shot) => shot.look.labels.map_or(shot.format.element.into(), |labels| labels.dtype),
            Self::Audio(_) => Dtype::F32,
        }
    }

    /// Fails if it would be too large.
    pub fn checked_shape(&self, limits: &Limits) -> Result<Vec<usize>> {
        let (shape, advice) = match self {
            Self::Shot(Shot { frames, look, format, blanks }) => (
                format.shape(frames.len().max(blanks.len()), look.size()).to_vec(),
                "stream the frames with EncodedVideo::iter_frames, ask for fewer or smaller ones",
            ),
            Self::Audio(Excerpt { channels, len, .. }) => {
                (channels.iter().chain([len]).copied().collect(), "ask for a shorter stretch of audio")
            }
        };
        limits.check_output(&[self.dtype().bytes_of(&shape)], advice)?;
        Ok(shape)
    }
}

impl Excerpt {
    pub fn seconds(&self) -> Range<f64> {
        let seconds_at = |sample: i64| sample as f64 / f64::from(self.rate);
        seconds_at(self.samples.start)..seconds_at(self.samples.end)
    }

    /// Lays out one channel of what was read.
    pub fn arrange(&self, read: &[f32], output: &mut [f32]) {
        let (sound, silence) =
            output.split_at_mut(self.round.as_ref().map_or(read.len(), Range::len).min(output.len()));
        match &self.round {
            None => sound.copy_from_slice(&read[..sound.len()]),
            Some(_) if read.is_empty() => sound.fill(0.0),
            Some(round) => {
                let over_and_over = read.iter().cycle().skip(round.start);
                sound.iter_mut().zip(over_and_over).for_each(|(place, &sample)| *place = sample);
            }
        }
        silence.fill(0.0);
    }
}
