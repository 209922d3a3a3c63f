//! Joins the arrays that a batch's samples have for one output, and pads those that are shorter.

use super::shaped;
use crate::base::array::{Allocator, Array, Dtype, Filling, Heap};
use crate::base::error::{Error, Result};
use crate::config::{OutputName, Settings};
use crate::loader::clip_info::ClipInfo;
use crate::loader::slots::OpenBatch;
use crate::media::mel::Spectrograph;
use crate::media::transform::Layout;

pub(super) struct Column<'a> {
    pub batch: &'a OpenBatch,
    pub view: usize,
    pub name: &'a OutputName,
    /// One for each of the `clips`.
    pub rows: Vec<Array>,
    pub clips: &'a [ClipInfo],
}

impl Column<'_> {
    /// A clip that is shorter than another repeats its last frame, and one that is blank takes the others' size.
    pub fn frames(mut self, layout: Layout) -> Result<Array> {
        let time = layout.time_dimension();
        let frames_in = |row: &Array| row.shape().get(time).copied().unwrap_or(0);
        let most_frames = self.clips.iter().map(|clip| clip.indices.len()).max().unwrap_or(0);
        let longest = self.rows.iter().map(frames_in).max().unwrap_or(0);
        let shape_when_padded = |(row, clip): (&Array, &ClipInfo)| {
            let mut shape = row.shape().to_vec();
            // Otherwise a hook has put something else in that dimension.
            let is_time = frames_in(row) == clip.indices.len() || *self.name != OutputName::Video;
            if is_time && clip.indices.len() < most_frames && frames_in(row) > 0 {
                shape[time] = longest;
            }
            shape
        };
        let mut shapes: Vec<Vec<usize>> = self.rows.iter().zip(self.clips).map(shape_when_padded).collect();
        let model = self.clips.iter().position(|clip| !clip.is_blank()).unwrap_or(0);
        let shape = shapes[model].clone();
        for (row, clip) in self.clips.iter().enumerate() {
            if !clip.is_blank() || shapes[row].len() != shape.len() {
                continue;
            }
            for dimension in (0..shape.len()).filter(|&dimension| shapes[row][dimension] > shape[dimension]) {
                self.rows[row] = self.rows[row].select(dimension, &[0])?;
            }
            shapes[row].clone_from(&shape);
        }
        let advice = "a batch needs one size, so add resize, letterbox or a crop to the transform, such as \
                      .short_side(256).center_crop(224)";
        self.check_alike(model, |row| shapes[row] == shape, advice)?;
        self.stacked(&shape, Filling::LastAgain)
    }

    /// Each clip as it is, and one that is blank without frames.
    pub fn listed(self, layout: Layout) -> Result<Vec<Array>> {
        let listed = |(row, clip): (Array, &ClipInfo)| match clip.is_blank() && clip.geometry.size() == [1, 1] {
            true => row.select(layout.time_dimension(), &[]),
            false => Ok(row),
        };
        self.rows.into_iter().zip(self.clips).map(listed).collect()
    }

    /// With zeros, to the most that any row has in each dimension.
    pub fn padded(self) -> Result<Array> {
        let shape = largest_shape(&self.rows);
        self.stacked(&shape, Filling::Zeros)
    }

    /// Of the rows' last dimension.
    pub fn lengths(&self) -> Vec<i64> {
        self.rows.iter().map(|row| row.shape().last().map_or(0, |&len| len as i64)).collect()
    }

    /// A field or a hook's tensor, with its mask.
    pub fn tensor(mut self, settings: &Settings, name: &str) -> Result<(Array, Option<Array>)> {
        self.shape_empty_lists()?;
        let first = self.rows[0].shape();
        let differs_only_in_length = |row: usize| self.rows[row].shape().get(1..) == first.get(1..);
        self.check_alike(
            0,
            differs_only_in_length,
            "only the first dimension is padded, so put the one that differs first",
        )?;

        let rows = || self.rows.iter().zip(self.clips.iter().map(|clip| clip.clip_fields(&settings.catalog)));
        let field = settings.field(name).filter(|field| rows().all(|(row, clip)| row.shape() == field.shape_in(clip)));
        let whole_row = |row: &Array| {
            let length = row.shape().get(..1).unwrap_or_default();
            shaped(&vec![true; length.iter().product()], length)
        };
        let masks = rows().map(|(row, clip)| field.map_or_else(|| whole_row(row), |field| field.mask(clip)));
        let masks = masks.collect::<Result<Vec<_>>>()?;
        if settings.is_per_box(self.name) {
            return Ok((end_to_end(&self.rows)?, Some(end_to_end(&masks)?)));
        }
        Ok((self.padded()?, Some(Array::padded(&masks, &largest_shape(&masks), Filling::Zeros, &Heap)?)))
    }

    /// The spectrograms of these rows of audio, with their mask.
    pub fn log_mel(&self, spectrograph: &Spectrograph) -> Result<(Array, Option<Array>)> {
        let mut shape = largest_shape(&self.rows);
        let [bins, frames] = spectrograph.shape(shape.pop().unwrap_or(0))?;
        let shape = [&[self.rows.len()], &shape[..], &[bins, frames]].concat();
        let mut whole = self.batch.allocator.allocate(&shape, Dtype::F32)?;
        let mut places = bytemuck::cast_slice_mut(whole.bytes_mut()?).chunks_exact_mut((bins * frames).max(1));
        let mut mask = Vec::new();
        for (row, len) in self.rows.iter().zip(self.lengths()) {
            for (channel, place) in row.values().unwrap_or_default().chunks_exact(len as usize).zip(&mut places) {
                spectrograph.write(channel, place);
            }
            mask.extend((0..frames).map(|frame| frame < spectrograph.frames_within(len as usize)));
        }
        Ok((whole, Some(shaped(&mask, &[self.rows.len(), frames])?)))
    }

    /// An empty list does not tell the type or the shape of its items, so it takes those of the other rows.
    fn shape_empty_lists(&mut self) -> Result<()> {
        let Some(model) = self.rows.iter().find(|row| row.shape() != [0]).cloned() else { return Ok(()) };
        let shape = [&[0], model.shape().get(1..).unwrap_or_default()].concat();
        for row in self.rows.iter_mut().filter(|row| row.shape() == [0]) {
            *row = Heap.allocate(&shape, model.dtype())?;
        }
        Ok(())
    }

    fn stacked(self, shape: &[usize], filling: Filling) -> Result<Array> {
        match self.rows.iter().all(|row| row.shape() == shape) {
            true => self.batch.stack(self.view, self.name).gather(self.rows),
            false => Array::padded(&self.rows, shape, filling, &*self.batch.allocator),
        }
    }

    /// Fails for a row that does not fit, or has another type than the `model`.
    fn check_alike(&self, model: usize, fits: impl Fn(usize) -> bool, advice: &str) -> Result<()> {
        let Self { name, rows, clips, .. } = self;
        let first = &rows[model];
        let Some(odd) = (0..rows.len()).find(|&row| !fits(row) || rows[row].dtype() != first.dtype()) else {
            return Ok(());
        };
        let other = &clips[model].source;
        let message = match rows[odd].dtype() {
            dtype if dtype == first.dtype() => {
                format!(
                    "its {name} has shape {:?}, but that of {other} has {:?}; {advice}",
                    rows[odd].shape(),
                    first.shape()
                )
            }
            dtype => format!("the hook left its {name} as {dtype:?}, but that of {other} as {:?}", first.dtype()),
        };
        Err(Error::argument(message).in_file(&clips[odd].source))
    }
}

fn largest_shape(rows: &[Array]) -> Vec<usize> {
    let most = |dimension: usize| rows.iter().map(|row| row.shape()[dimension]).max().unwrap_or(0);
    (0..rows[0].shape().len()).map(most).collect()
}

fn end_to_end(rows: &[Array]) -> Result<Array> {
    let mut shape = rows[0].shape().to_vec();
    shape[0] = rows.iter().map(|row| row.shape()[0]).sum();
    Array::joined(rows, &shape, &Heap)
}
