//! The weights with which each output pixel sums its source samples, along one axis.

use std::ops::Range;

use super::lanes::LANES;
use crate::transform::{Axis, Filter};

/// One axis of a plane, in upright orientation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SourceAxis {
    /// The length that the view's axis refers to.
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
}

impl Taps {
    /// `axis` must have some content.
    pub fn new(axis: &Axis, filter: Filter, source: SourceAxis) -> Self {
        let plane_len = source.len.div_ceil(1 << source.shift);
        let mut outputs: Vec<(usize, Vec<f64>)> =
            axis.content.clone().map(|output| in_plane(axis, output, filter, source)).collect();
        let is_copy =
            (outputs.iter().zip(outputs[0].0..)).all(|((start, weights), next)| weights.len() == 1 && *start == next);
        outputs.resize(outputs.len().next_multiple_of(LANES), outputs[outputs.len() - 1].clone());
        let count = outputs.iter().map(|(_, weights)| weights.len()).max().unwrap_or(1);
        let (mut starts, mut weights) = (Vec::with_capacity(outputs.len()), vec![0.0; outputs.len() * count]);
        for ((first, own), padded) in outputs.iter().zip(weights.chunks_mut(count)) {
            let start = (*first).min(plane_len - count);
            padded[first - start..].iter_mut().zip(own).for_each(|(padded, own)| *padded = *own as f32);
            starts.push(start);
        }
        let span = *starts.iter().min().unwrap_or(&0)..starts.iter().max().unwrap_or(&0) + count;
        Self { count, starts, weights, span, is_copy }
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
fn in_plane(axis: &Axis, output: usize, filter: Filter, source: SourceAxis) -> (usize, Vec<f64>) {
    let (mut first, mut weights) = in_luma(axis, output, filter, source);
    if source.is_reversed {
        first = source.len - first - weights.len();
        weights.reverse();
    }
    if source.shift > 0 {
        let (factor, last) = (f64::from(1u32 << source.shift), source.len.div_ceil(1 << source.shift) - 1);
        let position = |luma: usize| ((luma as f64 - source.siting * (factor - 1.0)) / factor).clamp(0.0, last as f64);
        let start = position(first) as usize;
        let mut spread = vec![0.0; position(first + weights.len() - 1) as usize + 2 - start];
        for (luma, weight) in (first..).zip(weights) {
            let (below, share) = (position(luma) as usize - start, position(luma).fract());
            spread[below] += weight * (1.0 - share);
            spread[below + 1] += weight * share;
        }
        (first, weights) = (start, spread);
    }
    let matters = |weight: &f64| weight.abs() > 1e-7;
    weights.truncate(weights.iter().rposition(matters).map_or(1, |last| last + 1));
    let leading = weights.iter().position(matters).unwrap_or(0);
    weights.drain(..leading);
    (first + leading, weights)
}

fn in_luma(axis: &Axis, output: usize, filter: Filter, source: SourceAxis) -> (usize, Vec<f64>) {
    let growth = source.len as f64 / source.nominal_len as f64;
    let (centre, scale) = ((axis.origin + axis.step * (output as f64 + 0.5)) * growth, axis.step.abs() * growth);
    let low = ((axis.bounds.start as f64 * growth) as usize).min(source.len - 1);
    let high = ((axis.bounds.end as f64 * growth).ceil() as usize).clamp(low + 1, source.len);
    let width = if filter == Filter::BilinearNoAntialias { 1.0 } else { scale.max(1.0) };
    let reach = match filter {
        Filter::Nearest => return (((centre + 1e-9) as usize).clamp(low, high - 1), vec![1.0]),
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
    let weights: Vec<f64> = (first..end).map(weight).collect();
    match weights.iter().sum::<f64>() {
        total if total > 1e-9 => (first, weights.iter().map(|weight| weight / total).collect()),
        _ => (first, vec![1.0]),
    }
}

fn catmull_rom(x: f64) -> f64 {
    match x {
        ..1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        ..2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    }
}
