//! MixUp and CutMix in the workers: whichever of two partners is loaded last mixes both.

use std::sync::{Arc, Mutex};

use crate::base::buffer::Slot;
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::loader::execute::SampleSlots;
use crate::loader::views::ViewRule;
use crate::media::augment::Mix;

/// One row's side of a pair.
#[derive(Clone)]
pub(in crate::loader) struct Partner {
    mix: Mix,
    is_upper: bool,
    /// The slots of the one that was loaded first.
    waiting: Arc<Mutex<Option<Vec<Slot>>>>,
}

/// Rows pair up from the ends of the batch inwards, so the middle one of an odd batch is its own partner.
pub(super) fn partner_row(row: usize, rows: usize) -> usize {
    rows - 1 - row
}

/// For each row of a batch.
pub(super) fn partners(mix: Mix, rows: usize) -> Vec<Option<Partner>> {
    let mut partners = vec![None; rows];
    if mix != Mix::None {
        for row in 0..rows / 2 {
            let upper = Partner { mix, is_upper: true, waiting: Arc::default() };
            partners[partner_row(row, rows)] = Some(Partner { is_upper: false, ..upper.clone() });
            partners[row] = Some(upper);
        }
    }
    partners
}

impl Partner {
    /// Takes the slots of a sample that is loaded.
    pub fn arrive(&self, slots: &SampleSlots, views: &[ViewRule]) -> Result<()> {
        let own: Vec<Slot> = slots.iter().flatten().flatten().filter_map(|slot| slot.take_back()).collect();
        let mut waiting = lock(&self.waiting);
        let Some(other) = waiting.take() else {
            *waiting = Some(own);
            return Ok(());
        };
        // Bytes round differently in the two directions, and timing must not show.
        let (upper, lower) = if self.is_upper { (own, other) } else { (other, own) };
        for ((mut upper, mut lower), output) in
            upper.into_iter().zip(lower).zip(views.iter().flat_map(|it| &it.outputs))
        {
            let (shape, format) = (output.shape.expect("mixing needs known shapes"), output.format);
            self.mix.apply(upper.bytes()?, lower.bytes()?, shape, format.layout, format.element);
        }
        Ok(())
    }
}
