//! A lone reader's transform, with its choices made.

use crate::base::draws::{Purpose, Seed};
use crate::base::error::{ErrorKind, Result, require};
use crate::media::content::{Content, Shot};
use crate::media::index::VideoIndex;
use crate::media::transform::{Color, Look, PixelFormat, Transform};

#[derive(Clone)]
pub(super) struct Appearance {
    pub look: Look,
    pub format: PixelFormat,
    pub has_gray: bool,
}

impl Appearance {
    /// For clips of `frame_count` frames.
    pub fn new(transform: &Transform, seed: Option<u64>, index: &VideoIndex, frame_count: usize) -> Result<Self> {
        let format = transform.checked_format()?;
        require!(transform.crops() == 1, "three_crop needs a ClipDataset; a lone video gives one crop");
        require!(
            seed.is_some() || !transform.is_random(),
            "random steps need a seed: give one with VideoOptions::seed, or use a ClipDataset"
        );
        let mut draws = Seed { seed: seed.unwrap_or(0), epoch: 0 }.draws(Purpose::Transform, 0, 0);
        // The caller chose the crop for this one video.
        let look = Look::new(&transform.for_frame_count(frame_count), index.size, index.pixel_aspect, 0, &mut draws)
            .map_err(|error| error.with_kind(ErrorKind::InvalidArgument))?;
        Ok(Self { look, format, has_gray: transform.color == Color::RgbAndGray })
    }

    /// A clip's `video` and, if wanted, its `gray`.
    pub fn shots(&self, frames: &[usize]) -> Vec<Content> {
        let gray = self.has_gray.then_some(PixelFormat { is_gray: true, ..self.format });
        [self.format].into_iter().chain(gray).map(|format| self.shot(frames, format)).collect()
    }

    pub fn shot(&self, frames: &[usize], format: PixelFormat) -> Content {
        Content::Shot(Shot { frames: frames.to_vec(), look: self.look.clone(), format, blanks: Vec::new() })
    }
}
