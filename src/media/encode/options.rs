//! How a video is written.

use super::audio::AudioFormat;
use crate::base::error::{Result, require};
use crate::media::transform::{Layout, Normalization};

/// In every video and preview. The command tells by it which files it may replace.
pub(crate) const MARK: &str = "Written by tch-video";

/// Options for [`write_video`](crate::write_video) and [`VideoWriter`](crate::VideoWriter). They are checked when the
/// file is created.
///
/// ```
/// use tch_video::{KINETICS, Layout, WriteOptions};
///
/// // For a clip from a batch, with mono audio at 16 kHz.
/// let options = WriteOptions::new(7.5).layout(Layout::Tchw).denormalize(KINETICS).audio(16_000, 1);
/// ```
#[derive(Clone, Debug)]
pub struct WriteOptions {
    pub(super) fps: f64,
    pub(super) layout: Layout,
    pub(super) normalization: Option<Normalization>,
    pub(super) audio: Option<AudioFormat>,
    pub(super) crf: f64,
    pub(super) pixel_aspect: f64,
}

impl WriteOptions {
    /// For frames at this rate, as the crate delivers them by default: `[3, T, H, W]`, from 0 to 255. There is no audio.
    pub fn new(fps: f64) -> Self {
        Self { fps, layout: Layout::Cthw, normalization: None, audio: None, crf: 18.0, pixel_aspect: 1.0 }
    }

    /// The order of the frames' dimensions.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = layout;
        self
    }

    /// Undoes this normalisation. Use [`UNIT_RANGE`](crate::UNIT_RANGE) for values from 0 to 1.
    pub fn denormalize(mut self, normalization: Normalization) -> Self {
        self.normalization = Some(normalization);
        self
    }

    /// The audio that will be given: its samples a second, and 1, 2, 6 or 8 channels in FFmpeg's order.
    pub fn audio(mut self, sample_rate: u32, channels: usize) -> Self {
        self.audio = Some(AudioFormat { sample_rate, channels });
        self
    }

    /// The quality of an MP4 or a WebM, as x264's rate factor: from 1, the best, to 51. The default is 18.
    pub fn crf(mut self, crf: f64) -> Self {
        self.crf = crf;
        self
    }

    /// A pixel's width over its height, for an MP4 or a WebM. The default is 1.
    pub fn pixel_aspect(mut self, ratio: f64) -> Self {
        self.pixel_aspect = ratio;
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { fps, crf, pixel_aspect, .. } = self;
        require!((0.01..=1000.0).contains(fps), "the frame rate must be from 0.01 to 1000, not {fps}");
        require!((1.0..=51.0).contains(crf), "the rate factor must be from 1 to 51, not {crf}");
        require!(
            (0.01..=100.0).contains(pixel_aspect),
            "the pixel aspect must be from 0.01 to 100, not {pixel_aspect}"
        );
        self.normalization.as_ref().map(Normalization::check).transpose()?;
        if let Some(AudioFormat { sample_rate, channels }) = self.audio {
            require!(
                (1000..=768_000).contains(&sample_rate),
                "the sample rate must be from 1000 to 768000, not {sample_rate}"
            );
            require!(matches!(channels, 1 | 2 | 6 | 8), "audio must have 1, 2, 6 or 8 channels, not {channels}");
        }
        Ok(())
    }
}
