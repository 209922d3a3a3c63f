//! The user's code, run on each sample.

use std::sync::Arc;

use tch::{Kind, Tensor};

use super::batch::Sample;
use super::execute::LoadedSample;
use super::plan::{GRAY, SLOW, VIDEO};
use crate::error::{Error, ErrorKind, Result, require};
use crate::settings::FixedAudio;

pub(super) type Hook = Arc<dyn Fn(&mut Sample) -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync>;

pub(super) fn apply(hook: &Hook, loaded: LoadedSample, wanted_audio: Option<FixedAudio>) -> Result<LoadedSample> {
    let LoadedSample { info, mut tensors, audio } = loaded;
    let mut take = |name| tensors.extract_if(.., |(own, _)| *own == name).next().map(|(_, tensor)| tensor);
    let audio = audio.map(|samples| Tensor::f_from_slice(&samples)).transpose()?;
    let mut sample = Sample { video: take(VIDEO).unwrap_or_default(), slow: take(SLOW), gray: take(GRAY), audio, info };
    hook(&mut sample)
        .map_err(|cause| Error::new(ErrorKind::Hook, format!("the hook failed: {cause}")).caused_by(cause))?;

    let audio = sample.audio.map(|audio| Vec::<f32>::try_from(audio.f_to_kind(Kind::Float)?)).transpose()?;
    let wanted_samples = wanted_audio.map(FixedAudio::samples);
    require!(
        audio.as_ref().is_none_or(|audio| Some(audio.len()) == wanted_samples),
        "the hook must not change the audio's length"
    );
    for (name, tensor) in [(VIDEO, Some(sample.video)), (SLOW, sample.slow), (GRAY, sample.gray)] {
        tensors.extend(tensor.map(|tensor| (name, tensor)));
    }
    Ok(LoadedSample { info: sample.info, tensors, audio })
}
