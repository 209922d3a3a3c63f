//! Log-mel spectrograms, as Whisper's feature extractor computes them.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};
use serde::{Deserialize, Serialize};

use crate::base::error::{Result, require};

/// A spectrogram of each clip's audio, for [`log_mel`](crate::engine::BuilderOf::log_mel).
///
/// It is Whisper's: a Hann window, Slaney's filters up to half the sample rate, and the decimal logarithm of the power.
/// That is raised to within 8 of the clip's highest, and then becomes `(x + 4) / 4`.
///
/// ```
/// use tch_video::LogMel;
///
/// let whisper = LogMel::new(80, 400, 160).padded_to(30.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct LogMel {
    bins: usize,
    window: usize,
    hop: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    padded_to: Option<f64>,
}

impl LogMel {
    /// This many mel bins, from windows of `window` samples that are `hop` samples apart.
    pub const fn new(bins: usize, window: usize, hop: usize) -> Self {
        Self { bins, window, hop, padded_to: None }
    }

    /// Has silence follow the audio up to this length, as Whisper's encoder needs. Longer audio is refused.
    pub const fn padded_to(mut self, seconds: f64) -> Self {
        self.padded_to = Some(seconds);
        self
    }
}

pub(crate) struct Spectrograph {
    settings: LogMel,
    padded_len: Option<usize>,
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    /// For each bin, the first frequency that it takes in, and the weights from there on.
    filters: Vec<(usize, Vec<f32>)>,
}

impl Spectrograph {
    pub fn new(settings: LogMel, sample_rate: u32) -> Result<Self> {
        const LONGEST_WINDOW: usize = 1 << 16;
        let LogMel { bins, window, hop, padded_to } = settings;
        require!(
            (1..=window / 2).contains(&bins) && (1..=window).contains(&hop) && window <= LONGEST_WINDOW,
            "log_mel has {bins} bins, a window of {window} and a hop of {hop}: the window may have up to \
             {LONGEST_WINDOW} samples, the hop from 1 to as many, and there are from 1 to half as many bins"
        );
        require!(
            padded_to.is_none_or(|seconds| seconds > 0.0 && seconds <= 3600.0),
            "log_mel can be padded to at most an hour, and to more than 0 s"
        );
        let hann = |at: usize| (0.5 - 0.5 * (TAU * at as f64 / window as f64).cos()) as f32;
        Ok(Self {
            settings,
            padded_len: padded_to.map(|seconds| (seconds * f64::from(sample_rate)).round() as usize),
            fft: RealFftPlanner::new().plan_fft_forward(window),
            window: (0..window).map(hann).collect(),
            filters: filters(bins, window / 2 + 1, f64::from(sample_rate) / 2.0),
        })
    }

    /// The bins and the frames for this many samples.
    pub fn shape(&self, samples: usize) -> Result<[usize; 2]> {
        let padded_len = self.padded_len.unwrap_or(samples);
        require!(
            samples <= padded_len,
            "a clip has {samples} samples of audio, but log_mel is padded to {padded_len}: shorten the clips"
        );
        Ok([self.settings.bins, padded_len / self.settings.hop])
    }

    /// How many frames start within this many samples.
    pub fn frames_within(&self, samples: usize) -> usize {
        samples.div_ceil(self.settings.hop)
    }

    /// `output` has the [`shape`](Self::shape) for at least these samples, and silence makes up the difference.
    pub fn write(&self, samples: &[f32], output: &mut [f32]) {
        const LEAST_POWER: f32 = 1e-10;
        const RANGE: f32 = 8.0;
        let LogMel { bins, window, hop, .. } = self.settings;
        let frames = output.len() / bins;
        let last = self.padded_len.unwrap_or(samples.len()).saturating_sub(1);
        // The signal is mirrored at both ends.
        let sample = |padded_at: usize| {
            let at = padded_at.abs_diff(window / 2);
            samples.get(if at > last { last.saturating_sub(at - last) } else { at }).copied().unwrap_or(0.0)
        };
        let mut signal = self.fft.make_input_vec();
        let mut spectrum = self.fft.make_output_vec();
        let mut scratch = self.fft.make_scratch_vec();
        output.fill(LEAST_POWER.log10());
        for frame in (0..frames).take_while(|frame| frame * hop < samples.len() + window) {
            for (at, (value, weight)) in signal.iter_mut().zip(&self.window).enumerate() {
                *value = sample(frame * hop + at) * weight;
            }
            self.fft.process_with_scratch(&mut signal, &mut spectrum, &mut scratch).expect("the plan made the buffers");
            for (bin, (first, weights)) in self.filters.iter().enumerate() {
                let power: f32 =
                    spectrum[*first..].iter().zip(weights).map(|(it, weight)| it.norm_sqr() * weight).sum();
                output[bin * frames + frame] = power.max(LEAST_POWER).log10();
            }
        }
        let floor = output.iter().copied().fold(f32::NEG_INFINITY, f32::max) - RANGE;
        output.iter_mut().for_each(|value| *value = (value.max(floor) + 4.0) / 4.0);
    }
}

/// Triangles of equal area, evenly spaced on Slaney's scale: linear up to 1 kHz, and logarithmic above.
fn filters(bins: usize, frequencies: usize, highest_hertz: f64) -> Vec<(usize, Vec<f32>)> {
    const KNEE_HERTZ: f64 = 1000.0;
    const KNEE_MELS: f64 = 15.0;
    let log_step = 6.4f64.ln() / 27.0;
    let highest_mels = match highest_hertz / KNEE_HERTZ {
        ratio @ ..1.0 => ratio * KNEE_MELS,
        ratio => KNEE_MELS + ratio.ln() / log_step,
    };
    let corner = |number: usize| match highest_mels * number as f64 / (bins + 1) as f64 {
        mels @ ..KNEE_MELS => mels / KNEE_MELS * KNEE_HERTZ,
        mels => KNEE_HERTZ * ((mels - KNEE_MELS) * log_step).exp(),
    };
    let spacing = highest_hertz / (frequencies - 1) as f64;
    let filter = |bin: usize| {
        let [low, peak, high] = [bin, bin + 1, bin + 2].map(corner);
        let weight = |hertz: f64| ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0.0);
        let first = (low / spacing) as usize;
        let covered = first..frequencies.min((high / spacing) as usize + 1);
        (first, covered.map(|at| (weight(at as f64 * spacing) * 2.0 / (high - low)) as f32).collect())
    };
    (0..bins).map(filter).collect()
}
