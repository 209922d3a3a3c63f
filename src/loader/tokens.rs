//! What a sample costs of a token budget.

use std::sync::Arc;

use super::cameras::Camera;
use super::clip_info::ClipInfo;
use super::finish::HookError;
use super::plan::Planner;
use super::sample_id::SampleId;
use crate::base::error::{Error, Result, require};
use crate::config::{Patches, Settings};

type Count = dyn Fn(&[ClipInfo]) -> Result<usize, HookError> + Send + Sync;

/// The user's function, if there is one.
#[derive(Clone, Default)]
pub(super) struct TokenCounter(pub Option<Arc<Count>>);

impl TokenCounter {
    /// The most that any sample of this entry costs. The schedule must know it before any random choice is made.
    pub fn most(&self, settings: &Settings, entry: usize, cameras: &[Camera]) -> Result<u32> {
        let largest = SampleId { is_largest: true, ..SampleId::example(settings, entry, 0) };
        let tokens = self.count(settings, &Planner { settings, cameras }.sample(largest)?.clips)?;
        let budget = settings.token_budget().unwrap_or(0);
        require!(
            tokens <= budget as usize,
            "a sample of it takes {tokens} tokens, which exceeds the budget of {budget}: raise token_budget, take fewer \
             frames or pixels, or filter it out"
        );
        Ok(tokens as u32)
    }

    /// A batch must never exceed its budget.
    pub fn check_is_within(&self, settings: &Settings, clips: &[ClipInfo], planned: u32) -> Result<()> {
        match self.count(settings, clips)? {
            tokens if tokens <= planned as usize => Ok(()),
            tokens => Err(Error::data(format!(
                "its sample takes {tokens} tokens, but {planned} were planned: correct its width, height, num_frames and \
                 fps, or drop those fields to have it measured. Without such fields, the file has changed, or \
                 count_tokens depends on more than a clip's size, length and entry"
            ))),
        }
    }

    fn count(&self, settings: &Settings, clips: &[ClipInfo]) -> Result<usize> {
        if let Some(count) = &self.0 {
            return count(clips)
                .map_err(|cause| Error::argument(format!("count_tokens failed: {cause}")).caused_by(cause));
        }
        let patches = settings.packing.and_then(|packing| packing.patches).unwrap_or(Patches::QWEN2_VL);
        let pictures = clips
            .iter()
            .zip(&settings.shapes[0].views)
            .filter(|(clip, view)| view.labels.is_none() && !clip.is_blank());
        Ok(pictures.map(|(clip, _)| patches.tokens(clip.indices.len(), clip.geometry.size())).sum())
    }
}
