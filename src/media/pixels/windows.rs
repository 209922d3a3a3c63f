//! Horizontal taps as the AVX-512 kernel takes them: for each group of outputs, the window of samples that they read.

pub(super) const WIDE: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Aligned<T>(pub [T; WIDE]);

pub(super) struct Windows {
    /// The most samples that a group reads.
    pub width: usize,
    /// Each group's first sample within the span, and from there that of each of its outputs.
    starts: Vec<(usize, Aligned<i32>)>,
    /// For each group, those of one tap after another.
    weights: Vec<Aligned<f32>>,
    count: usize,
}

impl Windows {
    /// From each output's first sample, and the weights of one output after another.
    pub fn new(all_starts: &[usize], weights: &[f32]) -> Self {
        let count = weights.len() / all_starts.len();
        let span_start = all_starts.iter().copied().min().unwrap_or(0);
        let mut windows = Self { width: 0, starts: Vec::new(), weights: Vec::new(), count };
        for first in (0..all_starts.len()).step_by(WIDE) {
            let outputs: [usize; WIDE] = std::array::from_fn(|lane| (first + lane).min(all_starts.len() - 1));
            let starts = outputs.map(|output| all_starts[output]);
            let least = starts.into_iter().min().unwrap_or(0);
            windows.width = starts.iter().map(|start| start - least + count).fold(windows.width, usize::max);
            windows.starts.push((least - span_start, Aligned(starts.map(|start| (start - least) as i32))));
            let of_tap = |tap| Aligned(outputs.map(|output| weights[output * count + tap]));
            windows.weights.extend((0..count).map(of_tap));
        }
        windows
    }

    /// Its start, its outputs' offsets and its weights.
    #[inline(always)]
    pub fn group(&self, group: usize) -> (usize, &Aligned<i32>, &[Aligned<f32>]) {
        let (start, offsets) = &self.starts[group];
        (*start, offsets, &self.weights[group * self.count..][..self.count])
    }
}
