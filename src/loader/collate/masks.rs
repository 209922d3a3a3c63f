//! The masks of a batch, which say what a model is to predict.

use super::shaped;
use crate::base::draws::Purpose;
use crate::base::error::Result;
use crate::loader::batch::MaskOf;
use crate::loader::sample_id::SampleId;
use crate::media::augment::Masking;

/// For one view of these samples, whose clips have this many frames and this size.
pub(super) fn draw(
    maskings: &[Masking],
    ids: &[SampleId],
    view: usize,
    frames: usize,
    size: [usize; 2],
) -> Result<Vec<MaskOf>> {
    let mut masks = Vec::new();
    for (number, masking) in maskings.iter().enumerate() {
        let draws =
            |purpose, id: &SampleId| id.seed.draws_in((number << 8 | view) as u16, purpose, id.visit, id.number);
        let grid @ [times, down, across] = masking.grid(frames, size)?;
        let drawn =
            masking.draw(grid, draws(Purpose::MaskShape, &ids[0]), ids.iter().map(|id| draws(Purpose::Mask, id)));
        masks.push(MaskOf {
            hidden: shaped(&drawn.hidden, &[ids.len(), times, down, across])?,
            context: shaped(&drawn.context, &[ids.len(), drawn.context_len])?,
            target: shaped(&drawn.target, &[ids.len(), drawn.target_len])?,
        });
    }
    Ok(masks)
}
