//! Puts loaded clips together into a batch, and sends that to its device.

use tch::{Device, Kind, Tensor};

use super::load::Loaded;
use super::recipe::{OUTPUTS, Recipe};
use super::{Batch, ClipInfo};
use crate::buffer::{self, Buffer, Memory, Recycler, Slot};
use crate::catalog::{Label, LabelKind};
use crate::error::{Error, Result, require};

/// One clip's place in each of a batch's tensors.
pub(super) type Slots = [Option<Slot>; OUTPUTS];

/// A batch's tensors, if their shapes are known in advance, so that workers write straight into them.
#[derive(Default)]
pub(super) struct Buffers([Option<Buffer>; OUTPUTS]);

impl Buffers {
    pub fn new(recipe: &Recipe, clips: usize, recycler: Recycler) -> (Self, Vec<Slots>) {
        let memory = if recipe.device.is_cuda() { Memory::Pinned(recipe.device) } else { Memory::Recycled(recycler) };
        let (mut buffers, mut slots) = (Self::default(), (0..clips).map(|_| Slots::default()).collect::<Vec<_>>());
        for (output, shape) in recipe.shapes.iter().enumerate().filter_map(|(output, shape)| Some((output, (*shape)?)))
        {
            let (buffer, own) = Buffer::new(clips, shape, recipe.format.element, memory.clone());
            buffers.0[output] = Some(buffer);
            slots.iter_mut().zip(own).for_each(|(slots, slot)| slots[output] = Some(slot));
        }
        (buffers, slots)
    }
}

/// `clips` has a gap for each one that failed. `None` if all did.
pub(super) fn collate(recipe: &Recipe, buffers: Buffers, clips: Vec<Option<Loaded>>) -> Result<Option<Batch>> {
    let (planned, device) = (clips.len(), recipe.device);
    let kept: Vec<i64> = (0..planned).filter(|&slot| clips[slot].is_some()).map(|slot| slot as i64).collect();
    let clips: Vec<Loaded> = clips.into_iter().flatten().collect();
    let Some(longest) = clips.iter().map(|clip| clip.info.indices.len()).max() else { return Ok(None) };

    let mut outputs = Vec::with_capacity(OUTPUTS);
    for (output, buffer) in buffers.0.into_iter().enumerate() {
        let tensor = match buffer.map(Buffer::publish).transpose()? {
            Some(whole) if kept.len() == planned => Some(whole),
            Some(whole) => Some(pinned(whole.f_index_select(0, &Tensor::f_from_slice(&kept)?)?, device)?),
            None => stack(recipe, &clips, output, longest)?.map(|stacked| pinned(stacked, device)).transpose()?,
        };
        outputs.push(tensor.map(|tensor| send(tensor, device)).transpose()?);
    }
    let small = |tensor: Tensor| send(pinned(tensor, device)?, device);
    let mask = |pick: fn(&ClipInfo) -> &[bool], past_end: fn(&[bool]) -> bool| {
        let row = |clip: &Loaded| -> Vec<bool> {
            let own = pick(&clip.info);
            own.iter().copied().chain(std::iter::repeat(past_end(own))).take(longest).collect()
        };
        small(
            Tensor::f_from_slice(&clips.iter().flat_map(row).collect::<Vec<_>>())?
                .f_view([clips.len() as i64, longest as i64])?,
        )
    };
    let (mut audio, mut has_audio) = (None, None);
    if let Some(samples) = recipe.audio.map(|audio| audio.samples()) {
        let rows: Vec<&[f32]> = clips.iter().map(|clip| clip.audio.as_deref().unwrap_or_default()).collect();
        audio = Some(small(buffer::from_rows(&rows, samples)?)?);
        has_audio =
            Some(small(Tensor::f_from_slice(&clips.iter().map(|clip| clip.audio.is_some()).collect::<Vec<_>>())?)?);
    }
    let mut outputs = outputs.into_iter();
    Ok(Some(Batch {
        video: outputs.next().flatten().unwrap_or_default(),
        slow: outputs.next().flatten(),
        gray: outputs.next().flatten(),
        audio,
        has_audio,
        labels: small(labels(recipe, &clips)?)?,
        padding: mask(|info| &info.padding, |_| true)?,
        damaged: mask(|info| &info.damaged, |own| own.last() == Some(&true))?,
        clips: clips.into_iter().map(|clip| clip.info).collect(),
    }))
}

/// Stacks tensors that clips brought along. Short ones repeat their last frame.
fn stack(recipe: &Recipe, clips: &[Loaded], output: usize, longest: usize) -> Result<Option<Tensor>> {
    let time = recipe.format.layout.time_dimension();
    let mut tensors: Vec<Tensor> = Vec::new();
    for clip in clips {
        let (tensor, frames) = (&clip.tensors[output], clip.info.indices.len() as i64);
        require!(
            tensor.is_some() == clips[0].tensors[output].is_some(),
            "the hook must give every clip the same tensors"
        );
        let Some(tensor) = tensor else { continue };
        let tensor = match frames < longest as i64 && tensor.size().get(time) == Some(&frames) {
            true => tensor.f_index_select(
                time as i64,
                &Tensor::f_arange(longest as i64, (Kind::Int64, Device::Cpu))?.f_clamp_max(frames - 1)?,
            )?,
            false => tensor.shallow_clone(),
        };
        if let Some(first) = tensors.first().filter(|first| first.size() != tensor.size()) {
            let (shape, other, name) = (tensor.size(), first.size(), &clips[0].info.source);
            return Err(Error::argument(format!(
                "its clip has shape {shape:?}, but that of {name} has {other:?}; a batch needs one size, so add \
                 resize, letterbox or a crop to the transform, such as .short_side(256).center_crop(224)"
            ))
            .in_file(&clip.info.source));
        }
        tensors.push(tensor);
    }
    Ok(match &tensors[..] {
        [] => None,
        [only] => Some(only.f_unsqueeze(0)?),
        _ => Some(Tensor::f_stack(&tensors, 0)?),
    })
}

fn labels(recipe: &Recipe, clips: &[Loaded]) -> Result<Tensor> {
    let labels = clips.iter().map(|clip| &clip.info.label);
    Ok(match recipe.catalog.label_kind() {
        LabelKind::None | LabelKind::Class => {
            let class = |label: &Label| if let Label::Class(class) = label { *class as i64 } else { -1 };
            Tensor::f_from_slice(&labels.map(class).collect::<Vec<_>>())?
        }
        LabelKind::Score => {
            let score = |label: &Label| if let Label::Score(score) = label { *score as f32 } else { f32::NAN };
            Tensor::f_from_slice(&labels.map(score).collect::<Vec<_>>())?
        }
        LabelKind::Classes => {
            let count = recipe.catalog.classes().len();
            let row =
                |label: &Label| (0..count).map(|class| f32::from(label.classes().contains(&class))).collect::<Vec<_>>();
            Tensor::f_from_slice(&labels.flat_map(row).collect::<Vec<_>>())?
                .f_view([clips.len() as i64, count as i64])?
        }
    })
}

fn pinned(tensor: Tensor, device: Device) -> Result<Tensor> {
    if !device.is_cuda() || tensor.device() != Device::Cpu {
        return Ok(tensor);
    }
    let mut copy = buffer::empty_pinned(&tensor.size(), tensor.f_kind()?, device)?;
    copy.f_copy_(&tensor)?;
    Ok(copy)
}

/// Only copies from pinned memory are safe to leave running.
fn send(tensor: Tensor, device: Device) -> Result<Tensor> {
    Ok(tensor.f_to_device_(device, tensor.f_kind()?, device.is_cuda(), false)?)
}
