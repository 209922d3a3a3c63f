//! What a user can state about images that make up a video.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::error::{Result, require};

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
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ImageSeries {
    /// An `f64`, in a form that can be hashed.
    fps_bits: u64,
    pattern: Option<Arc<str>>,
    numbers: Option<Range<u64>>,
}

impl Default for ImageSeries {
    fn default() -> Self {
        Self { fps_bits: DEFAULT_FPS.to_bits(), pattern: None, numbers: None }
    }
}

impl ImageSeries {
    /// All the images, at 30 frames a second.
    pub fn new() -> Self {
        Self::default()
    }

    /// Frames a second.
    pub fn fps(mut self, fps: f64) -> Self {
        self.fps_bits = fps.to_bits();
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
        self
    }

    pub(crate) fn frame_rate(&self) -> f64 {
        f64::from_bits(self.fps_bits)
    }

    pub(crate) fn file_numbers(&self) -> Option<Range<u64>> {
        self.numbers.clone()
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
        write!(f, "ImageSeries({self})")
    }
}
