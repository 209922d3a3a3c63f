//! Runs the user's code on a filled sample, in place, and adds its collated fields.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::clip_info::ClipInfo;
use super::flat::{FlatSample, Output};
use super::sample::{Generator, SampleOf};
use super::slots::Slot;
use crate::base::array::{Array, Dtype, Framework, Heap};
use crate::base::draws::Purpose;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::catalog::quoted;
use crate::config::{FieldRows, OutputName, Settings, Shape};

pub(super) type HookError = Box<dyn std::error::Error + Send + Sync>;
pub(super) type Hook = Arc<dyn Fn(SampleOf) -> Result<SampleOf> + Send + Sync>;

/// The hook sees its framework's views of the sample's arrays.
pub(super) fn on_arrays<T: Framework>(
    hook: impl Fn(&mut SampleOf<T>) -> Result<(), HookError> + Send + Sync + 'static,
) -> Hook {
    Arc::new(move |sample| {
        let mut sample = sample.convert(&T::from_array)?;
        let failed =
            |cause: HookError| Error::new(ErrorKind::Hook, format!("the hook failed: {cause}")).caused_by(cause);
        hook(&mut sample).map_err(failed)?;
        sample.convert(&|values: T| values.to_array())
    })
}

pub(super) struct Finisher {
    hooks: Vec<Hook>,
    may_reshape: AtomicBool,
}

impl Finisher {
    pub fn new(hooks: Vec<Hook>, settings: &Settings) -> Self {
        // Clips of their videos' size may be for a hook to shrink, and a batch of them would use up the budget.
        let lacks_size = settings.shapes.iter().flat_map(Shape::outputs).any(|output| output.bytes.is_none());
        Self { may_reshape: AtomicBool::new(lacks_size && !hooks.is_empty()), hooks }
    }

    pub fn has_hooks(&self) -> bool {
        !self.hooks.is_empty()
    }

    /// Whether outputs are expected to keep their shape, so that it pays to paint them into their batch.
    pub fn keeps_shapes(&self) -> bool {
        !self.may_reshape.load(Relaxed)
    }

    /// Every output of the result is in the sample's slot, as far as it fits there.
    pub fn finish(&self, settings: &Settings, mut sample: FlatSample<Array>, slot: &Slot) -> Result<FlatSample<Array>> {
        if self.has_hooks() {
            sample = self.run_hooks(settings, sample)?;
        }
        for (view, clip) in sample.clips.iter().enumerate() {
            for field in settings.fields_of_view(view) {
                let name = OutputName::Other(field.name.clone());
                match sample.outputs.iter().find(|output| output.view == view && output.name == name) {
                    Some(inserted) => {
                        require!(
                            field.rows != FieldRows::Boxes || inserted.value.shape().first() == Some(&clip.boxes.len()),
                            "the hook's tensor {} takes the place of a field of boxes, so it needs a row for each of \
                             the clip's {}",
                            quoted(&field.name),
                            clip.boxes.len()
                        );
                    }
                    None => sample.outputs.push(Output {
                        view,
                        name,
                        value: field.array(clip.clip_fields(&settings.catalog))?,
                    }),
                }
            }
        }
        sample.outputs.sort_by(|a, b| (a.view, &a.name).cmp(&(b.view, &b.name)));
        sample.try_map(|view, name, array| slot.place(view, name, array))
    }

    fn run_hooks(&self, settings: &Settings, sample: FlatSample<Array>) -> Result<FlatSample<Array>> {
        let FlatSample { id, clips, outputs: originals } = sample;
        let shape = &settings.shapes[id.bucket];
        let original = |view: usize, name: OutputName| {
            originals.iter().find(|output| output.view == view && output.name == name).map(|it| it.value.clone())
        };
        let to_sample = |(view, info): (usize, ClipInfo)| SampleOf {
            video: original(view, OutputName::Video).expect("a view has its frames"),
            slow: original(view, OutputName::Slow),
            gray: original(view, OutputName::Gray),
            audio: original(view, OutputName::Audio).filter(|_| info.has_audio),
            info,
            epoch: id.seed.epoch,
            random: Generator(id.draws_of_view(view, Purpose::Hook, id.part * 3 + id.crop as u32)),
            time_dimension: shape.views[view].format.layout.time_dimension(),
            tensors: Vec::new(),
            view_name: shape.views[view].name.clone(),
            later_views: Vec::new(),
        };
        let mut views: Vec<SampleOf> = clips.into_iter().enumerate().map(to_sample).collect();
        for hook in &self.hooks {
            run_hook(hook, settings, &mut views)?;
        }

        let mut finished = FlatSample { id, clips: Vec::new(), outputs: Vec::new() };
        for (view, sample) in views.into_iter().enumerate() {
            check_frames(&sample, original(view, OutputName::Video).as_ref().map_or(&[], Array::shape))?;
            let SampleOf { video, slow, gray, audio, mut info, tensors, .. } = sample;
            info.has_audio = audio.is_some();
            let audio = checked_audio(audio, original(view, OutputName::Audio).as_ref().map(Array::shape))?;
            info.absent.resize(info.indices.len(), info.is_blank());
            let pathways = [OutputName::Video, OutputName::Slow, OutputName::Gray, OutputName::Audio];
            let pathways = pathways.into_iter().zip([Some(video), slow, gray, audio]);
            let others = tensors.into_iter().map(|(name, array)| (OutputName::Other(name), Some(array)));
            finished
                .outputs
                .extend(pathways.chain(others).filter_map(|(name, it)| Some(Output { view, name, value: it? })));
            finished.clips.push(info);
        }
        for original in originals {
            match finished.outputs.iter_mut().find(|it| it.view == original.view && it.name == original.name) {
                // The framework's view of it is dropped, and the engine has the memory to itself again.
                Some(output) if output.value.has_form_of(&original.value) => {
                    if output.value.as_ptr() == original.value.as_ptr() {
                        output.value = original.value;
                    }
                }
                _ => self.may_reshape.store(true, Relaxed),
            }
        }
        Ok(finished)
    }
}

/// The hook finds the collated fields among its tensors. Those that it leaves as they were go on following `info`.
fn run_hook(hook: &Hook, settings: &Settings, views: &mut Vec<SampleOf>) -> Result<()> {
    let mut offered = Vec::new();
    for (view, sample) in views.iter_mut().enumerate() {
        for field in settings.fields_of_view(view) {
            // One that cannot be collated as it is may be for this very hook to mend.
            if sample.tensor(&field.name).is_err()
                && let Ok(array) = field.array(sample.info.clip_fields(&settings.catalog))
            {
                sample.insert(&field.name, array.copied(&Heap)?);
                offered.push((view, (field.name.clone(), array)));
            }
        }
    }
    let later_views = views.split_off(1);
    let view_count = later_views.len() + 1;
    let mut first = hook(SampleOf { later_views, ..views.remove(0) })?;
    *views = std::mem::take(&mut first.later_views);
    views.insert(0, first);
    require!(views.len() == view_count, "the hook must not replace a sample by one of its views");
    for (view, unchanged) in offered {
        views[view].tensors.retain(|tensor| *tensor != unchanged);
    }
    views.iter_mut().for_each(|sample| sample.info.follow_boxes());
    Ok(())
}

/// A clip without audio gets silence, if the dataset has audio.
fn checked_audio(audio: Option<Array>, shape: Option<&[usize]>) -> Result<Option<Array>> {
    let Some(shape) = shape else {
        require!(audio.is_none(), "the hook gave audio to a clip that is to have none: set audio, or insert a tensor");
        return Ok(None);
    };
    let shaped = |samples: Vec<f32>| Ok(Some(Array::from_slice(&samples)?.reshaped(shape)));
    let Some(audio) = audio else { return shaped(vec![0.0; shape.iter().product()]) };
    require!(
        audio.shape() == shape,
        "the hook changed the audio's shape from {shape:?} to {:?}, and must not change its length or its channels: set \
         those with audio and audio_channels, and keep a spectrogram or other features with sample.insert, or set log_mel",
        audio.shape()
    );
    if let Some(doubles) = audio.values::<f64>() {
        return shaped(doubles.iter().map(|&sample| sample as f32).collect());
    }
    require!(audio.dtype() == Dtype::F32, "the hook must leave the audio as f32 or f64, not as {:?}", audio.dtype());
    Ok(Some(audio))
}

/// The masks are made from `info`, so that must describe the frames that are left.
fn check_frames(sample: &SampleOf, shape_before: &[usize]) -> Result<()> {
    const ADVICE: &str =
        "use Sample::select_frames, or give indices, times, padding and damaged in `info` a value for each frame";
    let ClipInfo { indices, times, padding, damaged, .. } = &sample.info;
    let lengths = [indices.len(), times.len(), padding.len(), damaged.len()];
    require!(lengths == [indices.len(); 4], "the hook left lists of different lengths, {lengths:?}; {ADVICE}");
    require!(
        sample.info.absent.len() == indices.len() || sample.info.is_alike_in_all_frames(),
        "the hook changed the number of frames of a clip that has absent frames or frame_fields: use Sample::select_frames"
    );

    // A hook may also reduce a clip to features, or put its dimensions in another order.
    let shape = sample.video.shape();
    let time = sample.time_dimension;
    let described = indices.len();
    let is_rearranged =
        shape.len() != 4 || shape.contains(&described) && channels_have_moved(shape, shape_before, time);
    require!(
        is_rearranged || shape[time] == described,
        "the hook left {} frames, but the clip's masks and times are for {described}; {ADVICE}",
        shape[time]
    );
    Ok(())
}

/// Whether the dimensions beside time no longer have the channels where they were.
fn channels_have_moved(shape: &[usize], shape_before: &[usize], time: usize) -> bool {
    let is_channels = |&dimension: &usize| dimension != time && matches!(shape_before[dimension], 1 | 3);
    (0..4).find(is_channels).is_none_or(|dimension| shape[dimension] != shape_before[dimension])
}
