//! Puts finished samples together into a batch. Where they lie in their slots, it touches no pixels.

mod labels;
mod masks;

use std::sync::Arc;

use self::labels::Labeling;
use super::batch::BatchOf;
use super::clip_info::ClipInfo;
use super::flat::{FlatSample, Output};
use super::mixing::{frame_size, partner_row};
use super::sample_id::SampleId;
use super::slots::OpenBatch;
use crate::base::array::{Array, Heap, Scalar};
use crate::base::error::{Error, Result};
use crate::config::{OutputName, Settings};
use crate::media::augment::Mix;

pub(super) struct Collator {
    settings: Arc<Settings>,
    labeling: Labeling,
}

impl Collator {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { labeling: Labeling::of(&settings.catalog), settings }
    }

    /// There is at least one sample. `ids` are those that were planned for their rows.
    pub fn collate(&self, batch: &OpenBatch, samples: Vec<FlatSample<Array>>, ids: &[SampleId]) -> Result<BatchOf> {
        check_same_outputs(&samples)?;
        let rules = &self.settings.shapes[batch.first.bucket].views;
        let mut clips: Vec<Vec<ClipInfo>> = vec![Vec::new(); rules.len()];
        let empty = |output: &Output<_>| Output { view: output.view, name: output.name.clone(), value: Vec::new() };
        let mut columns: Vec<Output<Vec<Array>>> = samples[0].outputs.iter().map(empty).collect();
        for sample in samples {
            clips.iter_mut().zip(sample.clips).for_each(|(clips, clip)| clips.push(clip));
            columns.iter_mut().zip(sample.outputs).for_each(|(column, output)| column.value.push(output.value));
        }

        let mut views = Vec::new();
        for (view, clips) in clips.into_iter().enumerate() {
            let mut arrays = Vec::new();
            for Output { name, value: mut rows, .. } in columns.extract_if(.., |column| column.view == view) {
                if name.has_frames() {
                    pad(&mut rows, &name, &clips, rules[view].format.layout.time_dimension())?;
                }
                let is_per_box = self.settings.is_per_box(&name);
                check_one_form(&rows, usize::from(is_per_box), &name, &clips)?;
                let array = if is_per_box { end_to_end(&rows)? } else { batch.stack(view, &name).gather(rows)? };
                arrays.push((name, array));
            }
            views.push(self.view(batch, view, ids, arrays, clips)?);
        }
        Ok(BatchOf { later_views: views.split_off(1), ..views.remove(0) })
    }

    fn view(
        &self,
        batch: &OpenBatch,
        view: usize,
        ids: &[SampleId],
        arrays: Vec<(OutputName, Array)>,
        clips: Vec<ClipInfo>,
    ) -> Result<BatchOf> {
        let rule = &self.settings.shapes[batch.first.bucket].views[view];
        let [mut video, mut slow, mut gray, mut audio] = [const { None }; 4];
        let mut tensors = Vec::new();
        for (name, array) in arrays {
            match name {
                OutputName::Video => video = Some(array),
                OutputName::Slow => slow = Some(array),
                OutputName::Gray => gray = Some(array),
                OutputName::Audio => audio = Some(array),
                OutputName::Other(name) => tensors.push((name, array)),
            }
        }
        let video = video.expect("a view has its frames");
        let frames = clips.iter().map(|clip| clip.indices.len()).max().unwrap_or(0);
        let size = frame_size(rule, &video.shape()[1..], &clips[0]);
        let own_share = batch.mix.own_share(size);
        let or_partners = |marks: Vec<bool>| match batch.mix {
            Mix::None => marks,
            _ => with_partners(&marks, clips.len(), |own, other| own || other),
        };
        let marks = |own: &[bool], past_end| {
            own.iter().copied().chain(std::iter::repeat(past_end)).take(frames).collect::<Vec<_>>()
        };
        let padding: Vec<bool> = clips.iter().flat_map(|clip| marks(&clip.padding, true)).collect();
        let damaged = clips.iter().flat_map(|clip| marks(&clip.damaged, clip.damaged.last() == Some(&true))).collect();
        let has_audio = or_partners(clips.iter().map(|clip| clip.has_audio).collect());
        let (boxes, box_labels) = self.labeling.boxes(&clips)?.unzip();
        let targets = &self.settings.targets;
        Ok(BatchOf {
            has_audio: audio.is_some().then(|| Array::from_slice(&has_audio)).transpose()?,
            labels: self.labeling.labels(&clips)?,
            soft_labels: targets.smoothing.map(|it| self.labeling.soft_labels(&clips, own_share, it)).transpose()?,
            frame_labels: self.labeling.frame_labels(&clips, frames, own_share)?,
            padding: shaped(&padding, &[clips.len(), frames])?,
            damaged: shaped(&or_partners(damaged), &[clips.len(), frames])?,
            masks: masks::draw(&targets.maskings, ids, view, frames, size)?,
            video,
            slow,
            gray,
            audio,
            boxes,
            box_labels,
            clips,
            catalog: self.settings.catalog.clone(),
            appearance: (rule.format, rule.transform.normalization),
            tensors,
            view_name: rule.name.clone(),
            later_views: Vec::new(),
        })
    }
}

fn shaped<S: Scalar>(values: &[S], shape: &[usize]) -> Result<Array> {
    Ok(Array::from_slice(values)?.reshaped(shape))
}

/// Combines each value with the one at its place in the partner's row.
fn with_partners<Value: Copy, Mixed>(
    values: &[Value],
    rows: usize,
    combine: impl Fn(Value, Value) -> Mixed,
) -> Vec<Mixed> {
    let width = values.len() / rows;
    (0..values.len())
        .map(|at| combine(values[at], values[partner_row(at / width, rows) * width + at % width]))
        .collect()
}

fn end_to_end(rows: &[Array]) -> Result<Array> {
    let mut shape = rows[0].shape().to_vec();
    shape[0] = rows.iter().map(|row| row.shape()[0]).sum();
    Array::joined(rows, &shape, &Heap)
}

fn check_same_outputs(samples: &[FlatSample<Array>]) -> Result<()> {
    fn keys(sample: &FlatSample<Array>) -> impl Iterator<Item = (usize, &OutputName)> {
        sample.outputs.iter().map(|output| (output.view, &output.name))
    }
    let Some(other) = samples.iter().find(|sample| !keys(sample).eq(keys(&samples[0]))) else { return Ok(()) };
    let [theirs, first] = [other, &samples[0]].map(|it| keys(it).map(|(_, name)| name.to_string()).collect::<Vec<_>>());
    let message = format!("the hook must give every clip the same tensors, but gave {theirs:?} and {first:?}");
    Err(Error::argument(message).in_file(&other.clips[0].source))
}

/// A clip that is shorter than another repeats its last frame.
fn pad(rows: &mut [Array], name: &OutputName, clips: &[ClipInfo], time: usize) -> Result<()> {
    let frames_in = |row: &Array| row.shape().get(time).copied().unwrap_or(0);
    let most_frames = clips.iter().map(|clip| clip.indices.len()).max().unwrap_or(0);
    let longest = rows.iter().map(frames_in).max().unwrap_or(0);
    for (row, clip) in rows.iter_mut().zip(clips).filter(|(_, clip)| clip.indices.len() < most_frames) {
        let frames = frames_in(row);
        // Otherwise a hook has put something else in that dimension.
        let is_time = frames == clip.indices.len() || *name != OutputName::Video;
        if is_time && (1..longest).contains(&frames) {
            *row = row.select(time, &(0..longest).map(|frame| frame.min(frames - 1)).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

/// The first `free` dimensions may differ.
fn check_one_form(rows: &[Array], free: usize, name: &OutputName, clips: &[ClipInfo]) -> Result<()> {
    let first = &rows[0];
    let differs = |row: &Array| row.shape()[free..] != first.shape()[free..] || row.dtype() != first.dtype();
    let Some((odd, clip)) = rows.iter().zip(clips).find(|(row, _)| differs(row)) else { return Ok(()) };
    let other = &clips[0].source;
    let advice = match name.has_frames() {
        true => {
            "a batch needs one size, so add resize, letterbox or a crop to the transform, such as \
             .short_side(256).center_crop(224)"
        }
        false => "have the hook pad it to one shape",
    };
    let message = match odd.dtype() == first.dtype() {
        true => {
            format!("its {name} has shape {:?}, but that of {other} has {:?}; {advice}", odd.shape(), first.shape())
        }
        false => format!("the hook left its {name} as {:?}, but that of {other} as {:?}", odd.dtype(), first.dtype()),
    };
    Err(Error::argument(message).in_file(&clip.source))
}
