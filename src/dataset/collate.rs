//! The loader's last stage: puts loaded samples together into a batch, and sends that to its device.

use tch::{Device, Kind, Tensor};

use super::batch::{Batch, ClipInfo};
use super::execute::{LoadedSample, SampleSlots};
use super::plan::{GRAY, Output, SLOW, VIDEO};
use crate::buffer::{self, Buffer, LentSlot, Memory, Recycler};
use crate::catalog::{Label, LabelKind};
use crate::error::{Error, Result, require};

/// By name, a batch's tensors whose shapes are known in advance, so that workers write straight into them.
pub(super) struct BatchBuffers(Vec<(&'static str, Buffer)>);

pub(super) struct Collator {
    /// One without a shape comes with each sample, and is stacked.
    pub outputs: Vec<Output>,
    pub audio_samples: Option<usize>,
    pub label_kind: LabelKind,
    pub class_count: usize,
    pub device: Device,
    pub recycler: Recycler,
}

impl Collator {
    /// The buffers for a batch of this many samples, and each sample's slots in them.
    pub fn open_batch(&self, samples: usize) -> (BatchBuffers, Vec<SampleSlots>) {
        let memory =
            if self.device.is_cuda() { Memory::Pinned(self.device) } else { Memory::Recycled(self.recycler.clone()) };
        let mut buffers = Vec::new();
        let mut slots = vec![vec![None; self.outputs.len()]; samples];
        for (number, output) in self.outputs.iter().enumerate() {
            let Some(shape) = output.shape else { continue };
            let (buffer, rows) = Buffer::new(samples, shape, output.format.element, memory.clone());
            buffers.push((output.name, buffer));
            for (sample_slots, row) in slots.iter_mut().zip(rows) {
                sample_slots[number] = Some(LentSlot::new(row));
            }
        }
        (BatchBuffers(buffers), slots)
    }

    /// `samples` has a gap for each one that failed. `None` if all did.
    pub fn collate(&self, buffers: BatchBuffers, samples: Vec<Option<LoadedSample>>) -> Result<Option<Batch>> {
        let has_gaps = samples.iter().any(Option::is_none);
        let kept_rows: Vec<i64> = (0..).zip(&samples).filter(|(_, it)| it.is_some()).map(|(row, _)| row).collect();
        let samples: Vec<LoadedSample> = samples.into_iter().flatten().collect();
        let Some(longest) = samples.iter().map(|sample| sample.info.indices.len()).max() else { return Ok(None) };

        let mut tensors = Vec::new();
        for (name, buffer) in buffers.0 {
            let whole = buffer.publish()?;
            let tensor = match has_gaps {
                true => self.deliver(whole.f_index_select(0, &Tensor::f_from_slice(&kept_rows)?)?)?,
                false => self.send(whole)?,
            };
            tensors.push((name, tensor));
        }
        let names_of = |sample: &LoadedSample| sample.tensors.iter().map(|(name, _)| *name).collect::<Vec<_>>();
        let names = names_of(&samples[0]);
        require!(samples.iter().all(|it| names_of(it) == names), "the hook must give every clip the same tensors");
        for (number, name) in names.into_iter().enumerate() {
            tensors.push((name, self.deliver(self.stack(&samples, number, longest)?)?));
        }

        let (audio, has_audio) = self.audio(&samples)?.unzip();
        let clips: Vec<ClipInfo> = samples.into_iter().map(|sample| sample.info).collect();
        let mut take = |name| tensors.extract_if(.., |(own, _)| *own == name).next().map(|(_, tensor)| tensor);
        Ok(Some(Batch {
            video: take(VIDEO).unwrap_or_default(),
            slow: take(SLOW),
            gray: take(GRAY),
            audio,
            has_audio,
            labels: self.deliver(self.labels(&clips)?)?,
            padding: self.mask(clips.iter().map(|clip| (&clip.padding[..], true)), longest)?,
            damaged: self.mask(clips.iter().map(|it| (&it.damaged[..], it.damaged.last() == Some(&true))), longest)?,
            clips,
        }))
    }

    /// Stacks the tensor with this number that each sample brought along. Short ones repeat their last frame.
    fn stack(&self, samples: &[LoadedSample], number: usize, longest: usize) -> Result<Tensor> {
        let time = self.outputs[0].format.layout.time_dimension();
        let mut tensors: Vec<Tensor> = Vec::new();
        for sample in samples {
            let mut tensor = sample.tensors[number].1.shallow_clone();
            let frames = sample.info.indices.len() as i64;
            if frames < longest as i64 && tensor.size().get(time) == Some(&frames) {
                let padded = Tensor::f_arange(longest as i64, (Kind::Int64, Device::Cpu))?.f_clamp_max(frames - 1)?;
                tensor = tensor.f_index_select(time as i64, &padded)?;
            }
            if let Some(first) = tensors.first().filter(|first| first.size() != tensor.size()) {
                let message = format!(
                    "its clip has shape {:?}, but that of {} has {:?}; a batch needs one size, so add resize, \
                     letterbox or a crop to the transform, such as .short_side(256).center_crop(224)",
                    tensor.size(),
                    samples[0].info.source,
                    first.size()
                );
                return Err(Error::argument(message).in_file(&sample.info.source));
            }
            tensors.push(tensor);
        }
        Ok(match &tensors[..] {
            [only] => only.f_unsqueeze(0)?,
            _ => Tensor::f_stack(&tensors, 0)?,
        })
    }

    /// The audio, and which samples have any.
    fn audio(&self, samples: &[LoadedSample]) -> Result<Option<(Tensor, Tensor)>> {
        let Some(len) = self.audio_samples else { return Ok(None) };
        let rows: Vec<&[f32]> = samples.iter().map(|sample| sample.audio.as_deref().unwrap_or_default()).collect();
        let has_audio: Vec<bool> = samples.iter().map(|sample| sample.audio.is_some()).collect();
        Ok(Some((self.deliver(buffer::from_rows(&rows, len)?)?, self.deliver(Tensor::f_from_slice(&has_audio)?)?)))
    }

    /// Each row is a clip's own marks, and the mark for the frames that pad it to `len`.
    fn mask<'a>(&self, rows: impl ExactSizeIterator<Item = (&'a [bool], bool)>, len: usize) -> Result<Tensor> {
        let shape = [rows.len() as i64, len as i64];
        let mut marks = Vec::new();
        for (own, past_end) in rows {
            marks.extend(own.iter().copied().chain(std::iter::repeat(past_end)).take(len));
        }
        self.deliver(Tensor::f_from_slice(&marks)?.f_view(shape)?)
    }

    fn labels(&self, clips: &[ClipInfo]) -> Result<Tensor> {
        let labels = clips.iter().map(|clip| &clip.label);
        Ok(match self.label_kind {
            LabelKind::None | LabelKind::Class => {
                let class = |label: &Label| if let Label::Class(class) = label { *class as i64 } else { -1 };
                Tensor::f_from_slice(&labels.map(class).collect::<Vec<_>>())?
            }
            LabelKind::Score => {
                let score = |label: &Label| if let Label::Score(score) = label { *score as f32 } else { f32::NAN };
                Tensor::f_from_slice(&labels.map(score).collect::<Vec<_>>())?
            }
            LabelKind::Classes => {
                let mut rows = Vec::new();
                for label in labels {
                    rows.extend((0..self.class_count).map(|class| f32::from(label.classes().contains(&class))));
                }
                Tensor::f_from_slice(&rows)?.f_view([clips.len() as i64, self.class_count as i64])?
            }
        })
    }

    /// Sends a tensor that is not in pinned memory.
    fn deliver(&self, tensor: Tensor) -> Result<Tensor> {
        if !self.device.is_cuda() || tensor.device() != Device::Cpu {
            return self.send(tensor);
        }
        let mut pinned = buffer::empty_pinned(&tensor.size(), tensor.f_kind()?, self.device)?;
        pinned.f_copy_(&tensor)?;
        self.send(pinned)
    }

    /// Only copies from pinned memory are safe to leave running.
    fn send(&self, tensor: Tensor) -> Result<Tensor> {
        Ok(tensor.f_to_device_(self.device, tensor.f_kind()?, self.device.is_cuda(), false)?)
    }
}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use super::super::plan::outputs;
    use super::*;
    use crate::{Frames, Transform};

    fn sample(class: usize) -> LoadedSample {
        let info = ClipInfo {
            source: "absent.mp4".into(),
            video_id: 0,
            clip_id: 0,
            crop_id: 0,
            label: Label::Class(class),
            indices: vec![0],
            times: vec![0.0],
            padding: vec![false],
            damaged: vec![class == 2],
            audio_damaged: false,
            is_substitute: false,
            is_repeat: false,
        };
        LoadedSample { info, tensors: Vec::new(), audio: None }
    }

    #[test]
    fn a_failed_sample_leaves_no_row_behind() {
        let collator = Collator {
            outputs: outputs(&Frames::strided(1, 1), &Transform::new().resize(1).dtype(Kind::Uint8), None).unwrap(),
            audio_samples: None,
            label_kind: LabelKind::Class,
            class_count: 3,
            device: Device::Cpu,
            recycler: Recycler::new(1, 0),
        };
        let (buffers, slots) = collator.open_batch(3);
        for (level, slots) in (10..).zip(slots) {
            slots[0].as_ref().unwrap().write(|clip| clip.fill(MaybeUninit::new(level))).unwrap();
        }
        let batch = collator.collate(buffers, vec![Some(sample(0)), None, Some(sample(2))]).unwrap().unwrap();
        assert_eq!(Vec::<u8>::try_from(batch.video.view([-1])).unwrap(), [10, 10, 10, 12, 12, 12]);
        assert_eq!(Vec::<i64>::try_from(batch.labels).unwrap(), [0, 2]);
        assert_eq!(Vec::<bool>::try_from(batch.damaged.view([-1])).unwrap(), [false, true]);
    }
}
