//! What a user can state about images that make up a video.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, Result, require};

const DEFAULT_FPS: f64 = 30.0;

/// Which images of a folder are a video's frames, and at what rate. See [`Source::from_images`](crate::Source::from_images).
///
/// The settings are checked on opening.
///
/// ```
/// use tch_video::{EncodedVideo, ImageSeries, Source};
///
/// # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/images/turned");
/// let series = ImageSeries::new().fps(12.0).pattern("img_*.jpg").numbers(3..9);
/// let video = EncodedVideo::open(Source::from_images(folder, series))?;
/// assert_eq!((video.frame_count(), video.duration()), (6, 0.5));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ImageSeries {
    /// The stated rate: an `f64`, in a form that can be hashed.
    fps_bits: Option<u64>,
    pattern: Option<Arc<str>>,
    numbers: Option<Range<u64>>,
    /// The numbers are those of a folder that counts from 1, and are one less in a folder that counts from 0.
    follows_folder: bool,
}

impl ImageSeries {
    /// All the images, with no stated rate. They count as 30 frames a second, or, as an entry's
    /// [named video](crate::Entry::with_video), as one for each frame of the entry's own video.
    pub fn new() -> Self {
        Self::default()
    }

    /// Frames a second.
    pub fn fps(mut self, fps: f64) -> Self {
        self.fps_bits = Some(fps.to_bits());
        self
    }

    /// Takes only the files with such names, as in `img_*.jpg`. The one `*` stands for any text.
    pub fn pattern(mut self, pattern: &str) -> Self {
        self.pattern = Some(pattern.into());
        self
    }

    /// Takes the files with these numbers in their names. The first is frame 0, and a number without a file is a
    /// damaged frame.
    pub fn numbers(mut self, numbers: Range<u64>) -> Self {
        self.numbers = Some(numbers);
        self.follows_folder = false;
        self
    }

    /// As [`numbers`](Self::numbers), for a folder that may count from 0 or from 1: frame 0 is the file with the
    /// number 0 if there is one, and else that with the number 1.
    pub fn frames(mut self, frames: Range<u64>) -> Self {
        self.numbers = Some(frames.start.saturating_add(1)..frames.end.saturating_add(1));
        self.follows_folder = true;
        self
    }

    pub(crate) fn frame_rate(&self) -> f64 {
        self.fps_bits.map_or(DEFAULT_FPS, f64::from_bits)
    }

    pub(crate) fn has_stated_rate(&self) -> bool {
        self.fps_bits.is_some()
    }

    pub(crate) fn takes_all_images(&self) -> bool {
        self.pattern.is_none() && self.numbers.is_none()
    }

    /// Whether it gives the frames and the times that a bare folder has. Stored names and fingerprints then leave it out.
    pub(crate) fn is_plain(&self) -> bool {
        self.takes_all_images() && self.frame_rate() == DEFAULT_FPS
    }

    /// In a folder that counts from 1.
    pub(crate) fn file_numbers(&self) -> Option<Range<u64>> {
        self.numbers.clone()
    }

    /// The same for all the files, whatever their numbers.
    #[cfg(feature = "cli")]
    pub(crate) fn without_numbers(self) -> Self {
        Self { numbers: None, follows_folder: false, ..self }
    }

    /// The numbers to take from a folder whose files have those from `lowest` to `highest`.
    pub(super) fn numbers_among(&self, lowest: u64, highest: u64) -> Result<Option<Range<u64>>> {
        let Some(from_one) = self.numbers.clone().filter(|_| self.follows_folder) else {
            return Ok(self.numbers.clone());
        };
        let from_zero = from_one.start - 1..from_one.end - 1;
        if lowest == 0 {
            return Ok(Some(from_zero));
        }
        if from_zero == (0..highest.saturating_add(1)) {
            let count = from_zero.end;
            return Err(Error::data(format!(
                "{count} frames are listed and the images end at {highest}, so either they count from 0 and lack the \
                 first, or from 1 and lack the last; say which with `images.first_number` in datasets.toml, or with \
                 `ImageSeries::numbers`"
            )));
        }
        Ok(Some(from_one))
    }

    pub(super) fn name_pattern(&self) -> Option<&str> {
        self.pattern.as_deref()
    }

    pub(super) fn matches(&self, name: &[u8]) -> bool {
        let Some((start, end)) = self.name_pattern().and_then(|pattern| pattern.split_once('*')) else { return true };
        name.strip_prefix(start.as_bytes()).is_some_and(|rest| rest.ends_with(end.as_bytes()))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let fps = self.frame_rate();
        require!((0.001..=100_000.0).contains(&fps), "the frame rate must be from 0.001 to 100000, not {fps}");
        if let Some(pattern) = self.name_pattern() {
            require!(
                pattern.matches('*').count() == 1 && !pattern.contains('/'),
                "the pattern {pattern:?} must be a file's name with one `*`, such as \"img_*.jpg\""
            );
        }
        if let Some(numbers) = &self.numbers {
            require!(!numbers.is_empty(), "the range of file numbers {numbers:?} is empty");
        }
        Ok(())
    }
}

/// Stored fingerprints and keys are made from this text.
impl fmt::Display for ImageSeries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} fps", self.frame_rate())?;
        if let Some(pattern) = &self.pattern {
            write!(f, ", {pattern}")?;
        }
        if let Some(Range { start, end }) = &self.numbers {
            write!(f, ", {start}..{end}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for ImageSeries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rate = if self.has_stated_rate() { "" } else { "an assumed " };
        write!(f, "ImageSeries({rate}{self}{})", if self.follows_folder { " or one less" } else { "" })
    }
}
