//! The weights with which each output pixel sums its source samples, along one axis.

use std::ops::Range;

use super::lanes::LANES;
#[cfg(target_arch = "x86_64")]
use super::windows::Windows;
use crate::media::transform::{Axis, Filter};

/// One axis of a plane, in upright orientation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SourceAxis {
    /// The length that the look's axis refers to.
    pub nominal_len: usize,
    /// The frame's length in luma samples.
    pub len: usize,
    /// Stored in the opposite direction.
    pub is_reversed: bool,
    pub shift: u8,
    pub siting: f64,
}

/// The kernel reads by these tables without bounds checks, so only `new` may write them. It ensures that every
/// output has `count` weights, and that all of its samples lie in `span`.
pub(super) struct Taps {
    count: usize,
    starts: Vec<usize>,
    weights: Vec<f32>,
    span: Range<usize>,
    is_copy: bool,
    #[cfg(target_arch = "x86_64")]
    windows: std::sync::OnceLock<Windows>,
}

impl Taps {
    /// `axis` must have some content.
    pub fn new(axis: &Axis, filter: Filter, source: SourceAxis) -> Self {
        let plane_len = source.len.div_ceil(1 << source.shift);
        // Each output's first sample, and where its weights are in `unpadded`.
        let mut outputs: Vec<(usize, Range<usize>)> = Vec::with_capacity(axis.content.len() + LANES);
        let mut unpadded = Vec::new();
        let mut buffers = [Vec::new(), Vec::new()];
        for output in axis.content.clone() {
            let (first, weights) = in_plane(axis, output, filter, source, &mut buffers);
            outputs.push((first, unpadded.len()..unpadded.len() + weights.len()));
            unpadded.extend(weights.iter().map(|&weight| weight as f32));
        }
        let is_copy = (outputs.iter().zip(outputs[0].0..)).all(|((start, own), next)| own.len() == 1 && *start == next);
        outputs.resize(outputs.len().next_multiple_of(LANES), outputs[outputs.len() - 1].clone());
        let count = outputs.iter().map(|(_, own)| own.len()).max().unwrap_or(1);
        let mut starts = Vec::with_capacity(outputs.len());
        let mut weights = vec![0.0; outputs.len() * count];
        for ((first, own), padded) in outputs.into_iter().zip(weights.chunks_mut(count)) {
            let start = first.min(plane_len - count);
            padded[first - start..][..own.len()].copy_from_slice(&unpadded[own]);
            starts.push(start);
        }
        let span = *starts.iter().min().unwrap_or(&0)..starts.iter().max().unwrap_or(&0) + count;
        Self {
            count,
            starts,
            weights,
            span,
            is_copy,
            #[cfg(target_arch = "x86_64")]
            windows: Default::default(),
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn windows(&self) -> &Windows {
        self.windows.get_or_init(|| Windows::new(&self.starts, &self.weights))
    }

    /// The number of weights for each output.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each output's first sample. The last is repeated up to a multiple of `LANES` outputs.
    #[inline(always)]
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// Those of one output after another.
    #[inline(always)]
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// All samples that are read.
    #[inline(always)]
    pub fn span(&self) -> &Range<usize> {
        &self.span
    }

    /// Each output is the next sample, unchanged.
    #[inline(always)]
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }
}

/// An output's first sample in the plane, and its weights from there on.
///
/// Chroma takes the luma's weights through linear interpolation, so every filter gives what it
/// would give on the picture converted to RGB.
fn in_plane<'a>(
    axis: &Axis,
    output: usize,
    filter: Filter,
    source: SourceAxis,
    [weights, spread]: &'a mut [Vec<f64>; 2],
) -> (usize, &'a [f64]) {
    weights.clear();
    let mut first = in_luma(axis, output, filter, source, weights);
    if source.is_reversed {
        first = source.len - first - weights.len();
        weights.reverse();
    }
    if source.shift > 0 {
        let factor = f64::from(1u32 << source.shift);
        let last = source.len.div_ceil(1 << source.shift) - 1;
        let position = |luma: usize| ((luma as f64 - source.siting * (factor - 1.0)) / factor).clamp(0.0, last as f64);
        let start = position(first) as usize;
        spread.clear();
        spread.resize(position(first + weights.len() - 1) as usize + 2 - start, 0.0);
        for (luma, weight) in (first..).zip(weights.iter()) {
            let position = position(luma);
            let below = position as usize - start;
            let share = position - (position as usize) as f64;
            spread[below] += weight * (1.0 - share);
            spread[below + 1] += weight * share;
        }
        first = start;
        std::mem::swap(weights, spread);
    }
    let matters = |weight: &f64| weight.abs() > 1e-7;
    weights.truncate(weights.iter().rposition(matters).map_or(1, |last| last + 1));
    let leading = weights.iter().position(matters).unwrap_or(0);
    (first + leading, &weights[leading..])
}

/// Fills the empty `weights`, and returns the sample that the first is for.
fn in_luma(axis: &Axis, output: usize, filter: Filter, source: SourceAxis, weights: &mut Vec<f64>) -> usize {
    let growth = source.len as f64 / source.nominal_len as f64;
    let centre = (axis.origin + axis.step * (output as f64 + 0.5)) * growth;
    let scale = axis.step.abs() * growth;
    let low = ((axis.bounds.start as f64 * growth) as usize).min(source.len - 1);
    let high = ((axis.bounds.end as f64 * growth).ceil() as usize).clamp(low + 1, source.len);
    let width = if filter == Filter::BilinearNoAntialias { 1.0 } else { scale.max(1.0) };
    let reach = match filter {
        Filter::Nearest => {
            weights.push(1.0);
            return ((centre + 1e-9) as usize).clamp(low, high - 1);
        }
        Filter::Bilinear | Filter::BilinearNoAntialias => width,
        Filter::Bicubic => 2.0 * width,
        Filter::Area => scale / 2.0 + 0.5,
    };
    let first = ((centre - reach + 0.5) as usize).clamp(low, high - 1);
    let end = ((centre + reach + 0.5) as usize).clamp(first + 1, high);
    let weight = |sample: usize| {
        let distance = (sample as f64 + 0.5 - centre).abs();
        match filter {
            Filter::Area => (reach - distance).clamp(0.0, scale.min(1.0)),
            Filter::Bicubic => catmull_rom(distance / width),
            _ => (1.0 - distance / width).max(0.0),
        }
    };
    weights.extend((first..end).map(weight));
    match weights.iter().sum::<f64>() {
        total if total > 1e-9 => weights.iter_mut().for_each(|weight| *weight /= total),
        _ => *weights = vec![1.0],
    }
    first
}

fn catmull_rom(x: f64) -> f64 {
    match x {
        ..1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        ..2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    }
}
