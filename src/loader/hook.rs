//! Runs the user's code on a sample, and checks that what it leaves can make a batch.

use std::sync::Arc;

use tch::{Kind, Tensor};

use super::clip_info::ClipInfo;
use super::execute::{LoadedClip, LoadedSample};
use super::plan::{Planner, SampleId};
use super::sample::{Generator, Sample};
use super::views::{Pathway, ViewRule};
use crate::base::draws::Purpose;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::config::FixedAudio;

pub(super) type Hook = Arc<dyn Fn(&mut Sample) -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync>;

pub(super) fn apply(hooks: &[Hook], planner: &Planner, id: &SampleId, loaded: LoadedSample) -> Result<LoadedSample> {
    let rules = planner.views_of_bucket(id.bucket);
    let mut views = Vec::new();
    for (view, (clip, rule)) in loaded.into_iter().zip(rules).enumerate() {
        let random = Generator(id.draws_of_view(view, Purpose::Hook, id.part * 3 + id.crop as u32));
        views.push(to_sample(clip, rule, id.seed.epoch, random)?);
    }
    let shapes_before: Vec<Vec<i64>> = views.iter().map(|view| view.video.size()).collect();
    let mut sample = views.remove(0);
    sample.later_views = views;
    for hook in hooks {
        hook(&mut sample)
            .map_err(|cause| Error::new(ErrorKind::Hook, format!("the hook failed: {cause}")).caused_by(cause))?;
        sample.follow_boxes();
    }
    let later_views = std::mem::take(&mut sample.later_views);
    require!(later_views.len() + 1 == rules.len(), "the hook must not replace a sample by one of its views");
    let views = std::iter::once(sample).chain(later_views).zip(shapes_before);
    views.map(|(view, shape_before)| from_sample(view, &shape_before, planner.audio)).collect()
}

fn to_sample(mut clip: LoadedClip, rule: &ViewRule, epoch: u64, random: Generator) -> Result<Sample> {
    let mut take = |pathway| clip.pathways.extract_if(.., |(own, _)| *own == pathway).next().map(|(_, tensor)| tensor);
    Ok(Sample {
        video: take(Pathway::Video).unwrap_or_default(),
        slow: take(Pathway::Slow),
        gray: take(Pathway::Gray),
        audio: clip.audio.map(|samples| Tensor::f_from_slice(&samples)).transpose()?,
        info: clip.info,
        epoch,
        random,
        time_dimension: rule.outputs[0].format.layout.time_dimension(),
        tensors: Vec::new(),
        view_name: rule.name.clone(),
        later_views: Vec::new(),
    })
}

fn from_sample(sample: Sample, shape_before: &[i64], wanted_audio: Option<FixedAudio>) -> Result<LoadedClip> {
    check_frames(&sample, shape_before)?;
    let Sample { video, slow, gray, audio, info, mut tensors, .. } = sample;
    let audio = audio.map(|audio| Vec::<f32>::try_from(audio.f_to_kind(Kind::Float)?)).transpose()?;
    let wanted_samples = wanted_audio.map(FixedAudio::samples);
    require!(
        audio.as_ref().is_none_or(|audio| Some(audio.len()) == wanted_samples),
        "the hook must not change the audio's length"
    );
    let pathways = [(Pathway::Video, Some(video)), (Pathway::Slow, slow), (Pathway::Gray, gray)];
    let pathways = pathways.into_iter().filter_map(|(pathway, tensor)| Some((pathway, tensor?))).collect();
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(LoadedClip { info, pathways, named: tensors, audio })
}

/// The masks are made from `info`, so that must describe the frames that are left.
fn check_frames(sample: &Sample, shape_before: &[i64]) -> Result<()> {
    const ADVICE: &str =
        "use Sample::select_frames, or give indices, times, padding and damaged in `info` a value for each frame";
    let ClipInfo { indices, times, padding, damaged, .. } = &sample.info;
    let lengths = [indices.len(), times.len(), padding.len(), damaged.len()];
    require!(lengths == [indices.len(); 4], "the hook left lists of different lengths, {lengths:?}; {ADVICE}");

    // A hook may also reduce a clip to features, or put its dimensions in another order.
    let (shape, time) = (sample.video.size(), sample.time_dimension);
    let described = indices.len() as i64;
    let is_rearranged =
        shape.len() != 4 || shape.contains(&described) && channels_have_moved(&shape, shape_before, time);
    require!(
        is_rearranged || shape[time] == described,
        "the hook left {} frames, but the clip's masks and times are for {described}; {ADVICE}",
        shape[time]
    );
    Ok(())
}

/// Whether the dimensions beside time no longer have the channels where they were.
fn channels_have_moved(shape: &[i64], shape_before: &[i64], time: usize) -> bool {
    let is_channels = |&dimension: &usize| dimension != time && matches!(shape_before[dimension], 1 | 3);
    (0..4).find(is_channels).is_none_or(|dimension| shape[dimension] != shape_before[dimension])
}
