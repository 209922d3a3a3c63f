//! The settings that decide what a copy looks like, and the search for a quality that meets them.

use std::fmt;

use crate::base::error::{Result, require};
use crate::base::tolerance::Tolerance;

const TONE_MAPPED: &str = ", tone-mapped";
/// Copies that lack this are from version 0.1, which passed over damaged audio and misread some rare files.
const AUDIO_CHECKED: &str = ", audio checked";
/// Copies of masks and depth that lack this have the colours of their originals, but may have other values.
const SAMPLES_KEPT: &str = ", samples kept";

#[derive(Clone)]
pub(super) struct CopySettings {
    pub short_side: Option<usize>,
    pub crf: f64,
    pub min_psnr: f64,
    pub tolerance: Tolerance,
    pub tone_map: bool,
}

/// What may set a copy apart from a new one. Each matters for some originals only.
pub(super) struct Deviations {
    pub in_tone_mapping: bool,
    pub is_unchecked: bool,
    pub may_lack_samples: bool,
}

/// What one attempt at a copy is encoded with.
#[derive(Clone, Copy)]
pub(super) struct Quality {
    pub crf: f64,
    pub full_chroma: bool,
}

impl CopySettings {
    pub fn validate(&self) -> Result<()> {
        let Self { short_side, crf, min_psnr, tolerance, .. } = self;
        require!(short_side.is_none_or(|side| side >= 2), "the short side must be at least 2 pixels");
        require!((1.0..=51.0).contains(crf), "the rate factor must be from 1 to 51, not {crf}");
        require!((0.0..=99.0).contains(min_psnr), "the least PSNR must be from 0 to 99 dB, not {min_psnr}");
        tolerance.validated().map(drop)
    }

    /// The width and height, for an upright original of these.
    pub fn size_of_copy(&self, [width, height]: [usize; 2]) -> [usize; 2] {
        let Some(short) = self.short_side.filter(|&short| short < width.min(height)) else { return [width, height] };
        let long = (width.max(height) as f64 / width.min(height) as f64 * short as f64 / 2.0).round() as usize * 2;
        if width < height { [short, long.max(short)] } else { [long.max(short), short] }
    }

    /// Of a copy whose comment states these settings. `None` if it differs whatever its original is like.
    pub fn deviations(&self, stated: &str) -> Option<Deviations> {
        let rest = stated.strip_prefix(&self.common_wording())?;
        let is_known = rest.replace(TONE_MAPPED, "").replace(AUDIO_CHECKED, "").replace(SAMPLES_KEPT, "").is_empty();
        is_known.then(|| Deviations {
            in_tone_mapping: rest.contains(TONE_MAPPED) != self.tone_map,
            is_unchecked: !rest.contains(AUDIO_CHECKED),
            may_lack_samples: !rest.contains(SAMPLES_KEPT),
        })
    }

    fn common_wording(&self) -> String {
        let Self { short_side, crf, min_psnr, tolerance, .. } = self;
        format!("short side {}, crf {crf}, psnr {min_psnr}, tolerance {tolerance}", short_side.unwrap_or(0))
    }

    /// `None` if the quality is enough, or cannot be raised.
    pub fn improved(&self, tried: Quality, psnr: f64) -> Option<Quality> {
        const CRF_FOR_A_DECIBEL: f64 = 1.8;
        // Beyond this it is the subsampled colour that holds the PSNR down.
        const LOWEST_USEFUL_CRF: f64 = 8.0;
        if psnr >= self.min_psnr || tried.full_chroma && tried.crf <= 1.0 {
            return None;
        }
        if !tried.full_chroma && tried.crf <= LOWEST_USEFUL_CRF {
            return Some(Quality { crf: self.crf, full_chroma: true });
        }
        let lowest = if tried.full_chroma { 1.0 } else { LOWEST_USEFUL_CRF };
        let crf = (tried.crf - (self.min_psnr + 0.3 - psnr) * CRF_FOR_A_DECIBEL).floor();
        Some(Quality { crf: crf.max(lowest), ..tried })
    }
}

/// As a copy's comment states them, so the wording is part of the folder's format.
impl fmt::Display for CopySettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{AUDIO_CHECKED}{SAMPLES_KEPT}",
            self.common_wording(),
            if self.tone_map { TONE_MAPPED } else { "" }
        )
    }
}
