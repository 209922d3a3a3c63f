//! Puts finished samples together into a batch. Where they lie in their slots, it touches no pixels.

mod columns;
mod labels;
mod masks;
mod patches;

use std::sync::Arc;

use self::columns::Column;
use self::labels::Labeling;
use super::batch::BatchOf;
use super::clip_info::ClipInfo;
use super::flat::{FlatSample, Output};
use super::mixing::{frame_size, partner_row};
use super::sample_id::SampleId;
use super::slots::{AnyBatch, Collate, OpenBatch};
use crate::base::array::{Allocator, Array, Filling, Framework, Heap, Scalar};
use crate::base::error::{Error, Result, require};
use crate::catalog::quoted;
use crate::config::{OutputName, Settings};
use crate::media::augment::Mix;

pub(super) struct Collator {
    settings: Arc<Settings>,
    labeling: Labeling,
    conversion: Conversion,
}

pub(super) type Conversion = fn(BatchOf) -> Result<AnyBatch>;

pub(super) fn converted<T: Framework>(arrays: BatchOf) -> Result<AnyBatch> {
    Ok(Box::new(arrays.convert(&T::from_array)?))
}

impl Collate for Collator {
    fn collate(&self, batch: &OpenBatch, samples: Vec<FlatSample<Array>>, ids: &[SampleId]) -> Result<AnyBatch> {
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
            let own = columns.extract_if(.., |column| column.view == view).collect();
            views.push(self.view(batch, view, ids, own, clips)?);
        }
        if let Some(patches) = self.settings.packing.and_then(|packing| packing.patches) {
            patches::join(patches, &mut views, &*batch.allocator)?;
        }
        (self.conversion)(BatchOf { later_views: views.split_off(1), ..views.remove(0) })
    }
}

impl Collator {
    pub fn new(settings: Arc<Settings>, conversion: Conversion) -> Self {
        Self { conversion, labeling: Labeling::of(&settings.catalog), settings }
    }

    fn view(
        &self,
        batch: &OpenBatch,
        view: usize,
        ids: &[SampleId],
        columns: Vec<Output<Vec<Array>>>,
        clips: Vec<ClipInfo>,
    ) -> Result<BatchOf> {
        let shape = &self.settings.shapes[batch.first.bucket];
        let rule = &shape.views[view];
        let layout = rule.format.layout;
        let [mut video, mut slow, mut gray, mut audio, mut audio_lengths] = [const { None }; 5];
        let mut videos = Vec::new();
        let mut tensors = Tensors::default();
        for Output { name, value: rows, .. } in columns {
            let column = Column { batch, view, name: &name, rows, clips: &clips };
            match &name {
                OutputName::Video if self.settings.packing.is_some() => {
                    video = Some(Heap.allocate(&[0], column.rows[0].dtype())?);
                    videos = column.listed(layout)?;
                }
                OutputName::Video => video = Some(column.frames(layout)?),
                OutputName::Slow => slow = Some(column.frames(layout)?),
                OutputName::Gray => gray = Some(column.frames(layout)?),
                OutputName::Audio => {
                    if let Some(spectrograph) = &self.settings.spectrograph {
                        tensors.push("log_mel", column.log_mel(spectrograph)?)?;
                    }
                    let lasts_as_clips = shape.audio.is_some_and(|audio| audio.len.is_none());
                    audio_lengths = lasts_as_clips.then(|| Array::from_slice(&column.lengths())).transpose()?;
                    audio = Some(column.padded()?);
                }
                OutputName::Other(name) => {
                    tensors.push(name, column.tensor(&self.settings, name)?)?;
                    self.add_inverse(name, &clips, &mut tensors)?;
                }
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
        let absent: Vec<bool> =
            clips.iter().flat_map(|clip| marks(&clip.absent, clip.absent.last() == Some(&true))).collect();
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
            absent: shaped(&absent, &[clips.len(), frames])?,
            video,
            videos,
            grid_thw: None,
            patches: None,
            audio_lengths,
            slow,
            gray,
            audio,
            boxes,
            box_labels,
            clips,
            catalog: self.settings.catalog.clone(),
            appearance: (rule.format, rule.transform.normalization),
            has_labels: rule.labels.is_some(),
            tensors: tensors.values,
            tensor_masks: tensors.masks,
            view_name: rule.name.clone(),
            later_views: Vec::new(),
        })
    }

    /// For a field that is normalised. Each clip's are those of its own dataset.
    fn add_inverse(&self, name: &str, clips: &[ClipInfo], tensors: &mut Tensors) -> Result<()> {
        let Some(field) = self.settings.field(name) else { return Ok(()) };
        let inverses = clips.iter().map(|clip| field.inverse(&self.settings.catalog, clip.video_id));
        let Some(inverses) = inverses.collect::<Result<Option<Vec<_>>>>()? else { return Ok(()) };
        for (part, ending) in ["scale", "offset"].into_iter().enumerate() {
            let rows: Vec<Array> = inverses.iter().map(|inverse| inverse[part].clone()).collect();
            tensors.push(
                &format!("{name}_{ending}"),
                (Array::padded(&rows, rows[0].shape(), Filling::Zeros, &Heap)?, None),
            )?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Tensors {
    values: Vec<(String, Array)>,
    masks: Vec<(String, Array)>,
}

impl Tensors {
    fn push(&mut self, name: &str, (values, mask): (Array, Option<Array>)) -> Result<()> {
        require!(
            self.values.iter().all(|(other, _)| other != name),
            "the loader makes a tensor called {}, and so does a field or a hook: rename that one",
            quoted(name)
        );
        self.values.push((name.to_owned(), values));
        self.masks.extend(mask.map(|mask| (name.to_owned(), mask)));
        Ok(())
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

fn check_same_outputs(samples: &[FlatSample<Array>]) -> Result<()> {
    fn keys(sample: &FlatSample<Array>) -> impl Iterator<Item = (usize, &OutputName)> {
        sample.outputs.iter().map(|output| (output.view, &output.name))
    }
    let Some(other) = samples.iter().find(|sample| !keys(sample).eq(keys(&samples[0]))) else { return Ok(()) };
    let [theirs, first] = [other, &samples[0]].map(|it| keys(it).map(|(_, name)| name.to_string()).collect::<Vec<_>>());
    let message = format!("the hook must give every clip the same tensors, but gave {theirs:?} and {first:?}");
    Err(Error::argument(message).in_file(&other.clips[0].source))
}
