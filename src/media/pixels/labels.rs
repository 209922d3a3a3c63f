//! Paints labels and depth: each pixel takes one sample as it is stored, or the value that is to be ignored.

use super::taps::Taps;
use super::{Painter, Picture, Scratch};
use crate::base::array::Dtype;
use crate::base::error::{Error, Result};
use crate::media::transform::{Affine, LabelRule};

impl Painter {
    /// Appends the picture's samples at the look's size, before any warp. Where that is padding, they are 0.
    pub(super) fn pick_samples(&mut self, picture: &Picture, samples: &mut Vec<u8>) {
        let [width, height] = self.look.size();
        let start = samples.len();
        samples.resize(start + width * height * picture.sample_bytes(), 0);
        if self.look.axes.iter().any(|axis| axis.content.is_empty()) {
            return;
        }
        self.prepare_taps(picture);
        match picture.sample_bytes() {
            1 => self.pick::<1>(picture, &mut samples[start..]),
            2 => self.pick::<2>(picture, &mut samples[start..]),
            _ => self.pick::<4>(picture, &mut samples[start..]),
        }
    }

    fn pick<const BYTES: usize>(&self, picture: &Picture, samples: &mut [u8]) {
        let [across, down] = self.taps[0].1.each_ref().map(Taps::starts);
        let [columns, rows] = self.look.axes.each_ref().map(|axis| axis.content.clone());
        let stored = |y: usize| picture.planes[0].row(y).as_chunks::<BYTES>().0;
        let output = samples.as_chunks_mut::<BYTES>().0.chunks_exact_mut(self.look.size()[0]);
        for (row, &y) in output.skip(rows.start).take(rows.len()).zip(down) {
            for (sample, &x) in row[columns.clone()].iter_mut().zip(across) {
                *sample = if self.orientation.transpose { stored(x)[y] } else { stored(y)[x] };
            }
        }
    }

    /// As [`paint`](Self::paint), for a look of labels and a picture of the stored samples.
    pub fn paint_labels(
        &mut self,
        picture: &Picture,
        clip: &mut [u8],
        frame: usize,
        scratch: &mut Scratch,
    ) -> Result<()> {
        scratch.levels.clear();
        self.pick_samples(picture, &mut scratch.levels);
        self.paint_samples(&scratch.levels, clip, frame)
    }

    /// Does all that remains to be done to what [`pick_samples`](Self::pick_samples) gave. Without samples, the whole
    /// frame is to be ignored.
    pub(super) fn paint_samples(&self, samples: &[u8], clip: &mut [u8], frame: usize) -> Result<()> {
        let Some(rule) = self.look.labels else { return Ok(()) };
        let [width, height] = self.look.size();
        let frame_bytes = width * height * rule.dtype.bytes();
        let place = &mut clip[frame * frame_bytes..][..frame_bytes];
        match samples.len() / (width * height) {
            0 => store(rule, place, std::iter::repeat(None), false),
            1 => store(rule, place, self.sources().map(|at| Some(f32::from(samples[at?]))), false),
            2 => {
                let value = |at: usize| f32::from(u16::from_le_bytes(samples.as_chunks().0[at]));
                store(rule, place, self.sources().map(|at| at.map(value)), false)
            }
            _ => {
                let value = |at: usize| f32::from_le_bytes(samples.as_chunks().0[at]);
                store(rule, place, self.sources().map(|at| at.map(value)), true)
            }
        }
    }

    /// For each pixel, the picked sample that it shows. What one warp has cut off, the next does not bring back.
    fn sources(&self) -> impl Iterator<Item = Option<usize>> {
        let [width, height] = self.look.size();
        let [columns, rows] = self.look.axes.each_ref().map(|axis| axis.content.clone());
        let warps = self.look.augmented.warps();
        let before = move |point: [f64; 2], warp: &Affine| {
            Some(warp.apply(point)).filter(|[x, y]| (0.0..width as f64).contains(x) && (0.0..height as f64).contains(y))
        };
        (0..height).flat_map(move |y| (0..width).map(move |x| [x, y])).map(move |mut pixel| {
            if !warps.is_empty() {
                pixel = warps.iter().rev().try_fold(pixel.map(|it| it as f64 + 0.5), before)?.map(|it| it as usize);
            }
            (columns.contains(&pixel[0]) && rows.contains(&pixel[1])).then_some(pixel[1] * width + pixel[0])
        })
    }
}

fn store(rule: LabelRule, place: &mut [u8], samples: impl Iterator<Item = Option<f32>>, is_float: bool) -> Result<()> {
    fn fill<const BYTES: usize>(place: &mut [u8], values: impl Iterator<Item = [u8; BYTES]>) {
        place.as_chunks_mut().0.iter_mut().zip(values).for_each(|(place, value)| *place = value);
    }
    let mut spoilt = None;
    let mut checked = |sample: f32, stored: f32| spoilt = spoilt.or((sample != stored).then_some(sample));
    match rule.dtype {
        Dtype::F32 => {
            let value = |sample| rule.depth.map_or(sample, |scale| scale.metres(sample, is_float));
            fill(place, samples.map(|sample| sample.map_or(rule.ignore as f32, value).to_ne_bytes()));
        }
        Dtype::U8 => {
            let samples = samples.inspect(|sample| sample.iter().for_each(|&it| checked(it, f32::from(it as u8))));
            fill(place, samples.map(|sample| [sample.map_or(rule.ignore as u8, |it| it as u8)]));
        }
        _ => {
            let samples = samples.inspect(|sample| sample.iter().for_each(|&it| checked(it, it as i64 as f32)));
            fill(place, samples.map(|sample| sample.map_or(rule.ignore as i64, |it| it as i64).to_ne_bytes()));
        }
    }
    let Some(sample) = spoilt else { return Ok(()) };
    Err(Error::argument(format!(
        "it has the value {sample}, which does not fit in {:?}: give the view of labels a transform with dtype(Float)",
        rule.dtype
    )))
}
