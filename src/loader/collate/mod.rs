//! The loader's last stage: puts loaded samples together into a batch, and sends that to its device.

mod fields;
mod labels;
mod mixing;
mod targets;

use tch::{Device, Kind, Tensor};

pub(super) use self::fields::CollatedField;
pub(super) use self::labels::Labeling;
pub(super) use self::mixing::Partner;
pub(super) use self::targets::Targets;
use super::batch::Batch;
use super::clip_info::ClipInfo;
use super::execute::{LoadedClip, LoadedSample, SampleSlots};
use super::plan::SampleId;
use super::views::{Output, Pathway, ViewRule};
use crate::base::buffer::{self, Buffer, LentSlot, Memory, Recycler};
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, quoted};
use crate::media::augment::Mix;
use crate::media::transform::Layout;

/// The tensors of a batch that workers write straight into.
pub(super) struct BatchBuffers {
    by_view: Vec<Vec<(Pathway, Buffer)>>,
    /// As planned, for each row.
    ids: Vec<SampleId>,
}

impl BatchBuffers {
    pub fn bytes(&self) -> usize {
        self.by_view.iter().flatten().map(|(_, buffer)| buffer.bytes()).fold(0, usize::saturating_add)
    }
}

/// A sample's place in its batch.
pub(super) struct Row {
    pub slots: SampleSlots,
    pub partner: Option<Partner>,
}

pub(super) struct Collator {
    /// The views of each bucket.
    pub shapes: Vec<Vec<ViewRule>>,
    pub has_hook: bool,
    pub audio_samples: Option<usize>,
    pub labeling: Labeling,
    pub targets: Targets,
    pub catalog: Catalog,
    pub fields: Vec<CollatedField>,
    pub device: Device,
    pub recycler: Recycler,
}

impl Collator {
    /// The buffers for a batch of these samples, and each one's place in them.
    pub fn open_batch(&self, ids: Vec<SampleId>) -> (BatchBuffers, Vec<Row>) {
        let samples = ids.len();
        let memory =
            if self.device.is_cuda() { Memory::Pinned(self.device) } else { Memory::Recycled(self.recycler.clone()) };
        let views = &self.shapes[ids[0].bucket];
        let mut by_view = Vec::new();
        let mut slots: Vec<SampleSlots> =
            vec![views.iter().map(|view| vec![None; view.outputs.len()]).collect(); samples];
        for (view, rule) in views.iter().enumerate() {
            let mut buffers = Vec::new();
            for (number, output) in rule.outputs.iter().enumerate().filter(|(_, it)| self.has_slots(it, samples)) {
                let (buffer, rows) = Buffer::new(samples, output.shape, output.format.element, memory.clone());
                buffers.push((output.pathway, buffer));
                for (sample_slots, row) in slots.iter_mut().zip(rows) {
                    sample_slots[view][number] = Some(LentSlot::new(row));
                }
            }
            by_view.push(buffers);
        }
        let partners = mixing::partners(self.targets.mix(&ids[0]), samples);
        let rows = slots.into_iter().zip(partners).map(|(slots, partner)| Row { slots, partner });
        (BatchBuffers { by_view, ids }, rows.collect())
    }

    /// Otherwise each clip brings its own tensor, and those are stacked. A hook may change any shape. Without a
    /// shape, the batch takes that of its first clip; one clip alone needs no stacking, and may have any size.
    fn has_slots(&self, output: &Output, samples: usize) -> bool {
        !self.has_hook && (output.shape.is_some() || output.has_fixed_length && samples > 1)
    }

    /// `samples` has a gap for each one that failed. `None` if all did.
    pub fn collate(&self, buffers: BatchBuffers, samples: Vec<Option<LoadedSample>>) -> Result<Option<Batch>> {
        let kept_rows: Vec<i64> = (0..).zip(&samples).filter(|(_, it)| it.is_some()).map(|(row, _)| row).collect();
        if kept_rows.is_empty() {
            return Ok(None);
        }
        let mix = self.targets.mix(&buffers.ids[0]);
        let ids: Vec<SampleId> = kept_rows.iter().map(|&row| buffers.ids[row as usize]).collect();
        let selection = (kept_rows.len() < samples.len()).then(|| Tensor::f_from_slice(&kept_rows)).transpose()?;
        let mut samples: Vec<_> = samples.into_iter().flatten().map(Vec::into_iter).collect();
        let mut views = Vec::new();
        for (rule, buffers) in self.shapes[ids[0].bucket].iter().zip(buffers.by_view) {
            let mut clips: Vec<LoadedClip> = samples.iter_mut().filter_map(Iterator::next).collect();
            let mut pathways = Vec::new();
            for (pathway, buffer) in buffers {
                let whole = buffer.publish()?;
                match &selection {
                    _ if clips.iter().any(|clip| clip.brings(pathway)) => {
                        hand_back(&whole, &kept_rows, pathway, &mut clips)?;
                    }
                    Some(rows) => pathways.push((pathway, whole.f_index_select(0, rows)?)),
                    None => pathways.push((pathway, self.send(&whole)?)),
                }
            }
            let mut view = self.view(rule, pathways, clips, mix)?;
            let (frames, size) = frames_and_size(&view);
            view.masks = self.targets.masks(&ids, views.len(), frames, size)?;
            views.push(view);
        }
        for field in &self.fields {
            // Each view has boxes of its own.
            let stacked_in = if field.is_per_box { views.len() } else { 1 };
            for Batch { tensors, clips, .. } in &mut views[..stacked_in] {
                let is_taken = tensors.iter().any(|(name, _)| *name == field.name);
                require!(!is_taken, "the hook's tensor {} has the name of a collated field", quoted(&field.name));
                tensors.push((field.name.clone(), field.stack(clips)?));
            }
        }
        for tensor in views.iter_mut().flat_map(Batch::own_tensors) {
            *tensor = self.deliver(tensor)?;
        }
        let mut batch = views.remove(0);
        batch.later_views = views;
        Ok(Some(batch))
    }

    /// `pathways` are those that the clips were written into. The other tensors stay on the CPU.
    fn view(
        &self,
        rule: &ViewRule,
        mut pathways: Vec<(Pathway, Tensor)>,
        clips: Vec<LoadedClip>,
        mix: Mix,
    ) -> Result<Batch> {
        let format = rule.outputs[0].format;
        let longest = clips.iter().map(|clip| clip.info.indices.len()).max().unwrap_or(0);
        check_same_tensors(&clips)?;
        for (number, &(pathway, _)) in clips[0].pathways.iter().enumerate() {
            let padded = clips.iter().map(|clip| padded(clip, number, format.layout.time_dimension(), longest));
            let advice = "a batch needs one size, so add resize, letterbox or a crop to the transform, such as \
                          .short_side(256).center_crop(224)";
            let stacked = stack(padded.collect::<Result<_>>()?, &clips, "clip", advice)?;
            pathways.push((pathway, stacked));
        }
        let mut tensors = Vec::new();
        for (number, (name, _)) in clips[0].named.iter().enumerate() {
            let own = clips.iter().map(|clip| clip.named[number].1.shallow_clone()).collect();
            let stacked = stack(own, &clips, &format!("tensor {}", quoted(name)), "have the hook pad it to one shape")?;
            tensors.push((name.clone(), stacked));
        }

        let (audio, has_audio) = self.audio(&clips)?.unzip();
        let clips: Vec<ClipInfo> = clips.into_iter().map(|clip| clip.info).collect();
        let (boxes, box_labels) = self.labeling.boxes(&clips)?.unzip();
        let padding = marks(clips.iter().map(|clip| (&clip.padding[..], true)), longest)?;
        let mut damaged = marks(clips.iter().map(|it| (&it.damaged[..], it.damaged.last() == Some(&true))), longest)?;
        if mix != Mix::None {
            damaged = damaged.f_logical_or(&damaged.f_flip(0)?)?;
        }
        let mut take = |pathway| pathways.extract_if(.., |(own, _)| *own == pathway).next().map(|(_, tensor)| tensor);
        Ok(Batch {
            video: take(Pathway::Video).unwrap_or_default(),
            slow: take(Pathway::Slow),
            gray: take(Pathway::Gray),
            audio,
            has_audio,
            labels: self.labeling.labels(&clips)?,
            soft_labels: self.targets.soft_labels(&self.labeling, &clips, mix)?,
            frame_labels: self.labeling.frame_labels(&clips, longest)?,
            boxes,
            box_labels,
            padding,
            damaged,
            masks: Vec::new(),
            clips,
            catalog: self.catalog.clone(),
            appearance: (format, rule.transform.normalization),
            tensors,
            view_name: rule.name.clone(),
            later_views: Vec::new(),
        })
    }

    /// The audio, and which clips have any.
    fn audio(&self, clips: &[LoadedClip]) -> Result<Option<(Tensor, Tensor)>> {
        let Some(len) = self.audio_samples else { return Ok(None) };
        let rows: Vec<&[f32]> = clips.iter().map(|clip| clip.audio.as_deref().unwrap_or_default()).collect();
        let has_audio: Vec<bool> = clips.iter().map(|clip| clip.audio.is_some()).collect();
        Ok(Some((buffer::from_rows(&rows, len)?, Tensor::f_from_slice(&has_audio)?)))
    }

    /// Sends a tensor that is not in pinned memory, unless it has been sent.
    fn deliver(&self, tensor: &Tensor) -> Result<Tensor> {
        if !self.device.is_cuda() || tensor.device() != Device::Cpu {
            return self.send(tensor);
        }
        let mut pinned = buffer::empty_pinned(&tensor.size(), tensor.f_kind()?, self.device)?;
        pinned.f_copy_(tensor)?;
        self.send(&pinned)
    }

    /// Only copies from pinned memory are safe to leave running.
    fn send(&self, tensor: &Tensor) -> Result<Tensor> {
        Ok(tensor.f_to_device_(self.device, tensor.f_kind()?, self.device.is_cuda(), false)?)
    }
}

/// Gives the clips their rows, where some did not fit the shape that another had set. That one may have failed since,
/// so they are stacked like any others.
fn hand_back(whole: &Tensor, rows: &[i64], pathway: Pathway, clips: &mut [LoadedClip]) -> Result<()> {
    for (clip, &row) in clips.iter_mut().zip(rows).filter(|(clip, _)| !clip.brings(pathway)) {
        clip.pathways.push((pathway, whole.f_get(row)?));
        clip.pathways.sort_by_key(|(pathway, _)| *pathway);
    }
    Ok(())
}

/// As they are delivered, since a hook may have resized them.
fn frames_and_size(view: &Batch) -> (usize, [usize; 2]) {
    let size = match (view.appearance.0.layout, &view.video.size()[..]) {
        (Layout::Thwc, &[_, _, height, width, _]) | (_, &[_, _, _, height, width]) => [width as usize, height as usize],
        _ => view.clips[0].geometry.size(),
    };
    (view.padding.size()[1] as usize, size)
}

/// Each row is a clip's own marks, and the mark for the frames that pad it to `len`.
fn marks<'a>(rows: impl ExactSizeIterator<Item = (&'a [bool], bool)>, len: usize) -> Result<Tensor> {
    let shape = [rows.len() as i64, len as i64];
    let mut marks = Vec::new();
    for (own, past_end) in rows {
        marks.extend(own.iter().copied().chain(std::iter::repeat(past_end)).take(len));
    }
    Ok(Tensor::f_from_slice(&marks)?.f_view(shape)?)
}

fn check_same_tensors(clips: &[LoadedClip]) -> Result<()> {
    fn names(clip: &LoadedClip) -> Vec<String> {
        let pathways = clip.pathways.iter().map(|(pathway, _)| format!("{pathway:?}").to_lowercase());
        pathways.chain(clip.named.iter().map(|(name, _)| name.clone())).collect()
    }
    let first = names(&clips[0]);
    let Some(other) = clips.iter().find(|clip| names(clip) != first) else { return Ok(()) };
    let message = format!("the hook must give every clip the same tensors, but gave {:?} and {first:?}", names(other));
    Err(Error::argument(message).in_file(&other.info.source))
}

/// The pathway with this number that a clip brought along. A short one repeats its last frame.
fn padded(clip: &LoadedClip, number: usize, time: usize, longest: usize) -> Result<Tensor> {
    let (tensor, frames) = (&clip.pathways[number].1, clip.info.indices.len() as i64);
    if frames == longest as i64 || tensor.size().get(time) != Some(&frames) {
        return Ok(tensor.shallow_clone());
    }
    let positions = Tensor::f_arange(longest as i64, (Kind::Int64, Device::Cpu))?.f_clamp_max(frames - 1)?;
    Ok(tensor.f_index_select(time as i64, &positions)?)
}

/// There is a tensor for each clip.
fn stack(tensors: Vec<Tensor>, clips: &[LoadedClip], what: &str, advice: &str) -> Result<Tensor> {
    let shape = tensors[0].size();
    if let Some((odd, clip)) = tensors.iter().zip(clips).find(|(tensor, _)| tensor.size() != shape) {
        let first = &clips[0].info.source;
        let message = format!("its {what} has shape {:?}, but that of {first} has {shape:?}; {advice}", odd.size());
        return Err(Error::argument(message).in_file(&clip.info.source));
    }
    Ok(match &tensors[..] {
        [only] => only.f_unsqueeze(0)?,
        _ => Tensor::f_stack(&tensors, 0)?,
    })
}

#[cfg(test)]
mod tests {

    use super::super::plan::tests::{cameras, planner, sample};
    use super::*;
    use crate::media::index::VideoIndex;
    use crate::{Frames, Label, Sampler, Transform};

    #[test]
    fn a_failed_sample_leaves_no_row_behind() {
        let transform = Transform::new().resize(1).dtype(Kind::Uint8);
        let planner = planner("absent.mp4", Frames::strided(1, 1), Sampler::center(), transform);
        let loaded = |class| {
            let (id, cameras) = (sample(&planner, 0), cameras(&planner, VideoIndex::regular(1, 10, 1).into()));
            let mut info = ClipInfo::new(&planner, &id, &planner.plan(&id, 0, &cameras).unwrap(), &cameras);
            info.label = Label::Class(class);
            info.damaged = vec![class == 2];
            Some(vec![LoadedClip { info, pathways: Vec::new(), named: Vec::new(), audio: None }])
        };
        let collator = Collator {
            shapes: planner.shapes.clone(),
            has_hook: false,
            audio_samples: None,
            labeling: Labeling::of(&planner.catalog),
            targets: Targets::default(),
            catalog: planner.catalog.clone(),
            fields: Vec::new(),
            device: Device::Cpu,
            recycler: Recycler::new(1, 0),
        };
        let (buffers, rows) = collator.open_batch(vec![sample(&planner, 0); 3]);
        for (level, row) in (10..).zip(rows) {
            row.slots[0][0].as_ref().unwrap().write(|clip| clip.fill(level)).unwrap();
        }
        let batch = collator.collate(buffers, vec![loaded(0), None, loaded(2)]).unwrap().unwrap();
        assert_eq!(Vec::<u8>::try_from(batch.video.view([-1])).unwrap(), [10, 10, 10, 12, 12, 12]);
        assert_eq!(Vec::<i64>::try_from(batch.labels).unwrap(), [0, 2]);
        assert_eq!(Vec::<bool>::try_from(batch.damaged.view([-1])).unwrap(), [false, true]);
    }
}
